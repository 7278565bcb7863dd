"""What is asked when neither an agent's file nor its play tells how to run it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..agents.agent import LoadedAgent
from ..core.arrays import Array
from ..core.errors import ShaplineError
from .wording import Wording

ASK = "ask"
"""As an activation: list the candidates, even if play can tell."""

_MOST_LISTED = 24


@dataclass(frozen=True)
class Option:
    """``answer`` is what to give as the activation. ``score`` is its return, if it was played."""

    answer: str
    score: str = ""
    episodes: int = 0

    @classmethod
    def of(cls, answer: str, returns: Array) -> "Option":
        digits = 1 if abs(returns).max() >= 10 else 3
        return cls(
            answer, f"{returns.mean():.{digits}f} ± {returns.std():.{digits}f}", len(returns)
        )


class Undecided(ShaplineError):
    """``options`` has the likeliest first. ``loaded`` has the agent's shape, and must not act."""

    def __init__(
        self,
        loaded: LoadedAgent,
        unsaid: str,
        reason: str,
        options: Sequence[Option],
        wording: Wording,
    ) -> None:
        self.loaded, self.options = loaded, tuple(options)
        self.question = f"{loaded.name} does not say its {unsaid}. {reason}"
        width = max(len(option.answer) for option in options)
        lines = [
            f"  {o.answer:{width}}  {o.score} over {o.episodes} episodes"
            if o.score
            else f"  {o.answer}"
            for o in options[:_MOST_LISTED]
        ]
        way_out = f"Give {wording.activation} as it was in training"
        if loaded.environment is None:
            fitting = ", ".join(loaded.environment_choices)
            way_out = f"Give {wording.environment}{f' (these fit: {fitting})' * bool(fitting)}, or "
            way_out += f"{wording.activation} as it was in training"
        super().__init__("\n".join([f"{self.question} {way_out}:", *lines, *loaded.warnings]))
