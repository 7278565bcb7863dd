"""One tree of a rule under a tuner's hands, while the rule's other trees stay as they are."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array, some_rows
from ...rules.model import Node, Rule, Tree, terms
from ...tasks.outputs import Amount, Choice
from ...tasks.policy import Oracle
from ..dataset import Dataset
from ..evaluator import Evaluator
from ..evolution import EvolutionStrategy
from ..imitation.training_set import TrainingSet, from_actions
from ..rounding import Fitted
from ..selection import Trial
from ..trees import matrix_of, with_matrix
from .scales import unit_changes

# The share of the budget that one check takes.
_SHARE = 0.004
_TOLERANCE = 0.0003


class TreeSearch:
    """``trials`` are rules in the scores form, and the best of them gives the other trees.

    The tuner's stages take shares of ``budget``. A check has ``episodes`` episodes.
    """

    def __init__(
        self,
        dataset: Dataset,
        oracle: Oracle,
        evaluator: Evaluator,
        group: tuple[int, ...],
        trials: list[Trial],
        budget: float,
    ) -> None:
        self.dataset, self.oracle, self.evaluator = dataset, oracle, evaluator
        self.group, self.trials, self.budget = group, trials, budget
        self.outputs = [dataset.task.outputs[i] for i in group]
        self.amounts = [output for output in self.outputs if isinstance(output, Amount)]
        self.is_choice = isinstance(self.outputs[0], Choice)
        self.episodes = self._affordable()
        self._others = self._other_trees(self.leader().rule)
        self.max_terms = evaluator.max_terms - sum(terms(tree.root) for tree in self._others)
        self._latest: tuple[Node, TrainingSet, Array] | None = None

    def rule(self, root: Node) -> Rule:
        return Rule((Tree(self.group, root), *self._others), self.dataset.task)

    def root(self, rule: Rule) -> Node:
        return rule.tree_of(self.group[0]).root

    def exact(self, trial: Trial) -> Node:
        """Its tree with all its digits."""
        assert isinstance(trial.rounding, Fitted)
        return self.root(trial.rounding.rule)

    def leader(self) -> Trial:
        return self.evaluator.standard.leader(self.trials)

    def adopted(self, trial: Trial) -> Trial:
        """Its tree beside our other trees, with a check's episodes."""
        if self._other_trees(trial.rule) != self._others:
            trial = self.checked(self.exact(trial))
        self.evaluator.validate([trial], self.episodes)
        return trial

    def checked(self, root: Node) -> Trial:
        """The tree, rounded and validated. One that starts hopelessly gets only a few episodes."""
        evaluator = self.evaluator
        fitted = Fitted(self.rule(root), self.training(root).states)
        trial = evaluator.trial(self.rule(self.root(fitted(_TOLERANCE))), fitted)
        if not isinstance(trial.rounding, Fitted):
            trial = replace(trial, rounding=fitted)
        evaluator.validate([trial], self.episodes // 8 + 1)
        self.trials += [trial] * (trial not in self.trials)
        leader = self.leader()
        if len(trial.returns) < 10 or trial.mean >= leader.mean - 3 * leader.returns.std():
            evaluator.validate([trial], self.episodes)
        if trial is self.leader():
            self._follow(trial, float(self.lengths(root).mean()))
        return trial

    def evolution(
        self, root: Node, states: Array, reach: float, progress: float
    ) -> EvolutionStrategy:
        """A search on the tree's non-zero numbers. ``reach`` scales its width."""
        start = matrix_of(root, states.shape[1])
        row, column = np.nonzero(start)
        changes = unit_changes(root, self.amounts, states)[row, column]
        basis = reach * np.where(row[:, None] == row, changes[:, column], 0.0)

        def at(point: Array) -> Rule:
            matrix = start.copy()
            matrix[row, column] += point @ basis
            return self.rule(with_matrix(root, matrix))

        return EvolutionStrategy(self.evaluator, at, len(basis), self.budget, progress)

    def training(self, root: Node) -> TrainingSet:
        """States that the tree visits, labelled by itself."""
        return self._visit(root)[1]

    def lengths(self, root: Node) -> Array:
        """Those of a few of its episodes."""
        return self._visit(root)[2]

    def labelled(self, states: Array, actions: Array) -> TrainingSet:
        return from_actions(self.dataset.task, self.group, states, actions, self.dataset.searchable)

    def _other_trees(self, rule: Rule) -> tuple[Tree, ...]:
        return tuple(tree for tree in rule.trees if tree.outputs != self.group)

    def _affordable(self) -> int:
        return int(np.clip(_SHARE * self.budget / self.evaluator.episode_steps, 3, 400))

    def _follow(self, leader: Trial, steps: float) -> None:
        """Size the checks by the best rule's episodes, which may be quite unlike the agent's."""
        evaluator = self.evaluator
        evaluator.episode_steps = steps
        if not 0.7 < self._affordable() / self.episodes < 1.3:
            evaluator.validate([leader], self._affordable())
            evaluator.standard.enough = self.episodes = self._affordable()

    def _visit(self, root: Node) -> tuple[Node, TrainingSet, Array]:
        if self._latest is None or self._latest[0] != root:
            evaluator, rule = self.evaluator, self.rule(root)
            seeds = evaluator.seeds(self.episodes // 6 + 1)
            (episodes,) = evaluator.play([(rule, seeds)], record=True)
            # The first state of an episode is rare among the rest, and much can hang on it.
            visited = some_rows(episodes.states, 5000, evaluator.random)
            states = np.vstack([visited, self.dataset.first_states])
            self._latest = root, self.labelled(states, rule.act(states)), episodes.lengths
        return self._latest
