"""The one way in: from a request to an agent, a rule or a project."""

import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ..agents.agent import LoadedAgent
from ..agents.drafts import Drafts
from ..agents.onnx_graph import OnnxAgent
from ..agents.opening import open_agent, with_environment, with_feature_count
from ..agents.readers import reader_for, tables
from ..core.errors import ShaplineError
from ..core.fingerprints import fingerprints
from ..core.workers import WorkerPool
from ..projects.archive import is_project
from ..rules.comments import named_environment
from ..rules.document import is_document
from ..rules.rule_file import is_rule_file, read_rule_text
from .doubts import with_doubts_played
from .guessing import settled
from .inputs import input_files
from .names import renamed
from .opened import Opened, worded
from .projects import open_project
from .quantities import with_quantities_renamed
from .request import Request
from .rules import open_rule
from .stretching import with_ending_settled


def open_policy(request: Request, pool: WorkerPool) -> Opened:
    """Open whatever the source is. The only Python that runs is what the request allows.

    An ONNX file with several outputs and no choice raises an error that has their ``choices``.
    Weights that neither the file nor play says how to run raise `Undecided`.
    """
    return with_quantities_renamed(_open(request, pool), request.quantity_names)


def _open(request: Request, pool: WorkerPool) -> Opened:
    if is_project(request.path):
        return open_project(request, pool)
    # A reader's format may be text too.
    is_rule = is_rule_file(str(request.path)) and (
        not reader_for(request.path) or tables.is_rule(request.path)
    )
    if request.wanted == "rule" and not is_rule and _is_there(request):
        raise ShaplineError(worded(request.wording.not_a_rule, request.source))
    if request.wanted == "rule" or (is_rule and request.wanted == "either"):
        return open_rule(request, pool)
    return opened_agent(open_requested_agent(request, pool), request, pool)


def open_requested_agent(request: Request, pool: WorkerPool) -> LoadedAgent:
    """The agent in an agent's own file, with whatever that does not say settled."""
    was_open = False

    def settle(stand_in: LoadedAgent, drafts: Drafts) -> LoadedAgent:
        nonlocal was_open
        was_open = True
        return settled(stand_in, drafts, request, pool)

    loaded = open_agent(
        request.source,
        pool,
        env=request.environment_for(None),
        normalize=request.normalize,
        output=request.output,
        settle=settle,
    )
    if isinstance(loaded.agent, OnnxAgent):
        return with_ending_settled(loaded, request, pool)
    if request.activation and not was_open:
        raise ShaplineError(
            f"{loaded.name} says how it acts, so it takes no activation. "
            f"Leave out {request.wording.activation}."
        )
    return loaded


def beside_agent(request: Request, agent: Opened) -> Request:
    """The request for a rule. A text that names no environment is read on the agent's task."""
    path = request.path
    if not (agent.environment or agent.log) or is_project(path) or not is_rule_file(str(path)):
        return request
    text = read_rule_text(path)
    if is_document(text) or named_environment(text):
        return request
    return replace(request, task=agent.trusted_agent().task, environment=agent.environment)


def opened_agent(loaded: LoadedAgent, request: Request, pool: WorkerPool) -> Opened:
    """An agent that has been read, or that lives in a script, with the settings and the names."""
    if loaded.environment is None:
        if request.changes_environment:
            Opened(request, loaded).trusted_environment()
    elif (spec := request.adjusted(loaded.environment)) != loaded.environment:
        loaded = with_environment(loaded, spec, pool)
    loaded = with_doubts_played(loaded, pool)
    if request.names.features:
        loaded = with_feature_count(loaded, len(request.names.features), pool)
    if (task := renamed(loaded.task, request.names, request.wording)) != loaded.task:
        loaded = loaded.with_task(task)
    inputs = input_files(request, [loaded.environment.name] if loaded.environment else [])
    return Opened(
        request,
        replace(loaded, sources=fingerprints(_used(inputs, request, loaded))),
        environment=loaded.environment,
        notes=loaded.notes,
        warnings=loaded.warnings,
        inputs=inputs,
    )


def _used(inputs: tuple[Path, ...], request: Request, loaded: LoadedAgent) -> list[Path]:
    """Of the files that only lie beside an agent, those that the account of its set-up names."""
    account, own = " ".join((loaded.name, *loaded.notes)), request.path.absolute()
    return [
        file
        for file in inputs
        if file in (own, Path(f"{own}.zip")) or file.suffix == ".py" or file.name in account
    ]


def _is_there(request: Request) -> bool:
    """Whether it exists, or is example:NAME or file.py:name. A Windows drive's colon is neither."""
    source = request.source
    return os.path.lexists(request.path) or ":" in source.removeprefix(
        PureWindowsPath(source).drive
    )
