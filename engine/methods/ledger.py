"""The rules that a run has tried, their returns on shared seeds, and which one is the default."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.signature import Array, Policy
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.model import Node, Rule
from ..scores.scoring import agreement
from .explain import some_rows
from .results import Candidate, Estimate, TradeOff
from .rounding import rounded
from .run import OutOfSteps, Run

AGREEMENT_MARGIN = 0.03
_MOST_EPISODES = 300
_MOST_FINALISTS = 8
_MOST_LOSS = 0.015
_MOST_LOSS_IN_TUNING = 0.005


@dataclass(eq=False)
class Entry:
    """A rule, the tree and states it was rounded from, and its returns on the first seeds."""

    rule: Rule
    root: Node
    states: Array
    agreement: float
    returns: Array = field(default_factory=lambda: np.empty(0))

    @property
    def mean(self) -> float:
        return float(self.returns.mean())


def _estimate(returns: Array) -> Estimate:
    return Estimate(float(returns.mean()), standard_error(returns), len(returns))


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


class Ledger:
    """Validates rules against a reference: the agent, or when tuning the best rule."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.entries: list[Entry] = []
        self._retired: list[Entry] = []
        self.paper: Entry | None = None
        self.seeds: list[int] = run.visits.seeds.tolist()
        self.agent_returns = run.visits.returns
        self.tuning = False
        self.enough = len(self.seeds)
        """The number of episodes after which a rule counts as fully validated."""
        rows = some_rows(np.arange(run.visits.steps), 10_000, run.random)
        self.states, self.actions = run.visits.states[rows], run.visits.actions[rows]

    @property
    def agent_estimate(self) -> Estimate:
        return _estimate(self.agent_returns)

    def candidate(self, entry: Entry) -> Candidate:
        """A rule that ran on few seeds has its mean corrected for how hard those were, as far as
        its returns follow the agent's (a control variate)."""
        returns, theirs = entry.returns, self.agent_returns[: len(entry.returns)]
        if not self.tuning and len(returns) == len(theirs) >= 5 and theirs.std() > 0:
            slope = np.clip(np.cov(returns, theirs)[0, 1] / theirs.var(ddof=1), 0, 1)
            returns = returns - slope * (theirs.mean() - self.agent_returns.mean())
        return Candidate(entry.rule, _estimate(returns), entry.agreement)

    def entry(self, root: Node, states: Array, tolerance: float) -> Entry:
        """The tree rounded on these states: a new entry, or the one that has the same rule."""
        rule = self.run.rule(rounded(root, self.run.signature, states, tolerance))
        known = next((entry for entry in self.entries if entry.rule == rule), None)
        return known or Entry(rule, root, states, agreement(self.actions, rule.act(self.states)))

    def validate(
        self, entries: Sequence[Entry], episodes: int, record: bool = False
    ) -> list[Episodes]:
        """Bring each up to this many episodes and enter it. Returns the episodes that were run."""
        self.seeds += self.run.seeds(max(0, episodes - len(self.seeds)))
        if not self.tuning:
            for part in self._play(self.run.agent, len(self.agent_returns), episodes, False):
                self.agent_returns = np.append(self.agent_returns, part.returns)
        played = []
        try:
            for entry in entries:
                played += self._extend(entry, episodes, record)
                if entry not in self.entries and entry.rule.terms <= self.run.max_terms:
                    self.entries.append(entry)
        finally:
            self.publish()
        return played

    def _extend(self, entry: Entry, episodes: int, record: bool = False) -> list[Episodes]:
        played = self._play(entry.rule, len(entry.returns), episodes, record)
        entry.returns = np.concatenate([entry.returns, *(part.returns for part in played)])
        return played

    def _play(self, policy: Policy, first: int, last: int, record: bool) -> list[Episodes]:
        seeds = self.seeds[first:last]
        # Short runs are halved, to share the cores.
        size = min(BLOCK, max(1, (len(seeds) + 1) // 2))
        runs = [(policy, seeds[start : start + size]) for start in range(0, len(seeds), size)]
        return self.run.play(runs, record)

    def start_afresh(self, episodes: int, favourite: Entry) -> None:
        """Validate the best rules again, on seeds that had no part in finding them.

        The favourite and the default are among them. The best rule at any other size keeps its
        scores, and no longer competes. Nothing changes unless the steps pay for a few episodes.
        """
        run, leader, best = self.run, self.leader(), self._best_by_size()
        close = [entry for entry in best if self._gap(entry, leader.returns) > -4]
        close.sort(key=lambda entry: (self._on_trial(entry), -entry.mean, entry.rule.terms))
        close = [e for e in dict.fromkeys([favourite, self.default(), *close]) if e in self.entries]
        close, seeds = close[:_MOST_FINALISTS], run.seeds(episodes)
        returns = np.empty((len(close), 0))
        with suppress(OutOfSteps):
            size = int(np.clip(episodes // 3, 1, BLOCK))
            for start in range(0, episodes, size):
                run.check_stop()
                played = run.play([(entry.rule, seeds[start : start + size]) for entry in close])
                returns = np.hstack([returns, [part.returns for part in played]])
        if returns.shape[1] < min(episodes, max(3, episodes // 4)):
            return
        self._retired = [e for e in best if e.rule.terms not in {c.rule.terms for c in close}]
        self.seeds = seeds
        self.entries = [replace(e, returns=row) for e, row in zip(close, returns, strict=True)]
        self.afford(rules=5)
        self.enough = max(self.enough, returns.shape[1])

    def publish(self) -> None:
        if self.entries:
            self.run.job.publish(self.trade_off())

    def trade_off(self) -> TradeOff:
        best = sorted([*self._best_by_size(), *self._retired], key=lambda e: e.rule.terms)
        return TradeOff(
            tuple(map(self.candidate, best)),
            best.index(self.default()),
            self.agent_estimate,
            self.candidate(self.paper) if self.paper else None,
        )

    def _best_by_size(self) -> list[Entry]:
        default = self.default()
        ranked = sorted(self.entries, key=lambda entry: (entry is default, self._merit(entry)))
        return list({entry.rule.terms: entry for entry in ranked}.values())

    def leader(self) -> Entry:
        """The fully validated rule with the best return."""
        return max(self._proven() or self.entries, key=lambda entry: entry.mean)

    def default(self) -> Entry:
        """The method's choice. It falls on a fully validated rule if there is one."""
        choice = self._choose(self.entries)[0]
        proven = self._proven()
        return choice if choice in proven or not proven else self._choose(proven)[0]

    @property
    def settled(self) -> bool:
        """Whether the default is fully validated and not clearly worse than the agent."""
        default = self.default()
        return not self._on_trial(default) and self._gap(default, self.agent_returns) > -1.5

    def afford(self, rules: int) -> None:
        """Set full validation so that the steps that are left pay for this many rules."""
        episodes = int(self.run.left / self.run.episode_steps / rules)
        most = _MOST_EPISODES * (3 if self.tuning else 1)
        self.enough = int(np.clip(episodes - episodes % BLOCK or episodes, 1, most))

    def race(self, thorough: bool = True) -> None:
        """Give more episodes to the rules that could be the default, until it is clear.

        Unless ``thorough``, give up once no rule can be as good as the agent.
        """
        while waiting := self._contenders(thorough):
            self.run.check_stop()
            entry = waiting[0]
            self.validate([entry], min(self.enough, max(2 * len(entry.returns), 2 * BLOCK)))

    def finish(self) -> None:
        """The last race, for as long as the steps last, and the default's last rounding."""
        with suppress(OutOfSteps):
            self.race()
            self._recall()
            self._coarsen()
        # The paper's rule had its episodes first, which must not make it the only proven rule.
        counts = (len(entry.returns) for entry in self.entries if entry is not self.paper)
        self.enough = min(self.enough, max(counts, default=self.enough))

    def _contenders(self, thorough: bool) -> list[Entry]:
        choice, standard = self._choose(self.entries)
        waiting = [choice] if self._on_trial(choice) else []
        if not self.tuning and self.holds(choice, self.agent_returns):
            # The rule that sets the standard of agreement needs only a good showing.
            waiting += [standard] if len(standard.returns) < self.enough // 4 else []
            return sorted(waiting, key=lambda entry: len(entry.returns))
        leader = self.leader()
        gaps = {e: self._gap(e, leader.returns) for e in self.entries if self._on_trial(e)}
        rivals = sorted((e for e in gaps if gaps[e] > 0), key=lambda e: -gaps[e])
        return ([leader] * self._on_trial(leader) + rivals + waiting) * thorough

    def _recall(self) -> None:
        """Bring back a retired rule if fresh seeds showed failures that put the default below it.

        Where returns hardly vary, a rule that was barely behind is not among the finalists.
        """
        default = self.default()
        tried = (e for e in self._retired if 2 * len(e.returns) >= len(default.returns))
        best = max(tried, key=lambda entry: entry.mean, default=default)
        if best.mean > default.mean + _MOST_LOSS * abs(default.mean):
            self.run.check_stop()
            self._extend(entry := replace(best, returns=np.empty(0)), self.enough)
            self._retired.remove(best)
            self.validate([entry], self.enough)

    def _coarsen(self) -> None:
        """Give the default as few digits as keep its return and its agreement."""
        exact = self.default()
        for tolerance in (0.02, 0.006):
            entry = self.entry(exact.root, exact.states, tolerance)
            if entry in self.entries or entry.agreement < exact.agreement - 0.005:
                continue
            self.run.check_stop()
            self._extend(entry, min(len(exact.returns), 4 * BLOCK))
            if self._gap(entry, exact.returns) < -1:
                continue
            self._extend(entry, len(exact.returns))
            if self._gap(entry, exact.returns) > -0.5:
                before = self.entries
                self.entries = [e for e in before if e.rule.terms != exact.rule.terms] + [entry]
                if self.default() is entry:
                    return
                self.entries = before

    def _proven(self) -> list[Entry]:
        return [entry for entry in self.entries if not self._on_trial(entry)]

    def _on_trial(self, entry: Entry) -> bool:
        """Whether it needs more episodes. One that plainly beats the agent needs fewer."""
        if not self.tuning and 3 * len(entry.returns) >= self.enough > BLOCK:
            return len(entry.returns) < self.enough and self._gap(entry, self.agent_returns) < 2
        return len(entry.returns) < self.enough

    def _choose(self, entries: Sequence[Entry]) -> tuple[Entry, Entry]:
        """The default among these, and the rule that set the standard for it."""
        good = [] if self.tuning else [e for e in entries if self.holds(e, self.agent_returns)]
        standard = self.leader()
        good = good or [e for e in entries if e is standard or self.holds(e, standard.returns)]
        if not self.tuning:
            standard = max(good, key=lambda entry: entry.agreement)
            good = [e for e in good if e.agreement >= standard.agreement - AGREEMENT_MARGIN]
        return min(good, key=lambda entry: (entry.rule.terms, -self._merit(entry)[1])), standard

    def holds(self, entry: Entry, reference: Array) -> bool:
        """Whether its return is within noise of the reference's.

        That is two standard errors while it has had few episodes. After them it is one, and at
        most a small share of the return, so that a noisy task does not excuse a poor rule.
        """
        if len(entry.returns) < self.enough:
            return self._gap(entry, reference) >= -2
        shared = min(len(entry.returns), len(reference))
        loss = (reference[:shared] - entry.returns[:shared]).mean()
        most = _MOST_LOSS_IN_TUNING if self.tuning else _MOST_LOSS
        return self._gap(entry, reference) >= -1 and loss <= most * abs(reference.mean())

    @staticmethod
    def _gap(entry: Entry, reference: Array) -> float:
        """How far it is above the reference on the seeds that they share, in standard errors.

        A rule's own failures do not widen the error past what the reference's spread explains.
        """
        shared = min(len(entry.returns), len(reference))
        gaps = entry.returns[:shared] - reference[:shared]
        noise = min(standard_error(gaps), np.sqrt(2 / shared) * reference.std())
        return float(gaps.mean() / max(noise, 1e-9))

    def _merit(self, entry: Entry) -> tuple[bool, float]:
        """Orders rules of one size."""
        if not self.tuning and self.holds(entry, self.agent_returns):
            return True, entry.agreement
        return not self._on_trial(entry) and self.tuning, entry.mean - standard_error(entry.returns)
