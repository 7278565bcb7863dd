"""A column of seconds or timestamps, in any usual spelling, as seconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array
from ..core.tables.numbers import as_numbers, decimal_mark, read_numbers
from ..core.tables.table import Column, title_key
from ..tasks.units import standard_unit
from .recording import Recording, as_text

_DAY = 86_400
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "millis": 1e-3, "s": 1}
_SECONDS |= {"micros": 1e-6, "min": 60, "h": 3600, "d": _DAY, "days": _DAY}
_STAMP = (
    r"(?i)^(?P<before>.*?)(?:T?(?P<hour>\d+):(?P<minute>\d\d(?:[.,]\d+)?)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<zone>[-+]\d\d):?(?P<part>\d\d)?)?(?P<after>.*))?$"
)
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[-T_ ]?([0-2]\d)([0-5]\d)([0-5]\d)?Z?$"
_DATES = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d"),
    *("%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d"),
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MOST_DATES = 40_000  # A century's.


class Times(NamedTuple):
    """seconds (m,), with NaN where a cell gives none. They count from 1970 if ``dated``."""

    seconds: Array
    dated: bool = False
    note: str = ""


def read_times(recording: Recording, column: int) -> Times:
    table = recording.table
    cells, title = table.columns[column], table.titles[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        counts = cells.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
        return Times(counts * _SECONDS[cells.type.unit], pa.types.is_timestamp(cells.type))
    sample = recording.sample(column)
    if pc.all(pc.match_substring_regex(sample, _COMPACT)).as_py():
        return _of_stamps(pc.replace_substring_regex(as_text(cells), _COMPACT, r"\1\2\3 \4:\5:\6"))
    if not (pa.types.is_temporal(cells.type) or recording.has_words(column)):
        numbers = as_numbers(table, column, decimal_mark(table, [column]) or _any_mark(recording))
        return _of_numbers(numbers, title, recording.unit(column))
    if (dates := date_column(recording, column)) is not None:
        cells = pc.binary_join_element_wise(as_text(table.columns[dates]), as_text(cells), " ")
    return _of_stamps(as_text(cells))


def is_stamp(recording: Recording, column: int, with_clock: bool) -> bool:
    """Whether most cells are a date or a time of day, or with ``with_clock`` have the latter."""
    pattern = (
        r"\d:\d\d"
        if with_clock
        else rf"\d:\d\d|\d[-/.]\d+[-/.]\d|\d.*\b({_MONTHS})|({_MONTHS}).*\d"
    )
    sample = recording.sample(column)
    share = pc.mean(pc.match_substring_regex(sample, pattern, ignore_case=True)).as_py()
    return (share or 0) > 0.5


def date_column(recording: Recording, clock: int) -> int | None:
    """The dates that stand beside a column of times of day."""
    if not re.match(r"\d+:\d\d[^ ]*( ?[ap]m)?$", str(recording.sample(clock)[0]), re.IGNORECASE):
        return None
    beside = (c for c in (clock - 1, clock + 1) if 0 <= c < len(recording.table.columns))
    dates = (
        c for c in beside if is_stamp(recording, c, False) and not is_stamp(recording, c, True)
    )
    return next(dates, None)


def _any_mark(recording: Recording) -> str:
    return decimal_mark(recording.table, range(len(recording.table.columns)))


def _of_numbers(numbers: Array, title: str, unit: str) -> Times:
    word = unit or re.split(r"[\W_]+", title.lower())[-1]
    scale = _SECONDS.get(word) or _SECONDS.get(standard_unit(word))
    finite = numbers[np.isfinite(numbers)]
    size = float(np.median(finite)) if len(finite) else 0.0
    if scale is None and _counts_days(finite, title):
        note = f"{title} is taken for a spreadsheet's count of days."
        return Times(((numbers - 25_569) * _DAY).round(2), True, note)
    for name in ("ms", "µs", "ns") if scale is None else ():
        if _is_recent(size * _SECONDS[name]):
            return Times(numbers * _SECONDS[name], True, f"{title} is taken for {name} since 1970.")
    return Times(numbers * (scale or 1), _is_recent(size * (scale or 1)))


def _counts_days(numbers: Array, title: str) -> bool:
    """Whether they are a spreadsheet's dates, whose steps are round only as seconds."""
    if len(numbers) < 2 or not 3e4 < numbers.min() <= numbers.max() < 7e4:
        return False
    step = float(np.median(np.diff(numbers)))
    is_round = abs(step - float(f"{step:.2g}")) <= 1e-3 * abs(step)
    return "date" in title_key(title) or (not is_round and abs((step * _DAY + 0.5) % 1 - 0.5) < 0.1)


def _is_recent(seconds: float) -> bool:
    """From 2001 to 2065."""
    return 1e9 < seconds < 3e9


def _of_stamps(text: Column) -> Times:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            stamps = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return Times(stamps.to_numpy() / 1e6, True)
    parts = pc.extract_regex(pc.replace_substring(text, "\n", " "), _STAMP)

    def number(name: str) -> Array:
        return np.nan_to_num(read_numbers(pc.struct_field(parts, name)))

    def holds(name: str, pattern: str) -> Array:
        return pc.match_substring_regex(pc.struct_field(parts, name), pattern).to_numpy()

    hours = np.where(holds("half", "."), number("hour") % 12, number("hour"))
    hours += 12 * holds("half", "[pP]") - number("zone")
    minutes = number("minute") - np.where(holds("zone", "-"), -1, 1) * number("part")
    clock = 3600 * hours + 60 * minutes + number("second")
    around = (pc.struct_field(parts, name) for name in ("before", "after"))
    dates = pc.binary_join_element_wise(*around, " ").combine_chunks().dictionary_encode()
    spelled, which = dates.dictionary.to_pylist()[:_MOST_DATES], dates.indices.to_numpy()
    if any(re.search(r"\d", date) for date in spelled[:3]) and " days" not in spelled[0]:
        return _with_dates(clock, spelled, np.minimum(which, len(spelled)))
    # A stopwatch, or the time of day alone.
    lap = 3600 if holds("minute", "[.,]").any() else _DAY  # 12:34.5 is minutes and seconds.
    days = [int(found[1]) if (found := re.match(r"(\d+) day", d)) else 0 for d in spelled]
    clock = clock / (60 if lap < _DAY else 1) + _DAY * np.take(days, which, mode="clip")
    known = holds("hour", ".")
    passes = np.diff(clock[known], prepend=clock[known][:1]) < -0.9 * lap  # Midnight.
    clock[known] += lap * np.cumsum(passes)
    return Times(np.where(known, clock, np.nan))


def _with_dates(clock: Array, spelled: list[str], which: Array) -> Times:
    """01/02/2024 has two readings. That is taken which runs forward with the shortest gaps."""
    words = [" ".join(re.findall(rf"\d+|(?<![a-z])(?:{_MONTHS})", d.lower())) for d in spelled]
    readings = []
    for form in _DATES:
        days = np.array([*(_midnight(date, form) for date in words), np.nan])
        known = days[np.isfinite(days)]
        steps = np.diff(known)
        readings.append(((-len(known), np.sum(steps < 0), np.abs(steps).sum()), form, days))
    (merit, form, days), (other, *_) = sorted(readings, key=lambda reading: reading[0])[:2]
    order = ", ".join({"y": "year", "d": "day"}.get(c, "month") for c in form.lower()[1::3])
    note = f"Dates such as {spelled[0].strip()} are read as {order}."
    return Times(clock + days[which], True, note * bool(other[:2] == merit[:2] and other != merit))


def _midnight(date: str, form: str) -> float:
    try:
        return datetime.strptime(date, form).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return np.nan
