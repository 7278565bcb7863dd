"""Which columns the plots show, remembered so that it outlasts edits of the rule."""

from collections.abc import Iterable, Sequence

from ...engine.insight.columns import new_names
from ...engine.insight.pieces import columns_read
from ...engine.rules.model import Rule

Key = int | str
"""A feature's index, or a quantity's name: an edit may move a quantity to another column."""


class AxisChoices:
    """``rule`` has the quantities that can be chosen. Each output has its own two axes."""

    def __init__(self, features: int) -> None:
        self.rule: Rule | None = None
        self._features = features
        self._keys: list[Key] = list(range(features))
        self._chosen: dict[int, list[Key]] = {}
        self._kept: dict[int, tuple[list[Key], set[Key]]] = {}
        self._depth: list[Key] = []

    def follow(self, rule: Rule | None) -> None:
        """Take another rule. An axis stays with a quantity that has only been renamed."""
        names = new_names(self.rule, rule) if self.rule and rule else {}
        for keys in (*self._chosen.values(), self._depth):
            keys[:] = [names.get(key, key) if isinstance(key, str) else key for key in keys]
        self.rule = rule
        self._keys[self._features :] = [q.name for q in rule.quantities] if rule else []
        self._kept = {
            output: (axes, known)
            for output, (axes, known) in self._kept.items()
            if self._read(output) <= known
        }

    def choose(self, output: int, axes: Iterable[int]) -> None:
        self._chosen[output] = [self._keys[axis] for axis in axes]
        self._kept.pop(output, None)

    def keep(self, output: int, axes: Iterable[int]) -> None:
        """As `choose`, but only until a rule reads something new that is not on these axes."""
        keys = [self._keys[axis] for axis in axes]
        self._kept[output] = keys, self._read(output) | set(keys)

    def choose_depth(self, column: int) -> None:
        self._depth = [self._keys[column]]

    def axes(self, output: int, order: Sequence[int]) -> tuple[int, int]:
        """The first columns in ``order`` stand in for what was never chosen, or has gone."""
        keys = self._kept[output][0] if output in self._kept else self._chosen.get(output, [])
        found = [self._keys.index(key) if key in self._keys else None for key in keys]
        if self._features == 1:  # The action is on the other axis.
            only = next(column for column in (*found, *order) if column is not None)
            return only, only
        found = found or [None, None]
        wanted = [column for column in order if column not in found][: found.count(None)]
        # In the order of the lists, so that a small change of importance never swaps the two.
        spare = iter(sorted(wanted, key=lambda column: (column < self._features, column)))
        across, up = (next(spare) if column is None else column for column in found)
        return across, up

    def depth(self, axes: Sequence[int], order: Sequence[int]) -> int | None:
        chosen = [self._keys.index(key) for key in self._depth if key in self._keys]
        return next((c for c in (*chosen, *order) if c not in axes and self._features > 2), None)

    def _read(self, output: int) -> set[Key]:
        return {self._keys[i] for i in columns_read(self.rule, output)} if self.rule else set()
