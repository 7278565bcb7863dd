"""What the plots look at: their features and output, the slice, and the states pointed out."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from ...engine.core.arrays import Array
from ...engine.insight.circles import Circle, find_circles
from ...engine.insight.columns import drawable, ingredients, most_read, quantity_features
from ...engine.insight.dragging import plainest
from ...engine.insight.slices import Slice
from ...engine.rules.model import Rule
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Output
from .axes import AxisChoices
from .session import Session

Shading = Literal["rule", "agent", "disagreement"]


class Selection(QObject):
    """Until the user chooses, the axes and the score follow what matters most for the output.

    ``output`` is the index of the output on show, and ``score`` the column, among all of the task's
    scores, of the action or amount whose Shapley values are drawn.
    ``ranking`` has the features, the most important to the agent first.
    ``held`` (n,) is where a slice holds the features that it does not show. ``rows`` are the
    selected states and ``hovered`` the one under the pointer, as rows of the session's explanation.
    ``shown`` is a state from elsewhere, with its caption. It and ``rows`` exclude each other, and
    the slice passes through it in place of the medians.
    """

    changed = Signal()
    """The axes or what they stand for, the output, the score or the ranking."""
    columns_changed = Signal()
    """The named quantities, or their definitions."""
    slice_changed = Signal()
    """``held`` or ``shading``."""
    states_changed = Signal()
    """``rows`` or ``shown``."""
    hover_changed = Signal()
    lasso_changed = Signal()
    time_view_changed = Signal()
    inspection_requested = Signal()
    axes: tuple[int, int]
    rows: Array
    shown: tuple[Array, str] | None
    hovered: int | None
    moved: dict[int, float]
    _ranked: tuple[Explanation, int] | None

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.shading: Shading = "rule"
        self.lasso = self.time_view = False
        self._reset()
        session.agent_changed.connect(self._reset)
        # This follows at once, when playback too has let go of the last agent.
        session.loaded_changed.connect(self._announce)
        for signal in (session.results_changed, session.analysis_changed, session.rule_changed):
            signal.connect(self._suggest)

    @property
    def on_show(self) -> Output:
        assert self._session.task
        return self._session.task.outputs[self.output]

    @property
    def span(self) -> slice:
        """The output's columns among the scores."""
        assert self._session.task
        return self._session.task.score_spans[self.output]

    @property
    def columns(self) -> tuple[Feature, ...]:
        """What an axis can show: the features, and then the rule's named quantities.

        ``axes`` and `depth` are indices of these.
        """
        return (*self._session.task.features, *self.quantities) if self._session.task else ()

    @property
    def rule(self) -> Rule | None:
        """The rule whose quantities are among the `columns`."""
        return self._choices.rule

    @property
    def held(self) -> Array:
        held = (self.shown[0] if self.shown else self._medians).copy()
        held[list(self.moved)] = list(self.moved.values())
        for circle in () if self.shown else self._circles:  # Two medians need not make a state.
            held = circle.nearest(held[None])[0]
        return held

    @property
    def depth(self) -> int | None:
        """The third axis of the three-feature view, if the task has enough features."""
        return self._choices.depth(self.axes, self._by_relevance)

    @property
    def state(self) -> Array | None:
        """The one state that is selected or shown, (n,)."""
        if self.shown:
            return self.shown[0]
        return np.asarray(self._states[self.rows[0]]) if len(self.rows) == 1 else None

    def plane(self, dimensions: int = 2) -> Slice:
        """The slice along the axes, with `depth` as a third."""
        assert self._session.task
        axes = tuple(axis for axis in (*self.axes, self.depth)[:dimensions] if axis is not None)
        return Slice(self._session.task, axes, self.held, self._circles)

    def coordinates(self, states: Array, axes: Sequence[int]) -> Array:
        """The values of some columns in states (m, n), as (m, d)."""
        if self.rule and max(axes) >= states.shape[1]:
            states = drawable(self.rule, states)
        return states[:, list(axes)]

    def features_of(self, column: int) -> list[int]:
        return ingredients(self.rule, column) if self.rule else [column]

    def set_axes(self, across: int, up: int) -> None:
        """Choose the columns. Choosing the one on the other axis swaps the two."""
        if across == up and len(self.ranking) > 1:
            across, up = self.axes[::-1]
        self._choices.choose(self.output, (across, up))
        self.axes = self._choices.axes(self.output, self._by_relevance)
        self.changed.emit()

    def keep_axes(self) -> None:
        """Stay on the present axes while the rule is edited along them."""
        self._choices.keep(self.output, self.axes)

    def set_depth(self, feature: int) -> None:
        """Choose the third axis. Choosing what is on another swaps the two."""
        before = self.depth
        self._choices.choose_depth(feature)
        if before is not None and feature in self.axes:
            self.set_axes(*(before if axis == feature else axis for axis in self.axes))
        else:
            self.changed.emit()

    def set_output(self, output: int) -> None:
        """Show another output. Each keeps the axes and the score that were chosen for it."""
        self.output = output
        self.score, self._ranked = self.span.start, None
        self._rank()
        self.changed.emit()

    def set_score(self, score: int) -> None:
        self.score = self._chosen_scores[self.output] = score
        self.changed.emit()

    def set_components(self, shown: bool) -> None:
        """Show Shapley space by its first two principal components, or by the axes."""
        self.components = shown
        self.changed.emit()

    def set_shading(self, shading: Shading) -> None:
        """Say whose regions the state plot shows."""
        self.shading = shading
        self.slice_changed.emit()

    def set_lasso(self, lasso: bool) -> None:
        """Say whether a plain drag in a plot selects states."""
        self.lasso = lasso
        self.lasso_changed.emit()

    def set_time_view(self, shown: bool) -> None:
        """Say whether the plots against time have the large view."""
        if shown != self.time_view:
            self.time_view = shown
            self.time_view_changed.emit()

    def hold(self, values: dict[int, float]) -> None:
        """Hold these features at these values, and the rest where they are by default."""
        self.moved = dict(values)
        self.slice_changed.emit()

    def move(self, feature: int, value: float) -> None:
        """Hold one more feature. Its partner on a circle goes with it."""
        held, values = self.held, {feature: value}
        held[feature] = value
        for circle in (each for each in self._circles if feature in each.pair):
            partner = circle.partner(feature)
            values[partner] = float(circle.led_by(feature, held[None])[0, partner])
        self.hold(self.moved | values)

    def hover(self, row: int | None) -> None:
        if row != self.hovered:
            self.hovered = row
            self.hover_changed.emit()

    def select(self, rows: Sequence[int] | Array) -> None:
        """Select rows of the explanation. With none, the inspector follows playback."""
        self.rows, self.shown, was_shown = np.unique(np.asarray(rows, int)), None, self.shown
        self.states_changed.emit()
        if was_shown:
            self.slice_changed.emit()
        if len(self.rows):
            self.inspection_requested.emit()

    def show_state(self, state: Sequence[float] | Array, caption: str) -> None:
        """Bring up the inspector on any state (n,), and mark it in the state plot."""
        self.rows, self.shown = np.empty(0, int), (np.array(state, dtype=float), caption)
        self.states_changed.emit()
        self.hold({})
        self.inspection_requested.emit()

    def _reset(self) -> None:
        task = self._session.task
        count = len(task.features) if task else 2
        self.axes = (0, min(1, count - 1))
        self.output = self.score = 0
        self.components = False
        self.moved = {}
        self.hovered = None
        self.rows, self.shown = np.empty(0, int), None
        self.ranking: tuple[int, ...] = tuple(range(count))
        self._by_relevance = self.ranking
        self._medians: Array = np.zeros(count)
        self._circles: tuple[Circle, ...] = ()
        self._states: Array = np.empty((0, count))
        self._sizes: Array = np.zeros(count)
        self._ranked = None
        self._choices = AxisChoices(count)
        self.quantities: tuple[Feature, ...] = ()
        self._chosen_scores: dict[int, int] = {}

    def _announce(self) -> None:
        self._suggest()
        self.changed.emit()
        self.states_changed.emit()

    def _suggest(self) -> None:
        explanation = self._session.explanation
        self._follow(explanation.states if explanation else self._states[:0])
        before, named, rule = self._view(), self._definitions(), self._session.rule
        if rule is not self.rule:
            self._choices.follow(rule)
            self.quantities = quantity_features(rule) if rule else ()
        self._rank()
        if self._view() != before:  # An edit of a threshold must not redraw every state.
            self.changed.emit()
        if self._definitions() != named:
            self.columns_changed.emit()

    def _rank(self) -> None:
        explanation = self._session.explanation
        if explanation and len(explanation.states) and self._ranked != (explanation, self.output):
            self._ranked = (explanation, self.output)
            self._weigh(explanation)
        order = most_read(self.rule, self.output, self._sizes) if self.rule else self.ranking
        self._by_relevance = tuple(order)
        if self.columns:
            self.axes = self._choices.axes(self.output, order)

    def _weigh(self, explanation: Explanation) -> None:
        # A few hundred states settle these, and keep this quick with 128 features.
        rows = slice(None, None, max(1, len(explanation.states) // 500))
        self._medians = np.fromiter(map(_usual, self.columns, explanation.states[rows].T), float)
        self._circles = find_circles(explanation.states)
        self._sizes = np.abs(explanation.values[rows, :, self.span]).sum(axis=(0, 2))
        self.ranking = tuple(np.argsort(-self._sizes, kind="stable").tolist())
        spread = explanation.output[rows, self.span].std(axis=0).round(6)
        liveliest = self.span.start + int(np.flatnonzero(spread == spread.max())[-1])
        self.score = self._chosen_scores.get(self.output, liveliest)

    def _definitions(self) -> object:
        return self.quantities, self.rule.quantities if self.rule else ()

    def _view(self) -> object:
        named = max(*self.axes, self.depth or 0) >= len(self.ranking) and self._definitions()
        return self.axes, self.depth, named, self.score, self.ranking, self._medians.tolist()

    def _follow(self, states: Array) -> None:
        """Keep the selected rows only while they are the same states, as in a growing run."""
        before, self._states = self._states, states
        if states is before:
            return
        self.hover(None)
        rows = self.rows
        if len(rows) and not (rows[-1] < len(states) and (states[rows] == before[rows]).all()):
            self.select(())


def _usual(feature: Feature, values: Array) -> float:
    """A category's commonest value, or else the median."""
    if feature.is_category:
        seen, counts = np.unique(values, return_counts=True)
        return float(seen[counts.argmax()])
    # Rounded, so that a feature at rest is held at 0 and not at 4.58e-09.
    median = plainest(np.median(values), values.std() / 500)
    return round(median) if feature.whole else median
