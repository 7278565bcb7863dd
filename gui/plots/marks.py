"""An action keeps one colour and one marker everywhere."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg

from ...engine.core.arrays import Array
from ...engine.insight.colours import action_colour
from ...engine.tasks.outputs import Amount

_MARKERS = (("o", "●"), ("s", "■"), ("t1", "▲"), ("d", "◆"), ("t", "▼"), ("t2", "▶"), ("t3", "◀"))
_LEVELS = 17
_SHADE = 0.6  # What is left of a colour: enough to know it by, and to show on either theme.

BOUNDARY = "#e5202e"
# From the same blue to the same orange, through a grey that shows on light and on dark.
COLOUR_MAP = pg.ColorMap([0.0, 0.5, 1.0], [action_colour(0), "#b4b8bf", action_colour(1)])


@dataclass(frozen=True)
class Mark:
    """``symbol`` is pyqtgraph's name for the marker, and ``glyph`` its likeness in text."""

    colour: str
    symbol: str = "o"
    glyph: str = "●"
    hollow: bool = False


AGREES, DISAGREES = Mark("#9aa0ac"), Mark("#d55e00", "d", "◆")
BOUNDARY_MARK = Mark(BOUNDARY, "o", "○", hollow=True)


def action_mark(score: int) -> Mark:
    """``score`` is the action's column among all of the task's scores, so no two share a mark."""
    return Mark(action_colour(score), *_MARKERS[score % len(_MARKERS)])


def repeated_mark(mark: Mark, repeat: int, on_dark: bool) -> Mark:
    """For one more class of the same colour: darker and lighter in turn, with another marker."""
    if not repeat:
        return mark
    share, end = 1 - _SHADE ** ((repeat + 1) // 2), 255 if repeat % 2 == on_dark else 0
    rgb = bytes(round(part + share * (end - part)) for part in bytes.fromhex(mark.colour[1:]))
    place = _MARKERS.index((mark.symbol, mark.glyph)) - repeat
    return Mark(f"#{rgb.hex()}", *_MARKERS[place % len(_MARKERS)])


def level_marks() -> list[Mark]:
    """The colour map in steps, from low to high."""
    return [Mark(COLOUR_MAP.mapToQColor(level).name()) for level in np.linspace(0, 1, _LEVELS)]


def output_range(output: Amount, seen: Array) -> tuple[float, float]:
    """What the colour map spans: the output's bounds or, without them, the values ``seen``."""
    low = output.low if np.isfinite(output.low) else float(seen.min())
    high = output.high if np.isfinite(output.high) else float(seen.max())
    return (low, high) if high > low else (low - 1, low + 1)


def by_action(actions: Array, first: int = 0) -> dict[Mark, Array]:
    """The rows of each action (m,) of a choice, whose scores start at column ``first``."""
    return {action_mark(first + int(action)): actions == action for action in np.unique(actions)}


def by_level(values: Array, span: tuple[float, float]) -> dict[Mark, Array]:
    """The rows at each step of the colour map."""
    levels = np.interp(values, span, (0, _LEVELS - 1)).round().astype(int)
    marks = level_marks()
    return {marks[level]: levels == level for level in np.unique(levels)}
