"""For one output, the plain draft with the fewest mistakes at each size, and its search."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.job import current_job
from ...core.workers import WorkerPool
from ...rules.model import Rule
from ..imitation.training_set import TrainingSet
from ..smooth import SmoothRule
from ..trees import shape_of
from .growing import Grower, Materials
from .pruning import pruned, refit
from .quantities import from_geometry, leading_features
from .shapes import is_list, price, root_of, size, tidied
from .starts import carts, decision_lists, mistakes, on_categories

Scored = tuple[float, Rule]

# Attempts run in batches of this size however many workers there are, so that a seed repeats.
_BATCH = 4
_RIVALS = 6
# Batches in a row that may find nothing.
_PATIENCE = 3
# A term that mends a smaller share of the states is fitted to chance.
_LEAST_GAIN = 0.0005
# Each attempt fits to about this many states, and is judged on all.
_SAMPLE = 1000
# Among proposals, a longer one must gain this much more for each term.
_TERM_LOSS = 0.004


class Frontier:
    """Drafts of at most ``most`` terms for one training set.

    What makes a draft harder to read has its `price` raised to the power of ``strictness``.
    """

    def __init__(
        self, training: TrainingSet, importance: Array, most: int, pool: WorkerPool, strictness: int
    ) -> None:
        self.training, self.most, self._pool, self._strictness = training, most, pool, strictness
        features = leading_features(training, importance)
        self.materials = Materials(
            features, from_geometry(training.task, training.states, features)
        )
        self._best: dict[int, Scored] = {}
        self.lists: dict[int, Scored] = {}
        """The best at each size among those of which `is_list` holds."""
        self._by_shape: dict[str, dict[int, Scored]] = {}

    @property
    def scored(self) -> list[Scored]:
        """The best draft at each size with its mistakes, smallest first."""
        return [scored for _, scored in sorted(self._best.items())]

    @property
    def rivals(self) -> list[Rule]:
        """The best draft of each of a few shapes of tree. They keep the search from narrowing to
        one shape that merely had a good start."""
        least = min((loss for loss, _ in self._best.values()), default=0.0) + 0.01

        def cost(entry: tuple[int, Scored]) -> float:
            return entry[1][0] + (0.02 * least + _LEAST_GAIN) * entry[0]

        bests = sorted(
            (min(sizes.items(), key=cost) for sizes in self._by_shape.values()), key=cost
        )
        return [draft for _, (loss, draft) in bests[:_RIVALS] if loss < 2 * least]

    @property
    def area(self) -> float:
        """The least mistakes within each size, averaged over sizes."""
        losses = [self._best.get(terms, (1.0,))[0] for terms in range(self.most + 1)]
        return float(np.minimum.accumulate(losses).mean())

    def start(self, random: np.random.Generator) -> None:
        """Enter fresh drafts of each kind, each pruned to nothing."""
        seeds = random.integers(2**31, size=_BATCH).tolist()
        tasks = [
            (self.training, self.materials, self.most, seed, i) for i, seed in enumerate(seeds)
        ]
        self._enter(self._pool.compute(_from_scratch, tasks))

    def refit(self, drafts: Sequence[Rule]) -> None:
        """Enter these drafts, fitted again."""
        tasks = [(drafts[i::_BATCH], self.training) for i in range(_BATCH)]
        self._enter(self._pool.compute(_refitted, tasks))

    @property
    def ladder(self) -> list[Rule]:
        """Smallest first, each of which is worth its further terms."""
        steps, last = [], (0, np.inf)
        for terms, (loss, draft) in sorted(self._best.items()):
            if loss < 0.98 * last[1] - _LEAST_GAIN * (terms - last[0]):
                steps.append(draft)
                last = terms, loss
        return steps

    def explore(self, batches: int, random: np.random.Generator) -> None:
        """Grow drafts and prune each back to below where it began, while that finds anything."""
        misses = 0
        for _ in range(batches):
            before = self.area
            self._regrow(random)
            misses = misses + 1 if before - self.area < _LEAST_GAIN / 2 else 0
            if misses == _PATIENCE or current_job().stopping:
                break
        self.refit(self.ladder)

    def _regrow(self, random: np.random.Generator) -> None:
        ladder, rivals = self.ladder, self.rivals
        parents = [
            rivals[int(len(rivals) * draw**2)]
            if i % 2 and rivals
            else ladder[int(len(ladder) * draw**0.6)]
            for i, draw in enumerate(random.random(_BATCH))
        ]
        seeds = random.integers(2**32, size=_BATCH).tolist()
        tasks = [
            (p, self.training, self.materials, self.most, s)
            for p, s in zip(parents, seeds, strict=True)
        ]
        self._enter(self._pool.compute(_regrown, tasks))

    def _enter(self, batches: list[list[Scored]]) -> None:
        for wrong, draft in (scored for batch in batches for scored in batch):
            terms, loss = size(draft), (wrong + 0.002) * price(draft) ** self._strictness - 0.002
            if terms <= self.most and draft.form == "plain":
                alike = self._by_shape.setdefault(shape_of(root_of(draft)), {})
                for best in (self._best, alike, *[self.lists] * is_list(draft)):
                    if loss < best.get(terms, (np.inf,))[0]:
                        best[terms] = loss, draft


def _scored(drafts: Iterable[Rule], training: TrainingSet) -> list[Scored]:
    return [(mistakes(draft, training), draft) for draft in drafts]


def _sample(training: TrainingSet, interest: Array, random: np.random.Generator) -> TrainingSet:
    """States drawn by their weight and their interest, and weighted to stand for them all."""
    odds = np.sqrt(training.weights) * interest
    chances = (
        np.minimum(odds * _SAMPLE / odds.sum(), 1) if len(odds) > _SAMPLE else np.ones_like(odds)
    )
    rows = np.flatnonzero(random.random(len(odds)) < chances)
    return training.only(rows, training.weights[rows] / chances[rows])


def _fitted(draft: Rule, training: TrainingSet, steps: int) -> SmoothRule:
    return SmoothRule.of(tidied(draft, training.states), [training]).fitted(steps)


def _refitted(drafts: Sequence[Rule], training: TrainingSet) -> list[Scored]:
    return _scored((refit(draft, [training], 6) for draft in drafts), training)


def _from_scratch(
    training: TrainingSet, materials: Materials, most: int, seed: int, kind: int
) -> list[Scored]:
    random = np.random.default_rng(seed)
    if not materials.features or (kind == 0 and (training.allowed & training.task.unordered).any()):
        return _scored(on_categories(training, most, random), training)
    few = _sample(training, np.ones(len(training.states)), random)
    starts = (decision_lists if kind % 2 else carts)(few, materials, most, random)
    fits = [_fitted(start, few, 12) for start in starts]
    best = min(fits, key=lambda fit: fit.loss + _TERM_LOSS * fit.numbers.rule.terms)
    return _scored(pruned(best.rule, few, most), training)


def _regrown(
    draft: Rule, whole: TrainingSet, materials: Materials, most: int, seed: int
) -> list[Scored]:
    random, terms, found = np.random.default_rng(seed), size(draft), []
    # Mistakes, and the states near a test, are few and have most to teach.
    smooth = SmoothRule.of(draft, [whole])
    doubts = 1 - smooth.credits[0] + whole.floor
    training = _sample(whole, doubts + 0.7 * doubts.mean() + 1e-6, random)
    for _ in range(random.choice([1, 2, 2, 3])):
        proposals = Grower(draft, training, materials, random).proposals()
        fits = [_fitted(proposal, training, 3) for proposal in proposals]
        if not fits:
            break
        best = min(fits, key=lambda fit: fit.loss + _TERM_LOSS * fit.numbers.rule.terms)
        found.append(draft := tidied(best.fitted(7).rule, training.states))
    return _scored([*found[:-1], *pruned(draft, training, most, least=terms - 2)], whole)
