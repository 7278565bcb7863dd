"""The report's plots, each with its caption."""

from itertools import pairwise
from math import isfinite

import numpy as np

from ...boundaries.analysis import Analysis
from ...core.arrays import Array
from ...insight.circles import find_circles
from ...insight.colours import action_colour
from ...insight.pieces import features_read
from ...insight.reasons import Reasons
from ...insight.slices import Slice, levels
from ...methods.results import TradeOff
from ...rules.model import Rule
from ...scores.reference import Reference
from ...scores.scorecard import Scorecard
from ...scores.sweeps import SweepSummary
from ...tasks.features import Feature
from ...tasks.outputs import Choice
from ...tasks.task import Task
from ..drawing import INK
from .chart import CROSS, RING, SHAPES, Axis, Chart, Mark, bars
from .markup import figure, short

ACCENT, _FAINT, _RED, _ORANGE = "#4f56d6", "#9aa0ac", "#d81e1e", "#e69f00"
_LEVELS = ("#2c2a8a", "#1f78b4", "#1fa187", "#a0c93a", "#f0a400")
_MOST_POINTS = 1500
_MOST_BARS = 16
MOST_OUTPUTS = 24
_GRID = (120, 165)
_SPREAD = 0.35  # How far marks stray from the middle of a category's band, so that they all show.


def returns_figure(card: Scorecard) -> str:
    everything = np.concatenate([card.agent.returns, card.rule.returns])
    labels = card.reference.label, "Rule"
    chart = Chart(Axis("", -0.6, 1.6, labels), Axis.around("Return", everything))
    for place, (score, colour) in enumerate(((card.agent, INK), (card.rule, ACCENT))):
        returns = score.returns[:_MOST_POINTS]
        chart.points(Mark("", colour), place + np.linspace(-0.25, 0.25, len(returns)), returns, 0.5)
        chart.line(colour, [place - 0.35, place + 0.35], [score.mean] * 2)
    return figure(chart.html(), "A dot is an episode, in the order of seeds. The line is the mean.")


def trade_off_figure(trade_off: TradeOff, rule: Rule, reference: Reference) -> str:
    paper = [trade_off.paper] if trade_off.paper else []
    shown = [*trade_off.candidates, *paper]
    ends = [c.validation.mean + side * c.validation.error for c in shown for side in (-1, 1)]
    chart = Chart(
        Axis.around("Terms", [c.rule.terms for c in shown], whole=True),
        Axis.around("Validation return", [*ends, trade_off.agent.mean]),
    )
    chart.line(INK, [chart.x.low, chart.x.high], [trade_off.agent.mean] * 2, dashed=True)
    for candidate, low, high in zip(shown, ends[::2], ends[1::2], strict=True):
        if isfinite(high - low):
            chart.line(_FAINT, [candidate.rule.terms] * 2, [low, high])
    for mark, group in (
        (Mark("The paper's rule", _ORANGE, SHAPES[3]), paper),
        (Mark("Plain form", ACCENT), [c for c in trade_off.candidates if c.rule.form == "plain"]),
        (
            Mark("Scores form", INK, SHAPES[1]),
            [c for c in trade_off.candidates if c.rule.form != "plain"],
        ),
        (Mark("This rule", ACCENT, RING), [c for c in shown if c.rule.shape == rule.shape][:1]),
    ):
        if group:
            chart.points(mark, [c.rule.terms for c in group], [c.validation.mean for c in group])
    caption = "Return against size, ± one standard error, on seeds that the scores do not use."
    return figure(chart.html(), f"{caption} The dashed line is {reference.name}.")


def sweep_figure(sweep: SweepSummary, reference: Reference) -> str:
    rows = [(p.value, p.agent, p.rule, p.agent_margin, p.rule_margin) for p in sweep.points]
    values, means, margins = np.split(np.array(rows).reshape(-1, 5).T, (1, 3))
    x, heights = values[0], np.ravel([means - margins, means + margins])
    chart = Chart(
        Axis.around(sweep.label, x, sweep.kind == "delay"), Axis.around("Return", heights)
    )
    if chart.x.low < sweep.usual < chart.x.high:
        chart.line(_FAINT, [sweep.usual] * 2, [chart.y.low, chart.y.high], dashed=True)
    marks = Mark(reference.label, INK, SHAPES[1]), Mark("Rule", ACCENT, SHAPES[3])
    for mark, mean, margin in zip(marks, means, margins, strict=True):
        chart.band(mark.colour, x, mean - margin, mean + margin)
        chart.line(mark.colour, x, mean)
        chart.points(mark, x, mean)
    caption = f"Means of {sweep.episodes:,} episodes at each value, with 95% intervals."
    return figure(chart.html(), f"{caption} The usual value is {short(sweep.usual)}.")


def shares_figure(task: Task, output: int, reasons: Reasons, reference: Reference) -> str:
    theirs = Mark(reference.label, INK, SHAPES[1])
    ours = Mark("Rule, which does not read it", _FAINT, SHAPES[1]), Mark("Rule", ACCENT, SHAPES[1])
    names = task.feature_names
    order = np.argsort(-np.maximum(reasons.agent, reasons.rule), kind="stable")[:_MOST_BARS]
    rows = [
        (names[i], [(reasons.agent[i], theirs), (reasons.rule[i], ours[i in reasons.read])])
        for i in order
    ]
    what = f" for {task.outputs[output].name}" * (len(task.outputs) > 1)
    caption = f"Each feature's share of the mean absolute Shapley value{what}, on the same states."
    if len(order) < len(names):
        caption += f" These are the top {len(order)} of {len(names)}."
    return figure(bars(rows), caption)


def leading_features(rule: Rule, analysis: Analysis | None, output: int | None = None) -> list[int]:
    """Those that the rule reads, then the rest, each by importance. For one output, or for all."""
    task = rule.task
    used = set(rule.features_used if output is None else features_read(rule, output))
    span = slice(None) if output is None else task.score_spans[output]
    n = len(task.features)
    shares = analysis.explanation.only(span).importance if analysis else np.zeros(n)
    return sorted(range(n), key=lambda i: (i not in used, -shares[i]))


def regions_figure(rule: Rule, output: int, analysis: Analysis | None, reference: Reference) -> str:
    """What the rule does with an output on a slice of the states, under the agent's own choices."""
    task, features = rule.task, rule.task.features
    circles = find_circles(analysis.explanation.states) if analysis else ()
    across, *others = leading_features(rule, analysis, output)
    # Two features on a circle span no plane.
    partners = [circle.partner(across) for circle in circles if across in circle.pair]
    up = next((i for i in others if i not in partners), across)
    if analysis:
        states, where = analysis.explanation.states, "at their medians"
        where += " and categories at their commonest" * bool(task.unordered.any())
        held = np.array(list(map(_usual, features, states.T)))
    else:
        states, where = np.array([_span(f) for f in features]).T, "as near 0 as their bounds allow"
        held = np.array([np.clip(0, f.low, f.high) for f in features], float)
    chart = Chart(*(_axis(features[i], states[:, i]) for i in (across, up)))
    plane = Slice(task, (across, up), held, circles)
    chosen = _on_grid(rule, plane, chart)[:, output]
    marks, edges = _action_marks(task, output, analysis.actions[:, output] if analysis else chosen)
    chart.areas(np.searchsorted(edges, chosen).reshape(_GRID), marks)

    what = task.outputs[output].name
    caption = f"The background is the rule's {what}"
    caption += f", with the other features {where}." if len(features) > 2 else "."
    for follower, leader in plane.followers.items():
        caption += f" {features[follower].name} follows {features[leader].name} round their circle."
    if analysis:
        classes = np.searchsorted(edges, analysis.actions[:, output])
        _scatter(chart, *_spread(task, states, (across, up)), classes, marks)
        caption += f" Marks are {reference.possessive} states, with its {what}."
    return figure(chart.html(), caption)


def shapley_figure(task: Task, output: int, analysis: Analysis) -> str:
    span, clustering = task.score_spans[output], analysis.clusterings[output]
    explanation, names = analysis.explanation.only(span), task.feature_names
    across, up = (np.argsort(-explanation.importance).tolist() * 2)[:2]
    score = int(np.abs(explanation.values).sum(axis=(0, 1)).argmax())
    x, y = explanation.values[:, across, score], explanation.values[:, up, score]
    chart = Chart(Axis.around(f"φ {names[across]}", x), Axis.around(f"φ {names[up]}", y))
    marks, edges = _action_marks(task, output, analysis.actions[:, output])
    usual = clustering.cluster_actions[clustering.clusters]
    _scatter(chart, x, y, np.searchsorted(edges, usual), marks)
    boundary = np.flatnonzero(clustering.boundary)[: _MOST_POINTS // 8]
    chart.points(Mark("Boundary point", _RED), x[boundary], y[boundary], 0.85)
    caption = f"Shapley values φ for {task.score_names[span][score]}."
    return figure(chart.html(), f"{caption} Each cluster has the colour of its usual action.")


def disagreement_figure(rule: Rule, analysis: Analysis, differ: Array, reference: Reference) -> str:
    """``differ`` (m,) is true in the states where rule and agent do."""
    features, states = rule.task.features, analysis.explanation.states
    across, up = (leading_features(rule, analysis) * 2)[:2]
    chart = Chart(*(_axis(features[i], states[:, i]) for i in (across, up)))
    marks = [Mark("They agree", _FAINT), Mark("They differ", _RED, CROSS)]
    _scatter(chart, *_spread(rule.task, states, (across, up)), differ.astype(int), marks)
    count = min(len(states), _MOST_POINTS)
    return figure(
        chart.html(), f"Where the two part, in {count:,} of {reference.possessive} states."
    )


def _span(feature: Feature) -> tuple[float, float]:
    low = feature.low if isfinite(feature.low) else min(feature.high, 1) - 2
    return low, feature.high if isfinite(feature.high) else max(low, -1) + 2


def _usual(feature: Feature, values: Array) -> float:
    if not feature.is_category:
        middle = np.median(values)
        return float(middle.round() if feature.whole else middle)
    codes, counts = np.unique(values, return_counts=True)
    return float(codes[counts.argmax()])


def _axis(feature: Feature, values: Array) -> Axis:
    """A category has a band for each of its values, with that value's name."""
    if levels(feature):
        return Axis(feature.label, feature.low - 0.5, feature.high + 0.5, feature.values, True)
    return Axis.around(feature.label, values, feature.whole)


def _spread(task: Task, states: Array, axes: tuple[int, int]) -> tuple[Array, Array]:
    """Where to draw the states on two axes, each (m,)."""
    reach = [_SPREAD * bool(levels(task.features[axis])) for axis in axes]
    places = states[:, axes] + np.random.default_rng(0).uniform(-1, 1, (len(states), 2)) * reach
    return places[:, 0], places[:, 1]


def _on_grid(rule: Rule, plane: Slice, chart: Chart) -> Array:
    """The rule's actions (cells, o) at the middle of each cell, row after row."""
    ys, xs = (
        np.linspace(axis.low, axis.high, 2 * count + 1)[1::2]
        for axis, count in zip((chart.y, chart.x), _GRID, strict=True)
    )
    # In a few strips, since all the cells of a task with thousands of features would fill memory.
    strips = np.split(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2), 12)
    return np.concatenate([rule.act(plane.states(points)) for points in strips])


def _action_marks(task: Task, index: int, values: Array) -> tuple[list[Mark], Array]:
    """A mark for each action of an output, or each of its levels, and the edges between them."""
    output = task.outputs[index]
    if isinstance(output, Choice):
        marks = [
            Mark(name, action_colour(score), SHAPES[score % len(SHAPES)])
            for score, name in enumerate(output.actions, task.score_spans[index].start)
        ]
        return marks, np.arange(1, len(marks)) - 0.5
    seen = Axis.around("", values)
    ends = (output.low, output.high) if output.is_bounded else (seen.low, seen.high)
    edges = np.linspace(*ends, len(_LEVELS) + 1)
    labels = [f"{short(low)} to {short(high)}" for low, high in pairwise(edges.round(12))]
    return list(map(Mark, labels, _LEVELS, SHAPES)), edges[1:-1]


def _scatter(chart: Chart, x: Array, y: Array, classes: Array, marks: list[Mark]) -> None:
    for index in np.unique(classes[:_MOST_POINTS]):
        rows = np.flatnonzero(classes[:_MOST_POINTS] == index)
        chart.points(marks[index], x[rows], y[rows], 0.7)
