"""An ONNX file as an agent, run by ONNX Runtime."""

import importlib.util
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError, missing_extra
from ..tasks.codec import Part
from ..tasks.task import TIME_FEATURE
from .agent import mismatch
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


class Port(NamedTuple):
    """An input of a graph, with the shape that it takes for one state (−1: any length)."""

    name: str
    shape: tuple[int, ...]

    def takes(self, width: int) -> bool:
        size = math.prod(self.shape)
        return width % size == 0 if size < 0 else width == size


@dataclass(eq=False)
class OnnxAgent(BlackBoxAgent):
    """``graph`` is the whole model, and ``output_name`` the output that acts.

    It takes ``batch`` states at once (0: any number). A single port takes the whole observation.
    Several each take the key that they are named after.
    """

    name: str
    graph: bytes
    output_name: str
    batch: int
    ports: tuple[Port, ...]

    @property
    def label(self) -> str:
        return self.name

    @property
    def flat_input(self) -> bool:
        """Whether it is given the observation as Gymnasium flattens it."""
        return len(self.ports) == 1 and self.ports[0].takes(flat_width(self.task))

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
        """Rows for each port. Its size tells whether it takes categories one-hot or as integers."""
        if self.flat_input:
            return [self.flat_inputs(states)]
        if len(self.ports) == 1:
            return [self._integers(states, environment)]
        if WHOLE in self.normalisations:
            raise ShaplineError(f"{self.name} has several inputs, so normalise each by its key.")
        return self._by_key(states, environment)

    def _integers(self, states: Array, environment: str) -> Array:
        task, (port,) = self.task, self.ports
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
        for port in self.ports:
            if port.name not in places:
                offered = ", ".join(f"observation{part.place}" for part, _ in spans[:12])
                raise mismatch(
                    f"has the input {port.name!r}; {environment} gives only {offered}",
                    "Shapline gives an agent only the observation: no action masks or memory.",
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
    import onnxruntime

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
