"""A rule in words: a sentence for each quantity, and then one for each branch.

A tree is said as a decision list. Each sentence has every test that holds on the way to its leaf,
and "Otherwise" means that no earlier sentence about that output applies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isfinite

from ..tasks.outputs import Amount
from ..tasks.task import TIME_FEATURE
from .formulas import Sum, Test, all_of
from .model import Action, Branch, Formulas, Highest, Leaf, Node, Rule, Tree
from .names import action_spellings, printable, spellings
from .text import PASSED_OVER, can_be_clipped
from .timing import Timing
from .wording import Wording, listed, measure


@dataclass(frozen=True)
class Sentence:
    """``root`` is an index of `Rule.roots`, and ``leaf`` one of its `leaves`.

    A quantity has one sentence for all its leaves, and None for ``leaf``.
    """

    text: str
    root: int
    leaf: int | None


def sentences(rule: Rule) -> tuple[Sentence, ...]:
    """In the order of the printed rule."""
    wording, count = Wording(rule), len(rule.quantities)
    said = [Sentence(_definition(rule, i, wording), i, None) for i in range(count)]
    for root, tree in enumerate(rule.trees, count):
        for number, (tests, leaf) in enumerate(_cases(tree.root)):
            condition = [f"if {wording.test(all_of(tests))}"] if tests else []
            order = _order(rule, tree, leaf, wording)
            text = ", ".join(["otherwise"] * bool(number) + condition + [order])
            said.append(Sentence(f"{text[0].upper()}{text[1:]}.", root, number))
    ending = [*[f"{PASSED_OVER}."] * rule.task.masked, *_timing(rule, wording)]
    ending += [fail_safe_sentence(rule)] if rule.fail_safe else []
    said[-1] = replace(said[-1], text=" ".join([said[-1].text, *ending]))
    return tuple(said)


def fail_safe_sentence(rule: Rule) -> str:
    """Of a rule that has one."""
    assert rule.fail_safe
    task, orders, faults = rule.task, [], []
    inputs, outputs = spellings(task.feature_names, "s"), spellings(task.output_names, "a")
    for index, (output, value) in enumerate(zip(task.outputs, rule.fail_safe.safe, strict=True)):
        if isinstance(output, Amount):
            orders.append(f"set {outputs[index]} to {measure(value, output.unit)}")
        else:
            verb = f"set {outputs[index]} to" if outputs[1:] else "choose"
            orders.append(f"{verb} {action_spellings(task, index)[int(value)]}")
    for column, *ends in rule.watched:
        pairs = zip(("below", "above"), ends, strict=True)
        unit = task.features[column].unit
        if beyond := [f"{side} {measure(end, unit)}" for side, end in pairs if isfinite(end)]:
            faults.append(f"{inputs[column]} is {' or '.join(beyond)}")
    if not rule.watched:
        return "Its fail-safe never acts, since it reads no input."
    names = listed([inputs[each.column] for each in rule.watched], "or")
    faults.insert(0, f"{names} is missing or not finite")
    when = "; or ".join(f"if {fault}" for fault in faults)
    afresh = " Memory then starts afresh." * bool(rule.cells or task.frames > 1)
    return f"Above all, as a fail-safe, {listed(orders)} {when}.{afresh}"


def _timing(rule: Rule, wording: Wording) -> Iterator[str]:
    if rule.period != 1:
        yield f"A step takes {measure(rule.period, 's')}."
    starts = []
    for index, value in sorted(Timing.of(rule).initial.items()):
        if isinstance(output := rule.task.outputs[index], Amount):
            said = measure(value, output.unit)
        else:
            said = action_spellings(rule.task, index)[int(value)]
        starts.append(f"{wording.scope.output_spelling(index)} was {said}")
    if starts:
        yield f"Take it that {listed(starts)} before the first step."


def _cases(node: Node, held: tuple[Test, ...] = ()) -> Iterator[tuple[tuple[Test, ...], Leaf]]:
    """Each leaf with the tests that hold on the way. A state reaches the first that it meets."""
    if isinstance(node, Branch):
        yield from _cases(node.then, (*held, node.test))
        yield from _cases(node.otherwise, held)
    else:
        yield held, node


def _definition(rule: Rule, index: int, wording: Wording) -> str:
    column = len(rule.task.features) + index
    name, unit = wording.scope.spellings[column], wording.units[column]
    cases, varies = [], False
    for tests, leaf in _cases(rule.quantities[index].root):
        assert isinstance(leaf, Formulas)
        condition = f" if {wording.test(all_of(tests))}" if tests else ""
        cases.append(wording.sum(leaf.outputs[0], unit) + condition)
        varies |= bool(leaf.outputs[0].parts)
    return f"Let {name}{_in(unit) * varies} be {'; otherwise '.join(cases)}."


def _in(unit: str) -> str:
    return "" if unit in ("", TIME_FEATURE.unit) else f", in {printable(unit)},"


def _order(rule: Rule, tree: Tree, leaf: Leaf, wording: Wording) -> str:
    """What a leaf does, in the imperative."""
    task = rule.task
    names = spellings(task.output_names, "a")
    if isinstance(leaf, Formulas):
        pairs = zip(tree.outputs, leaf.outputs, strict=True)
        return "; and ".join(
            _setting(names[i], output, form, wording)
            for i, form in pairs
            if isinstance(output := task.outputs[i], Amount)
        )
    verb = f"set {names[tree.outputs[0]]} to" if task.outputs[1:] else "choose"
    actions = action_spellings(task, tree.outputs[0])
    match leaf:
        case Action(action):
            return f"{verb} {actions[action]}"
        case Highest(choices, scores):
            said = (
                f"{actions[action]} scores {wording.sum(score)}"
                for action, score in zip(choices, scores, strict=True)
            )
            return f"{verb} whichever scores highest, or the first in a tie: {'; '.join(said)}"


def _setting(name: str, output: Amount, form: Sum, wording: Wording) -> str:
    if not form.parts:
        return f"set {name} to {measure(output.limit(form.constant), output.unit)}"
    low, high = measure(output.low, output.unit), measure(output.high, output.unit)
    limits = []
    if output.is_bounded:
        limits.append(f"kept between {low} and {high}")
    elif can_be_clipped(form, output):
        limits.append(
            f"kept at {low} or above" if isfinite(output.low) else f"kept at {high} or below"
        )
    if output.whole:
        limits.append("rounded to a whole number")
    subject = name if can_be_clipped(form, output) else name + _in(output.unit)
    return f"set {subject} to {wording.sum(form, output.unit)}" + "".join(f", {x}" for x in limits)
