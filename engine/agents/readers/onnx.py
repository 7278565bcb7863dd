"""ONNX files, whatever exported them."""

import math
import re
from typing import Any

from ...core.errors import ShaplineError
from ...core.limits import MAX_AGENT_BYTES, check_size, check_widths, over_limit
from ...core.workers import WorkerPool
from ...tasks.codec import Codec, Part
from ...tasks.naming import task_of
from ...tasks.task import Task
from ..agent import LoadedAgent
from ..entries import Entry
from ..onnx_graph import (
    DTYPES,
    MAX_BATCH,
    Ending,
    OnnxAgent,
    Port,
    open_session,
    outside_tensors,
    parse_graph,
    require_extra,
)
from ..onnx_nodes import Nodes
from ..pickles import reading
from ..spaces import image_refusal
from ..statistics_search import unused_beside
from ..wrapping import quoted
from .reader import Reader, Source

# Of a picture, in pixels. Anything smaller is taken for a grid, whose environment will tell.
_SMALLEST_SIDE = 32
# As ML-Agents, RLlib and rsl_rl name them.
_MEMORY = re.compile(r"recurrent_in|state_in(s|_\w+)|[hc]_in")


class AmbiguousOutput(ShaplineError):
    """An ONNX file has several outputs, and ``choices`` names them."""

    def __init__(self, message: str, choices: tuple[str, ...]) -> None:
        super().__init__(message)
        self.choices = choices


def read(source: Source) -> LoadedAgent:
    require_extra()
    file, pool = source.entry, source.pool
    model = _with_weights_inside(source.content(), file)
    with WorkerPool(1) as spare:
        worker = pool if pool.size else spare
        inputs, outputs = worker.call(_ports, model.SerializeToString(), file.name)
    batch, ports = _state_inputs(file.name, inputs)
    nodes = Nodes(model, file.name)
    with reading(file.name):
        output = _output(file.name, outputs, source.output, nodes)
        ending: Ending = "clip"
        if nodes.is_within_one(output):
            ending = "stretch" if nodes.is_sb3_actor else "either"
        notes = tuple(
            f"The graph draws at random in the node {node}. Its likeliest value is taken instead."
            for node in nodes.use_modes(output)
        )
    if len(outputs) > 1 and not source.output:
        notes += (f"Of the graph's outputs, {quoted(output)} is taken.",)
    agent = OnnxAgent(file.name, model.SerializeToString(), output, batch, ports, ending)
    observed = tuple(port for port in ports if not port.is_mask)
    if all(math.prod(port.shape) > 0 for port in ports):
        agent = agent.alone(_own_inputs(file.name, observed), pool)
    warnings = () if source.has_statistics else unused_beside(file)
    return LoadedAgent(file.stem, agent, None, notes, warnings)


def _output(name: str, outputs: tuple[str, ...], chosen: str | None, nodes: Nodes) -> str:
    if chosen is None:
        # ML-Agents adds its settings as constants, and a deterministic twin of each action.
        outputs = tuple(filter(nodes.reads_inputs, outputs)) or outputs
        outputs = tuple(each for each in outputs if each.startswith("deterministic")) or outputs
        if len(outputs) == 1:
            return outputs[0]
    if chosen is None or chosen not in outputs:
        problem = "several outputs" if chosen is None else f"no output {chosen!r}"
        raise AmbiguousOutput(
            f"{name} has {problem}. Choose one of {', '.join(outputs)} with --onnx-output.", outputs
        )
    return chosen


def _own_inputs(name: str, ports: tuple[Port, ...]) -> Task:
    """A task with no outputs yet, in which several ports are the keys of a Dict."""
    if len(ports) == 1:
        return Task.flat(math.prod(ports[0].shape), ())
    parts = tuple(Part.box(port.shape, path=(port.name,)) for port in ports)
    return task_of(Codec(parts), Task.flat(0, ()).action, name)


def _with_weights_inside(graph: bytes, file: Entry) -> Any:
    """torch's exporter puts the weights in a second file. A project must hold them too."""
    model = parse_graph(graph, file.name)
    tensors = outside_tensors(model)
    beside = file.parent.children if file.parent else {}
    contents: dict[str, bytes] = {}
    size = len(graph)
    for tensor in tensors:
        where = {item.key: str(item.value) for item in tensor.external_data}
        location, offset, length = (where.get(key, "0") for key in ("location", "offset", "length"))
        if location not in beside or not (offset + length).isdecimal():
            raise ShaplineError(f"{file.name} keeps its weights in {location}. Put that beside it.")
        if location not in contents:
            contents[location] = beside[location].read(MAX_AGENT_BYTES)
        start = int(offset or 0)
        tensor.raw_data = contents[location][
            start : start + int(length or 0) if "length" in where else None
        ]
        size += len(tensor.raw_data)
        check_size(f"{file.name}, with its weights,", size, MAX_AGENT_BYTES, partial=True)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model


def _ports(graph: bytes, name: str) -> tuple[list[tuple[str, str, list[int]]], tuple[str, ...]]:
    """The name, type and shape (−1 where free) of each input, and the names of the outputs."""
    session = open_session(graph, name)
    try:
        inputs = [
            (port.name, port.type, [n if isinstance(n, int) else -1 for n in port.shape])
            for port in session.get_inputs()
        ]
        return inputs, tuple(port.name for port in session.get_outputs())
    except UnicodeDecodeError as error:
        raise ShaplineError(f"{name} is damaged. Export it again.") from error


def _state_inputs(
    name: str, inputs: list[tuple[str, str, list[int]]]
) -> tuple[int, tuple[Port, ...]]:
    """The size of a batch, or 0 for any, and the ports."""
    if all(Port(port, ()).is_mask for port, *_ in inputs):
        raise ShaplineError(f"{name} has no input. Export it to take a batch of states.")
    batches, ports = set(), []
    # Where every input is a vector, this tells one state from a batch of single numbers.
    unbatched = all(len(shape) == 1 and shape[0] > 0 for *_, shape in inputs)
    for port, dtype, shape in inputs:
        if _MEMORY.fullmatch(port):
            raise ShaplineError(
                f"{name} is recurrent: its input {port!r} is its memory. A rule reads only the "
                "present state, so it cannot stand for this agent."
            )
        if len(shape) == 4 and sorted(shape[1:])[1] >= _SMALLEST_SIDE:
            raise image_refusal(name, f"[{port!r}]" * (len(inputs) > 1))
        if (longest := max(shape, default=0)) > MAX_BATCH:
            raise ShaplineError(
                f"{name} takes an axis of {over_limit(longest, 'entries', MAX_BATCH)}. "
                "Export it to take a smaller batch of states, or one of any size."
            )
        if dtype not in DTYPES or shape[1:].count(-1) > 1 or 0 in shape:
            raise ShaplineError(
                f"{name} takes {dtype} of shape {shape}. Export it to take a batch of float states."
            )
        batch, *state_shape = [1, *shape] if unbatched else shape or [-1, -1]
        batches.add(max(batch, 0))
        ports.append(Port(port, tuple(state_shape)))
    check_widths(name, sum(abs(math.prod(port.shape)) for port in ports))
    return max(batches), tuple(ports)


READER = Reader("ONNX", (".onnx",), read)
