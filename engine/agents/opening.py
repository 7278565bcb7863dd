"""From what the user names to an agent in its environment."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.limits import MAX_AGENT_BYTES
from ..core.user_code import split_reference
from ..core.workers import WorkerPool
from ..environments.catalogue import successor
from ..environments.spec import EnvSpec
from .agent import LoadedAgent
from .binding import with_environment, with_feature_count, with_tried_environment
from .drafts import Drafts
from .entries import DiskEntry, Entry
from .examples import PREFIX, find_example
from .function import FunctionAgent
from .heads import with_heads_for
from .inference import in_given_environment, in_inferred_environment
from .inputs import flat_width, with_time_apart
from .locating import locate, reader_of
from .network import NetworkAgent
from .pickles import reading
from .readers import Source
from .readers.onnx import AmbiguousOutput
from .side_files import SideFiles, read_side_files
from .statistics_search import unused_beside
from .vecnormalize import with_statistics

__all__ = ["AmbiguousOutput", "open_agent", "with_environment", "with_feature_count"]


def open_agent(
    source: str,
    pool: WorkerPool,
    *,
    env: EnvSpec | None = None,
    normalize: Path | None = None,
    output: str | None = None,
    settle: Callable[[LoadedAgent, Drafts], LoadedAgent] | None = None,
) -> LoadedAgent:
    """Open a file, a folder, ``example:NAME`` or ``file.py:name``.

    ``env`` and ``normalize`` take the place of what would be found. ``output`` chooses among an
    ONNX file's outputs. The only Python that runs is what ``source`` and ``env`` themselves name.
    If the environment stays unknown, the result has none, and lists those that would fit.
    ``settle`` chooses among a file's drafts, given a stand-in for them in its environment.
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
    read = reader_of(entry).read(Source(entry, side, pool, output, normalize is not None))
    if isinstance(read, Drafts):
        if settle is None:
            raise ShaplineError(f"{entry.name} does not say how it acts. Open it with load.")
        try:
            stand_in = _stand_in(read, entry, side, pool, env, normalize)
        except ShaplineError:
            if not (env and (others := _with_other_heads(read, env, pool))):
                raise
            stand_in = _stand_in(others, entry, side, pool, env, normalize)
        return settle(*stand_in)
    loaded = _normalised(read, normalize)
    if side.time_feature and isinstance(loaded.agent, NetworkAgent):
        timed = loaded.agent.fitted(with_time_apart(loaded.task), "its time feature")
        loaded = replace(loaded, agent=timed)
    if env:
        return in_given_environment(loaded, env, side, pool)
    return in_inferred_environment(loaded, entry, side, pool)


def _stand_in(
    drafts: Drafts,
    entry: Entry,
    side: SideFiles,
    pool: WorkerPool,
    env: EnvSpec | None,
    normalize: Path | None,
) -> tuple[LoadedAgent, Drafts]:
    """An agent of the first shape that has an environment, and the drafts of that shape."""
    if drafts.environment and not side.environment:
        side = replace(side, environment=drafts.environment, source=entry.name)
    unbound, problems = [], []
    for shape in dict.fromkeys(draft.shape for draft in drafts.networks):
        alike = replace(drafts, networks=tuple(d for d in drafts.networks if d.shape == shape))
        with reading(entry.name):
            agent = alike.networks[0].stand_in(drafts.algorithm)
        warnings = drafts.warnings + (() if normalize else unused_beside(entry))
        try:
            loaded = LoadedAgent(drafts.name, agent, None, drafts.notes, warnings)
            loaded = _normalised(loaded, normalize)
            if env:
                return in_given_environment(loaded, env, side, pool), alike
            loaded = in_inferred_environment(loaded, entry, side, pool)
        except ShaplineError as problem:
            problems.append(problem)
            continue
        if loaded.environment:
            return loaded, alike
        unbound.append(loaded)
    if not unbound:
        raise problems[0]
    return unbound[0], drafts


def _with_other_heads(drafts: Drafts, env: EnvSpec, pool: WorkerPool) -> Drafts | None:
    from ..environments.make import describe  # It imports Gymnasium.

    with suppress(ShaplineError):  # The first error says it better.
        name, kwargs = successor(env.name) or (env.name, {})
        task = describe(replace(env, name=name, kwargs=kwargs | env.kwargs), pool).task
        fitting = tuple(d for d in drafts.networks if d.shape[0] == flat_width(task))
        return with_heads_for(replace(drafts, networks=fitting), task)
    return None


def _function(path: Path, name: str) -> LoadedAgent:
    file = DiskEntry(path)
    file.read(MAX_AGENT_BYTES)  # Says so now if the file is missing.
    agent = FunctionAgent(file.path, name)
    return LoadedAgent(agent.label, agent, None)


def _normalised(loaded: LoadedAgent, file: Path | None) -> LoadedAgent:
    return with_statistics(loaded, DiskEntry(file)) if file else loaded
