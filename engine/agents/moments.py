"""Statistics that a user writes down: the mean and variance that NormalizeObservation kept."""

import io
import json
import math
import zipfile
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import MAX_SIDE_FILE_BYTES
from ..core.reading import decode_array, decode_text
from .entries import unzip
from .normalisation import Normalisation
from .pickles import Pickled, read_pickle, to_array

# That of Gymnasium's NormalizeObservation, and of VecNormalize.
_EPSILON = 1e-8
_KEYS = ("mean", "var", "std", "epsilon", "clip")


def read_moments(content: bytes, name: str) -> Normalisation:
    """From JSON, .npz, or a pickled dict or RunningMeanStd. Call it inside `reading`."""
    given = _named_values(content, name)
    if "mean" not in given or ("var" in given) == ("std" in given):
        raise ShaplineError(
            f"{name} is not a VecNormalize file, and does not hold a mean with either var or std. "
            'Give the one that VecNormalize.save wrote, or JSON or .npz with "mean" and "var".'
        )
    if unknown := [key for key in given if key not in _KEYS and key != "count"]:
        raise ShaplineError(f"{name} has {unknown[0]!r:.40}. It may have: {', '.join(_KEYS)}.")
    try:
        numbers = {key: _numbers(value) for key, value in given.items()}
        mean, limit = numbers["mean"], numbers["clip"].item() if "clip" in given else math.inf
        if "std" in given:
            return Normalisation(mean, numbers["std"] + numbers.get("epsilon", 0.0), limit)
        variance = np.where(numbers["var"] < 0, np.nan, numbers["var"])
        return Normalisation(mean, np.sqrt(variance + numbers.get("epsilon", _EPSILON)), limit)
    except (ValueError, TypeError) as error:
        raise ShaplineError(
            f"{name} must have a finite mean and a positive spread for each input, and at most "
            "one positive number for clip.",
            str(error),
        ) from error


def _named_values(content: bytes, name: str) -> dict[str, Any]:
    found: Any = None
    if zipfile.is_zipfile(io.BytesIO(content)):
        files = unzip(content, name).files(".npy")[: 2 * len(_KEYS)]
        found = {file.stem: decode_array(file.read(MAX_SIDE_FILE_BYTES)) for file in files}
    elif content.startswith(b"\x80"):
        found = read_pickle(io.BytesIO(content))
        found = found.state if isinstance(found, Pickled) else found
    elif (text := decode_text(content) or "").lstrip().startswith("{"):
        found = json.loads(text)
    return found if isinstance(found, dict) else {}


def _numbers(value: Any) -> Array:
    return np.asarray(to_array(value) if isinstance(value, Pickled) else value, float).ravel()
