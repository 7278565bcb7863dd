"""Recognising that an agent reads stacked frames, and which wrapper stacked them.

    Wrapper                  Shape of (n,)   Bounds of (a, b)   Before the first step
    VecFrameStack            (k·n,)          a, a, b, b         zeros
    FrameStackObservation    (k, n)          a, b, a, b         the first frame, or zeros if asked

Both put the oldest frame first, and stack each key of a Dict by itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..environments.catalogue import SHAPES
from ..tasks.codec import Codec, Part
from ..tasks.frames import MAX_FRAMES
from ..tasks.task import Task
from .agent import Agent, LoadedAgent, Remarks
from .black_box import BlackBoxAgent
from .inputs import flat_width
from .normalisation import WHOLE, for_frames, frame_means
from .side_files import GYMNASIUM_STACK, SB3_STACK
from .stacked import StackedAgent
from .traces import HOW_TO_GIVE_STATISTICS, Traces, differing_bounds


@dataclass(frozen=True, eq=False)
class _Layout:
    """`StackedAgent.order` under a wrapper, and the bounds (2, inputs) that it would declare."""

    wrapper: str
    order: Array
    bounds: Array


def fitted_or_stacked(loaded: LoadedAgent, task: Task, environment: str) -> tuple[Agent, Remarks]:
    """The agent on an environment's observations as they are, or else on a stack of them."""
    if isinstance(loaded.agent, StackedAgent) or not loaded.task.features:
        return loaded.agent.fitted(task, environment), Remarks()
    if found := _recognised(loaded, task, environment):
        return found
    try:
        agent = loaded.agent.fitted(task, environment)
    except ShaplineError as error:
        if not loaded.traces and (advice := _advice(loaded.task, task)):
            raise ShaplineError(f"{error} {advice}") from error
        raise
    if loaded.stack and environment in SHAPES:  # A user's own may do the stacking itself.
        raise ShaplineError(
            f"{loaded.name} was trained with frame_stack: {loaded.stack.frames} by its settings, "
            f"but takes one observation of {environment}. Mend the settings, or move them away."
        )
    steps = getattr(agent, "normalisations", ())
    if environment in SHAPES and frame_means(steps, agent.task) is not None:
        raise ShaplineError(
            f"This agent takes {flat_width(task)} inputs, and its normalisation file has fewer. "
            "Give the agent's own statistics, with --normalize."
        )
    return agent, Remarks()


def _recognised(
    loaded: LoadedAgent, task: Task, environment: str
) -> tuple[StackedAgent, Remarks] | None:
    """The agent on the frames of an environment's task, if anything but their size shows a stack.

    The time feature is added to each frame where only that makes them fit.
    """
    for each in (task, *[task.with_time_feature()] * (not task.time_feature)):
        frames, rest = divmod(flat_width(loaded.task), flat_width(each))
        if rest or not 1 < frames <= MAX_FRAMES or (loaded.stack and loaded.stack.frames != frames):
            continue
        layouts = _likeliest(loaded, each, frames, needs_bounds=each is not task)
        with suppress(ShaplineError):  # Its actions do not fit either.
            if layouts:
                return _stacked(loaded, each.with_frames(frames), layouts, environment)
    return None


def _advice(ours: Task, theirs: Task) -> str:
    """What to try when a stack would account for the difference in width."""
    frames, rest = divmod(flat_width(ours), flat_width(theirs))
    if rest or not 1 < frames <= MAX_FRAMES or ours.n_scores not in (theirs.n_scores, 1):
        return ""
    return (
        f"If it reads {frames} stacked frames, put frame_stack: {frames} in a config.yml beside it."
    )


def _stacked(
    loaded: LoadedAgent, task: Task, layouts: list[_Layout], environment: str
) -> tuple[StackedAgent, Remarks]:
    own, frames, layout = loaded.task, task.frames, layouts[0]
    inner: Agent = loaded.agent
    if isinstance(inner, BlackBoxAgent):
        inner = replace(inner, normalisations=for_frames(inner.normalisations, own))
    inner = inner.fitted(replace(own, outputs=task.outputs, action=task.action), environment)
    stack, seen = loaded.stack, _padding_seen(loaded.traces, layout, frames)
    has_zeros = stack.zeros if stack else layout.wrapper == SB3_STACK if seen is None else seen
    zeros = np.zeros(flat_width(task))
    if layout.wrapper == GYMNASIUM_STACK:  # Its zeros keep to the bounds.
        lowest = [f.low if f.is_category else np.clip(0, f.low, f.high) for f in task.own_features]
        zeros = task.one_hot(np.array([lowest], float))[0]
    agent = StackedAgent(
        inner, task.with_masks(own.masked), layout.order, zeros if has_zeros else None
    )
    padding = "zeros" if has_zeros else "copies of the first"
    said = (
        f"The agent reads {frames} stacked frames, as {layout.wrapper} gives them. "
        f"Those before an episode's start are {padding}."
    )
    warnings = []
    if layouts[1:] and seen is None:
        warnings.append(
            f"{said} That is a guess: {layouts[1].wrapper} would fit too. To say which, name it in "
            "a config.yml beside the agent, as the RL Zoo does."
        )
    is_unbounded = np.isinf(_bounds(own)).all() and np.isfinite(layout.bounds).any()
    if loaded.traces and is_unbounded and not getattr(inner, "normalisations", ()):
        warnings.append(
            "The agent's normalisation statistics may be missing: its stored bounds are infinite "
            f"where the environment's are not. {HOW_TO_GIVE_STATISTICS}"
        )
    return agent, Remarks((said,), tuple(warnings))


def _likeliest(loaded: LoadedAgent, task: Task, frames: int, needs_bounds: bool) -> list[_Layout]:
    """The layouts that the settings, the shapes and the bounds leave open."""
    own, stack = loaded.task, loaded.stack
    layouts, bounds = list(_layouts(own, task, frames)), _bounds(own)
    if stack:
        named = [layout for layout in layouts if layout.wrapper == stack.wrapper]
        return (named or layouts)[:1]
    if loaded.traces is None:  # Such a file has no bounds, so only its shape can tell.
        shaped = all(
            part.shape[:1] == (frames,) and part.shape[1:] for part in own.observation.parts
        )
        return layouts[-1:] if shaped and not needs_bounds else []
    if needs_bounds and not np.isfinite(bounds).any():
        return []
    traces = Traces(_vector(bounds), {})
    layouts = [each for each in layouts if not differing_bounds(traces, _vector(each.bounds))]
    matches = [int(np.isclose(bounds, each.bounds, rtol=1e-4).sum()) for each in layouts]
    return [each for each, count in zip(layouts, matches, strict=True) if count == max(matches)]


def _layouts(own: Task, task: Task, frames: int) -> Iterator[_Layout]:
    """Those that give the agent's shapes, with Stable-Baselines3's first."""
    width, bounds = flat_width(task), _bounds(task)
    columns = np.arange(frames * width).reshape(frames, width)
    ends = np.cumsum([0, *(part.one_hot_width for part in task.observation.parts)])
    given = {
        part.path: (part.shape if part.kind == "Box" else (), columns[:, start:end])
        for part, start, end in zip(task.observation.parts, ends, ends[1:], strict=False)
    }
    wanted = [(part.shape, part.path) for part in own.observation.parts]
    only = own.observation.only
    is_flattened = only and only.kind == "Box" and only.shape[:-1] in ((), (frames,))
    if task.time_feature or (is_flattened and len(given.get((), ((), 0))[0]) != 1):
        given = {(): ((width,), columns)}  # Each frame was flattened first.
        wanted = [((frames * width,), ())] if own.time_feature else wanted
    if {path for _, path in wanted} != given.keys():
        return
    for wrapper in (SB3_STACK, GYMNASIUM_STACK):
        parts = [_part(wrapper, shape, *given[path], bounds) for shape, path in wanted]
        if fitting := [part for part in parts if part] * all(parts):
            yield _Layout(wrapper, *(np.hstack(each) for each in zip(*fitting, strict=True)))


def _part(
    wrapper: str, wanted: tuple[int, ...], shape: tuple[int, ...], columns: Array, bounds: Array
) -> tuple[Array, Array] | None:
    """The order and the bounds of one part, whose frames have ``columns`` (k, size).

    ``wanted`` is the agent's shape for it, and ``shape`` the environment's, if that is a Box.
    """
    frames, own = len(columns), bounds[:, columns[0]]
    if wrapper == GYMNASIUM_STACK:
        fits = not shape or wanted in ((frames, *shape), (columns.size,))
        return (columns.ravel(), np.tile(own, frames)) if fits else None
    for axis in (len(shape) - 1, 0) if shape else ():
        order = np.concatenate(columns.reshape(frames, *shape), axis)
        if order.shape == wanted:
            return order.ravel(), own.reshape(2, *shape).repeat(frames, axis + 1).reshape(2, -1)
    return None


def _padding_seen(traces: Traces | None, layout: _Layout, frames: int) -> bool | None:
    """Whether it is zeros, if training happened to end on an episode's first step."""
    rows = traces.last_states.get(WHOLE) if traces else None
    if rows is None or rows.shape[1] != len(layout.order):
        return None
    for oldest, *_, newest in rows[:, np.argsort(layout.order)].reshape(len(rows), frames, -1):
        # Whole numbers may be 0, or stay as they are, at any step.
        if (newest % 1).all() and (not oldest.any() or (oldest == newest).all()):
            return not oldest.any()
    return None


def _bounds(task: Task) -> Array:
    """Of ``task.one_hot``, (2, width). Old versions had the largest float for no bound."""
    parts = [
        np.array([p.low, p.high]) if p.kind == "Box" else np.tile([[0], [1]], p.one_hot_width)
        for p in task.observation.parts
    ]
    bounds = np.hstack([*parts, *[[[0.0], [1.0]]] * task.time_feature]).astype(float)
    return np.where(np.abs(bounds) > 1e30, np.copysign(np.inf, bounds), bounds)


def _vector(bounds: Array) -> Codec:
    return Codec((Part.box([bounds.shape[1]], *bounds),))
