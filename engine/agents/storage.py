"""An agent as JSON and plain arrays, which is how a project holds it. The types are the schema.

Whatever version 1 of the project format lacks has a default, so its descriptions read as they are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..logs.log import Columns, LeftOut, Log
from ..rules.parse import parse_rule
from ..rules.text import format_rule
from ..tasks.stored import StoredTask
from ..tasks.task import Task
from .agent import Agent, LoadedAgent
from .black_box import BlackBoxAgent
from .description import Kind, kind_of
from .function import FunctionAgent
from .log_agent import LogAgent
from .network import Layer, NetworkAgent
from .normalisation import WHOLE, Normalisation
from .onnx_graph import MAX_BATCH, Ending, OnnxAgent, Port
from .pickles import reading
from .rule_agent import RuleAgent
from .stacked import StackedAgent
from .table import TableAgent
from .table_layouts import Table

_Shape = tuple[Annotated[int, msgspec.Meta(ge=-1, le=MAX_BATCH)], ...]


class _Stored(msgspec.Struct, tag_field="type", omit_defaults=True, kw_only=True):
    """``limits`` has each normalisation's. Null is none, or one for each input among the arrays."""

    limits: tuple[float | None, ...]
    per_frame: tuple[int, ...] = ()


class _Network(_Stored, tag="network", kw_only=True):
    """``layers`` has each one's activation, and its parameter. ``epsilons`` has each one's too."""

    algorithm: str
    kind: Kind
    layers: Annotated[tuple[tuple[str, float], ...], msgspec.Meta(min_length=1)]
    rescale: bool
    flat_input: bool = True
    any_actions: bool = False
    from_zero: bool = False
    epsilons: tuple[float | None, ...] = ()


class _Table(_Stored, tag="tabular", kw_only=True):
    name: str
    titles: tuple[str, ...] = ()


class _BlackBox(_Stored, kw_only=True):
    """``keys`` has that of each normalisation."""

    name: str
    keys: tuple[str, ...] = (WHOLE,)


class _Function(_BlackBox, tag="function", kw_only=True):
    path: str


class _Onnx(_BlackBox, tag="onnx", kw_only=True):
    """Version 1 has the ``state_shape`` of its single input in place of ``ports``."""

    output: str
    batch: Annotated[int, msgspec.Meta(ge=0, le=MAX_BATCH)]
    ports: tuple[tuple[str, _Shape], ...] = ()
    state_shape: _Shape = ()
    ending: Ending = "none"


class _Stacked(_Stored, tag="stacked", kw_only=True):
    """``inner`` describes the agent behind the stack, whose own ``task`` this is."""

    inner: dict[str, Any]
    task: StoredTask


class _Rule(_Stored, tag="rule", kw_only=True):
    text: str


class _Log(_Stored, tag="log", kw_only=True):
    period: Annotated[float, msgspec.Meta(gt=0)] | None
    columns: Columns
    sources: tuple[str, ...]
    dated: bool
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    environment: str


_LOG_ARRAYS = ("states", "actions", "lengths", "times", "run_sources")
_LOG_FIELDS = ("period", "columns", "sources", "dated", "left_out", "notes", "environment")


def pack_agent(agent: Agent) -> tuple[dict[str, Any], dict[str, Array]]:
    """Strict JSON, and arrays by name. Of a function, only its path and name are kept."""
    arrays: dict[str, Array] = {}
    stored: _Stored
    if isinstance(agent, NetworkAgent):
        epsilons = tuple(layer.epsilon for layer in agent.layers)
        stored = _Network(
            limits=_pack_normalisations(agent.normalisations, arrays),
            algorithm=agent.algorithm,
            kind=kind_of(agent),
            layers=tuple((layer.activation, float(layer.parameter)) for layer in agent.layers),
            rescale=agent.rescale,
            flat_input=agent.flat_input,
            any_actions=agent.any_actions,
            from_zero=agent.from_zero,
            epsilons=epsilons if any(epsilons) else (),
        )
        for i, layer in enumerate(agent.layers):
            arrays |= {f"weight{i}": layer.weight, f"bias{i}": layer.bias}
        if agent.bounds is not None:
            arrays["bounds"] = agent.bounds
    elif isinstance(agent, StackedAgent):
        inner, arrays = pack_agent(agent.inner)
        stored = _Stacked(limits=(), inner=inner, task=StoredTask.of(agent.inner.task))
        arrays |= {"order": agent.order} | ({} if agent.zeros is None else {"zeros": agent.zeros})
    elif isinstance(agent, RuleAgent):
        stored = _Rule(limits=(), text=format_rule(agent.rule))
    elif isinstance(agent, LogAgent):
        kept = agent.shortened()
        stored = _Log(limits=(), **{name: getattr(kept.log, name) for name in _LOG_FIELDS})
        arrays = {name: getattr(kept.log, name) for name in _LOG_ARRAYS}
        arrays |= {"roles": kept.roles, "ranges": kept.ranges}
    elif isinstance(agent, TableAgent):
        table = agent.table
        stored = _Table(limits=(), name=table.name, titles=table.titles)
        arrays = {"values": table.values} | ({} if table.keys is None else {"keys": table.keys})
    elif isinstance(agent, FunctionAgent | OnnxAgent):
        limits = _pack_normalisations(list(agent.normalisations.values()), arrays)
        common: Any = {"limits": limits, "name": agent.name, "keys": tuple(agent.normalisations)}
        if isinstance(agent, FunctionAgent):
            stored = _Function(path=str(agent.path), **common)
        else:
            common["ending"] = agent.ending
            stored = _Onnx(output=agent.output_name, batch=agent.batch, ports=agent.ports, **common)
            arrays["graph"] = np.frombuffer(agent.graph, np.uint8)
    else:
        what = "a function that exists only in this process"
        raise ShaplineError(
            f"A project cannot hold {what if isinstance(agent, BlackBoxAgent) else 'this agent'}. "
            "Put it in a file and load that as file.py:name, or export the rule as text."
        )
    steps = getattr(agent, "normalisations", ())
    steps = steps.values() if isinstance(steps, dict) else steps
    stored.per_frame = tuple(i for i, step in enumerate(steps) if step.per_frame)
    return msgspec.to_builtins(stored), arrays


def unpack_agent(description: Mapping[str, Any], arrays: Mapping[str, Array], task: Task) -> Agent:
    """The agent that `pack_agent` described. It is checked against the task, and nothing is run."""
    with reading("The project's agent"), np.errstate(all="ignore"):
        kinds = _Rule | _Log | _Stacked | _Network | _Table | _Function | _Onnx
        stored = msgspec.convert(description, kinds)
        steps = tuple(_normalisation(i, limit, arrays) for i, limit in enumerate(stored.limits))
        steps = tuple(replace(s, per_frame=i in stored.per_frame) for i, s in enumerate(steps))
        if isinstance(stored, _Stacked):
            if stored.inner.get("type") not in ("network", "onnx"):
                raise ValueError("only a network can read stacked frames")
            inner = unpack_agent(stored.inner, arrays, stored.task.task())
            zeros = _numbers(arrays["zeros"]) if "zeros" in arrays else None
            return StackedAgent(inner, task, arrays["order"].astype(int), zeros)
        if isinstance(stored, _Rule):
            return RuleAgent(parse_rule(stored.text, task))
        if isinstance(stored, _Log):
            parts = {name: getattr(stored, name) for name in _LOG_FIELDS}
            parts |= {name: arrays[name] for name in _LOG_ARRAYS}
            return LogAgent(Log(task, **parts), arrays["roles"], arrays["ranges"])
        if isinstance(stored, _Network):
            return _network(stored, arrays, steps, task)
        if isinstance(stored, _Table):
            table = Table(stored.name, arrays["values"], arrays.get("keys"), stored.titles)
            return TableAgent(table.checked(), task, "the project's task")
        by_key = dict(zip(stored.keys, steps, strict=True)) if steps else {}
        common: Any = {"task": task, "normalisations": by_key}
        agent: BlackBoxAgent
        if isinstance(stored, _Function):
            agent = FunctionAgent(Path(stored.path), stored.name, **common)
        else:
            ports = tuple(Port(*port) for port in stored.ports or [("", stored.state_shape)])
            graph, common["ending"] = arrays["graph"].tobytes(), stored.ending
            agent = OnnxAgent(stored.name, graph, stored.output, stored.batch, ports, **common)
        if task.features:
            agent.check_inputs("the project's task")
        return agent


def named_code(loaded: LoadedAgent) -> tuple[str, ...]:
    """The Python that using the agent would run: its function, and its environment's."""
    agent, env = loaded.agent, loaded.environment
    function = (agent.reference,) if isinstance(agent, FunctionAgent) else ()
    return function + ((env.name,) if env and env.runs_code else ())


def _pack_normalisations(
    steps: Sequence[Normalisation], arrays: dict[str, Array]
) -> tuple[float | None, ...]:
    """Add their arrays, and return their limits."""
    limits: list[float | None] = []
    for i, step in enumerate(steps):
        arrays |= {f"mean{i}": step.mean, f"deviation{i}": step.deviation}
        if isinstance(step.limit, np.ndarray):
            arrays[f"limit{i}"] = step.limit
            limits.append(None)
        else:
            limits.append(None if math.isinf(step.limit) else float(step.limit))
    return tuple(limits)


def _normalisation(i: int, limit: float | None, arrays: Mapping[str, Array]) -> Normalisation:
    mean, deviation = _numbers(arrays[f"mean{i}"]), _numbers(arrays[f"deviation{i}"])
    if f"limit{i}" in arrays:
        return Normalisation(mean, deviation, _numbers(arrays[f"limit{i}"]))
    return Normalisation(mean, deviation, math.inf if limit is None else limit)


def _network(
    stored: _Network, arrays: Mapping[str, Array], steps: tuple[Normalisation, ...], task: Task
) -> NetworkAgent:
    layers = tuple(
        Layer(
            _numbers(arrays[f"weight{i}"], np.float32),
            _numbers(arrays[f"bias{i}"], np.float32),
            activation,
            parameter,
            stored.epsilons[i] if stored.epsilons else None,
        )
        for i, (activation, parameter) in enumerate(stored.layers)
    )
    agent = NetworkAgent(
        stored.algorithm,
        task,
        layers,
        steps,
        _numbers(arrays["bounds"]) if "bounds" in arrays else None,
        stored.rescale,
        stochastic=stored.kind == "stochastic",
        flat_input=stored.flat_input,
        any_actions=stored.any_actions,
        from_zero=stored.from_zero,
    )
    if kind_of(agent) != stored.kind:
        raise ValueError("the agent's kind is not that of the task's outputs")
    return agent


def _numbers(array: Array, dtype: type = float) -> Array:
    if array.dtype.kind != "f":
        raise TypeError("an array does not hold floating-point numbers")
    return array.astype(dtype)
