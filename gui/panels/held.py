"""Sliders, and lists for categories, for the features that a slice holds fixed."""

from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QScrollArea, QSlider, QWidget

from ...engine.core.arrays import Array
from ...engine.insight.dragging import plainest
from ..model.workspace import Workspace
from ..widgets.containers import column, row
from ..widgets.controls import Choice, link_button
from ..widgets.deferred import Deferred
from ..widgets.labels import ElidedLabel
from ..wording import significant

_STEPS = 200
_ROWS_IN_SIGHT = 3


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:  # The list scrolls instead.
            event.ignore()


class HeldSliders(QWidget):
    """``sliders`` span the values of each held number that the agent visits, and ``lists`` have
    every value of each held category."""

    def __init__(self, workspace: Workspace, dimensions: int) -> None:
        super().__init__()
        self._session, self._selection = session, selection = workspace.session, workspace.selection
        self._player, self._dimensions = workspace.player, dimensions
        self.sliders: dict[int, QSlider] = {}
        self.lists: dict[int, Choice] = {}
        self._readouts: dict[int, ElidedLabel] = {}
        self._stops: dict[int, Array] = {}
        self._built_for: object = None
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._to_state, self._reset = link_button("At the state"), link_button("Reset")
        self._to_state.setToolTip("Pass the slice through the selected state, or the playing one")
        self._reset.setToolTip("Put every value back")
        self._to_state.clicked.connect(self._hold_at_state)
        self._reset.clicked.connect(lambda: selection.hold({}))
        self.setLayout(row(self._area, column(self._to_state, self._reset, None, gap=0)))
        self._update = Deferred(self, self._refresh)
        for signal in (
            session.loaded_changed,
            session.analysis_changed,
            session.rule_changed,
            selection.changed,
            selection.slice_changed,
            selection.states_changed,
            workspace.player.recording_changed,
        ):
            signal.connect(self._update.request)

    @property
    def features(self) -> list[int]:
        """Those that are held, the most important first."""
        selection = self._selection
        if not selection.columns:
            return []
        held = selection.plane(self._dimensions).held_features(selection.rule, selection.output)
        return [feature for feature in selection.ranking if feature in held]

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _state(self) -> Array | None:
        state, track = self._selection.state, self._player.track(0)
        return track.state_at(self._player.step) if state is None and track else state

    def _hold_at_state(self) -> None:
        if (state := self._state()) is not None:
            self._selection.hold(dict(enumerate(state.tolist())))

    def _slide(self, feature: int, position: int) -> None:
        if self._built_for == self._source():
            stops = self._stops[feature]
            value = plainest(stops[position], np.diff(stops).min() / 2 * (len(stops) > _STEPS))
            value = round(value) if self._selection.columns[feature].whole else value
            self._selection.move(feature, value)

    def _pick(self, feature: int, index: int) -> None:
        if self._built_for == self._source():
            self._selection.move(feature, float(self.lists[feature].itemData(index)))

    def _source(self) -> object:
        return self._session.task, self._session.explanation, self.features

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        if self._built_for != self._source():
            self._build()
        held = self._selection.held
        for feature, slider in self.sliders.items():
            with QSignalBlocker(slider):
                slider.setValue(int(np.abs(self._stops[feature] - held[feature]).argmin()))
            self._readouts[feature].setText(significant(held[feature]))
        for feature, choice in self.lists.items():
            choice.setCurrentIndex(choice.findData(int(held[feature])))
        self._reset.setEnabled(bool(self._selection.moved))
        self._to_state.setEnabled(self._state() is not None)

    def _build(self) -> None:
        explanation = self._session.explanation
        self._built_for, self.sliders, self.lists = self._source(), {}, {}
        page, line = QWidget(), self.fontMetrics().height() + 8
        grid = QGridLayout(page)
        grid.setContentsMargins(2, 0, 2, 0)
        grid.setVerticalSpacing(0)
        for place, index in enumerate(self.features if explanation else ()):
            assert explanation
            feature, name = self._selection.columns[index], ElidedLabel(Qt.AlignmentFlag.AlignRight)
            name.setText(feature.name, feature.label)
            down, left = place // 2, 3 * (place % 2)
            control: QWidget
            if feature.is_category:
                control = self._add_list(index)
            else:
                control = self._add_slider(index, explanation.states[:, index])
                grid.addWidget(self._readouts[index], down, left + 2)
            control.setFixedHeight(line)
            control.setAccessibleName(f"Held value of {feature.name}")
            grid.addWidget(name, down, left)
            grid.addWidget(control, down, left + 1)
        for index in range(6):
            grid.setColumnStretch(index, (3, 2, 0)[index % 3])
        self._area.setWidget(page)
        self._area.setFixedHeight(line * int(np.clip(grid.rowCount(), 2, _ROWS_IN_SIGHT)))

    def _add_list(self, index: int) -> Choice:
        feature = self._selection.columns[index]
        self.lists[index] = choice = Choice("", 4)
        choice.setProperty("role", "quiet")
        choice.setToolTip("The value at which the slice holds this category")
        choice.offer(zip(feature.values, feature.codes, strict=True))
        choice.activated.connect(partial(self._pick, index))
        return choice

    def _add_slider(self, index: int, visited: Array) -> QSlider:
        self._stops[index] = stops = _stops(visited)
        self._readouts[index] = ElidedLabel(role="")
        self._readouts[index].setFixedWidth(self.fontMetrics().horizontalAdvance("−0.00000"))
        self.sliders[index] = slider = _Slider(Qt.Orientation.Horizontal)
        slider.setMaximum(len(stops) - 1)
        slider.setEnabled(len(stops) > 1)
        slider.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        slider.setToolTip("Where the slice holds this feature, among the values visited")
        slider.valueChanged.connect(partial(self._slide, index))
        return slider


def _stops(visited: Array) -> Array:
    """The values that a slider can take: those visited if they are few, and else even steps."""
    levels = np.unique(visited)
    return levels if len(levels) <= 16 else np.linspace(levels[0], levels[-1], _STEPS + 1)
