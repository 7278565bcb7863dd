"""What is kept of a stress sweep, with the rule that it tried."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "warning"]


@dataclass(frozen=True)
class SweepPoint:
    """Mean returns at one value, each with half the width of its 95% interval."""

    value: float
    agent: float
    agent_margin: float
    rule: float
    rule_margin: float


@dataclass(frozen=True)
class SweepSummary:
    """``label`` is the name with its unit. ``findings`` has the verdict first.

    One with no ``effect`` changed nothing, and so tested nothing.
    """

    kind: Literal["noise", "delay", "parameter"]
    name: str
    label: str
    usual: float
    episodes: int
    points: tuple[SweepPoint, ...]
    findings: tuple[str, ...]
    tone: Tone
    effect: bool
