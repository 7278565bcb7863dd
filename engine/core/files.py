"""Writing files so that a crash or a full disk leaves the old one whole."""

import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import ShaplineError

_RETRY_SECONDS = (0.05, 0.1, 0.3)
_LOCK_SECONDS = 60  # The largest project is read and written in a small part of this.


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before long work starts, a path that cannot be written or is one of the inputs."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise ShaplineError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise ShaplineError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise ShaplineError(f"Cannot write {path}: its folder is read-only.")
    for source in inputs:
        with suppress(OSError):
            if path.samefile(source):
                raise ShaplineError(f"{path} is an input of this command. Choose another name.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make other processes that lock ``path`` wait. A lock whose process has died is broken."""
    from filelock import SoftFileLock, Timeout

    check_writable(path)
    with ExitStack() as held:
        try:
            if path.is_file() or not path.exists():  # A device or a pipe has nothing to lose.
                target = path.resolve()
                name = f".shapline-{zlib.crc32(os.fsencode(target.name.casefold())):08x}.lock"
                # The system's own kind of lock would leave its file in the user's folder.
                held.enter_context(SoftFileLock(target.with_name(name), _LOCK_SECONDS))
        except Timeout as error:
            raise ShaplineError(
                f"Cannot write {path}: another Shapline is writing it. If none is running, "
                f"delete {error.lock_file}."
            ) from error
        except OSError as error:
            raise ShaplineError(f"Cannot write {path}: {error.strerror or error}.") from error
        yield


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of ``path`` only once it is complete and on disk."""
    check_writable(path)
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, must not be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()  # Write through a link, and keep it.
        draft = target.with_name(f".shapline-{uuid.uuid4().hex[:12]}.part")
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            with suppress(OSError):
                shutil.copymode(target, draft)
            _replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        denied = isinstance(error, PermissionError)
        advice = " If another program has it open, close it there." if denied else ""
        raise ShaplineError(f"Cannot write {path}: {error.strerror or error}.{advice}") from error


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while either file is open, as it briefly is in a virus scanner."""
    for pause in _RETRY_SECONDS:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)
