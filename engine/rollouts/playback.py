"""Episodes to watch: recorded whole, and drawn one step at a time.

A frame is a megabyte, so none is kept. The environment is brought to any step by replaying the
recorded actions from the seed. Run these functions in a ``WorkerPool(1)``, whose one process keeps
its environments between calls, so that the next frame costs one step.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.user_code import user_failure
from ..environments.generators import borrowed, restore, seed_generators, snapshot
from ..environments.spec import EnvInfo, EnvSpec
from ..rules.model import Rule
from ..tasks.policy import Policy
from ..tasks.task import Task
from .episodes import Episodes, play, run_block

if TYPE_CHECKING:
    from ..environments.stepper import Stepper


class Variation(Protocol):
    """Other conditions than the usual ones, as at a point of a sweep. Equal ones play alike."""

    @property
    def text(self) -> str: ...

    def policy(self, policy: Policy) -> Policy:
        """The policy behind any noise or delay, or else itself."""

    def environment(self, spec: EnvSpec, render: bool = False) -> "Stepper":
        """A new one. Reset and step it only while the variation is `in_force`."""

    def in_force(self, env: "Stepper") -> AbstractContextManager[object]: ...


@dataclass(frozen=True, eq=False)
class Track:
    """One policy's episode of t steps.

    states: (t + 1, n), the last being where it ended. actions: (t, o). rewards: (t,).
    other_actions: what the other policy would do in the same states, if there is one.
    task: the policy's, by which the states were read.
    info: the numbers that came with each state, (t + 1,) by key, and NaN where one did not.
    """

    seed: int
    states: Array
    actions: Array
    rewards: Array
    other_actions: Array | None
    task: Task | None = None
    info: dict[str, Array] = field(default_factory=dict)
    variation: Variation | None = None

    @classmethod
    def of(cls, played: Episodes, task: Task, other: Policy | None = None) -> "Track":
        """From one recorded episode."""
        seed, states = int(played.seeds[0]), np.vstack([played.states, played.last_states])
        others = None if other is None else played.actions_of(other)
        return cls(seed, states, played.actions, played.rewards, others, task, played.info)

    @property
    def length(self) -> int:
        return len(self.actions)

    def state_at(self, step: int) -> Array:
        """The state after ``step`` steps. An episode that has ended stays where it ended."""
        return self.states[min(step, self.length)]

    def seen_by(self, rule: Rule) -> Array:
        """Its states as the wide rule's, with what the rule would remember in each: (t + 1, w)."""
        held = np.vstack([self.actions, self.actions[-1:]])
        return rule.wide.states(self.states, np.array([len(self.states)]), held)

    def return_at(self, step: int) -> float:
        return float(self.rewards[:step].sum())

    def disagreements(self, task: Task) -> Array:
        """Whether the other policy would act differently at each step, for each output: (t, o)."""
        other = self.actions if self.other_actions is None else self.other_actions
        return task.disagreements(self.actions, other)

    def stretches(self, task: Task) -> Array:
        """Each unbroken run of `disagreements`, (s, 2): its first step, and one past its last."""
        edges = np.diff(self.disagreements(task).any(axis=1), prepend=False, append=False)
        return np.flatnonzero(edges).reshape(-1, 2)

    def shot(self, step: int) -> "Shot":
        return Shot(self.seed, self.actions[:step], self.state_at(step), self.task, self.variation)


@dataclass(frozen=True, eq=False)
class Recording:
    """The agent's episode and, if there is a rule, the rule's from the same seed."""

    info: EnvInfo
    tracks: tuple[Track, ...]

    @property
    def length(self) -> int:
        return max(track.length for track in self.tracks)


@dataclass(frozen=True, eq=False)
class Shot:
    """A moment to draw: the actions that lead to it from the seed, and the state they reach."""

    seed: int
    actions: Array
    state: Array
    task: Task | None = None
    variation: Variation | None = None


def record(
    spec: EnvSpec, agent: Policy, rule: Policy | None, seed: int, variation: Variation | None = None
) -> Recording:
    from .warm import steppers  # Gymnasium is imported only where environments run.

    pairs = [(agent, None)] if rule is None else [(agent, rule), (rule, agent)]
    tracks = tuple(
        _varied(spec, own, other, seed, variation) if variation else _track(spec, own, other, seed)
        for own, other in pairs
    )
    with steppers(spec, 1) as (env,):
        return Recording(env.info, tracks)


def _track(spec: EnvSpec, policy: Policy, other: Policy | None, seed: int) -> Track:
    return Track.of(run_block(spec, policy, [seed], record=True, info=True), policy.task, other)


def _varied(
    spec: EnvSpec, policy: Policy, other: Policy | None, seed: int, variation: Variation
) -> Track:
    env = variation.environment(spec)
    with variation.in_force(env):
        played = play(spec, [env], variation.policy(policy), [seed], record=True, info=True)
    track = replace(Track.of(played, policy.task, other), variation=variation)
    if other is None or (impaired := variation.policy(other)) is other:
        return track
    # The other meets the same noise and delay, or a policy would seem to differ from itself.
    states, memory = other.task.framed(played.states, played.lengths), impaired.fresh_memory(seed)
    actions = [impaired.step([state], [memory])[0] for state in states.tolist()]
    return replace(track, other_actions=np.array(actions, float))


class _Camera:
    """An environment that renders, and the seed and actions that brought it to where it is."""

    def __init__(self, spec: EnvSpec, variation: Variation | None) -> None:
        self.spec, self.variation = spec, variation
        self._env = self._new_environment()
        self._at: Shot | None = None
        self._generators = snapshot()

    def _new_environment(self) -> "Stepper":
        from ..environments.stepper import Stepper

        make = self.variation.environment if self.variation else Stepper
        return make(self.spec, render=True)

    def draw(self, shot: Shot) -> Array:
        with borrowed(), self.variation.in_force(self._env) if self.variation else nullcontext():
            return self._draw(shot)

    def _draw(self, shot: Shot) -> Array:
        at = self._at
        if (
            at
            and (at.seed, at.task) == (shot.seed, shot.task)
            and _starts_with(shot.actions, at.actions)
        ):
            state, taken = at.state.tolist(), len(at.actions)
            restore(self._generators)
        else:
            if self._env.spent:
                self._env = self._new_environment()
            seed_generators(shot.seed)
            state, taken = self._env.reset(shot.seed, shot.task), 0
        for action in shot.actions[taken:].tolist():
            state = self._env.step(action)[0]
            heartbeat()
        if not np.allclose(state, shot.state, rtol=1e-4, atol=1e-6, equal_nan=True):
            raise ShaplineError(f"{self.spec.name} does not repeat an episode from its seed.")
        self._at, self._generators = shot, snapshot()  # Before rendering, which may draw too.
        frame = np.asarray(self._env.env.render())
        if frame.ndim != 3 or frame.shape[2] not in (3, 4) or not frame.size:
            raise ShaplineError(f"{self.spec.name} did not render an RGB image.")
        return np.ascontiguousarray(frame[:, :, :3], dtype=np.uint8)


def _starts_with(actions: Array, start: Array) -> bool:
    return np.array_equal(actions[: len(start)], start)


_cameras: dict[int, _Camera] = {}


def render(spec: EnvSpec, shots: Sequence[Shot]) -> list[Array]:
    """An RGB image (height, width, 3) of each shot."""
    try:
        for side, shot in enumerate(shots):
            camera = _cameras.get(side)
            if camera is None or (camera.spec, camera.variation) != (spec, shot.variation):
                _cameras[side] = _Camera(spec, shot.variation)
        return [_cameras[side].draw(shot) for side, shot in enumerate(shots)]
    except (Exception, SystemExit) as error:
        _cameras.clear()
        raise user_failure(f"Rendering {spec.name}", error) from error
