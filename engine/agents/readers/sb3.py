"""Stable-Baselines3's saved models, zipped or not, with their VecNormalize files."""

from ...environments.catalogue import id_in_name
from ..agent import LoadedAgent
from ..entries import Entry
from ..saved_model import is_model, read_model
from ..vecnormalize import Finding, find_normalisation, with_statistics
from .reader import Reader, Source


def read(source: Source) -> LoadedAgent:
    entry, side = source.entry, source.side
    model = read_model(entry)
    network = model.network
    found = Finding() if source.has_statistics else find_normalisation(entry, model, side)
    notes, warnings = found.notes, found.warnings
    if network.normalisations:
        notes += ("The normalisation inside its features extractor is applied.",)
    if (starts := network.task.first_actions).any() and side.folder is not entry:
        warnings += (
            f"The actions are numbered from {', '.join(str(int(start)) for start in starts)}, "
            "as the agent's action space says. "
            "Stable-Baselines3 itself numbers them from 0, so check the agent's score.",
        )
    loaded = LoadedAgent(_name(entry, network.algorithm), network, None, notes, warnings)
    return with_statistics(loaded, found.file) if found.file else loaded


def _name(entry: Entry, algorithm: str) -> str:
    """The RL Zoo names every algorithm's file after the environment alone."""
    stem = entry.stem
    return f"{algorithm.lower().replace('-', '')}-{stem}" if id_in_name(stem) == stem else stem


READER = Reader("Stable-Baselines3", (".zip",), read, holds=is_model)
