"""For one output, the plain draft with the fewest mistakes at each size, and its search."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...core.child import heartbeat
from ...core.workers import WorkerPool
from ...rules.formulas import Sum
from ...rules.model import Action, Formulas, Node, Rule, Tree, values_over
from ...tasks.outputs import limited
from ..cart import pruning_path, splits_of
from ..dagger import improving
from ..imitation.training_set import TrainingSet
from ..smooth import SmoothRule, softened
from .growing import Grower, Materials, sparse_formula
from .pruning import pruned, refit
from .quantities import from_boundaries, from_geometry, leading_features
from .scanning import SHARPNESS
from .shapes import defined, price, root_of, size, tidied, with_root

Scored = tuple[float, Rule]

# Attempts run in batches of this size however many workers there are, so that a seed repeats.
_BATCH = 4
_CART_STATES = 1500
# Trees are started with up to this many terms. Growing takes them further.
_STARTING_TERMS = 14


class Frontier:
    """Drafts of at most ``most`` terms for one training set."""

    def __init__(self, training: TrainingSet, importance: Array, most: int, pool: WorkerPool):
        self.training, self.most, self._pool = training, most, pool
        features = leading_features(training, importance)
        self.materials = Materials(
            features, from_geometry(training.task, training.states, features)
        )
        self._best: dict[int, Scored] = {}

    @property
    def scored(self) -> list[Scored]:
        """The best draft at each size with its mistakes, smallest first."""
        return [scored for _, scored in sorted(self._best.items())]

    @property
    def area(self) -> float:
        """The least mistakes within each size, averaged over sizes."""
        losses = [self._best.get(terms, (1.0,))[0] for terms in range(self.most + 1)]
        return float(np.minimum.accumulate(losses).mean())

    def start(self, random: np.random.Generator) -> None:
        """Begin with CART's trees, on the features and on one or two slants between actions."""
        seeds = random.integers(2**31, size=_BATCH).tolist()
        tasks = [(self.training, self.materials, self.most, seed) for seed in seeds]
        self._enter(self._pool.map(_from_scratch, tasks))

    def refit(self, drafts: Sequence[Rule]) -> None:
        """Enter these drafts, fitted again."""
        tasks = [(drafts[i::_BATCH], self.training) for i in range(_BATCH)]
        self._enter(self._pool.map(_refitted, tasks))

    def explore(self, random: np.random.Generator) -> None:
        """Grow a few drafts on the frontier, and prune each back to below where it began."""
        parents = improving(self.scored, 0.02)
        tasks = [
            (parents[int(len(parents) * draw**0.7)], self.training, self.materials, self.most, seed)
            for draw, seed in zip(
                random.random(_BATCH), random.integers(2**32, size=_BATCH), strict=True
            )
        ]
        self._enter(self._pool.map(_regrown, tasks))

    def _enter(self, batches: list[list[Scored]]) -> None:
        for loss, draft in (scored for batch in batches for scored in batch):
            terms = size(draft)
            is_better = loss < self._best.get(terms, (np.inf,))[0]
            if is_better and terms <= self.most and draft.form == "plain":
                self._best[terms] = loss, draft


def _scored(drafts: Iterable[Rule], training: TrainingSet) -> list[Scored]:
    scored = []
    for draft in drafts:
        values = values_over(root_of(draft), draft.columns(training.states))
        mistakes = training.mistakes(limited(training.outputs, values))
        scored.append(((mistakes + 0.002) * price(draft) - 0.002, draft))
    return scored


def _fitted(draft: Rule, training: TrainingSet, steps: int) -> SmoothRule:
    heartbeat()
    return SmoothRule.of(tidied(draft, training.states), [training]).fitted(steps)


def _refitted(drafts: Sequence[Rule], training: TrainingSet) -> list[Scored]:
    return _scored((refit(draft, [training], 6) for draft in drafts), training)


def _from_scratch(
    training: TrainingSet, materials: Materials, most: int, seed: int
) -> list[Scored]:
    random, states = np.random.default_rng(seed), training.states
    leaf: Node = Action(int((training.targets @ training.weights).argmax()))
    if not training.is_choice:
        parts, wanted = list(materials.features), training.targets[0]
        leaf = Formulas((sparse_formula(states, wanted, training.weights, parts, 1 + seed % 4),))
    bare = Rule((Tree(training.group, leaf),), training.task)
    if not training.allowed.any():
        return _scored([bare], training)
    if not materials.features:
        return _scored(_cart(bare, training, most, random), training)
    few = training.only(random.permutation(len(states))[:_CART_STATES])
    slanted = from_boundaries(few, materials.features)
    drawn = [slanted[i] for i in random.permutation(len(slanted))[:5]]
    choices = [*combinations(drawn, 1), *combinations(drawn[:4], 2), ()]
    bases = [defined(bare, [*materials.definitions, *choice])[0] for choice in choices]
    trees = [_cart(base, few, min(most, _STARTING_TERMS), random)[-1] for base in bases]
    starts = [bare, *(tree for _, tree in sorted(_scored(trees, training), key=lambda s: s[0])[:2])]
    fits = [_fitted(softened(tree, states, SHARPNESS), training, 12) for tree in starts]
    path = pruned(min(fits[1:], key=lambda fit: fit.loss).rule, training, most)
    drafts = [*path, *pruned(fits[0].rule, training, most)]
    if (training.allowed & training.task.unordered).any():
        drafts += (softened(tree, states) for tree in _cart(bare, training, most, random))
    return _scored(drafts, training)


def _cart(base: Rule, training: TrainingSet, most: int, random: np.random.Generator) -> list[Rule]:
    """Its trees of every size, on the features and on the quantities of ``base``."""
    task, rows = training.task, base.columns(training.states)
    splits = splits_of(task, training.allowed)
    splits += map(Sum.column, range(len(task.features), rows.shape[1]))
    weights = training.weights * random.lognormal(0, 0.5, len(rows))
    seed = int(random.integers(2**31))
    path = pruning_path(task, training.group, rows, training.actions, splits, most, seed, weights)
    return [tidied(with_root(base, pruning.root), training.states) for pruning in path]


def _regrown(
    draft: Rule, training: TrainingSet, materials: Materials, most: int, seed: int
) -> list[Scored]:
    random, terms, found = np.random.default_rng(seed), size(draft), []
    for _ in range(random.choice([1, 2, 2, 3])):
        proposals = Grower(draft, training, materials, random).proposals()
        fits = [_fitted(proposal, training, 3) for proposal in proposals]
        if not fits:
            break
        # A longer proposal must gain more.
        best = min(fits, key=lambda fit: fit.loss + 0.004 * fit.numbers.rule.terms)
        found.append(draft := tidied(best.fitted(7).rule, training.states))
    return _scored([*found[:-1], *pruned(draft, training, most, least=terms - 2)], training)
