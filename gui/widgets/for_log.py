"""One place in the window with two occupants: one for an agent, and one for a log."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ..model.session import Session
from .containers import column
from .lazy import Lazy


class ForLog(QWidget):
    """The log's is built when a log is first opened."""

    def __init__(self, session: Session, usual: QWidget, build: Callable[[], QWidget]) -> None:
        super().__init__()
        self._session, self._usual, self._other = session, usual, Lazy(build)
        self.setLayout(column(usual, self._other, gap=0))
        session.loaded_changed.connect(self._switch)
        self._switch()

    def _switch(self) -> None:
        is_log = self._session.log is not None
        self._usual.setHidden(is_log)
        self._other.setHidden(not is_log)
