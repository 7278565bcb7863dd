"""Between an environment's nested values and flat rows of numbers.

A codec is data, so that a project can store it and an export can write it out. It serves
observations and actions alike, and its numbers are the environment's own.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.arrays import Array

Key = str | int
Kind = Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]


class Misfit(ValueError):
    """A value is not of its space. The message completes "The environment gave …"."""


@dataclass(frozen=True)
class Part:
    """One space that is no Dict or Tuple.

    path: the keys (text) and tuple positions (integers) that lead to it.
    low, high: the bounds of each entry, row by row. Both ends are included.
    table: for a Discrete space that its environment can decode, each state's categories.
    """

    path: tuple[Key, ...]
    kind: Kind
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    table: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def box(
        cls,
        shape: Sequence[int],
        low: Any = -math.inf,
        high: Any = math.inf,
        dtype: str = "float32",
        path: tuple[Key, ...] = (),
    ) -> "Part":
        ends = (np.broadcast_to(np.ravel(end), math.prod(shape)) for end in (low, high))
        lows, highs = (tuple(map(_bound, end.tolist())) for end in ends)
        return cls(path, "Box", tuple(map(int, shape)), dtype, lows, highs)

    @classmethod
    def discrete(cls, count: int, start: int = 0, path: tuple[Key, ...] = ()) -> "Part":
        return cls(path, "Discrete", (), "int64", (float(start),), (float(start + count - 1),))

    @classmethod
    def multi_discrete(
        cls, counts: Any, starts: Any = 0, dtype: str = "int64", path: tuple[Key, ...] = ()
    ) -> "Part":
        sizes = np.asarray(counts, float)
        low = np.broadcast_to(np.asarray(starts, float), sizes.shape).ravel()
        ends = tuple(low.tolist()), tuple((low + sizes.ravel() - 1).tolist())
        return cls(path, "MultiDiscrete", sizes.shape, dtype, *ends)

    @classmethod
    def multi_binary(cls, shape: Sequence[int], path: tuple[Key, ...] = ()) -> "Part":
        size = math.prod(shape)
        return cls(
            path, "MultiBinary", tuple(map(int, shape)), "int8", (0.0,) * size, (1.0,) * size
        )

    @property
    def size(self) -> int:
        """How many entries the space has."""
        return len(self.low)

    @property
    def width(self) -> int:
        """How many columns of a row it takes."""
        return len(self.table[0]) if self.table else self.size

    @property
    def counts(self) -> tuple[int, ...]:
        """How many values each entry takes. Empty for a Box."""
        ends = zip(self.low, self.high, strict=True)
        return () if self.kind == "Box" else tuple(int(high - low) + 1 for low, high in ends)

    @property
    def whole(self) -> bool:
        return np.dtype(self.dtype).kind in "biu"

    @property
    def one_hot_width(self) -> int:
        return self.size if self.kind in ("Box", "MultiBinary") else sum(self.counts)

    @property
    def place(self) -> str:
        """Its path, for messages: ``['arm'][0]``. Empty for a space that stands alone."""
        return "".join(f"[{key!r}]" for key in self.path)

    @property
    def summary(self) -> str:
        """Its kind and size, for messages."""
        sizes = self.counts if self.kind.endswith("Discrete") else self.shape
        return f"{self.kind}({', '.join(map(str, sizes[:12]))}{', …' * (len(sizes) > 12)})"

    def columns(self, entries: Array) -> Array:
        """The space's entries (m, size) as columns (m, width)."""
        if self.kind != "Box":
            wrong = (entries < self.low) | (entries > self.high) | (entries % 1 != 0)
            if wrong.any():
                row, column = np.argwhere(wrong)[0]
                raise Misfit(
                    f"the value {entries[row, column]:g}{self._at}, outside its {self.summary}, "
                    f"which runs from {self.low[column]:g} to {self.high[column]:g}"
                )
        return self._table[(entries[:, 0] - self.low[0]).astype(int)] if self.table else entries

    def entries(self, columns: Array) -> Array:
        """The inverse of `columns`. Categories that no state has give a state with most of them."""
        if not self.table:
            return columns
        distinct, inverse = np.unique(columns, axis=0, return_inverse=True)
        states = [(self._table == row).sum(axis=1).argmax() for row in distinct]
        return np.array(states, float)[inverse.ravel(), None] + self.low[0]

    def one_hot(self, columns: Array) -> Array:
        """Columns as Gymnasium flattens the space, (m, `one_hot_width`)."""
        entries = self.entries(columns)
        if self.kind in ("Box", "MultiBinary"):
            return entries
        codes = np.concatenate([np.arange(count) for count in self.counts])
        return (np.repeat(entries - self.low, self.counts, axis=1) == codes).astype(float)

    def reader(self) -> Callable[[Any], list[float]]:
        """A function from the whole value to this part's columns. It runs at every step."""
        path, size, is_box = self.path, self.size, self.kind == "Box"
        known: dict[tuple[float, ...], list[float]] = {}

        def read(value: Any) -> list[float]:
            entries = np.asarray(self._pick(value) if path else value, float).ravel().tolist()
            if len(entries) != size:  # One number would be broadcast to every feature.
                raise self._wrong_shape(np.shape(self._pick(value)))
            if is_box:
                return entries
            if (key := tuple(entries)) not in known:
                if len(known) > _MOST_REMEMBERED:
                    known.clear()
                known[key] = self.columns(np.array([entries]))[0].tolist()
            return known[key].copy()

        return read

    def read_batch(self, values: Any) -> tuple[Array, bool]:
        """Its columns (m, width), and whether that was one value and not a batch."""
        entries = np.asarray(self._pick(values), float)
        has_rows = entries.ndim > 0 and math.prod(entries.shape[1:]) == self.size
        batch = has_rows and entries.shape != self.shape
        if not batch and entries.size != self.size:
            raise self._wrong_shape(entries.shape)
        return self.columns(entries.reshape(-1, self.size)), not batch

    def write_batch(self, columns: Array) -> Array:
        """Columns (m, width) as values of the space, (m, *shape)."""
        entries = self.entries(columns)
        entries = np.floor(entries + 0.5) if self.whole else entries
        return entries.astype(self.dtype).reshape(len(columns), *self.shape)

    def writer(self) -> Callable[[Sequence[float]], Any]:
        """`write_batch` for one row. It runs at every step."""
        dtype, shape = np.dtype(self.dtype), self.shape
        if self.kind == "Discrete" and not self.table:
            return lambda columns: int(columns[0])
        if not self.whole:
            return lambda columns: np.array(columns, dtype).reshape(shape)
        return lambda columns: self.write_batch(np.array([columns], float))[0, ...]

    @cached_property
    def _table(self) -> Array:
        return np.array(self.table, float)

    @property
    def _at(self) -> str:
        return f" at {self.place}" if self.path else ""

    def _pick(self, value: Any) -> Any:
        try:
            for key in self.path:
                value = value[key]
        except (KeyError, IndexError, TypeError):
            raise Misfit(f"nothing at {self.place}, where its space has {self.summary}") from None
        return value

    def _wrong_shape(self, shape: tuple[int, ...]) -> Misfit:
        return Misfit(f"an array of shape {shape}{self._at}; its space says {self.shape}")


_MOST_REMEMBERED = 10_000
# Gymnasium writes the largest float32 where it means no bound.
_UNBOUNDED = 1e30


def _bound(value: float) -> float:
    return float(value) if abs(value) < _UNBOUNDED else math.copysign(math.inf, value)


@dataclass(frozen=True)
class Codec:
    """The parts of a space, in the order of a row's columns."""

    parts: tuple[Part, ...]

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def only(self) -> Part | None:
        """The space itself, if it is no Dict or Tuple."""
        return self.parts[0] if len(self.parts) == 1 and not self.parts[0].path else None

    @property
    def one_hot_width(self) -> int:
        return sum(part.one_hot_width for part in self.parts)

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Each part with its columns."""
        start = 0
        for part in self.parts:
            yield part, slice(start, start + part.width)
            start += part.width

    def reader(self) -> Callable[[Any], list[float]]:
        """A function from one value of the space to its row. It raises `Misfit`."""
        readers = [part.reader() for part in self.parts]
        if len(readers) == 1:
            return readers[0]
        return lambda value: [column for read in readers for column in read(value)]

    def writer(self) -> Callable[[Sequence[float]], Any]:
        """A function from one row to the value of the space."""
        if self.only:
            return self.only.writer()
        writers = [(part.writer(), span) for part, span in self.spans()]
        return lambda row: self.nested([write(row[span]) for write, span in writers])

    def read_batch(self, values: Any) -> tuple[Array, bool]:
        """Rows (m, width) for one value or for a batch, and whether it was one.

        A batch is nested as one value is, with a leading axis on each array.
        """
        blocks, singles = zip(*(part.read_batch(values) for part in self.parts), strict=True)
        if len({len(block) for block in blocks}) > 1:
            pairs = zip(self.parts, blocks, strict=True)
            counts = ", ".join(f"{len(block)} at {part.place}" for part, block in pairs)
            raise Misfit(f"batches of different lengths: {counts}")
        return np.hstack(blocks), all(singles)

    def write_batch(self, rows: Array) -> Any:
        """Rows (m, width) as a batch."""
        return self.nested([part.write_batch(rows[:, span]) for part, span in self.spans()])

    def one_hot(self, rows: Array) -> Array:
        """Rows (m, width) as Gymnasium flattens the space, (m, `one_hot_width`)."""
        blocks = [part.one_hot(rows[:, span]) for part, span in self.spans()]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def nested(self, leaves: Sequence[Any]) -> Any:
        """One thing for each part, in dicts and tuples as the space has them."""
        return _nested([(part.path, leaf) for part, leaf in zip(self.parts, leaves, strict=True)])


def _nested(leaves: list[tuple[tuple[Key, ...], Any]]) -> Any:
    if not leaves[0][0]:
        return leaves[0][1]
    groups: dict[Key, list[tuple[tuple[Key, ...], Any]]] = {}
    for (key, *rest), leaf in leaves:
        groups.setdefault(key, []).append((tuple(rest), leaf))
    members = {key: _nested(group) for key, group in groups.items()}
    return members if isinstance(leaves[0][0][0], str) else tuple(members.values())
