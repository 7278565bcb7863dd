"""The baselines: VIPER (Bastani et al. 2018), VIPER on the features and their pairwise
differences as in INTERPRETER (Kohler et al. 2024), and faithful without its Shapley analysis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rollouts.episodes import BLOCK
from ..rules.formulas import Sum
from ..rules.model import Rule, Tree
from ..tasks.outputs import Amount, Choice
from ..tasks.policy import Oracle
from .cart import Split, pruning_path, splits_of
from .dagger import combinations_within
from .dataset import Dataset, groups_of
from .evaluator import Evaluator
from .faithful import imitate
from .rounding import Fitted

MAX_DIFFERENCE_FEATURES = 128

_ROUNDS = 60
_PATIENCE = 15
_SAMPLE = 10_000
_SAMPLE_NUMBERS = 10_000_000
_SCREENING_EPISODES = 2 * BLOCK


def unguided(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> list[Rule]:
    imitate(replace(dataset, is_guided=False), oracle, evaluator)
    return [trial.rule for trial in evaluator.candidates]


def viper(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    return _viper(dataset, oracle, evaluator, [splits_of(dataset.task, dataset.allowed)])


def viper_on_differences(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    numbers = np.flatnonzero(dataset.allowed & ~dataset.task.unordered).tolist()
    if len(numbers) > MAX_DIFFERENCE_FEATURES:
        raise ShaplineError(
            f"viper-differences pairs at most {MAX_DIFFERENCE_FEATURES} features, and this agent "
            f"has {len(numbers)}. Choose some with features, or use viper."
        )
    single = splits_of(dataset.task, dataset.allowed)
    pairs = [Sum.of([(first, 1), (second, -1)]) for first, second in combinations(numbers, 2)]
    # A difference costs a term more, so at a given size the plain tree may be the better one.
    return _viper(dataset, oracle, evaluator, [single, [*single, *pairs]])


def importance(scores: Array) -> Array:
    """VIPER's weight for each state (m,): the gap between its best and worst score (m, k).

    An action that is ruled out with −∞ does not count as the worst.
    """
    best = scores.max(axis=1)
    return best - np.where(np.isfinite(scores), scores, best[:, None]).min(axis=1)


def _viper(
    dataset: Dataset, oracle: Oracle, evaluator: Evaluator, kinds: list[list[Split]]
) -> Iterator[Rule]:
    """DAgger on resampled states. Return alone then chooses among the rounds' trees."""
    amounts = sum(isinstance(output, Amount) for output in dataset.task.outputs)
    if evaluator.max_terms < amounts:
        raise ShaplineError(
            f"A tree for {amounts} continuous outputs has at least {amounts} terms, "
            f"and max_terms is {evaluator.max_terms}."
        )
    evaluator.standard.imitating = False
    evaluator.begin("Fitting trees")
    with evaluator.spending(max(evaluator.left * 3 // 5, evaluator.longest)):
        episodes = int(np.clip(evaluator.left // (12 * evaluator.longest), 1, _SCREENING_EPISODES))
        states = dataset.states[: dataset.lengths[:_SCREENING_EPISODES].sum()]
        scores, best, stale = oracle.scores(states), -np.inf, 0
        for _ in range(_ROUNDS):
            trial = evaluator.trial(_fitted(dataset, evaluator, states, scores, kinds))
            evaluator.validate([trial], episodes)
            yield trial.rule
            evaluator.check_stop()
            best, stale = (trial.mean, 0) if trial.mean > best else (best, stale + 1)
            if stale == _PATIENCE:
                break
            seeds = evaluator.seeds((episodes + 1) // 2)
            reached = evaluator.play([(trial.rule, seeds)], record=True)[0].states
            states, scores = (
                np.vstack([states, reached]),
                np.vstack([scores, oracle.scores(reached)]),
            )
    evaluator.afford(rules=6)


def _fitted(
    dataset: Dataset, evaluator: Evaluator, states: Array, scores: Array, kinds: list[list[Split]]
) -> Rule:
    task, random, most = dataset.task, evaluator.random, evaluator.max_terms
    stakes = [importance(own) for o, own in task.by_output(scores) if isinstance(o, Choice)]
    weights = np.sum(stakes, axis=0)
    count = min(_SAMPLE, _SAMPLE_NUMBERS // len(kinds[-1]))
    rows = random.choice(len(states), count, p=weights / weights.sum() if weights.any() else None)
    states, actions, seed = states[rows], task.decide(scores[rows]), int(random.integers(2**31))
    groups = groups_of(task)
    paths = [
        [
            pruning
            for splits in kinds
            for pruning in pruning_path(task, group, states, actions[:, group], splits, most, seed)
        ]
        for group in groups
    ]
    joint = combinations_within(paths, lambda pruning: pruning[:2], most)
    roots = [pruning.root for pruning in min(joint, key=lambda option: option[1])[2]]
    return Fitted(Rule(tuple(map(Tree, groups, roots)), task), states)(0.001)
