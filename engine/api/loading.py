"""From whatever a script has to an agent or a rule."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..agents.agent import Subject
from ..agents.binding import own_signature, with_tried_environment
from ..agents.function import LiveFunctionAgent
from ..agents.live import agent_from_model
from ..agents.opening import open_subject, with_environment
from ..agents.storage import named_code
from ..core.errors import ShaplineError
from ..core.user_code import split_reference
from ..core.workers import WorkerPool
from ..environments.catalogue import is_registered, may_be_id, up_to_date
from ..environments.make import describe
from ..environments.spec import EnvSpec
from ..exports.origin import Origin
from ..projects.archive import is_project, load_project
from ..rules.declarations import with_declared_actions, with_declared_names
from ..rules.document import is_document, read_document
from ..rules.parse import parse_rule
from ..rules.rule_file import RuleFile, is_rule_file, read_rule_text
from ..rules.spaces import check_fits
from .environments import Environment, environment_of_model, environment_spec, pool_for
from .policies import Agent, Rule


def load(
    source: Any,
    *,
    env: Environment | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    normalize: Any = None,
    output: str | None = None,
    trust: bool = False,
) -> Agent | Rule:
    """Open an agent or a rule.

    source: a live Stable-Baselines3 model, which is copied; a function from a batch of states to
        a row for each; an agent's file or folder, ``example:NAME`` or ``file.py:name``; or a
        project, or a rule's text or JSON file.
    env: an id, ``module:Id``, ``file.py:factory``, or a function that makes an environment.
        By default it is the one that the source names. ``env_kwargs`` are its arguments.
    normalize: a VecNormalize file, or for a live model a VecNormalize. By default its own.
    output: which output of an ONNX file acts.
    trust: allow the Python that a project or a rule's file names.
    """
    spec = environment_spec(env, env_kwargs)
    with pool_for(spec, 1) as pool:
        if callable(source) and not hasattr(source, "predict"):
            return Agent(_function_subject(source, spec, normalize, pool))
        if not isinstance(source, str | os.PathLike):
            return _agent(_live_subject(source, spec, normalize, pool))
        name = os.path.expanduser(source)  # noqa: PTH111 - Path's raises on ~nobody
        if not (is_project(Path(name)) or is_rule_file(name)):
            if not isinstance(normalize, str | os.PathLike | None):
                raise ShaplineError("For an agent's file, normalize is the path of a .pkl file.")
            statistics = Path(normalize) if normalize else None
            subject = open_subject(name, pool, env=spec, normalize=statistics, output=output)
            loaded: Agent | Rule = _agent(subject)
        elif normalize or output:
            raise ShaplineError(f"{name} is already set up. Leave out normalize and output.")
        else:
            opener = _open_project if is_project(Path(name)) else _open_rule
            loaded = opener(Path(name), spec, trust, pool)
    references = map(split_reference, [name, *([spec.name] if spec else [])])
    files = [Path(name), *(reference[0] for reference in references if reference)]
    loaded._files = tuple(file.absolute() for file in files)
    return loaded


def _agent(subject: Subject) -> Agent:
    for warning in subject.warnings:
        warnings.warn(warning, stacklevel=3)
    return Agent(subject)


def _live_subject(model: Any, spec: EnvSpec | None, normalize: Any, pool: WorkerPool) -> Subject:
    agent = agent_from_model(model, normalize)
    subject = Subject(type(model).__name__, agent, None, own_signature(agent))
    spec = spec or environment_of_model(model)
    return with_environment(subject, spec, pool) if spec else subject


def _function_subject(
    function: Callable[..., Any], spec: EnvSpec | None, normalize: Any, pool: WorkerPool
) -> Subject:
    if normalize is not None:
        raise ShaplineError("A function takes raw states. Normalise them inside it.")
    agent = LiveFunctionAgent(function)
    subject = Subject(agent.label, agent, None, own_signature(agent))
    return with_tried_environment(subject, spec, pool) if spec else subject


def _check_trust(path: Path, code: Iterable[str], given: EnvSpec | None, trust: bool) -> None:
    if not trust and (unnamed := [name for name in code if not given or name != given.name]):
        raise ShaplineError(
            f"{path} names Python code: {', '.join(map(repr, unnamed))}. Nothing was run. "
            "If you trust it, load it with trust=True."
        )


def _open_project(path: Path, spec: EnvSpec | None, trust: bool, pool: WorkerPool) -> Agent | Rule:
    project = load_project(path)
    subject = project.subject
    if spec and subject.environment and subject.environment.is_called(spec.name):
        spec = _in_place_of(subject.environment, spec)
    moved = replace(subject, environment=spec or subject.environment)
    _check_trust(path, named_code(moved), spec, trust)
    if spec and spec != subject.environment:
        # The scores were taken elsewhere.
        results = tuple(replace(result, scorecard=None) for result in project.results)
        project = replace(project, subject=with_environment(subject, spec, pool), results=results)
    if project.chosen is None:
        return Agent(project.subject)
    rule, subject = project.chosen.rule, project.subject
    if spec and subject.environment:
        signature = replace(rule.signature, first_action=subject.signature.first_action)
        rule = replace(rule, signature=signature, environment=subject.environment.name)
    return Rule(rule, Origin.of(project, path.name), project)


def _open_rule(path: Path, given: EnvSpec | None, trust: bool, pool: WorkerPool) -> Rule:
    text = read_rule_text(path)
    if is_document(text):
        rule, named = read_document(text, str(path))
        spec = _chosen(path, named, given, trust)
        if given and spec and spec != named:
            check_fits(rule.signature, describe(spec, pool).signature, spec.name)
    else:
        file = RuleFile.of(text)
        spec = _chosen(path, file.environment(path.parent), given, trust)
        if spec and (given or spec.runs_code or is_registered(spec.name)):
            spec, signature = file.task(spec, pool)
        else:
            signature = with_declared_actions(file.own_signature(), file.declared)
        rule = parse_rule(text, with_declared_names(signature, file.declared))
    return Rule(replace(rule, environment=spec.name if spec else ""), Origin(environment=spec))


def _in_place_of(named: EnvSpec, given: EnvSpec) -> EnvSpec:
    spec = named.replaced_by(given.name)
    return replace(spec, kwargs=spec.kwargs | given.kwargs)


def _chosen(
    path: Path, named: EnvSpec | None, given: EnvSpec | None, trust: bool
) -> EnvSpec | None:
    """The environment that a rule's file names, unless another is given."""
    spec = _in_place_of(named, given) if named and given else named or given
    spec = spec and up_to_date(spec)
    if spec and not (given or spec.runs_code or may_be_id(spec.name)):
        return None
    _check_trust(path, [spec.name] if spec and spec.runs_code else [], given, trust)
    return spec
