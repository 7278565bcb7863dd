"""Failures that are told to the user in a sentence, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class ShaplineError(Exception):
    """Bad input, or a failure in the user's own code. Names the cause and the way out.

    ``details`` is for those who ask, such as the traceback of a user's environment.
    """

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class Cancelled(Exception):
    """The job was cancelled."""


@contextmanager
def located(name: str) -> Iterator[None]:
    """Put the file's name in front of any message."""
    try:
        yield
    except ShaplineError as error:
        joint = "," if str(error).startswith("row ") else ":"
        raise ShaplineError(f"{name}{joint} {error}", error.details) from error


def missing_extra(what: str, extra: str) -> ShaplineError:
    """The error for a feature whose optional packages are not installed."""
    return ShaplineError(
        f'{what} needs the {extra} extra. In Shapline\'s folder, run: pip install ".[{extra}]"'
    )
