"""A dialog that stays open, with the reason, until what was entered makes sense."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPushButton, QWidget

from ...engine.core.errors import ShaplineError
from ..widgets.containers import MARGIN, Part, column
from ..widgets.controls import Choice
from ..widgets.labels import Label


class FormDialog(QDialog):
    """``then`` gets the answer. A subclass gives its controls to `arrange`, and has `answer`."""

    def __init__(self, parent: QWidget, title: str, then: Callable[[Any], None]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setMinimumWidth(62 * self.fontMetrics().horizontalAdvance("0"))
        self.problem = Label(role="bad", wrap=True)
        self._then = then

    def arrange(self, introduction: str, *parts: Part) -> None:
        self._buttons = buttons = QDialogButtonBox()
        buttons.addButton("OK", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        top = Label(introduction, wrap=True)
        self.setLayout(column(top, *parts, self.problem, buttons, gap=12, margin=MARGIN + 4))
        self.problem.hide()

    def add_button(self, text: str, tip: str) -> QPushButton:
        """Another way to leave it with no answer."""
        button = self._buttons.addButton(text, QDialogButtonBox.ButtonRole.RejectRole)
        button.setToolTip(tip)
        return button

    def answer(self) -> object:
        """What was entered. Raises `ShaplineError` if that will not do."""
        raise NotImplementedError

    def accept(self) -> None:
        try:
            answer = self.answer()
        except ShaplineError as error:
            self.problem.say(str(error))
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        else:
            super().accept()
            self._then(answer)


class PickDialog(FormDialog):
    """One name from a list or, if ``editable``, any other."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        question: str,
        names: Sequence[str],
        then: Callable[[str], None],
        editable: bool = False,
    ) -> None:
        super().__init__(parent, title, then)
        self.choice = Choice(title)
        self.choice.setToolTip("Choose one, or type a name" if editable else "Choose one")
        self.choice.setEditable(editable)
        self.choice.addItems(names)
        self.arrange(question, self.choice)

    def answer(self) -> str:
        if name := self.choice.currentText().strip():
            return name
        raise ShaplineError("Give a name.")
