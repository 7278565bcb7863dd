"""Tuning a rule in the scores form for return, one tree after another.

A few lines of descent start from faithful rules, and the most promising gets each turn. Steps
that are left over go to rare failures. Then terms are taken out of the best rule for as long
as the return holds.
"""

from ...rules.model import Branch, Node, terms
from ...tasks.policy import Oracle
from ..dataset import Dataset, groups_of
from ..evaluator import Evaluator
from ..imitation.pruning import pruned, smaller
from ..imitation.soft import SoftTree
from ..racing import Race
from ..rounding import Fitted
from ..selection import Trial
from ..trees import forms
from .descent import Descent
from .failures import with_fewer_failures
from .restarts import promise, restarts
from .tree_search import TreeSearch

# Shares of the budget.
_TURN = 0.025
_RESTARTS = 0.06
_SHRINKING = 0.08

# What a line's first turn may bring, in standard deviations of the best rule's return.
_HOPE = 0.8
# How far a small rule may trail the best for restarts to be tried, in the same unit.
_NEAR = 2
# How much a line's better episodes count, beside its mean, in who gets the next turn.
_PROMISE = 0.6
_TRAILING_CLIMBS = 3
_LONG_EPISODE = 500


def tune_scores(
    dataset: Dataset, oracle: Oracle, evaluator: Evaluator, steps: float
) -> tuple[list[Trial], bool]:
    """The best rule in these steps if there is any start, and whether rules fail now and then."""
    trials = [trial for trial in evaluator.candidates if isinstance(trial.rounding, Fitted)]
    groups, best, fails_rarely = groups_of(dataset.task), [], False
    # The shares of the budget are of all that it takes to get here, and to choose afterwards.
    budget = min(evaluator.budget, steps / 0.85) / len(groups)
    for group in groups if trials else ():
        tuner = Tuner(TreeSearch(dataset, oracle, evaluator, group, trials, budget))
        with evaluator.spending(steps / len(groups)):
            tuner.tune()
        best, fails_rarely = [tuner.best], fails_rarely or tuner.steadier is not None
    return best, fails_rarely


class Tuner:
    def __init__(self, search: TreeSearch) -> None:
        self._search, self._evaluator = search, search.evaluator
        self._race = Race(search.evaluator)
        self._steps = _TURN * search.budget
        self._lines: list[Descent] = []
        self.steadier: Trial | None = None
        """The result of the climb against rare failures, if there was one."""

    @property
    def best(self) -> Trial:
        bests = [line.best for line in self._lines] or [self._search.leader()]
        return self.steadier or max(bests, key=lambda trial: trial.mean)

    def tune(self) -> None:
        search, evaluator = self._search, self._evaluator
        evaluator.standard.enough = search.episodes
        with evaluator.spending(evaluator.left - _SHRINKING * search.budget):
            self._improve()
            self.steadier = with_fewer_failures(search, self.best)
        with evaluator.spending(evaluator.steps_for(_SHRINKING * search.budget / evaluator.budget)):
            self._shrink()

    def _improve(self) -> None:
        search, evaluator = self._search, self._evaluator
        evaluator.begin("Tuning for return")
        trials = sorted(search.trials, key=lambda trial: -trial.mean)
        best = search.adopted(self._winners(trials[:12])[0])
        linear = [t for t in trials if _is_linear(search.exact(t)) and t is not best]
        self._open(best, climbing=True)
        if not search.is_choice and evaluator.episode_steps >= _LONG_EPISODE:
            self._lines.append(gait := Descent.by_random_search(search))
            gait.take_turn(self._steps)
        for number, start in enumerate(self._winners(linear[:6], 2)):
            # Where the starts are far from the top, much depends on which is taken.
            if not number or self.best.mean - best.mean > best.returns.std():
                self._open(start, climbing=True)
        for start in dict.fromkeys([best, *self._small_starts(trials)]):
            self._open(start, climbing=False)
        while line := self._most_promising():
            evaluator.check_stop()
            line.take_turn(self._steps)
            twins = (other for other in self._lines if other is not line and other.turns)
            line.finished |= any(other.best is line.best and not other.finished for other in twins)

    def _small_starts(self, trials: list[Trial]) -> list[Trial]:
        """Very small rules owe least to the agent, and leave most room for exceptions.

        Where one of them is near the best rule, others that nobody has tried may be better.
        """
        search, best = self._search, self.best
        small = [t for t in trials if 0 < terms(search.root(t.rule)) <= search.max_terms // 4][:6]
        winners = self._winners(small)
        spread = best.returns.std()
        if not (winners and spread and winners[0].mean > best.mean - _NEAR * spread):
            return winners
        root, starts = search.exact(best), [search.exact(trial) for trial in small[:3]]
        training, lengths = search.training(root), search.lengths(root)
        finds = restarts(search, starts, training, lengths, _RESTARTS * search.budget)
        return [search.checked(find) for find in finds] or winners

    def _most_promising(self) -> Descent | None:
        """The unfinished line with the best prospects, if it may yet reach the best rule."""
        best = self.best
        spread = float(best.returns.std())

        def prospects(line: Descent) -> float:
            return _outlook(line.best, line.gain + _HOPE * spread / (line.turns + 1))

        def is_open(line: Descent) -> bool:
            if line.climbing and line.turns >= _TRAILING_CLIMBS and line.best is not best:
                return False
            # A return that never varies, and that a turn did not raise, is most likely a ceiling.
            return not line.finished and bool(spread or line.gain or not line.turns)

        line = max(filter(is_open, self._lines), key=prospects, default=None)
        return line if line and prospects(line) >= _outlook(best) else None

    def _open(self, start: Trial, climbing: bool) -> None:
        """Add a line. A climb gets its first turn at once, since its start says little."""
        self._lines.append(line := Descent(self._search, self._search.adopted(start), climbing))
        if climbing:
            line.take_turn(self._steps)

    def _winners(self, trials: list[Trial], keep: int = 1) -> list[Trial]:
        rules = [self._search.rule(self._search.root(trial.rule)) for trial in trials]
        return [trials[i] for i in self._race.best(rules, len(trials) * self._steps / 30, keep)]

    def _shrink(self) -> None:
        """Ever smaller versions of the best rule, until two in a row fall short of it."""
        search, standard = self._search, self._evaluator.standard
        self._evaluator.begin("Taking terms out")
        best = search.adopted(self.best)
        root, failures = search.exact(best), 0
        while failures < 2 and terms(root):
            root = self._smaller(root)
            trial = search.checked(root)
            if not standard.holds(trial, best.returns):
                states = search.training(root).states
                evolution = search.evolution(search.exact(trial), states, reach=0.7, progress=0.6)
                evolution.run(0.4 * self._steps)
                trial = max(
                    trial, search.checked(search.root(evolution.rule)), key=lambda t: t.mean
                )
            failures = 0 if standard.holds(trial, best.returns) else failures + 1
            # The trial may be an older one that rounds to the same rule, with idle terms.
            root = min(search.exact(trial), root, key=terms)

    def _smaller(self, root: Node) -> Node:
        """Of the smaller trees that imitate this one well, the one with the best return."""
        training, size = self._search.training(root), terms(root)
        options = smaller(SoftTree.softened(root, training), max(1, size // 10))[:8]
        roots = [tree for option in options for tree in (option.root, option.fitted(5).root)]
        roots = list(dict.fromkeys(next(pruned(tree, training, size - 1)) for tree in roots))
        return roots[self._race.best(list(map(self._search.rule, roots)), self._steps / 5)[0]]


def _outlook(trial: Trial, gain: float = 0.0) -> float:
    """A few failures weigh on the mean and make it noisy, though edits can often mend them."""
    return (1 - _PROMISE) * (trial.mean + gain) + _PROMISE * float(promise(trial.returns[None])[0])


def _is_linear(root: Node) -> bool:
    """Whether it is one leaf, or one test between two actions."""
    return (not isinstance(root, Branch) or len(list(forms(root))) == 1) and terms(root) > 0
