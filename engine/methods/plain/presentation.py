"""From a draft to a rule as a person would write it."""

from dataclasses import dataclass, replace

from ...core.arrays import Array
from ...rules.formulas import AllOf, Among, AnyOf, Inequality, Not, Sum, Test, all_of, any_of
from ...rules.model import Branch, Node, Quantity, Rule, Tree, terms
from ...rules.rewriting import MIRRORED, Role, negated, with_sums
from ..digits import with_few_digits
from .naming import with_names
from .shapes import influences, inlined, tidied


@dataclass(frozen=True, eq=False)
class Draft:
    """A plain rule with all its digits, and the actions (m, o) that it should take in some states.

    A quantity that is read only once keeps its name if ``most`` terms leave room for that.
    """

    rule: Rule
    states: Array
    wanted: Array
    most: int

    def __call__(self, tolerance: float) -> Rule:
        """The rule, with numbers so round that they cost at most this much agreement."""
        rule = arranged(inlined(tidied(self.rule, self.states), self.most), self.states)
        return with_names(with_few_digits(rule, self.states, self.wanted, tolerance))


def arranged(rule: Rule, states: Array) -> Rule:
    """Each sum leads with the part that counts most, and each test gives that a weight of 1."""
    rows = rule.columns(states)

    def ordered(form: Sum, role: Role) -> Sum:
        moves = dict(zip(form.parts, influences(form, rows).tolist(), strict=True))
        leads = (lambda pair: pair[1] == 1) if role == "definition" else (lambda pair: False)
        return Sum.of(
            sorted(moves, key=lambda pair: (not leads(pair), -moves[pair])), form.constant
        )

    rule = with_sums(rule, ordered)
    quantities = tuple(Quantity(q.name, _node(q.root, rows)) for q in rule.quantities)
    trees = tuple(Tree(tree.outputs, _node(tree.root, rows)) for tree in rule.trees)
    return replace(rule, trees=trees, quantities=quantities)


def _node(node: Node, rows: Array) -> Node:
    """The longer side goes last, where it prints as an elif. Of two leaves, the exception leads."""
    if not isinstance(node, Branch):
        return node
    holds = node.test.over(rows)
    then, otherwise = _node(node.then, rows[holds]), _node(node.otherwise, rows[~holds])
    test = _test(node.test)
    lengths = [terms(side) * isinstance(side, Branch) for side in (then, otherwise)]
    is_awkward = isinstance(test, AnyOf | Not) or (
        isinstance(test, Inequality) and holds.sum() > 0.6 * len(holds)
    )
    if lengths[0] > lengths[1] or (lengths[0] == lengths[1] and is_awkward):
        return Branch(_test(negated(test)), otherwise, then)
    return Branch(test, then, otherwise)


def _test(test: Test) -> Test:
    match test:
        case Inequality(form, relation) if form.parts:
            lead = form.written[0][1]
            form = Sum.of(((part, w / lead) for part, w in form.written), form.constant / lead)
            relation = MIRRORED[relation] if lead < 0 else relation
            return (
                Inequality(form, ">" if ">" in relation else "<")
                if lead not in (1, -1)
                else Inequality(form, relation)
            )
        case AllOf(tests):
            return all_of(_paired(list(map(_test, tests))))
        case AnyOf(tests):
            return any_of(_paired(list(map(_test, tests))))
    return test


def _paired(tests: list[Test]) -> list[Test]:
    """Categories first, and the two bounds on one sum side by side, where they print as a range."""
    sums = [test.form.parts if isinstance(test, Inequality) else None for test in tests]

    def rank(i: int) -> tuple[bool, int, bool]:
        test = tests[i]
        is_upper = isinstance(test, Inequality) and "<" in test.relation
        return not isinstance(test, Among | Not), sums.index(sums[i]), is_upper

    return [tests[i] for i in sorted(range(len(tests)), key=rank)]
