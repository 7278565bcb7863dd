"""A feed-forward policy in numpy."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.matching import action_mismatch
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .activations import ACTIVATIONS
from .agent import Agent, mismatch
from .inputs import flat_width, input_order, time_advice
from .normalisation import Normalisation, Normalisations, joined

# Numbers in the widest layer of one block of rows: 4 MB, however large the batch.
_BLOCK_NUMBERS = 2**19


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(x @ weight.T + bias), with weight (outputs, inputs) and bias in float32.

    With an ``epsilon``, each row of x is first standardised, as layer normalisation does it.
    """

    weight: Array
    bias: Array
    activation: str = "Identity"
    parameter: float = 0.0
    epsilon: float | None = None

    def __post_init__(self) -> None:
        if (
            self.weight.ndim != 2
            or self.bias.shape != self.weight.shape[:1]
            or 0 in self.weight.shape
        ):
            raise ValueError("a layer's weight and bias differ in shape")
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"there is no activation {self.activation}")
        if self.epsilon is not None and not 0 < self.epsilon < np.inf:
            raise ValueError("a layer normalisation has no valid epsilon")
        if self.activation == "AtomSoftmax" and (
            self.parameter < 1 or self.parameter % 1 or len(self.bias) % self.parameter
        ):
            raise ValueError("the atoms do not fit the layer")
        if not all(np.isfinite(part).all() for part in (self.weight, self.bias, self.parameter)):
            raise ShaplineError(
                "The agent has weights that are NaN or infinite: its training diverged, or the "
                "file is damaged. Open an earlier checkpoint."
            )

    @cached_property
    def only_scales(self) -> bool:
        """Whether the weight is diagonal, as is the gain of a layer normalisation."""
        rows, columns = self.weight.shape
        diagonal = np.count_nonzero(self.weight.diagonal())
        return bool(rows == columns > 1 and np.count_nonzero(self.weight) == diagonal > 0)


@dataclass(eq=False)
class NetworkAgent(Agent):
    """From ``task.one_hot(states)``, through normalisations and layers, to the task's scores.

    A network that ends in a Box has ``bounds`` (2, k). With ``rescale`` the last layer's [−1, 1]
    is stretched to them. Without, it is clipped to them. With ``flat_input`` it was trained on
    one vector, and so fits any observation that flattens to that length. With ``any_actions`` its
    file does not say what the outputs stand for, so it fits any task with as many scores.
    With ``from_zero`` its actions are sent numbered from 0, wherever their space starts.
    The arithmetic is float64, so that an action does not depend on its batch.
    """

    algorithm: str
    task: Task
    layers: tuple[Layer, ...]
    normalisations: tuple[Normalisation, ...] = ()
    bounds: Array | None = None
    rescale: bool = False
    stochastic: bool = False
    flat_input: bool = True
    any_actions: bool = False
    from_zero: bool = False

    def __post_init__(self) -> None:
        if [layer.weight.shape[1] for layer in self.layers] != self.widths[:-1]:
            raise ValueError("the layers do not fit each other")
        if (self.widths[0], self.widths[-1]) != (flat_width(self.task), self.task.n_scores):
            raise ValueError("the network does not fit the spaces")
        if any(len(step.mean) != self.widths[0] for step in self.normalisations):
            raise ValueError("the normalisation does not fit the first layer")
        if self.bounds is not None:
            if self.bounds.shape != (2, self.widths[-1]) or not np.less_equal(*self.bounds).all():
                raise ValueError("the bounds do not fit the last layer")
            if self.rescale and not np.isfinite(self.bounds).all():
                raise ValueError("actions cannot be stretched to infinite bounds")

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers are sent the float32 weights only.
        return NetworkAgent, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def widths(self) -> list[int]:
        """The number of inputs, then the size of each layer."""
        return [self.layers[0].weight.shape[1], *(len(layer.bias) for layer in self.layers)]

    @cached_property
    def _steps(self) -> list[tuple[Layer, Array, Array, Callable[[Array, float], Array]]]:
        return [
            (
                layer,
                np.ascontiguousarray(
                    layer.weight.diagonal() if layer.only_scales else layer.weight.T, dtype=float
                ),
                layer.bias.astype(float),
                ACTIVATIONS[layer.activation],
            )
            for layer in self.layers
        ]

    @cached_property
    def _has_one_hot(self) -> bool:
        return any(part.kind.endswith("Discrete") for part in self.task.observation.parts)

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task)

    def fitted(self, task: Task, environment: str) -> Self:
        """The inputs are put in the environment's order once, here, and not at every step."""
        order = input_order(self.task, task, self.flat_input, environment)
        if isinstance(order, str):
            raise mismatch(order, time_advice(self.task, task))
        # SB3 has no Dict or Tuple of actions, so a Box stands for all of their scores.
        gives_scores = self.any_actions or (self.bounds is not None and not task.action.only)
        reason = action_mismatch(self.task, task, environment)
        if reason and not (gives_scores and task.n_scores == self.task.n_scores):
            counts = f"gives {self.task.n_scores} numbers; {environment} needs {task.n_scores}"
            raise mismatch(counts if self.any_actions else reason)
        first, *others = self.layers
        return replace(
            self._with_bounds_of(task) if self.any_actions else self,
            task=task.with_masks(self.task.masked),
            layers=(replace(first, weight=first.weight[:, order]), *others),
            normalisations=tuple(step.reordered(order) for step in self.normalisations),
        )

    def _with_bounds_of(self, task: Task) -> Self:
        """Its outputs now stand for the task's."""
        ends = [
            (o.low, o.high) if isinstance(o, Amount) else (-np.inf, np.inf)
            for o in task.outputs
            for _ in range(o.n_scores)
        ]
        has_amounts = any(isinstance(output, Amount) for output in task.outputs)
        return replace(
            self,
            bounds=np.array(ends, float).T if has_amounts else None,
            rescale=self.rescale and bool(np.isfinite(ends).all()),
            any_actions=False,
        )

    def normalised(self, normalisations: Normalisations, file: str) -> Self:
        step = joined(normalisations, self.task, file)
        return replace(self, normalisations=(step, *self.normalisations))

    def scores(self, states: Array) -> Array:
        rows = max(1, _BLOCK_NUMBERS // max(self.widths))
        if len(states) <= rows:
            return self._forward(states)
        scores = np.empty((len(states), self.widths[-1]))
        for start in range(0, len(states), rows):
            scores[start : start + rows] = self._forward(states[start : start + rows])
        return scores

    def _forward(self, states: Array) -> Array:
        x = np.asarray(states, dtype=float)
        if self._has_one_hot or self.task.masked:
            x = self.task.one_hot(x)
        for normalise in self.normalisations:
            x = normalise(x)
        for layer, weight, bias, activation in self._steps:
            if layer.epsilon is not None:
                x = x - x.mean(axis=1, keepdims=True)
                x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + layer.epsilon)
            x = x.dot(weight) if weight.ndim == 2 else x * weight
            x += bias
            x = activation(x, layer.parameter)
        if self.bounds is None:
            return self.task.allowed_scores(x, states)
        low, high = self.bounds[0], self.bounds[1]
        if self.rescale:
            return low + 0.5 * (x + 1.0) * (high - low)
        return np.minimum(np.maximum(x, low), high)
