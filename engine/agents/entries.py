"""Files and folders, on disk or inside a zip, seen the same way and read within limits."""

import io
import itertools
import lzma
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ..core import limits
from ..core.errors import ShaplineError

_MAX_LISTED = 50_000
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


class Entry(ABC):
    """A file or a folder. ``children`` leaves out hidden files and macOS's additions."""

    name: str

    @property
    @abstractmethod
    def parent(self) -> "Entry | None": ...

    @property
    @abstractmethod
    def children(self) -> dict[str, "Entry"]: ...

    @abstractmethod
    def read(self, limit: int) -> bytes:
        """The content, if it is at most ``limit`` bytes."""

    @property
    def stem(self) -> str:
        """The name without its suffix. A folder's has none, whatever dots it holds."""
        stem, _, suffix = self.name.rpartition(".")
        return stem if stem and (suffix.lower() == "zip" or not self.children) else self.name

    def files(self, *suffixes: str) -> list["Entry"]:
        return [child for name, child in self.children.items() if name.lower().endswith(suffixes)]

    def folders(self) -> list["Entry"]:
        return [child for child in self.children.values() if child.children]


class DiskEntry(Entry):
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 - Hugging Face's cache holds links
        self.name = self.path.name

    @cached_property
    def parent(self) -> Entry | None:
        return DiskEntry(self.path.parent) if self.name else None

    @cached_property
    def children(self) -> dict[str, Entry]:
        try:
            with os.scandir(self.path) as listing:
                names = sorted(item.name for item in itertools.islice(listing, _MAX_LISTED))
        except (OSError, ValueError):
            return {}
        return {name: DiskEntry(self.path / name) for name in names if not _is_hidden(name)}

    def read(self, limit: int) -> bytes:
        try:
            if not self.path.is_file():  # Reading a pipe or a device may never end.
                problem = "is not a file" if self.path.exists() else "does not exist"
                raise ShaplineError(f"{self.path} {problem}. Check the path.")
            limits.check_size(self.name, self.path.stat().st_size, limit)
            return self.path.read_bytes()
        except OSError as error:
            raise ShaplineError(f"Cannot read {self.path}: {error.strerror or error}.") from error


class _ZipEntry(Entry):
    def __init__(self, name: str, parent: Entry | None, archive: zipfile.ZipFile) -> None:
        self.name = name
        self.member: zipfile.ZipInfo | None = None
        self.is_root = not isinstance(parent, _ZipEntry) or parent._archive is not archive
        self._parent = parent
        self._archive: zipfile.ZipFile = archive
        self._children: dict[str, Entry] = {}

    @property
    def parent(self) -> Entry | None:
        outer = self._parent
        # A zip of one thing only wraps it: its side files are those beside the zip.
        if isinstance(outer, _ZipEntry) and outer.is_root and len(outer.children) == 1:
            return outer.parent
        return outer

    @property
    def children(self) -> dict[str, Entry]:
        return self._children

    def child(self, name: str) -> "_ZipEntry":
        child = self._children.setdefault(name, _ZipEntry(name, self, self._archive))
        assert isinstance(child, _ZipEntry)
        return child

    def read(self, limit: int) -> bytes:
        if self.member is None:
            raise ShaplineError(f"{self.name} in {self._archive.filename} is not a file.")
        what = f"{self.name} in {self._archive.filename}"
        limits.check_size(what, self.member.file_size, limit)
        if self.member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile cannot bound the memory that the other methods take.
            raise ShaplineError(f"{what} has an unusual compression. Unzip it, and open that.")
        with _unzipping(str(self._archive.filename)), self._archive.open(self.member) as stream:
            # Asking for the stated size stops a member that lies about it.
            return stream.read(self.member.file_size + 1)


def unzip(content: bytes, name: str, parent: Entry | None = None) -> Entry:
    """The folder that a zip holds. Nothing is written to disk."""
    with _unzipping(name):
        archive = zipfile.ZipFile(io.BytesIO(content))
        # In a zip that is cut short, zipfile finds the end of one that is stored inside it.
        starts = [member.header_offset for member in archive.infolist()]
        if content.startswith(b"PK\3\4") and min(starts, default=0) > 0:
            raise zipfile.BadZipFile("its list of members is missing")
    archive.filename = name
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    if len(members) > limits.MAX_ZIP_MEMBERS:
        raise ShaplineError(
            f"{name} holds {len(members):,} files, over the limit of {limits.MAX_ZIP_MEMBERS:,}. "
            "Unzip it, and open the agent inside."
        )
    unpacked = sum(member.file_size for member in members)
    limits.check_size(f"{name}, unpacked,", unpacked, limits.MAX_UNPACKED_BYTES)
    root = _ZipEntry(name, parent, archive)
    for member in members:
        parts = [part for part in member.filename.replace("\\", "/").split("/") if part.strip(".")]
        if 0 < len(parts) < 32 and not any(map(_is_hidden, parts)):
            entry = root
            for part in parts:
                entry = entry.child(part)
            entry.member = member
    return root


def refuse_placeholder(name: str, content: bytes) -> None:
    """Name what a failed download leaves in a file's place."""
    if not content:
        raise ShaplineError(f"{name} is empty. Copy or download it again.")
    if content.startswith(b"version https://git-lfs"):
        raise ShaplineError(f"{name} is a Git LFS pointer, not the file. Run: git lfs pull")
    if content[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise ShaplineError(f"{name} is a web page, not the file. Download the raw file.")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


@contextmanager
def _unzipping(name: str) -> Iterator[None]:
    try:
        yield
    except (*_BAD_ZIP, OverflowError, RuntimeError) as error:
        if "encrypted" in str(error):
            raise ShaplineError(f"{name} has a password. Unzip it, and open that.") from error
        raise ShaplineError(
            f"{name} is a damaged or incomplete zip. Copy or download it again.", str(error)
        ) from error
