"""Keeping a draft in shape. A draft is a rule in the making: its numbers are not yet rounded, its
tests are at any scale, and it may have a tree for only one of the outputs.

Each slanted test of a draft reads a quantity, so that other tests can come to share it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import AllOf, AnyOf, Call, Inequality, Part, Sum, Test, all_of, any_of
from ...rules.model import MOST_PLAIN_WIDTH, Branch, Formulas, Node, Quantity, Rule, Tree
from ...rules.rewriting import (
    Role,
    negated,
    scaled,
    substituted,
    sums_of,
    with_quantities,
    with_sums,
)

# What a draft's mistakes are multiplied by for each thing that makes it harder to read. A square
# or a product must pay for itself about twice.
_PRICES = {"square": 1.06, "product": 1.12, "abs": 1.02, "another part": 1.03}


def root_of(draft: Rule) -> Node:
    return draft.trees[0].root


def with_root(draft: Rule, root: Node, tree: int = 0) -> Rule:
    trees = list(draft.trees)
    trees[tree] = Tree(trees[tree].outputs, root)
    return replace(draft, trees=tuple(trees))


def defined(draft: Rule, definitions: Sequence[Sum | Node]) -> tuple[Rule, int]:
    """With these further quantities, and the column of the first."""
    roots = (Formulas((d,)) if isinstance(d, Sum) else d for d in definitions)
    quantities = (*draft.quantities, *(Quantity("", root) for root in roots))
    return replace(draft, quantities=quantities), len(draft.column_names)


def definitions(draft: Rule) -> dict[int, Sum]:
    """The quantities that are one sum, by column."""
    numbered = enumerate(draft.quantities, len(draft.task.features))
    return {i: q.root.outputs[0] for i, q in numbered if isinstance(q.root, Formulas)}


def with_target(draft: Rule, form: Sum, test: Test, inside: float, outside: float) -> Rule:
    """The trees read how far a feature falls short of a target, in place of the feature.

    The feature is the first of ``form``, whose zero gives the target's level. That is shifted by
    ``inside`` where the test holds, and by ``outside`` elsewhere.
    """
    (feature, weight), target = form.parts[0], len(draft.column_names)
    assert isinstance(feature, int)
    level = -form.constant / weight
    then, otherwise = (Formulas((Sum((), level + shift),)) for shift in (inside, outside))
    bare = substituted(replace(draft, quantities=()), {feature: Sum.of([(target + 1, -1)], level)})
    shortfall = Sum.of([(target, 1), (feature, -1)])
    return defined(
        replace(bare, quantities=draft.quantities), [Branch(test, then, otherwise), shortfall]
    )[0]


def joined(drafts: Sequence[Rule]) -> Rule:
    """One rule from a draft for each output. They share the quantities that are the same."""
    whole, n = drafts[0], len(drafts[0].task.features)
    for draft in drafts[1:]:
        shift = len(whole.quantities)
        moves = {i: Sum.column(i + shift) for i in range(n, len(draft.column_names))}
        moved = substituted(draft, moves)
        quantities = (*whole.quantities, *moved.quantities)
        whole = Rule((*whole.trees, *moved.trees), whole.task, quantities)
    first: dict[Node, int] = {}
    numbered = list(enumerate(whole.quantities, n))
    twins = {i: Sum.column(j) for i, q in numbered if (j := first.setdefault(q.root, i)) != i}
    return without_unused(substituted(whole, twins))


def tidied(draft: Rule, states: Array) -> Rule:
    """The same actions in these states, with nothing idle, and each quantity at a usual scale."""
    draft = without_unused(draft)
    rows = draft.columns(states)
    quantities = tuple(Quantity(q.name, _simplified(q.root, rows)) for q in draft.quantities)
    trees = tuple(Tree(tree.outputs, _simplified(tree.root, rows)) for tree in draft.trees)
    draft = _with_slants_named(with_sums(Rule(trees, draft.task, quantities), _without_zeros))
    few = draft.columns(states[:: 1 + len(states) // 500])
    for column in definitions(draft):
        draft = _normalised(draft, column, few)
    idle = {i: form for i, form in definitions(draft).items() if _is_trivial(form)}
    for column in idle:
        draft = substituted(draft, {column: definitions(draft)[column]})
    return without_unused(draft)


def without_unused(draft: Rule) -> Rule:
    n = len(draft.task.features)
    while True:
        uses = _uses(draft)
        kept = [i for i in range(n, len(draft.column_names)) if uses[i]]
        if len(kept) == len(draft.quantities):
            return draft
        draft = with_quantities(draft, kept)


def inlined(draft: Rule, most: int = 0) -> Rule:
    """Quantities that are read only once are written where they are read, each of which saves a
    term, until the rule has at most this many. The shortest go first."""
    while draft.terms > most and (columns := _single_uses(draft)):
        column = min(columns, key=lambda i: len(columns[i].parts))
        draft = without_unused(substituted(draft, {column: columns[column]}))
    return draft


def size(draft: Rule) -> int:
    """The fewest terms that it can be written in."""
    return draft.terms - len(_single_uses(draft))


def price(draft: Rule) -> float:
    """1 for a rule whose tests read one quantity each, and more for one that is less plain."""
    factor = 1.0
    for form, role in sums_of(draft):
        factor *= _PRICES["another part"] ** (len(form.parts) - 1 if role == "test" else 0)
        calls = (part.function for part, _ in form.parts if isinstance(part, Call))
        factor *= float(np.prod([_PRICES.get(function, 1.0) for function in calls]))
    return factor


def is_list(draft: Rule) -> bool:
    """Whether each tree is a decision list whose tests read one part each, and whose branches all
    differ. Return can move such a rule furthest from the agent."""
    for tree in draft.trees:
        node, seen = tree.root, list[Node]()
        while isinstance(node, Branch):
            leaf, rest = sorted((node.then, node.otherwise), key=lambda n: isinstance(n, Branch))
            is_single = isinstance(node.test, Inequality) and len(node.test.form.parts) == 1
            if isinstance(leaf, Branch) or leaf in seen or not is_single:
                return False
            node, seen = rest, [*seen, leaf]
        if node in seen or not seen:
            return False
    return True


def influences(form: Sum, rows: Array) -> Array:
    """How much each of its parts moves a sum over these rows."""
    return np.array([Sum((pair,)).over(rows).std() for pair in form.parts])


def _uses(draft: Rule) -> Counter[Part]:
    return Counter(p for form, _ in sums_of(draft) for p, _ in form.parts if isinstance(p, int))


def _single_uses(draft: Rule) -> dict[int, Sum]:
    if not (forms := definitions(draft)):
        return {}
    uses = _uses(draft)
    return {
        part: forms[part]
        for form, role in sums_of(draft)
        for part, _ in form.parts
        if isinstance(part, int) and part in forms and uses[part] == 1 and role != "argument"
        if len(form.parts) == 1 or form.terms + forms[part].terms - 1 <= MOST_PLAIN_WIDTH
    }


def _is_trivial(form: Sum) -> bool:
    """Whether a name would stand for no more than one column, or for its size or square."""
    return len(form.parts) < 2 and Sum(form.parts).terms < 2


def _without_zeros(form: Sum, _: Role) -> Sum:
    is_whole = all(weight for _, weight in form.parts)
    return form if is_whole else Sum.of(form.written, form.constant)


def _with_slants_named(draft: Rule) -> Rule:
    n, first, slants = len(draft.task.features), len(draft.column_names), list[Sum]()

    def new(form: Sum, role: Role) -> Sum:
        arguments = (a for p, _ in form.parts if isinstance(p, Call) for a in p.arguments)
        inner = (a.parts[0][0] for a in arguments if a.parts)
        columns = [part for part in (*(p for p, _ in form.parts), *inner) if isinstance(part, int)]
        if role != "test" or len(form.parts) < 2 or max(columns, default=n) >= n:
            return form
        slants.append(Sum.of(form.written))
        return Sum.column(first + len(slants) - 1, form.constant)

    # A test inside a quantity cannot read a later one.
    bare = with_sums(replace(draft, quantities=()), new)
    return defined(replace(bare, quantities=draft.quantities), slants)[0]


def _normalised(draft: Rule, column: int, rows: Array) -> Rule:
    """With a weight of 1 on the part that moves the quantity most, unless it is a difference."""
    form = definitions(draft)[column]
    if all(abs(weight) == 1 for _, weight in form.parts):
        return draft
    moves = influences(form, rows)
    moves *= [1.5 if weight == 1 else 1.0 for _, weight in form.parts]  # No change for a near tie.
    lead = form.parts[int(moves.argmax())][1]
    if lead == 1:
        return draft
    own = Sum.column(column)

    def factor(part: Part) -> float:
        if not isinstance(part, Call):
            return lead if part == column else 1.0
        power = 2 if part.function == "square" else part.arguments.count(own)
        return (abs(lead) if part.function == "abs" else lead) ** (power * (own in part.arguments))

    def new(other: Sum, role: Role) -> Sum:
        if other is form:
            parts = tuple((part, weight / lead) for part, weight in form.parts)
            return replace(scaled(form, 1 / lead), parts=parts)
        if role == "argument" and other == own:
            return other
        return replace(other, parts=tuple((p, weight * factor(p)) for p, weight in other.parts))

    return with_sums(draft, new)


def _simplified(node: Node, rows: Array) -> Node:
    """Without tests that decide nothing in these rows. Tests with one outcome in common join."""
    if isinstance(node, Formulas) and len(rows):
        return Formulas(tuple(_without_idle_abs(form, rows) for form in node.outputs))
    if not isinstance(node, Branch) or not len(rows):
        return node
    holds = node.test.over(rows)
    if holds.all() or not holds.any():
        return _simplified(node.then if holds[0] else node.otherwise, rows)
    test = _needed(node.test, rows)
    then, otherwise = _simplified(node.then, rows[holds]), _simplified(node.otherwise, rows[~holds])
    if then == otherwise:
        return then
    for outer, inner, shared in ((test, then, otherwise), (negated(test), otherwise, then)):
        if isinstance(inner, Branch) and shared in (inner.then, inner.otherwise):
            own = inner.otherwise == shared
            both = all_of([outer, inner.test if own else negated(inner.test)])
            if _is_flat(both):
                return Branch(_needed(both, rows), inner.then if own else inner.otherwise, shared)
    return Branch(test, then, otherwise)


def _without_idle_abs(form: Sum, rows: Array) -> Sum:
    """The size of what has only one sign in these rows is itself, or its negative."""
    parts = list(form.written)
    for i, (part, weight) in enumerate(parts):
        if isinstance(part, Call) and part.function == "abs" and part.arguments[0].terms == 1:
            values = part.arguments[0].over(rows)
            if values.min() >= 0 or values.max() <= 0:
                parts[i] = scaled(part.arguments[0], weight if values.max() > 0 else -weight).parts[
                    0
                ]
    return form if tuple(parts) == form.written else Sum.of(parts, form.constant)


def _is_flat(test: Test) -> bool:
    """Whether it is a few comparisons with one kind of join, which need no brackets."""
    members = test.tests if isinstance(test, AllOf | AnyOf) else ()
    return len(members) <= 3 and not any(isinstance(m, AllOf | AnyOf) for m in members)


def _needed(test: Test, rows: Array) -> Test:
    if isinstance(test, Inequality):
        return Inequality(_without_idle_abs(test.form, rows), test.relation)
    if isinstance(test, AllOf | AnyOf):
        join, holds = all_of if isinstance(test, AllOf) else any_of, test.over(rows)
        for i, member in enumerate(test.tests):
            shorter = join(test.tests[:i] + test.tests[i + 1 :])
            others = shorter.over(rows)
            if (others == holds).all():
                return _needed(shorter, rows)
            # A member counts only where the others leave the answer open.
            if (simpler := _needed(member, rows[others == isinstance(test, AllOf)])) != member:
                return _needed(join((*test.tests[:i], simpler, *test.tests[i + 1 :])), rows)
    return test
