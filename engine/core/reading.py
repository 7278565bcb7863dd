"""Bounded reading of bytes, text and arrays from files that anyone may have made."""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .errors import ShaplineError
from .limits import check_size

# Lowest first. By the library's own ranking, a minus sign in a short UTF-8 table is three letters
# of Windows-1252. Among all code pages, a short Western text is often taken for an Eastern one.
_ENCODINGS = {"utf_8": 0, "cp1252": 1, "utf_16": 2, "utf_16_le": 2, "utf_16_be": 2, "utf_32": 2}
_CONTROLS = [chr(code) for code in (*range(9), *range(14, 26))]
# Deflate, shuffle and a checksum. For another filter HDF5's library would look for a plugin.
_HDF5_FILTERS = {1, 2, 3}
_NPY_HEADERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}


def read_bytes(path: Path, limit: int) -> bytes:
    """The whole of a file or a pipe, refused as soon as it is seen to be over ``limit`` bytes."""
    try:
        if path.is_dir():
            raise ShaplineError(f"{path} is a folder. Give a file.")
        with path.open("rb") as stream:
            check_size(str(path), path.stat().st_size, limit)
            content = stream.read() if path.is_file() else stream.read(limit + 1)
    except FileNotFoundError:
        raise ShaplineError(f"There is no file {path}.") from None
    except OSError as error:
        raise ShaplineError(f"Cannot read {path}: {error.strerror or error}.") from error
    check_size(str(path), len(content), limit, partial=True)
    return content


def decode_text(content: bytes) -> str | None:
    """Text in UTF-8, UTF-16, UTF-32 or Windows-1252. None if it is not text."""
    from charset_normalizer import from_bytes

    # Rules and tables are mostly signs and digits, which the usual threshold counts as noise.
    matches = from_bytes(content, cp_isolation=list(_ENCODINGS), threshold=2.0)
    match = min(matches, key=lambda match: _ENCODINGS[match.encoding], default=None)
    if match is None or any(control in str(match) for control in _CONTROLS):
        return None
    return str(match).lstrip("\ufeff").rstrip("\x1a")


def read_head(path: Path, size: int) -> str | None:
    """The text in about the first ``size`` bytes, a multiple of 4. None if it is not text."""
    with path.open("rb") as stream:
        head = stream.read(size)
    while len(head) % 4 == 0 and not head[-1:].isascii():  # It may end inside a character.
        head = head[:-4]
    return decode_text(head)


def is_plain_dataset(dataset: Any) -> bool:
    """Whether an HDF5 array can be read with no other file and no plugin."""
    settings = dataset.id.get_create_plist()
    filters = {settings.get_filter(i)[0] for i in range(settings.get_nfilters())}
    return not (dataset.external or dataset.is_virtual) and filters <= _HDF5_FILTERS


def decode_array(content: bytes) -> Array:
    """The numbers in a .npy file, never unpickled. Raises ValueError with the reason."""
    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, by_column, dtype = _NPY_HEADERS[np.lib.format.read_magic(stream)](stream)
    except Exception as error:  # numpy lets the errors of Python's own parser through.
        raise ValueError("its header is damaged") from error
    if dtype.kind not in "biuf":
        raise ValueError(f"it holds {dtype.name} values, not real numbers")
    size = len(content) - stream.tell()
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != size:
        raise ValueError(f"{size:,} bytes do not make an array of shape {shape}")
    flat = np.frombuffer(content, dtype, offset=stream.tell())
    return flat.reshape(shape, order="F" if by_column else "C").astype(dtype.newbyteorder("="))
