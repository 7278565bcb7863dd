"""The numbers in an environment that can be changed, found by trying them.

Everything here makes environments and patches their classes, so it runs in a worker.
"""

import inspect
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.user_code import load_callable, split_reference, user_failure
from ..environments.spec import EnvSpec
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .physics import change_physics, physics_of

if TYPE_CHECKING:
    from ..environments.stepper import Stepper

_COSMETIC = re.compile(r"^_|screen|render|camera|viewer|window|fps|seed", re.IGNORECASE)
_MUJOCO_PICTURE = {"width", "height"}
_MOST_ATTRIBUTES = 60
_PROBE_STEPS = 20
_ABSENT = object()


@dataclass(frozen=True)
class Parameter:
    """``derived`` are the attributes that the environment computes from it."""

    name: str
    value: float
    kind: Literal["argument", "attribute", "physics"] = "attribute"
    derived: tuple[str, ...] = ()


def find_parameters(spec: EnvSpec, masked: bool = False) -> tuple[Parameter, ...]:
    """Numeric arguments, then attributes that are not state and not computed from another.

    If ``masked``, it is tried only with actions that its ``action_masks`` allows.
    """
    from ..environments.stepper import Stepper

    env = Stepper(spec)
    before = _numbers(env)
    found = [Parameter(name, value, "argument") for name, value in _arguments(spec, env).items()]
    physics = physics_of(env.env.unwrapped)
    found += [Parameter(name, value, "physics") for name, value in physics.items()]
    taken = {parameter.name for parameter in found} | (_MUJOCO_PICTURE if physics else set())
    constant = _constant(spec, env, before, env.info.task.with_masks(masked))
    found += [Parameter(n, v) for n, v in constant.items() if n not in taken][:_MOST_ATTRIBUTES]
    # What differs between two makings, such as a random draw, would seem to follow everything.
    again = _numbers(Stepper(spec))
    steady = {name: value for name, value in before.items() if again.get(name) == value}
    found = [replace(each, derived=_derived(spec, each, steady)) for each in found]
    derived = {name for parameter in found for name in parameter.derived}
    return tuple(each for each in found if each.kind != "attribute" or each.name not in derived)


def changed(
    spec: EnvSpec, parameter: Parameter, value: float, count: int, render: bool = False
) -> AbstractContextManager[list["Stepper"]]:
    """``count`` new environments with the parameter at ``value``. None is kept or shared."""
    return all_changed(spec, [(parameter, value)], count, render)


@contextmanager
def all_changed(
    spec: EnvSpec, changes: Iterable[tuple[Parameter, float]], count: int, render: bool = False
) -> Iterator[list["Stepper"]]:
    """`changed`, for several parameters at once."""
    from ..environments.stepper import Stepper

    values: dict[str, dict[str, float]] = {"argument": {}, "attribute": {}, "physics": {}}
    for parameter, value in changes:
        values[parameter.kind][parameter.name] = _typed(parameter, value)
    spec = replace(spec, kwargs=spec.kwargs | values["argument"])
    with ExitStack() as pins:
        for name, value in values["attribute"].items():
            pins.enter_context(_pinned(type(Stepper(spec).env.unwrapped), name, value))
        envs = _fresh(spec, count, render)
        for env in envs:
            # A factory may define its class anew at each call, out of the pin's reach.
            for name, value in values["attribute"].items():
                setattr(env.env.unwrapped, name, value)
            for name, value in values["physics"].items():
                change_physics(env.env.unwrapped, name, value)
        yield envs


def kept(env: "Stepper", parameter: Parameter, value: float) -> AbstractContextManager[None]:
    """For going on with an environment after the block of `changed` that made it."""
    if parameter.kind != "attribute":
        return nullcontext()
    return _pinned(type(env.env.unwrapped), parameter.name, _typed(parameter, value))


def _typed(parameter: Parameter, value: float) -> float:
    return int(value) if isinstance(parameter.value, int) and float(value).is_integer() else value


def _fresh(spec: EnvSpec, count: int, render: bool) -> list["Stepper"]:
    from ..environments.stepper import Stepper

    envs = []
    for _ in range(count):
        envs.append(Stepper(spec, render))
        heartbeat()
    return envs


@contextmanager
def _pinned(kind: type, name: str, value: float) -> Iterator[None]:
    """Make an attribute read as ``value`` whatever is assigned to it.

    The environment's own constructor then computes all that depends on it, such as CartPole's
    total mass. Setting the attribute afterwards would leave those as they were.
    """
    own = vars(kind).get(name, _ABSENT)
    setattr(kind, name, property(lambda self: value, lambda self, assigned: None))
    try:
        yield
    finally:
        if own is _ABSENT:
            delattr(kind, name)
        else:
            setattr(kind, name, own)


def _numbers(env: "Stepper") -> dict[str, float]:
    """The numeric attributes of the environment and of its classes. No property is run."""
    inner = env.env.unwrapped
    owners = (*reversed(type(inner).__mro__), inner)
    return _numeric({name: value for owner in owners for name, value in vars(owner).items()})


def _numeric(values: dict[str, object]) -> dict[str, float]:
    return {
        name: int(value) if isinstance(value, Integral) else float(value)
        for name, value in values.items()
        if isinstance(value, Real) and not isinstance(value, bool)
        if math.isfinite(value) and not _COSMETIC.search(name)
    }


def _arguments(spec: EnvSpec, env: "Stepper") -> dict[str, float]:
    inner, reference = env.env.unwrapped, split_reference(spec.name)
    registered = inner.spec if not reference else None
    maker: object = load_callable(*reference) if reference else type(inner)
    if registered:
        from gymnasium.envs.registration import load_env_creator

        entry = registered.entry_point
        maker = load_env_creator(entry) if isinstance(entry, str) else entry
    defaults = {}
    with suppress(TypeError, ValueError):  # Compiled code may have no signature.
        assert callable(maker)
        declared = inspect.signature(maker).parameters.values()
        defaults = {each.name: each.default for each in declared}
    return _numeric(defaults | (registered.kwargs if registered else {}) | spec.kwargs)


def _constant(
    spec: EnvSpec, env: "Stepper", numbers: dict[str, float], task: Task
) -> dict[str, float]:
    """Those of the numbers that a reset and a few steps leave alone."""
    ended = True
    idle = [o.limit(0.0) if isinstance(o, Amount) else 0.0 for o in task.outputs]
    for seed in range(_PROBE_STEPS):
        try:
            if ended:
                state = env.reset(seed, task)
            if task.masked:
                scores = task.allowed_scores(np.zeros((1, task.n_scores)), np.array([state]))
                idle = task.decide(scores)[0].tolist()
            state, _, ended = env.step(idle)
        except (Exception, SystemExit) as error:
            raise user_failure(f"A step of {spec.name}", error) from error
        now = _numbers(env)
        numbers = {name: value for name, value in numbers.items() if now.get(name) == value}
        heartbeat()
    return numbers


def _derived(spec: EnvSpec, parameter: Parameter, steady: dict[str, float]) -> tuple[str, ...]:
    value = parameter.value
    nearby = value + 1 if isinstance(value, int) else 0.97 * value or 0.01
    try:
        with changed(spec, parameter, nearby, 1) as (env,):
            now = _numbers(env)
    except ShaplineError:
        return ()  # A sweep says why, if the user picks it.
    others = (name for name in steady if name != parameter.name)
    return tuple(name for name in others if now.get(name, steady[name]) != steady[name])
