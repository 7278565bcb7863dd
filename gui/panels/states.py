"""For a small Discrete observation: what agent and rule do in every state."""

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTableView, QWidget

from ...engine.core.arrays import Array
from ...engine.insight.listing import Listing, can_be_listed, list_states
from ..model.follower import Follower
from ..model.workspace import Workspace
from ..plots.plot import Table
from ..theme import theme
from ..widgets.containers import Card, column
from ..widgets.deferred import Deferred
from ..widgets.labels import Label
from ..widgets.state_table import StateRows
from ..wording import counted


class StateTable(QTableView):
    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.rows = StateRows()
        self.setModel(self.rows)
        self.setAccessibleName("Table of states")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(60)
        header.setMinimumSectionSize(16)
        header.setStretchLastSection(True)
        theme().changed.connect(self._restyle)
        self._restyle()

    def _restyle(self) -> None:
        """Close columns, so that Taxi's fit, and a selection on which the actions' marks show."""
        colours = theme().colours
        self.setStyleSheet(
            "QHeaderView::section { padding: 4px 0 4px 1px; }"
            f"QTableView::item:selected {{ background: {colours.outline}; color: {colours.text}; }}"
        )

    def table(self) -> Table:
        return self.rows.header, [self.rows.cells[row] for row in self.rows.shown]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)


class StatesPanel(QWidget):
    """Picking rows selects their visits in the plots, and selecting there picks the rows."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._selection = session, selection = workspace.session, workspace.selection
        self._listing: Listing | None = None
        self._visits: Array = np.empty(0, int)
        self._picking = False
        self.view, self.note = StateTable(), Label(role="muted", wrap=True)
        self.differing, self.visited = QCheckBox("Only differing"), QCheckBox("Only visited")
        self.differing.setToolTip("List only the states in which agent and rule act differently")
        self.visited.setToolTip(
            "List only the states that the agent reached while it was explained"
        )
        self.card = Card("States", self.view, self.note)
        for box in (self.differing, self.visited):
            self.card.header.addWidget(box)
            box.toggled.connect(self._refresh)
        self.setLayout(column(self.card))
        self._lister = Follower(workspace, "states", self._take, self.note.say)
        self._update = Deferred(self, self._ask)
        for signal in (session.loaded_changed, session.rule_changed, session.analysis_changed):
            signal.connect(self._update.request)
        selection.changed.connect(self._refresh)
        selection.states_changed.connect(self._mark_selection)
        self.view.selectionModel().selectionChanged.connect(self._pick)

    def showEvent(self, event: QShowEvent) -> None:
        self._update.request()

    def _ask(self) -> None:
        session, loaded = self._session, self._session.loaded
        if loaded and can_be_listed(loaded.task) and self.isVisible():
            agent = None if session.unconfirmed_code else loaded.agent
            rule, held = session.rule, self._selection.held
            self._lister.request(lambda: list_states(loaded.task, agent, rule, held))

    def _take(self, listing: Listing) -> None:
        self._listing = listing
        self._refresh()

    def _refresh(self) -> None:
        listing, explanation = self._listing, self._session.explanation
        if listing is None or listing.task != self._session.task:
            self._listing = None
            return
        self._visits = listing.rows_of(explanation.states if explanation else listing.states[:0])
        visits = np.bincount(self._visits, minlength=len(listing.states))
        output = self._selection.output
        differ, compared = (
            listing.differ[:, output],
            not (listing.agent is None or listing.rule is None),
        )
        self.differing.setEnabled(compared)
        self.visited.setEnabled(bool(visits.any()))
        keep = np.ones(len(visits), bool)
        for box, wanted in ((self.differing, differ), (self.visited, visits > 0)):
            keep &= wanted if box.isChecked() and box.isEnabled() else True
        place = self.view.verticalScrollBar().value()
        agent = self._session.reference.label.lower()
        self.view.rows.present(listing, output, visits, np.flatnonzero(keep), agent)
        self.view.verticalScrollBar().setValue(place)
        remark = counted(len(visits), "state")
        if compared:
            remark = f"They differ in {differ.sum():,} of {remark}"
            if visits.any():
                remark += f", {differ[visits > 0].sum():,} of them visited"
        self.note.say(f"{remark}. {_caveat(listing)}".strip())
        self._mark_selection()

    def _pick(self) -> None:
        if self._picking or self._listing is None:
            return
        picked = self.view.rows.shown[[i.row() for i in self.view.selectionModel().selectedRows()]]
        visits = np.flatnonzero(np.isin(self._visits, picked))
        self._picking = True
        if (
            len(picked) == 1
        ):  # All its visits are one state, and the agent may never have been there.
            caption = f"State number {self._listing.numbers[picked[0]]}"
            self._selection.show_state(self._listing.states[picked[0]], caption)
        else:
            self._selection.select(visits)
        self._picking = False

    def _mark_selection(self) -> None:
        selection, explanation, rows = self._selection, self._session.explanation, self.view.rows
        if self._picking or self._listing is None or self._listing.task != self._session.task:
            return
        states = explanation.states[selection.rows] if explanation else self._listing.states[:0]
        chosen = self._listing.rows_of(selection.shown[0][None] if selection.shown else states)
        places, marked = np.flatnonzero(np.isin(rows.shown, chosen)).tolist(), QItemSelection()
        for place in places:
            marked.select(rows.index(place, 0), rows.index(place, rows.columnCount() - 1))
        self._picking = True
        self.view.selectionModel().select(marked, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._picking = False
        if places:
            self.view.scrollTo(rows.index(places[0], 0))


def _caveat(listing: Listing) -> str:
    if listing.agent is None:
        return "The agent's code has not been allowed to run."
    width, names = listing.task.observation.width, listing.task.feature_names
    held = [f"{names[i]} is held at {listing.states[0, i]:.2g}" for i in range(width, len(names))]
    return f"Here {', '.join(held[:6])}{', …' if held[6:] else '.'}" if held else ""
