"""What the rest of Shapline needs from an agent, whatever file it came from."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from ..core.errors import ShaplineError
from ..core.fingerprints import Fingerprints
from ..environments.spec import EnvSpec
from ..tasks.matching import action_mismatch, observation_mismatch
from ..tasks.policy import Oracle
from ..tasks.task import Task
from .normalisation import Normalisations
from .side_files import Stack
from .traces import Traces


class Remarks(NamedTuple):
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Agent(Oracle):
    """A trained policy on its task's features.

    One-hot coding, the order of keys and any normalisation happen inside.
    """

    @abstractmethod
    def with_task(self, task: Task) -> Self:
        """The same agent for a task whose spaces fit it, such as one with other names."""

    def fitted(self, task: Task, environment: str) -> Self:
        """This agent for an environment's task, or else a refusal that says what differs."""
        ours = self.task
        reason = observation_mismatch(ours, task, environment)
        if not reason and _layout(ours) != _layout(task):
            reason = f"reads {_layout(ours)}; {environment} gives {_layout(task)}"
        if reason := reason or action_mismatch(ours, task, environment):
            raise mismatch(reason)
        return self.with_task(task)

    def remarks(self, environment: str) -> Remarks:
        """What the user should know of how it acts in the environment that it was fitted to."""
        return Remarks()

    def normalised(self, normalisations: Normalisations, file: str) -> Self:
        """This agent behind the VecNormalize statistics that ``file`` holds."""
        raise ShaplineError(f"This kind of agent cannot use {file}. Leave out --normalize.")

    def close(self) -> None:
        """End any process that the agent started. It starts again when next used."""


def mismatch(reason: str, advice: str = "") -> ShaplineError:
    """``reason`` follows "This agent"."""
    advice = f"Give the environment that it was trained in, with --env. {advice}"
    return ShaplineError(f"This agent {reason}. {advice.strip()}")


def _layout(task: Task) -> str:
    """Which columns of a state each part of the observation has."""
    return ", ".join(f"{part.width} at observation{part.place}" for part in task.observation.parts)


@dataclass(frozen=True)
class LoadedAgent:
    """An agent as it was opened, with the environment that it acts in.

    ``notes`` say how it was set up, and ``warnings`` what may be wrong with that. While the
    environment is unknown, ``environment_choices`` lists the ids whose shapes fit the agent.
    ``traces`` and the ``stack`` of its settings serve to fit an environment. A project has neither.
    ``sources`` are the files that it was opened from, as they were then.
    """

    name: str
    agent: Agent
    environment: EnvSpec | None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    environment_choices: tuple[str, ...] = ()
    traces: Traces | None = field(default=None, compare=False, metadata={"stored": False})
    stack: Stack | None = field(default=None, compare=False, metadata={"stored": False})
    sources: Fingerprints = field(default=(), compare=False)

    @property
    def task(self) -> Task:
        return self.agent.task

    def with_task(self, task: Task) -> "LoadedAgent":
        return replace(self, agent=self.agent.with_task(task))

    def required_environment(self) -> EnvSpec:
        if self.environment:
            return self.environment
        choices = ", ".join(self.environment_choices)
        raise ShaplineError(
            f"{self.name} does not name its environment. Give it with --env."
            + (f" These fit: {choices}." if choices else "")
        )
