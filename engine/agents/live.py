"""A Stable-Baselines3 model that is in memory, as in a notebook."""

import io
import os
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import ShaplineError
from .agent import LoadedAgent
from .entries import DiskEntry, unzip
from .network import NetworkAgent
from .normalisation import for_frames
from .readers.sb3 import loaded_model
from .saved_model import read_model
from .side_files import GYMNASIUM_STACK, SB3_STACK, Stack
from .statistics_search import Finding, missing_statistics
from .vecnormalize import parse_statistics, with_statistics


def open_model(model: Any, vec_normalize: Any = None) -> LoadedAgent:
    """A copy of the model's policy as it is now, on raw states.

    ``vec_normalize`` is an object or a file, and defaults to the one that the model's environment
    has. The model goes through its own ``save``, so that the same things are applied, refused and
    warned of as for a file.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        raise ShaplineError(
            f"{type(model).__name__} is not a Stable-Baselines3 model. "
            "Give the algorithm itself, such as PPO(...), and not its policy."
        )
    name, content = type(model).__name__, io.BytesIO()
    model.save(content)
    saved = read_model(unzip(content.getvalue(), f"This {name} model"))
    if vec_normalize is None:
        vec_normalize = model.get_vec_normalize_env()
    is_lost = vec_normalize is None and saved.normalised
    loaded = loaded_model(name, saved, missing_statistics([]) if is_lost else Finding())
    loaded = replace(loaded, stack=_stack_of(model.get_env()))
    if vec_normalize is None:
        return loaded
    if isinstance(vec_normalize, str | os.PathLike):
        return with_statistics(loaded, DiskEntry(Path(vec_normalize)))
    if found := parse_statistics(pickle.dumps(vec_normalize), "normalize").normalisations:
        found = for_frames(found, loaded.task)
        return replace(loaded, agent=loaded.agent.normalised(found, "its VecNormalize"))
    return loaded


def _stack_of(env: Any) -> Stack | None:
    """The wrapper that stacks frames in a model's environments, if they are in this process."""
    while env is not None:
        name, attributes = type(env).__name__, vars(env)
        if name == SB3_STACK:
            return Stack(env.stacked_obs.n_stack, name, True)
        if name == GYMNASIUM_STACK and env.padding_type in ("reset", "zero"):
            return Stack(env.stack_size, name, env.padding_type == "zero")
        env = attributes.get("venv") or attributes.get("env") or attributes.get("envs", [None])[0]
    return None


def agent_from_model(model: Any, vec_normalize: Any = None) -> NetworkAgent:
    """`open_model` without the remarks."""
    agent = open_model(model, vec_normalize).agent
    assert isinstance(agent, NetworkAgent)
    return agent
