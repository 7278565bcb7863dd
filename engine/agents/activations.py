"""torch.nn's activations by class name, at their default settings and as in evaluation mode."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


def _elu(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0.0)))


def _leaky(x: Array, slope: float) -> Array:
    return np.where(x > 0, x, slope * x)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _gelu(x: Array) -> Array:
    from scipy.special import ndtr

    return x * ndtr(x)


def _log_softmax(x: Array) -> Array:
    return x - np.logaddexp.reduce(x, axis=1, keepdims=True)


# Each takes a batch (m, width) and the layer's parameter, which only those after LogSoftmax use.
ACTIVATIONS: dict[str, Callable[[Array, float], Array]] = {
    "Identity": lambda x, _: x,
    "ReLU": lambda x, _: np.maximum(x, 0.0),
    "Tanh": lambda x, _: np.tanh(x),
    "ELU": lambda x, _: _elu(x),
    "CELU": lambda x, _: _elu(x),
    "SELU": lambda x, _: _SELU_SCALE * _elu(x, _SELU_ALPHA),
    "GELU": lambda x, _: _gelu(x),
    "LeakyReLU": lambda x, _: _leaky(x, 0.01),
    "RReLU": lambda x, _: _leaky(x, (1 / 8 + 1 / 3) / 2),
    "ReLU6": lambda x, _: x.clip(0.0, 6.0),
    "SiLU": lambda x, _: x * _sigmoid(x),
    "Mish": lambda x, _: x * np.tanh(np.logaddexp(0.0, x)),
    "Sigmoid": lambda x, _: _sigmoid(x),
    "LogSigmoid": lambda x, _: -np.logaddexp(0.0, -x),
    "Softplus": lambda x, _: np.logaddexp(0.0, x),
    "Softsign": lambda x, _: x / (1 + np.abs(x)),
    "Softshrink": lambda x, _: x - x.clip(-0.5, 0.5),
    "Hardshrink": lambda x, _: np.where(np.abs(x) > 0.5, x, 0.0),
    "Tanhshrink": lambda x, _: x - np.tanh(x),
    "Hardtanh": lambda x, _: x.clip(-1.0, 1.0),
    "Hardsigmoid": lambda x, _: (x / 6 + 0.5).clip(0.0, 1.0),
    "Hardswish": lambda x, _: x * (x / 6 + 0.5).clip(0.0, 1.0),
    "Softmax": lambda x, _: np.exp(_log_softmax(x)),
    "Softmin": lambda x, _: np.exp(_log_softmax(-x)),
    "LogSoftmax": lambda x, _: _log_softmax(x),
    "PReLU": _leaky,
    # Not torch's: how SAC and TQC end with gSDE, a Hardtanh at ±clip_mean and then a Tanh.
    "ClippedTanh": lambda x, limit: np.tanh(x.clip(-limit, limit)),
    # ELU with another alpha than 1, and GELU with approximate="tanh".
    "AlphaELU": _elu,
    "TanhGELU": lambda x, _: x * _sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)),
    # A softmax over each action's atoms, in a distributional head.
    "AtomSoftmax": lambda x, n: np.exp(_log_softmax(x.reshape(-1, int(n)))).reshape(x.shape),
}
