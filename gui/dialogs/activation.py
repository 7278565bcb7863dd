"""Choosing how to run a network whose file does not say."""

from collections.abc import Callable

from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from ...engine.agents.candidates import Answer
from ...engine.core.errors import ShaplineError
from ...engine.opening.question import Undecided
from ..widgets.containers import form
from ..widgets.controls import Choice
from ..widgets.labels import Label
from ..wording import for_window
from .form import FormDialog

_MOST_ROWS = 9


class ActivationDialog(FormDialog):
    """The candidates with their returns. ``then`` gets the answer, as `Request.activation`."""

    def __init__(self, parent: QWidget, asked: Undecided, then: Callable[[str], None]) -> None:
        super().__init__(parent, "Activation", then)
        self.table = table = QTreeWidget()
        table.setAccessibleName("Candidates")
        table.setToolTip("Each way of running the network, the likeliest first")
        was_played = any(option.score for option in asked.options)
        table.setHeaderLabels(["Candidate", "Return", "Episodes"][: 3 if was_played else 1])
        table.setRootIsDecorated(False)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        for option in asked.options:
            QTreeWidgetItem(table, [option.answer, option.score, str(option.episodes)])
        header = table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        rows = min(len(asked.options), _MOST_ROWS)
        table.setFixedHeight(header.sizeHint().height() + rows * table.sizeHintForRow(0) + 8)

        self.choice = Choice("Run it with")
        self.choice.setEditable(True)
        self.choice.setToolTip(
            "Or type another, such as mish, leaky_relu:0.2 or relu+tanh by layer"
        )
        self.choice.addItems([option.answer for option in asked.options])
        table.currentItemChanged.connect(lambda item: self.choice.setCurrentText(item.text(0)))
        table.itemDoubleClicked.connect(self.accept)
        table.setCurrentIndex(table.model().index(0, 0))

        warnings = Label(role="warning", wrap=True)
        introduction = f"{asked.question} Choose what it had in training: its source code says."
        self.arrange(introduction, table, form(("Run it with", self.choice)), warnings)
        warnings.say(for_window("\n".join(asked.loaded.warnings)))

    def answer(self) -> str:
        text = self.choice.currentText().strip()
        if Answer.read(text) == Answer():
            raise ShaplineError("Choose a candidate.")
        return text
