"""Axes and marks, drawn by matplotlib and set inline in the page."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Array
from ..drawing import fitted, svg_of
from .markup import escape

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as Ruler
    from matplotlib.figure import Figure

Numbers = Sequence[float] | Array

_WIDTH, _HEIGHT, _PAGE = 4.2, 3.0, 8.6  # Inches.
_LEGEND_LINE = 0.19
_MOST_NAMES, _MOST_KEYS = 8, 18
_MOST_VECTORS = 200  # More marks become a picture, since each costs 130 bytes as a vector.

# Classes differ in shape too, for print without colour.
SHAPES = ("o", "s", "^", "D", "v")
CROSS, RING = "x", "ring"


@dataclass(frozen=True)
class Mark:
    label: str
    colour: str
    shape: str = SHAPES[0]

    @property
    def style(self) -> dict[str, object]:
        """As matplotlib's lines take it."""
        common = {"color": self.colour, "linestyle": "none"}
        if self.shape == RING:
            return common | {"marker": "o", "markersize": 10, "markerfacecolor": "none"}
        edge = 0.9 * (self.shape == CROSS)
        return common | {"marker": self.shape, "markersize": 4, "markeredgewidth": edge}


@dataclass(frozen=True)
class Axis:
    """``names``, if given, label the whole numbers from ``low`` up. ``whole``: so are all ticks."""

    label: str
    low: float
    high: float
    names: tuple[str, ...] = ()
    whole: bool = False

    @classmethod
    def around(cls, label: str, values: Numbers, whole: bool = False) -> "Axis":
        numbers = np.asarray(values, float)
        finite = numbers[np.isfinite(numbers)].clip(-1e300, 1e300)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        margin = 0.06 * (high - low)
        if margin <= 1e-9 * abs(high) + 1e-30:
            margin = max(0.01 * abs(high), 1)
        return cls(label, low - margin, high + margin, whole=whole)

    def mark(self, ruler: "Ruler", upright: bool) -> None:
        from matplotlib.ticker import MaxNLocator

        ruler.set_label_text(fitted(self.label, 38 if upright else 50))
        if not self.names:
            ruler.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.whole))
            return
        every = math.ceil(len(self.names) / _MOST_NAMES)
        named = [*enumerate(self.names, math.ceil(self.low))][::every]
        room = 14 if upright else 48 // len(named)
        ruler.set_ticks([at for at, _ in named], [fitted(name, room) for _, name in named])


class Chart:
    """What is added is drawn in that order."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self._layers: list[Callable[[Axes], object]] = []
        self._legend: dict[str, Mark] = {}

    def points(self, mark: Mark, x: Numbers, y: Numbers, opacity: float = 1) -> None:
        if len(x):
            self._plot(x, y, alpha=opacity, rasterized=len(x) > _MOST_VECTORS, **mark.style)
            self._legend[mark.label] = mark

    def line(self, colour: str, x: Numbers, y: Numbers, dashed: bool = False) -> None:
        self._plot(x, y, color=colour, linewidth=1.2, linestyle="--" if dashed else "-")

    def band(self, colour: str, x: Numbers, low: Numbers, high: Numbers) -> None:
        self._layers.append(lambda on: on.fill_between(x, low, high, fc=colour, alpha=0.14))

    def areas(self, classes: Array, marks: Sequence[Mark]) -> None:
        """Tint the whole plot by a grid of indices into ``marks``. Row 0 is at the bottom."""

        def tint(on: "Axes") -> None:
            from matplotlib.colors import to_rgba_array

            cells = to_rgba_array([mark.colour for mark in marks], 0.22)[classes]
            ends = (self.x.low, self.x.high, self.y.low, self.y.high)
            on.imshow(cells, origin="lower", extent=ends, aspect="auto", interpolation="nearest")

        self._layers.append(tint)
        self._legend |= {marks[index].label: marks[index] for index in np.unique(classes)}

    def html(self) -> str:
        keys = [mark for mark in self._legend.values() if mark.label][:_MOST_KEYS]
        longest = max((len(fitted(mark.label, 28)) for mark in keys), default=0)
        columns = max(64 // (longest + 6), 1)

        def draw(figure: "Figure") -> None:
            on = figure.add_subplot(xlim=(self.x.low, self.x.high), ylim=(self.y.low, self.y.high))
            for layer in self._layers:
                layer(on)
            self.x.mark(on.xaxis, upright=False)
            self.y.mark(on.yaxis, upright=True)
            _explain(figure, keys, columns)

        height = _HEIGHT + _LEGEND_LINE * math.ceil(len(keys) / columns)
        return _inline(svg_of(draw, _WIDTH, height), f"{self.y.label} against {self.x.label}")

    def _plot(self, x: Numbers, y: Numbers, **style: object) -> None:
        """What lies beyond an axis is drawn at its end."""
        across, up = np.clip(x, self.x.low, self.x.high), np.clip(y, self.y.low, self.y.high)
        self._layers.append(lambda on: on.plot(across, up, **style))  # type: ignore[arg-type]


def bars(rows: Sequence[tuple[str, Sequence[tuple[float, Mark]]]]) -> str:
    """For each name, its two shares as bars one under the other, across the page."""

    def draw(figure: "Figure") -> None:
        on = figure.add_subplot(frameon=False, xticks=[], ylim=(len(rows) - 0.5, -0.5))
        for side, offset in enumerate((-0.2, 0.2)):
            shares, marks = zip(*(both[side] for _, both in rows), strict=True)
            colours = [mark.colour for mark in marks]
            drawn = on.barh(np.arange(len(rows)) + offset, shares, 0.37, color=colours)
            on.bar_label(drawn, [f"{share:.1%}" for share in shares], padding=3, fontsize=7.5)
        on.set_yticks(range(len(rows)), [fitted(name, 30) for name, _ in rows])
        on.tick_params(length=0)
        on.grid(False)
        _explain(figure, dict.fromkeys(mark for _, both in rows for _, mark in both), 3)

    return _inline(svg_of(draw, _PAGE, 0.45 + 0.32 * len(rows)), "Shares, as bars")


def _explain(figure: "Figure", marks: Iterable[Mark], columns: int) -> None:
    from matplotlib.lines import Line2D

    if keys := list(marks):
        figure.legend(  # type: ignore[call-overload]  # Its stubs lack the outside places.
            [Line2D([], [], **mark.style) for mark in keys],  # type: ignore[arg-type]
            [fitted(mark.label, 28) for mark in keys],
            loc="outside lower left",
            ncols=columns,
            handletextpad=0.1,
            columnspacing=0.8,
            markerscale=1.2,
        )


def _inline(svg: str, title: str) -> str:
    """Without what only a file of its own has: its prologue, size, style sheet and groups' ids."""
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg)
    assert opening
    body = re.sub(r'<style .*?</style>|(?<=<g) id="[^"]*"', "", svg[opening.end() :])
    return f'<svg {opening[1]} role="img" aria-label="{escape(title)}">{body}'
