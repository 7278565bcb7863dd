"""The tables among arrays, lists and dicts, as `read_pickle` leaves them."""

import math
from collections import deque
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.limits import MAX_TABLE_BYTES, check_size
from .pickles import KEY, Pickled, to_array
from .table_labels import key_of_text
from .table_layouts import Table

_ARRAYS = ("_reconstruct", "_frombuffer", "scalar")
_MAX_DEPTH = 8
_MAX_HOLDERS = 200


class _NoTable(Exception):
    pass


def tables_in(top: Any, name: str) -> dict[str, Table]:
    """By their keys or attributes in whatever holds them, such as ``agent.q_table``."""
    reader, tables = _Reader(name), {}
    holders = deque([("", top)])
    for _ in range(_MAX_HOLDERS):
        if not holders:
            break
        path, value = holders.popleft()
        value = _unwrapped(value)
        try:
            tables[path] = reader.table(value)
        except _NoTable:
            if isinstance(value, Pickled) and not value.name.startswith("pandas"):
                value = value.state
            members = value.items() if isinstance(value, dict) else ()
            holders += [(f"{path}.{k}".lstrip("."), v) for k, v in members if isinstance(k, str)]
    return tables


def _unwrapped(value: Any) -> Any:
    """A dict for a defaultdict, and the content of an array of objects."""
    if not isinstance(value, Pickled):
        return value
    if value.short_name == "_reconstruct" and isinstance(value.state[-1], list):
        _, shape, *_, objects = value.state
        if not shape:
            value = objects[0]
        else:
            return objects if len(shape) == 1 else None
    return (value.items or value) if isinstance(value, Pickled) else value


class _Reader:
    """Counts the numbers that it decodes, since a pickle may refer to one list many times."""

    def __init__(self, name: str) -> None:
        self._name, self._count = name, 0

    def table(self, value: Any) -> Table:
        if isinstance(value, list) and value and isinstance(_unwrapped(value[0]), dict):
            value = dict(enumerate(value))
        if not isinstance(value, dict):
            values = self._numbers(value, 0)
            if not values.ndim:
                raise _NoTable
            return Table(self._name, values)
        rows = [_unwrapped(row) for row in value.values()]
        titles = _titles(rows[0]) if rows else ()
        if titles:
            if any(_titles(row) != titles for row in rows):
                raise _NoTable
            value = {key: [row[t] for t in titles] for key, row in zip(value, rows, strict=True)}
        entries = self._entries(value, 0)
        if len({(len(key), values.shape) for key, values in entries}) != 1:
            raise _NoTable
        keys, values = (np.array(column) for column in zip(*entries, strict=True))
        if not values.size:
            raise _NoTable
        values = values.reshape(len(keys), -1)
        return Table(self._name, values if values[0, 1:].size else values[:, 0], keys, titles)

    def _entries(self, members: dict[Any, Any], depth: int) -> list[tuple[list[float], Array]]:
        """With the keys of nested dicts joined, as for Q[state][action]."""
        entries = []
        for key, member in members.items():
            numbers, member = self._key(key, 0), _unwrapped(member)
            if isinstance(member, Pickled) and member.short_name == "defaultdict":
                continue  # It was looked up, and nothing was learned.
            if isinstance(member, dict) and depth < _MAX_DEPTH:
                inner = self._entries(member, depth + 1)
                entries += [(numbers + rest, values) for rest, values in inner]
            else:
                entries.append((numbers, self._numbers(member, depth)))
        return entries

    def _key(self, key: Any, depth: int) -> list[float]:
        self._counted(1)
        key = key.arguments[0] if isinstance(key, Pickled) and key.name == KEY else key
        if isinstance(key, tuple) and key and depth < _MAX_DEPTH:
            return [number for part in key for number in self._key(part, depth + 1)]
        numbers = key_of_text(key) if isinstance(key, str) else self._numbers(key, depth).ravel()
        if not len(numbers):
            raise _NoTable
        return [float(number) for number in numbers]

    def _numbers(self, value: Any, depth: int) -> Array:
        value = _unwrapped(value)
        if isinstance(value, list | tuple) and value and depth < _MAX_DEPTH:
            rows = [self._numbers(row, depth + 1) for row in value]
            if len({row.shape for row in rows}) > 1:
                raise _NoTable
            return np.array(rows)
        if isinstance(value, int | float):
            array = np.array(value, int if isinstance(value, int) else float)
        elif isinstance(value, Pickled) and value.short_name in _ARRAYS:
            try:
                array = to_array(value)
            except ValueError:
                raise _NoTable from None
            dtype = value.state[2] if value.state else value.arguments[value.short_name != "scalar"]
            array = array.astype(float if dtype.arguments[0].startswith("f") else int)
        elif isinstance(value, np.ndarray):
            array = value
        else:
            raise _NoTable
        self._counted(math.prod(array.shape))
        return array

    def _counted(self, count: int) -> None:
        self._count += count + 15  # An array by itself takes as much memory as 15 numbers.
        check_size(f"The table in {self._name}", 8 * self._count, MAX_TABLE_BYTES, partial=True)


def _titles(row: Any) -> tuple[str, ...]:
    """The keys of a state's values, if they are words such as "left"."""
    if not isinstance(row, dict) or not all(isinstance(k, str) and not key_of_text(k) for k in row):
        return ()
    return tuple(row)
