"""One task's published rules and results, beside ours."""

from collections.abc import Sequence

from ...engine.core.arrays import Array
from ...engine.trials.experiment import Replicate
from ...engine.trials.published import boundary_of, outcome_of
from ..widgets.containers import Card
from ..widgets.figure_table import Column, FigureTable
from ..widgets.labels import Label
from ..wording import number, significant

_COLUMNS = (
    Column("Rule", "Published: Tables 1 and 2 of Li, Siddique and Cao (2025), from their agents"),
    Column("Left when this is above 0", "The paper's f01. s0, s1, … are the features, in order"),
    Column("Mean", "The rule's mean return, played here on the same seeds as ours", number),
    Column("Spread", "The standard deviation of that return", number),
    Column("Beside agent", "For a published rule, what the paper says of its own 10 episodes"),
)
_NORMALISED = (
    "* As printed, it reads normalised observations. The authors' statistics are not in the "
    "paper, so it is converted with our agent's, and played in that form."
)


class PublishedCard(Card):
    def __init__(self, task: str) -> None:
        table = FigureTable(f"{task} published rules", _COLUMNS, wide=1, most_rows=8)
        differences, key = Label(wrap=True), Label(role="muted", wrap=True)
        super().__init__(f"{task}: the paper's rules and ours", table, key, differences)
        self.table, self.differences, self._key = table, differences, key

    def present(self, replicates: Sequence[Replicate]) -> None:
        self.table.present([row for each in replicates for row in _rows(each)])
        self.differences.setText("\n".join(each.differences for each in replicates))
        names = replicates[0].extraction.rule.task.feature_names
        key = ", ".join(f"s{index} is {name}" for index, name in enumerate(names))
        starred = any(each.published.normalised for each in replicates)
        self._key.setText(f"{key}. {_NORMALISED * starred}".strip())


def _rows(replicate: Replicate) -> list[tuple[object, ...]]:
    name, published = replicate.algorithm.upper(), replicate.published
    rule, card = replicate.extraction.rule, replicate.extraction.agent_scorecard
    theirs = replicate.replayed.mean, replicate.replayed.std, published.reported
    printed = _sum(published.boundary, 4)
    rows: list[tuple[object, ...]] = [(f"{name}, published", printed, *theirs)]
    if published.normalised:
        rows = [
            (f"{name}, published*", printed, None, None, published.reported),
            (f"{name}, converted", _sum(replicate.boundary, 3), *theirs[:2], ""),
        ]
    own = boundary_of(rule)
    ours = "Of another shape: see below" if own is None else _sum(own, 3)
    outcome = outcome_of(card).removesuffix(" with")
    return [*rows, (f"{name}, ours", ours, card.rule.mean, card.rule.std, outcome)]


def _sum(boundary: Array | Sequence[float], digits: int) -> str:
    names, terms = [*(f"s{i}" for i in range(len(boundary) - 1)), ""], []
    for weight, name in zip(boundary, names, strict=True):
        if weight:
            size = significant(abs(weight), digits)
            term = name if name and size == "1" else f"{size} {name}".strip()
            terms.append(f"{'−' if weight < 0 else '+'} {term}")
    text = " ".join(terms).removeprefix("+ ")
    return text.replace("− ", "−", 1) if text.startswith("−") else text
