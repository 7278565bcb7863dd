"""Branches of a network that join again, as one chain of steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.limits import check_weights
from .steps import Activation, Linear, Scale, Step

Chain = tuple[Step, ...]

_RELU = Activation("ReLU")


class Unlike(Exception):
    """The branches differ in their activations, or one has a layer normalisation."""


class _Stage(NamedTuple):
    weight: Array
    bias: Array
    activation: Activation | None


def side_by_side(chains: Sequence[Chain], n_inputs: int) -> Chain:
    """A chain that gives the outputs of all of these, concatenated."""
    shared = 0
    while all(len(c) > shared and c[shared] is chains[0][shared] for c in chains):
        shared += 1
    linear = [step for step in chains[0][:shared] if isinstance(step, Linear)]
    width = len(linear[-1].weight) if linear else n_inputs
    branches = [_stages(chain[shared:], width) for chain in chains]
    longest = max(branches, key=len)
    steps: list[Step] = []
    for depth, stages in enumerate(zip(*(_as_long(b, longest) for b in branches), strict=True)):
        if len({stage.activation for stage in stages}) > 1:
            raise Unlike
        weights = [stage.weight for stage in stages]
        check_weights("The agent", 2 * sum(map(len, weights)) * sum(w.shape[1] for w in weights))
        weight = _diagonal(weights) if depth else np.vstack(weights)
        steps.append(Linear(weight, np.concatenate([stage.bias for stage in stages])))
        steps += [stages[0].activation] if stages[0].activation else []
    return (*chains[0][:shared], *steps)


def _stages(chain: Chain, width: int) -> list[_Stage]:
    """Each is an affine map and then an activation. Only the last has none."""
    stages: list[_Stage] = []
    weight, bias = identity(width), np.zeros(width)
    for step in (part for each in chain for part in _with_tanh(each)):
        match step:
            case Linear():
                check_weights("The agent", len(step.weight) * weight.shape[1])
                weight, bias = step.weight @ weight, step.weight @ bias + step.bias
            case Scale():
                gain = np.broadcast_to(step.gain, bias.shape)
                weight, bias = weight * gain[:, None], bias * gain + step.shift
            case Activation(name=str(name)) if "Softm" not in name:
                stages.append(_Stage(weight, bias, step))
                weight, bias = identity(len(bias)), np.zeros(len(bias))
            case _:
                raise Unlike
    return [*stages, _Stage(weight, bias, None)]


def _with_tanh(step: Step) -> Chain:
    """So that a sigmoid can stand beside a tanh, as a throttle's does beside a steering's."""
    if step == Activation("Sigmoid"):
        return Scale(0.5), Activation("Tanh"), Scale(0.5, 0.5)
    return (step,)


def _as_long(stages: list[_Stage], longest: list[_Stage]) -> list[_Stage]:
    """A shorter branch passes through the others' ReLUs, since x = relu(x) − relu(−x)."""
    stages = list(stages)
    while len(stages) < len(longest):
        weight, bias, _ = stages.pop()
        same = identity(len(bias))
        stages.append(_Stage(np.vstack([weight, -weight]), np.concatenate([bias, -bias]), _RELU))
        stages.append(_Stage(np.hstack([same, -same]), np.zeros(len(bias)), None))
    return stages


def _diagonal(blocks: list[Array]) -> Array:
    matrix = np.zeros(np.sum([block.shape for block in blocks], axis=0))
    row = column = 0
    for block in blocks:
        matrix[row : (row := row + len(block)), column : (column := column + block.shape[1])] = (
            block
        )
    return matrix


def identity(width: int) -> Array:
    check_weights("The agent", 4 * width * width)
    return np.eye(width)
