"""The simulator as a method sees it: a budget of steps, seeds, and the returns so far."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.arrays import Array, some_rows
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.make import describe
from ..environments.spec import EnvSpec
from ..requirements.language import parse_requirements
from ..requirements.verify import reads_info
from ..rollouts.episodes import BLOCK, Episodes, run_block, run_policies
from ..rollouts.seeds import fitting_seeds
from ..rules.fail_safe import FailSafe
from ..rules.model import Rule
from ..tasks.policy import Policy
from .dataset import Dataset
from .explain import AGENT_EPISODES, WATCHING
from .imitation.training_set import TOLERATED_ERROR
from .registry import USUAL_BUDGET
from .repair.penalty import Penalty
from .results import Settings, TradeOff
from .selection import Standard, Trial, best_by_size, trade_off

_MOST_EPISODES = 300
_KEPT_STATES = (20, 60)
_PROBES = 10_000
# A budget of fewer time limits than this cannot set a whole one aside for every episode.
_AMPLE_EPISODES = 200


class OutOfSteps(Exception):
    """The budget cannot be sure to pay for the next episodes, or the user said stop."""


class Evaluator:
    """Every environment step of a search goes through `play`, which keeps to the budget.

    ``settings`` have their budget and their most terms filled in. Rules are validated on shared
    seeds, the first of which are those of ``visits``: the agent's episodes, recorded at the start.
    """

    fine_error = TOLERATED_ERROR
    """The error, in standard deviations of an amount, that a close fit may be held to."""
    fail_safe: FailSafe | None = None
    """That of the rule which is refitted. Every rule is played and offered with it."""
    penalty: Penalty | None = None
    """In a repair. It counts from `penalise` on."""

    def __init__(
        self,
        spec: EnvSpec,
        agent: Policy,
        settings: Settings,
        pool: WorkerPool,
        job: Job,
        spent: int = 0,
        is_late: Callable[[int], bool] = lambda steps: False,
    ) -> None:
        """``spent`` steps of the budget are gone already. After each batch of episodes ``is_late``
        gets the step count, and may end the search. So a count alone can repeat that end."""
        assert settings.budget and settings.max_terms is not None
        self.spec, self.settings, self.pool, self.job = spec, settings, pool, job
        self.budget, self.max_terms = settings.budget, settings.max_terms
        self.random = np.random.default_rng(settings.seed)
        self.limit = self.budget
        """The step count that the current stage must not pass."""
        self.steps, self._is_late = spent, is_late
        self.ended_at: int | None = None
        """The step count at which it was found to be late."""
        self.candidates: list[Trial] = []
        self._agent, self._stage = agent, WATCHING
        self.longest = describe(spec, pool).max_steps
        """The most steps that an episode of the search is given."""
        if self.budget < 2 * self.longest:
            raise ShaplineError(
                f"A budget of {self.budget:,} steps is too small: an episode of {spec.name} "
                f"can take {self.longest:,}. Give at least {2 * self.longest:,}."
            )
        required = parse_requirements(settings.requirements if settings.repairs else (), agent.task)
        self._block: Callable[..., Episodes] = partial(run_block, info=reads_info(required))
        self.visits = self._watch_agent()
        self._block = run_block
        self.penalty = Penalty.of(required, self.visits) if required else None
        self.longest = self._allowance([self.visits])
        self.episode_steps = self.visits.steps / len(self.visits.seeds)
        self._shared: list[int] = self.visits.seeds.tolist()
        self._probes = np.empty(0, int)
        self.standard = Standard(
            self.visits.returns, min(len(self._shared), AGENT_EPISODES), settings.form
        )
        self.reached: list[Array] = []
        """Some states of each episode that a rule has played in imitation, each with its step."""
        self._unseen: list[Episodes] = []
        if self.left > 10 * (more := min(BLOCK, 1 + len(self._shared) // 5)) * self.longest:
            self._extend_agent(len(self._shared) + more)
        self.retired: list[Trial] = []
        """Rules that keep their place in the trade-off, but no longer compete."""
        self.paper: Trial | None = None

    @property
    def left(self) -> int:
        return self.limit - self.steps

    @property
    def effort(self) -> float:
        """How hard to work at fitting: 1 at the usual budget. Few steps ask for a quick answer."""
        return float(min(self.budget / USUAL_BUDGET, 8) ** 0.6)

    @property
    def unseen(self) -> Episodes:
        """The agent's episodes that no fit has used, or `visits` if the budget paid for none."""
        return Episodes.joined(self._unseen) if self._unseen else self.visits

    def seeds(self, count: int) -> list[int]:
        """Fresh ones, which are never a report's."""
        return fitting_seeds(self.random, count)

    def penalise(self) -> None:
        """From here on, every return is less its penalty."""
        assert self.penalty
        self._block, self.standard.price = self.penalty.block, self.penalty.price

    def begin(self, stage: str) -> None:
        self._stage = stage
        self.job.progress(stage, self.steps, self.settings.budget or 0)

    @contextmanager
    def spending(self, steps: float) -> Iterator[None]:
        """A stage that ends quietly once it has taken this many steps, or the user says stop."""
        before, self.limit = self.limit, min(self.limit, self.steps + round(steps))
        try:
            with suppress(OutOfSteps):
                yield
        finally:
            self.limit = before

    def steps_for(self, share: float) -> int:
        """This share of the budget, with room to start one more block of episodes."""
        return round(share * self.budget) + BLOCK * self.longest

    def check_stop(self) -> None:
        if self.job.stopping or self.ended_at is not None:
            raise OutOfSteps

    def end_round(self) -> None:
        """Of fitting and trying rules."""
        self.check_stop()

    def play(
        self,
        runs: Sequence[tuple[Policy, Sequence[int]]],
        record: bool = False,
        cut: int | None = None,
    ) -> list[Episodes]:
        """Each policy on its seeds, in as many batches as it takes to be sure of the budget."""
        results: list[Episodes] = []
        runs = [(self.guarded(p) if isinstance(p, Rule) else p, seeds) for p, seeds in runs]
        while len(results) < len(runs):
            waiting = runs[len(results) :]
            worst = np.cumsum([len(seeds) for _, seeds in waiting]) * self.longest
            affordable = waiting[: int((worst <= self.left).sum())]
            if not affordable:
                raise OutOfSteps
            results += run_policies(
                self.spec,
                affordable,
                self.pool,
                self.job,
                record,
                self._count,
                cut or self.longest,
                self._block,
            )
        if self.ended_at is None and self.candidates and self._is_late(self.steps):
            self.ended_at = self.steps
        return results

    def guarded(self, rule: Rule) -> Rule:
        return rule if rule.fail_safe is self.fail_safe else replace(rule, fail_safe=self.fail_safe)

    def trial(self, rule: Rule, rounding: Callable[[float], Rule] | None = None) -> Trial:
        """The candidate that has this rule, or a new trial with its agreement and no returns."""
        rule = self.guarded(rule)
        if known := next((t for t in self.candidates if t.rule.shape == rule.shape), None):
            return known
        if not len(self._probes):
            self._probes = some_rows(np.arange(self.visits.steps), _PROBES, self.random)
        states, wanted = self.visits.states[self._probes], self.visits.actions[self._probes]
        named = replace(rule, environment=self.spec.name)
        given = self.visits.actions_of(rule)[self._probes] if rule.cells else rule.act(states)
        return Trial(named, rule.task.agreement(wanted, given), rounding)

    def validate(
        self, trials: Sequence[Trial], episodes: int, record: bool = False
    ) -> list[Episodes]:
        """Bring each up to this many episodes, and make it a candidate if it keeps to the limits.

        Returns the episodes that were run.
        """
        played, imitating = [], self.standard.imitating
        try:
            for trial in trials:
                played += (parts := self.extend(trial, episodes, record or imitating))
                if imitating and parts:
                    self._keep_states(Episodes.joined(parts), len(trial.returns))
                is_fit = trial.is_plain or self.settings.form != "plain"
                if is_fit and trial not in self.candidates and trial.rule.terms <= self.max_terms:
                    self.candidates.append(trial)
        finally:
            if self.candidates:
                self.job.publish(self.trade_off())
        return played

    def extend(self, trial: Trial, episodes: int, record: bool = False) -> list[Episodes]:
        """Run it on the shared seeds that it lacks of this many, and the agent if that matters."""
        self._shared += self.seeds(max(0, episodes - len(self._shared)))
        if self.standard.imitating:
            self._extend_agent(episodes)
        played = self._play_shared(trial.rule, len(trial.returns), episodes, record)
        longer = trial.with_episodes(played)
        trial.returns, trial.penalties = longer.returns, longer.penalties
        return played

    def renew(self, seeds: list[int], candidates: list[Trial]) -> None:
        """Go on with other shared seeds, and with candidates that have run on the first of them."""
        self._shared, self.candidates = seeds, candidates

    def afford(self, rules: int) -> None:
        """Set full validation so that the steps that are left pay for this many rules."""
        episodes = int(self.left / self.episode_steps / rules)
        usual = min(_MOST_EPISODES, AGENT_EPISODES * max(1.0, self.effort))
        most = usual if self.standard.imitating else 3 * _MOST_EPISODES
        self.standard.enough = int(np.clip(episodes - episodes % BLOCK or episodes, 1, most))

    def shown(self) -> list[Trial]:
        """Those in the trade-off."""
        return [*self.retired, *best_by_size(self.candidates, self.standard)]

    def trade_off(self) -> TradeOff:
        return trade_off(self.candidates, self.retired, self.paper, self.standard)

    def _keep_states(self, played: Episodes, last: int) -> None:
        """Most from episodes that went wrong, but so few that one which got stuck does not fill a
        training set. They are those on the shared seeds up to the ``last``."""
        theirs = self.standard.agent_returns
        is_poor = played.returns < theirs[last - len(played.seeds) : last] - theirs.std()
        for rows, poor in zip(np.split(timed(played), played.starts[1:]), is_poor, strict=True):
            self.reached.append(some_rows(rows, _KEPT_STATES[int(poor)], self.random))

    def _extend_agent(self, episodes: int) -> None:
        self._shared += self.seeds(max(0, episodes - len(self._shared)))
        standard = self.standard
        parts = self._play_shared(self._agent, len(standard.agent_returns), episodes, True)
        self._unseen += parts
        returns = (part.returns for part in parts)
        standard.agent_returns = np.concatenate([standard.agent_returns, *returns])

    def _play_shared(self, policy: Policy, first: int, last: int, record: bool) -> list[Episodes]:
        seeds = self._shared[first:last]
        # Short runs are halved, to share the cores.
        size = min(BLOCK, max(1, (len(seeds) + 1) // 2))
        runs = [(policy, seeds[start : start + size]) for start in range(0, len(seeds), size)]
        return self.play(runs, record)

    def _count(self, block: Episodes) -> None:
        self.steps += block.steps
        self.job.progress(self._stage, self.steps, self.settings.budget or 0)

    def _watch_agent(self) -> Episodes:
        """Step 1: 100 episodes, or fewer where they would take too much of the budget.

        Where they are too few states to explain, more follow for as long as new states turn up.
        """
        is_paper = self.settings.method == "paper"
        usual = min(self.budget // 12, 20_000 + self.budget // 100)
        share = self.steps + (self.budget // 2 if is_paper else usual)
        visits, seen = self._watch(AGENT_EPISODES, share, []), 0
        while not is_paper and seen < (seen := _distinct(visits)) < self.settings.states:
            visits = self._watch(len(visits.seeds), share, [visits])
        return visits

    def _watch(self, episodes: int, limit: int, parts: list[Episodes]) -> Episodes:
        has_room = not parts or self.steps + self._allowance(parts) <= limit
        seeds = self.seeds(episodes) if has_room else []
        while seeds and not (parts and self.job.stopping):
            # The agent's episodes are never cut, and must leave a whole one for a rule.
            sure = self.left // self.longest - 1
            room = min((limit - self.steps) // self._allowance(parts), sure)
            count = room - room % BLOCK or room
            if count < 1 and parts:
                break
            batch, seeds = seeds[: max(count, 1)], seeds[max(count, 1) :]
            parts += self.play([(self._agent, batch)], record=True)
        return Episodes.joined(parts)

    def _allowance(self, seen: list[Episodes]) -> int:
        """The steps to set aside for an episode: the time limit, or with a small budget twice the
        agent's longest. Many environments end their episodes long before any limit."""
        if not seen or self.budget >= _AMPLE_EPISODES * self.longest:
            return self.longest
        return min(self.longest, 2 * max(int(part.lengths.max()) for part in seen))


def timed(episodes: Episodes | Dataset) -> Array:
    """Each row is a state, and then its step in the episode."""
    steps = np.concatenate([np.arange(length) for length in episodes.lengths])
    return np.column_stack([episodes.states, steps])


def _distinct(episodes: Episodes) -> int:
    return len(set(map(bytes, np.ascontiguousarray(episodes.states))))
