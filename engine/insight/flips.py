"""The smallest change of a state that makes one output of a rule turn out otherwise.

Categories and switches take each of their values. From each such start, a best-first search walks
the tree, with the distance to the convex set reached so far as its bound. Where the rule curves,
rays are tried as well. Every answer is confirmed by running the rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import count, product
from math import prod

import numpy as np

from ..core.arrays import Array
from ..core.job import current_job
from ..rules.formulas import AllOf, Among, AnyOf, Inequality, Not, Test
from ..rules.model import Action, Branch, Highest, Node, Rule
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .dragging import plainest
from .linear import LinearCases, Walls, heights
from .nearest import along_rays, least_distance
from .pieces import difference, features_read, root_of
from .slices import levels

# How far inside a piece to aim, in scaled units. A piece with no inside needs the 0.
_MARGINS = (1e-7, 0.0)
_OVERSHOOT = 0.02
# These keep an answer within about a second, which playback can follow.
_MOST_SETTINGS, _MOST_SETS = 4096, 3000


@dataclass(frozen=True, eq=False)
class Ruler:
    """How change is measured: as the Euclidean length of change / ``scales`` (n,).

    A feature with a scale of 0 cannot change. One with ``levels`` takes only those, and a change
    of one that is ``unordered`` (n,) counts 1.
    """

    scales: Array
    levels: tuple[range, ...]
    unordered: Array

    @classmethod
    def of(cls, task: Task, visited: Array | None) -> "Ruler":
        """In standard deviations of the visited states (m, n) or, with none, in raw units."""
        steps, scales = [levels(feature) for feature in task.features], np.ones(len(task.features))
        if visited is not None:
            scales = np.where(np.ptp(visited, axis=0) > 0, visited.std(axis=0, dtype=float), 0)
            for switch in np.flatnonzero(np.isin(visited, (0, 1)).all(axis=0)):
                steps[switch] = steps[switch] or range(2)
        return cls(np.where(task.unordered, 1, scales), tuple(steps), task.unordered)

    def between(self, first: Array, second: Array) -> float:
        change, free = np.where(self.unordered, first != second, first - second), self.scales > 0
        return float(np.linalg.norm(change[free] / self.scales[free]))


@dataclass(frozen=True, eq=False)
class Flip:
    """``distance`` is the least that will do or, unless ``exact``, the least that was found.

    ``state`` (n,) has few digits and lies a few percent further, and the rule was run on it:
    ``value`` is what the output was.
    """

    distance: float
    state: Array
    value: float
    exact: bool


def neutral(output: Amount) -> float:
    """What an amount must cross to flip: 0, or the middle of bounds that leave it out."""
    if output.low < 0 < output.high:
        return 0.0
    if output.is_bounded:
        return (output.low + output.high) / 2
    return output.low + 1 if np.isfinite(output.low) else output.high - 1


def smallest_flips(
    rule: Rule, output: int, state: Array, ruler: Ruler
) -> tuple[Flip | None, Flip | None]:
    """The smallest change of any features, and of one alone, within the observation bounds.

    Either is None if none was found. An amount flips when it crosses `neutral`.
    """
    search = _Search(rule, output, np.asarray(state, float), ruler)
    together = search.together()
    return together, search.alone() if together else None


class _Search:
    def __init__(self, rule: Rule, output: int, state: Array, ruler: Ruler) -> None:
        self._rule, self._output, self._state, self._ruler = rule, output, state, ruler
        self._kind = rule.task.outputs[output]
        self._outcome = self._outcomes(state[None])[0]
        self._root = self._targets(root_of(rule, output))
        used = [i for i in features_read(rule, output) if ruler.scales[i]]
        self._stepped = [i for i in used if ruler.levels[i]]
        self._free = [i for i in used if not ruler.levels[i]]
        low, high = np.array([(f.low, f.high) for f in rule.task.features]).T
        self._low, self._high = np.minimum(low, state), np.maximum(high, state)
        self._exact, self._sets = True, 0

    def together(self) -> Flip | None:
        values = [self._ruler.levels[i] for i in self._stepped]
        if prod(map(len, values)) > _MOST_SETTINGS:
            self._exact = False
            return self._best([(start, self._free) for start in self._single_steps()])
        starts = np.tile(self._state, (prod(map(len, values)), 1))
        starts[:, self._stepped] = list(product(*values))
        return self._best([(start, self._free) for start in (self._state, *starts)])

    def alone(self) -> Flip | None:
        self._sets = 0
        steps: list[tuple[Array, list[int]]] = [(start, []) for start in self._single_steps()]
        return self._best([*steps, *((self._state, [feature]) for feature in self._free)])

    def _single_steps(self) -> Iterator[Array]:
        yield self._state
        for feature in self._stepped:
            for value in self._ruler.levels[feature]:
                yield np.where(np.arange(len(self._state)) == feature, value, self._state)

    def _outcomes(self, states: Array) -> Array:
        values = self._rule.act(states)[:, self._output]
        return np.sign(values - neutral(self._kind)) if isinstance(self._kind, Amount) else values

    def _flipped(self, states: Array) -> Array:
        outcomes = self._outcomes(states)
        # An amount that only reaches its neutral value has not crossed it.
        crossed = np.abs(outcomes) > 0 if isinstance(self._kind, Amount) else True
        return np.asarray((outcomes != self._outcome) & crossed)

    def _targets(self, node: Node) -> Node:
        """The tree with tests alone, whose leaves are 1 where the output is flipped, or else 0."""
        tests: list[Test] = []
        if isinstance(node, Branch):
            return Branch(node.test, self._targets(node.then), self._targets(node.otherwise))
        if isinstance(node, Action):
            return Action(int(node.action != self._outcome))
        if isinstance(node, Highest):
            # Another action wins wherever its score passes every score of the present action.
            pairs = list(enumerate(zip(node.actions, node.scores, strict=True)))
            ours = [(i, score) for i, (action, score) in pairs if action == self._outcome]
            for j, (action, score) in pairs:
                leads: list[Test] = [
                    Inequality(difference(score, s), ">" if i < j else ">=") for i, s in ours
                ]
                if node.flags:  # It must be allowed, and need only pass those that are.
                    barred = (Not(Among.raised(node.flags[i])) for i, _ in ours)
                    either = map(AnyOf, zip(barred, leads, strict=True))
                    leads = [Among.raised(node.flags[j]), *either]
                tests += [AllOf(tuple(leads))] if action != self._outcome else []
        else:
            assert isinstance(self._kind, Amount)
            middle, form = neutral(self._kind), node.outputs[0]
            up, down = middle, middle
            if self._kind.whole:
                up, down = np.floor(middle) + 0.5, np.ceil(middle) - 0.5
            if self._outcome <= 0:
                tests.append(Inequality(replace(form, constant=form.constant - up), ">"))
            if self._outcome >= 0:
                tests.append(Inequality(replace(form, constant=form.constant - down), "<"))
        return Branch(AnyOf(tuple(tests)), Action(1), Action(0))

    def _best(self, starts: Sequence[tuple[Array, list[int]]]) -> Flip | None:
        """The nearest flip from any start, by a change of the features that go with it."""
        away = [self._ruler.between(self._state, start) for start, _ in starts]
        flipped = self._flipped(np.array([start for start, _ in starts]))
        best, least = None, np.inf
        for index in np.argsort(away, kind="stable").tolist():
            if away[index] >= least:
                break
            start, free = starts[index]
            room = float(np.sqrt(least**2 - away[index] ** 2))
            for found in [start] if flipped[index] else self._from(start, free, room):
                if (distance := self._ruler.between(self._state, found)) < least:
                    best, least = found, distance
        if best is None:
            return None
        plain = self._plain(best)
        return Flip(least, plain, float(self._rule.act(plain[None])[0, self._output]), self._exact)

    def _from(self, start: Array, free: list[int], room: float) -> Iterator[Array]:
        """Flipped states that differ from ``start`` in free features, if any is within ``room``."""
        if not free or self._sets > _MOST_SETS:
            self._exact &= not free
            return
        cases, order = LinearCases(self._rule, start, free), count(1)
        heap: list[tuple[float, int, Node, Walls]] = [(0.0, 0, self._root, ())]
        while heap and self._sets <= _MOST_SETS:
            current_job().check()
            _, _, node, walls = heappop(heap)
            if isinstance(node, Branch):
                for outcome, child in ((True, node.then), (False, node.otherwise)):
                    for way in cases.ways(node.test, outcome) if child != Action(0) else ():
                        self._sets += 1
                        step = self._step(start, free, walls + way, 0.0)
                        if step is not None and (size := float(np.linalg.norm(step))) < room:
                            heappush(heap, (size, next(order), child, walls + way))
            elif (found := self._inside(start, free, walls)) is not None:
                yield found
                break
        if not cases.complete or self._sets > _MOST_SETS:
            self._exact, self._sets = False, self._sets + _MOST_SETS // 20
            step = along_rays(lambda s: self._flipped(self._moved(start, free, s)), len(free))
            if step is not None:
                yield self._moved(start, free, step[None])[0]

    def _step(self, start: Array, free: list[int], walls: Walls, margin: float) -> Array | None:
        """The shortest scaled step that ends this far within the walls, and within the bounds."""
        scales, here = self._ruler.scales[free], start[free]
        rows = [*np.eye(len(free)), *-np.eye(len(free))]
        needs = [*(self._low[free] - here) / scales, *(here - self._high[free]) / scales]
        for line, strict in walls:
            height = heights(line, here[None])[0]
            if size := np.linalg.norm(line[:-1] * scales):
                rows.append(line[:-1] * scales / size)
                needs.append(margin - height / size)
            elif not (height > 0 if strict else height >= 0):
                return None
        binding = ~np.isneginf(needs)
        return least_distance(np.array(rows)[binding], np.array(needs)[binding])

    def _inside(self, start: Array, free: list[int], walls: Walls) -> Array | None:
        for margin in _MARGINS:
            if (step := self._step(start, free, walls, margin)) is not None:
                step[np.abs(step) < 1e-12 * np.abs(step).max()] = 0
                found = self._moved(start, free, step[None])[0]
                for i in free:  # This puts a point that is meant to lie on a border exactly on it.
                    found[i] = plainest(found[i], 1e-12 * abs(found[i] - start[i]))
                if self._flipped(found[None])[0]:
                    return found
        return None

    def _moved(self, start: Array, free: list[int], steps: Array) -> Array:
        """The states after scaled steps (m, f). A whole number goes on to the next integer."""
        states, moves = np.tile(start, (len(steps), 1)), steps * self._ruler.scales[free]
        whole = [self._rule.task.features[i].whole for i in free]
        states[:, free] += np.where(whole, np.sign(moves) * np.ceil(np.abs(moves)), moves)
        return np.asarray(states.clip(self._low, self._high))

    def _plain(self, found: Array) -> Array:
        """A state a little past ``found``, with few digits, on which the rule acts the same."""
        step, wanted = found - self._state, self._outcomes(found[None])
        for share in (_OVERSHOOT, _OVERSHOOT / 100):
            plain = found.copy()
            for i in self._free:
                if step[i] and not self._rule.task.features[i].whole:
                    plain[i] = plainest(found[i] + share * step[i], 0.9 * share * abs(step[i]))
            plain = plain.clip(self._low, self._high)
            if self._outcomes(plain[None]) == wanted:
                return plain
        return found
