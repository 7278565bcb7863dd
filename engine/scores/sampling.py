"""An agent that draws its choices, as it did in training, and whether it needs to."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..tasks.outputs import Choice
from ..tasks.policy import Memory, Oracle, Policy
from .scorecard import student_margin

# Sampling gains most agents a little or loses them a little. Those that need it gain far more.
_LEAST_GAIN = 1 / 3


@dataclass
class Sampling(Policy):
    """Draws each choice from the softmax of the agent's logits, with a generator per episode."""

    agent: Oracle

    def __post_init__(self) -> None:
        self.task = self.agent.task

    def fresh_memory(self, seed: int) -> Memory:
        # Not the seed alone, which starts the environment's own generator.
        return [np.random.default_rng([seed, 1])]

    def act(self, states: Array) -> Array:
        memories = [self.fresh_memory(0)] * len(states)
        return np.array(self.step(states.tolist(), memories))

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        """The highest of logits plus Gumbel noise is a draw from their softmax."""
        scores = np.array(self.agent.scores(np.array(states)), float)
        noise = np.array([random.gumbel(size=scores.shape[1]) for (random,) in memories])
        for output, span in zip(self.task.outputs, self.task.score_spans, strict=True):
            if isinstance(output, Choice):
                scores[:, span] += noise[:, span]
        actions: list[list[float]] = self.task.decide(scores).tolist()
        return actions


def needs_sampling(likeliest: Array, sampled: Array) -> bool:
    """Whether returns (e,) with sampling are far above those without on the same seeds."""
    gains = sampled - likeliest
    size = max(abs(likeliest.mean()), abs(sampled.mean()))
    return len(gains) > 1 and gains.mean() > max(student_margin(gains), _LEAST_GAIN * size)
