"""An agent as JSON and plain arrays, which is how a project holds it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import check_widths
from .agent import Agent, Subject
from .black_box import BlackBoxAgent
from .function import FunctionAgent
from .network import Layer, NetworkAgent, Normalisation
from .onnx_graph import MAX_BATCH, OnnxAgent
from .pickles import reading

T = TypeVar("T")


def pack_agent(agent: Agent) -> tuple[dict[str, Any], dict[str, Array]]:
    """Strict JSON, and arrays by name. Of a function, only its path and name are kept."""
    record: dict[str, Any] = {"kind": agent.kind}
    arrays: dict[str, Array] = {}
    if isinstance(agent, NetworkAgent):
        normalisations = agent.normalisations
        record |= {"type": "network", "algorithm": agent.algorithm, "rescale": agent.rescale}
        record["layers"] = [[layer.activation, layer.parameter] for layer in agent.layers]
        for i, layer in enumerate(agent.layers):
            arrays |= {f"weight{i}": layer.weight, f"bias{i}": layer.bias}
        if agent.bounds is not None:
            arrays["bounds"] = agent.bounds
    elif isinstance(agent, FunctionAgent | OnnxAgent):
        normalisations = (agent.normalisation,) if agent.normalisation else ()
        record |= {key: getattr(agent, key) for key in ("n_features", "n_outputs", "first_action")}
        record["name"] = agent.name
        if isinstance(agent, FunctionAgent):
            record |= {"type": "function", "path": str(agent.path)}
        else:
            record |= {"type": "onnx", "output": agent.output_name, "batch": agent.batch}
            record |= {"state_shape": list(agent.state_shape), "takes_index": agent.takes_index}
            arrays["graph"] = np.frombuffer(agent.graph, np.uint8)
    else:
        raise ShaplineError(
            "A project cannot hold a function that exists only in this process. "
            "Put it in a file and load that as file.py:name, or export the rule as text."
        )
    record["limits"] = [None if math.isinf(step.limit) else step.limit for step in normalisations]
    for i, step in enumerate(normalisations):
        arrays |= {f"mean{i}": step.mean, f"deviation{i}": step.deviation}
    return record, arrays


def unpack_agent(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> Agent:
    """The agent that `pack_agent` described. Everything is checked, and nothing is run."""
    with reading("The project's agent"), np.errstate(all="ignore"):
        normalisations = tuple(
            Normalisation(
                _numbers(arrays[f"mean{i}"]),
                _numbers(arrays[f"deviation{i}"]),
                math.inf if limit is None else float(limit),
            )
            for i, limit in enumerate(record["limits"])
        )
        if record["type"] == "network":
            return _network(record, arrays, normalisations)
        return _black_box(record, arrays, normalisations)


def named_code(subject: Subject) -> tuple[str, ...]:
    """The Python that using the subject would run: its function, and its environment's."""
    agent, env = subject.agent, subject.environment
    function = (agent.reference,) if isinstance(agent, FunctionAgent) else ()
    return function + ((env.name,) if env and env.runs_code else ())


def _network(
    record: Mapping[str, Any],
    arrays: Mapping[str, Array],
    normalisations: tuple[Normalisation, ...],
) -> NetworkAgent:
    layers = tuple(
        Layer(
            _numbers(arrays[f"weight{i}"], np.float32),
            _numbers(arrays[f"bias{i}"], np.float32),
            activation,
            float(parameter),
        )
        for i, (activation, parameter) in enumerate(record["layers"])
    )
    bounds = _numbers(arrays["bounds"]) if "bounds" in arrays else None
    algorithm, rescale = _typed(record["algorithm"], str), _typed(record["rescale"], bool)
    return NetworkAgent(algorithm, record["kind"], layers, normalisations, bounds, rescale)


def _black_box(
    record: Mapping[str, Any],
    arrays: Mapping[str, Array],
    normalisations: tuple[Normalisation, ...],
) -> BlackBoxAgent:
    task: dict[str, Any] = {
        key: _typed(record[key], int) for key in ("n_features", "n_outputs", "first_action")
    }
    n_features, n_outputs = task["n_features"], task["n_outputs"]
    check_widths("The project's agent", n_features, n_outputs)
    if record["kind"] not in ("value", "continuous") or min(n_features, n_outputs) < 0:
        raise ValueError("the agent has no valid shape")
    if n_features and [len(step.mean) for step in normalisations] not in ([], [n_features]):
        raise ValueError("the normalisation does not fit")
    task |= {"kind": record["kind"], "normalisation": next(iter(normalisations), None)}
    name = _typed(record["name"], str)
    if record["type"] == "function":
        return FunctionAgent(Path(record["path"]), name, **task)
    if record["type"] != "onnx" or not 0 <= _typed(record["batch"], int) <= MAX_BATCH:
        raise ValueError("the agent has no valid type")
    return OnnxAgent(
        name,
        arrays["graph"].tobytes(),
        _typed(record["output"], str),
        record["batch"],
        tuple(_typed(length, int) for length in record["state_shape"]),
        _typed(record["takes_index"], bool),
        **task,
    )


def _numbers(array: Array, dtype: type = float) -> Array:
    if array.dtype.kind != "f":
        raise TypeError("an array does not hold floating-point numbers")
    return array.astype(dtype)


def _typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{kind.__name__} expected")
    return value
