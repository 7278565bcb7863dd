"""Which files a result came from, by their contents."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

Fingerprints = tuple[tuple[str, str], ...]
"""Each file's name and its SHA-256."""


def fingerprints(paths: Iterable[Path]) -> Fingerprints:
    """Of those that are files and can be read. A pipe is left alone, since reading empties it."""
    found = []
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), path.open("rb") as stream:
            found.append((path.name, hashlib.file_digest(stream, "sha256").hexdigest()))
    return tuple(dict.fromkeys(found))
