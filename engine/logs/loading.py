"""The way in for logs."""

from collections.abc import Sequence
from typing import Any

from ..tasks.task import Task
from .log import Columns, Log

_GUESSED = Columns()


def read_log(sources: Sequence[Any], columns: Columns = _GUESSED, like: Task | None = None) -> Log:
    """Each source is a path, a data frame or a mapping from names to arrays, and starts a run.

    With ``like`` the log has that task, whose features are found by name, or else in order.
    """
    from .assembly import assemble  # These import pyarrow, which takes a while.
    from .files import read_recordings

    return assemble(read_recordings(sources), columns, like, spend=True)
