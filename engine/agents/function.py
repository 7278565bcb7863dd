"""A user's Python function as an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.user_code import load_callable, user_failure
from .black_box import BlackBoxAgent


@dataclass(eq=False)
class FunctionAgent(BlackBoxAgent):
    """``name`` in the file at ``path`` takes float64 states (m, n) and returns a row for each."""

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

    def compute(self, states: Array) -> Array:
        return _call(self._function, self.label, states)


@dataclass(eq=False)
class LiveFunctionAgent(BlackBoxAgent):
    """A function in a script or a notebook. No other process has it, so it runs in this one."""

    function: Callable[..., Any]

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def runs_here(self) -> bool:
        return True

    def compute(self, states: Array) -> Array:
        return _call(self.function, self.label, states)


def _call(function: Callable[..., Any], label: str, states: Array) -> Array:
    try:
        result = function(states)
        if isinstance(result, tuple) and len(result) == 2 and result[1] is None:
            result = result[0]  # Stable-Baselines3's predict: the actions, and no memory.
        if hasattr(result, "detach"):  # A torch tensor.
            result = result.detach().cpu().numpy()
        return np.asarray(result)
    except (Exception, SystemExit) as error:
        failure = user_failure(label, error)
        if not isinstance(error, IndexError | TypeError | ValueError):
            raise failure from error
        # These are what a function of one state raises when it gets many.
        batch = f"It was given a batch of states, shape {states.shape}, and must return a row each."
        raise ShaplineError(f"{str(failure).rstrip('.')}. {batch}", failure.details) from error
