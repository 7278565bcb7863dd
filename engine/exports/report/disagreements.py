"""The report's section on where rule and agent act differently."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...boundaries.analysis import Analysis
from ...core.arrays import Array
from ...rules.model import Rule
from ...scores.reference import Reference
from ...tasks.outputs import DISAGREEMENT, Choice
from ...tasks.task import Task
from . import figures
from .markup import element, short, side_by_side, table

_MOST_PAIRS, _MOST_STATES, _MOST_FEATURES = 8, 5, 4


def disagreements(rule: Rule, analysis: Analysis, reference: Reference) -> Iterator[str]:
    task, states, theirs = rule.task, analysis.explanation.states, analysis.actions
    if rule.cells:
        reason = "The explained states do not say what came before them, which this rule reads."
        yield element("p", f"{reason} Each branch's agreement is under In words.")
        return
    ours = rule.act(states)
    differ = task.disagreements(theirs, ours)
    anywhere = np.asarray(differ.any(axis=1))
    rows = np.flatnonzero(anywhere)
    how = " or ".join(
        dict.fromkeys(
            "take different actions"
            if isinstance(output, Choice)
            else f"differ by over {DISAGREEMENT:.0%} of an output's range"
            for output in task.outputs
        )
    )
    share = f"{len(rows):,} of {len(states):,} explained states ({len(rows) / len(states):.1%})"
    yield element("p", f"Rule and {reference.label.lower()} {how} in {share}.")
    if not len(rows):
        return
    yield side_by_side(
        figures.disagreement_figure(rule, analysis, anywhere, reference),
        f"<div>{''.join(_summaries(task, theirs, ours, differ, reference))}</div>",
    )

    def described(row: int) -> list[str]:
        values = [task.features[i].text(states[row, i]) for i in shown]
        return [*values, task.action_text(theirs[row]), task.action_text(ours[row])]

    shown = figures.leading_features(rule, analysis)[:_MOST_FEATURES]
    widest = rows[np.argsort(-_gaps(task, analysis, ours)[rows], kind="stable")][:_MOST_STATES]
    yield element(
        "p", f"The states in which {reference.name} is furthest from the rule's choice:", "note"
    )
    head = *(task.features[i].name for i in shown), reference.label, "Rule"
    yield table(head, map(described, widest), "states")


def _summaries(
    task: Task, theirs: Array, ours: Array, differ: Array, reference: Reference
) -> Iterator[str]:
    """The commonest pairs of actions among the choices, and each amount's gaps."""
    pairs: Counter[tuple[str, str]] = Counter()
    sizes, names = [], task.score_names
    for i, (output, span) in enumerate(zip(task.outputs, task.score_spans, strict=True)):
        if isinstance(output, Choice):
            own, rows = names[span], differ[:, i]
            both = zip(theirs[rows, i], ours[rows, i], strict=True)
            pairs.update((own[int(a)], own[int(b)]) for a, b in both)
        else:
            errors = np.abs(ours[:, i] - theirs[:, i])
            sizes.append((output.name, short(errors.mean()), short(errors.max())))
    if pairs:
        counts = [(*pair, f"{count:,}") for pair, count in pairs.most_common(_MOST_PAIRS)]
        yield table((reference.label, "Rule", "States"), counts, "states")
    if sizes:
        yield table(("Output", "Mean gap", "Widest gap"), sizes)


def _gaps(task: Task, analysis: Analysis, ours: Array) -> Array:
    """(m,): summed over outputs, how much less the agent favours the rule's action than its own."""
    gaps = np.zeros(len(ours))
    for i, (output, favour) in enumerate(task.by_output(analysis.explanation.output)):
        if isinstance(output, Choice):
            gaps += favour.max(axis=1) - favour[np.arange(len(ours)), ours[:, i].astype(int)]
        else:
            gaps += output.distances(analysis.actions[:, i], ours[:, i])
    return gaps
