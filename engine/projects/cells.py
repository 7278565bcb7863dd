"""The numbers of a state file, with their places in it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.arrays import Array
from ..tasks.features import Feature


class Cells(NamedTuple):
    """Numbers (m, n), with the file's number for each of their rows and columns, from 1."""

    numbers: Array
    rows: Sequence[int]
    columns: Sequence[int]
    warnings: tuple[str, ...] = ()


def values_listed(feature: Feature) -> str:
    """What a category's cells may hold, for messages."""
    span = f"an integer from {feature.codes[0]} to {feature.codes[-1]}"
    names = [value for value in feature.values if not value.lstrip("-").isdigit()]
    return f"{span}, or one of {', '.join(names[:8])}{', …' * (len(names) > 8)}" if names else span
