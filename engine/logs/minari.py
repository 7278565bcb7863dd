"""Minari's HDF5 data sets, which name their own spaces. Minari itself is not needed."""

import importlib.util
import json
import math
import re
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from gymnasium import spaces

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError, missing_extra
from ..core.limits import MAX_LOG_BYTES, MAX_SIDE_FILE_BYTES, check_size
from ..core.reading import is_plain_dataset, read_bytes
from ..core.tables.table import Table
from ..core.workers import WorkerPool
from ..environments.catalogue import is_registered
from ..environments.names import with_names_of_id
from ..environments.spaces import codec_of
from ..tasks.codec import Part
from ..tasks.naming import check_size as check_shape
from ..tasks.naming import task_of
from ..tasks.task import Task
from .recording import Recording, check_rows


def read_minari(path: Path, name: str) -> Recording:
    """``path`` is the HDF5 file. Its columns are the features, the outputs and ``episode``."""
    if not importlib.util.find_spec("h5py"):
        raise missing_extra("A Minari data set", "minari")
    with WorkerPool(1) as pool:  # HDF5's library may crash on a damaged file.
        task, environment, rows, lengths = pool.call(_read, path, name)
    columns = (*rows, np.repeat(np.arange(len(lengths)), lengths))
    table = Table(
        (*task.feature_names, *task.output_names, "episode"),
        [pa.chunked_array([column]) for column in columns],
        np.arange(1, sum(lengths) + 1),
    )
    return replace(Recording.of(name, table), task=task, environment=environment)


def _read(path: Path, name: str) -> tuple[Task, str, Array, list[int]]:
    """The task, its environment's id, a row (t,) for each column, and the episodes' lengths."""
    import h5py

    try:
        # Given a stream, the library follows no link to another file.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            about, beside = dict(file.attrs), path.with_name("metadata.json")
            if beside.is_file():  # Before Minari 0.5, the file's own attributes had this.
                about = json.loads(read_bytes(beside, MAX_SIDE_FILE_BYTES))
            task, environment = _task(about, name)
            numbers = sorted(int(key[8:]) for key in file if re.fullmatch("episode_[0-9]+", key))
            episodes = [file[f"episode_{number}"] for number in numbers]
            lengths = [len(_dataset(each["actions"], task.action.parts[0])) for each in episodes]
            check_rows(name, sum(lengths))
            width = task.observation.width + task.action.width
            check_size(f"{name}, unpacked,", 8 * width * sum(lengths), MAX_LOG_BYTES)
            rows, start = np.empty((width, sum(lengths))), 0
            for episode, length in zip(episodes, lengths, strict=True):
                rows[:, start : start + length] = _steps(episode, task, length).T
                start += length
                heartbeat()
            return task, environment, rows, lengths
    except ShaplineError:
        raise
    except Exception as error:  # h5py maps the library's errors to a dozen of Python's.
        message = f"{name} is damaged, or is not a Minari data set in HDF5."
        raise ShaplineError(message, repr(error)) from error


def _steps(episode: Any, task: Task, length: int) -> Array:
    """An episode has one more observation than it has actions."""
    blocks = [
        _dataset(episode[key], part)[:length].reshape(length, part.size)
        for key, codec in (("observations", task.observation), ("actions", task.action))
        for part in codec.parts
    ]
    return np.hstack(blocks)


def _dataset(group: Any, part: Part) -> Any:
    for key in part.path:
        group = group[key if isinstance(key, str) else f"_index_{key}"]
    if not is_plain_dataset(group) or math.prod(group.shape[1:]) != part.size:
        raise ValueError(f"{group.name} is not as its space says")
    return group


def _task(about: dict[str, Any], name: str) -> tuple[Task, str]:
    if not (about.get("observation_space") and about.get("action_space")):
        raise ShaplineError(
            f"{name} does not name its spaces. A Minari data set has them in metadata.json, "
            "beside main_data.hdf5."
        )
    observation, action = (
        codec_of(_space(json.loads(about[f"{role}_space"]), role, name), role, name)
        for role in ("observation", "action")
    )
    task = task_of(observation, action, name)
    environment = str(json.loads(about.get("env_spec") or "{}").get("id", ""))
    if ":" in environment or not is_registered(environment):
        return task, ""
    return with_names_of_id(task, environment), environment


def _space(stored: dict[str, Any], role: str, name: str) -> spaces.Space[Any]:
    match stored["type"]:
        case "Box":
            check_shape(stored["shape"], role, name)
            low, high = (np.array(stored[end], stored["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, stored["shape"], stored["dtype"])
        case "Discrete":
            return spaces.Discrete(stored["n"], start=stored["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(stored["nvec"], stored["dtype"], start=stored.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(stored["n"])
        case "Tuple":
            return spaces.Tuple(_space(inner, role, name) for inner in stored["subspaces"])
        case "Dict":
            inner = stored["subspaces"].items()
            return spaces.Dict(OrderedDict((key, _space(own, role, name)) for key, own in inner))
    raise ShaplineError(
        f"The {role} of {name} has a {stored['type']} space, and no rule can be written over that."
    )
