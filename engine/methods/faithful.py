"""The faithful method: small trees that agree with the agent, also where they lead themselves.

Each round searches for the tree with the fewest mistakes at every size, runs some of them, and
has the agent label the states that they reach (DAgger, Ross et al. 2011). Return plays no part
in the fitting. It only chooses among the candidates.
"""

from contextlib import suppress

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.model import Node
from .explain import some_rows
from .guidance import Guidance
from .imitation.frontier import Frontier
from .imitation.lessons import Emphasis, Lessons, from_scores
from .ledger import Ledger
from .run import OutOfSteps, Run

_EMPHASES: tuple[Emphasis, ...] = ("stakes", "agreement", "regret", "start", "stakes", "agreement")
_ROUNDS = 6
_EXTRA_ROUNDS = 5
_LESSONS = 4000
_EXPLORATIONS = 3
_RULES_PER_ROUND = 6
_STATES_PER_EPISODE = 60
_TOLERANCE = 0.002


class Imitator:
    """Fills the ledger with rules that are fitted to the agent."""

    def __init__(self, run: Run, ledger: Ledger, guidance: Guidance) -> None:
        self.run, self.ledger, self.guidance = run, ledger, guidance
        # Each row is a state, and then its step in the episode.
        self._visited = _timed(run.visits)
        self._reached: list[Array] = []
        self._roots: list[Node] = []
        self._round_steps = run.left / 18

    def faithful(self) -> None:
        """The usual rounds, and then more for as long as no rule is as good as the agent."""
        run, ledger = self.run, self.ledger
        self.imitate(_ROUNDS)
        if not ledger.entries:
            return
        ledger.afford(rules=7)
        reserve = 2.5 * ledger.enough * run.episode_steps
        with suppress(OutOfSteps):
            for _ in range(_EXTRA_ROUNDS):
                run.begin("Choosing a rule")
                ledger.race(thorough=False)
                if ledger.settled or run.left < reserve + self._round_steps:
                    break
                self._try_out(self._fit(), 2 * _RULES_PER_ROUND)

    def imitate(self, rounds: int) -> None:
        """Up to this many rounds, and fewer once the search finds nothing better."""
        with suppress(OutOfSteps):
            for number in range(rounds):
                frontier = self._fit()
                last = number == rounds - 1 or (number >= 3 and frontier.gain < 2e-4)
                self._try_out(frontier, (1 + last) * _RULES_PER_ROUND)
                if last:
                    break

    def _fit(self) -> Frontier:
        run, number = self.run, len(self._reached)
        run.begin(f"Fitting rules, round {number + 1}")
        lessons = self._lessons(_EMPHASES[number % len(_EMPHASES)])
        frontier = Frontier(lessons, self.guidance.hints(lessons.states), run.max_terms, run.pool)
        frontier.start(self.guidance.starts if number == 0 else ())
        frontier.refit(self._roots)
        for _ in range(_EXPLORATIONS):
            if not run.job.stopping:
                frontier.explore(run.random)
        self._roots = frontier.steps()
        return frontier

    def _lessons(self, emphasis: Emphasis) -> Lessons:
        """The agent's own states, and nearly as many that the rules reached, the latest most."""
        run, random = self.run, self.run.random
        recent = [some_rows(rows, 200 * 2**i, random) for i, rows in enumerate(self._reached[-5:])]
        theirs = some_rows(np.vstack([self._visited[:0], *recent]), _LESSONS * 2 // 5, random)
        rows = np.vstack([some_rows(self._visited, _LESSONS - len(theirs), random), theirs])
        states, progress = rows[:, :-1], rows[:, -1] / run.episode_steps
        scores = run.agent.scores(states)
        return from_scores(run.signature, states, scores, run.searchable, emphasis, progress)

    def _try_out(self, frontier: Frontier, count: int) -> None:
        """Enter rules from along the frontier in the ledger, and keep states that they reach."""
        run, ledger = self.run, self.ledger
        run.begin(f"Trying rules, round {len(self._reached) + 1}")
        # The plain linear rule often does better than its mistakes suggest.
        roots = [*_spread(frontier.steps(0.02), count - 1), frontier.linear]
        made = (ledger.entry(root, frontier.lessons.states, _TOLERANCE) for root in roots)
        entries = list({entry.rule: entry for entry in made}.values())
        episodes = int(np.clip(self._round_steps / run.episode_steps / len(entries), 2, BLOCK))
        played = ledger.validate(entries, episodes, record=True)
        run.check_stop()
        # As many from each episode, so that one that got stuck does not fill the lessons.
        parts = [p for e in played for p in np.split(_timed(e), np.cumsum(e.lengths)[:-1])]
        samples = [some_rows(part, _STATES_PER_EPISODE, run.random) for part in parts]
        self._reached.append(np.vstack([self._visited[:0], *samples]))


def _timed(episodes: Episodes) -> Array:
    steps = np.concatenate([np.arange(length) for length in episodes.lengths])
    return np.column_stack([episodes.states, steps])


def _spread(roots: list[Node], count: int) -> list[Node]:
    """At most ``count``, evenly from the largest down."""
    places = np.linspace(len(roots) - 1, 0, count + 1)[:-1].round().astype(int)
    return [roots[place] for place in dict.fromkeys(places.tolist())]
