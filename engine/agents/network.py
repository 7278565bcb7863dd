"""A feed-forward policy in numpy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import check_widths
from .activations import ACTIVATIONS
from .agent import Agent, Kind

# Numbers in the widest layer of one block of rows: 4 MB, however large the batch.
_BLOCK_NUMBERS = 2**19


@dataclass(frozen=True, eq=False)
class Normalisation:
    """clip((state − mean) / deviation, ±limit), with mean and deviation (n,) in float64."""

    mean: Array
    deviation: Array
    limit: float = math.inf

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.mean.shape != self.deviation.shape:
            raise ValueError("mean and deviation differ in shape")
        finite = np.isfinite(self.mean).all() and np.isfinite(self.deviation).all()
        if not (finite and (self.deviation > 0).all() and self.limit > 0):
            raise ValueError("the statistics are not finite and positive")

    def __call__(self, states: Array) -> Array:
        scaled = (states - self.mean) / self.deviation
        return np.minimum(np.maximum(scaled, -self.limit), self.limit)  # Quicker than clip.


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(x @ weight.T + bias), with weight (outputs, inputs) and bias in float32."""

    weight: Array
    bias: Array
    activation: str = "Identity"
    parameter: float = 0.0

    def __post_init__(self) -> None:
        if (
            self.weight.ndim != 2
            or self.bias.shape != self.weight.shape[:1]
            or 0 in self.weight.shape
        ):
            raise ValueError("a layer's weight and bias differ in shape")
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"there is no activation {self.activation}")
        if not all(np.isfinite(part).all() for part in (self.weight, self.bias, self.parameter)):
            raise ShaplineError(
                "The agent has weights that are NaN or infinite: its training diverged, or the "
                "file is damaged. Open an earlier checkpoint."
            )


@dataclass(eq=False)
class NetworkAgent(Agent):
    """Normalisations, then layers, then for continuous actions the ``bounds`` (2, k).

    With ``rescale`` the last layer's [−1, 1] is stretched to the bounds. Without, it is clipped
    to them. The arithmetic is float64, so that an action does not depend on its batch.
    """

    algorithm: str
    kind: Kind
    layers: tuple[Layer, ...]
    normalisations: tuple[Normalisation, ...] = ()
    bounds: Array | None = None
    rescale: bool = False

    def __post_init__(self) -> None:
        self.n_features = self.layers[0].weight.shape[1]
        self.n_outputs = len(self.layers[-1].bias)
        check_widths("The agent", self.n_features, self.n_outputs)
        if [layer.weight.shape[1] for layer in self.layers] != self.widths[:-1]:
            raise ValueError("the layers do not fit each other")
        if any(len(step.mean) != self.n_features for step in self.normalisations):
            raise ValueError("the normalisation does not fit the first layer")
        if self.kind not in (("value", "stochastic") if self.bounds is None else ("continuous",)):
            raise ValueError("continuous actions, and no others, have bounds")
        if self.bounds is not None:
            if self.bounds.shape != (2, self.n_outputs) or not np.less_equal(*self.bounds).all():
                raise ValueError("the bounds do not fit the last layer")
            if self.rescale and not np.isfinite(self.bounds).all():
                raise ValueError("actions cannot be stretched to infinite bounds")

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers are sent the float32 weights only.
        return NetworkAgent, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def widths(self) -> list[int]:
        """The number of inputs, then the size of each layer."""
        return [self.n_features, *(len(layer.bias) for layer in self.layers)]

    @cached_property
    def _steps(self) -> list[tuple[Array, Array, Callable[[Array, float], Array], float]]:
        return [
            (
                np.ascontiguousarray(layer.weight.T, dtype=float),
                layer.bias.astype(float),
                ACTIVATIONS[layer.activation],
                layer.parameter,
            )
            for layer in self.layers
        ]

    def scores(self, states: Array) -> Array:
        rows = max(1, _BLOCK_NUMBERS // max(self.widths))
        if len(states) <= rows:
            return self._forward(states)
        scores = np.empty((len(states), self.n_outputs))
        for start in range(0, len(states), rows):
            scores[start : start + rows] = self._forward(states[start : start + rows])
        return scores

    def _forward(self, states: Array) -> Array:
        x = np.asarray(states, dtype=float)
        for normalise in self.normalisations:
            x = normalise(x)
        for weight, bias, activation, parameter in self._steps:
            x = x.dot(weight)
            x += bias
            x = activation(x, parameter)
        if self.bounds is None:
            return x
        low, high = self.bounds[0], self.bounds[1]
        if self.rescale:
            return low + 0.5 * (x + 1.0) * (high - low)
        return np.minimum(np.maximum(x, low), high)
