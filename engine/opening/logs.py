"""Opening a log, which then has an agent's place."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agents.agent import LoadedAgent
from ..agents.log_agent import LogAgent
from ..core.errors import ShaplineError
from ..core.fingerprints import fingerprints
from ..core.workers import WorkerPool
from ..environments.make import describe
from ..logs.loading import read_log
from ..logs.log import Columns, Log
from .inputs import input_files
from .names import renamed
from .opened import Opened
from .request import Request


def open_log(
    sources: Sequence[Any], columns: Columns, request: Request, pool: WorkerPool
) -> Opened:
    """Files, data frames or mappings of arrays. With an environment, the log takes its task."""
    if request.normalize or request.output or request.activation:
        wording = request.wording
        raise ShaplineError(
            f"A log has no network to set up. Leave out {wording.normalize}, {wording.output} "
            f"and {wording.activation}."
        )
    paths = {i: _path(s) for i, s in enumerate(sources) if isinstance(s, str | os.PathLike)}
    spec = request.environment_for(None)
    like = describe(spec, pool).task if spec else None
    log = read_log([paths.get(i, source) for i, source in enumerate(sources)], columns, like)
    opened = opened_log(log, request, pool)
    assert opened.loaded
    inputs = (*opened.inputs, *(path.absolute() for path in paths.values()))
    loaded = replace(opened.loaded, sources=fingerprints(paths.values()))
    return replace(opened, loaded=loaded, inputs=inputs)


def opened_log(log: Log, request: Request, pool: WorkerPool) -> Opened:
    """It has an environment only if the request gives one, and never one that a file names."""
    spec = request.environment_for(None)
    log = replace(log, task=renamed(log.task, request.names, request.wording))
    more = len(log.sources) - 1
    name = Path(log.sources[0]).name + f" and {more} more" * bool(more) if log.sources else "log"
    loaded = LoadedAgent(name, LogAgent(log), spec, log.notes, tuple(map(str, log.left_out)))
    if spec:
        loaded.agent.fitted(describe(spec, pool).task, spec.name)
    elif request.changes_environment:
        Opened(request, loaded).trusted_environment()
    return Opened(
        request,
        loaded,
        environment=spec,
        notes=loaded.notes,
        warnings=loaded.warnings,
        inputs=input_files(request),
    )


def _path(source: str | os.PathLike[str]) -> Path:
    return Request(os.fspath(source)).path
