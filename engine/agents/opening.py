"""From what the user names to an agent in its environment."""

import os
from dataclasses import replace
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.limits import MAX_AGENT_BYTES
from ..core.user_code import split_reference
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from .agent import LoadedAgent
from .binding import with_environment, with_feature_count, with_tried_environment
from .entries import DiskEntry
from .examples import PREFIX, find_example
from .function import FunctionAgent
from .inference import in_given_environment, in_inferred_environment
from .inputs import with_time_apart
from .locating import locate, reader_of
from .network import NetworkAgent
from .readers import Source
from .readers.onnx import AmbiguousOutput
from .side_files import read_side_files
from .vecnormalize import with_statistics

__all__ = ["AmbiguousOutput", "open_agent", "with_environment", "with_feature_count"]


def open_agent(
    source: str,
    pool: WorkerPool,
    *,
    env: EnvSpec | None = None,
    normalize: Path | None = None,
    output: str | None = None,
) -> LoadedAgent:
    """Open a file, a folder, ``example:NAME`` or ``file.py:name``.

    ``env`` and ``normalize`` take the place of what would be found. ``output`` chooses among an
    ONNX file's outputs. The only Python that runs is what ``source`` and ``env`` themselves name.
    If the environment stays unknown, the result has none, and lists those that would fit.
    """
    if not source.strip():
        raise ShaplineError("No agent was given. Give a file, a folder or example:NAME.")
    if reference := split_reference(source):
        loaded = _normalised(_function(*reference), normalize)
        return with_tried_environment(loaded, env, pool) if env else loaded
    if source.startswith(PREFIX):
        entry = locate(find_example(source.removeprefix(PREFIX)).path)
    else:
        entry = locate(Path(os.path.expanduser(source)))  # noqa: PTH111 - Path's raises on ~nobody

    side = read_side_files(entry)
    loaded = reader_of(entry).read(Source(entry, side, pool, output, normalize is not None))
    loaded = _normalised(loaded, normalize)
    if side.time_feature and isinstance(loaded.agent, NetworkAgent):
        timed = loaded.agent.fitted(with_time_apart(loaded.task), "its time feature")
        loaded = replace(loaded, agent=timed)
    if env:
        return in_given_environment(loaded, env, side, pool)
    return in_inferred_environment(loaded, entry, side, pool)


def _function(path: Path, name: str) -> LoadedAgent:
    file = DiskEntry(path)
    file.read(MAX_AGENT_BYTES)  # Says so now if the file is missing.
    agent = FunctionAgent(file.path, name)
    return LoadedAgent(agent.label, agent, None)


def _normalised(loaded: LoadedAgent, file: Path | None) -> LoadedAgent:
    return with_statistics(loaded, DiskEntry(file)) if file else loaded
