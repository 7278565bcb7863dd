"""A state dict in the safetensors format: a header of JSON, and then the numbers."""

import math
import re
from typing import Annotated

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.limits import MAX_SIDE_FILE_BYTES, check_weights
from ..checkpoints import flattened
from ..drafts import Drafts
from ..pickles import reading
from ..tensors import from_bfloat16
from .pytorch import checkpoint_drafts, state_dict_lines
from .reader import Reader, Source

_Count = Annotated[int, msgspec.Meta(ge=0)]
_DTYPES = {"F64": "f8", "F32": "f4", "F16": "f2", "BF16": "u2", "BOOL": "u1", "U8": "u1"}
_DTYPES |= {"I64": "i8", "I32": "i4", "I16": "i2", "I8": "i1"}
_LINES = state_dict_lines("import safetensors.torch, torch", "safetensors.torch.load_file(PATH)")


class _Tensor(msgspec.Struct):
    dtype: str
    shape: Annotated[tuple[_Count, ...], msgspec.Meta(max_length=8)]
    data_offsets: tuple[_Count, _Count]


def recognises(content: bytes) -> bool:
    return content[4:10] == b'\0\0\0\0{"'


def read(source: Source) -> Drafts:
    entry, content = source.entry, source.content()
    with reading(entry.name), np.errstate(all="ignore"):
        checkpoint = flattened(_tensors(content, entry.name))
        return checkpoint_drafts(source, checkpoint, "a state dict", _LINES)


def _tensors(content: bytes, name: str) -> dict[str, Array]:
    """The format does not keep the order of a state dict, so fc2 is put before fc10."""
    size = int.from_bytes(content[:8], "little")
    if size > min(MAX_SIDE_FILE_BYTES, len(content)):
        raise ValueError("there is no header")
    header = msgspec.json.decode(content[8 : 8 + size], type=dict[str, msgspec.Raw])
    header.pop("__metadata__", None)
    records = {key: msgspec.json.decode(raw, type=_Tensor) for key, raw in header.items()}
    check_weights(name, sum(math.prod(record.shape) for record in records.values()))
    numbers, tensors = memoryview(content)[8 + size :], {}
    for key in sorted(records, key=lambda key: re.sub(r"\d+", lambda n: n[0].zfill(9), key)):
        record = records[key]
        own = numbers[slice(*record.data_offsets)]
        tensor = np.frombuffer(own, "<" + _DTYPES[record.dtype]).reshape(record.shape)
        tensors[key] = from_bfloat16(tensor) if record.dtype == "BF16" else tensor
    return tensors


READER = Reader("safetensors", (".safetensors",), read, recognises=recognises)
