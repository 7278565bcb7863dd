"""What agents, rules and edits share, so that one episode loop plays them all."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..core.arrays import Array
from .task import Task

Memory = list[Any]


class Policy(ABC):
    """Anything that acts. It must pickle, since episodes run in worker processes.

    What a policy remembers belongs to the episode: the caller holds it, a list for each episode,
    and starts each from `fresh_memory`.
    """

    task: Task

    @abstractmethod
    def act(self, states: Array) -> Array:
        """States (m, n) to actions (m, o), each as the first step of an episode."""

    def act_along(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        """`act` along sequences of these ``lengths``, one after another, each with fresh memory.

        What it remembers of its outputs is the ``actions`` (t, o) that were taken, or else its own.
        """
        return self.act(states)

    def fresh_memory(self, seed: int) -> Memory:
        """What it remembers at the start of the episode with this seed."""
        return []

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        """The next action in each of a few episodes. It updates their ``memories`` in place.

        These are plain lists, since numpy's overhead on one state rivals a cheap simulator's step.
        """
        actions: list[list[float]] = self.act(np.array(states)).tolist()
        return actions


class Oracle(Policy):
    """A policy that also says how much it favours each action, in any state."""

    stochastic: bool = False
    """Whether the scores of its choices are logits."""

    @abstractmethod
    def scores(self, states: Array) -> Array:
        """States (m, n) to (m, k): Q-values or logits for a choice, and an amount itself."""

    def act(self, states: Array) -> Array:
        return self.task.decide(self.scores(states))

    def explained(self, states: Array) -> Array:
        """What Shapley values explain, (m, k)."""
        scores = np.asarray(self.scores(states), float)
        parts = self.task.by_output(scores)
        return np.hstack([output.explained(own, self.stochastic) for output, own in parts])
