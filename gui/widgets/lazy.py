"""A widget that is built when it is first needed. A plot takes long, and start-up shows few."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from .containers import column

W = TypeVar("W", bound=QWidget)


class Lazy(QWidget, Generic[W]):
    """``build`` runs when this is first shown or asked for its `content`.

    The content has missed every signal until then, so it must read the model as it is built.
    """

    def __init__(self, build: Callable[[], W]) -> None:
        super().__init__()
        self._build, self._layout = build, column()
        self._content: W | None = None
        self.setLayout(self._layout)

    @property
    def content(self) -> W:
        if self._content is None:
            self._content = self._build()
            self._layout.addWidget(self._content)
            self._join_tab_order()
        return self._content

    def showEvent(self, event: QShowEvent) -> None:
        self.content.show()

    def _join_tab_order(self) -> None:
        """Qt puts a new widget last in the window's order. These belong where this one stands."""
        stops = [each for each in _following(self) if _takes_focus(each)]
        inner = [each for each in stops if self.isAncestorOf(each)]
        before = [each for each in stops if each not in inner][-1:]
        for first, second in pairwise([*before, *inner]):
            QWidget.setTabOrder(first, second)


def _following(start: QWidget) -> Iterator[QWidget]:
    """The rest of the window's ring of widgets, in the order of Tab."""
    widget = start.nextInFocusChain()
    while widget is not None and widget is not start:
        yield widget
        widget = widget.nextInFocusChain()


def _takes_focus(widget: QWidget) -> bool:
    return widget.focusPolicy() != Qt.FocusPolicy.NoFocus and widget.focusProxy() is None
