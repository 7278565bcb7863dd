"""A rule's numbers as one vector, for a fit or a search to move."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Part, Sum
from ..rules.model import Highest, Rule, leaves
from ..rules.rewriting import Role, sums_of, with_sums

FIXED = -1


class Slot(NamedTuple):
    """A number of a sum is ``factor`` times this entry of the vector, or just ``factor``."""

    entry: int
    factor: float


class Slots(NamedTuple):
    """One sum's weights, its constant, and the entry that scales it as a whole, if any."""

    weights: list[Slot]
    constant: Slot
    scale: int


class Numbers:
    """A weight of ±1 is not written, and a number marked with ``!`` is fixed, so neither moves.

    A test, or a set of scores, means the same at any scale. One entry scales those of its numbers
    that do not move, or else its first weight: a smooth fit needs it, to say how sharp the test is.

    start: (p,), the rule as it is. free: (p,), the entries that are numbers of the rule. A zero
    constant has an entry too, which is free only in a test, and only with ``thresholds``.
    """

    def __init__(self, rule: Rule, thresholds: bool = False) -> None:
        self.rule, self.sums = rule, sums_of(rule)
        self._start: list[float] = []
        self._free: list[bool] = []
        self.slots = list(self._lay_out(thresholds))
        self.start, self.free = np.array(self._start), np.array(self._free, bool)
        entries = np.arange(len(self.start))
        self.scales = np.isin(entries, [slots.scale for slots in self.slots])
        self.constants = np.isin(entries, [s.constant.entry for s in self.slots]) & ~self.scales

    def at(self, point: Array, keep_scales: bool = False) -> Rule:
        """The rule with these numbers."""
        entries, remaining = [*point.tolist(), 1.0], iter(self.slots)

        def new(form: Sum, _: Role) -> Sum:
            weights, constant, scale = next(remaining)
            divisor = 1.0 if keep_scales else abs(entries[scale]) or 1.0
            *numbers, last = (
                factor if entry == scale and not keep_scales else factor * entries[entry] / divisor
                for entry, factor in (*weights, constant)
            )
            parts = tuple(
                (part, number) for (part, _), number in zip(form.parts, numbers, strict=True)
            )
            return replace(form, parts=parts, constant=last + 0.0)

        return with_sums(self.rule, new)

    def _lay_out(self, thresholds: bool) -> Iterator[Slots]:
        choices = (leaf for tree in self.rule.trees for leaf in leaves(tree.root))
        sets = (leaf.scores for leaf in choices if isinstance(leaf, Highest))
        shared, waiting, needs_lead = FIXED, 0, False
        for form, role in self.sums:
            scale, lead = FIXED, None
            if role == "test" and form.parts:
                scale, lead = (
                    self._entry(1.0, False),
                    None if _has_anchor(form) else form.written[0][0],
                )
            elif role == "score":
                if not waiting:
                    scores = next(sets)
                    shared, waiting = self._entry(1.0, False), len(scores)
                    needs_lead = not any(map(_has_anchor, scores))
                scale, waiting = shared, waiting - 1
                if needs_lead and form.parts:
                    lead, needs_lead = form.written[0][0], False
            weights = [
                Slot(scale, weight)
                if part == lead or _stays(form, part, weight)
                else Slot(self._entry(weight, True), 1.0)
                for part, weight in form.parts
            ]
            is_free = bool(form.constant) or (thresholds and (role == "test" or not form.parts))
            pinned = Slot(scale, form.constant) if None in form.fixed else None
            yield Slots(weights, pinned or Slot(self._entry(form.constant, is_free), 1.0), scale)

    def _entry(self, value: float, is_free: bool) -> int:
        self._start.append(value)
        self._free.append(is_free)
        return len(self._start) - 1


def _stays(form: Sum, part: Part, weight: float) -> bool:
    return abs(weight) == 1 or part in form.fixed


def _has_anchor(form: Sum) -> bool:
    """Whether a number that does not move sets its scale."""
    is_pinned = None in form.fixed and form.constant != 0
    return is_pinned or any(_stays(form, part, weight) for part, weight in form.parts)
