"""A log's files, data frames and arrays, each as a recording."""

import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import ShaplineError, located
from ..core.limits import MAX_LOG_BYTES, MAX_TABLE_COLUMNS, check_size
from ..core.reading import decode_text, read_bytes
from ..core.tables.layout import Expected
from ..core.tables.numbers import is_number
from ..core.tables.table import Column, Table, counts_rows
from ..core.tables.text import read_table
from .recognition import minari_file
from .recording import Recording, check_rows

_FORMATS = "Save the log as CSV, Parquet or .npz."


def read_recordings(sources: Sequence[Any]) -> tuple[Recording, ...]:
    """Each source is a path, a data frame, or a mapping from names to arrays."""
    if not sources:
        raise ShaplineError("No log was given.")
    paths = [Path(each) if isinstance(each, str | os.PathLike) else None for each in sources]
    files = [path for path in paths if path and os.path.isfile(path)]  # noqa: PTH113 - never raises
    size = sum(path.stat().st_size for path in files)
    check_size("The log" if files[1:] else "".join(map(str, files)), size, MAX_LOG_BYTES)
    names = [path.name for path in paths if path]
    recordings: list[Recording] = []
    for number, (source, path) in enumerate(zip(sources, paths, strict=True), 1):
        if path:
            name = path.name if names.count(path.name) == 1 else str(path)
            recordings.append(_from_file(path, name or str(path)))
        else:
            recordings.append(_from_data(source, f"table {number}" if sources[1:] else "the table"))
        check_rows("The log", sum(len(each.table) for each in recordings))
        if not len(recordings[-1].table):
            raise ShaplineError(f"There are no rows of values in {recordings[-1].name}.")
    return tuple(recordings)


def from_text(text: str, name: str) -> Recording:
    with located(name):
        table = read_table(text, Expected(is_log=True))
        if len(table.misfits) > len(table):  # Then it is the header that does not fit.
            table.check_fit()
    if len(table) > 1 and not table.titles:  # pandas titles an array's columns 0, 1, 2, …
        numbers = list(filter(is_number, table.row(0)))
        has_words = len(numbers) < sum(map(is_number, table.row(1)))
        if len(numbers) > (0 if has_words else 2) and counts_rows(numbers):
            table = table.under_first_row()
    return Recording.of(name, table)


def _from_file(path: Path, name: str) -> Recording:
    if data := minari_file(path):
        from .minari import read_minari  # It brings Gymnasium.

        return read_minari(data, name)
    try:
        if os.path.isfile(path):  # noqa: PTH113 - a pipe can be read only once
            with path.open("rb") as stream:
                start = stream.read(4)
            if start == b"PAR1":
                return _from_data(_parquet(path, name), name)
            if start == b"PK\x03\x04":
                return _from_data(_npz(path, name), name)
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or incomplete"
        raise ShaplineError(f"Cannot read {name}: {reason}.", str(error)) from error
    content = read_bytes(path, MAX_LOG_BYTES)
    check_rows(name, content.count(b"\n") - 1)
    if (text := decode_text(content)) is None:
        raise ShaplineError(f"{name} is not a table that Shapline reads. {_FORMATS}")
    del content
    return from_text(text, name)


def _parquet(path: Path, name: str) -> Any:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as stream, ParquetFile(stream) as file:
        about = file.metadata
        check_rows(name, about.num_rows)
        groups = map(about.row_group, range(about.num_row_groups))
        cells = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        check_size(f"{name}, unpacked,", 8 * cells, MAX_LOG_BYTES)
        return file.read(use_threads=False)


def _npz(path: Path, name: str) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise ShaplineError(f"{name} is a workbook or a zip with no arrays. {_FORMATS}")
        check_size(f"{name}, unpacked,", sum(m.file_size for m in members), MAX_LOG_BYTES)
        arrays = {}
        for member in members:
            with archive.open(member) as stream:
                is_pickled = b"'|O'" in stream.read(128)
                stream.seek(0)
                arrays[member.filename[:-4]] = (
                    None if is_pickled else np.lib.format.read_array(stream, allow_pickle=False)
                )
        return arrays


def _from_data(data: Any, name: str) -> Recording:
    entries = dict(_entries(data))
    lengths = {key: len(values) for key, values in entries.items() if _has_rows(values)}
    if not lengths:
        raise ShaplineError(f"There is no array with a row for each step in {name}.")
    count = mode(sorted(lengths.values(), reverse=True))
    count -= count - 1 in lengths.values()  # The last observation has no action.
    check_rows(name, count)
    columns: dict[str, Column] = {}
    others: list[str] = []
    for key, values in entries.items():
        own = dict(_columns(key, values[:count])) if lengths.get(key, -1) - count in (0, 1) else {}
        columns |= own
        others += [f"{key} ({lengths[key]:,} rows)" if key in lengths else key] * (not own)
    table = Table(tuple(columns), list(columns.values()), np.arange(1, count + 1))
    if others:
        reason = f"they are not {count:,} rows of numbers or words"
        note = f"These arrays are left out, since {reason}: {', '.join(others[:12])}."
        table = replace(table, notes=(note,))
    return Recording.of(name, table)


def _entries(data: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(data, "reset_index") and hasattr(
        data, "columns"
    ):  # pandas, whose index may be time.
        if data.index.names != [None] or data.index.dtype.kind in "Mm":
            data = data.reset_index(allow_duplicates=True)
        yield from ((str(key), values.array) for key, values in data.items())
    elif isinstance(data, Mapping):
        for key, values in data.items():
            if isinstance(values, Mapping) or getattr(getattr(values, "dtype", 0), "names", None):
                yield from _entries(values)
            else:
                yield str(key), getattr(values, "array", values)
    elif hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data).flatten()
        yield from zip(table.column_names, table.columns, strict=True)
    elif isinstance(data, np.ndarray):
        yield from ((key, data[key]) for key in data.dtype.names or ())
        yield from [("column", data)] * (not data.dtype.names)
    else:
        raise ShaplineError(
            f"A log is a path, a data frame or a dict of arrays, and not a {type(data).__name__}."
        )


def _has_rows(values: Any) -> bool:
    is_sized = hasattr(values, "__len__") and not isinstance(values, str | bytes)
    return is_sized and getattr(values, "ndim", 1) > 0


def _columns(key: str, values: Any) -> Iterator[tuple[str, Column]]:
    """A column, or one for each entry of a vector. None for what is neither."""
    if getattr(values, "ndim", 1) > 1:
        if sum(size > 1 for size in values.shape[1:]) > 1 or not values.size:
            return
        vectors = np.asarray(values).reshape(len(values), -1).T
        for i, entry in enumerate(vectors if len(vectors) <= MAX_TABLE_COLUMNS else ()):
            yield from _columns(f"{key}_{i}" if len(vectors) > 1 else key, entry)
        return
    try:
        cells = values if isinstance(values, pa.ChunkedArray) else pa.array(values)
    except (pa.ArrowException, OverflowError):  # Such as numbers with words among them.
        cells = pa.array(map(str, values), pa.string())
    cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if "list" in str(kind).partition("<")[0]:
        sizes = pc.list_value_length(cells).unique().to_pylist()
        if len(sizes) == 1 and sizes[0]:
            flat = pc.list_flatten(cells).to_numpy()
            yield from _columns(key, flat.reshape(len(cells), -1))
    elif pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        yield key, cells.cast(kind)
    elif "string" in str(kind).partition("<")[0]:
        yield key, pc.fill_null(cells.cast(pa.string()), "")
