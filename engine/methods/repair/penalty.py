"""What a search for return loses where an episode breaks a requirement, or nearly does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShaplineError
from ...environments.spec import EnvSpec
from ...requirements.margins import Record, episode_margins, step_margins
from ...requirements.model import Requirement
from ...requirements.verify import Tally, reads_info
from ...rollouts.episodes import Episodes, run_block
from ...rules.formulas import columns_in
from ...tasks.policy import Policy

# A violation costs so many times the size of the agent's return: more than it could ever gain.
_PRICE = 4
# One failure in a thousand is too rare to steer by, and near misses are not. They begin at this
# share of the margin's spread, and the nearest costs this share of a violation.
_CUSHION = 0.25
_NEAR_MISS = 0.3


@dataclass(frozen=True, eq=False)
class Penalty:
    """An episode loses ``price`` or more if it breaks a requirement, and else less.

    spreads: (r,), the usual size of each one's margin.
    """

    requirements: tuple[Requirement, ...]
    spreads: Array
    price: float

    @classmethod
    def of(cls, requirements: tuple[Requirement, ...], visits: Episodes) -> "Penalty":
        """Sized by the agent's recorded episodes."""
        record = Record.of(visits)
        tally = Tally.of(requirements, record)
        for requirement in requirements:
            if reason := tally.absent(requirement):
                raise ShaplineError(f'A rule cannot be held to "{requirement.text}". {reason}')
        spreads = np.array([_spread(each, record) for each in requirements])
        size = abs(visits.returns.mean()) + visits.returns.std()
        return cls(requirements, spreads, _PRICE * (float(size) or 1.0))

    def block(
        self, spec: EnvSpec, policy: Policy, seeds: Sequence[int], record: bool, cut: int | None
    ) -> Episodes:
        """`run_block`, with the penalties taken off the returns."""
        played = run_block(spec, policy, seeds, True, cut, reads_info(self.requirements))
        breaches, steps = self.breaches(Record.of(played))
        total, is_broken = breaches.sum(axis=1), (breaches >= 1).any(axis=1)
        penalties = self.price * np.where(is_broken, total, np.minimum(total, 0.9))
        if not record:
            rows = {name: getattr(played, name)[:0] for name in ("states", "actions", "rewards")}
            played = replace(played, info={}, **rows)
        worst = steps[np.arange(len(seeds)), breaches.argmax(axis=1)]
        return replace(
            played,
            returns=played.returns - penalties,
            penalties=penalties,
            faults=np.where(total > 0, worst, -1),
        )

    def breaches(self, record: Record) -> tuple[Array, Array]:
        """(e, r) twice: 1 or more where broken, and the step at which it broke or came closest.

        That step is -1 unless the requirement is an invariant.
        """
        pairs = zip(self.requirements, self.spreads.tolist(), strict=True)
        breaches, steps = zip(*(_breaches(*pair, record) for pair in pairs), strict=True)
        return np.array(breaches).T, np.array(steps).T


def bounds_outputs(requirement: Requirement) -> bool:
    """Whether it is an invariant that reads an output, and so one that a rule breaks directly."""
    last = max(columns_in(requirement.test), default=-1)
    return requirement.is_invariant and last >= requirement.first_output


def _breaches(requirement: Requirement, spread: float, record: Record) -> tuple[Array, Array]:
    if requirement.is_invariant:
        margins = step_margins(requirement, record)
        worst, steps = record.worst(margins)
        share = record.each(np.add, (margins < 0).astype(float)) / record.lengths
        later = record.after_start(margins)
    else:
        worst = later = episode_margins(requirement, record)[0]
        steps, share = np.full(len(worst), -1), np.zeros(len(worst))
    depth = np.log1p(np.nan_to_num(-worst / spread, posinf=0).clip(0))
    nearness = np.nan_to_num(1 - later / (_CUSHION * spread)).clip(0, 1)
    near = _NEAR_MISS * nearness**2 * (not bounds_outputs(requirement))
    return np.where(worst < 0, 1 + depth + np.sqrt(share), near), steps


def _spread(requirement: Requirement, record: Record) -> float:
    if requirement.is_invariant:
        margins = step_margins(requirement, record)
    else:
        margins = episode_margins(requirement, record)[0]
    margins = margins[np.isfinite(margins)]
    # With no spread to go by, as for a return at its ceiling, nothing counts as a near miss.
    return max(float(margins.std()), 1e-3 * abs(margins.mean()), 1e-9) if len(margins) else 1.0
