"""Reading what torch saves, in the zip format or the older stream, without torch."""

import io
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.limits import MAX_UNPACKED_BYTES, MEGABYTE, check_weights
from .entries import Entry, unzip
from .pickles import Pickled, read_pickle, reading

_MAX_PICKLE_BYTES = 128 * MEGABYTE  # A checkpoint may hold numpy's arrays too.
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
_WRAPPERS = ("_rebuild_parameter", "_rebuild_parameter_with_state")


class StateDict(dict[Any, Any]):
    """An OrderedDict. ``modules`` has the path of every module, with tensors or none, if stored."""

    modules: tuple[str, ...] = ()


def is_stream(content: bytes) -> bool:
    """Whether it starts as torch's older format does, in any protocol of pickle."""
    return content[:1] == b"\x80" and _STREAM_MAGIC.to_bytes(10, "little") in content[:32]


def read_tensors(content: bytes, name: str) -> dict[str, Array]:
    """A state dict as read-only arrays, whatever device it was saved from."""
    with reading(name):
        state = read_torch(content, name)
        if not state or not all(isinstance(value, np.ndarray) for value in state.values()):
            raise ValueError("this is no state dict")
        # torch.compile wraps a module, and so adds to its tensors' names.
        return {key.replace("_orig_mod.", ""): tensor for key, tensor in state.items()}


def read_torch(content: bytes, name: str) -> Any:
    """What torch.save or pickle.dump was given. Tensors are arrays, other objects `Pickled`."""
    with reading(name):
        if content.startswith(b"PK"):
            return read_record(archive_folder(content, name), "data", name)
        stream = io.BytesIO(content)
        if is_stream(content):
            top, storages = _read_stream(stream)
            return _Decoder(name, storages.__getitem__).decoded(top)
        storages = {}
        return _Decoder(name, storages.__getitem__).decoded(read_pickle(stream))


def archive_folder(content: bytes, name: str) -> Entry:
    """The one folder in torch's zip. Call it inside `reading`."""
    (folder,) = unzip(content, name).children.values()
    return folder


def read_record(folder: Entry, record: str, name: str) -> Any:
    """A pickle of the zip, with its tensors. Call it inside `reading`."""
    files = folder.children
    top = read_pickle(io.BytesIO(files[f"{record}.pkl"].read(_MAX_PICKLE_BYTES)), any_keys=True)
    big_endian = "byteorder" in files and files["byteorder"].read(16) == b"big"

    def storage(key: str) -> bytes:
        return files[record].children[key].read(MAX_UNPACKED_BYTES)

    return _Decoder(name, storage, ">" if big_endian else "<").decoded(top)


def from_bfloat16(bits: Array) -> Array:
    """Each is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _read_stream(stream: io.BytesIO) -> tuple[Any, dict[str, bytes]]:
    _magic, _version, _system, top, keys = (read_pickle(stream, any_keys=True) for _ in range(5))
    kinds = {key: kind for kind, key in map(_storage_of, _storage_records(top))}
    storages = {}
    for key in map(_text, keys):
        size = int.from_bytes(stream.read(8), "little") * np.dtype(_DTYPES[kinds[key]]).itemsize
        storages[key] = stream.read(size)
        if len(storages[key]) < size:
            raise ValueError("the file is cut off")
    return top, storages


def _storage_records(top: Any) -> Iterator[Pickled]:
    pending, seen = [top], set()
    while pending:
        value = pending.pop()
        if not isinstance(value, Pickled | dict | list | tuple) or id(value) in seen:
            continue
        seen.add(id(value))
        if not isinstance(value, Pickled):
            pending += value.values() if isinstance(value, dict) else value
        elif value.name == "persistent":
            yield value
        else:
            pending += value.arguments, value.state, value.items


def _storage_of(record: Pickled) -> tuple[str, str]:
    _, kind, key, *_ = record.arguments
    return kind.short_name, _text(key)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("a storage has no name")
    return value


class _Decoder:
    """Puts arrays in the place of the records of tensors. What was shared stays shared."""

    def __init__(self, name: str, storage: Callable[[str], bytes], byte_order: str = "<") -> None:
        self._name, self._read, self._byte_order = name, storage, byte_order
        self._done: dict[int, tuple[Any, Any]] = {}
        self._storages: dict[str, bytes] = {}
        self._weights = 0

    def decoded(self, value: Any) -> Any:
        if not isinstance(value, Pickled | dict | list | tuple):
            return value
        if id(value) not in self._done:
            # An object that refers to itself finds its record, which is filled in place.
            self._done[id(value)] = value, value if isinstance(value, Pickled) else None
            self._done[id(value)] = value, self._decode(value)
        return self._done[id(value)][1]

    def _decode(self, value: Any) -> Any:
        if isinstance(value, dict):
            pairs = ((k if isinstance(k, str) else k.arguments[0], v) for k, v in value.items())
            return {key: self.decoded(item) for key, item in pairs if isinstance(key, str | int)}
        if not isinstance(value, Pickled):
            return type(value)(map(self.decoded, value))
        if value.short_name in _WRAPPERS:
            return self.decoded(value.arguments[0])
        if value.short_name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return self._tensor(*value.arguments[:4])
        if value.name == "collections.OrderedDict":
            # Python 2 gave the items as an argument.
            given = [pair for items in value.arguments for pair in items if type(pair[0]) is str]
            state = StateDict(self._decode(dict(given) | value.items))
            metadata = value.state.get("_metadata") if isinstance(value.state, dict) else None
            modules = metadata.items if isinstance(metadata, Pickled) else metadata or ()
            state.modules = tuple(path for path in modules if isinstance(path, str))
            return state
        value.arguments, value.state, value.items = map(
            self.decoded, (value.arguments, value.state, value.items)
        )
        return value

    def _storage(self, record: Pickled) -> tuple[str, bytes]:
        if record.short_name == "_load_from_bytes":  # pickle.dump nests a stream for each storage.
            (content,) = record.arguments
            if isinstance(content, Pickled):  # Protocol 2 writes bytes as a call of codecs.encode.
                content = content.arguments[0].encode("latin-1")
            self._count(len(content) // 8)
            inner, storages = _read_stream(io.BytesIO(content))
            kind, key = _storage_of(inner)
            return kind, storages[key]
        kind, key = _storage_of(record)
        if key not in self._storages:
            self._storages[key] = self._read(key)
        return kind, self._storages[key]

    def _count(self, numbers: int) -> None:
        """Any number of tensors may be views of one storage."""
        self._weights += numbers
        check_weights(self._name, self._weights)

    def _tensor(self, record: Pickled, offset: Any, shape: Any, strides: Any) -> Array:
        if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in (offset, *shape, *strides)):
            raise ValueError("a tensor has no valid shape")
        self._count(math.prod(shape))
        kind, content = self._storage(record)
        storage = np.frombuffer(content, self._byte_order + _DTYPES[kind])
        last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        if all(shape) and last >= len(storage):
            raise ValueError("a tensor reaches outside its storage")
        steps = [stride * storage.itemsize for stride in strides]
        tensor = np.lib.stride_tricks.as_strided(storage[offset:], shape, steps, writeable=False)
        return from_bfloat16(tensor) if kind == "BFloat16Storage" else tensor
