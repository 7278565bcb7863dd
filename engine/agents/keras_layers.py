"""Keras's layers of one input, as steps. The defaults are those of Keras 2 and 3 alike."""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from .branches import Chain, identity
from .steps import Activation, Linear, Scale, batch_norm, layer_norm
from .wrapping import quoted

# They change nothing outside training.
_IDLE = (
    "ActivityRegularization",
    "AlphaDropout",
    "Dropout",
    "GaussianDropout",
    "GaussianNoise",
    "Identity",
)
_ACTIVATIONS = {
    "celu": Activation("CELU"),
    "elu": Activation("ELU"),
    "gelu": Activation("GELU"),
    "hardsilu": Activation("Hardswish"),
    "hardswish": Activation("Hardswish"),
    "hardtanh": Activation("Hardtanh"),
    "leakyrelu": Activation("PReLU", 0.2),
    "logsigmoid": Activation("LogSigmoid"),
    "logsoftmax": Activation("LogSoftmax"),
    "mish": Activation("Mish"),
    "relu": Activation("ReLU"),
    "relu6": Activation("ReLU6"),
    "selu": Activation("SELU"),
    "sigmoid": Activation("Sigmoid"),
    "silu": Activation("SiLU"),
    "softmax": Activation("Softmax"),
    "softplus": Activation("Softplus"),
    "softsign": Activation("Softsign"),
    "swish": Activation("SiLU"),
    "tanh": Activation("Tanh"),
    "tanhshrink": Activation("Tanhshrink"),
}
_EPSILON = 1e-7  # keras.backend.epsilon()


class Unsupported(Exception):
    """Its text follows "a Keras model with"."""


def is_built_in(layer: dict[str, Any]) -> bool:
    """An owner's class may have the name of one of Keras's. An .h5 file has no modules."""
    return (layer.get("module") or "keras").startswith(("keras", "tf_keras", "tensorflow"))


def layer_steps(
    kind: str, config: dict[str, Any], weights: list[Array], shape: tuple[int, ...], keras_2: bool
) -> Chain:
    """``shape`` is that of one state's input, which the steps take flattened."""
    if kind in _IDLE:
        return ()
    if kind in ("Dense", "LayerNormalization", "Softmax") and math.prod(shape[:-1]) > 1:
        raise Unsupported(f"a {kind} layer over the rows of an array of shape {shape}")
    match kind:
        case "Dense":
            kernel, *bias = _counted(weights, 1 + config.get("use_bias", config.get("bias", True)))
            if kernel.shape != (shape[-1], config.get("units") or config["output_dim"]):
                raise ValueError("a layer's weights are not of the shape in its configuration")
            return Linear(kernel.T, *bias), *activation(config.get("activation"), keras_2)
        case "Activation":
            return activation(config["activation"], keras_2)
        case "Softmax" if is_last_axis(config.get("axis", -1), shape):
            return activation("softmax", keras_2)
        case "ReLU" if not config.get("threshold"):
            slope, limit = config.get("negative_slope"), config.get("max_value")
            if not (slope and limit):
                leaky = Activation("PReLU", slope) if slope else Activation("ReLU")
                return clipped(0, limit) if limit else (leaky,)
        case "LeakyReLU":
            return (Activation("PReLU", config.get("negative_slope", config.get("alpha", 0.3))),)
        case "ELU":
            return (Activation("AlphaELU", config.get("alpha", 1.0)),)
        case "PReLU":
            same, slopes = identity(math.prod(shape)), spread(_counted(weights, 1)[0], shape)
            apart, joined = np.vstack([same, -same]), np.hstack([same, -same * slopes])
            return Linear(apart), Activation("ReLU"), Linear(joined)
        case "Rescaling":
            return (Scale(spread(config["scale"], shape), spread(config.get("offset", 0), shape)),)
        case "Normalization" if config.get("axis") is None or is_last_axis(config["axis"], shape):
            given = [config.get("mean"), config.get("variance")]
            statistics = _counted(weights, 3)[:2] if given[0] is None else given
            mean, variance = (spread(each, shape) for each in statistics)
            deviation = np.maximum(np.sqrt(variance), _EPSILON)
            inverse = config.get("invert")
            return (Scale(deviation, mean) if inverse else Scale(1 / deviation, -mean / deviation),)
        case "BatchNormalization" if is_last_axis(config.get("axis", -1), shape):
            gain, shift, mean, variance = _gain_and_shift(config, weights, 2, shape)
            return (batch_norm(mean, variance, gain, shift, config["epsilon"]),)
        case "LayerNormalization" if is_last_axis(config.get("axis", -1), shape):
            if not config.get("rms_scaling"):
                gain, shift = _gain_and_shift(config, weights, 0, shape)
                return tuple(layer_norm(gain, shift, config["epsilon"]))
    raise Unsupported(f"the layer {quoted(config.get('name'))} ({quoted(kind)})")


def activation(given: Any, keras_2: bool) -> Chain:
    """For a name, or for a function or a layer as Keras serialises it."""
    if isinstance(given, dict):
        if is_built_in(given) and given["class_name"] in ("ELU", "LeakyReLU", "ReLU", "Softmax"):
            return layer_steps(given["class_name"], given["config"], [], (1,), keras_2)
        is_function = given["class_name"] == "function" and is_built_in(given)
        name = given["config"] if is_function else f"{given['class_name']} of its owner's"
    else:
        name = given or "linear"
    key = name.removesuffix("_v2").replace("_", "").lower()
    if key in ("linear", "identity"):
        return ()
    if key == "hardsigmoid":
        return Scale(0.2 if keras_2 else 1 / 6, 0.5), *clipped(0, 1)
    if key not in _ACTIVATIONS or name == "LeakyReLU":  # That layer's slope is not stored.
        raise Unsupported(f"the activation {quoted(name)}")
    return (_ACTIVATIONS[key],)


def clipped(low: Array | float, high: Array | float) -> Chain:
    half, middle = (high - low) / 2, (high + low) / 2
    return Scale(1 / half, -middle / half), Activation("Hardtanh"), Scale(half, middle)


def untupled(item: Any) -> Any:
    """A list for a tuple, as Keras 2 or 3 writes one in JSON."""
    if isinstance(item, dict) and item.get("class_name") == "__tuple__":
        return item["items"] if "items" in item else item["config"]["value"]
    return item


def is_last_axis(axis: Any, shape: tuple[int, ...]) -> bool:
    return np.ravel(untupled(axis)).tolist() in ([-1], [len(shape)])


def spread(constant: Any, shape: tuple[int, ...]) -> Array:
    """A constant of a configuration, for each entry of a flattened state."""
    if isinstance(constant := untupled(constant), dict):
        constant = constant["config"]["value"] if "config" in constant else constant["value"]
    return np.broadcast_to(np.asarray(constant, float), (1, *shape)).ravel()


def _gain_and_shift(
    config: dict[str, Any], weights: list[Array], others: int, shape: tuple[int, ...]
) -> list[Array]:
    has_gain, has_shift = config.get("scale", True), config.get("center", True)
    rest = _counted(weights, has_gain + has_shift + others)
    gain, shift = rest.pop(0) if has_gain else 1, rest.pop(0) if has_shift else 0
    return [spread(each, shape) for each in (gain, shift, *rest)]


def _counted(weights: list[Array], count: int) -> list[Array]:
    if len(weights) != count:
        raise Unsupported(f"a layer that has {len(weights)} arrays of weights, and not {count}")
    return list(weights)
