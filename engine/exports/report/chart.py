"""Axes and marks, as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ...core.arrays import Array
from .markup import element, escape

WIDTH, HEIGHT = 400, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, WIDTH - 10, 8, HEIGHT - 42
_MOST_NAMES = 8
_LETTER = 6  # The width of one, in a tick.

# Paths from a mark's centre, so that classes differ in print without colour too.
SHAPES = (
    "m-2.4 0a2.4 2.4 0 1 0 4.8 0a2.4 2.4 0 1 0-4.8 0",
    "m-2.2-2.2h4.4v4.4h-4.4z",
    "m0-3l3 5.2h-6z",
    "m0-3l3 3-3 3-3-3z",
    "m0 3l-3-5.2h6z",
)
CROSS = "m-2.5-2.5l5 5m0-5l-5 5"
RING = "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"


@dataclass(frozen=True)
class Mark:
    label: str
    colour: str
    shape: str = SHAPES[0]

    def at(self, places: Iterable[tuple[float, float]], opacity: float = 1) -> str:
        path = "".join(f"M{x:.1f} {y:.1f}{self.shape}" for x, y in places)
        outline = self.shape in (CROSS, RING)
        paint = 'fill="none" stroke-width="1.2" stroke' if outline else "fill"
        return f'<path d="{path}" {paint}="{self.colour}" opacity="{opacity}"/>'


@dataclass(frozen=True)
class Axis:
    """``names``, if given, label the whole numbers from ``low`` up. ``whole``: so are all ticks."""

    label: str
    low: float
    high: float
    names: tuple[str, ...] = ()
    whole: bool = False

    @classmethod
    def around(cls, label: str, values: Sequence[float] | Array, whole: bool = False) -> "Axis":
        numbers = np.asarray(values, float)
        finite = numbers[np.isfinite(numbers)].clip(-1e300, 1e300)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        margin = 0.06 * (high - low)
        if margin <= 1e-9 * abs(high) + 1e-30:
            margin = max(0.01 * abs(high), 1)
        return cls(label, low - margin, high + margin, whole=whole)

    def ticks(self) -> list[tuple[float, str]]:
        if self.names:
            named = [*enumerate(self.names, math.ceil(self.low))]
            return [*named[:: math.ceil(len(named) / _MOST_NAMES)]]
        least = max((self.high - self.low) / 6, self.whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(i * step, f"{i * step:.6g}".replace("-", "−")) for i in counts]

    def scaled(self, values: Sequence[float] | Array, start: float, end: float) -> Array:
        shares = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return start + (end - start) * shares.clip(0, 1)


class Chart:
    """What is added is drawn in that order."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self._parts: list[str] = []
        self._legend: dict[str, Mark] = {}

    def points(
        self, mark: Mark, x: Sequence[float] | Array, y: Sequence[float] | Array, opacity: float = 1
    ) -> None:
        if len(x):
            self._parts.append(mark.at(self._places(x, y), opacity))
            self.explain(mark)

    def line(
        self, colour: str, x: Sequence[float], y: Sequence[float], dashed: bool = False
    ) -> None:
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in self._places(x, y))
        dashes = ' stroke-dasharray="5 4"' * dashed
        paint = f'fill="none" stroke="{colour}" stroke-width="1.5"{dashes}'
        self._parts.append(f'<polyline points="{path}" {paint}/>')

    def areas(self, classes: Array, marks: Sequence[Mark]) -> None:
        """Tint the whole plot by a grid of indices into ``marks``. Row 0 is at the bottom."""
        rows, columns = classes.shape
        paths: dict[int, str] = {}
        for row, cells in enumerate(classes[::-1].tolist()):
            start = 0
            for index, run in groupby(cells):
                length = len(list(run))
                paths[index] = paths.get(index, "") + f"M{start} {row}h{length}v1h-{length}z"
                start += length
        scale = f"scale({(_RIGHT - _LEFT) / columns:.5f} {(_BOTTOM - _TOP) / rows:.5f})"
        self._parts.append(f'<g transform="translate({_LEFT} {_TOP}) {scale}" opacity=".22">')
        for index, path in sorted(paths.items()):
            self._parts.append(f'<path d="{path}" fill="{marks[index].colour}"/>')
            self.explain(marks[index])
        self._parts.append("</g>")

    def explain(self, mark: Mark) -> None:
        if mark.label:
            self._legend[mark.label] = mark

    def html(self) -> str:
        """The SVG, and its legend."""
        title = escape(f"{self.y.label} against {self.x.label}")
        return (
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">'
            f"{self._axes()}{''.join(self._parts)}</svg>{_legend(self._legend.values())}"
        )

    def _places(
        self, x: Sequence[float] | Array, y: Sequence[float] | Array
    ) -> list[tuple[float, float]]:
        across, up = self.x.scaled(x, _LEFT, _RIGHT), self.y.scaled(y, _BOTTOM, _TOP)
        return list(zip(across.tolist(), up.tolist(), strict=True))

    def _axes(self) -> str:
        grid, texts, turned = "", [], []
        across, up = self.x.ticks(), self.y.ticks()
        for value, name in across:
            (x,) = self.x.scaled([value], _LEFT, _RIGHT)
            grid += f"M{x:.1f} {_TOP}V{_BOTTOM}"
            room = (_RIGHT - _LEFT) // (_LETTER * len(across)) if self.x.names else len(name)
            texts.append(text(x, _BOTTOM + 15, name, longest=room))
        for value, name in up:
            (y,) = self.y.scaled([value], _BOTTOM, _TOP)
            grid += f"M{_LEFT} {y:.1f}H{_RIGHT}"
            if self.y.names:  # Along the axis, where there is room for a word.
                room = (_BOTTOM - _TOP) // (_LETTER * len(up))
                turned.append(text(-y, _LEFT - 8, name, longest=room))
            else:
                texts.append(text(_LEFT - 6, y + 4, name, "end"))
        turned.append(text(-(_TOP + _BOTTOM) / 2, 11, self.y.label, kind="label", longest=38))
        return (
            f'<path d="{grid}" stroke="#eceef3"/>'
            f'<path d="M{_LEFT} {_TOP}H{_RIGHT}V{_BOTTOM}H{_LEFT}z" fill="none" stroke="#ccd0d9"/>'
            f"{''.join(texts)}{text((_LEFT + _RIGHT) / 2, HEIGHT - 7, self.x.label, kind='label')}"
            f"""<g transform="rotate(-90)">{"".join(turned)}</g>"""
        )


def text(
    x: float, y: float, words: str, anchor: str = "middle", kind: str = "tick", longest: int = 50
) -> str:
    shown = words if len(words) <= longest else f"{words[: longest - 1]}…"
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f"<text {place}>{element('tspan', shown, kind)}</text>"


def bars(rows: Sequence[tuple[str, Sequence[tuple[float, Mark]]]]) -> str:
    """For each name, its shares as bars one under another, across the page."""
    largest = max(max(share for _, shares in rows for share, _ in shares), 1e-12)
    parts, top = [], 4
    for name, shares in rows:
        parts.append(text(202, top + 6 * len(shares) + 4, name, "end", "label", 30))
        for share, mark in shares:
            length = 540 * share / largest
            parts += [
                f'<rect x="210" y="{top}" width="{length:.1f}" height="11" fill="{mark.colour}"/>',
                text(216 + length, top + 10, f"{share:.1%}", "start"),
            ]
            top += 12
        top += 8
    return (
        f'<svg viewBox="0 0 824 {top}" role="img" aria-label="Shares, as bars">'
        f"{''.join(parts)}</svg>{_legend(mark for _, shares in rows for _, mark in shares)}"
    )


def _legend(marks: Iterable[Mark]) -> str:
    keys = [
        f'<span><svg viewBox="{"-7 -7 14 14" if mark.shape == RING else "-3.5 -3.5 7 7"}">'
        f"{mark.at([(0, 0)])}</svg>{escape(mark.label)}</span>"
        for mark in dict.fromkeys(marks)
    ]
    return f'<div class="legend">{"".join(keys)}</div>'
