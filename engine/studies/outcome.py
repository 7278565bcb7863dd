"""What a finished cell holds, and the folder that keeps one JSON file for each."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from ..core.errors import ShaplineError
from ..core.files import atomic_write, check_writable


@dataclass(frozen=True)
class Point:
    """A candidate rule, with its mean return on validation seeds and that mean's error."""

    terms: int
    mean: float
    error: float
    episodes: int
    agreement: float
    rule: str


@dataclass(frozen=True)
class Outcome:
    """One method on one agent from one seed. The returns are one per report seed."""

    rule: str
    terms: int
    agreement: float
    agreement_on_rule_states: float
    env_steps: int
    agent_returns: tuple[float, ...]
    rule_returns: tuple[float, ...]
    candidates: tuple[Point, ...]
    remarks: tuple[str, ...]
    cpu_seconds: float
    paired: bool = True

    @property
    def mean(self) -> float:
        return fmean(self.rule_returns)


class CellFolder:
    """Outcomes by key, in ``cells`` under a study's output folder. Studies may share it."""

    def __init__(self, output: Path) -> None:
        self._folder = output / "cells"

    def create(self) -> None:
        """Make the folder, and refuse before any work one that cannot be written."""
        make_folder(self._folder)

    def load(self, key: str) -> Outcome | None:
        """None if the cell has not finished, or if its file is damaged."""
        try:
            # Python's own JSON, since a figure may be infinite.
            record = json.loads((self._folder / f"{key}.json").read_bytes())
            outcome = msgspec.convert(record["outcome"], Outcome)
        except (OSError, ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError):
            return None
        is_whole = 0 < len(outcome.agent_returns) == len(outcome.rule_returns)
        return outcome if is_whole and outcome.candidates else None

    def save(self, key: str, recipe: dict[str, Any], outcome: Outcome) -> None:
        """``recipe`` tells a reader of the file what was run."""
        with atomic_write(self._folder / f"{key}.json") as stream:
            stream.write(json.dumps({**recipe, "outcome": asdict(outcome)}, indent=1).encode())

    def discard(self, key: str) -> None:
        (self._folder / f"{key}.json").unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise ShaplineError(f"Cannot make the folder {folder}: {reason}.") from error
    check_writable(folder / ".shapline")
