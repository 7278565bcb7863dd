"""Sums and tests in English, to be read aloud."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..tasks.task import TIME_FEATURE
from .formulas import AllOf, Among, AnyOf, Call, Indicator, Inequality, Not, Part, Recall, Sum, Test
from .formulas import all_of as joined_by_and
from .formulas import any_of as joined_by_or
from .model import Rule
from .names import Scope, printable
from .rewriting import MIRRORED, negated, scaled
from .text import format_number
from .units import column_units, unit_of

_RELATIONS = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}
_RANGES = {
    (">=", "<"): "from {} up to {}",
    (">=", "<="): "from {} up to and including {}",
    (">", "<"): "above {} but below {}",
    (">", "<="): "above {} but at most {}",
}
_EXTREMES = {"min": ("smaller", "smallest"), "max": ("larger", "largest")}


def listed(items: Sequence[str], word: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]


def measure(value: float, unit: str) -> str:
    """A number with its unit. A share is a bare number."""
    shown = unit not in ("", TIME_FEATURE.unit)
    return format_number(value) + f" {printable(unit)}" * shown


class Wording:
    """Says the sums and tests of one rule. Names are spelled as its text spells them."""

    def __init__(self, rule: Rule) -> None:
        self.scope, self.units = Scope.of(rule), column_units(rule)

    def _unit(self, form: Sum) -> str:
        return unit_of(form, self.units, self.scope.task.outputs)

    def sum(self, form: Sum, unit: str = "") -> str:
        """``unit`` is that of the constant, if the parts do not give one."""
        # A listener needs a pause to tell where a function ends.
        terms = [(w, self._weighted(p, abs(w)), isinstance(p, Call)) for p, w in form.written]
        constant = measure(abs(form.constant), self._unit(form) or unit)
        if not terms:
            return "-" * (form.constant < 0) + constant
        if form.constant:
            terms.append((form.constant, constant, False))
        # "3 minus x" is easier to say than "minus x plus 3".
        terms.insert(0, terms.pop(next((i for i, term in enumerate(terms) if term[0] > 0), 0)))
        said = "minus " * (terms[0][0] < 0) + terms[0][1]
        for (_, _, is_open), (weight, words, _) in pairwise(terms):
            said += f"{',' * is_open} {'minus' if weight < 0 else 'plus'} {words}"
        return said

    def _weighted(self, part: Part, weight: float) -> str:
        if isinstance(part, Indicator):
            return f"({format_number(weight)} if {self.test(part.test)}, else 0)"
        words = self._part(part)
        return words if weight == 1 else f"{format_number(weight)} times {words}"

    def _part(self, part: int | Call) -> str:
        if isinstance(part, Recall):
            return self._recall(part)
        return self.scope.spellings[part] if isinstance(part, int) else self._call(part)

    def _recall(self, cell: Recall) -> str:
        if cell.output is not None:
            return f"the previous {self.scope.output_spelling(cell.output)}"
        said, time = self._argument(cell.argument, ""), "step" if cell.period == 1 else "second"
        match cell.function:
            case "rate":
                return f"the change per {time} in {said}"
            case "smooth":
                return f"the smoothed value (factor {format_number(cell.factor)}) of {said}"
            case "total":
                return f"the {'running total' if cell.period == 1 else 'time integral'} of {said}"
        is_name = isinstance(cell.copied, int)
        return f"the previous {said}" if is_name else f"the previous value of {said}"

    def _call(self, call: Call) -> str:
        unit = self._unit(Sum.of([(call, 1.0)])) if call.function in _EXTREMES else ""
        said = [self._argument(argument, unit) for argument in call.arguments]
        match call.function:
            case "abs" if sides := self._sides(call.arguments[0]):
                return f"the size of the difference between {listed(sides)}"
            case "abs":
                return f"the size of {said[0]}"
            case "min" | "max":
                return f"the {_EXTREMES[call.function][len(said) > 2]} of {listed(said)}"
            case "angle" if all(map(self._is_within_one, call.arguments)):
                return f"the angle with cosine {said[0]} and sine {said[1]}"
            case "angle":
                return f"the angle of the point ({said[0]}, {said[1]})"
            case "square":
                return f"the square of {said[0]}"
            case "product":
                return f"the product of {listed(said)}"
        return f"the {call.function} of {listed(said)}"

    def _argument(self, form: Sum, unit: str) -> str:
        """In brackets, unless it is plain where it ends."""
        is_one = len(form.parts) + bool(form.constant) <= 1
        is_list = any(isinstance(part, Call) and part.arguments[1:] for part, _ in form.parts)
        return self.sum(form, unit) if is_one and not is_list else f"({self.sum(form, unit)})"

    def _sides(self, form: Sum) -> list[str]:
        """Both sides, if it is one column less another or less a number."""
        match form.written, form.constant:
            case ((int(first), a), (int(second), b)), 0.0 if abs(a) == 1 and a == -b:
                return [self.scope.spellings[first], self.scope.spellings[second]]
            case ((int(only), a),), constant if abs(a) == 1 and a * constant < 0:
                return [self.scope.spellings[only], measure(abs(constant), self.units[only])]
        return []

    def _is_within_one(self, form: Sum) -> bool:
        match form:
            case Sum(((int(column), 1.0),), 0.0):
                return (self.scope.columns[column].low, self.scope.columns[column].high) == (-1, 1)
        return False

    def test(self, test: Test) -> str:
        return self._clause(_without_not(test), 0)

    def _clause(self, test: Test, depth: int) -> str:
        """``depth`` counts the joins that it lies in."""
        match test:
            case Inequality():
                return self._comparison(test)
            case Among():
                return self._among(test, True)
            case Not(Among() as among):
                return self._among(among, False)
        assert isinstance(test, AllOf | AnyOf)
        is_all = isinstance(test, AllOf)
        groups = _with_ranges(test.tests) if is_all else [(each,) for each in test.tests]
        said = [self._range(*g) if g[1:] else self._clause(g[0], depth + 1) for g in groups]
        if len(said) == 1:
            return said[0]
        word = "and" if is_all else "or"
        if depth:
            opening = "either " if not is_all else "both " if len(said) == 2 else ""
            joined = opening + f" {word} ".join(said)
            return joined if depth == 1 else f"({joined})"
        # A pause sets apart a clause that has an "and" or an "or" of its own.
        pause = any(" and " in clause or " or " in clause for clause in said)
        return f"{',' * pause} {word} ".join(said)

    def _comparison(self, test: Inequality) -> str:
        form, relation = test.form, test.relation
        if form.parts and all(weight < 0 for _, weight in form.parts):
            form, relation = scaled(form, -1.0), MIRRORED[relation]
        less = [(part, -weight) for part, weight in form.written if weight < 0]
        if less and not form.constant:
            left = self.sum(Sum.of(pair for pair in form.written if pair[1] > 0))
            return f"{left} is {_RELATIONS[relation]} {self.sum(Sum.of(less))}"
        threshold = measure(-form.constant, self._unit(form))
        return f"{self.sum(replace(form, constant=0.0))} is {_RELATIONS[relation]} {threshold}"

    def _range(self, *bounds: Test) -> str:
        lower, upper = bounds
        assert isinstance(lower, Inequality) and isinstance(upper, Inequality)
        unit = self._unit(upper.form)
        ends = measure(-lower.form.constant, unit), measure(-upper.form.constant, unit)
        span = _RANGES[lower.relation, upper.relation].format(*ends)
        return f"{self.sum(replace(upper.form, constant=0.0))} is {span}"

    def _among(self, test: Among, holds: bool) -> str:
        name, feature = self._part(test.column), self.scope.feature(test.column)
        if test.flag:
            is_named = feature.values != ("0", "1")
            value = self.scope.value_spelling(test.column, int(holds))
            return f"{name} is {value if is_named else str(holds).lower()}"
        values = [self.scope.value_spelling(test.column, code) for code in test.codes]
        if not feature.values:
            values[-1] = measure(test.codes[-1], feature.unit)
        if holds or len(values) == 1:
            return f"{name} is {'not ' * (not holds)}{listed(values, 'or')}"
        return f"{name} is neither {' nor '.join(values)}"


def _without_not(test: Test) -> Test:
    """With ``not`` left only on categories. It differs only for NaN."""
    match test:
        case Not(inner) if not isinstance(inner, Among):
            return _without_not(negated(inner))
        case AllOf(tests):
            return joined_by_and(map(_without_not, tests))
        case AnyOf(tests):
            return joined_by_or(map(_without_not, tests))
    return test


def _with_ranges(tests: Sequence[Test]) -> list[tuple[Test, ...]]:
    """Of tests that all hold, each alone, but for the bounds on one sum.

    Those go together, as the tightest lower one and then the tightest upper one.
    """
    groups: dict[object, dict[str, Test]] = {}
    for test in tests:
        if not (isinstance(test, Inequality) and test.form.parts):
            groups[test] = {"": test}
            continue
        bounds, side = groups.setdefault(test.form.parts, {}), test.relation[0]
        other = bounds.get(side)
        if not isinstance(other, Inequality) or _slack(test) < _slack(other):
            bounds[side] = test
    return [tuple(group[side] for side in sorted(group, reverse=True)) for group in groups.values()]


def _slack(bound: Inequality) -> tuple[float, bool]:
    """Less for the tighter of two bounds on the same side of one sum."""
    return bound.form.constant * (1 if ">" in bound.relation else -1), "=" in bound.relation
