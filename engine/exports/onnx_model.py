"""A rule as an ONNX model, from a batch ``obs`` to a batch ``action``."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.errors import missing_extra
from ..core.log import shapline_version
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import format_rule
from ..tasks.outputs import Amount, Choice
from ..tasks.task import Task
from .identifiers import has_value_names
from .layout import (
    action_shape,
    input_width,
    mask_note,
    memory_note,
    only_chooses,
    places,
    state_numbers,
    state_rows,
)
from .onnx_graph import BOOL, DOUBLE, FLOAT, INT64, Graph
from .origin import TIME_FEATURE, Origin, header_lines, nan_note

# Old enough for runtimes of 2021, and new enough to have GreaterOrEqual.
_OPSET, _IR_VERSION = 13, 7


def describe_onnx(rule: Rule, origin: Origin) -> str:
    """The model's own documentation, which also serves as its preview."""
    task = rule.task
    n, sizes = input_width(task), ", ".join(map(str, ["batch", *action_shape(task)]))
    result = f"{'int64' if only_chooses(task) else 'float32'} ({sizes})"
    lines = [*header_lines(rule, origin), ""]
    lines.append(f"Input obs, float32 (batch, {n}): raw observations, which need no normalising.")
    if task.state_space:
        lines.append(f"They are one-hot, with state {state_numbers(task.state_space)[0]} first.")
    if task.time_feature:
        lines.append(TIME_FEATURE)
    if task.masked:
        lines.append(f"Input action_masks, bool (batch, {task.n_scores}).")
        lines += textwrap.wrap(mask_note(task, "It"), 90)
    lines.append(f"Output action, {result}: as the environment takes it.")
    if rule.cells:
        lines.append(
            f"Input memory and output next_memory, float64 (batch, {len(rule.cells) + 1})."
        )
        lines.append("Pass each step's next_memory as the memory of the step after it.")
        lines += textwrap.wrap(memory_note(rule, "pass zeros"), 90)
    lines += [
        "Precision: sums are in float64, and are Shapline's to the last bit, but for an angle.",
        *textwrap.wrap(nan_note(rule), 90),
        "",
        *map(printable, _entries(task.unmasked)),
        "",
    ]
    return "\n".join([*lines, format_rule(rule)])


def _entries(task: Task) -> Iterator[str]:
    """What each entry of the two tensors is."""

    def line(entry: str, label: str, place: str, names: Sequence[str], first: float) -> str:
        codes = [f"{code} = {name}" for code, name in enumerate(names, int(first) if names else 0)]
        return f"{entry}: {', '.join([label + (place and f' at {place}'), *codes])}"

    if not task.state_space:
        for i, (feature, place) in enumerate(zip(task.features, places(task, "obs"), strict=True)):
            names = feature.values if has_value_names(feature) else ()
            yield line(f"obs[{i}]", feature.label, place, names, feature.low)
    for i, (output, place) in enumerate(zip(task.outputs, places(task, "action"), strict=True)):
        actions = output.actions if isinstance(output, Choice) else ()
        entry = f"action[{i}]" if action_shape(task) else "action"
        yield line(entry, output.label, place, actions, task.first_actions[i])


def export_onnx(rule: Rule, origin: Origin) -> bytes:
    try:
        from onnx import helper, numpy_helper
    except ImportError as error:
        raise missing_extra("The ONNX export", "onnx") from error

    task, graph = rule.task, Graph()
    kind, shape = INT64 if only_chooses(task) else FLOAT, action_shape(task)
    actions, memory = _step(graph, rule)
    rows = graph.add("Cast", actions, to=kind)
    last = [helper.make_node("Reshape", [rows, graph.constant([-1, *shape])], ["action"])]
    results = [helper.make_tensor_value_info("action", kind, ["batch", *shape])]
    if memory:
        last.append(helper.make_node("Concat", memory, ["next_memory"], axis=1))
        results.append(helper.make_tensor_value_info("next_memory", DOUBLE, ["batch", len(memory)]))
    nodes = [
        helper.make_node(operator, inputs, [output], **dict(settings))
        for (operator, inputs, settings), output in graph.nodes.items()
    ]
    ports = [("obs", FLOAT, input_width(task))]
    ports += [("action_masks", BOOL, task.n_scores)] * task.masked
    ports += [("memory", DOUBLE, len(memory))] * bool(memory)
    model = helper.make_model(
        helper.make_graph(
            [*nodes, *last],
            "shapline_rule",
            [helper.make_tensor_value_info(name, of, ["batch", n]) for name, of, n in ports],
            results,
            [numpy_helper.from_array(value, name) for name, value in graph.constants.items()],
        ),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="Shapline",
        producer_version=shapline_version(),
        doc_string=describe_onnx(rule, origin),
    )
    return bytes(model.SerializeToString())


def _step(graph: Graph, rule: Rule) -> tuple[str, list[str]]:
    """The actions, float64 (batch, o), in the environment's own numbers.

    With them come the columns of the next memory, if any: a 1 for "started", and then each cell's.
    """
    task, wide, states = rule.task, rule.wide, _states(graph, rule.task)
    flags = range(len(task.unmasked.features), len(task.features))
    if flags:
        states = graph.add("Concat", states, graph.add("Cast", "action_masks", to=DOUBLE), axis=1)
    for i in sorted({0, *rule.features_used, *flags, *(each.column for each in rule.watched)}):
        graph.columns[i] = graph.add("Gather", states, graph.constant([i]), axis=1)
    fields = range(len(wide.cells) + 1 if wide.cells else 0)
    memory = [graph.add("Gather", "memory", graph.constant([i]), axis=1) for i in fields]
    for column in wide.order:
        if (i := column - wide.first) < len(wide.cells):
            recalled = graph.recall(wide.cells[i], wide.arguments[i], memory[i + 1], memory[0])
            graph.columns[column], memory[i + 1] = recalled
        else:
            (graph.columns[column],) = graph.decide(wide.rule.quantities[i - len(wide.cells)].root)
    values: dict[int, str] = {}
    for tree in wide.rule.acting_trees:
        decided = graph.decide(tree.root, task.first_actions[tree.outputs[0]])
        values.update(zip(tree.outputs, decided, strict=True))
    column_shape, columns = graph.add("Shape", graph.columns[0]), []
    valid = graph.within(rule.watched) if rule.watched else ""
    for i, output in enumerate(task.outputs):
        value = graph.limited(values[i], output) if isinstance(output, Amount) else values[i]
        if rule.fail_safe and valid:
            value = graph.add("Where", valid, value, rule.fail_safe.safe[i] + task.first_actions[i])
        columns.append(graph.add("Expand", value, column_shape))
    for i, cell in enumerate(wide.cells, 1):
        if cell.output is not None:
            memory[i] = graph.add("Sub", columns[cell.output], task.first_actions[cell.output])
    kept = [graph.add("Expand", x if i else 1.0, column_shape) for i, x in enumerate(memory)]
    kept = [graph.add("Where", valid, x, 0) for x in kept] if valid else kept
    return graph.add("Concat", *columns, axis=1), kept


def _states(graph: Graph, task: Task) -> str:
    """Float64 (batch, n). A one-hot state is looked up in the table of states."""
    values = graph.add("Cast", "obs", to=DOUBLE)
    if not (space := task.state_space):
        return values
    count = space.one_hot_width
    one_hot = graph.add("Slice", values, *(graph.constant([end]) for end in (0, count, 1)))
    hot = graph.add("Cast", graph.add("Greater", one_hot, 0.5), to=FLOAT)
    # A last column of halves wins where no state is hot, and picks the table's last row.
    padded = graph.add("Pad", hot, graph.constant([0, 0, 0, 1]), graph.constant(0.5, np.float32))
    table = graph.constant(state_rows(space), np.float64)
    states = graph.add("Gather", table, graph.add("ArgMax", padded, axis=1, keepdims=0))
    if not task.time_feature:
        return states
    time = graph.add("Gather", values, graph.constant([count]), axis=1)
    return graph.add("Concat", states, time, axis=1)
