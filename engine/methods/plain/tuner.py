"""Tuning plain rules for return.

Shape is the lever, and a shape shows its worth only once its numbers are tuned. So several shapes
from the imitation take turns, and half of them drop out after each round. A turn is an evolution
strategy on the numbers. Where that gains the winner nothing clear, small edits to its shape race.
"""

from itertools import islice

import numpy as np

from ...core.arrays import Array, some_rows
from ...rollouts.episodes import Episodes
from ...rules.model import Rule
from ..dataset import Dataset
from ..edits import anchors, best_edit
from ..evaluator import Evaluator
from ..evolution import EvolutionStrategy
from ..numbers import Numbers
from ..racing import Race, successive_halving
from ..selection import Trial, is_better, standard_error
from ..sensitivity import own_training, unit_changes
from ..smooth import softened
from .mutations import Mutator
from .presentation import Draft, arranged
from .pruning import refit, smaller
from .shapes import size, tidied

_SHAPES = 4
_VERSIONS = 6
# Shares of the steps.
_TURN = 0.045
_CHECK = 0.006
_EDITING = 0.018
_LOOKING_BACK = 0.09
_SHRINKING = 0.1
# A rule with few numbers bears larger steps than the scores form, for which the widths were set.
_BOLDNESS = 1.5
_FEW_NUMBERS = 8
# One threshold may bear no step at all, and must be found out before it spoils the search.
_SCALE_RATE = 0.35
# The share of its actions that rounding may change, in a check and then if the return allows.
_TOLERANCE = 0.005
_ROUNDER = (0.08, 0.025)


def tune_plain(dataset: Dataset, evaluator: Evaluator, steps: float) -> list[Trial]:
    """The best rule in these steps, if there is any start."""
    drafts = [t for t in evaluator.candidates if isinstance(t.rounding, Draft) and t.rule.terms]
    drafts = sorted(drafts, key=lambda trial: -trial.mean)[:16]
    lineages: list[Lineage] = []
    leaders: list[Lineage] = []

    def merits(alive: list[Lineage]) -> Array:
        for lineage in alive:
            lineage.take_turn()
        top = max((lineage.best for lineage in alive), key=lambda trial: trial.mean)
        return np.array([_promise(lineage.best, top) for lineage in alive])

    evaluator.begin("Tuning plain rules for return")
    evaluator.standard.enough = int(np.clip(_CHECK * steps / evaluator.episode_steps, 3, 400))
    with evaluator.spending((1 - _LOOKING_BACK - _SHRINKING) * steps):
        rules = [trial.rule for trial in drafts]
        places = Race(evaluator).best(rules, _TURN * steps, _SHAPES)
        lineages += (Lineage(dataset, evaluator, drafts[place], steps) for place in places)
        for winner in successive_halving(lineages, merits, 1):
            leaders.append(winner)
            while not winner.is_finished:
                winner.take_turn(may_edit=True)
    if not lineages:
        return []
    best = max(leaders or lineages, key=lambda lineage: lineage.best.mean)
    with evaluator.spending(evaluator.steps_for(_LOOKING_BACK * steps / evaluator.budget)):
        best.look_back(0.85 * _LOOKING_BACK * steps)
    leader = best.favourite = best.best
    with evaluator.spending(evaluator.steps_for(_SHRINKING * steps / evaluator.budget)):
        best.shrink()
    return [leader, best.favourite]


def _promise(trial: Trial, top: Trial) -> float:
    """Its return, and a standard error for every four terms that it has yet to spend."""
    shared = min(len(trial.returns), len(top.returns))
    noise = standard_error(trial.returns[:shared] - top.returns[:shared])
    return trial.mean + noise * (top.rule.terms - trial.rule.terms) / 4


def evolution_of(
    rule: Rule, states: Array, evaluator: Evaluator, budget: float, progress: float, zeros: bool
) -> EvolutionStrategy:
    """A search on the rule's free numbers, and with ``zeros`` on its thresholds of 0 too."""
    numbers = Numbers(rule, zeros)
    changes = unit_changes(numbers, states)
    changes *= max(1.0, _BOLDNESS * _FEW_NUMBERS / max(len(changes), _FEW_NUMBERS))

    def at(point: Array) -> Rule:
        return numbers.at(numbers.start + point @ changes)

    return EvolutionStrategy(evaluator, at, len(changes), budget, progress, _SCALE_RATE)


class Lineage:
    """``best`` is its latest rule that was not clearly a step back.

    After `shrink`, ``favourite`` is the shortest that is level with the best there was.
    """

    def __init__(self, dataset: Dataset, evaluator: Evaluator, start: Trial, budget: float) -> None:
        self._dataset, self._evaluator, self._budget = dataset, evaluator, budget
        self.best = self.favourite = start
        self._misses = self._failed_edits = self._turns_to_edit = 0
        self._versions = [start]
        evaluator.validate([start], evaluator.standard.enough)
        self._visit(self._exact)
        self._evolution = self._evolve(self._exact, 0.0)

    @property
    def is_finished(self) -> bool:
        """A return that never varies, and that a turn did not raise, is most likely a ceiling."""
        return self._misses >= (8 if self.best.returns.std() else 1)

    def take_turn(self, may_edit: bool = False) -> None:
        before = self.best
        self._evolution.run(_TURN * self._budget)
        if not self._offer(self._evolution.rule):
            self._evolution.retreat()
        self._turns_to_edit -= 1
        if may_edit and self._turns_to_edit <= 0 and not is_better(self.best, before, 1):
            self._failed_edits = 0 if self._edit() else self._failed_edits + 1
            self._turns_to_edit = self._failed_edits + 1
        self._versions.append(self.best)
        self._misses = 0 if is_better(self.best, before, 0.5) else self._misses + 1

    def look_back(self, steps: float) -> None:
        """Take the best of the latest versions. A search can drift towards failures that are too
        rare for a check to show."""
        versions = list(dict.fromkeys(reversed(self._versions)))[:_VERSIONS]

        def merits(alive: list[Trial]) -> Array:
            """On whole episodes: a race's cut would hide what it costs to get stuck."""
            more = int(steps / 2 / len(alive) / self._lengths.mean())
            episodes = min(len(trial.returns) for trial in alive) + more
            self._evaluator.validate(alive, episodes)
            return np.array([trial.returns[:episodes].mean() for trial in alive])

        if self.best.returns.std():
            (self.best,) = successive_halving(versions, merits, 1)

    def shrink(self) -> None:
        """Ever smaller versions of the best rule, until two in a row fall short of it."""
        evaluator, best, failures = self._evaluator, self.best, 0
        evaluator.begin("Taking terms out")
        steps, race, standard = 0.1 * _TURN * self._budget, Race(evaluator), evaluator.standard
        self.favourite = self._rounder(best, best)
        while failures < 2 and (options := self._smaller(self._exact)):
            self.best = self._checked(options[race.best(options, steps)[0]])
            if not standard.is_level(self.best, best.returns):
                evolution = self._evolve(self._exact, 0.7)
                evolution.run(2 * steps)
                self._offer(evolution.rule)
            failures = 0 if standard.is_level(self.best, best.returns) else failures + 1
            self.favourite = self.favourite if failures else self._rounder(self.best, best)

    def _edit(self) -> bool:
        """Where returns are noisy, the winner of a race is mostly luck. So it must win again."""
        rule, steps, best = self._exact, _EDITING * self._budget, self.best
        edit, _ = best_edit(self._evaluator, rule, self._edits, steps, self._lengths)
        if edit == rule:
            return False
        trial = self._checked(edit)
        is_free = size(edit) <= size(rule) and not is_better(best, trial, 0)
        if is_free or is_better(trial, best, 1):
            self.best = trial
            self._evolution = self._evolve(self._exact, self._evolution.progress)
        return self.best is not best

    def _rounder(self, exact: Trial, best: Trial) -> Trial:
        """With the roundest numbers that keep it level with the best."""
        evaluator, standard = self._evaluator, self._evaluator.standard
        assert exact.rounding
        for tolerance in _ROUNDER:
            trial = evaluator.trial(exact.rounding(tolerance), exact.rounding)
            evaluator.extend(trial, standard.enough // 4 + 1)
            if standard.is_level(trial, best.returns):
                evaluator.validate([trial], standard.enough)
                if standard.is_level(trial, best.returns):
                    return trial
        return exact

    @property
    def _exact(self) -> Rule:
        assert isinstance(self.best.rounding, Draft)
        return self.best.rounding.rule

    def _evolve(self, rule: Rule, progress: float) -> EvolutionStrategy:
        rule = arranged(rule, self._states)
        numbers = Numbers(rule, thresholds=True)
        has_room = (
            size(numbers.at(numbers.start + 1e-9 * numbers.free)) <= self._evaluator.max_terms
        )
        return evolution_of(
            rule, self._states, self._evaluator, self._budget / 1.5, progress, has_room
        )

    def _visit(self, rule: Rule) -> None:
        evaluator = self._evaluator
        seeds = evaluator.seeds(evaluator.standard.enough // 6 + 1)
        (episodes,) = evaluator.play([(rule, seeds)], record=True)
        # The first state of an episode is rare among the rest, and much can hang on it.
        visited = some_rows(episodes.states, 4000, evaluator.random)
        self._states = np.vstack([visited, self._dataset.first_states[:100]])
        self._lengths = episodes.lengths

    def _checked(self, rule: Rule) -> Trial:
        evaluator = self._evaluator
        self._visit(rule)
        draft = Draft(rule, self._states, rule.act(self._states), evaluator.max_terms)
        trial = evaluator.trial(draft(_TOLERANCE), draft)
        trial.rounding = draft
        evaluator.validate([trial], evaluator.standard.enough)
        return trial

    def _offer(self, rule: Rule) -> bool:
        """A check misses small gains, so a rule stands unless it is clearly worse."""
        if not is_better(self.best, trial := self._checked(rule), 1.5):
            self.best = trial
        return self.best is trial

    def _smaller(self, rule: Rule) -> list[Rule]:
        """Those that act most like it first."""
        sets = own_training(rule, self._states)
        options = islice(smaller(softened(rule, self._states), sets), 4)
        rules = (refit(option, sets, steps) for option in options for steps in (4, 0))
        return [option for option in dict.fromkeys(rules) if size(option) < size(rule)]

    def _edits(self, episodes: Episodes, count: int) -> list[Rule]:
        """Distinct edits within the limit. To make room, some start from a smaller rule."""
        evaluator, rule = self._evaluator, tidied(self._exact, self._states)
        random, most = evaluator.random, evaluator.max_terms
        states, parents = some_rows(episodes.states, 2000, random), [rule]
        while size(parents[-1]) > most - 2 and (options := self._smaller(parents[-1])):
            parents.append(options[0])
        mutators = [Mutator(p, states, self._dataset.searchable, random) for p in parents]
        edits: dict[Rule, None] = {}
        for anchor in anchors(episodes, 4 * count, random):
            edit = mutators[random.integers(len(mutators))].edit(anchor)
            if edit not in parents and size(edit) <= most and edit.form == "plain":
                edits[edit] = None
            if len(edits) == count:
                break
        return list(edits)
