"""Bounded reading of bytes, text and arrays from files that anyone may have made."""

import codecs
import io
import math
import warnings
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import ShaplineError
from .limits import check_size

# The marks of UTF-32 begin with those of UTF-16, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    check_size(str(path), len(content), limit)
    return content


def decode_text(content: bytes, whole: bool = True) -> str | None:
    """Text in UTF-8, UTF-16, UTF-32 or Windows-1252. None if it is not text.

    If it is not the ``whole`` file, it may end in the middle of a character.
    """
    encodings = [encoding for mark, encoding in _MARKS if content.startswith(mark)][:1]
    if not encodings and b"\0" in content[:400]:
        big_endian = content[:400:2].count(0) > content[1:400:2].count(0)
        encodings = ["utf-16-be" if big_endian else "utf-16-le"]
    for encoding in encodings or ("utf-8", "cp1252"):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(content, whole)
        except UnicodeError:
            continue
        binary = any(chr(code) in text for code in (*range(9), *range(14, 26)))
        return None if binary else text.lstrip("\ufeff").rstrip("\x1a")
    return None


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
