"""The spaces and arrays that Stable-Baselines3 describes in its ``data`` file."""

import base64
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import check_widths
from .pickles import read_pickle, reading, to_array


@dataclass(frozen=True, eq=False)
class Space:
    """A Box, flattened, or a Discrete space. ``bounds`` (2, size) are None where unknown."""

    size: int
    discrete: bool
    start: int = 0
    bounds: Array | None = None


def class_name(printed: object) -> str:
    """The dotted name in ``<class 'a.b.C'>``, or the text itself for anything else."""
    found = re.fullmatch(r"<class '(.*)'>", str(printed))
    return found[1] if found else str(printed)


def unpickled(described: dict[str, Any]) -> Any:
    """The inert content of an item's pickle."""
    return read_pickle(io.BytesIO(base64.b64decode(described[":serialized:"])))


def read_space(described: dict[str, Any], role: str, agent: str) -> Space:
    """The space of ``role``, "observations" or "actions". Other kinds are refused by name."""
    kind = class_name(described[":type:"]).rpartition(".")[2]
    if kind == "Discrete":
        return Space(int(described["n"]), True, int(described.get("start", 0)))
    if kind != "Box":
        raise ShaplineError(
            f"{agent} has {kind} {role}, and Shapline takes only Box or Discrete ones. "
            f"Train an agent on a wrapper that flattens the {role}."
        )
    shape = [int(n) for n in described["_shape" if "_shape" in described else "shape"]]
    if role == "observations" and len(shape) == 3 and described.get("dtype") == "uint8":
        raise image_refusal(agent)
    size = math.prod(shape)
    check_widths(agent, *((size, 0) if role == "observations" else (0, size)))
    return Space(size, False, bounds=_bounds(described, size))


def image_refusal(agent: str) -> ShaplineError:
    return ShaplineError(
        f"{agent} is an image policy (CNN or pixel observations), and a rule over pixels would "
        "not be readable. Open an agent that reads a vector of features."
    )


def _bounds(described: dict[str, Any], size: int) -> Array | None:
    # The printed bounds are rounded, and shortened when long, so the pickled ones come first.
    with suppress(ShaplineError), reading("The space"):
        state = unpickled(described).state
        return np.array([to_array(state[side]).reshape(size) for side in ("low", "high")])
    with suppress(ShaplineError), reading("The space"):
        printed = [re.sub(r"[\[\],]", " ", described[side]).split() for side in ("low", "high")]
        return np.array(printed, dtype=float).reshape(2, size)
    return None
