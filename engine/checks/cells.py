"""A convex set of states, with the cases that are still to be told apart in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from .constraints import (
    ZERO,
    Affine,
    Assignment,
    Bounds,
    Conjunction,
    Constraint,
    Disjunction,
    Formula,
    Member,
    Point,
)
from .encoding import Encoding
from .simplex import solve

_OVERHEAD = 40  # What making a cell costs, in operations.


@dataclass(frozen=True, eq=False)
class Cell:
    """With no fields but the first, it is every state within the observation bounds.

    constraints: over variables that have no ``values`` yet. ``point`` meets them.
    masks: what is left of each category that has been narrowed.
    pending: disjunctions that must hold too, the newest last.
    defined: the variables whose definitions it has taken in.
    """

    encoding: Encoding
    constraints: tuple[Constraint, ...] = ()
    values: Mapping[int, Affine] = field(default_factory=dict)
    masks: Mapping[int, int] = field(default_factory=dict)
    pending: tuple[Disjunction, ...] = ()
    defined: frozenset[int] = frozenset()
    point: Point = field(default_factory=dict)

    @cached_property
    def bounds(self) -> dict[int, Bounds]:
        """Those of the variables that it depends on, the arguments of curves included."""
        variables = self.encoding.variables
        used = {i for constraint in self.constraints for i in constraint.total.weights}
        unseen = list(used)
        while unseen:
            found = {i for each in self.arguments(unseen.pop()) for i in each.weights} - used
            used |= found
            unseen += found
        return {i: variables[i].bounds for i in sorted(used)}

    def arguments(self, variable: int) -> list[Affine]:
        arguments = self.encoding.variables[variable].arguments
        return [argument.substituting(self.values) for argument in arguments]

    def mask(self, group: int) -> int:
        return self.masks.get(group) or self.encoding.finite.everything(group)

    def value(self, total: Affine) -> Fraction:
        """At its point. A variable that is free there is as near to 0 as it may be."""
        total = total.substituting(self.values)
        self.encoding.effort.spend(1 + len(total.weights))
        return sum((w * self._at(i) for i, w in total.weights.items()), total.constant)

    def meets(self, formula: Formula) -> bool:
        """Whether its point is seen to. This only guides the search."""
        match formula:
            case Constraint(total):
                return formula.allows(self.value(total))
            case Member(group, mask):
                left = self.mask(group)
                return bool(left & -left & mask)
            case Conjunction(parts):
                return all(map(self.meets, parts))
            case Disjunction(parts):
                return any(map(self.meets, parts))
        return False

    def where(self, *formulas: Formula) -> "Cell | None":
        """The part that meets the formulas, or None if that is plainly empty."""
        self.encoding.effort.spend(_OVERHEAD + len(self.constraints) + len(self.values) // 8)
        added: list[Constraint] = []
        values, masks, pending = dict(self.values), dict(self.masks), list(self.pending)
        unread = list(reversed(formulas))
        while unread:
            match formula := unread.pop():
                case Constraint():
                    added.append(formula)
                case Assignment(variable, value):
                    values[variable] = value
                case Member(group, mask):
                    masks[group] = masks.get(group, mask) & mask
                    if not masks[group]:
                        return None
                case Conjunction(parts):
                    unread += reversed(parts)
                case Disjunction(parts):
                    if not parts:
                        return None
                    pending.append(formula)
        kept = self.constraints
        if assigned := values.keys() - self.values.keys():
            added = [c for c in kept if not assigned.isdisjoint(c.total.weights)] + added
            kept = tuple(c for c in kept if assigned.isdisjoint(c.total.weights))
        part = replace(self, constraints=kept, values=values, masks=masks, pending=tuple(pending))
        return part._constrained(added)

    def _constrained(self, constraints: Iterable[Constraint]) -> "Cell | None":
        variables, effort, added = self.encoding.variables, self.encoding.effort, []
        for constraint in constraints:
            effort.spend(3 * len(constraint.total.sizes))
            each = replace(constraint, total=constraint.total.substituting(self.values))
            if not each.total.weights:
                if not each.allows(each.total.constant):
                    return None
            elif all(variables[i].whole for i in each.total.weights):
                added.append(each.for_integers())
            else:
                added.append(each)
        part = replace(self, constraints=(*self.constraints, *added))
        if all(map(self.meets, added)):
            return part
        point = solve(part.constraints, part.bounds, effort)
        return None if point is None else replace(part, point=point)

    def _at(self, variable: int) -> Fraction:
        if variable in self.point:
            return self.point[variable]
        low, high = self.encoding.variables[variable].bounds
        return low if low is not None and low > 0 else min(ZERO, high or ZERO)
