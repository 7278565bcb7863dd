"""Q-tables and policy tables: arrays, delimited text, and pickled arrays or dicts."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShaplineError
from ...core.limits import MAX_TABLE_BYTES, MAX_TABLE_TEXT_BYTES, check_size
from ...core.reading import decode_array, decode_text, read_head
from ..agent import LoadedAgent
from ..entries import DiskEntry, unzip
from ..pickles import read_pickle, reading
from ..table import TableAgent
from ..table_labels import reads_as_rule
from ..table_layouts import Table, own_task
from ..table_pickles import tables_in
from ..wrapping import cannot_open, quoted
from .onnx import AmbiguousOutput
from .reader import Reader, Source

_TEXT_SUFFIXES = (".csv", ".tsv")
_SUFFIXES = (".npy", ".npz", *_TEXT_SUFFIXES)
_USUAL_NAME = re.compile(r"(.*[._])?(q\d?|q_?(table|values?|func\w*)\w*|policy\w*|pi|table)", re.I)
_BINS = (
    "If an axis of the table stands for bins of a continuous feature, give it the bins' numbers: "
    "it does not hold their edges."
)


def read(source: Source) -> LoadedAgent:
    content, name = source.content(), source.entry.name
    with reading(name):
        if content.startswith(b"PK"):
            tables = _in_archive(content, name)
        elif content.startswith(np.lib.format.MAGIC_PREFIX):
            tables = _in_array(content, name)
        elif name.lower().endswith(_TEXT_SUFFIXES) and (text := decode_text(content)):
            from ..table_text import table_of_text

            check_size(name, len(content), MAX_TABLE_TEXT_BYTES)
            tables = {"": table_of_text(text, name)}
        else:
            kind = name.rpartition(".")[2]
            raise ShaplineError(f"{name} is damaged, or is not a .{kind} file. Save it again.")
        if loaded := _loaded(tables, source):
            return loaded
    names = ", ".join(map(quoted, list(tables)[:8]))
    holds = f"holds the arrays {names}, and none is named as a Q-table or a policy"
    lines = ["import numpy as np", "saved = np.load(PATH, allow_pickle=True)  # If you trust it."]
    lines += ["def act(states):", "    ...  # A row of scores, or an action, for each state."]
    raise cannot_open(source.entry, holds if tables else "holds no table of numbers", lines)


def read_pickled(source: Source) -> LoadedAgent | None:
    """The table in a plain pickle, or None if it holds none."""
    with reading(source.entry.name):
        top = read_pickle(io.BytesIO(source.content()), any_keys=True)
        return _loaded(tables_in(top, source.entry.name), source)


def read_array(source: Source, array: Array) -> LoadedAgent | None:
    """The table in an array that another reader found alone in its file."""
    return _loaded(tables_in(array, source.entry.name), source)


def _in_archive(content: bytes, name: str) -> dict[str, Table]:
    members = unzip(content, name).files(".npy")
    if not members:
        raise ShaplineError(
            f"{name} is a zip with no arrays in it. Check that it is the right file."
        )
    tables, size = {}, 0
    for member in members:
        array = member.read(MAX_TABLE_BYTES)
        size += len(array)
        check_size(f"{name}, unpacked,", size, MAX_TABLE_BYTES, partial=member is not members[-1])
        for key, table in _in_array(array, name).items():
            tables[".".join(filter(None, (member.stem, key)))] = table
    return tables


def _in_array(content: bytes, name: str) -> dict[str, Table]:
    """np.save pickles whatever is not an array of numbers, such as a dict."""
    check_size(name, len(content), MAX_TABLE_BYTES)
    header, _, rest = content[10:].partition(b"\n")
    if b"'|O'" in header:
        return tables_in(read_pickle(io.BytesIO(rest), any_keys=True), name)
    if re.search(rb"'descr': '.[US]", header):
        return {}
    return tables_in(decode_array(content), name)


def _loaded(tables: dict[str, Table], source: Source) -> LoadedAgent | None:
    name, chosen = source.entry.name, source.output
    named = [key for key in tables if _USUAL_NAME.fullmatch(key)]
    choices = named or (list(tables) if len(tables) == 1 or chosen else [])
    if not choices:
        return None
    if chosen not in tables and (len(choices) > 1 or chosen):
        listed = ", ".join(map(quoted, choices[:12]))
        problem = f"no table {chosen!r}" if chosen else "several tables"
        message = f"{name} has {problem}. Choose one of {listed} with --onnx-output."
        raise AmbiguousOutput(message, tuple(choices))
    key = chosen or choices[0]
    path = str(source.entry.path) if isinstance(source.entry, DiskEntry) else ""
    table = replace(tables[key], path=path).checked()
    agent = TableAgent(table, own_task(table))
    notes = (f"The table {quoted(key)} is taken.",) * (len(tables) > 1)
    loaded = LoadedAgent(source.entry.stem, agent, None, notes)
    return loaded if agent.task.state_space else replace(loaded, notes=(*notes, _BINS))


def is_rule(path: Path) -> bool:
    """Whether a file with the suffix of a table's text holds a rule's text instead."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        return False
    with suppress(OSError):
        return reads_as_rule(read_head(path, 8192) or "")
    return False


READER = Reader("Q-table", _SUFFIXES, read, shared_suffixes=_SUFFIXES)
