"""The Time view: any signals that the user ticks, one under another, with one cursor."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QBoxLayout, QListWidget, QListWidgetItem

from ..commands import Commands
from ..model.workspace import Workspace
from ..plots.strips import Strip
from ..widgets.containers import row
from ..widgets.controls import link_button
from ..widgets.labels import plain_tip
from .signals import Signals, TracesCard, signals_of

_FIRST_OUTPUTS = 3  # With the two axes of the state plot, more would have to be scrolled to.
_LIST_CHARACTERS = 23

Key = tuple[str, str]
"""A signal's kind and its name."""


class TimeView(TracesCard):
    """Until the user says otherwise, the outputs and the state plot's axes are ticked."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__("Against time", workspace, "Time plots", stacked=True)
        self._chosen: dict[Key, bool] = {}
        self._items: dict[Key, QListWidgetItem] = {}
        self._listed: object = None
        self.choices = QListWidget()
        self.choices.setAccessibleName("What to plot against time")
        self.choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.choices.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.choices.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.choices.setSpacing(1)
        self.choices.setFixedWidth(_LIST_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        self.choices.itemChanged.connect(self._tick)
        self._save = link_button("CSV…", "Save the values of these plots, a row for each step")
        self._save.clicked.connect(lambda: commands.plot_saving.ask_for_csv(self.traces))
        self.header.insertWidget(1, self.legend)
        self.header.addWidget(self._save)
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.addLayout(row(self.choices, self._area), 1)

    def showEvent(self, event: QShowEvent) -> None:
        self._prepare()

    def _prepare(self) -> None:
        if self.isVisible():
            self._present(strips := self._strips(signals_of(self._workspace)))
            self._save.setEnabled(bool(strips))
            waiting = self._workspace.player.problem or "Nothing to play yet."
            self.traces.say("" if strips else "Tick what to plot." if self._items else waiting)

    def _strips(self, signals: Signals) -> list[Strip]:
        kinds = {
            "Outputs": signals.outputs,
            "Quantities": signals.quantities,
            "Features": signals.read + signals.unread,
            "Reported": signals.reported,
        }
        offered = {(kind, s.feature.name): s for kind, strips in kinds.items() for s in strips}
        self._list(offered)
        selection = self._workspace.selection
        usual = set(signals.outputs[:_FIRST_OUTPUTS])
        axes = [selection.columns[axis] for axis in selection.axes] if offered else []
        usual |= {s for s in signals.quantities + kinds["Features"] if s.feature in axes}
        ticked = {key: s for key, s in offered.items() if self._chosen.get(key, s in usual)}
        with QSignalBlocker(self.choices):
            for key, item in self._items.items():
                item.setCheckState(
                    Qt.CheckState.Checked if key in ticked else Qt.CheckState.Unchecked
                )
        return list(ticked.values())

    def _list(self, offered: dict[Key, Strip]) -> None:
        listed = [(key, strip.feature.label) for key, strip in offered.items()]
        if listed == self._listed:
            return
        self._listed, self._items, last = listed, {}, ""
        bold = self.choices.font()
        bold.setBold(True)
        with QSignalBlocker(self.choices):
            self.choices.clear()
            for (kind, name), label in listed:
                if kind != last:
                    heading = QListWidgetItem(last := kind, self.choices)
                    heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
                    heading.setFont(bold)
                self._items[kind, name] = item = QListWidgetItem(name, self.choices)
                item.setSizeHint(QSize(1, self.fontMetrics().height() + 4))
                item.setToolTip(plain_tip(label))

    def _tick(self, item: QListWidgetItem) -> None:
        key = next(key for key, each in self._items.items() if each is item)
        self._chosen[key] = item.checkState() == Qt.CheckState.Checked
        self._prepare()
        names = [cell.strip.feature.name for cell in self.traces.cells]
        if self._chosen[key] and key[1] in names:
            self._reveal(names.index(key[1]))

    def _reveal(self, place: int) -> None:
        self.traces.resize(self.traces.size().expandedTo(self.traces.minimumSize()))
        box = self.traces.cells[place].box.toRect()
        self._area.ensureVisible(0, box.center().y(), 0, box.height() // 2)
