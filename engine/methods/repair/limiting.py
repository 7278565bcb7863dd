"""Keeping an amount within the levels that a requirement names. That needs no episodes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...requirements.margins import Record, step_margins
from ...requirements.model import Requirement
from ...rules.formulas import Call, Sum
from ...rules.model import Branch, Formulas, Node, Rule
from ...tasks.outputs import Amount
from ..evaluator import Evaluator
from ..plain.shapes import with_root
from .guards import near
from .penalty import bounds_outputs


def within_limits(rule: Rule, evaluator: Evaluator) -> Rule:
    """With a ``min`` or a ``max`` wherever that meets a requirement in the agent's states."""
    assert evaluator.penalty
    visits = evaluator.visits

    def meets(option: Rule, requirement: Requirement) -> bool:
        record = Record.of(replace(visits, actions=visits.actions_of(option)))
        return not (step_margins(requirement, record) < 0).any()

    for each in evaluator.penalty.requirements:
        if bounds_outputs(each) and not each.gate and not meets(rule, each):
            options = (own for own in _limited(rule, each) if own.terms <= evaluator.max_terms)
            rule = next((own for own in options if meets(own, each)), rule)
    return rule


def _limited(rule: Rule, requirement: Requirement) -> Iterator[Rule]:
    for index, output in enumerate(rule.task.outputs):
        levels = sorted(each.value for each in requirement.limits if each.name == output.name)
        if not (levels and isinstance(output, Amount)):
            continue
        tree = rule.tree_of(index)
        for inside in (0.0, 0.01 * (max(map(abs, levels)) or 1.0)):  # For < as well as <=.
            low, high = near(levels[0] + inside, inside / 2), near(levels[-1] - inside, inside / 2)
            for bounds in [(low, high)] if levels[1:] else [(low, np.inf), (-np.inf, high)]:
                root = _within(tree.root, tree.outputs.index(index), *bounds)
                yield with_root(rule, root, rule.trees.index(tree))


def _within(node: Node, place: int, low: float, high: float) -> Node:
    if isinstance(node, Branch):
        then, otherwise = (_within(side, place, low, high) for side in (node.then, node.otherwise))
        return Branch(node.test, then, otherwise)
    assert isinstance(node, Formulas)
    form = node.outputs[place]
    if not form.parts:
        form = replace(form, constant=min(max(form.constant, low), high))
    for function, level in (("max", low), ("min", high)):
        if form.parts and np.isfinite(level):
            form = Sum(((Call(function, (form, Sum((), level, fixed=frozenset([None])))), 1.0),))
    return Formulas((*node.outputs[:place], form, *node.outputs[place + 1 :]))
