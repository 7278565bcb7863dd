"""From whatever a script has to an agent or a rule."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agents.agent import LoadedAgent
from ..agents.binding import with_environment, with_tried_environment
from ..agents.function import LiveFunctionAgent
from ..agents.live import open_model
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..opening.opened import Opened
from ..opening.policy import beside_agent, open_policy, opened_agent
from ..opening.request import Request
from ..opening.trust import check_trust
from ..opening.wording import Wording
from .environments import Environment, environment_of_model, environment_spec, pool_for
from .naming import OutputNames, ValueNames, names_from
from .policies import Agent, Rule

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
) -> Agent | Rule:
    """Open an agent or a rule.

    source: a live Stable-Baselines3 model, which is copied; a function from a batch of states to
        a row for each; an agent's file or folder, ``example:NAME`` or ``file.py:name``; or a
        project, or a rule's text or JSON file.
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
    with pool_for(spec, 1) as pool:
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
        return Rule(open_policy(beside_agent(request, agent), pool))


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
