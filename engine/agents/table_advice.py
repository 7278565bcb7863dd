"""Why a table cannot act by itself, with the lines that make it a function."""

from pathlib import Path

from ..core.errors import ShaplineError
from .entries import DiskEntry
from .wrapping import cannot_open

_BINNED = """\
edges = [np.linspace(-1.2, 0.6, 19), ...]  # Yours, for each feature.
def act(states):
    cells = zip(*(np.digitize(x, e) for x, e in zip(states.T, edges)))
    return [np.argmax(table[cell]) for cell in cells]"""
_LINEAR = """\
def act(states):
    return states @ table  # Or table.T: a score for each action."""
_INDEXED = """\
def act(states):  # A Discrete state comes one-hot. For a Tuple, loop over zip(*states).
    return [np.argmax(table[state]) for state in states.argmax(axis=1)]"""


def continuous_refusal(path: str, summary: str, reason: str, linear: bool = False) -> ShaplineError:
    holds = f"holds {summary}, and {reason}"
    if linear:
        return _refusal(path, f"{holds}. It may be the weights of a linear policy", _LINEAR)
    return _refusal(path, f"{holds}. A table over bins does not hold their edges", _BINNED)


def layout_refusal(path: str, summary: str, reason: str) -> ShaplineError:
    holds = f"holds {summary}; {reason}. Give its own environment with --env"
    return _refusal(path, f"{holds}, or else say how it is indexed", _INDEXED)


def _refusal(path: str, holds: str, function: str) -> ShaplineError:
    match path.lower().rpartition(".")[2]:
        case "csv" | "tsv":
            loading = 'np.loadtxt(PATH, delimiter=",")  # Reshape it as it was.'
        case "npz":
            loading = "next(iter(np.load(PATH).values()))"
        case _:  # np.load reads a pickle too, and [()] takes a dict out of its array.
            loading = "np.asarray(np.load(PATH, allow_pickle=True))[()]  # If you trust it."
    lines = ["import numpy as np", f"table = {loading}", function]
    return cannot_open(DiskEntry(Path(path)), holds, lines)
