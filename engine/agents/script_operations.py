"""What each of TorchScript's operators does to the observation, as steps of a network."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.limits import MAX_FEATURES
from .activations import ACTIVATIONS
from .blocks import Unaccounted, convolutional, recurrent
from .steps import Activation, Linear, Scale, Step, batch_norm, layer_norm, selection
from .wrapping import quoted

_MAX_STEPS = 1000
_PLAIN = {name.lower(): name for name in ACTIVATIONS} | {"log_softmax": "LogSoftmax"}
_UNCHANGED = {"detach", "clone", "contiguous", "flatten", "cpu", "type_as", "squeeze", "unsqueeze"}
_FLOATS = (5, 6, 7)  # torch's numbers for half, float and double.
_WHOLE_SLICE = ((None, 0), (None, 2**63 - 1), (1,))  # Its start, end and step.
_MOST_PARTS = 8
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"sqrt": np.sqrt, "exp": np.exp, "neg": np.negative, "reciprocal": np.reciprocal},
}
_TESTS: dict[str, Callable[..., bool]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{"__is__": operator.is_, "__isnot__": operator.is_not, "__not__": operator.not_},
}


@dataclass(frozen=True)
class Unknown:
    """``cause`` names what was not understood."""

    cause: str


@dataclass(frozen=True)
class _Level(Unknown):
    """One number for each state. Adding it to every score leaves the best action as it was."""


@dataclass(frozen=True)
class _Rows(Unknown):
    """Each state's entries, cut into rows. Only the choice of one row is understood."""

    rows: tuple["Flow | Unknown", ...]


@dataclass(eq=False)
class Flow:
    """The observation after some steps. With ``only_ranks``, only the highest entry is right."""

    steps: tuple[Step, ...] = ()
    only_ranks: bool = False

    @property
    def width(self) -> int:
        """0 until a linear step tells."""
        return next((len(s.weight) for s in self.steps[::-1] if isinstance(s, Linear)), 0)

    def then(self, *steps: Step) -> "Flow | Unknown":
        if self.only_ranks or len(self.steps) > _MAX_STEPS:
            return Unknown("steps after the choice of an action")
        return Flow(self.steps + steps)


def operate(name: str, values: list[Any], named: dict[str, Any]) -> Any:
    """The result of torch.NAME. One that works in place changes its first argument."""
    if name.startswith(("lstm", "gru", "rnn_")):
        raise recurrent(name)
    if name.lstrip("_").startswith("conv"):
        raise convolutional(name)
    in_place = name.endswith("_") and not name.endswith("__")
    result = _result(name[:-1] if in_place else name, values, named)
    if in_place and values and not isinstance(values[0], Unknown):
        if isinstance(values[0], np.ndarray):
            raise recurrent(f"it changes a stored tensor by {name}")
        if not (isinstance(values[0], Flow) and isinstance(result, Flow)):
            raise Unaccounted(f"holds TorchScript that changes a tensor by {quoted(name)}")
        values[0].steps, values[0].only_ranks = result.steps, result.only_ranks
        return values[0]
    return result


def _is_number(value: Any) -> bool:
    return isinstance(value, np.ndarray | int | float)


def _row(value: Any) -> Any:
    """A constant as one number, or as one for each entry of a row."""
    numbers = np.asarray(value, float)
    if numbers.size != (numbers.shape[-1] if numbers.ndim else 1):
        raise Unaccounted("holds TorchScript that spreads a state over a matrix")
    return numbers.ravel()


def _result(name: str, values: list[Any], named: dict[str, Any]) -> Any:
    first = values[0] if values else None
    if name in _TESTS and not any(isinstance(value, Unknown) for value in values):
        is_plain = all(isinstance(value, int | float | str) for value in values)
        return _TESTS[name](*values) if is_plain or name.startswith("__is") else Unknown(name)
    if name == "broadcast_tensors":
        return first
    is_inert = name in ("dropout", "alpha_dropout", "feature_dropout")
    types = [value for value in (*values[1:3], named.get("dtype")) if type(value) is int]
    if name in _UNCHANGED or is_inert or (name == "to" and all(t in _FLOATS for t in types)):
        return first
    if name in ("view", "reshape") and isinstance(values[1], list) and len(values[1]) <= 2:
        last = values[1][-1]
        keeps_rows = isinstance(first, Flow) and (not first.width or last in (-1, first.width))
        return first if keeps_rows else Unknown(name)
    if name in ("add", "sub", "mul", "div") and any(isinstance(value, Flow) for value in values):
        is_plain = len(values) == 2 or values[2:] == [1]
        return (
            _combined(name, *values[:2])
            if is_plain and named in ({}, {"alpha": 1})
            else Unknown(name)
        )
    if name == "select" and isinstance(first, _Rows) and values[1] in (1, -2):
        return first.rows[values[2]]
    if name == "addmm" and isinstance(values[1], Flow) and set(named.values()) <= {1}:
        name, values, first = "linear", [values[1], np.transpose(values[2]), first], values[1]
    if isinstance(first, Flow):
        unknown = next((value for value in values if isinstance(value, Unknown)), None)
        return unknown or _applied(name, first, values[1:], named)
    if unknown := next((value for value in values if isinstance(value, Unknown)), None):
        return Unknown(unknown.cause)
    return _constant(name, values, named)


def _constant(name: str, values: list[Any], named: dict[str, Any]) -> Any:
    match name, values:
        case "tensor", [list() | float() | int() as numbers] if np.size(numbers) <= MAX_FEATURES:
            return np.array(numbers, float)
        case "t", [np.ndarray() as matrix]:
            return matrix.T
        case "expand_as", [np.ndarray() as row, Flow()]:
            return row
    operation = _ARITHMETIC.get(name)
    if isinstance(operation, np.ufunc) and len(values) == operation.nin and not named:
        is_row = all(_is_number(v) and np.size(v) <= MAX_FEATURES for v in values)
        return operation(*map(_row, values)) if is_row else Unknown(name)
    return Unknown(name)


def _combined(name: str, left: Any, right: Any) -> Any:
    if name in ("add", "mul") and not (isinstance(left, Flow) and left.width != 1):
        left, right = (right, left) if isinstance(right, Flow) else (left, right)
    if name == "sub" and _is_number(left):
        return right.then(Scale(-1.0, _row(left)))
    if not isinstance(left, Flow):
        return left if isinstance(left, Unknown) else Unknown(name)
    if _is_number(right):
        number = _row(right)
        scales = {"add": (1.0, number), "sub": (1.0, -number), "mul": (number, 0.0)}
        return left.then(Scale(*scales.get(name) or (1 / number, 0.0)))
    is_level = isinstance(right, _Level) or (isinstance(right, Flow) and right.width == 1)
    if is_level and left.width > 1 and name in ("add", "sub"):  # A dueling head
        return replace(left, only_ranks=True)
    return Unknown(right.cause if isinstance(right, Unknown) else f"{name} of two branches")


def _applied(name: str, flow: Flow, rest: list[Any], named: dict[str, Any]) -> Any:
    match name, rest:
        case "dim", []:
            return 2
        case "linear", [np.ndarray(ndim=2) as weight, *bias]:
            return flow.then(Linear(weight, 0.0 if not bias or bias[0] is None else bias[0]))
        case "matmul" | "mm", [np.ndarray(ndim=2) as weight]:
            return flow.then(Linear(weight.T))
        case "layer_norm", [[_], *given]:
            defaults: list[Any] = [None, None, 1e-5]
            gain, shift, epsilon = (given + defaults[len(given) :])[:3]
            return flow.then(*layer_norm(*_affine(gain, shift), epsilon))
        case "batch_norm", [gain, shift, np.ndarray() as mean, variance, False, _, epsilon, *_]:
            return flow.then(batch_norm(mean, variance, *_affine(gain, shift), epsilon))
        case "clamp" | "clip" | "hardtanh", [low, high] if _is_number(low) and _is_number(high):
            middle, half = (_row(high) + _row(low)) / 2, (_row(high) - _row(low)) / 2
            inward = Scale(1 / half, -middle / half)
            return flow.then(inward, Activation("Hardtanh"), Scale(half, middle))
        case "leaky_relu", [float() as slope]:
            return flow.then(
                Activation("LeakyReLU") if slope == 0.01 else Activation("PReLU", slope)
            )
        case "leaky_relu", []:
            return flow.then(Activation("LeakyReLU"))
        case "prelu", [np.ndarray(size=1) as slope]:
            return flow.then(Activation("PReLU", slope.item()))
        case "elu", [int() | float() as alpha]:
            return flow.then(Activation("ELU") if alpha == 1 else Activation("AlphaELU", alpha))
        case "gelu", [] if named:
            return flow.then(Activation("GELU" if named["approximate"] == "none" else "TanhGELU"))
        case "softmax" | "log_softmax", [1 | -1] | [1 | -1, None]:
            return flow if flow.only_ranks else flow.then(Activation(_PLAIN[name]))
        case "slice", _ if all(map(operator.contains, _WHOLE_SLICE, rest[1:])) and not named:
            return flow
        case "slice", [1 | -1, start, *ends] if flow.width and not named:
            return flow.then(selection(flow.width, slice(start, *(ends or [None]))))
        case "chunk", [int() as count, 1 | -1] if parts := _parts(flow, count):
            return list(parts)
        case "unflatten", [1 | -1, [int() as count, int()]] if parts := _parts(flow, count):
            return _Rows(name, parts)
        case "argmax", [] | [1 | -1, *_]:
            return replace(flow, only_ranks=True)
        case "mean" | "logsumexp" | "amax", _:
            return _Level(name)
        case _, [] if name in _PLAIN and not named:
            return flow.then(Activation(_PLAIN[name]))
    return Unknown(name)


def _parts(flow: Flow, count: int) -> tuple[Flow | Unknown, ...]:
    """Of equal width, such as a Gaussian's means and its deviations."""
    if not (flow.width and 0 < count <= _MOST_PARTS) or flow.width % count:
        return ()
    size = flow.width // count
    spans = (slice(start, start + size) for start in range(0, flow.width, size))
    return tuple(flow.then(selection(flow.width, span)) for span in spans)


def _affine(gain: Any, shift: Any) -> tuple[Any, Any]:
    return 1.0 if gain is None else gain, 0.0 if shift is None else shift
