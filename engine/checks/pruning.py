"""Removing the parts of a rule that can never fire."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ..rules.formulas import Among, Sum, columns_in
from ..rules.model import Action, Branch, Highest, Node, Quantity, Rule, Tree, lines
from .cells import Cell
from .constraints import Formula
from .effort import Effort, Undecided
from .encoding import Encoding
from .search import may_have_states


def without_dead_parts(rule: Rule) -> Rule:
    """The rule without branches that no state reaches, scores that never win and idle quantities.

    It acts the same within the observation bounds, and may not beyond them. What is not proved
    dead, within the effort of one check, stays.
    """
    with suppress(Undecided):
        whole = Cell(Encoding(rule, Effort()))
        live = _live_when_masked if rule.task.masked else _live
        trees = tuple(Tree(tree.outputs, live(tree.root, whole)) for tree in rule.trees)
        quantities = tuple(Quantity(each.name, _live(each.root, whole)) for each in rule.quantities)
        rule = replace(rule, trees=trees, quantities=quantities)
    return _without_idle_quantities(rule)


def _live(node: Node, cell: Cell) -> Node:
    encoding = cell.encoding
    with suppress(Undecided):
        match node:
            case Branch(test, then, otherwise):
                inside, outside = (_part(cell, encoding.test(test, t)) for t in (True, False))
                if not (inside and outside):
                    return _live(then if inside else otherwise, cell)
                then, otherwise = _live(then, inside), _live(otherwise, outside)
                return then if then == otherwise else Branch(test, then, otherwise)
            case Highest(actions, scores):
                live = [i for i in range(len(actions)) if _part(cell, encoding.wins(node, i))]
                if len({actions[i] for i in live}) <= 1:
                    return Action(actions[min(live, default=0)])
                return Highest(tuple(actions[i] for i in live), tuple(scores[i] for i in live))
    return node


def _live_when_masked(node: Node, cell: Cell) -> Node:
    """Any action may be passed over, so only a branch whose test never holds is dead."""
    if not isinstance(node, Branch):
        return node
    otherwise = _live_when_masked(node.otherwise, cell)
    inside = _part(cell, cell.encoding.test(node.test))
    then = _live_when_masked(node.then, inside) if inside else otherwise
    return otherwise if then == otherwise else Branch(node.test, then, otherwise)


def _part(cell: Cell, formula: Formula) -> Cell | None:
    part = cell.where(formula)
    return part if may_have_states(part) else None


def _without_idle_quantities(rule: Rule) -> Rule:
    count = len(rule.task.features)
    used = {i for tree in rule.trees for line in lines(tree.root) for i in columns_in(line)}
    for column, quantity in reversed(list(enumerate(rule.quantities, count))):
        if column in used:
            used.update(*map(columns_in, lines(quantity.root)))
    kept = sorted(column for column in used if column >= count)
    if len(kept) == len(rule.quantities):
        return rule
    moves = {old: new for new, old in enumerate(kept, count)}
    quantities = tuple(rule.quantities[column - count] for column in kept)
    return replace(rule, trees=_moved(rule.trees, moves), quantities=_moved(quantities, moves))


def _moved(piece: Any, moves: Mapping[int, int]) -> Any:
    """Any piece of a rule, with some columns renumbered. They must keep their order."""
    match piece:
        case Sum(parts):
            moved = (moves.get(p, p) if isinstance(p, int) else _moved(p, moves) for p, _ in parts)
            return replace(piece, parts=tuple(zip(moved, (w for _, w in parts), strict=True)))
        case Among(column):
            return replace(piece, column=moves.get(column, column))
        case tuple():
            return tuple([_moved(each, moves) for each in piece])
    if not is_dataclass(piece) or isinstance(piece, type):
        return piece
    return type(piece)(*[_moved(getattr(piece, field.name), moves) for field in fields(piece)])
