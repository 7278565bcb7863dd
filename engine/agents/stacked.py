"""An agent that reads a stack of its environment's last few observations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from ..core.arrays import Array
from ..tasks.frames import frames_of
from ..tasks.policy import Memory, Policy
from ..tasks.task import Task
from .agent import Agent, Remarks
from .inputs import flat_width
from .normalisation import Normalisations, for_frames, frame_means

P = TypeVar("P", bound=Policy)


@dataclass(eq=False)
class StackedAgent(Agent):
    """``inner`` is the agent as it was trained. The ``task`` is the environment's, with `frames`.

    order: each of its inputs' place among the frames' ``task.one_hot``, with the oldest first.
    zeros: one frame that stands for those before an episode's start, or None to repeat the first.

    `scores` knows no episode, and so takes each state to lie past those first few steps.
    """

    inner: Agent
    task: Task
    order: Array
    zeros: Array | None

    def __post_init__(self) -> None:
        self.stochastic, width = self.inner.stochastic, flat_width(self.task)
        inputs = np.arange(width * self.task.frames)
        if flat_width(self.inner.task) != len(inputs) or not np.array_equal(
            np.sort(self.order), inputs
        ):
            raise ValueError("the stack does not fit the agent")
        if self.task.frames < 2 or (self.zeros is not None and self.zeros.shape != (width,)):
            raise ValueError("the stack does not fit the task")

    @cached_property
    def _flat(self) -> Agent:
        flat = Task.flat(len(self.order), self.task.outputs)
        return self.inner.with_task(replace(flat, action=self.task.action))

    @cached_property
    def _padding(self) -> Array | None:
        """For each input. Where frames are normalised before they are stacked, 0 is the mean."""
        if self.zeros is None:
            return None
        means = frame_means(getattr(self.inner, "normalisations", ()), self.inner.task)
        return np.tile(self.zeros, self.task.frames)[self.order] if means is None else means

    def with_task(self, task: Task) -> Self:
        task = task.with_frames(self.task.frames).with_masks(self.task.masked)
        return replace(self, task=task)

    def normalised(self, normalisations: Normalisations, file: str) -> Self:
        own = for_frames(normalisations, self.inner.task)
        return replace(self, inner=self.inner.normalised(own, file))

    def remarks(self, environment: str) -> Remarks:
        return self._flat.remarks(environment)

    def close(self) -> None:
        self._flat.close()

    def scores(self, states: Array) -> Array:
        return self._scores(states, np.full(len(states), self.task.frames))

    def act_along(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        ages = np.arange(len(states)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return self.task.decide(self._scores(states, ages))

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        """It remembers only how many steps an episode has had."""
        ages = np.array([memory[0] if memory else 0 for memory in memories])
        for memory, age in zip(memories, ages.tolist(), strict=True):
            memory[:] = [age + 1]
        actions: list[list[float]] = self.task.decide(self._scores(np.array(states), ages)).tolist()
        return actions

    def _scores(self, states: Array, ages: Array) -> Array:
        """``ages`` (m,) are the steps before each state in its episode."""
        task, own, states = self.task, self.task.own_features, np.asarray(states, float)
        earlier = states[:, task.first_earlier :][:, : len(own) * (task.frames - 1)]
        frames = frames_of(own, states[:, : len(own)], earlier)
        inputs = np.hstack([task.one_hot(frame) for frame in reversed(frames)])[:, self.order]
        if self._padding is not None and (ages < task.frames - 1).any():
            lags = task.frames - 1 - self.order // flat_width(task)
            inputs = np.where(lags > ages[:, None], self._padding, inputs)
        return task.allowed_scores(self._flat.scores(inputs), states)


def trained(agent: P) -> P | Agent:
    """The agent behind any stack."""
    return agent.inner if isinstance(agent, StackedAgent) else agent


def in_place_of(old: Agent, new: Agent) -> Agent:
    """``new``, behind the stack that ``old`` has, if any."""
    return replace(old, inner=new) if isinstance(old, StackedAgent) else new
