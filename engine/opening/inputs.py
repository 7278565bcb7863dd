"""The files that a policy came from, which nothing may overwrite."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..core.user_code import split_reference
from .request import Request


def input_files(request: Request | None, code: Iterable[str] = ()) -> tuple[Path, ...]:
    """The source, its side files, and the files of the Python that it or ``code`` names."""
    names, files = list(code), []
    if request:
        names += [request.source, *([request.environment.name] if request.environment else [])]
        files += _with_side_files(request.path) if request.source else []
        files += [request.normalize] if request.normalize else []
    files += [reference[0] for reference in map(split_reference, names) if reference]
    return tuple(dict.fromkeys(file.absolute() for file in files))


def _with_side_files(path: Path) -> list[Path]:
    files = [path, Path(f"{path}.zip")]
    stem = os.path.splitext(path)[0]  # noqa: PTH122 - Path.with_suffix raises on "."
    # The RL Zoo keeps side files in a folder with the agent's name.
    folder = path if os.path.isdir(path) else Path(stem)  # noqa: PTH112
    if os.path.isdir(folder):  # noqa: PTH112 - Path's raises on a name that is too long
        for suffix in ("zip", "onnx", "pkl", "yml", "yaml"):
            files += [*folder.glob(f"*.{suffix}"), *folder.glob(f"*/*.{suffix}")]
    if os.path.isdir(folder.parent):  # noqa: PTH112
        files += [file for suffix in ("pkl", "yml") for file in folder.parent.glob(f"*.{suffix}")]
    return files
