"""Reading normalisation statistics, and putting an agent behind them."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import MAX_SIDE_FILE_BYTES
from .agent import LoadedAgent
from .entries import Entry, refuse_placeholder
from .moments import read_moments
from .normalisation import WHOLE, Normalisation, Normalisations, for_frames
from .pickles import Pickled, read_pickle, reading, to_array
from .spaces import by_key, rows_by_key


@dataclass(frozen=True, eq=False)
class Statistics:
    """``normalisations`` is empty if only rewards were normalised.

    ``last_states`` are raw, (e, size) by key.
    """

    normalisations: Normalisations
    last_states: dict[str, Array]


def parse_statistics(content: bytes, name: str) -> Statistics:
    """What ``VecNormalize.save`` wrote, or a plain mean and variance."""
    refuse_placeholder(name, content)
    with reading(name), np.errstate(all="ignore"):
        saved = read_pickle(io.BytesIO(content)) if content.startswith(b"\x80") else None
        state = saved.state if isinstance(saved, Pickled) else None
        if not isinstance(state, dict) or "norm_obs" not in state:
            return Statistics({WHOLE: read_moments(content, name)}, {})
        if not state["norm_obs"]:
            return Statistics({}, {})
        moments = state["obs_rms"]
        if isinstance(moments, dict):
            moments = {key: moments[key] for key in state.get("norm_obs_keys") or moments}
        normalisations = {
            key: Normalisation(
                to_array(running.state["mean"]).ravel(),
                np.sqrt(to_array(running.state["var"]).ravel() + to_array(state["epsilon"])),
                to_array(state["clip_obs"]).item(),
            )
            for key, running in by_key(moments).items()
        }
    with suppress(ShaplineError), reading(name):
        return Statistics(normalisations, rows_by_key(state["old_obs"]))
    return Statistics(normalisations, {})


def with_statistics(loaded: LoadedAgent, file: Entry) -> LoadedAgent:
    """The agent behind statistics that are known to be its own. They must fit."""
    agent, note = loaded.agent, f"{file.name} normalises only rewards, so states are used raw."
    if found := parse_statistics(file.read(MAX_SIDE_FILE_BYTES), file.name).normalisations:
        found = for_frames(found, agent.task)
        agent, note = agent.normalised(found, file.name), f"States are normalised with {file.name}."
        if any(each.per_frame for each in found.values()):
            note += " It has the statistics of one frame, which are used for each of a stack."
    return replace(loaded, agent=agent, notes=(note, *loaded.notes))
