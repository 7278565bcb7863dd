"""``shapline [FILE]``: open the window."""

import os

from ..engine.core.errors import ShaplineError


def open_window(file: str | None) -> int:
    """Returns the exit code, once the window is closed."""
    from ..gui.display import window_problem

    if file and ":" not in file and not os.path.lexists(file):
        raise ShaplineError(f"There is no file {file}. For the commands, run: shapline --help")
    if problem := window_problem():
        raise ShaplineError(problem)

    from ..gui.app import run

    return run(file)
