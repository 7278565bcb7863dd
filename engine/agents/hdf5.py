"""An HDF5 file's arrays and attributes. Its library may crash, so call this in a worker."""

import importlib.util
import io
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError, missing_extra
from ..core.limits import MAX_AGENT_BYTES, MAX_ZIP_MEMBERS, check_size, check_weights, over_limit
from ..core.reading import is_plain_dataset

SIGNATURE = b"\x89HDF\r\n\x1a\n"
_ATTRIBUTES = ("model_config", "keras_version", "layer_names", "weight_names")


class Contents(NamedTuple):
    """By path. Each attribute that Keras writes is a list of text."""

    arrays: dict[str, Array]
    attributes: dict[str, dict[str, list[str]]]


def require_extra() -> None:
    if not importlib.util.find_spec("h5py"):
        raise missing_extra("A Keras agent", "keras")


def read_hdf5(content: bytes, name: str) -> Contents:
    """An optimiser's state is left out, and no link is followed."""
    import h5py

    datasets: dict[str, Any] = {}
    groups: dict[str, Any] = {}

    def visit(path: str, item: Any) -> None:
        path = path.replace("\\", "/")  # Keras 2 on Windows.
        if path.startswith("optimizer"):
            return
        if isinstance(item, h5py.Group):
            groups[path] = _attributes(item)
        elif isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu" and item.shape is not None:
            datasets[path] = item

    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            paths: list[str] = []
            file.visit(paths.append)
            if (count := sum(not path.startswith("optimizer") for path in paths)) > MAX_ZIP_MEMBERS:
                excess = over_limit(count, "arrays and groups", MAX_ZIP_MEMBERS)
                raise ShaplineError(f"{name} holds {excess}. Check that it is the right file.")
            groups[""] = _attributes(file)
            file.visititems(visit)
            check_weights(name, sum(math.prod(each.shape) for each in datasets.values()))
            return Contents({path: _array(each, name) for path, each in datasets.items()}, groups)
    except ShaplineError:
        raise
    except Exception as error:  # h5py maps the library's errors to a dozen of Python's.
        raise ShaplineError(
            f"{name} is damaged or incomplete. Copy or download it again.", str(error)
        ) from error


def _attributes(group: Any) -> dict[str, list[str]]:
    return {
        key: [
            text.decode() if isinstance(text, bytes) else str(text)
            for text in np.ravel(np.array(group.attrs[key], object))
        ]
        for key in _ATTRIBUTES
        if key in group.attrs
    }


def _array(dataset: Any, name: str) -> Array:
    if not is_plain_dataset(dataset):
        raise ShaplineError(
            f"{name} keeps its weights in other files, or with an unusual compression. "
            "Save it again with model.save."
        )
    chunk = math.prod(dataset.chunks or ()) * dataset.dtype.itemsize
    check_size(f"A block of {name}, unpacked,", chunk, MAX_AGENT_BYTES)
    return np.asarray(dataset.astype(np.float32)[()])
