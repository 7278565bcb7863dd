"""One rule under the tuner's hands.

A turn is an evolution strategy on its numbers. Where that gains nothing clear, small edits to its
shape race.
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
from ..plain.presentation import Draft, arranged
from ..plain.pruning import refit, smaller
from ..plain.shapes import size, tidied
from ..racing import successive_halving
from ..rounding import Fitted
from ..selection import Trial, is_better
from ..sensitivity import own_training, sharpening, unit_changes
from .gaits import RandomSearch
from .mutations import Mutator

_VERSIONS = 6
# For each so many terms, one more goes at a time.
_MANY_TERMS = 18
_STATES_SEEN = 3000
# Shares of the steps.
TURN = 0.045
_EDITING = 0.018
# A rule with few numbers bears larger steps.
_BOLDNESS = 1.5
_FEW_NUMBERS = 8
# One threshold may bear no step at all, and must be found out before it spoils the search.
_SCALE_RATE = 0.35
# The share of its actions that rounding may change.
_TOLERANCE = 0.005


def exact_rule(trial: Trial) -> Rule | None:
    """With all its digits, if it is from an imitation."""
    if isinstance(trial.rounding, Fitted):
        return trial.rounding(1e-9)
    return trial.rounding.rule if isinstance(trial.rounding, Draft) else None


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
    """``best`` is its latest rule that was not clearly a step back."""

    def __init__(
        self,
        dataset: Dataset,
        evaluator: Evaluator,
        start: Rule,
        budget: float,
        progress: float = 0.0,
        as_gait: bool = False,
    ) -> None:
        self._dataset, self._evaluator, self._budget = dataset, evaluator, budget
        self._stays_plain = start.form == "plain" and evaluator.settings.form != "scores"
        self._stays_plain &= not as_gait
        self._misses = self._failed_edits = self._turns_to_edit = 0
        (played,) = evaluator.play([(start, evaluator.seeds(2))], record=True)
        self._visit([played])
        self.best = self._checked(start)
        self._versions = [self.best]
        self._evolution: EvolutionStrategy | RandomSearch = (
            RandomSearch(dataset, evaluator, start, self._states, budget)
            if as_gait
            else self._evolve(start, progress)
        )

    @property
    def is_finished(self) -> bool:
        """A return that never varies, and that a turn did not raise, is most likely a ceiling."""
        return self._misses >= (8 if self.best.returns.std() else 1)

    @property
    def episode_steps(self) -> float:
        return float(self._lengths.mean())

    def take_turn(self, may_edit: bool = False) -> None:
        before = self.best
        self._evolution.run(TURN * self._budget)
        is_kept = self._offer(self._evolution.rule)
        if isinstance(self._evolution, RandomSearch):  # A young gait falls, and must go on.
            if self._evolution.progress >= 1:
                self._evolution = self._evolve(self._exact, 0.7)
            self._versions.append(self.best)
            return
        if not is_kept:
            self._evolution.retreat()
        self._turns_to_edit -= 1
        if may_edit and self._turns_to_edit <= 0 and not is_better(self.best, before, 1):
            self._failed_edits = 0 if self._edit() else self._failed_edits + 1
            self._turns_to_edit = 2**self._failed_edits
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
        return evolution_of(rule, self._states, self._evaluator, self._budget, progress, has_room)

    def _visit(self, played: list[Episodes]) -> None:
        episodes = Episodes.joined(played)
        # The first state of an episode is rare among the rest, and much can hang on it.
        visited = some_rows(episodes.states, 4000, self._evaluator.random)
        self._states = np.vstack([visited, self._dataset.first_states[:100]])
        self._lengths = episodes.lengths

    def _checked(self, rule: Rule) -> Trial:
        """Rounded on its own states, and validated."""
        evaluator = self._evaluator
        seeds = evaluator.seeds(int(_STATES_SEEN / self._lengths.mean()) + 1)
        self._visit(evaluator.play([(rule, seeds[: evaluator.standard.enough // 6 + 1])], True))
        named = evaluator.max_terms * self._stays_plain
        draft = Draft(rule, self._states, rule.act(self._states), named)
        trial = evaluator.trial(draft(_TOLERANCE / (1 if self._stays_plain else 10)), draft)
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
        sets, terms = own_training(rule, self._states), size(rule)
        numbers = Numbers(rule)
        rule = numbers.at(numbers.start * sharpening(numbers, self._states, 20), keep_scales=True)
        for _ in range(terms // _MANY_TERMS):
            rule = next(smaller(rule, sets), rule)
        options = islice(smaller(rule, sets), 4)
        rules = (refit(option, sets, steps) for option in options for steps in (4, 0))
        return [option for option in dict.fromkeys(rules) if size(option) < terms]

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
            is_allowed = size(edit) <= most and (edit.form == "plain" or not self._stays_plain)
            if is_allowed and edit not in parents:
                edits[edit] = None
            if len(edits) == count:
                break
        return list(edits)
