"""Whether a file is a log, and not a Q-table or a rule with the same suffix."""

import os
import re
import zipfile
from contextlib import suppress
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.reading import read_head

LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".parquet", ".pq", ".npz", ".hdf5")

_HEAD = 2**16
_TABLE_NAMES = re.compile(r"(.*[._])?(q\d?|q_?(table|values?|func\w*)\w*|policy\w*|pi|table)", re.I)


def is_log(path: Path) -> bool:
    """A table is one if it has a time or an episode, or measurements beside a decision."""
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq") or minari_file(path):
        return True
    if suffix not in LOG_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113 - never raises
        return False
    with suppress(OSError, ShaplineError, zipfile.BadZipFile):
        if suffix != ".npz":
            return _is_logged_text(read_head(path, _HEAD) or "")
        with zipfile.ZipFile(path) as archive:
            return _are_logged_arrays([name.removesuffix(".npy") for name in archive.namelist()])
    return False


def minari_file(path: Path) -> Path | None:
    """The HDF5 file of a Minari data set, given that, its metadata or a folder above it."""
    if path.name == "metadata.json":
        path = path.parent
    places = (path / "main_data.hdf5", path / "data" / "main_data.hdf5")
    is_own = path.suffix == ".hdf5" and path.with_name("metadata.json")
    if path.name == "main_data.hdf5" or (is_own and os.path.isfile(is_own)):  # noqa: PTH113
        places = (path, path)
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113


def _are_logged_arrays(names: list[str]) -> bool:
    if len(names) < 2 or any(map(_TABLE_NAMES.fullmatch, names)):
        return False
    from .roles import OUTPUTS, TIMES, words_of

    return any(kind.fullmatch(words_of(name)) for name in names for kind in (OUTPUTS, TIMES))


def _is_logged_text(text: str) -> bool:
    lines = text.splitlines()[:-1]  # The last may be cut short.
    if len(lines) < 3 or any(re.match(r"\s*(if|else|let|highest of)\b.*:", ln) for ln in lines):
        return False
    from ..core.tables.numbers import read_numbers
    from .files import from_text
    from .log import Columns
    from .roles import OUTPUTS, settle_columns, words_of

    recording = from_text("\n".join(lines), "")
    table = recording.table
    if not table.header or len(table) < 2 or len(table.columns) < 2:
        return False
    if table.titles[:3] == ("r", "l", "t"):  # A Monitor's file, which has no steps.
        return False
    columns = settle_columns(recording, Columns())
    if columns.time or columns.episode:
        return True

    def is_measured(title: str) -> bool:
        return bool((read_numbers(recording.sample(table.titles.index(title))) % 1 > 0).any())

    # A Q-table begins with its states, which are whole, or else has values in every column.
    if not columns.inputs or not is_measured(columns.inputs[0]):
        return False
    last = columns.outputs[-1]
    if re.fullmatch(".*(best|greedy|policy|max).*|s|state|obs", last, re.IGNORECASE):
        return False
    return bool(OUTPUTS.fullmatch(words_of(last))) or not is_measured(last)
