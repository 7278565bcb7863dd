"""The report's sections on what the rule says, and on whether it has the agent's reasons."""

from collections.abc import Iterator

from ...boundaries.analysis import Analysis
from ...insight.branches import BranchUse, branch_uses, percent
from ...insight.reasons import compare_reasons
from ...rules.model import Rule
from ...rules.sentences import sentences
from ...scores.reference import Reference
from ...scores.scorecard import Moments
from ...tasks.outputs import DISAGREEMENT, Amount
from . import figures
from .markup import element, table


def in_words(rule: Rule, moments: Moments | None, reference: Reference) -> Iterator[str]:
    said = sentences(rule)
    if moments is None:
        yield table((), [(sentence.text,) for sentence in said], "words")
        return
    states = moments.states
    uses = {use.sentence: use for use in branch_uses(rule, states, moments.actions)}
    rows = [(sentence.text, *_figures(uses.get(sentence))) for sentence in said]
    yield table(("", "Share of steps", "Agreement"), rows, "words")
    note = f"The figures are for {len(states):,} of {reference.possessive} states."
    if any(isinstance(output, Amount) for output in rule.task.outputs):
        note += f" Two numbers agree if they are within {DISAGREEMENT:.0%} of the output's range."
    yield element("p", note, "note")


def _figures(use: BranchUse | None) -> tuple[str, str]:
    if use is None or use.agreement is None:
        return use.summary if use else "", ""
    return percent(use.share), percent(use.agreement)


def reasons(rule: Rule, analysis: Analysis, reference: Reference) -> Iterator[str]:
    compared = compare_reasons(rule, analysis.explanation, reference=reference.name)
    for output, own in enumerate(compared[: figures.MOST_OUTPUTS]):
        yield figures.shares_figure(rule.task, output, own, reference)
        yield from (element("p", remark, "note") for remark in own.remarks)
    note = (
        "The shares show what is informative: a feature that only correlates with one that is "
        "read gets credit too."
    )
    yield element("p", note, "note")
