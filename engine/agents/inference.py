"""Working out an agent's environment from its side files, its name and its shape."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES, ids_in_names, is_registered, successor
from ..environments.packages import prefixed_id
from ..environments.spec import EnvSpec
from ..tasks.frames import MAX_FRAMES
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .agent import LoadedAgent
from .binding import ABOUT_ENVIRONMENT, with_environment
from .black_box import BlackBoxAgent
from .entries import Entry
from .inputs import flat_width
from .network import NetworkAgent
from .side_files import SideFiles
from .time_limits import with_trained_limits
from .traces import differing_bounds


def in_given_environment(
    loaded: LoadedAgent, env: EnvSpec, side: SideFiles, pool: WorkerPool
) -> LoadedAgent:
    """The agent in the user's environment, with what the side files add to that same task."""
    if not env.runs_code:
        _refuse_unapplied(loaded, side)
    given_steps, loaded = env.max_steps, replace(loaded, stack=side.stack)
    if side.environment is None or _task(side.environment) == _task(env.name):
        env = replace(
            env, kwargs=side.kwargs | env.kwargs, max_steps=env.max_steps or side.max_steps
        )
    loaded = with_trained_limits(with_environment(loaded, env, pool), side, given_steps, pool)
    if side.unapplied:
        listed = ", ".join(side.unapplied)
        return _warned(loaded, f"{env.name} must itself apply what training had: {listed}.")
    return loaded


def in_inferred_environment(
    loaded: LoadedAgent, entry: Entry, side: SideFiles, pool: WorkerPool
) -> LoadedAgent:
    """The agent in the environment that the evidence points to, or else with the choices."""
    _refuse_unapplied(loaded, side)
    loaded = replace(loaded, stack=side.stack)
    choices = _ids_that_fit(loaded, side.time_feature, side.stack.frames if side.stack else 1)
    unbound = replace(loaded, environment_choices=choices)

    def bound(name: str, evidence: str) -> LoadedAgent:
        env = EnvSpec(name, side.kwargs, side.time_feature, side.max_steps)
        found = with_trained_limits(with_environment(loaded, env, pool), side, None, pool)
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
            forms = prefixed_id(name) or "module:Id or file.py:factory"
            return _warned(unbound, f"{problem} Give it with --env {forms}.")
        try:
            return bound(name, f"from {source}")
        except ShaplineError as error:
            return _warned(unbound, f"{source} names {name}, which cannot be used. {error}")

    labels, objections = list(_labels(entry)), []
    label = next((label for label in labels if ids_in_names([label])), "")
    for named in _named_ids(loaded, labels):
        try:
            guess = bound(named, f"from the name {label}")
        except ShaplineError as error:
            objections.append(f"the name {label} suggests {named}. {error}")
            continue
        differing = loaded.traces and differing_bounds(loaded.traces, guess.task.observation)
        if not differing:
            return guess
        objections.append(
            f"the name {label} suggests {named}, but the bounds differ: in training {differing}. "
            "Give the environment with --env."
        )
    if objections:
        return _warned(unbound, objections[0])

    stacks = []
    for name in _ids_when_stacked(loaded, side):
        with suppress(ShaplineError):
            stacks.append(bound(name, "the only one of Gymnasium's whose frames have its bounds"))
    if len(stacks) == 1:
        return stacks[0]

    # A black box does not say what its inputs' bounds are.
    if len(choices) == 1 and not (
        isinstance(loaded.agent, BlackBoxAgent) or loaded.task.state_space or side.stack
    ):
        guess = bound(choices[0], "the only one of Gymnasium's with the agent's shape")
        if _bounds_resemble(loaded.task, guess.task):
            return guess
    return unbound


def _ids_when_stacked(loaded: LoadedAgent, side: SideFiles) -> list[str]:
    """Those of whose observations the agent may take several, if it has bounds to tell them by."""
    if not (loaded.traces and any(abs(feature.high) < 1e30 for feature in loaded.task.features)):
        return []
    counts = range(2, MAX_FRAMES + 1)
    return [name for count in counts for name in _ids_that_fit(loaded, side.time_feature, count)]


def _named_ids(loaded: LoadedAgent, labels: list[str]) -> list[str]:
    """The ids that the names suggest, without the versions that the agent cannot have had."""
    ids = [name for name in ids_in_names(labels) if is_registered(name) or successor(name)]
    gymnasium = loaded.traces.gymnasium if loaded.traces else None
    if gymnasium is None or not ids or any(ids[0] in label for label in labels):
        return ids
    # The v2 of hopper_v2 may count its owner's attempts. MuJoCo's v5 came with Gymnasium 1.0.
    if gymnasium:
        return sorted(ids, key=lambda name: successor(name) is not None)
    return sorted(ids, key=lambda name: name.endswith("-v5"))


def _task(name: str) -> str:
    """An environment's name without its module, folder or version."""
    return name.rpartition(":")[2].partition("-v")[0]


def _refuse_unapplied(loaded: LoadedAgent, side: SideFiles) -> None:
    if side.unapplied:
        raise ShaplineError(
            f"{loaded.name} was trained with {', '.join(side.unapplied)}, which Shapline cannot "
            "apply. Build that environment in a function, and give it with --env file.py:factory."
        )


def _warned(loaded: LoadedAgent, warning: str) -> LoadedAgent:
    return replace(loaded, warnings=(*loaded.warnings, ABOUT_ENVIRONMENT + warning))


def _labels(entry: Entry) -> Iterator[str]:
    """The names of the file, and of the two folders above it."""
    place: Entry | None = entry
    for _ in range(3):
        if place is not None:
            yield place.name
            place = place.parent


def _ids_that_fit(loaded: LoadedAgent, time_feature: bool, frames: int) -> tuple[str, ...]:
    task, only = loaded.task, loaded.task.observation.only
    features, scores = flat_width(task) / frames - time_feature, task.n_scores
    choices = [output for output in task.outputs if isinstance(output, Choice)]
    if task.masked:  # None of Gymnasium's own tasks has action_masks.
        return ()
    if only is None or only.kind.startswith("Multi") or (choices and len(task.outputs) > 1):
        return ()
    if isinstance(loaded.agent, NetworkAgent) and loaded.agent.any_actions and not choices:
        return tuple(name for name, shape in SHAPES.items() if shape[:2] == (features, scores))
    if not isinstance(loaded.agent, BlackBoxAgent):
        wanted = (features, scores, bool(choices))
        return tuple(name for name, shape in SHAPES.items() if shape == wanted)
    # Its outputs may be scores, continuous actions, or one integer that is the action.
    return tuple(
        name
        for name, shape in SHAPES.items()
        if shape.features == features
        and (shape.actions == scores or (shape.discrete and scores == 1))
    )


def _bounds_resemble(own: Task, guessed: Task) -> bool:
    """Whether the shape is more than a coincidence. Old versions had no bounds, or looser ones."""
    if len(own.features) != len(guessed.features):
        return False
    bounds, theirs = (np.array([(f.low, f.high) for f in t.features]).T for t in (own, guessed))
    both = np.isfinite(theirs) & np.isfinite(bounds)
    if not both.any():
        # Four unbounded inputs and two actions are too common to be taken for CartPole.
        return bounds.shape[1] >= 8
    ours, theirs = np.abs(bounds[both]), np.abs(theirs[both])
    # Only the larger tasks changed their bounds between versions.
    factor = 2.5 if bounds.shape[1] >= 8 else 1.01
    return bool(((ours <= factor * theirs) & (theirs <= factor * ours)).all())
