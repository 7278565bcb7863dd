"""What the API's functions make of their arguments."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any

from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.progress import watched_job
from ..methods.forecast import Forecast
from ..methods.results import read_budget
from ..opening.opened import Opened
from .loading import load
from .policies import Agent, Rule


def job_for(progress: bool) -> AbstractContextManager[Job]:
    return watched_job(_tell_forecast) if progress else Job()


def _tell_forecast(partial: object) -> None:
    if isinstance(partial, Forecast) and partial.is_notable:
        print(partial.words("seconds=N"), file=sys.stderr, flush=True)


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


def effort(budget: Any, seconds: Any) -> dict[str, Any]:
    """The settings that say how long a search goes on."""
    if seconds is not None and (
        isinstance(seconds, bool)
        or not (isinstance(seconds, Real) and 0 < float(seconds) < float("inf"))
    ):
        raise ShaplineError(f"seconds must be a number above 0, not {seconds!r}.")
    ended_at = None
    if isinstance(budget, str) and "/" in budget:
        budget, ended_at = read_budget(budget, "budget")
    return {
        "budget": None if budget is None else whole("budget", budget, 1),
        "seconds": None if seconds is None else float(seconds),
        "ended_at": ended_at,
    }


def texts_of(require: Any) -> tuple[str, ...]:
    is_list = isinstance(require, Iterable) and not isinstance(require, str)
    texts = tuple(require) if is_list else () if require is None else (require,)
    if not all(isinstance(text, str) for text in texts):
        raise ShaplineError('require takes a text such as "return >= 100", or a list of them.')
    return texts
