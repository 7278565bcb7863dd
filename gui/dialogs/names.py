"""Editing the names and units of features and outputs, and the names of their values."""

from collections.abc import Callable, Collection, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ...engine.core.errors import ShaplineError
from ...engine.opening import names
from ...engine.tasks.features import Feature
from ...engine.tasks.naming import task_of
from ...engine.tasks.outputs import Choice, Output
from ...engine.tasks.task import Task
from ..widgets.containers import column, row
from ..widgets.labels import Label
from .form import FormDialog

Named = Feature | Output

_LONGEST = 60
_NAME, _UNIT = range(2)
_Hint = QAbstractItemDelegate.EndEditHint


class NameTable(QTableWidget):
    """A row for each feature or output, and under it a row for each of its values or actions.

    A name that is cleared goes back to the one in ``defaults``.
    """

    def __init__(self, noun: str, named: Sequence[Named], defaults: Sequence[Named]) -> None:
        super().__init__(sum(1 + len(_members(each)) for each in named), 2)
        self._changed = False
        self._pairs = list(zip(named, defaults, strict=True))
        self.setAccessibleName(f"{noun.capitalize()} names")
        self.setHorizontalHeaderLabels(["Name", "Unit"])
        self.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        self.setColumnHidden(_UNIT, all(isinstance(each, Choice) for each in named))
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.clicked.connect(self._edit_cell)
        bold, labels = self.font(), list[str]()
        bold.setBold(True)
        for index, each in enumerate(named):
            name = self._fill(len(labels), each.name, getattr(each, "unit", None))
            labels.append(f"{noun} {index}")
            members = _members(each)
            if members:
                name.setFont(bold)
            for label, text in members.items():
                self._fill(len(labels), text, None)
                labels.append(f"    {label}")
        self.setVerticalHeaderLabels(labels)
        self.itemChanged.connect(self._note_change)

    def labels(self) -> tuple[names.Label, ...]:
        """As edited, or none if nothing was."""
        self.setCurrentCell(-1, -1)  # Commits a cell that is still being typed in.
        if not self._changed:
            return ()
        rows, labels = iter(range(self.rowCount())), []
        for old, default in self._pairs:
            own, usual = next(rows), _members(default)
            members = (self._text(next(rows), _NAME) or usual.get(key, "") for key in _members(old))
            name, unit = self._text(own, _NAME) or default.name, self._text(own, _UNIT)
            labels.append(names.Label(name, unit, tuple(members)))
        return tuple(labels)

    def _note_change(self) -> None:
        self._changed = True

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter goes on to the next name, so that a whole list can be typed."""
        super().closeEditor(editor, hint)
        if hint == _Hint.SubmitModelCache and self.currentRow() + 1 < self.rowCount():
            self.setCurrentCell(self.currentRow() + 1, self.currentColumn())
            self._edit_cell()

    def _edit_cell(self) -> None:
        item = self.currentItem()
        is_idle = self.state() != QTableWidget.State.EditingState
        if item and is_idle and item.flags() & Qt.ItemFlag.ItemIsEditable:
            self.editItem(item)

    def _fill(self, place: int, name: str, unit: str | None) -> QTableWidgetItem:
        items = QTableWidgetItem(name), QTableWidgetItem(unit or "")
        if unit is None:
            items[_UNIT].setFlags(Qt.ItemFlag.NoItemFlags)
        for field, item in enumerate(items):
            item.setData(Qt.ItemDataRole.UserRole, item.text())
            self.setItem(place, field, item)
        return items[_NAME]

    def _text(self, place: int, field: int) -> str:
        item = self.item(place, field)
        assert item
        if item.text() == item.data(Qt.ItemDataRole.UserRole):  # A task's own key may be anything.
            return item.text()
        text = " ".join(item.text().split())
        if len(text) > _LONGEST:
            raise ShaplineError(
                f"“{text[:20]}…” has {len(text)} characters. Keep it to {_LONGEST}."
            )
        return text


class NamesDialog(FormDialog):
    """``quantities`` are the names that rules have defined with ``let``."""

    def __init__(
        self, parent: QWidget, task: Task, quantities: Collection[str], then: Callable[[Task], None]
    ) -> None:
        super().__init__(parent, "Names and units", then)
        self._task, self._quantities = task, quantities
        usual = task_of(task.observation, task.action, "the agent")
        usual = usual.with_time_feature() if task.time_feature else usual
        self.features = NameTable("feature", task.with_frames(1).unmasked.features, usual.features)
        self.outputs = NameTable("output", task.outputs, usual.outputs)
        tables = row(
            column(Label("Features and their values", "heading"), self.features),
            column(Label("Outputs and their actions", "heading"), self.outputs),
            gap=14,
        )
        tables.setStretch(0, 5)
        tables.setStretch(1, 4)
        self.arrange(
            "These label the plots, the rule, its checks and its exports. No number changes.\n"
            "Click a name to change it. Enter goes on to the next.",
            tables,
        )
        self.resize(780, 500)

    def answer(self) -> Task:
        task = names.renamed(self._task, names.Names(self.features.labels(), self.outputs.labels()))
        old = {*self._task.feature_names, *self._task.output_names}
        for name in (*task.feature_names, *task.output_names):
            if name in self._quantities and name not in old:
                raise ShaplineError(f"A rule defines {name} with let. Choose another name.")
        return task


def _members(named: Named) -> dict[str, str]:
    """A category's values or a choice's actions, each by the label of its row."""
    if isinstance(named, Feature):
        return {f"value {code}": name for code, name in zip(named.codes, named.values, strict=True)}
    actions = named.actions if isinstance(named, Choice) else ()
    return {f"action {index}": name for index, name in enumerate(actions)}
