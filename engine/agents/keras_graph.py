"""A Keras model's configuration, traced from its inputs to each of its outputs.

Keras 2 and 3 write the calls of a Functional model in different ways, and an .h5 file and a
.keras file lay out its weights in different ways.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import check_weights, check_widths, over_limit
from .branches import identity
from .hdf5 import Contents
from .keras_flows import Flow, arithmetic, concatenated, guessed_lambda, limited, reduced
from .keras_layers import Unsupported, activation, is_built_in, layer_steps, untupled
from .spaces import image_refusal
from .steps import Linear
from .wrapping import quoted

MODELS = ("Sequential", "Functional", "Model")
_MAX_CALLS = 1000
_RECURRENT = re.compile(r"LSTM|GRU|RNN|Bidirectional")
# TensorFlow's names for operations, in lower case, where they differ from Keras 3's.
_OPERATIONS = {
    **{"addv2": "add", "sub": "subtract", "mul": "multiply", "concat": "concatenate"},
    **dict.fromkeys(["truediv", "truedivide", "realdiv"], "divide"),
    **{"reducemean": "mean", "reducemax": "max", "amax": "max", "clipbyvalue": "clip"},
}
_PLAIN_FUNCTIONS = ("relu", "tanh", "sigmoid", "softmax", "softplus", "silu", "swish")

Layer = dict[str, Any]


@dataclass(frozen=True)
class _Tensor:
    """The output of a layer's call, as another layer's configuration refers to it."""

    layer: str
    call: int
    output: int


class Tracer:
    """``inputs`` has the name and width of each input that an output depends on, once traced."""

    def __init__(self, contents: Contents, name: str, keras_2: bool) -> None:
        self._contents, self._name, self._keras_2 = contents, name, keras_2
        self._calls = self._n_weights = 0
        self.inputs: dict[str, int] = {}

    def outputs(self, model: Layer) -> dict[str, Flow]:
        """Several inputs are taken as one vector, in their order."""
        shapes = _input_shapes(model)
        for shape in shapes.values():
            if len(shape) == 3 and None not in shape and sorted(shape)[1] >= 32:
                raise image_refusal(self._name, "")
        if recurrent := next(filter(_RECURRENT.search, _kinds(model)), None):
            raise ShaplineError(
                f"{self._name} is recurrent: it has a {quoted(recurrent)} layer. A rule reads only "
                "the present state, so it cannot stand for this agent."
            )
        if any(None in shape for shape in shapes.values()):
            raise Unsupported("an input of no fixed size")
        first = next(each for each in _layers(model) if each["class_name"] != "InputLayer")
        if first["class_name"] == "Embedding" and [*map(math.prod, shapes.values())] == [1]:
            shapes = dict.fromkeys(shapes, (first["config"]["input_dim"],))  # The state, one-hot.
        self.inputs = {name: math.prod(shape) for name, shape in shapes.items()}
        total, start, flows = sum(self.inputs.values()), 0, {}
        check_widths(self._name, total)
        for name, shape in shapes.items():
            rows = slice(start, start := start + self.inputs[name])
            steps = (Linear(identity(total)[rows]),) if len(shapes) > 1 else ()
            flows[name] = Flow(steps, shape, total)
        return self._model(model, flows, ())

    def _model(
        self, model: Layer, inputs: dict[str, Flow], path: tuple[Any, ...]
    ) -> dict[str, Flow]:
        layers = _layers(model)
        places = {_name(each): (*path, (_name(each), key)) for each, key in _with_keys(layers)}
        if model["class_name"] == "Sequential":
            (flow,) = inputs.values()
            for layer in layers:
                if layer["class_name"] != "InputLayer":
                    (flow,) = self._call(layer, [flow], {}, places[_name(layer)])
            return {_name(layers[-1]): flow}
        by_name = {_name(layer): layer for layer in layers}
        known = {(name, 0): [flow] for name, flow in inputs.items()}

        def value(item: Any) -> Any:
            if isinstance(item, list):
                return [value(each) for each in item]
            if not isinstance(item, _Tensor):
                return item
            layer = by_name[item.layer]
            calls = layer["inbound_nodes"]
            # A model's own inputs count as its first call in some versions, and not in others.
            call = item.call if len(calls) > 1 else 0
            if (item.layer, call) not in known:
                if len(calls) > 1 and layer["class_name"] in MODELS:
                    raise Unsupported("an inner model that it calls more than once")
                given, options = _arguments(calls[call])
                options = {key: value(option) for key, option in options.items()}
                known[item.layer, call] = self._call(
                    layer, value(given), options, places[item.layer]
                )
            return known[item.layer, call][item.output]

        return {each.layer: value(each) for each in _tensors(model["config"]["output_layers"])}

    def _call(
        self, layer: Layer, given: list[Any], options: dict[str, Any], path: tuple[Any, ...]
    ) -> list[Flow]:
        """A layer that cannot be traced matters only if the actor depends on it."""
        self._calls += 1
        if self._calls > _MAX_CALLS:
            excess = over_limit(self._calls, "layers", _MAX_CALLS, partial=True)
            raise ShaplineError(f"{self._name} has {excess}.")
        given = [part for each in given for part in (each if _has_flows(each) else [each])]
        flows = [each for each in (*given, *options.values()) if isinstance(each, Flow)]
        if layer["class_name"] in MODELS:
            inputs = dict(zip(_input_names(layer), flows, strict=True))
            return list(self._model(layer, inputs, path).values())
        widest = max(flows, key=lambda flow: flow.width)
        try:
            flow = self._layer(layer, given, options, flows, path)
        except Unsupported as error:
            units = layer["config"].get("units")
            shape = (units,) if isinstance(units, int) else widest.shape
            return [replace(widest, shape=shape, problem=widest.problem or str(error))]
        old = {id(step) for each in flows for step in each.steps}
        new = [step for step in flow.steps if isinstance(step, Linear) and id(step) not in old]
        self._n_weights += sum(step.weight.size for step in new)
        check_weights(self._name, self._n_weights)
        return [flow]

    def _layer(
        self,
        layer: Layer,
        given: list[Any],
        options: dict[str, Any],
        flows: list[Flow],
        path: tuple[Any, ...],
    ) -> Flow:
        kind, config, flow = layer["class_name"], layer["config"], flows[0]
        if not is_built_in(layer):
            raise Unsupported(f"a layer of its owner's own class, {quoted(kind)}")
        if kind == "Lambda":
            return guessed_lambda(config, flows)
        if kind == "TensorFlowOpLayer":
            for place, constant in sorted((config.get("constants") or {}).items()):
                given.insert(int(place), constant)
        name = config.get("function") or config.get("node_def", {}).get("op") or kind
        name = name.rpartition(".")[2].replace("_", "").lower()
        operands = given + [v for k, v in options.items() if k not in ("name", "mask", "training")]
        settings = config | options
        match _OPERATIONS.get(name, name):
            case "add" | "subtract" | "multiply" | "divide" as operation:
                return arithmetic(operation, operands)
            case "concatenate":
                return concatenated(flows, settings.get("axis", -1))
            case "mean" | "max":
                return reduced(flow, given[1] if given[1:] else settings.get("axis"))
            case "clip":
                ends = [v for end in ("min", "max") for k, v in settings.items() if k.endswith(end)]
                return limited(flow, *(given[1:] + ends)[:2])
            case "flatten" if len(flow.shape) < 2 or config.get("data_format") != "channels_first":
                return replace(flow, shape=(flow.width,))
            case "reshape" if kind == "Reshape" and "target_shape" in config:
                shape = (
                    np.broadcast_to(0, flow.width).reshape(untupled(config["target_shape"])).shape
                )
                return replace(flow, shape=shape)
            case "expanddims" | "squeeze" if flow.width == 1:
                return flow
            case "embedding" if not flow.steps and flow.width == config["input_dim"]:
                return flow.then((Linear(self._weights(path)[0].T),))
        if flows[1:] or options.get("training"):
            raise Unsupported(f"the layer {quoted(_name(layer))} ({quoted(kind)}), so called")
        if name in _PLAIN_FUNCTIONS and kind not in ("ReLU", "Softmax"):
            return flow.then(activation(name, self._keras_2))
        return flow.then(layer_steps(kind, config, self._weights(path), flow.shape, self._keras_2))

    def _weights(self, path: tuple[tuple[str, str], ...]) -> list[Array]:
        """``path`` has the name and the key of the layer, after those of the models around it."""
        arrays, attributes = self._contents
        if "model_weights" in attributes:
            group = f"model_weights/{path[0][0]}"
            names = attributes.get(group, {}).get("weight_names", [])
            own = [name for name in names if not path[1:] or path[-1][0] in name.split("/")[-2:-1]]
            return [arrays[f"{group}/{name}"] for name in own]
        for holder in ("layers", "_layer_checkpoint_dependencies"):  # The last is Keras 2.13's.
            group = "/".join(f"{holder}/{key}" for _, key in path)
            if found := [p for i in range(8) if (p := f"{group}/vars/{i}") in arrays]:
                return [arrays[each] for each in found]
        return []


def _layers(model: Layer) -> list[Layer]:
    config = model["config"]
    return config if isinstance(config, list) else config["layers"]  # A list before Keras 2.2.3.


def _name(layer: Layer) -> str:
    return layer.get("name") or layer["config"]["name"]


def _kinds(model: Layer) -> Iterator[str]:
    for layer in _layers(model):
        yield from _kinds(layer) if layer["class_name"] in MODELS else [layer["class_name"]]


def _with_keys(layers: list[Layer]) -> Iterator[tuple[Layer, str]]:
    """A .keras file keeps a layer's weights under its class in snake case, and a count."""
    seen: Counter[str] = Counter()
    for layer in layers:
        words = re.sub("(.)([A-Z][a-z]+)", r"\1_\2", layer["class_name"])
        key = re.sub("([a-z])([A-Z])", r"\1_\2", words).lower()
        yield layer, f"{key}_{seen[key]}" if seen[key] else key
        seen[key] += 1


def _input_names(model: Layer) -> list[str]:
    if model["class_name"] == "Sequential":
        return ["input"]
    return [each.layer for each in _tensors(model["config"]["input_layers"])]


def _input_shapes(model: Layer) -> dict[str, tuple[Any, ...]]:
    """For one state. An input that only a loss reads, such as the advantage, is left out."""

    def shape(*configs: Any) -> tuple[Any, ...]:
        keys = ("batch_shape", "batch_input_shape", "build_input_shape")
        stated = [c[key] for c in configs if isinstance(c, dict) for key in keys if c.get(key)]
        if not stated:
            raise Unsupported("no input shape: it was saved before it was built")
        return tuple(untupled(stated[0])[1:]) or (1,)

    layers = _layers(model)
    if model["class_name"] == "Sequential":
        return {"input": shape(layers[0]["config"], model["config"])}
    by_name = {_name(layer): layer for layer in layers}
    wanted, used = [each.layer for each in _tensors(model["config"]["output_layers"])], set()
    while wanted:
        if (name := wanted.pop()) not in used:
            used.add(name)
            wanted += [each.layer for each in _tensors(by_name[name]["inbound_nodes"])]
    return {name: shape(by_name[name]["config"]) for name in _input_names(model) if name in used}


def _has_flows(item: Any) -> bool:
    return isinstance(item, list) and any(isinstance(each, Flow) for each in item)


def _parsed(item: Any) -> Any:
    """With a `_Tensor` for each reference to a layer's output."""
    match item:
        case {"class_name": "__keras_tensor__", "config": {"keras_history": history}}:
            return _parsed(history)
        case {"class_name": "__tuple__"}:
            return _parsed(untupled(item))
        case ["_CONSTANT_VALUE", _, constant, *_]:
            return constant
        case [str(layer), int(call), int(output), *_]:
            return _Tensor(layer, call, output)
        case list():
            return [_parsed(each) for each in item]
    return item


def _tensors(item: Any) -> Iterator[_Tensor]:
    """At any depth, those among the keyword arguments of a call in Keras 2 too."""
    parsed = _parsed(item) if not isinstance(item, list) or _is_reference(item) else item
    if isinstance(parsed, _Tensor):
        yield parsed
    inner = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    for each in () if isinstance(item, dict) and isinstance(parsed, _Tensor) else inner:
        yield from _tensors(each)


def _is_reference(item: list[Any]) -> bool:
    return bool(item) and isinstance(item[0], str)


def _arguments(call: Any) -> tuple[list[Any], dict[str, Any]]:
    """A call's positional and keyword arguments."""
    if isinstance(call, dict) and "args" in call:
        given, options = call["args"], call.get("kwargs", {})
    else:  # Keras 2 repeats the keywords after each input, and does not nest an only input.
        given = [call] if _is_reference(call) else call
        options = next((each for each in given[0][3:] if isinstance(each, dict)), {})
    return [_parsed(each) for each in given], {k: _parsed(v) for k, v in options.items()}
