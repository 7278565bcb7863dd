"""A rule as text. Numbers have every digit that they need, so the text reads back exactly."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from math import isfinite

from ..tasks.outputs import Amount
from .declarations import format_declarations
from .declared_fail_safe import fail_safe_lines
from .formulas import AllOf, Among, AnyOf, Call, Indicator, Inequality, Not, Part, Recall, Sum, Test
from .model import Action, Branch, Formulas, Highest, Leaf, Node, Rule, Tree
from .names import Scope, action_spellings, printable, spellings
from .timing import Timing

INDENT = "    "
PASSED_OVER = "An action that is not allowed is passed over"


def format_rule(rule: Rule) -> str:
    """The rule under the name of its environment, ending with a newline."""
    header = [f"# {printable(rule.environment)}"] if rule.environment else []
    header += [f"#: masked = true  # {PASSED_OVER}."] * rule.task.masked
    header += format_declarations(Timing.of(rule).declared(rule.task))
    header += fail_safe_lines(rule.fail_safe, rule.task)
    return "\n".join([*header, *_Printer(rule).lines()]) + "\n"


def format_test(test: Test, rule: Rule) -> str:
    return Notation(Scope.of(rule)).test(test)


def format_sum(form: Sum, rule: Rule) -> str:
    return Notation(Scope.of(rule)).sum(form)


def format_number(value: float) -> str:
    """The shortest digits that give this float64, with an exponent only at extreme sizes."""
    digits = repr(float(value) + 0.0)  # Adding zero turns -0.0 into 0.0.
    if 1e-6 <= abs(value) < 1e-3:
        return format(Decimal(digits), "f")
    return digits.removesuffix(".0")


def _marked(value: float, fixed: bool) -> str:
    return format_number(value) + "!" * fixed


def _threshold(form: Sum) -> str:
    return _marked(-form.constant, None in form.fixed)


def can_be_clipped(form: Sum, output: Amount) -> bool:
    """Whether the output's bounds can change what the formula gives."""
    if form.parts:
        return isfinite(output.low) or isfinite(output.high)
    return not output.low <= form.constant <= output.high


def as_range(lower: Test, upper: Test) -> bool:
    """Whether they are a lower and an upper bound on one sum."""
    match lower, upper:
        case Inequality(first, ">" | ">="), Inequality(second, "<" | "<="):
            same_marks = first.fixed - {None} == second.fixed - {None}
            return bool(first.parts) and first.parts == second.parts and same_marks
    return False


class Notation:
    """Writes sums and tests in the names of a scope."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def sum(self, form: Sum) -> str:
        return self._terms(form, form.constant, None in form.fixed)

    def _terms(self, form: Sum, constant: float = 0.0, fixed: bool = False) -> str:
        """The weighted parts and then this constant, as in ``-2*x + y - 0.4!``."""
        terms = []
        for part, weight in form.written:
            number = _marked(abs(weight), part in form.fixed)
            terms.append((weight, f"{number}*" * (number != "1") + self.part(part)))
        if constant or fixed or not terms:
            terms.append((constant, _marked(abs(constant), fixed)))
        (weight, first), *rest = terms
        signed = (f"{'-' if weight < 0 else '+'} {term}" for weight, term in rest)
        return " ".join(["-" * (weight < 0) + first, *signed])

    def part(self, part: Part) -> str:
        match part:
            case Recall(output=int(output)):
                return f"previous({self._scope.output_spelling(output)})"
            case Recall("smooth"):
                return f"smooth({self.sum(part.argument)}, {_marked(part.factor, part.fixed)})"
            case Call("square", (base,)):
                return f"{self._factor(base, ('square', 'product'))}^2"
            case Call("product", factors):
                return "*".join(self._factor(factor, ("product",)) for factor in factors)
            case Call(function, arguments):
                return f"{function}({', '.join(map(self.sum, arguments))})"
            case Indicator(test, None):
                return f"({self.test(test)})"
        return self._scope.spelling(part)

    def _factor(self, form: Sum, looser: tuple[str, ...]) -> str:
        match form:
            case Sum(((part, 1.0),), 0.0) if not (
                form.fixed or (isinstance(part, Call) and part.function in looser)
            ):
                return self.part(part)
        return f"({self.sum(form)})"

    def test(self, test: Test) -> str:
        match test:
            case Inequality(form, relation):
                return f"{self._terms(form)} {relation} {_threshold(form)}"
            case Among():
                return self._among(test, "", "==", "in")
            case Not(Among() as among):
                return self._among(among, "not ", "!=", "not in")
            case Not(inner):
                return f"not ({self.test(inner)})"
            case AllOf(tests):
                return " and ".join(self._conjuncts(tests))
            case AnyOf(tests):
                return " or ".join(map(self._alternative, tests))

    def _among(self, test: Among, flag: str, one: str, several: str) -> str:
        name = self.part(test.column)
        if test.flag:
            return flag + name
        values = [self._scope.value_spelling(test.column, code) for code in test.codes]
        if len(values) == 1:
            return f"{name} {one} {values[0]}"
        return f"{name} {several} ({', '.join(values)})"

    def _conjuncts(self, tests: tuple[Test, ...]) -> list[str]:
        texts: list[str] = []
        for before, test in zip((None, *tests), tests, strict=False):
            if isinstance(before, Inequality) and as_range(before, test):
                lower = before.relation.replace(">", "<")
                texts[-1] = f"{_threshold(before.form)} {lower} {self.test(test)}"
            else:
                texts.append(f"({self.test(test)})" if isinstance(test, AnyOf) else self.test(test))
        return texts

    def _alternative(self, test: Test) -> str:
        if not isinstance(test, AllOf):
            return self.test(test)
        first, *rest = self._conjuncts(test.tests)
        return f"({' and '.join([first, *rest])})" if rest else first


class _Printer:
    def __init__(self, rule: Rule) -> None:
        self._rule, self._scope = rule, Scope.of(rule)
        self._notation = Notation(self._scope)
        self._outputs = spellings(rule.task.output_names, "a")

    def lines(self) -> Iterator[str]:
        rule = self._rule
        names = self._scope.spellings[len(rule.task.features) :]
        for name, quantity in zip(names, rule.quantities, strict=True):
            if isinstance(quantity.root, Formulas):
                yield f"let {name} = {self._notation.sum(quantity.root.outputs[0])}"
            else:
                yield f"let {name}:"
                yield from self._node(quantity.root, self._definition, INDENT)
        if rule.quantities:
            yield ""
        for tree in rule.trees:
            yield from self._tree(tree)

    def _tree(self, tree: Tree) -> Iterator[str]:
        outputs = tree.outputs
        # Formulas with no heading join their neighbours only, when they are read back.
        is_bare = isinstance(tree.root, Formulas) and outputs[-1] - outputs[0] < len(outputs)
        headed = len(self._rule.trees) > 1 and not is_bare
        if headed:
            yield ", ".join(self._outputs[output] for output in outputs) + ":"
        actions = action_spellings(self._rule.task, outputs[0])

        def leaf_lines(leaf: Leaf) -> Iterator[str]:
            match leaf:
                case Action(action):
                    yield actions[action]
                case Highest(choices, scores):
                    yield "highest of:"
                    for action, score in zip(choices, scores, strict=True):
                        yield f"{INDENT}{actions[action]}: {self._notation.sum(score)}"
                case Formulas(forms):
                    for output, form in zip(outputs, forms, strict=True):
                        name = "" if headed and len(forms) == 1 else f"{self._outputs[output]} = "
                        yield name + self._formula(form, output)

        yield from self._node(tree.root, leaf_lines, INDENT * headed)

    def _definition(self, leaf: Leaf) -> Iterable[str]:
        return map(self._notation.sum, leaf.outputs if isinstance(leaf, Formulas) else ())

    def _formula(self, form: Sum, output: int) -> str:
        amount, text = self._rule.task.outputs[output], self._notation.sum(form)
        clipped = isinstance(amount, Amount) and can_be_clipped(form, amount)
        return f"clip({text})" if clipped else text

    def _node(
        self,
        node: Node,
        leaf_lines: Callable[[Leaf], Iterable[str]],
        indent: str,
        opening: str = "if",
    ) -> Iterator[str]:
        if not isinstance(node, Branch):
            yield from (indent + line for line in leaf_lines(node))
            return
        yield f"{indent}{opening} {self._notation.test(node.test)}:"
        yield from self._node(node.then, leaf_lines, indent + INDENT)
        if isinstance(node.otherwise, Branch):
            yield from self._node(node.otherwise, leaf_lines, indent, "elif")
        else:
            yield f"{indent}else:"
            yield from self._node(node.otherwise, leaf_lines, indent + INDENT)
