"""The last fit of a rule's numbers to a log, with its smoothing factors, and their rounding.

The search fits a smooth version of a rule, to a sample, with the factors as they were proposed.
This fits the rule itself, as it would run.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ...core.arrays import Array
from ...core.job import current_job
from ...rules.formulas import Call, Part, Recall, Sum
from ...rules.model import Branch, Formulas, Node, Rule
from ...rules.rewriting import scaled, substituted, sum_with_parts, sums_of, with_parts, with_sum
from ...tasks.outputs import Amount
from ..digits import shorter_numbers
from ..numbers import Numbers
from .judging import Sample

_SWEEPS = 9
# What rounding may add to the logarithm of the mistakes, in all.
_ROUNDING = 0.05


class Settable:
    """A rule's free numbers, and then its smoothing factors. Equal factors stay equal."""

    def __init__(self, rule: Rule, thresholds: bool = False) -> None:
        self._numbers = Numbers(rule, thresholds)
        smooth = (cell for cell in rule.cells if cell.function == "smooth" and not cell.fixed)
        self._factors = list(dict.fromkeys(cell.factor for cell in smooth))
        self.start = np.append(self._numbers.start[self._numbers.free], self._factors)
        self.constants = np.append(
            self._numbers.constants[self._numbers.free], np.zeros(len(self._factors), bool)
        )

    def at(self, point: Array) -> Rule:
        count, whole = len(point) - len(self._factors), self._numbers.start.copy()
        whole[self._numbers.free] = point[:count]
        factors = dict(zip(self._factors, point[count:].clip(1e-6, 0.999).tolist(), strict=True))

        def refactored(part: Part) -> Part | None:
            if not (isinstance(part, Recall) and part.function == "smooth") or part.fixed:
                return None
            argument = sum_with_parts(part.argument, refactored)
            return replace(part, arguments=(argument,), factor=factors[part.factor])

        rule = self._numbers.at(whole)
        return with_parts(rule, refactored) if factors else rule


def polished(rule: Rule, sample: Sample, thresholds: bool = False) -> Rule:
    """With ``thresholds``, one of 0 moves too."""
    numbers = Settable(rule, thresholds)
    point, is_smooth = _least_squares(numbers, sample)
    point = _pattern_search(numbers, point, np.flatnonzero(~is_smooth), sample)
    return numbers.at(_rounded(numbers, point, sample))


def without_products(rule: Rule) -> Iterator[Rule]:
    """With one factor in a product's place. Beside 0, a factor of one sign decides nothing."""
    for place, (form, role) in enumerate(sums_of(rule)):
        match form.parts:
            case ((Call("product", factors), weight),) if role == "test" and not form.constant:
                for factor, sign in product(factors, (weight, -weight)):
                    yield with_sum(rule, place, scaled(factor, float(np.sign(sign))))


def without_offsets(rule: Rule) -> Iterator[Rule]:
    """The same rule in fewer terms: a test's constant moves into the set point that it reads."""
    n = len(rule.task.features)
    for form in (form for form, role in sums_of(rule) if role == "test"):
        moved = rule
        while form.constant and (
            own := [p for p, _ in form.parts if isinstance(p, int) and p >= n]
        ):
            shift = form.constant / dict(form.parts)[own[0]]
            moved = substituted(moved, {own[0]: Sum.column(own[0], -shift)})
            quantities, place = list(moved.quantities), own[0] - n
            root = _raised(quantities[place].root, shift)
            quantities[place] = replace(quantities[place], root=root)
            moved = replace(moved, quantities=tuple(quantities))
            form = root.outputs[0] if isinstance(root, Formulas) else Sum()
        if moved.terms < rule.terms:
            yield moved


def _raised(node: Node, shift: float) -> Node:
    """A quantity's definition, with this much more in each case."""
    if isinstance(node, Branch):
        return Branch(node.test, _raised(node.then, shift), _raised(node.otherwise, shift))
    assert isinstance(node, Formulas)
    return Formulas(tuple(replace(form, constant=form.constant + shift) for form in node.outputs))


def _loss(numbers: Settable, point: Array, sample: Sample) -> float:
    current_job().check()
    return sample.loss(sample.errors(numbers.at(point)))


def _least_squares(numbers: Settable, sample: Sample) -> tuple[Array, Array]:
    """The fitted point, and which of its numbers move an amount smoothly. Far rows count little."""
    from scipy.optimize import least_squares

    outputs, point = sample.log.task.outputs, numbers.start
    amounts = [i for i, output in enumerate(outputs) if isinstance(output, Amount)]
    if not amounts or not len(point):
        return point, np.zeros(len(point), bool)

    def errors(tried: Array) -> Array:
        current_job().check()
        rule = numbers.at(tried)
        gaps = (rule.wide.rule.act(sample.states(rule)) - sample.wanted) / sample.spreads
        return np.nan_to_num(gaps[:, amounts].ravel()).clip(-1e6, 1e6)

    sizes, before = np.where(point == 0, 1.0, np.abs(point)), errors(point)
    nudged = (errors(point + nudge) != before for nudge in np.diag(1e-7 * sizes))
    # A threshold that is nudged may change a row or two, but no more.
    is_smooth = np.array([changed.sum() > 3 for changed in nudged])
    for _ in range(2 if is_smooth.any() else 0):
        moves = np.diag(sizes)[is_smooth]
        fit = least_squares(
            lambda step, point=point, moves=moves: errors(point + step @ moves),
            np.zeros(len(moves)),
            loss="cauchy",
            f_scale=3 * np.quantile(np.abs(errors(point)), 0.75) + 1e-4,
            x_scale="jac",
            ftol=1e-4,
            max_nfev=15,
        )
        point = point + fit.x @ moves
    return point, is_smooth


def _pattern_search(numbers: Settable, point: Array, entries: Array, sample: Sample) -> Array:
    """Each number goes up or down while that mends mistakes. Its step halves when it does not."""
    least, steps = _loss(numbers, point, sample), 0.08 * np.where(point == 0, 1.0, np.abs(point))
    for entry in np.tile(entries, _SWEEPS).tolist():
        for sign in (1, -1):
            tried = point.copy()
            tried[entry] += sign * steps[entry]
            if (loss := _loss(numbers, tried, sample)) < least - 1e-4:
                point, least = tried, loss
                steps[entry] *= sign
                break
        else:
            steps[entry] /= 2
    return point


def _rounded(numbers: Settable, point: Array, sample: Sample) -> Array:
    """Each number as round as the log allows. Constants go last, and may vanish."""
    least = _loss(numbers, point, sample)
    for entry in np.argsort(numbers.constants, kind="stable").tolist():
        for shorter in shorter_numbers(point[entry], numbers.constants[entry]):
            tried = point.copy()
            tried[entry] = shorter
            if (loss := _loss(numbers, tried, sample)) <= least + _ROUNDING / len(point):
                point, least = tried, loss
                break
    # A set point and its band can be off together, so that neither may be rounded alone.
    together = (np.where(numbers.constants, point.round(places), point) for places in range(3))
    bar = least + _ROUNDING / max(len(point), 1)
    return next((tried for tried in together if _loss(numbers, tried, sample) <= bar), point)
