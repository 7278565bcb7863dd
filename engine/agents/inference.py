"""Working out an agent's environment from its side files, its name and its shape."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES, id_in_name, is_registered, successor
from ..environments.spec import EnvSpec
from .agent import Subject
from .binding import ABOUT_ENVIRONMENT, with_environment
from .entries import Entry
from .network import NetworkAgent
from .side_files import SideFiles


def in_given_environment(
    subject: Subject, env: EnvSpec, side: SideFiles, pool: WorkerPool
) -> Subject:
    """The subject in the user's environment, with what the side files add to that same task."""
    if not env.runs_code:
        _refuse_unapplied(subject, side)
    if side.environment is None or _task(side.environment) == _task(env.name):
        env = replace(
            env, kwargs=side.kwargs | env.kwargs, max_steps=env.max_steps or side.max_steps
        )
    subject = with_environment(subject, env, pool)
    if side.unapplied:
        listed = ", ".join(side.unapplied)
        return _warned(subject, f"{env.name} must itself apply what training had: {listed}.")
    return subject


def in_inferred_environment(
    subject: Subject, entry: Entry, side: SideFiles, bounds: Array | None, pool: WorkerPool
) -> Subject:
    """The subject in the environment that the evidence points to, or else with the choices.

    ``bounds`` (2, n) are those of the observation space that the agent was saved with.
    """
    _refuse_unapplied(subject, side)
    choices = _ids_that_fit(subject, side.time_feature)
    unbound = replace(subject, environment_choices=choices)

    def bound(name: str, evidence: str) -> Subject:
        env = EnvSpec(name, side.kwargs, side.time_feature, side.max_steps)
        found = with_environment(subject, env, pool)
        arguments = ", ".join(f"{key}={value!r}" for key, value in side.kwargs.items())
        note = f"{ABOUT_ENVIRONMENT}{name}{f' with {arguments}' * bool(arguments)}, {evidence}."
        return replace(found, notes=(note, *found.notes))

    if side.environment:
        name, source = side.environment, side.source
        # The compatibility ids make whatever their arguments name.
        if EnvSpec(name).runs_code or name.startswith("GymV"):
            problem = f"{source} names the Python code {name}, which was not run."
            return _warned(unbound, f"{problem} If you trust it, give it with --env.")
        if not (is_registered(name) or successor(name)):
            problem = f"{source} names {name}, which Gymnasium does not have."
            return _warned(unbound, f"{problem} Give it with --env module:Id or file.py:factory.")
        try:
            return bound(name, f"from {source}")
        except ShaplineError as error:
            return _warned(unbound, f"{source} names {name}, which cannot be used. {error}")

    for label in _labels(entry):
        if (named := id_in_name(label)) and (is_registered(named) or successor(named)):
            try:
                return bound(named, f"from the name {label}")
            except ShaplineError as error:
                return _warned(unbound, f"the name {label} suggests {named}. {error}")

    if len(choices) == 1 and bounds is not None:
        guess = bound(choices[0], "the only one of Gymnasium's with the agent's shape")
        if _bounds_resemble(guess, bounds):
            return guess
    return unbound


def _task(name: str) -> str:
    """An environment's name without its module, folder or version."""
    return name.rpartition(":")[2].partition("-v")[0]


def _refuse_unapplied(subject: Subject, side: SideFiles) -> None:
    if side.unapplied:
        raise ShaplineError(
            f"{subject.name} was trained with {', '.join(side.unapplied)}, which Shapline cannot "
            "apply. Build that environment in a function, and give it with --env file.py:factory."
        )


def _warned(subject: Subject, warning: str) -> Subject:
    return replace(subject, warnings=(*subject.warnings, ABOUT_ENVIRONMENT + warning))


def _labels(entry: Entry) -> Iterator[str]:
    """The names of the file, and of the two folders above it."""
    place: Entry | None = entry
    for _ in range(3):
        if place is not None:
            yield place.name
            place = place.parent


def _ids_that_fit(subject: Subject, time_feature: bool) -> tuple[str, ...]:
    agent = subject.agent
    features = agent.n_features - time_feature
    if isinstance(agent, NetworkAgent):
        wanted = (features, agent.n_outputs, subject.signature.discrete)
        return tuple(name for name, shape in SHAPES.items() if shape == wanted)
    # Its outputs may be scores, continuous actions, or one integer that is the action.
    return tuple(
        name
        for name, shape in SHAPES.items()
        if shape.features == features
        and (shape.actions == agent.n_outputs or (shape.discrete and agent.n_outputs == 1))
    )


def _bounds_resemble(subject: Subject, bounds: Array) -> bool:
    """Whether the shape is more than a coincidence. Old versions had no bounds, or looser ones."""
    theirs = np.array([(f.low, f.high) for f in subject.signature.features]).T
    both = np.isfinite(theirs) & (np.abs(bounds) < 1e30)
    if not both.any():
        # Four unbounded inputs and two actions are too common to be taken for CartPole.
        return bounds.shape[1] >= 8
    ours, theirs = np.abs(bounds[both]), np.abs(theirs[both])
    # Only the larger tasks changed their bounds between versions.
    factor = 2.5 if bounds.shape[1] >= 8 else 1.01
    return bool(((ours <= factor * theirs) & (theirs <= factor * ours)).all())
