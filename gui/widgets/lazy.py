"""A widget that is built when it is first needed. A plot takes long, and start-up shows few."""

from collections.abc import Callable
from typing import Generic, TypeVar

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
        return self._content

    def showEvent(self, event: QShowEvent) -> None:
        self.content.show()
