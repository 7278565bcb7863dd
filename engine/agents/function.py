"""A user's Python function as an agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.user_code import load_callable, user_failure
from ..tasks.task import TIME_FEATURE
from .black_box import BlackBoxAgent
from .inputs import is_flat
from .normalisation import WHOLE


class _Function(BlackBoxAgent):
    def check_inputs(self, environment: str) -> None:
        super().check_inputs(environment)
        if WHOLE in self.normalisations and not is_flat(self.task):
            raise ShaplineError(
                f"The normalisation file is for one flat vector, and {self.label} is given the "
                f"observations of {environment} as they are. Normalise them inside the function."
            )


@dataclass(eq=False)
class FunctionAgent(_Function):
    """``name`` in the file at ``path`` takes a batch of observations and acts in each."""

    path: Path
    name: str

    @property
    def label(self) -> str:
        return f"{self.path.name}:{self.name}"

    @property
    def reference(self) -> str:
        return f"{self.path}:{self.name}"

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return load_callable(self.path, self.name)

    def compute(self, states: Array) -> Any:
        return _call(self._function, self, states)


@dataclass(eq=False)
class LiveFunctionAgent(_Function):
    """A function in a script or a notebook. No other process has it, so it runs in this one."""

    function: Callable[..., Any]

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def runs_here(self) -> bool:
        return True

    def compute(self, states: Array) -> Any:
        return _call(self.function, self, states)


def _batch(agent: BlackBoxAgent, states: Array) -> Any:
    """Flat float64 rows for a Box or a Discrete space. Any other comes as the space has it."""
    task = agent.task
    if is_flat(task):
        return agent.flat_inputs(states)
    batch = task.observation.nested(agent.inputs_by_part(states))
    if not task.time_feature:
        return batch
    time = states[:, -1]
    if isinstance(batch, dict):
        return batch | {TIME_FEATURE.name: time}
    return (*batch, time) if isinstance(batch, tuple) else (batch, time)


def _plain(result: Any) -> Any:
    """With arrays in place of torch's tensors, and of lists of numbers."""
    if isinstance(result, Mapping):
        return {key: _plain(value) for key, value in result.items()}
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return np.asarray(result.detach().cpu().numpy() if hasattr(result, "detach") else result)


def _call(function: Callable[..., Any], agent: BlackBoxAgent, states: Array) -> Any:
    given = _batch(agent, states)
    try:
        result = function(given)
        if isinstance(result, tuple) and len(result) == 2 and result[1] is None:
            result = result[0]  # Stable-Baselines3's predict: the actions, and no memory.
        result = _plain(result)
        return np.asarray(result) if agent.task.action.only else result
    except (Exception, SystemExit) as error:
        failure = user_failure(agent.label, error)
        if not isinstance(error, IndexError | TypeError | ValueError):
            raise failure from error
        # These are what a function of one state raises when it gets many.
        form = f"shape {given.shape}" if isinstance(given, np.ndarray) else "nested as the space is"
        batch = f"It was given a batch of states, {form}, and must return a row each."
        raise ShaplineError(f"{str(failure).rstrip('.')}. {batch}", failure.details) from error
