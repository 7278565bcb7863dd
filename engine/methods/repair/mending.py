"""The end of a repair: the chosen rule meets fresh seeds until one breaks it, and is mended.

A failure that is too rare for tuning to see is cheap to mend once its seed is known, since most
changes need only that one episode to be refused. It is counterexample-guided synthesis, with a
simulator for the verifier.
"""

import numpy as np

from ...core.arrays import Array
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.model import Rule
from ..dataset import Dataset
from ..evaluator import Evaluator
from ..memory_refit import wide_states
from ..plain.pruning import without_a_part
from ..racing import successive_halving
from ..selection import Trial, place_of
from ..validation import chosen
from .easing import TERM_PRICE, eased
from .guards import Guards, nudged
from .limiting import within_limits

SHARE = 0.25
"""Of the budget, at the least. It also gets whatever tuning leaves."""

# So many clean episodes in a row would bound the rate at 0.05%, and end the repair.
_CLEAN = 6000
_BATCH = 5 * BLOCK
_CHANGES = 40
# Earlier failures, which every later version must pass too.
_REMEMBERED = 24
_FINALISTS = 6
# The share of these steps that goes first to spending the rule's slack.
_EASING = 0.4
# So many failures in a row that no change mends show a requirement to be out of reach.
_PATIENCE = 12


def mend(dataset: Dataset, evaluator: Evaluator) -> None:
    """Leave the mended rule as the only candidate. The others keep their places."""
    standard, first = evaluator.standard, chosen(evaluator)
    rule = within_limits(first.rule, evaluator)
    if not evaluator.settings.refit and standard.violations(first) <= len(first.returns) / 20:
        evaluator.begin("Using the room that the requirements leave")
        rule = eased(rule, dataset.searchable, evaluator, _EASING * evaluator.left)
    with evaluator.spending(evaluator.left):
        if rule is not first.rule:
            evaluator.extend(trial := evaluator.trial(rule), min(len(first.returns), BLOCK))
            first = trial
    mender = _Mender(dataset, evaluator, first)
    evaluator.begin("Looking for rare violations")
    with evaluator.spending(evaluator.left):
        mender.run()
    place = place_of(mender.best, standard)
    others = {place_of(trial, standard): trial for trial in evaluator.shown()}
    evaluator.retired = [trial for own, trial in others.items() if own != place]
    evaluator.candidates = [mender.best]


class _Mender:
    def __init__(self, dataset: Dataset, evaluator: Evaluator, start: Trial) -> None:
        assert evaluator.penalty
        self._evaluator, self._penalty = evaluator, evaluator.penalty
        self._allowed = dataset.searchable
        self._failures: list[int] = []
        self.best = start

    def run(self) -> None:
        evaluator, clean, misses = self._evaluator, 0, 0
        while clean < _CLEAN and misses < _PATIENCE:
            count = int(np.clip(evaluator.left / evaluator.longest / 8, 1, _BATCH))
            (played,) = self._play([self.best.rule], evaluator.seeds(count), record=True)
            self.best = self.best.with_episodes([played])
            if not (played.penalties >= self._penalty.price).any():
                clean += count
            elif better := self._mended(played):
                self.best, clean, misses = better, 0, 0
            else:
                clean, misses = 0, misses + 1

    def _mended(self, played: Episodes) -> Trial | None:
        """The best change, if it breaks less than the rule does, on old failures and new seeds."""
        evaluator, rule, price = self._evaluator, self.best.rule, self._penalty.price
        broken = np.flatnonzero(played.penalties >= price)
        # What is broken at the first observation is seldom the rule's doing, so it goes last.
        broken = broken[np.argsort(played.faults[broken] == 0, kind="stable")][:3]
        seeds = played.seeds[broken].tolist()
        changes, usual = self._changes(played), played.penalties[broken].sum()
        tried = zip(changes, self._play(changes, seeds), strict=True)
        gains = {change: usual - own.penalties.sum() for change, own in tried}
        helpful = [change for change in changes if gains[change] >= 0.25 * price]
        helpful.sort(key=lambda change: (-round(gains[change] / price), change.terms))
        self._failures = [*seeds, *self._failures][:_REMEMBERED]
        if not helpful:
            return None
        rules = [rule, *helpful[: 2 * _FINALISTS]]
        old = {
            r: e.penalties for r, e in zip(rules, self._play(rules, self._failures), strict=True)
        }
        rules = sorted(rules[1:], key=lambda change: old[change].sum())[:_FINALISTS]
        trials = {each: evaluator.trial(each).untried() for each in (rule, *rules)}
        spread = self.best.unpenalised.std()

        def merit(each: Rule) -> float:
            """Old failures were picked for being rare, so each counts as one episode in many."""
            rare = old[each].sum() / max(len(self.best.returns), 4 * _BATCH)
            return trials[each].mean - rare - TERM_PRICE * spread * each.terms

        def merits(alive: list[Rule]) -> Array:
            fresh, playing = evaluator.seeds(2 * BLOCK), [rule, *alive]
            for each, own in zip(playing, self._play(playing, fresh), strict=True):
                trials[each] = trials[each].with_episodes([own])
            return np.array([merit(each) for each in alive])

        if len(rules) == 1:
            merits(rules)
        (winner,) = successive_halving(rules, merits, 1, thinning=3)
        before, after = (
            int((np.append(old[each], trials[each].penalties) >= price).sum())
            for each in (rule, winner)
        )
        is_better = after < before or (after == before and merit(winner) > merit(rule))
        return trials[winner] if is_better else None

    def _changes(self, played: Episodes) -> list[Rule]:
        evaluator, rule = self._evaluator, self.best.rule
        random, most = evaluator.random, evaluator.max_terms
        parent = rule
        if rule.terms > most - 2 and not evaluator.settings.refit:
            parent = _shortened(rule, played)
        guards = Guards(parent, played, self._penalty, self._allowed, random)
        states = wide_states(rule, played, 2000, evaluator)
        count = int(np.clip(evaluator.left / played.lengths.mean() / 20, 6, _CHANGES))
        changes = [*nudged(rule, states, random, count), *guards.rules(count // 2, most)]
        return [c for c in changes if c.terms <= most and rule.form in (c.form, "scores")]

    def _play(self, rules: list[Rule], seeds: list[int], record: bool = False) -> list[Episodes]:
        self._evaluator.check_stop()
        blocks = [seeds[start : start + BLOCK] for start in range(0, len(seeds), BLOCK)]
        parts = iter(self._evaluator.play([(r, own) for r in rules for own in blocks], record))
        return [Episodes.joined([next(parts) for _ in blocks]) for _ in rules]


def _shortened(rule: Rule, played: Episodes) -> Rule:
    """To make room for a guard: without the part whose loss changes fewest actions."""
    names = [quantity.name for quantity in rule.quantities]
    options = (r for r in without_a_part(rule, played.states) if r.terms < rule.terms)
    named = [r for r in options if [quantity.name for quantity in r.quantities] == names]
    return max(
        named,
        key=lambda r: rule.task.agreement(played.actions, r.act(played.states)),
        default=rule,
    )
