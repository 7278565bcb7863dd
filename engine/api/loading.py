"""From whatever a script has to an agent or a rule."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.agent import LoadedAgent
from ..agents.binding import with_environment, with_tried_environment
from ..agents.function import LiveFunctionAgent
from ..agents.live import open_model
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..logs.log import Columns
from ..logs.recognition import is_log
from ..opening.logs import open_log
from ..opening.opened import Opened
from ..opening.policy import beside_agent, open_policy, opened_agent
from ..opening.request import Request
from ..opening.trust import check_trust
from ..opening.wording import Wording
from .environments import Environment, environment_of_model, environment_spec, pool_for
from .naming import OutputNames, ValueNames, names_from
from .policies import Agent, Rule

Titles = str | Iterable[str] | None

_KEYWORDS = Wording(
    trust="trust=True",
    environment="env",
    normalize="normalize",
    output="output",
    activation="activation=",
    features="feature_names",
    values="value_names",
    outputs="output_names",
    actions="action_names",
    to_trust="load it with trust=True",
    no_agent="faithful fits a rule to an agent, and there is none. Give agent=..., or fit it to "
    'return with method="tuned".',
    no_environment="The environment is unknown, or has wrappers that its id does not include. "
    "Give its id, or a function that makes it: load(..., env=...).",
)


def load(
    source: Any,
    *,
    env: Environment | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    normalize: Any = None,
    output: str | None = None,
    activation: str | None = None,
    trust: bool = False,
    feature_names: Iterable[str] | None = None,
    value_names: ValueNames | None = None,
    action_names: Iterable[str] | None = None,
    output_names: OutputNames | None = None,
    inputs: Titles = None,
    outputs: Titles = None,
    time: str | None = None,
    episode: str | None = None,
) -> Agent | Rule:
    """Open an agent, a rule, or a log, which has an agent's place.

    source: a live Stable-Baselines3 model, which is copied; a function from a batch of states to
        a row for each; an agent's file or folder, ``example:NAME`` or ``file.py:name``; or a
        project, or a rule's text or JSON file. A log is a file, a data frame, a dict of arrays,
        a pair of arrays (states, actions), or a list of logs.
    inputs, outputs, time, episode: a log's columns, by name. Any that is not given is guessed.
    env: an id, ``module:Id``, ``file.py:factory``, or a function that makes an environment.
        By default it is the one that the source names. ``env_kwargs`` are its arguments.
    normalize: a VecNormalize file, or JSON or .npz with mean and var; for a live model also a
        VecNormalize. By default its own.
    output: which output of an ONNX file acts.
    activation: what a file of weights does not say: "relu", or "relu,squash=tanh,network=actor".
        By default it is found by play, with a warning that gives the returns.
    trust: allow the Python that a project or a rule's file names.
    feature_names, action_names: lists of ``name`` or ``name:unit``. An empty one stays as it is.
    value_names: for some categories, the names of their values: ``{"mode": ["eco", "boost"]}``.
    output_names: each output in order, with its actions: ``{"fan": ["off", "on"], "valve:%": []}``.
    """
    names = names_from(feature_names, value_names, action_names, output_names)
    spec = environment_spec(env, env_kwargs)
    request = Request(
        "", spec, output=output, names=names, trust=trust, wording=_KEYWORDS, activation=activation
    )
    columns = Columns(_titles("inputs", inputs), _titles("outputs", outputs), time, episode)
    with pool_for(spec, 1) as pool:
        if logs := _logs_in(source, columns):
            if normalize is not None:
                raise ShaplineError("A log has raw states. Leave out normalize.")
            opened = open_log(logs, columns, request, pool)
        else:
            opener = _open_file if isinstance(source, str | os.PathLike) else _open_live
            opened = opener(source, normalize, request, pool)
    check_trust(opened.request, opened.untrusted)
    for warning in opened.warnings:
        warnings.warn(warning, stacklevel=2)
    return Rule(opened) if opened.rule else Agent(opened)


def rule_beside(source: str | os.PathLike[str], agent: Opened) -> Rule:
    """A rule's file, read in the agent's environment if it names none."""
    request = Request(os.fspath(source), wanted="rule", wording=_KEYWORDS)
    with pool_for(None, 1) as pool:
        opened = open_policy(beside_agent(request, agent), pool)
    for warning in opened.warnings:
        warnings.warn(warning, stacklevel=3)
    return Rule(opened)


def _titles(name: str, titles: Titles) -> tuple[str, ...]:
    if titles is None:
        return ()
    listed = (
        (titles,) if isinstance(titles, str) or not isinstance(titles, Iterable) else (*titles,)
    )
    if not all(isinstance(title, str) for title in listed):
        raise ShaplineError(
            f"{name} takes the names of a log's columns. Give arrays in place of the log, as "
            "(states, actions)."
        )
    return listed


def _logs_in(source: Any, columns: Columns) -> list[Any]:
    """As `read_log` takes them. Empty if the source is no log."""
    if isinstance(source, str | os.PathLike):
        return [source] * (columns != Columns() or is_log(Request(os.fspath(source)).path))
    if isinstance(source, list | tuple):
        if len(source) == 2 and all(isinstance(each, np.ndarray) for each in source):
            return [{"observations": source[0], "actions": source[1]}]
        if not source:
            raise ShaplineError("The list of logs is empty.")
        return [log for each in source for log in _logs_in(each, columns) or [each]]
    is_table = isinstance(source, Mapping) or hasattr(source, "columns")
    return [source] * (is_table or columns != Columns())


def _open_file(source: Any, normalize: Any, request: Request, pool: WorkerPool) -> Opened:
    if not isinstance(normalize, str | os.PathLike | None):
        raise ShaplineError("For an agent's file, normalize is the path of a file.")
    statistics = Path(normalize) if normalize else None
    return open_policy(replace(request, source=os.fspath(source), normalize=statistics), pool)


def _open_live(source: Any, normalize: Any, request: Request, pool: WorkerPool) -> Opened:
    if hasattr(source, "predict") or not callable(source):
        loaded = open_model(source, normalize)
        if spec := request.environment or environment_of_model(source):
            loaded = with_environment(loaded, spec, pool)
    elif normalize is not None:
        raise ShaplineError("A function takes raw states. Normalise them inside it.")
    else:
        function = LiveFunctionAgent(source)
        loaded = LoadedAgent(function.label, function, None)
        if request.environment:
            loaded = with_tried_environment(loaded, request.environment, pool)
    return opened_agent(loaded, request, pool)
