"""A rule's sentences, its branches and its Shapley shares, as text and as JSON."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np

from ..engine.insight.branches import BranchUse
from ..engine.insight.reasons import Reasons
from ..engine.rules.model import Rule
from ..engine.rules.names import printable
from ..engine.rules.parse import printed_places
from ..engine.rules.sentences import sentences
from ..engine.tasks.task import Task
from .output import print_table

_WIDTH = 100
_MOST_FEATURES = 10


def rule_json(rule: Rule) -> dict[str, Any]:
    said = [sentence.text for sentence in sentences(rule)]
    return {"terms": rule.terms, "form": rule.form, "width": rule.width, "sentences": said}


def branches_json(rule: Rule, uses: Sequence[BranchUse]) -> list[dict[str, Any]]:
    places, first, names = printed_places(rule), len(rule.quantities), rule.task.output_names
    return [
        {
            "sentence": use.sentence.text,
            "outputs": [names[i] for i in rule.trees[use.sentence.root - first].outputs],
            "line": places.leaves[use.sentence.root][use.sentence.leaf or 0].lines[0],
            "steps": use.steps,
            "share": use.share,
            "agreement": use.agreement,
            "never_fires": use.never_fires,
        }
        for use in uses
    ]


def shares_json(task: Task, reasons: Sequence[Reasons]) -> list[dict[str, Any]]:
    names = task.feature_names
    return [
        {
            "output": output.name,
            "features": names,
            "agent": own.agent,
            "rule": own.rule,
            "read": [names[i] for i in own.read],
            "ignored": [names[i] for i in own.ignored],
            "indirect": [names[i] for i in own.indirect],
            "remarks": own.remarks,
        }
        for output, own in zip(task.outputs, reasons, strict=True)
    ]


def print_sentences(rule: Rule, uses: Sequence[BranchUse]) -> None:
    summaries = {use.sentence: use.summary for use in uses}
    for sentence in sentences(rule):
        print(_wrapped(sentence.text))
        if sentence in summaries:
            print(f"      [{summaries[sentence]}]")


def _wrapped(text: str) -> str:
    """No break falls inside a name or a number."""
    return fill(
        text,
        _WIDTH,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def print_reasons(task: Task, reasons: Sequence[Reasons], reference: str = "Agent") -> None:
    """For each output, a table of the features that matter most to either."""
    for output, own in zip(task.outputs, reasons, strict=True):
        order = np.argsort(-np.maximum(own.agent, own.rule), kind="stable")[:_MOST_FEATURES]
        title = "Shapley shares" + f" for {printable(output.name)}" * (len(task.outputs) > 1)
        rows = [
            (
                printable(task.features[i].name),
                f"{own.agent[i]:.0%}",
                f"{own.rule[i]:.0%}",
                "" if i in own.read else "not read",
            )
            for i in order
        ]
        print_table([(title, reference, "Rule", ""), *rows])
        print(*own.remarks, "", sep="\n")
