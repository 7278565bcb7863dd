"""A network as a file lists it, step by step, and the layers that those steps fold into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.limits import check_weights
from .network import Layer


@dataclass(frozen=True, eq=False)
class Linear:
    """x @ weight.T + bias, with weight (outputs, inputs)."""

    weight: Array
    bias: Array | float = 0.0


@dataclass(frozen=True, eq=False)
class Scale:
    """x * gain + shift, entry by entry."""

    gain: Array | float
    shift: Array | float = 0.0


@dataclass(frozen=True)
class Standardise:
    """(x − mean) / sqrt(variance + epsilon), over the entries of each row."""

    epsilon: float


@dataclass(frozen=True)
class Activation:
    """One of `ACTIVATIONS`, or None where the file does not say which."""

    name: str | None
    parameter: float = 0.0


Step = Linear | Scale | Standardise | Activation


def layer_norm(gain: Array | float, shift: Array | float, epsilon: float) -> list[Step]:
    return [Standardise(epsilon), Scale(gain, shift)]


def batch_norm(
    mean: Array, variance: Array, gain: Array | float, shift: Array | float, epsilon: float
) -> Scale:
    """As in evaluation mode."""
    factor = gain / np.sqrt(variance.astype(float) + epsilon)
    return Scale(factor, shift - mean * factor)


def expectation(n_actions: int, support: Array) -> list[Step]:
    """From each action's logits over the atoms, side by side, to its expected value (C51)."""
    return [Activation("AtomSoftmax", len(support)), weighted_sums(n_actions, support)]


def weighted_sums(n_actions: int, weights: Array) -> Linear:
    """Of each action's entries, which lie side by side."""
    check_weights("The agent", n_actions**2 * len(weights))
    return Linear(np.kron(np.eye(n_actions), weights))


def selection(width: int, kept: slice) -> Linear:
    """Some of a row's entries."""
    check_weights("The agent", width * width)
    return Linear(np.eye(width)[kept])


def dueling(value: Sequence[Step], advantage: Sequence[Step]) -> list[Step]:
    """V + A − mean(A), atom by atom, from two streams of the same kinds of step on one input.

    With a single value, the advantage stream alone chooses the same actions.
    """
    steps: list[Step] = []
    for ours, theirs in zip(value, advantage, strict=True):
        if isinstance(ours, Linear) and isinstance(theirs, Linear):
            (atoms, left), (outputs, right) = ours.weight.shape, theirs.weight.shape
            check_weights("The agent", (atoms + outputs) * (left + right + outputs))
            if any(isinstance(step, Linear) for step in steps):
                weight = np.zeros((atoms + outputs, left + right))
                weight[:atoms, :left], weight[atoms:, left:] = ours.weight, theirs.weight
            else:
                weight = np.vstack([ours.weight, theirs.weight])
            biases = np.broadcast_to(ours.bias, atoms), np.broadcast_to(theirs.bias, outputs)
            steps.append(Linear(weight, np.concatenate(biases)))
        elif isinstance(ours, Activation) and ours == theirs:
            steps.append(ours)
        else:
            raise ValueError("the value and advantage streams differ in kind")
    n_actions = outputs // atoms
    centred = np.kron(np.eye(n_actions) - 1 / n_actions, np.eye(atoms))
    return [*steps, Linear(np.hstack([np.tile(np.eye(atoms), (n_actions, 1)), centred]))]


def widths_of(steps: Iterable[Step]) -> list[int]:
    """The number of inputs, then of each linear step's outputs."""
    shapes = [step.weight.shape for step in steps if isinstance(step, Linear)]
    return [shapes[0][1], *(shape[0] for shape in shapes)]


def folded(steps: Sequence[Step]) -> tuple[Layer, ...]:
    """The same function as layers, each of which standardises, multiplies and activates."""
    layers: list[Layer] = []
    width = widths_of(steps)[0]
    epsilon: float | None = None
    # The affine map since the last layer. Until a linear step comes, its weight is a diagonal.
    weight, bias, is_pending = np.ones(width), np.zeros(width), False

    def close(activation: str = "Identity", parameter: float = 0.0) -> None:
        nonlocal weight, bias, epsilon, is_pending
        check_weights("The agent", len(bias) * weight.shape[-1])
        matrix = np.diag(weight) if weight.ndim == 1 else weight
        numbers = matrix.astype(np.float32), bias.astype(np.float32)
        layers.append(Layer(*numbers, activation, parameter, epsilon))
        weight, bias, epsilon, is_pending = np.ones(len(bias)), np.zeros(len(bias)), None, False

    for step in steps:
        match step:
            case Linear():
                if step.weight.shape[1] != len(bias):
                    raise ValueError("the layers do not fit each other")
                if weight.ndim == 2 and len(step.weight) > len(bias):
                    close()  # The product would be larger than its factors.
                weight = step.weight * weight if weight.ndim == 1 else step.weight @ weight
                bias, is_pending = step.weight @ bias + step.bias, True
            case Scale():
                gain = np.broadcast_to(step.gain, bias.shape)
                weight = weight * (gain if weight.ndim == 1 else gain[:, None])
                bias, is_pending = bias * gain + np.broadcast_to(step.shift, bias.shape), True
            case Standardise():
                if is_pending:
                    close()
                epsilon, is_pending = step.epsilon, True
            case Activation(name="Identity"):
                pass
            case Activation():
                close(str(step.name), step.parameter)
    if is_pending:
        close()
    return tuple(layers)
