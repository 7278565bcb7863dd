"""The numbers that an environment reports in ``info``, by key."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Array

_LONGEST = 32  # A longer array is a picture or a state, and no figure that someone would bound.
_DEEPEST = 4


def info_numbers(info: Any, prefix: str = "") -> dict[str, float]:
    """A flag is 1 or 0. An inner dict gives ``a.b``, and a short array ``a[0]``."""
    numbers: dict[str, float] = {}
    for key, value in info.items() if isinstance(info, Mapping) else ():
        name = f"{prefix}{key}"
        if isinstance(value, float | Real | np.bool_):
            numbers[name] = float(value)
        elif isinstance(value, Mapping):
            numbers |= info_numbers(value, f"{name}.") if prefix.count(".") < _DEEPEST else {}
        elif isinstance(value, np.ndarray | list | tuple) and _size(value) <= _LONGEST:
            items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
            names = [name] if len(items) == 1 else [f"{name}[{i}]" for i in range(len(items))]
            pairs = zip(names, items, strict=True)
            numbers |= {own: float(item) for own, item in pairs if isinstance(item, Real)}
    return numbers


def _size(value: Any) -> int:
    return int(value.size) if isinstance(value, np.ndarray) else len(value)


def info_columns(rows: Sequence[Mapping[str, float]]) -> dict[str, Array]:
    """A column for each key that is ever a number, with NaN in the other rows."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = {key: np.array([row.get(key, np.nan) for row in rows]) for key in keys}
    return {key: column for key, column in columns.items() if not np.isnan(column).all()}


def joined_info(parts: Sequence[Mapping[str, Array]], rows: Sequence[int]) -> dict[str, Array]:
    """Each part has so many ``rows``."""
    keys, sized = (
        dict.fromkeys(key for part in parts for key in part),
        [*zip(parts, rows, strict=True)],
    )
    return {key: np.concatenate([p.get(key, np.full(n, np.nan)) for p, n in sized]) for key in keys}
