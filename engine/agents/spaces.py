"""The spaces and arrays that Stable-Baselines3 describes in its ``data`` file."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import check_widths
from ..tasks.codec import Codec, Key, Part
from ..tasks.naming import check_part, check_size, unsupported
from .normalisation import WHOLE
from .pickles import Pickled, read_pickle, reading, to_array


def class_name(printed: object) -> str:
    """The dotted name in ``<class 'a.b.C'>``, or the text itself for anything else."""
    found = re.fullmatch(r"<class '(.*)'>", str(printed))
    return found[1] if found else str(printed)


def unpickled(described: dict[str, Any]) -> Any:
    """The inert content of an item's pickle."""
    return read_pickle(io.BytesIO(base64.b64decode(described[":serialized:"])))


def by_key(value: Any) -> dict[str, Any]:
    """The members of a pickled dict or OrderedDict. Anything else is one `WHOLE`."""
    if isinstance(value, Pickled) and value.short_name == "OrderedDict":
        return value.items
    return value if isinstance(value, dict) else {WHOLE: value}


def rows_by_key(observations: Any) -> dict[str, Array]:
    """A pickled batch of observations, as (e, size) for each key."""
    arrays = {key: to_array(value) for key, value in by_key(observations).items()}
    return {key: array.reshape(len(array), -1) for key, array in arrays.items()}


def image_refusal(agent: str, place: str = "") -> ShaplineError:
    where = f" at observation{place}" * bool(place)
    return ShaplineError(
        f"{agent} is an image policy (CNN or pixel observations{where}), and a rule over pixels "
        "would not be readable. Open an agent that reads a vector of features."
    )


def read_space(described: dict[str, Any], role: str, agent: str) -> Codec:
    """The space of ``role``, "observation" or "action", with its keys in the network's order.

    Call it inside `reading`.
    """
    kind = class_name(described[":type:"]).rpartition(".")[2]
    return Codec(tuple(_parts(kind, _attributes(described), role, agent)))


def pickled_space(space: Pickled, role: str, agent: str) -> Codec:
    """`read_space` for a space that is only pickled."""
    return Codec(tuple(_parts(space.short_name, space.state, role, agent)))


def _attributes(described: dict[str, Any]) -> dict[str, Any]:
    """The printed ones are rounded, and shortened when long, so the pickled ones come first."""
    with suppress(ShaplineError), reading("The space"):
        return dict(unpickled(described).state)
    printed = dict(described)
    for name in ("low", "high", "nvec", "start", "n"):
        if isinstance(text := printed.get(name), str):
            words = re.sub(r"[\[\](),]", " ", text).split()
            printed[name] = None if "..." in words else np.array(words, float)
    return printed


def _parts(kind: str, attributes: dict[str, Any], role: str, agent: str) -> Iterator[Part]:
    # SB3 takes a Dict only as the observation, and only of plain spaces.
    if kind != "Dict" or role != "observation":
        yield _part(kind, attributes, (), role, agent)
        return
    members = by_key(attributes["spaces"])
    check_widths(agent, len(members))
    for key, space in members.items():
        yield _part(space.short_name, space.state, (key,), role, agent)


def _part(kind: str, space: dict[str, Any], path: tuple[Key, ...], role: str, agent: str) -> Part:
    place = role + "".join(f"[{key!r}]" for key in path)
    if kind not in ("Box", "Discrete", "MultiDiscrete", "MultiBinary"):
        raise unsupported(f"a {kind[:100]} space", place, agent)
    if kind == "Discrete":
        count, start = (int(_numbers(space.get(name, 0)).item()) for name in ("n", "start"))
        return _checked(Part.discrete(count, start, path), role, agent)
    shape = [int(_numbers(n).item()) for n in space["_shape" if "_shape" in space else "shape"]]
    check_size(shape, place, agent)
    dtype = _dtype(space["dtype"])
    if kind == "MultiBinary":
        part = Part.multi_binary(shape, path)
    elif kind == "MultiDiscrete":
        counts = _numbers(space["nvec"]).reshape(shape)
        starts = _numbers(space["start"]).reshape(shape) if "start" in space else 0
        part = Part.multi_discrete(counts, starts, dtype, path)
    elif role == "observation" and (space["low"] is None or space["high"] is None):
        part = Part.box(shape, dtype=dtype, path=path)
    else:
        part = Part.box(shape, _numbers(space["low"]), _numbers(space["high"]), dtype, path)
    return _checked(part, role, agent)


def _checked(part: Part, role: str, agent: str) -> Part:
    if not (part.size and np.less_equal(part.low, part.high).all()):
        raise ValueError("a space is empty")
    check_part(part, role, agent)
    return part


def _numbers(value: Any) -> Array:
    return value if isinstance(value, np.ndarray) else to_array(value)


def _dtype(value: Any) -> str:
    code = value.arguments[0] if isinstance(value, Pickled) else value
    if not re.fullmatch(r"[fiu][1248]|b1|bool|(u?int|float)(8|16|32|64)", code):
        raise ValueError("a space does not hold numbers")
    return str(np.dtype(code).name)
