"""Finding an agent's VecNormalize file, and telling it from its neighbours'."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from ..core.errors import ShaplineError
from ..core.limits import MAX_SIDE_FILE_BYTES
from .entries import Entry
from .normalisation import for_frames, misfit
from .saved_model import SavedModel
from .side_files import SideFiles
from .traces import Doubt
from .vecnormalize import Statistics, parse_statistics

_MAX_CANDIDATES = 200
_MAX_FOLDERS = 200
_MAX_PLAYED = 3
# Of two distances between states, one is clearly the smaller by this factor.
_CLEAR_RATIO = 4
_USUAL_NAME = re.compile(r"vec[\W_]?norm(ali[sz](e|ation))?", re.IGNORECASE)
_LIKELY_NAME = re.compile(r"vec|norm|stat|env", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    """The file to apply, if any, or else what to tell the user, and what play may yet show."""

    file: Entry | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()


def find_normalisation(agent: Entry, model: SavedModel, side: SideFiles) -> Finding:
    """The agent's VecNormalize file, by the strongest evidence that there is.

    In order: it is inside the agent; it saw the same last state as the agent; it is among the
    agent's settings or named after the agent; it is the only one close by that nobody else claims.
    Any others, up to the parent and sibling folders, are left to play.
    """
    task = model.network.task
    if inside := [file for file in agent.files(".pkl") if _USUAL_NAME.search(file.name)]:
        return Finding(inside[0])
    expected = model.normalised if side.normalised is None else side.normalised
    has_box = any(part.kind == "Box" for part in task.observation.parts)
    if agent.parent is None or side.folder is agent or not has_box:
        return missing_statistics([]) if expected else Finding()
    close = _pickles_in([agent.parent, *_subfolders(agent.parent)])
    named = [file for file in close if _is_named_after(file, agent)]
    if side.folder is not None and side.folder is not agent.parent:
        named += [file for file in _pickles_in([side.folder]) if _USUAL_NAME.search(file.name)]
    if expected is False and not named and not model.normalised:
        return Finding()

    further = _pickles_in(_around(agent.parent)) if not named else []
    if not expected:  # Opening an agent should not read every pickle in its surroundings.
        further = [file for file in further if _LIKELY_NAME.search(file.name)]
    fitting = dict(_fitting([*named, *close, *further][:_MAX_CANDIDATES], model, side))
    for file, statistics in fitting.items():
        if _saw_same_state(statistics, model):
            return Finding(file)
    if named and expected is False:
        unused = f"{named[0].name} is not used, since the agent was trained on raw states."
        return Finding(notes=(f"{unused} To use it anyway, give it with --normalize.",))
    if named:
        return Finding(named[0])

    free = [file for file in close if file in fitting and not _is_claimed(file, agent)]
    alone = len(agent.parent.files(".zip")) <= 1
    if len(free) == 1 and (expected or (alone and not _is_apart(free[0], agent))):
        if alone and expected:
            return Finding(free[0])
        doubt = (
            f"{free[0].name} may be another agent's. If so, give the right one with --normalize."
        )
        return Finding(free[0], warnings=(doubt,))
    if alone and not fitting:
        for file in agent.parent.files(".pkl"):
            if _USUAL_NAME.search(file.name):
                return Finding(file)  # Applying it says what is wrong with it.
    # Another model's file may be of the same run, as it is for EvalCallback's best model.
    misses = {file: _miss(statistics, model) for file, statistics in fitting.items()}
    is_best, open_to_all = agent.stem == "best_model", [*free, *further]
    unclaimed = [f for f in fitting if is_best or f in open_to_all or misses[f] < 1 / _CLEAR_RATIO]
    if not (expected or unclaimed):
        return Finding()
    ranked = sorted(unclaimed, key=misses.__getitem__)[:_MAX_PLAYED]
    looks_raw = not (expected or free) and all(misses[file] > _CLEAR_RATIO for file in ranked)
    warnings = () if looks_raw else missing_statistics(ranked or list(fitting)).warnings
    rivals = tuple(
        (
            f"the statistics in {_place(file)}",
            methodcaller("normalised", fitting[file].normalisations, file.name),
        )
        for file in ranked
        if fitting[file].normalisations
    )
    doubts = (Doubt(rivals, "".join(warnings), expects_rival=bool(expected)),) if rivals else ()
    return Finding(warnings=warnings, doubts=doubts)


def unused_beside(export: Entry) -> tuple[str, ...]:
    """A warning for statistics beside an exported graph, which may or may not include them."""
    return tuple(
        f"{file.name} is not applied, since {export.name} may include it. "
        "If it does not, give it with --normalize."
        for file in _pickles_in([export.parent] if export.parent else [])
        if _USUAL_NAME.search(file.name)
    )[:1]


def missing_statistics(candidates: list[Entry]) -> Finding:
    names = ", ".join(map(_place, candidates[:3]))
    if names:
        problem = f"The agent may need a normalisation file, but none is clearly its own ({names})"
    else:
        problem = "The agent seems to have been trained with VecNormalize, but that file is missing"
    advice = "Without it the actions may be wrong. Give it with --normalize."
    return Finding(warnings=(f"{problem}. {advice}",))


def _place(file: Entry) -> str:
    return f"{file.parent.name}/{file.name}" if file.parent else file.name


def _subfolders(folder: Entry) -> list[Entry]:
    return [child for name, child in folder.children.items() if "." not in name][:_MAX_FOLDERS]


def _around(folder: Entry) -> list[Entry]:
    if folder.parent is None:
        return []
    return [folder.parent, *(f for f in _subfolders(folder.parent) if f.name != folder.name)]


def _pickles_in(folders: list[Entry]) -> list[Entry]:
    return [
        file
        for folder in folders
        for name, file in folder.children.items()
        if name.lower().endswith((".pkl", ".pickle"))
        or (_USUAL_NAME.search(name) and "." not in name and not file.children)
    ]


def _fitting(
    files: list[Entry], model: SavedModel, side: SideFiles
) -> Iterator[tuple[Entry, Statistics]]:
    task, raw = model.network.task, model.traces.last_states
    # Where VecNormalize came before a stack, its last state is one frame of the last input.
    is_per_frame = any(raw[k].shape != v.shape for k, v in model.last_inputs.items() if k in raw)
    for file in files:
        with suppress(ShaplineError):
            # Most other pickles are passed over without being parsed.
            if b"norm_obs" in (content := file.read(MAX_SIDE_FILE_BYTES)):
                statistics = parse_statistics(content, file.name)
                if is_per_frame or side.stack:
                    repeated = for_frames(statistics.normalisations, task)
                    statistics = replace(statistics, normalisations=repeated)
                if not misfit(statistics.normalisations, task, file.name):
                    yield file, statistics


def _saw_same_state(statistics: Statistics, model: SavedModel) -> bool:
    """Files saved together hold one state twice: raw in the statistics, normalised in the model."""
    for key, normalise in statistics.normalisations.items():
        raw, seen = statistics.last_states.get(key), model.last_inputs.get(key)
        if normalise.per_frame and raw is not None and seen is not None and raw.size:
            newest = slice(-raw.shape[1], None)
            normalise, seen = (
                normalise.reordered(np.arange(normalise.size)[newest]),
                seen[:, newest],
            )
        if raw is None or seen is None or not raw.shape == seen.shape == (len(raw), normalise.size):
            return False
        with np.errstate(all="ignore"):
            if not np.allclose(normalise(raw), seen, atol=1e-5):
                return False
    return any(model.last_inputs[key].any() for key in statistics.normalisations)


def _miss(statistics: Statistics, model: SavedModel) -> float:
    """How far the last input is from the last raw state normalised, over how far from it as it is.

    Near 0 the statistics are much like the agent's. Far above 1 it was trained on raw states.
    """
    normalised = raw = 1e-9
    for key, normalise in statistics.normalisations.items():
        state, seen = model.traces.last_states.get(key), model.last_inputs.get(key)
        if state is None or seen is None or state.shape != seen.shape:
            return 1.0
        if state.shape[1] == normalise.size:
            with np.errstate(all="ignore"):
                normalised += float(np.abs(normalise(state) - seen).sum())
                raw += float(np.abs(state - seen).sum())
    return normalised / raw if statistics.normalisations else np.inf


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _USUAL_NAME.sub(" ", name).lower())


def _is_named_after(file: Entry, agent: Entry) -> bool:
    """As in rl_model_vecnormalize_500_steps.pkl for rl_model_500_steps.zip."""
    if not _USUAL_NAME.search(file.name) or file.parent is None:
        return False
    if _is_apart(file, agent) and file.parent.files(".zip"):
        return False
    return _words(agent.stem) in (
        _words(file.stem),
        _words(file.parent.name) * _is_apart(file, agent),
    )


def _is_apart(file: Entry, agent: Entry) -> bool:
    """Whether a file that is close to the agent is in a subfolder, and not right beside it."""
    assert agent.parent is not None
    return agent.parent.children.get(file.name) is not file


def _is_claimed(file: Entry, agent: Entry) -> bool:
    """Whether the file's name or folder ties it to another agent or another checkpoint."""
    assert agent.parent is not None and file.parent is not None
    if _is_apart(file, agent) and file.parent.files(".zip", "policy.pth", "config.yml"):
        return True
    others = [other for other in agent.parent.files(".zip") if other.stem != agent.stem]
    return any(
        _is_named_after(file, other) or _words(other.stem) == _words(file.stem) for other in others
    )
