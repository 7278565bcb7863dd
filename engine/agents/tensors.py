"""Reading a file of torch tensors, in the zip format or the older stream, without torch."""

import io
import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.limits import MAX_SIDE_FILE_BYTES, MAX_UNPACKED_BYTES
from .entries import unzip
from .pickles import Pickled, read_pickle, reading

_STREAM_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "FloatStorage": "f4",
    "DoubleStorage": "f8",
    "HalfStorage": "f2",
    "BFloat16Storage": "u2",
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ShortStorage": "i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "u1",
}


def read_tensors(content: bytes, name: str) -> dict[str, Array]:
    """A state dict as read-only arrays, whatever device it was saved from."""
    with reading(name):
        read = _read_zip if content.startswith(b"PK") else _read_stream
        records, storages, byte_order = read(content, name)
        return {
            # torch.compile wraps a module, and so adds to its tensors' names.
            key.replace("_orig_mod.", ""): _tensor(record, storages, byte_order)
            for key, record in records.items()
        }


def _read_zip(content: bytes, name: str) -> tuple[dict[str, Pickled], dict[str, bytes], str]:
    (folder,) = unzip(content, name).children.values()
    files = folder.children
    records = _records(read_pickle(io.BytesIO(files["data.pkl"].read(MAX_SIDE_FILE_BYTES))))
    storages = {key: file.read(MAX_UNPACKED_BYTES) for key, file in files["data"].children.items()}
    big_endian = "byteorder" in files and files["byteorder"].read(16) == b"big"
    return records, storages, ">" if big_endian else "<"


def _read_stream(content: bytes, name: str) -> tuple[dict[str, Pickled], dict[str, bytes], str]:
    stream = io.BytesIO(content)
    if read_pickle(stream) != _STREAM_MAGIC:
        raise ValueError(f"{name} is not a torch file")
    _version, _system, state, keys = (read_pickle(stream) for _ in range(4))
    records = _records(state)
    kinds = {key: kind for kind, key in map(_storage_of, records.values())}
    storages = {}
    for key in map(_text, keys):
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = stream.read(count * np.dtype(_DTYPES[kinds[key]]).itemsize)
    return records, storages, "<"


def _records(state: Any) -> dict[str, Pickled]:
    items = state.items if isinstance(state, Pickled) else state
    if not items:
        raise ValueError("there are no tensors")
    return {
        key: record.arguments[0] if record.short_name == "_rebuild_parameter" else record
        for key, record in items.items()
    }


def _storage_of(record: Pickled) -> tuple[str, str]:
    if record.short_name not in ("_rebuild_tensor", "_rebuild_tensor_v2"):
        raise ValueError(f"{record.name} is not a tensor")
    _, kind, key, *_ = record.arguments[0].arguments
    return kind.short_name, _text(key)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("a storage has no name")
    return value


def _tensor(record: Pickled, storages: dict[str, bytes], byte_order: str) -> Array:
    kind, key = _storage_of(record)
    _, offset, shape, strides, *_ = record.arguments
    storage = np.frombuffer(storages[key], byte_order + _DTYPES[kind])
    if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in (offset, *shape, *strides)):
        raise ValueError("a tensor has no valid shape")
    last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    if math.prod(shape) > len(storage) or (all(shape) and last >= len(storage)):
        raise ValueError("a tensor reaches outside its storage")
    steps = [stride * storage.itemsize for stride in strides]
    tensor = np.lib.stride_tricks.as_strided(storage[offset:], shape, steps, writeable=False)
    if kind == "BFloat16Storage":  # The upper half of a float32.
        return (tensor.astype(np.uint32) << 16).view(np.float32)
    return tensor
