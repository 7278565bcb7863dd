"""Networks whose files leave something unsaid, and each way of filling that in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .normalisation import Normalisation
from .steps import Step


@dataclass(frozen=True, eq=False)
class Draft:
    """One network that may be the actor."""

    name: str
    steps: tuple[Step, ...]
    squashes: tuple[str, ...] = ("clip", "tanh", "tanh-unscaled")
    outputs: Literal["choice", "amounts"] | None = None
    stochastic: bool = False
    normalisations: tuple[Normalisation, ...] = ()


@dataclass(frozen=True, eq=False)
class Drafts:
    name: str
    algorithm: str
    networks: tuple[Draft, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
