"""How long a run will take, in seconds and in words."""

from dataclasses import dataclass

from ..core.workers import available_cores
from ..rollouts.episodes import BLOCK
from ..shapley.coalitions import MOST_ENUMERATED, default_pairs
from .pace import Pace

LONG_WAIT = 60
"""Seconds from which a wait is worth a warning."""

# A search plays small batches, each of which waits for the last. This share keeps no other
# worker busy.
_SERIAL = 0.25
# Fitting takes about so long at this budget, and grows with the budget's square root.
_FITTING_SECONDS, _AT_BUDGET = 9.0, 150_000
# For each state, feature and coalition. The model of the states costs as much as some more states.
_SHAPLEY_SECONDS, _MODEL_STATES = 2e-8, 300
# The agent is watched for this share of the budget, which bounds the states that are explained.
_WATCHED = 1 / 12
# The share of a report's steps, or the fewest, in each replay.
_REPLAYED_SHARE, _REPLAYED_STEPS = 0.05, 25
# Late imports, the clusters, and writing the result.
_OVERHEAD = 2.5


@dataclass(frozen=True)
class Costs:
    """Seconds that the parts of a run take, with so many ``workers``.

    The report plays this many ``policies`` on its seeds, and one block more if the agent
    ``samples``. Shapley vectors are over ``features``. A method that ``fits`` computes much.
    """

    pace: Pace
    workers: int
    features: int
    policies: int
    samples: bool = False
    fits: bool = True

    @property
    def lanes(self) -> int:
        return max(1, min(self.workers, available_cores()))

    @property
    def start(self) -> float:
        """Each worker keeps a block of environments."""
        return _OVERHEAD + self.pace.make * (BLOCK + 1)

    def search(self, budget: float, states: int) -> float:
        playing = budget * self.pace.per_step * (_SERIAL + (1 - _SERIAL) / self.lanes)
        fitting = _FITTING_SECONDS * (budget / _AT_BUDGET) ** 0.5 * (1 if self.fits else 0.1)
        return float(playing + fitting + self.explaining(budget, states))

    def explaining(self, budget: float, states: int) -> float:
        states = min(states, round(max(_WATCHED * budget, self.pace.length)))
        return shapley_seconds(self.features, states)

    def report(self, episodes: int) -> float:
        """Policies take turns, and the blocks of each share the workers. Then parts of three
        episodes are played again, to see whether seeds repeat."""
        rounds, rest = divmod(episodes, BLOCK * self.lanes)
        in_turn = self.policies * (BLOCK * rounds + min(rest, BLOCK))
        again = min(1.0, max(_REPLAYED_STEPS / self.pace.length, _REPLAYED_SHARE * episodes))
        return (in_turn + self.samples * min(episodes, BLOCK) + 3 * again) * self.pace.episode

    def episodes_in(self, seconds: float, most: int) -> int:
        """The largest report that fits, in whole blocks if it has several. At least 1."""
        counts = (most, *range(most - most % BLOCK, BLOCK, -BLOCK), *range(min(most, BLOCK), 1, -1))
        return next((count for count in counts if self.report(count) <= seconds), 1)


def shapley_seconds(features: int, states: int) -> float:
    coalitions = 2**features if features <= MOST_ENUMERATED else 2 * default_pairs(features)
    return float(_SHAPLEY_SECONDS * features * coalitions * (states + _MODEL_STATES))


def states_in(seconds: float, features: int) -> int:
    """How many states can be explained in so long."""
    each = shapley_seconds(features, 0) / _MODEL_STATES
    return int(min(seconds / each, 1e9)) - _MODEL_STATES


@dataclass(frozen=True)
class Forecast:
    """A job gets this before the search. ``wait`` is in seconds, if the whole budget is spent.

    If it is ``fitted``, the budget was chosen to suit a time limit.
    """

    step: float
    budget: int
    wait: float
    fitted: bool = False

    @property
    def is_notable(self) -> bool:
        return self.fitted or self.wait >= LONG_WAIT

    def words(self, control: str) -> str:
        """``control`` is what sets a time limit here."""
        pace = f"A step takes {duration(self.step)}"
        if self.fitted:
            return (
                f"{pace}. The search gets up to {self.budget:,} steps, and the run takes about "
                f"{duration(self.wait)}."
            )
        return (
            f"{pace}, so {self.budget:,} steps and the report may take about "
            f"{duration(self.wait)}. To wait less, set {control}."
        )


def duration(seconds: float) -> str:
    """To two digits, in a unit that suits it."""
    units = ((172_800, 86_400, "days"), (5400, 3600, "hours"), (100, 60, "minutes"), (1, 1, "s"))
    size, unit = next(((size, unit) for low, size, unit in units if seconds >= low), (1e-3, "ms"))
    return f"{float(f'{seconds / size:.2g}'):,g} {unit}"
