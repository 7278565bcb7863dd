"""What a Keras layer or operation makes of its inputs, as a chain of steps from the state.

A dueling head adds one number to all of a state's scores. That changes no choice, so the number
is not computed, and the result is marked as `shifted`.
"""

import base64
import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .branches import Chain, Unlike, identity, side_by_side
from .keras_layers import Unsupported, clipped, is_last_axis, spread, untupled
from .steps import Activation, Linear, Scale
from .wrapping import quoted

SOFTMAX = (Activation("Softmax"), Activation("LogSoftmax"))
# As marshal writes a name, after its length.
_CENTRES = re.compile(rb"\x04mean|\x03max|reduce_m(ean|ax)")


@dataclass(frozen=True, eq=False)
class Flow:
    """A tensor, with the ``shape`` that it has for one state.

    problem: why its steps are not known, in words that follow "a Keras model with".
    shifted: its steps leave out a number that is added to every entry.
    centring: it may be only that number, as for a Lambda of which a mean is all that is known.
    stretched: a Lambda follows its last tanh, and is taken to scale that to the action's bounds.
    guesses: what was assumed of Lambda layers on the way.
    """

    steps: Chain
    shape: tuple[int, ...]
    n_inputs: int
    problem: str = ""
    shifted: bool = False
    centring: bool = False
    guesses: tuple[str, ...] = ()
    stretched: bool = False

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def then(self, steps: Chain) -> "Flow":
        if self.stretched and steps:
            raise Unsupported("a Lambda layer, whose code is never run")
        if self.shifted and any(step not in SOFTMAX for step in steps):
            raise Unsupported("layers after a mean, a maximum or a dueling head")
        sizes = [len(step.weight) for step in steps if isinstance(step, Linear)]
        shape = (*self.shape[:-1], sizes[-1]) if sizes else self.shape
        shape = self.shape if sizes[-1:] == [self.width] else shape
        return replace(self, steps=(*self.steps, *steps), shape=shape)


def arithmetic(kind: str, operands: list[Any]) -> Flow:
    """``kind`` is add, subtract, multiply or divide. An operand is a `Flow` or a constant."""
    flows = [each for each in operands if isinstance(each, Flow)]
    signs = [1.0] + [-1.0 if kind == "subtract" else 1.0] * (len(operands) - 1)
    if len(flows) == 1 and len(operands) == 2:
        (flow,), is_first = flows, isinstance(operands[0], Flow)
        constant = spread(operands[is_first], flow.shape)
        if kind in ("add", "subtract"):
            return flow.then((Scale(signs[not is_first], signs[is_first] * constant),))
        if kind == "multiply" or is_first:
            return flow.then((Scale(constant if kind == "multiply" else 1 / constant),))
    if kind not in ("add", "subtract") or len(flows) < len(operands):
        raise Unsupported("a product or a quotient of two layers")
    width, guesses = max(flow.width for flow in flows), _guesses(flows)
    terms = [(f, sign) for f, sign in zip(flows, signs, strict=True) if f.width == width]
    terms = [(flow, sign) for flow, sign in terms if not flow.centring] or terms
    shifted = len(terms) < len(flows) or any(flow.shifted for flow in flows)
    total = terms[0][0]
    if terms[1:] or terms[0][1] < 0:
        weight = np.hstack([sign * identity(width) for _, sign in terms])
        joined = concatenated([replace(flow, shifted=False) for flow, _ in terms])
        total = replace(joined.then((Linear(weight),)), shape=total.shape)
    return replace(total, shifted=shifted, centring=False, guesses=guesses)


def concatenated(flows: list[Flow], axis: Any = -1) -> Flow:
    first = flows[0]
    for flow in flows:
        if flow.problem or flow.shifted or flow.stretched:
            raise Unsupported(flow.problem or "layers after a dueling head or a Lambda layer")
        if math.prod(flow.shape[:-1]) > 1 or not is_last_axis(axis, flow.shape):
            raise Unsupported(f"a concatenation of arrays of shape {flow.shape}")
    try:
        steps = side_by_side([flow.steps for flow in flows], first.n_inputs)
    except Unlike:
        raise Unsupported("branches that differ in their activations, and join again") from None
    shape = (*first.shape[:-1], sum(flow.width for flow in flows))
    return Flow(steps, shape, first.n_inputs, guesses=_guesses(flows))


def reduced(flow: Flow, axis: Any) -> Flow:
    """A mean or a maximum, which is of use only as the number that a dueling head subtracts."""
    if axis is not None and not is_last_axis(axis, flow.shape):
        raise Unsupported("a mean or a maximum over a batch")
    return replace(flow, shape=(1,), problem="a mean or a maximum outside a dueling head")


def limited(flow: Flow, low: Any, high: Any) -> Flow:
    return flow.then(clipped(spread(low, flow.shape), spread(high, flow.shape)))


def guessed_lambda(config: dict[str, Any], flows: list[Flow]) -> Flow:
    """Its code is never run. Two usual uses are known by their shapes and by the names in it."""
    name, code = quoted(config.get("name")), _code(config.get("function"))
    problem = f"the Lambda layer {name}, whose code is never run"
    flow = max(flows, key=lambda each: each.width)
    if _CENTRES.search(code) and flow.width > 1 and _is_linear(flow):
        if any(each.width > 1 for each in flows if each is not flow):
            raise Unsupported(problem)
        guess = f"The Lambda layer {name} is not run. Since it takes a mean or a maximum, it is "
        guess += "taken for a dueling head's, which leaves the best action to the advantages."
        if not flows[1:] and untupled(config.get("output_shape")) == [flow.width - 1] != [1]:
            flow = flow.then((Linear(identity(flow.width)[1:]),))  # keras-rl puts the value first.
        guesses = (*_guesses(flows), guess)
        return replace(flow, shifted=True, centring=not flows[1:], guesses=guesses)
    if not flows[1:] and flow.steps[-1:] == (Activation("Tanh"),):
        guess = f"The Lambda layer {name} is not run. Since it follows a last tanh, it is taken "
        guess += "to scale the action to its bounds. Check the agent's score."
        return replace(flow, stretched=True, guesses=(*flow.guesses, guess))
    raise Unsupported(problem)


def _is_linear(flow: Flow) -> bool:
    return bool(flow.steps) and isinstance(flow.steps[-1], Linear)


def _code(function: Any) -> bytes:
    """The marshalled code, only to search. Unmarshalling it is not safe."""
    while isinstance(function, dict | list) and function:
        if isinstance(function, list):
            function = function[0]
        else:
            function = next((function[k] for k in ("config", "code", "items") if k in function), "")
    try:
        return base64.b64decode(function.replace("\n", ""), validate=True)
    except (AttributeError, ValueError):
        return str(function).encode()  # Keras 1 and early Keras 2 keep it as it is.


def _guesses(flows: list[Flow]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(guess for flow in flows for guess in flow.guesses))
