"""Removing the parts of a rule that can never fire."""

from contextlib import suppress
from dataclasses import replace

from ..rules.formulas import columns_in
from ..rules.memory import narrowed
from ..rules.model import Action, Branch, Highest, Node, Quantity, Rule, Tree, lines
from ..rules.rewriting import with_parts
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
    wide = rule.wide
    live = _without_dead_branches(wide.rule)
    live = narrowed(live, rule.task, wide.cells) if wide.cells else live
    return _without_idle_quantities(replace(live, fail_safe=rule.fail_safe))


def _without_dead_branches(rule: Rule) -> Rule:
    with suppress(Undecided):
        whole = Cell(Encoding(rule, Effort()))
        live = _live_when_masked if rule.task.masked else _live
        trees = tuple(Tree(tree.outputs, live(tree.root, whole)) for tree in rule.trees)
        quantities = tuple(Quantity(each.name, _live(each.root, whole)) for each in rule.quantities)
        rule = replace(rule, trees=trees, quantities=quantities)
    return rule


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
    shorter = replace(rule, quantities=quantities)
    return with_parts(shorter, lambda part: moves.get(part) if isinstance(part, int) else None)
