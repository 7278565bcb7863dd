"""What episodes showed of some requirements. It is a bound on a rate, and never a proof."""

from dataclasses import dataclass
from typing import Literal

from ..rules.model import Rule
from .bounds import clean_episodes, percent, upper_bound

Standing = Literal["met", "broken", "untested"]


@dataclass(frozen=True)
class Violation:
    """``step`` is the first observation that breaks an invariant, and else the last that counts.

    ``margin`` is the episode's worst, or None if the test has no distance. On a log, ``seed`` is
    the index of a run.
    """

    seed: int
    step: int
    margin: float | None


@dataclass(frozen=True)
class Evidence:
    """One requirement over some ``episodes``, of which it ``applied`` to so many.

    ``untested`` says why they show nothing about it, if so. ``note`` says what they leave out.
    """

    requirement: str
    episodes: int
    applied: int
    violations: tuple[Violation, ...]
    worst_margin: float | None = None
    worst_seed: int | None = None
    untested: str = ""
    note: str = ""
    on_log: bool = False

    @property
    def count(self) -> int:
        return len(self.violations)

    @property
    def verdict(self) -> Standing:
        return "broken" if self.violations else "untested" if self.untested else "met"

    @property
    def bound(self) -> float | None:
        """One-sided, at 95%, on the share of episodes that break it."""
        return None if self.verdict == "untested" else upper_bound(self.count, self.episodes)

    @property
    def summary(self) -> str:
        if self.bound is None:
            return f"Not tested. {self.untested}"
        said = [_counted(self.count, self.episodes, self.bound, self.on_log, "it")]
        if self.worst_margin is not None and self.worst_seed is not None:
            where = f"in run {self.worst_seed + 1}" if self.on_log else f"on seed {self.worst_seed}"
            said.append(f"The worst margin is {self.worst_margin:.4g}, {where}.")
        return " ".join(filter(None, [*said, self.untested, self.note]))


@dataclass(frozen=True)
class Verification:
    """Of a ``rule``, or else of the agent or the log, on consecutive seeds.

    Its ``verdict`` is "met" only if every requirement was tested, and no episode broke any.
    """

    evidence: tuple[Evidence, ...]
    episodes: int
    first_seed: int = 0
    rule: Rule | None = None
    on_log: bool = False

    @property
    def requirements(self) -> tuple[str, ...]:
        return tuple(each.requirement for each in self.evidence)

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those of the episodes that break any."""
        return tuple(sorted({v.seed for each in self.evidence for v in each.violations}))

    @property
    def violations(self) -> int:
        return len(self.seeds)

    @property
    def verdict(self) -> Standing:
        verdicts = {each.verdict for each in self.evidence}
        return "broken" if "broken" in verdicts else "met" if verdicts == {"met"} else "untested"

    @property
    def bound(self) -> float | None:
        """One-sided, at 95%, on the share of episodes that break any."""
        return None if self.verdict == "untested" else upper_bound(self.violations, self.episodes)

    @property
    def summary(self) -> str:
        count = sum(each.verdict == "untested" for each in self.evidence)
        untested = f"{count} requirement{' was' if count == 1 else 's were'} not tested."
        if self.bound is None:
            return untested
        counted = _counted(self.violations, self.episodes, self.bound, self.on_log, "a requirement")
        return f"{counted} {untested}" if count else counted

    def needs(self, bound: float) -> str:
        """How many clean episodes a wanted bound takes, in words."""
        count = clean_episodes(bound)
        return f"A bound of {percent(bound)} needs {count:,} episodes with no violation."

    def __str__(self) -> str:
        parts = [f"{each.requirement}\n    {each.summary}" for each in self.evidence]
        return "\n".join([*parts, self.summary] if parts[1:] else parts)


def _counted(count: int, episodes: int, bound: float, on_log: bool, what: str) -> str:
    noun = ("recorded run" if on_log else "episode") + "s" * (episodes != 1)
    given = ", if runs are independent and alike" * (on_log and episodes > 1)
    said = f"{count:,} of {episodes:,} {noun} broke {what}."
    if count == episodes:
        return said
    return f"{said} The rate is at most {percent(bound)}, with 95% confidence{given}."
