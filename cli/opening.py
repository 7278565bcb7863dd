"""From AGENT, RULE or POLICY on the command line, and the shared options, to what they name."""

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..engine.agents.agent import LoadedAgent
from ..engine.agents.opening import AmbiguousOutput, with_feature_count
from ..engine.agents.stacked import trained
from ..engine.core.arrays import Array
from ..engine.core.errors import ShaplineError
from ..engine.core.workers import WorkerPool
from ..engine.environments.spec import EnvSpec
from ..engine.logs.log import Columns
from ..engine.logs.recognition import is_log
from ..engine.opening.logs import open_log
from ..engine.opening.names import Label, Names
from ..engine.opening.opened import Opened
from ..engine.opening.policy import beside_agent, open_policy
from ..engine.opening.request import Request
from ..engine.opening.trust import check_trust
from ..engine.opening.wording import Wording
from ..engine.projects.state_file import read_states
from ..engine.tasks.task import Task
from .options import Setup, keyword_arguments
from .output import tell, warn

_FLAGS = Wording(
    trust="--trust",
    environment="--env",
    normalize="--normalize",
    output="--onnx-output",
    activation="--activation",
    features="--feature-names",
    values="--value-names",
    outputs="--output-names",
    actions="--action-names",
    to_trust="add --trust",
    no_agent="faithful fits a rule to an agent, and there is none. Give --agent AGENT, or fit it "
    "to return with --method tuned.",
    no_environment="{source} does not name its environment. Give it with --env.",
    no_rule="{source} has no rule yet. Run: shapline extract {quoted} -o NEW.shapline",
    not_a_rule="{source} is not a project or a rule's text. To get a rule from an agent, run: "
    "shapline extract AGENT -o rule.shapline",
)


def open_source(
    source: str,
    setup: Setup,
    pool: WorkerPool,
    wanted: Literal["agent", "rule", "either"],
    beside: Opened | None = None,
) -> Opened:
    """Unless an agent is wanted, a project counts as its rule. Warnings go to standard error.

    A rule that names no environment is read in that of the agent ``beside`` it.
    """
    request = _request(source, setup, wanted)
    if beside:
        request = beside_agent(request, beside)
    try:
        opened = open_policy(request, pool)
    except AmbiguousOutput as error:
        choices = ", ".join(error.choices)
        reason = f"{source} has several outputs ({choices}). Choose one with --onnx-output."
        raise ShaplineError(reason) from error
    if opened.project and wanted != "agent":
        opened.required_rule()
    if opened.loaded is None:
        tell_notes(opened)
    for warning in opened.warnings:
        warn(warning)
    return opened


def open_teacher(
    sources: Sequence[str], columns: Columns, setup: Setup, pool: WorkerPool
) -> Opened:
    """An agent or a project, or else a log: named columns or several files say that it is one."""
    request = _request(sources[0], setup, "agent")
    if columns == Columns() and len(sources) == 1 and not is_log(request.path):
        return open_source(sources[0], setup, pool, "agent")
    opened = open_log(sources, columns, request, pool)
    for warning in opened.warnings:
        warn(warning)
    return opened


def log_columns(
    inputs: str | None, outputs: str | None, time: str | None, episode: str | None
) -> Columns:
    return Columns(tuple(listed(inputs)), tuple(listed(outputs)), time, episode)


def _request(source: str, setup: Setup, wanted: Literal["agent", "rule", "either"]) -> Request:
    return Request(
        source,
        EnvSpec(setup.env) if setup.env else None,
        setup.normalize,
        setup.onnx_output,
        env_kwargs=keyword_arguments(setup.env_args or (), "--env-arg"),
        max_steps=setup.max_steps,
        time_feature=setup.time_feature,
        names=_names(setup),
        trust=setup.trust,
        wanted=wanted,
        wording=_FLAGS,
        activation=setup.activation,
        quantity_names=_renamings(setup.quantity_names or ()),
    )


def tell_notes(opened: Opened) -> None:
    """Say how it was set up. An agent has much to say, which waits for long work."""
    for note in opened.notes:
        tell(note)


def check_code(source: str, code: Iterable[str], trust: bool) -> None:
    """Refuse the Python that a file of any other kind names, unless it is trusted."""
    check_trust(Request(source, trust=trust, wording=_FLAGS), code)


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def _names(setup: Setup) -> Names:
    return Names(
        features=tuple(map(Label.read, listed(setup.feature_names))),
        outputs=_labels(setup.output_names or ()),
        actions=tuple(map(Label.read, listed(setup.action_names))),
        values=_labels(setup.value_names or ()),
    )


def _renamings(options: Iterable[str]) -> dict[str, str]:
    names = {}
    for pair in (pair for option in options for pair in listed(option)):
        old, equals, new = (part.strip() for part in pair.partition("="))
        if not (old and equals) or old in names:
            raise ShaplineError(f"--quantity-names takes OLD=NEW, once for each, and not {pair!r}.")
        names[old] = new
    return names


def _labels(options: Iterable[str]) -> tuple[Label, ...]:
    """Each is NAME, NAME:UNIT or NAME=A,B,…, or several of those with semicolons between."""
    texts = (text for option in options for text in option.split(";"))
    pairs = (text.partition("=") for text in texts)
    return tuple(Label.read(name, listed(values)) for name, _, values in pairs)


def open_states(
    path: Path, task: Task, or_more: bool = False, faulty: Container[int] = ()
) -> Array:
    file = read_states(path, task, or_more, faulty)
    for warning in file.warnings:
        warn(f"{path}: {warning}")
    return file.states


def open_agent_states(
    path: Path, loaded: LoadedAgent, pool: WorkerPool
) -> tuple[LoadedAgent, Array]:
    """The states, and the agent, which takes its width from them if it had none.

    For an agent on stacked frames, the rows are one episode's frames, or else whole stacks. For
    those it is the agent behind the stack.
    """
    if (task := loaded.task).frames > 1:
        try:
            frames = open_states(path, task.with_frames(1))
        except ShaplineError:
            with suppress(ShaplineError):
                return open_agent_states(path, replace(loaded, agent=trained(loaded.agent)), pool)
            raise
        return loaded, task.framed(frames, np.array([len(frames)]))
    states = open_states(path, loaded.task)
    return with_feature_count(loaded, states.shape[1], pool), states
