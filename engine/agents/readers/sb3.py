"""Stable-Baselines3's saved models and policies, zipped or not, with their VecNormalize files."""

from dataclasses import replace
from typing import Any

from ...environments.catalogue import id_in_name
from ...environments.numbering import numbered_from_zero
from ..agent import LoadedAgent
from ..saved_model import SavedModel, is_model, read_model
from ..saved_policy import read_saved_policy
from ..statistics_search import Finding, find_normalisation
from ..vecnormalize import with_statistics
from .reader import Reader, Source


def read(source: Source) -> LoadedAgent:
    return _with_side_files(read_model(source.entry), source)


def read_policy(source: Source, saved: dict[str, Any]) -> LoadedAgent:
    """For a torch file whose content `is_saved_policy`."""
    return _with_side_files(read_saved_policy(saved, source.entry.name), source)


def _with_side_files(model: SavedModel, source: Source) -> LoadedAgent:
    entry, side = source.entry, source.side
    found = Finding() if source.has_statistics else find_normalisation(entry, model, side)
    name, algorithm = entry.stem, model.network.algorithm
    if id_in_name(name) == name:  # The RL Zoo names every algorithm's file after the task alone.
        name = f"{algorithm.lower().replace('-', '')}-{name}"
    if not side.is_own:
        return loaded_model(name, model, found)
    # Shapline trained it, behind wrappers that its record describes.
    network = replace(model.network, from_zero=side.from_zero)
    return _remarked(name, replace(model, network=network), found)


def loaded_model(name: str, model: SavedModel, found: Finding) -> LoadedAgent:
    """The agent as Stable-Baselines3 itself would run it, with what is left in doubt."""
    network, doubts = model.network, (*found.doubts, *model.traces.doubts)
    warnings = (*model.warnings, *(doubt.warning for doubt in model.traces.doubts))
    if (starts := network.task.first_actions).any():
        network = replace(network, task=numbered_from_zero(network.task), from_zero=True)
        warnings += (
            f"Its action space starts at {', '.join(str(int(start)) for start in starts)}, but "
            "Stable-Baselines3 sends actions numbered from 0. The agent is run in that way, and "
            "its rules are numbered so too.",
        )
    if any(any(p.low) for p in network.task.observation.parts if p.kind.endswith("Discrete")):
        warnings += (
            "Its observation has a category that does not start at 0, which Stable-Baselines3 "
            "does not support. The lowest value is taken as the network's first input.",
        )
    loaded = _remarked(name, replace(model, network=network, warnings=warnings), found)
    return replace(loaded, traces=replace(model.traces, doubts=doubts))


def _remarked(name: str, model: SavedModel, found: Finding) -> LoadedAgent:
    network, notes = model.network, found.notes
    if network.normalisations:
        notes += ("The normalisation inside its features extractor is applied.",)
    if network.task.masked:
        notes += ("It was trained with action masks, and needs its environment's action_masks.",)
    loaded = LoadedAgent(name, network, None, notes, (*found.warnings, *model.warnings))
    return with_statistics(loaded, found.file) if found.file else loaded


READER = Reader("Stable-Baselines3", (".zip",), read, holds=is_model)
