"""The formats of agent that open. Each is one module here, and one entry in `READERS`."""

import os

from . import keras, onnx, pytorch, safetensors, sb3, tables
from .reader import Reader, Source

__all__ = ["READERS", "Reader", "Source", "agent_suffixes", "reader_for", "register_reader"]

READERS: dict[str, Reader] = {
    reader.name: reader
    for reader in (
        sb3.READER,
        pytorch.READER,
        safetensors.READER,
        keras.READER,
        onnx.READER,
        tables.READER,
    )
}


def register_reader(reader: Reader) -> None:
    """Add a format, or replace the one of the same name."""
    READERS[reader.name] = reader


def reader_for(path: str | os.PathLike[str]) -> Reader | None:
    """The reader that a file's suffix points to."""
    name = os.fspath(path).lower()
    return next((reader for reader in READERS.values() if name.endswith(reader.suffixes)), None)


def agent_suffixes() -> tuple[str, ...]:
    """Every reader's suffixes, as for a file dialog."""
    return tuple(dict.fromkeys(end for reader in READERS.values() for end in reader.suffixes))
