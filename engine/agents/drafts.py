"""Networks whose files leave something unsaid, and each way of filling that in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..core.limits import check_widths
from ..tasks.naming import unnamed_amounts, unnamed_choice
from ..tasks.task import Task
from .network import NetworkAgent
from .normalisation import Normalisation
from .steps import Activation, Scale, Step, folded, widths_of

# How an output becomes an action: its last steps, and whether [−1, 1] is stretched to the bounds.
SQUASHES: dict[str, tuple[tuple[Step, ...], bool]] = {
    "argmax": ((), False),
    "clip": ((), False),
    "tanh": ((Activation("Tanh"),), True),
    "tanh-unscaled": ((Activation("Tanh"),), False),
    "tanh-twice": ((Activation("Tanh"),), True),  # `Draft.agent` adds the first stretch.
    "stretch": ((Activation("Hardtanh"),), True),
    "sigmoid": ((Scale(0.5), Activation("Tanh")), True),
    "sigmoid-unscaled": ((Activation("Sigmoid"),), False),
}


@dataclass(frozen=True, eq=False)
class Draft:
    """One network that may be the actor. An `Activation` with no name is still to be found.

    squashes: those of `SQUASHES` that it may end in, if its outputs are amounts.
    outputs: None where only the environment can tell.
    stochastic: its scores for a choice are logits.
    hints: activations that the file holds without saying where they apply.
    library: that whose layout it has, if any. Its usual activation is then the hint.
    may_be_linear: it has a fixed deviation, as have the Gaussian policies that do not squash.
    is_whole: the file has the whole model, so with no environment its outputs are as they are.
    """

    name: str
    steps: tuple[Step, ...]
    squashes: tuple[str, ...] = ("tanh", "clip", "tanh-unscaled")
    outputs: Literal["choice", "amounts"] | None = None
    stochastic: bool = False
    normalisations: tuple[Normalisation, ...] = ()
    hints: tuple[Activation, ...] = ()
    library: str = ""
    may_be_linear: bool = False
    is_whole: bool = False

    @property
    def n_unsaid(self) -> int:
        """How many of its activations are unknown."""
        return self.steps.count(Activation(None))

    @property
    def shape(self) -> tuple[int, int, str | None]:
        widths = widths_of(self.steps)
        return widths[0], widths[-1], self.outputs

    def agent(
        self, algorithm: str, activations: Sequence[Activation], squash: str, limit: float = 1.0
    ) -> NetworkAgent:
        """With one activation for each that is unknown, and with no environment yet.

        ``limit`` is the upper bound of the first action.
        """
        n_inputs, n_outputs, _ = self.shape
        check_widths("The agent", n_inputs, n_outputs)
        given, (ending, rescale) = iter(activations), SQUASHES[squash]
        steps = [next(given) if step == Activation(None) else step for step in self.steps]
        if squash == "tanh-twice":
            ending += (Scale(limit), Activation("Hardtanh"))
        is_choice = squash == "argmax"
        outputs = (unnamed_choice(n_outputs),) if is_choice else unnamed_amounts(n_outputs)
        return NetworkAgent(
            algorithm,
            Task.flat(n_inputs, outputs),
            folded([*steps, *ending]),
            self.normalisations,
            rescale=rescale,
            stochastic=self.stochastic and is_choice,
            any_actions=True,
        )

    def stand_in(self, algorithm: str) -> NetworkAgent:
        """An agent of its shape, by which the environment is found."""
        squash = "argmax" if self.outputs == "choice" else "clip"
        agent = self.agent(algorithm, [Activation("ReLU")] * self.n_unsaid, squash)
        return replace(agent, normalisations=(), any_actions=self.outputs != "amounts")


@dataclass(frozen=True, eq=False)
class Drafts:
    """What a reader gives for such a file. ``environment`` is an id that the file names."""

    name: str
    algorithm: str
    networks: tuple[Draft, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    environment: str | None = None


def with_ending_apart(draft: Draft) -> Draft:
    """A last step that squashes, or gives probabilities, says what the outputs are."""
    *steps, last = draft.steps
    match last:
        case Activation(name="Softmax" | "LogSoftmax"):
            return replace(draft, steps=tuple(steps), outputs="choice", stochastic=True)
        case Activation(name="Tanh" | "Sigmoid" as name):
            squashes = name.lower(), f"{name.lower()}-unscaled"
            return replace(draft, steps=tuple(steps), squashes=squashes, stochastic=False)
    return draft
