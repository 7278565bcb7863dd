"""A text box for a rule."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QApplication, QTextEdit

from ...engine.rules.text import INDENT
from ..theme import code_font, theme
from .highlighter import PIECE, RuleHighlighter, qt_length
from .shortcuts import WindowShortcuts

_OPENING = re.compile(r"(\s*)(if|else)\b(\s*if\b)?", re.IGNORECASE)
_CLOSING = re.compile(r"(\s*)(?:else:|elif )", re.IGNORECASE)
_HEADING = re.compile(r"(\s+)(?:let \w+ ?(?::|= )|(\w+):)", re.IGNORECASE)
_HANG = len(INDENT) + 2  # Deeper than a nested line, so that the two cannot be confused.
_DEEPEST_HANG = 22
_NOTE_GAP = 8


class Note(NamedTuple):
    """A remark at the right of a line, shown if there is room."""

    text: str
    colour: str


def light_up(painter: QPainter, band: QRect) -> None:
    """Paint the ground of what acts at this step of playback."""
    accent = QColor(theme().colours.accent)
    painter.fillRect(band.left(), band.top(), 2, band.height(), accent)
    accent.setAlphaF(0.16)
    painter.fillRect(band, accent)


class CodeEdit(QTextEdit):
    """It indents by itself and leaves Undo to the window. ``typed`` is for the user's changes.

    A QPlainTextEdit would ignore the block margins that make wrapped lines hang.
    """

    typed = Signal(str)
    double_clicked = Signal(QPoint)

    def __init__(self) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True, undoRedoEnabled=False)
        self.setFont(code_font())
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(INDENT))
        self.setAcceptDrops(False)  # A dropped file is the window's to open.
        self.highlighter = RuleHighlighter(self.document())
        WindowShortcuts(self, "Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+Y")
        self._text = self.hint = ""
        self.lit: Collection[int] = ()
        self.notes: Mapping[int, Note] = {}
        self.textChanged.connect(self._note_change)

    def present(self, text: str) -> None:
        """Show another text, keeping the view. The cursor goes to the end of what changed."""
        if text == self._text:
            return
        old, scrolled = self._text, self.verticalScrollBar().value()
        start = _shared_start(old, text)
        end = len(text) - _shared_start(old[start:][::-1], text[start:][::-1])
        self.blockSignals(True)
        self.setPlainText(text)
        self._text = self.toPlainText()
        self._hang()
        cursor = self.textCursor()
        cursor.setPosition(min(qt_length(text[:end]), self.document().characterCount() - 1))
        self.setTextCursor(cursor)
        self.blockSignals(False)
        self.verticalScrollBar().setValue(scrolled)

    def cursor_at(self, line: int, column: int) -> QTextCursor:
        """A cursor that selects the word at a place or, past the line's end, the last one."""
        block = self.document().findBlockByNumber(min(line, self.document().blockCount()) - 1)
        text, cursor = block.text(), QTextCursor(block)
        pieces = [piece for piece in PIECE.finditer(text) if piece.start() < column]
        for place, mode in zip(
            pieces[-1].span() if pieces else (),
            (QTextCursor.MoveMode.MoveAnchor, QTextCursor.MoveMode.KeepAnchor),
            strict=False,
        ):
            cursor.setPosition(block.position() + qt_length(text[:place]), mode)
        return cursor

    def mark(self, place: tuple[int, int] | None) -> None:
        """Underline the fault at a line and column, or nothing."""
        marks = []
        if place:
            style = QTextCharFormat()
            style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            style.setUnderlineColor(QColor(theme().colours.bad))
            style.setBackground(QColor(theme().colours.bad_fill))
            marks.append(QTextEdit.ExtraSelection())
            marks[0].cursor, marks[0].format = self.cursor_at(*place), style
        self.setExtraSelections(marks)

    def set_hint(self, hint: str) -> None:
        """What an empty box says. Qt's own placeholder shows only its first line."""
        self.hint = hint
        self.viewport().update()

    def annotate(self, lit: Collection[int], notes: Mapping[int, Note]) -> None:
        """Light up some lines and put notes beside some. Lines count from 1."""
        if (lit, notes) != (self.lit, self.notes):
            self.lit, self.notes = lit, notes
            self.viewport().update()

    @staticmethod
    def place_of(cursor: QTextCursor) -> tuple[int, int]:
        """The line and column at which a cursor or its selection starts."""
        return cursor.blockNumber() + 1, len(_before(cursor)) + 1

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)
        self.double_clicked.emit(event.position().toPoint())

    def paintEvent(self, event: QPaintEvent) -> None:
        self._paint_annotations()
        super().paintEvent(event)
        if not self._text:
            margin = round(self.document().documentMargin())
            room = self.viewport().rect().adjusted(margin, margin, -margin, -margin)
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().colours.faint))
                painter.drawText(room, Qt.TextFlag.TextWordWrap, self.hint)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = _before(cursor)
        in_indent = bool(before) and not before.strip(" ") and not cursor.hasSelection()
        if self.isReadOnly():
            super().keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            indent = before[: len(before) - len(before.lstrip())]
            opens = before.partition("#")[0].rstrip().endswith(":")
            self.insertPlainText("\n" + indent + INDENT * opens)
            self.ensureCursorVisible()
        elif event.key() == Qt.Key.Key_Backspace and in_indent:
            width = (len(before) - 1) % len(INDENT) + 1
            cursor.setPosition(cursor.position() - width, QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
        else:
            super().keyPressEvent(event)
            if event.text() in (":", " "):
                self._line_up_with_if()
                self._outdent_heading()

    def _paint_annotations(self) -> None:
        document, width = self.document(), self.viewport().width()
        first, last = (
            self.cursorForPosition(QPoint(0, y)).blockNumber() + 1
            for y in (0, self.viewport().height())
        )
        with QPainter(self.viewport()) as painter:
            painter.setFont(QApplication.font())
            for line in range(first, last + 1):
                start, end = self._ends(document.findBlockByNumber(line - 1))
                if line in self.lit:
                    light_up(painter, QRect(0, start.top(), width, end.bottom() - start.top() + 1))
                note = self.notes.get(line)
                needed = painter.fontMetrics().horizontalAdvance(note.text) if note else 0
                if note and (room := self._room_for_note(line, needed)):
                    painter.setPen(QColor(note.colour))
                    right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                    painter.drawText(room, right, note.text)

    def _room_for_note(self, line: int, needed: int) -> QRect | None:
        """At the end of the line or, if that is full, of the test that leads to it."""
        blocks = [self.document().findBlockByNumber(line - 1)]
        if (above := blocks[0].previous()).text().endswith(":") and line - 1 not in self.notes:
            blocks.append(above)
        right = self.viewport().width() - _NOTE_GAP // 2
        ends = (self._ends(block)[1] for block in blocks)
        rooms = (QRect(end.topRight(), QPoint(right, end.bottom())) for end in ends)
        return next((room for room in rooms if needed + _NOTE_GAP <= room.width()), None)

    def _ends(self, block: QTextBlock) -> tuple[QRect, QRect]:
        cursor = QTextCursor(block)
        start = self.cursorRect(cursor)
        cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock)
        return start, self.cursorRect(cursor)

    def _line_up_with_if(self) -> None:
        """Move an ``else`` or ``elif`` that was just typed under the ``if`` that it continues."""
        cursor = self.textCursor()
        if not (closing := _CLOSING.fullmatch(_before(cursor))):
            return
        open_tests = []
        for line in self._text.split("\n")[: cursor.blockNumber()]:
            if opening := _OPENING.match(line):
                if opening[2].lower() == "if":
                    open_tests.append(opening[1])
                elif open_tests and not opening[3]:
                    open_tests.pop()
        if open_tests:
            cursor.setPosition(start := cursor.block().position())
            cursor.setPosition(start + len(closing[1]), QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText(open_tests[-1])

    def _outdent_heading(self) -> None:
        """Move a ``let`` or an output's heading that was just typed to the margin."""
        cursor = self.textCursor()
        typed = _HEADING.fullmatch(_before(cursor))
        if typed and (typed[2] is None or self.highlighter.is_heading(typed[2])):
            cursor.setPosition(start := cursor.block().position())
            cursor.setPosition(start + len(typed[1]), QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()

    def _note_change(self) -> None:
        # Colours and margins count as changes too.
        if (text := self.toPlainText()) != self._text:
            self._text = text
            self._hang()
            self.viewport().update()  # The hint lies outside what Qt would redraw.
            self.typed.emit(text)

    def _hang(self) -> None:
        space = self.fontMetrics().horizontalAdvance(" ")
        cursor, block = QTextCursor(self.document()), self.document().begin()
        cursor.beginEditBlock()
        while block.isValid():
            line = block.text().expandtabs(len(INDENT))
            hang = space * min(len(line) - len(line.lstrip()) + _HANG, _DEEPEST_HANG)
            if (margins := block.blockFormat()).leftMargin() != hang:
                margins.setLeftMargin(hang)
                margins.setTextIndent(-hang)
                cursor.setPosition(block.position())
                cursor.setBlockFormat(margins)
            block = block.next()
        cursor.endEditBlock()


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _before(cursor: QTextCursor) -> str:
    """The cursor's line, up to the cursor or its selection."""
    line = QTextCursor(cursor)
    line.setPosition(cursor.selectionStart())
    line.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
    return line.selectedText()
