"""Slow first steps, taken early. Nothing here imports Qt, so it can run while Qt loads."""

import threading
from contextlib import suppress
from importlib import import_module

from ..engine.core.errors import Cancelled, ShaplineError
from ..engine.core.workers import WorkerPool

_ENGINE = f"{__name__.rsplit('.', 2)[0]}.engine"
_FOR_EPISODES = (f"{_ENGINE}.rollouts.warm", f"{_ENGINE}.rollouts.episodes")
_FOR_FRAMES = (f"{_ENGINE}.rollouts.playback", *_FOR_EPISODES, "pygame")


def start_workers(pool: WorkerPool, playback_pool: WorkerPool) -> None:
    """Start the processes that opening an agent needs, on cores that would otherwise be idle."""

    def start() -> None:
        # Whatever fails here fails again, with a message, when it is really needed.
        with suppress(Cancelled, ShaplineError, RuntimeError):
            # One at a time, which leaves a core to the window even where there are only two.
            pool.call(_load, *_FOR_EPISODES)
            pool.map(_load, [_FOR_EPISODES] * min(pool.size, 2))
            playback_pool.call(_load, *_FOR_FRAMES)

    threading.Thread(target=start, name="shapline-head-start", daemon=True).start()


def load_extraction() -> None:
    """Import what an extraction needs in this process, which takes longer than its first steps."""
    _load(f"{_ENGINE}.methods.extract")


def _load(*modules: str) -> None:
    for module in modules:
        import_module(module)
