"""Test vectors: inputs, and what any export of the rule must give for them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.spreadsheet import csv_text
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.timing import plain_number
from ..tasks.outputs import Amount
from .coverage import goals_of
from .origin import Origin
from .ranges import Range, input_ranges
from .vector_search import Case, Search, States

MAX_GOALS = 1000
TOLERANCE = 1e-4
"""An amount passes within this share of its range."""


@dataclass(frozen=True, eq=False)
class Vectors:
    """``states`` (m, n) are run in order, with a reset before each that ``starts`` a sequence.

    actions: (m, o), in the environment's numbers. tolerances: (o,), and 0 but for real amounts.
    covers: why each row is there. missed: the branches and thresholds that no row was found for.
    """

    states: Array
    actions: Array
    starts: Array
    tolerances: Array
    covers: tuple[str, ...]
    missed: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        """What to tell whoever asked for them."""
        found = f"{len(self.states):,} vectors cover every branch and both sides of every threshold"
        if not self.missed:
            return [f"{found}."]
        listed = "; ".join(self.missed[:10]) + "; …" * (len(self.missed) > 10)
        return [
            f"{found} but these, which no input within the ranges was found to reach: {listed}."
        ]


def vectors_of(rule: Rule, origin: Origin) -> Vectors:
    return _vectors(rule, input_ranges(rule, origin))


def export_vectors(rule: Rule, origin: Origin) -> str:
    """A column for each input and each output, and then those that say how to run each row."""
    vectors, task = vectors_of(rule, origin), rule.task
    columns = [*vectors.states.T, *vectors.actions.T]
    titles = [*task.feature_names, *task.output_names]
    if rule.cells:
        titles += ["episode", "reset"]
        columns += [vectors.starts.cumsum(), vectors.starts]
    if rule.watched:
        titles.append("fail_safe")
        columns.append(rule.trips(vectors.states))
    header: list[str] = []
    for title in map(printable, (*titles, "covers")):
        while title.casefold() in map(str.casefold, header):
            title += "_2"
        header.append(title)
    rows = zip(np.column_stack(columns).tolist(), vectors.covers, strict=True)
    return csv_text(header, ([*map(plain_number, row), covers] for row, covers in rows))


@lru_cache(maxsize=2)
def _vectors(rule: Rule, ranges: tuple[Range, ...]) -> Vectors:
    goals = goals_of(rule.wide.rule)
    if len(goals) > MAX_GOALS:
        raise ShaplineError(
            f"Test vectors are made for up to {MAX_GOALS:,} branches and thresholds, and this "
            f"rule has {len(goals):,}."
        )
    search = Search(rule, ranges, goals)
    found: dict[int, list[tuple[Case, str]]] = {}
    # What a later threshold adds to the pool may lead to an earlier one, or to any branch.
    for i, goal in (*enumerate(goals), *(pair for pair in enumerate(goals) if pair[1].needs)):
        if goal.holds and i not in found and (pair := search.sides(goal)):
            found[i] = [(pair[0], f"{goal.label}: true"), (pair[1], f"{goal.label}: false")]
    for i, goal in enumerate(goals):
        if not goal.holds and (case := search.branch(goal)):
            found[i] = [(case, goal.label)]
    cases = [each for i in sorted(found) for each in found[i]] + list(_others(search))
    if not cases:
        raise ShaplineError("No input was found whose outputs do not depend on rounding.")
    actions = np.array([action for case, _ in cases for action in case.actions], float)
    return Vectors(
        np.array([state for case, _ in cases for state in case.states]),
        actions + rule.task.first_actions,
        np.array([step == 0 for case, _ in cases for step in range(len(case.states))]),
        np.array(list(map(_tolerance, rule.task.outputs, actions.T))),
        tuple(x for case, why in cases for x in [""] * (len(case.states) - 1) + [printable(why)]),
        tuple(printable(goal.label) for i, goal in enumerate(goals) if i not in found),
    )


def _tolerance(output: object, values: Array) -> float:
    if not isinstance(output, Amount) or output.whole:
        return 0.0
    size = output.high - output.low if output.is_bounded else float(abs(values).max())
    return TOLERANCE * (size or 1.0)


def _others(search: Search) -> Iterator[tuple[Case, str]]:
    """A long sequence, and each way into the fail-safe."""
    rule = search.rule
    # An output that stays put, as when it is clipped, would hide a fault in the memory.
    longest = sorted(search.pool, key=lambda c: (-len(set(map(tuple, c.actions))), -len(c.states)))
    walk = next(filter(search.is_firm, longest), None)
    if walk and rule.cells:
        yield walk, "memory: a long sequence"
    if not (walk and rule.fail_safe and rule.watched):
        return
    # From where the rule does something else, so that a missed fault shows.
    unsafe = (c for c in search.pool if tuple(c.actions[-1]) != rule.fail_safe.safe)
    starts = [*filter(search.is_firm, islice(unsafe, 8)), walk]
    for column, low, high in rule.watched:
        name = rule.task.features[column].name
        for value, why in _faults(search, column, low, high):
            cases = (search.case(_with(start.states, column, value)) for start in starts)
            if case := next(filter(search.is_firm, cases), None):
                yield case, f"fail-safe: {name} {why}"
    if rule.cells:
        faulty = (
            _with(c.states[:4], rule.watched[0].column, math.nan) + c.states[4:8]
            for c in longest[:20]
        )
        if case := next(filter(search.is_firm, map(search.case, faulty)), None):
            yield case, "fail-safe: memory has started afresh"


def _faults(search: Search, column: int, low: float, high: float) -> Iterator[tuple[float, str]]:
    yield from ((math.nan, "is missing"), (math.inf, "is infinite"), (-math.inf, "is infinite"))
    for end, way, side in ((low, -1, "lowest"), (high, 1, "highest")):
        if math.isfinite(end):
            inside, outside = search.beside(column, end, way)
            yield inside, f"is valid, at its {side}"
            yield outside, f"is past its {side}"


def _with(states: States, column: int, value: float) -> States:
    """With another value at the last step."""
    return (*states[:-1], (*states[-1][:column], value, *states[-1][column + 1 :]))
