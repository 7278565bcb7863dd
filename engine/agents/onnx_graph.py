"""An ONNX file as an agent, run by ONNX Runtime."""

import importlib.util
import math
import os
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError, missing_extra
from ..tasks.codec import Part
from ..tasks.outputs import Amount
from ..tasks.task import TIME_FEATURE
from .agent import Remarks, mismatch
from .black_box import BlackBoxAgent
from .inputs import flat_width
from .normalisation import WHOLE

MAX_BATCH = 2**16
DTYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(float16)": "float16",
    "tensor(int64)": "int64",
    "tensor(int32)": "int32",
    "tensor(int16)": "int16",
    "tensor(int8)": "int8",
    "tensor(uint8)": "uint8",
    "tensor(bool)": "bool",
}

Ending = Literal["none", "clip", "stretch", "either"]
"""How a number comes within its output's bounds. "stretch" is from [−1, 1], and so is "either",
where the graph does not say and play has yet to. Projects of version 1 have "none"."""


class Port(NamedTuple):
    """An input of a graph, with the shape that it takes for one state (−1: any length)."""

    name: str
    shape: tuple[int, ...]

    @property
    def is_mask(self) -> bool:
        return re.fullmatch(r"action_?masks?(:0)?", self.name, re.IGNORECASE) is not None

    def takes(self, width: int) -> bool:
        size = math.prod(self.shape)
        return width % size == 0 if size < 0 else width == size


@dataclass(eq=False)
class OnnxAgent(BlackBoxAgent):
    """``graph`` is the whole model, and ``output_name`` the output that acts.

    It takes ``batch`` states at once (0: any number). A single port takes the whole observation.
    Several each take the key that they are named after. One for action masks is apart from those.
    """

    name: str
    graph: bytes
    output_name: str
    batch: int
    ports: tuple[Port, ...]
    ending: Ending = "none"

    @property
    def label(self) -> str:
        return self.name

    @property
    def flat_input(self) -> bool:
        """Whether it is given the observation as Gymnasium flattens it."""
        return len(self._state_ports) == 1 and self._state_ports[0].takes(flat_width(self.task))

    @property
    def takes_masks(self) -> bool:
        return self._state_ports != self.ports

    @cached_property
    def _state_ports(self) -> tuple[Port, ...]:
        """All but a port for masks, unless the observation has those among its keys."""
        keys = {name for part in self.task.observation.parts for name in _port_names(part)}
        return tuple(port for port in self.ports if port.name in keys or not port.is_mask)

    @cached_property
    def bounds(self) -> Array:
        """Of each score, (2, k). They are infinite for an action of a choice."""
        ends = [
            (output.low, output.high) if isinstance(output, Amount) else (-np.inf, np.inf)
            for output in self.task.outputs
        ]
        return np.repeat(np.reshape(ends, (-1, 2)), [o.n_scores for o in self.task.outputs], 0).T

    @cached_property
    def stretched(self) -> Array:
        """Which scores are stretched from [−1, 1] to other bounds, (k,)."""
        low, high = self.bounds
        differs = np.isfinite(high - low) & ((low != -1) | (high != 1))
        return differs & (self.ending in ("stretch", "either"))

    def remarks(self, environment: str) -> Remarks:
        notes = []
        if self.takes_masks and not self.task.masked:
            notes.append(f"{environment} has no action_masks, so every action is allowed.")
        if self.stretched.any():
            notes.append(
                f"the graph's output is in [−1, 1], and is stretched to {environment}'s bounds."
            )
        return Remarks(tuple(notes))

    def _scores_here(self, states: Array) -> Array:
        scores = super()._scores_here(states)
        if self.ending == "none":
            return scores
        low, high = self.bounds[:, self.stretched]
        scores[:, self.stretched] = low + 0.5 * (scores[:, self.stretched] + 1) * (high - low)
        return self.task.allowed_scores(scores.clip(*self.bounds), states)

    def check_inputs(self, environment: str) -> None:
        super().check_inputs(environment)
        self._inputs(
            np.array([[max(f.codes, default=0.0) for f in self.task.features]]), environment
        )

    def compute(self, states: Array) -> Array:
        session = open_session(self.graph, self.name)
        inputs = self._inputs(states, "the environment")
        size = self.batch or len(states)
        results = []
        try:
            sources = list(zip(session.get_inputs(), self.ports, inputs, strict=True))
            for start in range(0, len(states), size):
                feed = {}
                for source, port, rows in sources:
                    # A graph traced with a fixed batch is given a full one.
                    full = np.resize(rows[start : start + size], (size, *rows.shape[1:]))
                    shape = (size, *port.shape)[-len(source.shape) or None :]
                    feed[source.name] = full.astype(DTYPES[source.type]).reshape(shape)
                (result,) = session.run([self.output_name], feed)
                results.append(np.reshape(result, (size, -1))[: len(states) - start])
                heartbeat()
        except Exception as error:  # ONNX Runtime's errors have no other common base.
            raise ShaplineError(
                f"{self.name} failed on {len(states)} states. Export it again.", str(error)
            ) from error
        return np.concatenate(results)

    def _inputs(self, states: Array, environment: str) -> list[Array]:
        """Rows for each port."""
        rows = dict(zip(self._state_ports, self._observed(states, environment), strict=True))
        return [rows[port] if port in rows else self._masks(states, port) for port in self.ports]

    def _masks(self, states: Array, port: Port) -> Array:
        if self.task.masked:
            return states[:, len(self.task.unmasked.features) :]
        size = math.prod(port.shape)
        return np.ones((len(states), size if size > 0 else max(self.task.n_scores, 1)))

    def _observed(self, states: Array, environment: str) -> list[Array]:
        """A port's size tells whether it takes categories one-hot or as integers."""
        states = states[:, : len(self.task.unmasked.features)]
        if self.flat_input:
            return [self.flat_inputs(states)]
        if len(self._state_ports) == 1:
            return [self._integers(states, environment)]
        if WHOLE in self.normalisations:
            raise ShaplineError(f"{self.name} has several inputs, so normalise each by its key.")
        return self._by_key(states, environment)

    def _integers(self, states: Array, environment: str) -> Array:
        task, (port,) = self.task.unmasked, self._state_ports
        is_one_hot = task.state_space or all((f.low, f.high) == (0, 1) for f in task.features)
        if port.takes(1) and is_one_hot and not task.time_feature:
            return task.one_hot(states).argmax(axis=1)
        if port.takes(len(task.features)) and not self.normalisations:
            return states
        size = math.prod(port.shape)
        raise mismatch(f"takes {size} inputs; {environment} gives {flat_width(task)}")

    def _by_key(self, states: Array, environment: str) -> list[Array]:
        spans, batches = list(self.task.observation.spans()), self.inputs_by_part(states)
        if self.task.time_feature:
            spans.append((Part.box([1], path=(TIME_FEATURE.name,)), slice(-1, None)))
            batches.append(states[:, -1:])
        places = {name: i for i, (part, _) in enumerate(spans) for name in _port_names(part)}
        inputs = []
        for port in self._state_ports:
            if port.name not in places:
                offered = ", ".join(f"observation{part.place}" for part, _ in spans[:12])
                raise mismatch(
                    f"has the input {port.name!r}; {environment} gives only {offered}",
                    "Shapline gives a graph the observation, and action masks as action_masks.",
                )
            part, span = spans[places[port.name]]
            if port.takes(part.size):
                inputs.append(batches[places[port.name]])
            elif port.takes(part.one_hot_width):
                inputs.append(part.one_hot(states[:, span]))
            else:
                raise mismatch(
                    f"takes {math.prod(port.shape)} numbers at observation{part.place}; "
                    f"{environment} gives {part.summary}"
                )
        return inputs


def _port_names(part: Part) -> set[str]:
    """What a graph may call the input for a part of the observation."""
    keys = [str(key) for key in part.path]
    return {joint.join(start + keys) for joint in "_./" for start in ([], ["obs"], ["observation"])}


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("An ONNX agent", "onnx")


def parse_graph(graph: bytes, name: str) -> Any:
    import onnx

    try:
        return onnx.load_model_from_string(graph)
    except Exception as error:  # protobuf's errors differ between its implementations.
        raise ShaplineError(f"{name} is damaged, or is not ONNX. Export it again.") from error


def outside_tensors(message: Any) -> list[Any]:
    """The tensors, at any depth of a model, whose numbers are in another file."""
    if message.DESCRIPTOR.name == "TensorProto":
        return [message] if message.data_location == message.EXTERNAL else []
    return [
        tensor
        for field, value in message.ListFields()
        if field.message_type
        for part in ([value] if hasattr(value, "ListFields") else value)
        for tensor in outside_tensors(part)
    ]


@lru_cache(maxsize=2)
def open_session(graph: bytes, name: str) -> Any:
    require_extra()
    # Or it keeps a device id and events in the user's home, to upload. See its Privacy.md.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable.
    if outside_tensors(parse_graph(graph, name)):
        raise ShaplineError(f"{name} refers to other files. Open the original ONNX file again.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], enable_fallback=0
        )
    except Exception as error:
        raise ShaplineError(
            f"ONNX Runtime cannot load {name}. Export it again, with standard operators.",
            str(error),
        ) from error
