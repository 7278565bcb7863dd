"""One agent's return against terms, as an SVG that needs no other file."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..exports.drawing import INK, fitted, svg_of
from .summary import Row

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

_WIDTH, _HEIGHT, _LEGEND_LINE = 8.0, 4.4, 0.2  # Inches.
_LEGEND_CHARACTERS = 24
# Okabe–Ito without its yellow. With six markers, 42 methods each look different.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_CAPTION = (
    "Markers: each seed's chosen rule, on the report seeds. "
    "Lines: the best validation return within that many terms."
)


def plot_returns(rows: Sequence[Row]) -> str:
    """``rows`` are one agent's, and at least one of them has figures."""
    lines = sum(_wrapped(row.method).count("\n") + 1 for row in rows)
    height = max(_HEIGHT, (lines + 5) * _LEGEND_LINE)
    return svg_of(lambda figure: draw_returns(figure, rows), _WIDTH, height)


def draw_returns(figure: "Figure", rows: Sequence[Row]) -> None:
    agent_return = next(row.figures.agent_return for row in rows if row.figures)
    on = figure.add_subplot(xlabel="Terms", ylabel="Mean return")
    on.set_title(fitted(rows[0].agent, 70), loc="left", fontweight="bold")
    keys: list[Artist] = [on.axhline(agent_return, color=INK, linestyle="--", linewidth=1.2)]
    labels = [f"agent ({agent_return:,.5g})"]
    for row, colour, marker in zip(rows, cycle(_COLOURS), cycle(_MARKERS), strict=False):
        if not (outcomes := row.outcomes.values()):
            continue
        for outcome in outcomes:
            best = np.maximum.accumulate([point.mean for point in outcome.candidates])
            sizes = [point.terms for point in outcome.candidates]
            on.step(sizes, best, where="post", color=colour, alpha=0.6, linewidth=1)
        terms, means = [each.terms for each in outcomes], [each.mean for each in outcomes]
        keys.append(on.scatter(terms, means, 45, colour, marker=marker, alpha=0.65, zorder=3))
        labels.append(_wrapped(row.method))
    on.set_xlim(left=0)
    on.set_ylim(_heights(rows, agent_return))
    on.locator_params("x", integer=True, steps=[1, 2, 5, 10])
    figure.legend(keys, labels, loc="outside right upper")
    figure.supxlabel(_CAPTION, fontsize=7.5, color="#555555")


def _wrapped(label: str) -> str:
    return textwrap.fill(fitted(label, 4 * _LEGEND_CHARACTERS), _LEGEND_CHARACTERS)


def _heights(rows: Sequence[Row], agent_return: float) -> tuple[float, float]:
    """Every chosen rule is in view. The poorest quarter of the others need not be."""
    outcomes = [outcome for row in rows for outcome in row.outcomes.values()]
    means = [point.mean for outcome in outcomes for point in outcome.candidates]
    shown = [agent_return, *(outcome.mean for outcome in outcomes)]
    shown += np.quantile(means, [0.25, 1], method="higher").tolist()
    shown = [each for each in shown if np.isfinite(each)] or [0.0]
    margin = 0.06 * max(np.ptp(shown), 0.05 * np.abs(shown).max()) or 1.0
    return min(shown) - margin, max(shown) + margin
