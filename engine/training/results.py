"""What a training run reports, as it goes and at its end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..environments.spec import EnvInfo

# Why a run ended: it used all its steps, it was told to stop, or no better return is possible.
Ending = Literal["finished", "stopped", "perfect"]


@dataclass(frozen=True)
class CurvePoint:
    """The return of the deterministic policy after ``steps`` steps, on the trial seeds.

    ``best`` is the highest mean so far, this one included: that of the checkpoint being kept.
    """

    steps: int
    mean: float
    std: float
    best: float


@dataclass(frozen=True)
class Run:
    """What the worker hands back. ``capped``: it cut episodes off for want of a time limit."""

    curve: tuple[CurvePoint, ...]
    ending: Ending
    environment: EnvInfo
    capped: bool = False


@dataclass(frozen=True)
class TrainingResult:
    """A saved agent. ``kept`` is its point on the curve, and ``steps`` those of the whole run.

    The kept return is the best of many, so it flatters the agent a little: it is no report.
    """

    path: Path
    normalization_path: Path | None
    kept: CurvePoint
    curve: tuple[CurvePoint, ...]
    steps: int
    ending: Ending
    command: str
    remarks: tuple[str, ...]
