"""Errors and questions."""

import traceback
from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QPixmap
from PySide6.QtWidgets import QMessageBox, QWidget

from ...engine.agents.wrapping import NeedsWrapping
from ...engine.core.errors import ShaplineError
from ...engine.core.log import log_unexpected
from ..theme import theme
from ..wording import for_window

Answers = Mapping[str, Callable[[], object] | None]


def show_error(parent: QWidget, error: BaseException) -> None:
    """A short message, with details on request. An unexpected error also goes to the log."""
    if isinstance(error, NeedsWrapping):
        text, more, details = for_window(error.reason), error.code, ""
    elif isinstance(error, ShaplineError):
        text, more, details = for_window(str(error)), "", error.details
    else:
        text = "Something went wrong inside Shapline."
        more = f"Your work is still open. The details are also in {log_unexpected(error)}."
        details = "".join(traceback.format_exception(error))
    # A fault in a slot that runs at every frame must not bury the window in boxes.
    if any(box.isVisible() and box.text() == text for box in parent.findChildren(QMessageBox)):
        return
    box = _box(parent, text, more)
    box.setIconPixmap(_symbol("alert"))
    box.setDetailedText(details)
    if isinstance(error, NeedsWrapping):
        copy = box.addButton("Copy the lines", QMessageBox.ButtonRole.ActionRole)
        copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(f"{more}\n"))
    box.setEscapeButton(box.addButton("OK", QMessageBox.ButtonRole.AcceptRole))
    box.open()


def ask(parent: QWidget, question: str, more: str, answers: Answers, default: str) -> None:
    """One button per answer. Escape gives the last answer, so that one must lose nothing."""
    box = _box(parent, question, more)
    box.setIconPixmap(_symbol("question"))
    roles = QMessageBox.ButtonRole
    for index, (text, respond) in enumerate(answers.items()):
        last = index == len(answers) - 1
        role = roles.RejectRole if last else roles.DestructiveRole if index else roles.AcceptRole
        button = box.addButton(text, role)
        if text == default:
            box.setDefaultButton(button)
        if last:
            box.setEscapeButton(button)
        if respond:
            button.clicked.connect(lambda _=False, respond=respond: respond())
    box.open()


def tell(parent: QWidget, text: str, more: str) -> None:
    box = _box(parent, text, more)
    box.setIconPixmap(parent.windowIcon().pixmap(48))
    box.open()


def _symbol(name: str) -> QPixmap:
    return theme().icon(name).pixmap(36)


def _box(parent: QWidget, text: str, more: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Shapline")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setInformativeText(more)
    return box
