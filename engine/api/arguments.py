"""What the API's functions make of their arguments."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any

from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.progress import watched_job
from ..opening.opened import Opened
from .loading import load
from .policies import Agent, Rule


def job_for(progress: bool) -> AbstractContextManager[Job]:
    return watched_job() if progress else Job()


def opened_from(source: Any, **options: Any) -> Opened:
    if not isinstance(source, Agent | Rule):
        return load(source, **options)._opened
    if options:
        raise ShaplineError(f"This is already loaded. Give {', '.join(options)} to load instead.")
    return source._opened


def whole(name: str, value: Any, least: int) -> int:
    """A float such as 1e6 will do."""
    is_number = isinstance(value, Real)
    if not (is_number and least <= value < 2**63 and value % 1 == 0):
        raise ShaplineError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def texts_of(require: Any) -> tuple[str, ...]:
    is_list = isinstance(require, Iterable) and not isinstance(require, str)
    texts = tuple(require) if is_list else () if require is None else (require,)
    if not all(isinstance(text, str) for text in texts):
        raise ShaplineError('require takes a text such as "return >= 100", or a list of them.')
    return texts
