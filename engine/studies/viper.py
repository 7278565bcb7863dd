"""The tree baselines: VIPER (Bastani et al. 2018), and VIPER on the features and their pairwise
differences, as in INTERPRETER (Kohler et al. 2024)."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..methods.explain import some_rows
from ..methods.ledger import standard_error
from ..methods.results import Candidate, Estimate, TradeOff
from ..methods.rounding import rounded
from ..methods.run import OutOfSteps, Run
from ..rollouts.episodes import BLOCK
from ..rules.model import Rule
from ..scores.scoring import agreement
from .cart import directions, fit_cart

MAX_DIFFERENCE_FEATURES = 128

_ROUNDS = 60
_PATIENCE = 15
_SAMPLE = 10_000
_SAMPLE_NUMBERS = 10_000_000
_SCREENING_EPISODES = 2 * BLOCK
# How many trees go on to how many validation episodes.
_HEATS = ((8, 60), (4, 150), (2, 300))


@dataclass(eq=False)
class _Iterate:
    """One round's tree, with its returns on the first validation seeds."""

    rule: Rule
    agreement: float
    returns: Array = field(default_factory=lambda: np.empty(0))

    @property
    def merit(self) -> tuple[int, float, float]:
        """One that went further in the heats comes first. Agreement breaks ties."""
        return len(self.returns), float(self.returns.mean()), self.agreement


def viper(run: Run, differences: bool) -> TradeOff:
    """DAgger on resampled states, then the iterate with the best validation return."""
    if differences and run.allowed.sum() > MAX_DIFFERENCE_FEATURES:
        raise ShaplineError(
            f"viper-differences pairs at most {MAX_DIFFERENCE_FEATURES} features, and this agent "
            f"has {run.allowed.sum()}. Choose some with features, or use viper."
        )
    outputs = len(run.signature.actions)
    if not run.signature.discrete and run.max_terms < outputs:
        raise ShaplineError(
            f"A tree for {outputs} continuous outputs has at least {outputs} terms, "
            f"and max_terms is {run.max_terms}."
        )
    search = _Search(run, differences)
    run.limit = run.steps + max(run.left * 3 // 5, run.longest)
    with suppress(OutOfSteps):
        search.aggregate()
    run.limit = run.budget
    with suppress(OutOfSteps):
        search.race()
    return search.trade_off()


def importance(scores: Array) -> Array:
    """VIPER's weight for each state (m,): the gap between its best and worst score (m, k).

    An action that is ruled out with −∞ does not count as the worst.
    """
    best = scores.max(axis=1)
    return best - np.where(np.isfinite(scores), scores, best[:, None]).min(axis=1)


class _Search:
    def __init__(self, run: Run, differences: bool) -> None:
        self.run = run
        self.iterates: dict[Rule, _Iterate] = {}
        self._seeds = run.seeds(_HEATS[-1][1])
        self._kinds = [directions(run.allowed, False)]
        # A difference costs a term more, so at a given size the plain tree may be the better one.
        self._kinds += [directions(run.allowed, True)] if differences else []
        self._probes = some_rows(np.arange(run.visits.steps), _SAMPLE, run.random)
        self._lessons: list[tuple[Array, Array, Array]] = []

    def aggregate(self) -> None:
        """Fit a tree, run it, and add the agent's answers in the states that it reached."""
        run = self.run
        episodes = int(np.clip(run.left // (12 * run.longest), 1, _SCREENING_EPISODES))
        self._learn(run.visits.states[: run.visits.lengths[:_SCREENING_EPISODES].sum()])
        run.begin("Fitting trees")
        best, stale = -np.inf, 0
        for _ in range(_ROUNDS):
            rule = self._fit()
            if rule not in self.iterates:
                states, actions = run.visits.states[self._probes], run.visits.actions[self._probes]
                iterate = _Iterate(rule, agreement(actions, rule.act(states)))
                self._validate([iterate], episodes)
                self.iterates[rule] = iterate
            mean = self.iterates[rule].returns.mean()
            best, stale = (mean, 0) if mean > best else (best, stale + 1)
            if stale == _PATIENCE:
                return
            self._learn(run.play([(rule, run.seeds((episodes + 1) // 2))], record=True)[0].states)

    def _learn(self, states: Array) -> None:
        scores = self.run.agent.scores(states)
        if self.run.signature.discrete:
            self._lessons.append((states, scores.argmax(axis=1), importance(scores)))
        else:
            self._lessons.append((states, scores, np.ones(len(states))))

    def _fit(self) -> Rule:
        run = self.run
        states, actions, weights = map(np.concatenate, zip(*self._lessons, strict=True))
        count = min(_SAMPLE, _SAMPLE_NUMBERS // len(self._kinds[-1]))
        odds = weights / weights.sum(dtype=float) if weights.any() else None
        rows = run.random.choice(len(states), count, p=odds)
        states, actions, seed = states[rows], actions[rows], int(run.random.integers(2**31))
        roots = [fit_cart(states, actions, kind, run.max_terms, seed) for kind in self._kinds]
        root = max(roots, key=lambda root: agreement(actions, run.rule(root).act(states)))
        return run.rule(rounded(root, run.signature, states, tolerance=0.001))

    def race(self) -> None:
        """Give the leaders more episodes, since the best of many short trials is partly luck."""
        self.run.begin("Choosing a tree")
        for count, episodes in _HEATS:
            leaders = self._ranked()[-count:]
            while len(leaders) > 1 and (done := len(leaders[0].returns)) < episodes:
                affordable = self.run.left // (self.run.longest * len(leaders))
                if not affordable:
                    break
                self._validate(leaders, min(episodes, done + min(affordable, BLOCK)))

    def _validate(self, iterates: list[_Iterate], episodes: int) -> None:
        played = self.run.play([(i.rule, self._seeds[len(i.returns) : episodes]) for i in iterates])
        for iterate, part in zip(iterates, played, strict=True):
            iterate.returns = np.append(iterate.returns, part.returns)

    def _ranked(self) -> list[_Iterate]:
        """Worst first."""
        return sorted(self.iterates.values(), key=lambda iterate: iterate.merit)

    def trade_off(self) -> TradeOff:
        ranked = self._ranked()
        by_size = sorted({i.rule.terms: i for i in ranked}.values(), key=lambda i: i.rule.terms)
        candidates = tuple(Candidate(i.rule, _estimate(i.returns), i.agreement) for i in by_size)
        return TradeOff(candidates, by_size.index(ranked[-1]), _estimate(self.run.visits.returns))


def _estimate(returns: Array) -> Estimate:
    return Estimate(float(returns.mean()), standard_error(returns), len(returns))
