"""The global generators of `random` and numpy, which many environments draw from.

Each episode has them to itself, as if it were played alone after ``random.seed(seed)`` and
``np.random.seed(seed)``.
"""

import pickle
import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from ..core.child import in_worker

A = TypeVar("A")
R = TypeVar("R")
Snapshot = tuple[Any, Any]

_WATCHED_STEPS = 200
_quiet_steps: Counter[str] = Counter()
_drawing: set[str] = set()


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def snapshot() -> Snapshot:
    return random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002


def restore(saved: Snapshot) -> None:
    python, numpy = saved
    random.setstate(python)
    if numpy["bit_generator"] == "MT19937":  # numpy reads a list several times as fast.
        numpy = numpy | {"state": numpy["state"] | {"key": numpy["state"]["key"].tolist()}}
    np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def borrowed() -> Iterator[None]:
    """Leave the generators as the caller had them. In a worker there is none to mind."""
    if in_worker():
        yield
        return
    saved = snapshot()
    try:
        yield
    finally:
        restore(saved)


def _differ(one: Snapshot, other: Snapshot) -> bool:
    return one[0] != other[0] or pickle.dumps(one[1]) != pickle.dumps(other[1])


def _next_draws() -> tuple[float, float]:
    return random.random(), np.random.random()  # noqa: NPY002


class Turns:
    """Shares the generators among the episodes of one block, which step in turn.

    Swapping them costs more than most steps do. So it ends once the environment of this ``name``
    has taken some steps without a draw. Should it draw later after all, the block is `spoiled`,
    and from then on they are always swapped. The episodes are the same either way.
    """

    def __init__(self, name: str, seed: int) -> None:
        self._name, self._seed = name, seed
        self._swapping = self._must_swap()
        self._untouched: tuple[float, float] | None = None

    def _must_swap(self) -> bool:
        return self._name in _drawing or _quiet_steps[self._name] < _WATCHED_STEPS

    def own(self, step: Callable[[A], R]) -> Callable[[A], R]:
        """An episode's ``step``, which goes on from the generators as they are now."""
        if not self._swapping:
            return step
        saved = snapshot()

        def swapped(action: A) -> R:
            nonlocal saved
            if not self._swapping:
                return step(action)
            restore(saved)
            result = step(action)
            before, saved = saved, snapshot()
            if self._name in _drawing or _differ(before, saved):
                _drawing.add(self._name)
            else:
                _quiet_steps[self._name] += 1
            return result

        return swapped

    def begin_round(self) -> None:
        """Call this before the policy acts. It may draw too, but never an episode's numbers."""
        if self._untouched:
            return
        self._swapping = self._swapping and self._must_swap()
        self._seed = (self._seed * 69_069 + 2**31 + 1) % 2**32
        seed_generators(self._seed)
        if not self._swapping:  # Seeding twice is far quicker than a snapshot.
            self._untouched = _next_draws()
            seed_generators(self._seed)

    def spoiled(self) -> bool:
        """Whether anything drew while the episodes shared the generators."""
        if drew := self._untouched is not None and self._untouched != _next_draws():
            _drawing.add(self._name)
        return drew
