"""A project on disk: a zip of ``project.json`` and ``arrays/N.npy``. It holds no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.files import atomic_write, locked
from ..core.limits import MAX_PROJECT_BYTES, MAX_PROJECT_JSON_BYTES
from ..core.log import shapline_version
from ..core.reading import decode_array, read_bytes
from ..tasks.stored import StoredTask
from .code_paths import code_paths, with_code_found
from .migration import from_version_1
from .project import SUFFIX, Project
from .records import Arrays, Damaged, RecordReader, RecordWriter, checked, schema
from .validation import validate

FORMAT = "shapline-project"
VERSION = 2

_INDEX = "project.json"
# What zipfile raises for a damaged archive. RuntimeError includes "encrypted" and "not supported".
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)


class _Header(msgspec.Struct):
    """What every version of the format has."""

    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]
    written_by: str = ""


class _Index(msgspec.Struct):
    tasks: tuple[StoredTask, ...]
    project: schema(Project)  # type: ignore[valid-type]
    code_paths: dict[str, str] = {}


def is_project(path: Path) -> bool:
    """Whether a file is meant as a project, by its suffix or else by what it holds."""
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with zipfile.ZipFile(path) as archive:
            return _INDEX in archive.namelist()
    except (OSError, *_ZIP_FAULTS):
        return False


def save_project(project: Project, path: Path) -> None:
    """Write the project. Whatever goes wrong, an earlier file at ``path`` stays whole."""
    with locked(path):
        _write(project, path)


def update_project(path: Path, change: Callable[[Project], Project]) -> Project:
    """Read a project, change it and write it, with no other process's write in between."""
    with locked(path):
        project = load_project(path)
        if (changed := change(project)) is not project:
            _write(changed, path)
    return changed


def _write(project: Project, path: Path) -> None:
    # A file that could not be opened again must not replace one that can.
    try:
        validate(project)
    except Damaged as damage:
        raise ShaplineError(f"Cannot write {path}: {damage}.") from damage
    writer = RecordWriter()
    record = writer.write(project)
    index = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": shapline_version(),
        "tasks": [msgspec.to_builtins(StoredTask.of(task)) for task in writer.tasks],
        "project": record,
        "code_paths": code_paths(project.loaded, path.parent),
    }
    members = {_INDEX: json.dumps(index, indent=1).encode()}
    for number, array in enumerate(writer.arrays):
        content = io.BytesIO()
        np.save(content, array, allow_pickle=False)
        members[_array_name(number)] = content.getvalue()
    if excess := _excess(sum(map(len, members.values())), len(members[_INDEX])):
        raise ShaplineError(f"Cannot write {path}: it {excess}. Remove a result and save again.")
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, member in members.items():
            # ZipInfo has a fixed date, so that the same project gives the same bytes.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED, compresslevel=1)


def load_project(path: Path) -> Project:
    """Read and check a project. Nothing that it names is run: see `named_code`."""
    content = read_bytes(path, MAX_PROJECT_BYTES)
    try:
        with _open_zip(content) as archive:
            stored, version = _read_index(path, archive)
            arrays = Arrays(partial(_read_array, archive))
            try:
                index = checked(from_version_1(stored, arrays) if version == 1 else stored, _Index)
                reader = RecordReader([task.task() for task in index.tasks], arrays)
                project: Project = reader.read(index.project, "project")
            except ShaplineError as error:
                raise Damaged(str(error).rstrip(".")) from error
        validate(project)
    except Damaged as damage:
        raise ShaplineError(
            f"{path} is damaged, or is not a Shapline project: {damage}. Open another copy of it."
        ) from damage
    return replace(project, loaded=with_code_found(project.loaded, path.parent, index.code_paths))


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _excess(unpacked: int, index: int) -> str:
    if unpacked > MAX_PROJECT_BYTES:
        return f"unpacks to {unpacked:,} bytes, and the limit is {MAX_PROJECT_BYTES:,}"
    if index > MAX_PROJECT_JSON_BYTES:
        return f"has {index:,} bytes of JSON, and the limit is {MAX_PROJECT_JSON_BYTES:,}"
    return ""


def _open_zip(content: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except _ZIP_FAULTS as error:
        raise Damaged("it is not a whole zip file" if content else "it is empty") from error


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        entry = archive.getinfo(name)
        # zipfile does not bound what the other methods unpack.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damaged(f"{name} is compressed by an unusual method")
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except KeyError:
        raise Damaged(f"it has no {name}") from None
    except _ZIP_FAULTS as error:
        raise Damaged(f"{name} cannot be unpacked") from error


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    name = _array_name(number)
    try:
        return decode_array(_read_member(archive, name))
    except ValueError as error:
        raise Damaged(f"{name} is no array: {error}") from error


def _read_index(path: Path, archive: zipfile.ZipFile) -> tuple[dict[str, Any], int]:
    """The project's JSON, and the version of its format."""
    entries = archive.infolist()
    index_size = sum(entry.file_size for entry in entries if entry.filename == _INDEX)
    if excess := _excess(sum(entry.file_size for entry in entries), index_size):
        raise ShaplineError(f"{path} {excess}.")
    try:
        index = json.loads(_read_member(archive, _INDEX))
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{_INDEX} is not JSON") from error
    if not isinstance(index, dict) or index.get("format") != FORMAT:
        raise Damaged(f"{_INDEX} belongs to another program")
    header = checked(index, _Header)
    if header.version > VERSION:
        raise ShaplineError(
            f"{path} is from a newer Shapline ({header.written_by[:40]!r}): its format is "
            f"version {header.version}, and this one reads up to {VERSION}. Upgrade Shapline."
        )
    return index, header.version
