"""A log's columns as features and outputs: their values, names, units and categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array
from ..core.errors import ShaplineError, located
from ..core.limits import over_limit
from ..core.tables.numbers import as_numbers, is_number
from ..core.tables.table import split_unit
from ..tasks.features import Feature
from ..tasks.naming import unnamed_choice
from ..tasks.outputs import Amount, Choice, Output
from ..tasks.units import units_differ
from .recording import Recording, as_text, is_blank

MOST_WORDS = 64
_FEW = 8  # More levels than this are a number that was rounded, and no rule would list them.
_SATURATED = 0.005  # The share of rows on one extreme that shows it to be a limit.


@dataclass(frozen=True)
class Signal:
    """One column of the log. With ``words``, its values are indices among them."""

    title: str
    unit: str
    words: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """As a rule can write it without quotes."""
        name = re.sub(r"\W+", "_", split_unit(self.title)[0]).strip("_")
        return name if name and not name[0].isdigit() else f"column_{name}".strip("_")


def read_signal(
    recordings: Sequence[Recording], title: str, marks: Sequence[str]
) -> tuple[Signal, Array]:
    """A column through all the recordings, (t,), with NaN where there is no value."""
    places = [(each, each.find(title)[0]) for each in recordings]
    unit = recordings[0].unit(places[0][1])
    for each, column in places:
        if units_differ(unit, each.unit(column)):
            raise ShaplineError(
                f"{title} is in {unit} in {recordings[0].name}, and in {each.unit(column)} in "
                f"{each.name}. Convert one of them."
            )
    if any(each.has_words(column) for each, column in places):
        words, values = _words(places, title)
        return Signal(title, unit, words), values
    blocks = []
    for (each, column), mark in zip(places, marks, strict=True):
        if "time" in str(kind := each.table.columns[column].type) or "date" in str(kind):
            raise ShaplineError(f"{title} holds timestamps, so it can only be the time.")
        with located(each.name):
            blocks.append(as_numbers(each.table, column, mark))
    return Signal(title, unit), np.concatenate(blocks)


def _words(places: Sequence[tuple[Recording, int]], title: str) -> tuple[tuple[str, ...], Array]:
    """On and ON are one word. They are sorted, which puts off before on and no before yes."""
    texts = [as_text(each.table.columns[column]) for each, column in places]
    spellings: dict[str, str] = {}
    for distinct in map(pc.unique, texts):
        for word in distinct.filter(pc.invert(is_blank(distinct)))[: 9 * MOST_WORDS].to_pylist():
            spellings.setdefault(word.lower(), word)
    if len(spellings) > MOST_WORDS:
        example = next((word for word in spellings.values() if not is_number(word)), "")
        words = [pc.utf8_lower(pc.unique(text.filter(pc.invert(is_blank(text))))) for text in texts]
        excess = over_limit(len(pc.unique(pa.chunked_array(words))), "values", MOST_WORDS)
        raise ShaplineError(
            f"{title} holds text such as {example[:40]!r}, with {excess}, so "
            "it is neither a number nor a category. Mend it, or leave the column out."
        )
    keys, blocks = sorted(spellings), []
    for text in texts:
        coded = text.combine_chunks().dictionary_encode()
        lower = [word.lower() for word in coded.dictionary.to_pylist()]
        codes = np.array([keys.index(word) if word in keys else np.nan for word in lower], float)
        blocks.append(codes[coded.indices.to_numpy()])
    return tuple(spellings[key] for key in keys), np.concatenate(blocks)


def feature_of(signal: Signal, values: Array) -> Feature:
    """A category keeps the log's own integers, so only 0, 1, 2, … or 1, 2, 3, … can be one.

    Other levels, such as a set point's 19.5 and 21.5, stay numbers, which a rule can subtract.
    """
    if signal.words:
        return Feature(signal.name, signal.unit, 0.0, len(signal.words) - 1.0, signal.words)
    levels = _levels(values, _FEW)
    if len(levels) > 1 and levels[0] in (0, 1) and _are_consecutive(levels):
        return replace(Feature.category(signal.name, len(levels), int(levels[0])), unit=signal.unit)
    return Feature(signal.name, signal.unit)


def output_of(signal: Signal, values: Array) -> tuple[Output, Array, int]:
    """The output, its values (t,), and the number that its first action has in the log."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        value = signal.words[int(low)] if signal.words else f"{low:g}"
        raise ShaplineError(
            f"The output {signal.title} is constant: it is {value} in every row, so there is no "
            "rule to find. Choose another output, or a log in which it changes."
        )
    if signal.words:
        return Choice(signal.name, signal.words), values, 0
    is_action = signal.name.lower() in ("action", "actions") and not (values % 1).any()
    if is_action and low >= 0 and high < MOST_WORDS:  # Some may never have been taken.
        return unnamed_choice(int(high) + 1, signal.name), values, 0
    if len(levels := _levels(values, _FEW)):
        counted = _are_consecutive(levels)
        choice = Choice(signal.name, tuple(f"{level:.12g}" for level in levels))
        choice = unnamed_choice(len(levels), signal.name) if counted and not low else choice
        return choice, np.searchsorted(levels, values).astype(float), int(low) * counted
    least = max(3, _SATURATED * len(values))
    low, high = (
        end if np.count_nonzero(values == end) >= least else free
        for end, free in ((low, -np.inf), (high, np.inf))
    )
    return Amount(signal.name, signal.unit, low, high), values, 0


def recoded(signal: Signal, values: Array, wanted: Feature | Output, first: int = 0) -> Array:
    """The values as those of a known feature or output, whose first action is number ``first``."""
    unit = getattr(wanted, "unit", "")
    if units_differ(signal.unit, unit):
        raise ShaplineError(
            f"The column {signal.title} is in {signal.unit}, and {wanted.name} is in {unit}."
        )
    names = getattr(wanted, "actions", None) or getattr(wanted, "values", ())
    if not names:
        if signal.words:
            raise ShaplineError(f"{signal.title} holds words, and {wanted.name} is a number.")
        return values
    offset = int(wanted.low) if isinstance(wanted, Feature) else 0
    known = {
        str(number): i
        for i, number in enumerate(range(first + offset, first + offset + len(names)))
    }
    named = {name.lower(): i for i, name in enumerate(names)}
    known = named if all(map(is_number, names)) else known | named
    levels, which = np.unique(values, return_inverse=True)
    spelled = [
        signal.words[int(v)] if signal.words else f"{v + 0.0:.12g}"
        for v in levels[: len(known) + 1]
    ]
    if strange := [word for word in spelled if word.lower() not in known]:
        raise ShaplineError(
            f"The column {signal.title} holds {strange[0]}, which is no value of {wanted.name}. "
            f"Those are {', '.join(names[:12])}{', …' * (len(names) > 12)}."
        )
    return np.array([offset + known[word.lower()] for word in spelled], float)[which]


def _levels(values: Array, most: int) -> Array:
    """The distinct values, or none if there are more than ``most``."""
    levels = np.unique(values[:: 1 + len(values) // 1000])
    levels = np.unique(values) if len(levels) <= most else levels
    return levels if len(levels) <= most else levels[:0]


def _are_consecutive(levels: Array) -> bool:
    return bool(levels[0] % 1 == 0 and (np.diff(levels) == 1).all())
