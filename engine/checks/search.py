"""Splitting a cell by cases until each part is empty, or convex and over the features alone."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import floor

from .cells import Cell
from .constraints import (
    Affine,
    Assignment,
    Formula,
    Member,
    between,
    bits,
    both,
)
from .effort import Undecided
from .relaxations import tightened

# Enough for a margin of a few percent on a handful of curves.
MOST_BISECTIONS = 200


def cases(start: Cell | None) -> Iterator[tuple[Cell, bool]]:
    """Cells that between them have every state of ``start``, each with whether it is exact.

    An exact one has a state. Any other is a relaxation that may have none, and its parts follow
    it. If it yields only such ones and then ends, ``start`` is empty. It raises `Undecided` when
    the effort runs out, or at the end if some relaxation was left open.
    """
    # Cases go depth first. Splits that might never end wait at the other end of the queue.
    queue: deque[tuple[Cell, Formula]] = deque([(start, both())] if start else [])
    bisections, left_open = 0, False
    while queue:
        parent, formula = queue.pop()
        if (cell := parent.where(formula)) is None:
            continue
        variables = cell.encoding.variables
        if split := _by_logic(cell):
            queue.extend((split[0], option) for option in reversed(split[1]))
        elif curves := [i for i in cell.bounds if variables[i].curve]:
            if bisections > MOST_BISECTIONS:
                continue
            cell, halves = tightened(cell, curves) or (None, [])
            if cell and len(halves) == 1:
                queue.append((cell, halves[0]))
            elif cell:
                yield cell, False
                bisections += 1
                if halves and bisections <= MOST_BISECTIONS:
                    queue.extendleft((cell, half) for half in halves)
                else:
                    left_open = True
        elif wholes := [i for i in cell.bounds if variables[i].whole]:
            now, later = _by_integers(cell, wholes)
            queue.extend((cell, option) for option in now)
            queue.extendleft((cell, option) for option in later)
        else:
            yield cell, True
    if left_open:
        raise Undecided("the bounds on its squares, products and angles are too loose to prove it")


def may_have_states(cell: Cell | None) -> bool:
    """False only if it is proved empty, with no bisection."""
    return next(cases(cell), None) is not None


def _by_logic(cell: Cell) -> tuple[Cell, Sequence[Formula]] | None:
    """The next split, with its likeliest case first.

    A contradiction is most likely in what the cell's point does not meet, so that goes first.
    """
    places = range(len(cell.pending) - 1, -1, -1)
    place = next((i for i in places if not cell.meets(cell.pending[i])), None)
    if place is None:
        for index in reversed(cell.bounds):
            variable = cell.encoding.variables[index]
            if variable.lookup:
                return cell, _by_value(cell, index, *variable.lookup)
            if variable.definition and index not in cell.defined:
                return replace(cell, defined=cell.defined | {index}), [variable.definition]
        if not cell.pending:
            return None
        place = places[0]
    options = sorted(cell.pending[place].parts, key=lambda option: not cell.meets(option))
    return replace(cell, pending=cell.pending[:place] + cell.pending[place + 1 :]), options


def _by_value(cell: Cell, index: int, group: int, values: Sequence[Fraction]) -> list[Formula]:
    masks: dict[Fraction, int] = {}
    for place in bits(cell.mask(group)):
        masks[values[place]] = masks.get(values[place], 0) | 1 << place
    cell.encoding.effort.spend(4 * len(masks) + len(values) // 16)
    return [both(Member(group, m), Assignment(index, Affine.number(v))) for v, m in masks.items()]


def _by_integers(cell: Cell, wholes: list[int]) -> tuple[list[Formula], list[Formula]]:
    """Branch and bound: the cases to try now, and those to try later."""
    values = {i: cell.value(Affine.variable(i)) for i in wholes}
    index = max(wholes, key=lambda i: values[i].denominator > 1)
    number, below = Affine.variable(index), floor(values[index])
    if values[index] != below:
        return [], [between(number, None, below), between(number, below + 1, None)]
    others = [between(number, None, below - 1), between(number, below + 1, None)]
    return [Assignment(index, Affine.number(below))], others
