"""The shapes of Gymnasium's own tasks, and what became of their retired ids.

A table, so that an agent is matched without making every environment or having every extra.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .spec import EnvSpec


class Shape(NamedTuple):
    """The number of features, and of discrete actions or continuous outputs."""

    features: int
    actions: int
    discrete: bool


# Features in v4, features in v5, outputs.
_MUJOCO = {
    "InvertedPendulum": (4, 4, 1),
    "InvertedDoublePendulum": (11, 9, 1),
    "Reacher": (11, 10, 2),
    "Pusher": (23, 23, 7),
    "Swimmer": (8, 8, 2),
    "Hopper": (11, 11, 3),
    "HalfCheetah": (17, 17, 6),
    "Walker2d": (17, 17, 6),
    "Ant": (27, 105, 8),
    "Humanoid": (376, 348, 17),
    "HumanoidStandup": (376, 348, 17),
}
# Ant-v2 and v3 observe contact forces, which MuJoCo 2.0 gave as zero. An agent may show otherwise.
NO_CONTACT_FORCES = {"use_contact_forces": True, "contact_force_range": [0.0, 0.0]}

SHAPES = {
    "CartPole-v1": Shape(4, 2, True),
    "MountainCar-v0": Shape(2, 3, True),
    "MountainCarContinuous-v0": Shape(2, 1, False),
    "Acrobot-v1": Shape(6, 3, True),
    "Pendulum-v1": Shape(3, 1, False),
    "LunarLander-v3": Shape(8, 4, True),
    "LunarLanderContinuous-v3": Shape(8, 2, False),
    "BipedalWalker-v3": Shape(24, 4, False),
    "BipedalWalkerHardcore-v3": Shape(24, 4, False),
    "FrozenLake-v1": Shape(16, 4, True),
    "FrozenLake8x8-v1": Shape(64, 4, True),
    "CliffWalking-v1": Shape(48, 4, True),
    "Taxi-v4": Shape(500, 6, True),
    # Pusher-v4 does not run on MuJoCo 3.
    **{f"{t}-v4": Shape(n, k, False) for t, (n, _, k) in _MUJOCO.items() if t != "Pusher"},
    **{f"{t}-v5": Shape(n, k, False) for t, (_, n, k) in _MUJOCO.items()},
}

# Entry point and time limit.
BUNDLED = {"PumpStation-v0": ("shapline.assets.pump_station:PumpStation", 48)}

_TASKS = sorted({name.rpartition("-")[0] for name in (*SHAPES, *BUNDLED)}, key=len, reverse=True)
# People write MountainCar as mountain_car too. The longest comes first, and so wins.
_SPELLINGS = {
    task: re.compile(
        "(?<![a-z])" + "[-_ ]?".join(re.findall(r"[A-Z][a-z]*|\d.*", task)) + r"(?=v\d|[^a-z]|$)",
        re.IGNORECASE,
    )
    for task in _TASKS
}
# The word that makes one task another. It may stand anywhere in a name.
_VARIANTS = ("Hardcore", "Continuous", "Standup", "8x8")
_VERSION = re.compile(r"(?<![a-z])v(\d{1,2})(?!\d)", re.IGNORECASE)
_ID = re.compile(r"(?<![\w./:-])\w[\w./:-]*-v\d+(?![\w/-]|\.\w)", re.IGNORECASE)


def id_in_name(text: str) -> str | None:
    """The id in a name such as ppo_cartpole_v1. Without a version it is the task's newest."""
    return next(iter(ids_in_names([text])), None)


def ids_in_names(names: Sequence[str]) -> list[str]:
    """The versions of the first task that a file's name or its folders' has, the likeliest first.

    That is the one that is written, and then the newest. The first may not exist.
    """
    found = [(named, name) for name in names if (named := _task_in(name))]
    if not found:
        return []
    task = found[0][0][0]
    # A folder speaks of the same agent if it names the same task, or none.
    others = [name for name in names if not (named := _task_in(name)) or named[0].startswith(task)]
    for word in _VARIANTS:
        spoken = re.compile(rf"(?<![a-z]){word}|{task}{word}", re.IGNORECASE)
        if task + word in _TASKS and any(map(spoken.search, others)):
            task += word
    tails = [name[end:] for (other, end), name in found if task.startswith(other)]
    written = next(filter(None, map(_VERSION.search, tails)), None)
    first = [f"{task}-v{int(written[1])}"] if written else []
    return list(dict.fromkeys([*first, *sorted(_versions(task), reverse=True)]))


def _task_in(name: str) -> tuple[str, int] | None:
    """The task, and where its name ends."""
    for task, spelling in _SPELLINGS.items():
        if found := spelling.search(name):
            return task, found.end()
    return None


def register_bundled() -> None:
    """Make Shapline's own example tasks known to Gymnasium."""
    import gymnasium as gym

    for name, (entry_point, steps) in BUNDLED.items():
        if name not in gym.registry:
            gym.register(name, entry_point, max_episode_steps=steps)


def is_registered(name: str) -> bool:
    import gymnasium as gym

    register_bundled()
    return name in gym.registry


def may_be_id(word: str) -> bool:
    """Whether the word on a rule's first line names an environment, and is no ordinary comment."""
    return bool(re.search(r"-v\d+$", word)) or is_registered(word)


def id_in_words(words: str) -> str | None:
    """The one id among some words, in any case, as it is registered or was before it retired.

    ``module:Id`` is Python code, which is never guessed at.
    """
    written = {word.lower() for word in _ID.findall(re.sub("[‐‑–−]", "-", words))}
    if len(written) != 1:
        return None
    import gymnasium as gym

    register_bundled()
    task, _, version = written.pop().rpartition("-v")
    tasks = sorted({name.rpartition("-v")[0] for name in gym.registry})
    found = [f"{known}-v{version}" for known in tasks if known.lower() == task]
    usable = [name for name in found if is_registered(name) or successor(name)]
    return usable[0] if len(usable) == 1 else None


def successor(name: str) -> tuple[str, dict[str, Any]] | None:
    """For a retired id, the nearest version that still runs and the arguments that match it.

    MuJoCo's v2 and v3 become v4, which has the same observations and rewards. v5 changed both.
    """
    task, _, version = name.rpartition("-v")
    if not re.fullmatch(r"[0-9]", version) or not _versions(task):
        return None
    if task in _MUJOCO:
        nearest = min(_versions(task))
        if name >= nearest:
            return None
        return nearest, dict(NO_CONTACT_FORCES) if task == "Ant" else {}
    import gymnasium as gym

    current = [
        spec for spec in gym.registry.values() if (spec.namespace, spec.name) == (None, task)
    ]
    if not current or is_registered(name):
        return None
    newest = max(current, key=lambda spec: spec.version or 0)
    return (newest.id, {}) if int(version) < (newest.version or 0) else None


def up_to_date(spec: EnvSpec) -> EnvSpec:
    """The recipe with the `successor` of its id, if that is retired."""
    newer = successor(spec.name)
    return replace(spec, name=newer[0], kwargs=newer[1] | spec.kwargs) if newer else spec


def _versions(task: str) -> list[str]:
    return [name for name in (*SHAPES, *BUNDLED) if name.rpartition("-")[0] == task]
