"""What the first lines of delimited text show: its delimiter, its header and where rows begin."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from ..errors import ShaplineError
from .numbers import is_number
from .table import cell_error, counts_rows, title_key

COMMENT = r"""[ "]*#(?!(?:N/A|[A-Z/0]+[!?]|#{2,})"?[\t;|,])"""  # But not a spreadsheet's #N/A.

_DELIMITERS = "\t;|, "  # The first of equals is taken. A space stands for any run of white space.
_MOMENT = re.compile(r"(\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}|\d\d?:\d\d)([T ]?[-+:.\dZ]|,\d+$| ?[AP]M)*")
_UNIT = re.compile(
    r"|[(\[].*|.*[/°%].*|[-1]|[kmµMh]?([smgAVWNKJCFhlL]|Pa|Hz|Wh|Nm|bar)|rad|deg|rpm"
)
_COUNTERS = re.compile(r"index|idx|id|row|no|nr|n|t|time|step|episode|state")


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table.

    words: that stand for values, without their case.
    named: the share of the wanted columns that a row's cells name, from 0 to 1.
    is_log: it should have a header, and a cell that is no number need not be quoted.
    one_number: whether a row is one number, so that 0,5 may be a half.
    """

    words: frozenset[str] = frozenset()
    named: Callable[[Sequence[str]], float] | None = None
    is_log: bool = False
    one_number: bool = False

    def is_value(self, cell: str) -> bool:
        word = cell.casefold()
        is_word = word in self.words or word in ("true", "false")
        return is_word or is_number(cell) or bool(_MOMENT.fullmatch(cell[:60]))

    def values(self, cells: Sequence[str]) -> int:
        return sum(map(self.is_value, cells))

    def share(self, cells: Sequence[str]) -> float:
        return self.named(cells) if self.named else 0.0


class Line(NamedTuple):
    """``number`` counts from 1."""

    number: int
    text: str
    cells: list[str]
    is_comment: bool


class Layout(NamedTuple):
    """``body`` has the first rows of values, and ``header`` a cell for each titled column."""

    delimiter: str
    header: Line | None
    units: list[str]
    body: list[Line]
    notes: tuple[str, ...]


def split_line(text: str, delimiter: str) -> list[str]:
    text = text.replace("\t", " ").strip() if delimiter == " " else text
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        raise ShaplineError(
            f"a cell is too long, or a quote is never closed. The line has {len(text):,} "
            f"characters, and the limit for a cell is {csv.field_size_limit():,}."
        ) from None
    return [cell.strip().strip("'") for cell in cells]


def find_layout(head: Sequence[str], expected: Expected) -> Layout:
    """``head`` is the first lines of the text."""
    if told := re.fullmatch(r'"?sep=(.)"?[,;]*', head[0], re.IGNORECASE):
        head = ["", *head[1:]]
    delimiter = told[1] if told and told[1] in _DELIMITERS + ":" else _delimiter(head, expected)
    lines = _lines(head, delimiter)
    if expected.one_number and delimiter == "," and _has_decimal_commas(lines, expected):
        delimiter, lines = "\t", _lines(head, "\t")
    rows = [line for line in lines if not line.is_comment]
    if not rows:
        return Layout(delimiter, None, [], [], ())
    header = _header(
        lines, [row.cells for row in rows[len(rows) // 2 :]][::-1], delimiter, expected
    )
    if header is None:
        width = _filled(rows[-1].cells)
        # Generous, so that a faulty first row is reported and not taken for a title.
        starts = (
            i
            for i, row in enumerate(rows)
            if 2 * expected.values([c for c in row.cells if not _MOMENT.fullmatch(c[:60])]) >= width
            or is_number(row.cells[0])
        )
        return Layout(delimiter, None, [], rows[next(starts, len(rows)) :], ())
    body, units, notes = [row for row in rows if row.number > header.number], [], []
    if len(body) > 1 and expected.values(body[-1].cells) and _is_wordy(body[0], expected):
        notes.append(f"Row {body[0].number} has no numbers, and is left out.")
        units, body = [cell.strip("()[] ") for cell in body[0].cells], body[1:]
    if _has_row_names(header.cells, body):
        header = header._replace(cells=["", *header.cells])
        if not body[0].text.startswith('"'):
            notes.append("Column 1 has no title, and is taken for the rows' names.")
    return Layout(delimiter, header, units, body, tuple(notes))


def _lines(head: Sequence[str], delimiter: str) -> list[Line]:
    lines = []
    for number, text in enumerate(head, 1):
        is_comment = bool(re.match(COMMENT, text))
        text = re.sub(r'^( *"?)[# ]+', r"\1", text) if is_comment else text
        if any(cells := split_line(text, delimiter)):
            lines.append(Line(number, text, cells, is_comment))
    return lines


def _delimiter(head: Sequence[str], expected: Expected) -> str:
    """The one that gives the most values, and leaves the fewest others inside cells."""
    texts = [text for text in head if text.strip('\t;|, "') and not re.match(COMMENT, text)]

    def merit(delimiter: str) -> int:
        cells = [c for text in texts[len(texts) // 2 :][:12] for c in split_line(text, delimiter)]
        cells = [cell for cell in cells if not _MOMENT.fullmatch(cell[:60])]  # Whole or in parts.
        words = [cell for cell in cells if not expected.is_value(cell)]
        unsplit = sum(bool(re.search(r"[\t;|,]|\d +[-+]?\d", word)) for word in words)
        return len(cells) - len(words) - unsplit

    return max(_DELIMITERS, key=merit)


def _header(
    lines: list[Line], usual: list[list[str]], delimiter: str, expected: Expected
) -> Line | None:
    """The best row of titles above the first whole row of values. ``usual`` are the last rows."""
    width, numbers = mode(map(_filled, usual)), mode(sum(map(is_number, row)) for row in usual)
    values, length = mode(map(expected.values, usual)), max(map(len, usual))
    ranked: list[tuple[float, bool, bool, bool, Line]] = []
    for line in lines:
        line = _split_as_titles(line, range(width, length + 1), expected)
        cells, share = line.cells, expected.share(line.cells)
        if share == 1 and (_filled(cells) >= width - 1 or not line.is_comment):
            return line
        is_whole = _filled(cells) >= width and sum(map(is_number, cells)) >= numbers
        if is_whole and not line.is_comment and expected.values(cells) >= max(values, 1):
            break
        if expected.values(cells) or (line.is_comment and expected.named and not share):
            continue
        # A spreadsheet pads a title with empty cells. A header lacks at most its index's title.
        titles = 1 + _filled(cells[1:])
        fits = width <= titles <= length or (width > 2 and titles == len(cells) == width - 1)
        is_meant = share >= 0.5 or (expected.is_log and delimiter != " " and not line.is_comment)
        if fits or (is_meant and 2 * titles > width):
            is_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
            is_second = bool(ranked) and ranked[-1][-1].number == line.number - 1
            ranked.append((share, fits, not line.is_comment, not (is_units and is_second), line))
            if not values and not line.is_comment:
                break
    if not ranked:
        return None
    share, *_, header = max(ranked)
    is_short = len(header.cells) < width and not (share or expected.is_log)
    below = [line for line in lines if line.number > header.number and not line.is_comment]
    return None if is_short and not _has_row_names(header.cells, below) else header


def _split_as_titles(line: Line, widths: range, expected: Expected) -> Line:
    """numpy.savetxt writes its header as it was given, whatever the rows' delimiter."""
    is_split = len(line.cells) > 1 and not re.search(r"[\t;|,]", "".join(line.cells))
    if is_split and widths[0] - 1 <= _filled(line.cells) <= widths[-1]:
        return line
    if expected.values(line.cells):
        return line
    splits = [split_line(line.text, delimiter) for delimiter in _DELIMITERS[:-1]]
    if all(len(cells) == 1 for cells in splits[1:]):
        words = re.split(r"\s+(?![\s(\[])", line.text.strip())
        splits += [re.split(r"\s{2,}", line.text.strip()), _joined(words, expected)]
        # Any title of as many words would fit, so there must be more to go by.
        if len(line.cells) > 1 or expected.share(words) or (line.is_comment and not expected.named):
            splits.append(words)
    fitting = [cells for cells in (line.cells, *splits) if _filled(cells) in widths]
    cells = min(fitting, key=lambda cells: len("".join(cells)), default=line.cells)
    return line._replace(cells=cells)


def _joined(words: list[str], expected: Expected) -> list[str]:
    """The words, with those together that name one column. None unless some do."""
    titles: list[str] = []
    while words and len(words) < 200:
        count = next((n for n in (4, 3, 2) if expected.share([" ".join(words[:n])])), 1)
        titles, words = [*titles, " ".join(words[:count])], words[count:]
    return titles if expected.share(titles) else []


def _is_wordy(line: Line, expected: Expected) -> bool:
    cells = [cell for cell in line.cells if cell != "1"]  # The unit of a pure number.
    return bool(_filled(cells)) and not expected.values(cells)


def _has_row_names(titles: list[str], body: list[Line]) -> bool:
    """Whether each row begins with its name, which R gives no title."""
    if not body or len(body[0].cells) != len(titles) + 1 or not body[0].cells[-1]:
        return False
    names = [row.cells[0] for row in body]
    if len(set(names)) < len(names):
        return False
    if not all(re.fullmatch("[0-9]{1,18}", name) for name in names):
        return not any(is_number(name) or _MOMENT.fullmatch(name[:60]) for name in names)
    if re.match(r'"[0-9]+"\W[^"]', body[0].text):
        return True
    is_rising = all(int(a) < int(b) for a, b in pairwise(names))
    return is_rising and not _COUNTERS.fullmatch(title_key(titles[0]))


def _has_decimal_commas(lines: list[Line], expected: Expected) -> bool:
    """Whether rows such as ``0,5`` are one number each."""
    rows = [line for line in lines if not line.is_comment and expected.values(line.cells)]
    if any(len(line.cells) > 1 for line in lines if line not in rows):
        return False
    if not all(re.fullmatch(r"[-+]?[0-9]+(,[0-9]+([eE].*)?)?", ",".join(r.cells)) for r in rows):
        return False
    if len(rows) > 1 and counts_rows([row.cells[0] for row in rows]):
        reason = "this may be an index, or the start of a decimal. Add a header row."
        raise cell_error(rows[0].number, 0, reason)
    return True


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))
