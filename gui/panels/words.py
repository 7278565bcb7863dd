"""The rule in words: a sentence for each branch, beside the work that it does."""

import re
from html import escape
from math import ceil

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QTextCursor, QTextTable
from PySide6.QtWidgets import QTextEdit

from ...engine.insight.branches import percent
from ...engine.rules.model import Action, leaves
from ...engine.rules.names import Scope, action_spellings
from ...engine.rules.sentences import Sentence
from ..model.branches import Account
from ..model.workspace import Workspace
from ..plots.marks import action_mark
from ..plots.plot import tinted
from ..theme import theme
from ..widgets.code import light_up
from ..widgets.labels import plain_tip
from ..widgets.name_field import NameField
from ..wording import counted, significant

_MOST_SENTENCES = 200
_PADDING = 3
_MOST_OF_WINDOW = 0.44


class WordsView(QTextEdit):
    """A table under one row of headings. What changes in playback is painted, not laid out."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self._workspace, self._branches = workspace, workspace.branches
        self._said: tuple[Sentence, ...] = ()
        self._markup = ""
        self.name_field = NameField(self)
        self.setAccessibleName("The rule in words")
        self.setPlaceholderText("Each branch of the rule is said here.")
        self.setProperty("role", "prose")
        self.document().setDocumentMargin(1)
        self.setAcceptDrops(False)  # A dropped file is the window's to open.
        self.setMinimumHeight(6 * self.fontMetrics().lineSpacing())
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)
        for signal in (self._branches.changed, theme().changed):
            signal.connect(self._refresh)
        self._branches.live_changed.connect(self._follow_playback)
        self._refresh()

    def cells(self) -> list[list[str]]:
        """Each sentence, its share of the steps and its agreement, as they are shown."""
        table = self._table
        return [
            [table.cellAt(row, side).firstCursorPosition().block().text() for side in range(3)]
            for row in range(1, len(self._said) + 1)
            if table
        ]

    def lit(self) -> list[int]:
        """The sentences whose branches act at this step of playback."""
        live = self._branches.live
        return [i for i, said in enumerate(self._said) if (said.root, said.leaf) in live]

    def sizeHint(self) -> QSize:
        """As tall as its sentences, short of crowding out the text."""
        frame = self.height() - self.viewport().height()
        wanted = ceil(self.document().size().height()) + frame
        return QSize(200, min(wanted, int(_MOST_OF_WINDOW * self.window().height())))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.setPen(QColor(theme().colours.border))
            for index, said in enumerate(self._said):
                if said.leaf == 0:  # An output's first sentence, where "otherwise" starts afresh.
                    band = self._band(index)
                    painter.drawLine(band.topLeft(), band.topRight())
            for index in self.lit():
                light_up(painter, self._band(index))
            painter.setPen(QColor(theme().colours.accent))
            for index, reading in enumerate(readings(self._workspace)[: len(self._said)]):
                box = self._band(index).adjusted(0, _PADDING, -_PADDING - 1, 0)
                box.setLeft(box.right() - 2 * self._figure_width)
                shown = self.fontMetrics().elidedText(
                    reading, Qt.TextElideMode.ElideRight, box.width()
                )
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, shown)
        super().paintEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at, session = event.position().toPoint(), self._workspace.session
        account, anchor = self._branches.account, self.anchorAt(at)
        editor = self._workspace.editor
        if not (anchor and account and account.rule == session.rule and editor.is_sound):
            super().mouseDoubleClickEvent(event)
            return
        name, start = account.rule.quantities[int(anchor)].name, self.cursorForPosition(at)
        start.movePosition(QTextCursor.MoveOperation.StartOfWord)
        self.name_field.open_at(start, name, lambda new: editor.rename(name, new))

    @property
    def _table(self) -> QTextTable | None:
        frames = self.document().rootFrame().childFrames()
        return frames[0] if frames and isinstance(frames[0], QTextTable) else None

    @property
    def _figure_width(self) -> int:
        return self.fontMetrics().horizontalAdvance("Agrees") + 3 * _PADDING

    def _band(self, index: int) -> QRect:
        """Where a sentence's row is in the viewport."""
        assert self._table
        block = self._table.cellAt(index + 1, 0).firstCursorPosition().block()
        box = self.document().documentLayout().blockBoundingRect(block).toRect()
        top = box.top() - self.verticalScrollBar().value() - _PADDING
        return QRect(QPoint(0, top), QSize(self.viewport().width(), box.height() + 2 * _PADDING))

    def _follow_playback(self) -> None:
        # In play the branches alternate too fast for the view to follow them.
        lit, bar = self.lit(), self.verticalScrollBar()
        if lit and self.isVisible() and not self._workspace.player.playing:
            band = self._band(lit[0])
            hidden_below = max(band.bottom() - self.viewport().height(), 0)
            bar.setValue(bar.value() + min(band.top(), hidden_below))
        self.viewport().update()

    def _refresh(self) -> None:
        account = self._branches.account
        self._said = account.sentences[:_MOST_SENTENCES] if account else ()
        markup = self._page(account) if account else ""
        if markup != self._markup:
            self._markup, scrolled = markup, self.verticalScrollBar().value()
            self.name_field.dismiss()
            self.setHtml(markup)
            self.verticalScrollBar().setValue(scrolled)
        reference = self._workspace.session.reference
        self.setToolTip(plain_tip(reference.reword(meaning_of_shares(account))))

    def _page(self, account: Account) -> str:
        muted = f'style="color: {theme().colours.muted}"'
        figure = f'align="right" width="{self._figure_width}" {muted}'
        title = counted(len(account.sentences) - len(account.units), "branch", "branches")
        heads = ("Steps", "Agrees") if account.uses else ("", "")
        rows = [f"<td {muted}>{title}</td>" + "".join(f"<td {figure}>{x}</td>" for x in heads)]
        rows += [f"<td>{_marked_up(account, s)}</td>{self._use(account, s)}" for s in self._said]
        more = len(account.sentences) - len(self._said)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        ending = f"<p {muted}>And {more:,} more, which the report has.</p>" * bool(more)
        return (
            f'<table width="100%" cellspacing="0" cellpadding="{_PADDING}">{body}</table>{ending}'
        )

    def _use(self, account: Account, sentence: Sentence) -> str:
        place = (sentence.root, sentence.leaf or 0)
        if self._branches.never_fires(place):
            style = f'style="color: {theme().colours.warning}; font-weight: 600"'
            return f'<td colspan="2" align="right" {style}>never fires</td>'
        use = account.uses.get(place)
        shares = (use.share, use.agreement) if use else (None, None)
        texts = ("" if share is None else escape(percent(share)) for share in shares)
        return "".join(f'<td align="right">{text}</td>' for text in texts)


def readings(workspace: Workspace) -> list[str]:
    """Each quantity's value and unit at this step of playback."""
    branches = workspace.branches
    units = branches.account.units if branches.account else ()
    pairs = zip(branches.values, units, strict=False)
    return [f"{significant(value)} {unit}".strip() for value, unit in pairs]


def meaning_of_shares(account: Account | None) -> str:
    if not (account and account.uses):
        return ""
    return (
        f"Steps: the share of {account.steps:,} of the agent's states that reach the branch.\n"
        "Agrees: how often the agent does the same there."
    )


def _marked_up(account: Account, sentence: Sentence) -> str:
    """Quantities are bold and carry their index, and the action has its region's tint."""
    rule, text, ending = account.rule, sentence.text, ""
    if sentence.leaf is not None:
        tree = rule.trees[sentence.root - len(rule.quantities)]
        leaf, output = list(leaves(tree.root))[sentence.leaf], tree.outputs[0]
        if isinstance(leaf, Action):
            action = action_spellings(rule.task, output)[leaf.action]
            mark = action_mark(rule.task.score_spans[output].start + leaf.action)
            tint = tinted(mark.colour, 0.28).name(QColor.NameFormat.HexArgb)
            before, found, after = text.rpartition(f" {action}.")
            if found:
                text = before
                ending = (
                    f' <span style="background: {tint}">{escape(action)}</span>.{escape(after)}'
                )
    names = Scope.of(rule).spellings[len(rule.task.features) :]
    if not names:
        return escape(text) + ending
    style = f"color: {theme().colours.text}; font-weight: 600; text-decoration: none"
    pieces = re.split(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", text)
    marked = (
        f'<a href="{names.index(x)}" style="{style}">{escape(x)}</a>' if i % 2 else escape(x)
        for i, x in enumerate(pieces)
    )
    return "".join(marked) + ending
