"""Gymnasium's spaces as codecs."""

from collections.abc import Iterator

from gymnasium import spaces

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, check_widths
from ..tasks.codec import Codec, Key, Part
from ..tasks.naming import check_size, unsupported
from ..tasks.stored import MAX_NESTING


def codec_of(space: object, role: str, owner: str) -> Codec:
    """``role`` is "observation" or "action", and ``owner`` names the environment."""
    parts = []
    for part in _parts(space, (), role, owner):
        parts.append(part)
        if len(parts) > MAX_FEATURES:
            check_widths(owner, len(parts))
    return Codec(tuple(parts))


def _parts(space: object, path: tuple[Key, ...], role: str, owner: str) -> Iterator[Part]:
    place = role + "".join(f"[{key!r}]" for key in path)
    match space:
        case spaces.Dict() | spaces.Tuple() if len(path) >= MAX_NESTING:
            raise ShaplineError(f"The {role} of {owner} is nested more than {MAX_NESTING} deep.")
        case spaces.Dict() | spaces.Tuple() if not space.spaces:
            raise unsupported(f"an empty {type(space).__name__}", place, owner)
        case spaces.Dict():
            for key, inner in space.spaces.items():
                if not isinstance(key, str):
                    raise ShaplineError(f"The {place} of {owner} has the key {key!r}. Use text.")
                yield from _parts(inner, (*path, key), role, owner)
        case spaces.Tuple():
            for position, inner in enumerate(space.spaces):
                yield from _parts(inner, (*path, position), role, owner)
        case spaces.Discrete():
            yield Part.discrete(int(space.n), int(space.start), path)
        case spaces.MultiDiscrete():
            check_size(space.shape, place, owner)
            yield Part.multi_discrete(space.nvec, space.start, str(space.dtype), path)
        case spaces.MultiBinary():
            check_size(space.shape, place, owner)
            yield Part.multi_binary(space.shape, path)
        case spaces.Box():
            check_size(space.shape, place, owner)
            yield Part.box(space.shape, space.low, space.high, str(space.dtype), path)
        case None:
            raise ShaplineError(f"{owner} has no {role}_space.")
        case _:
            raise unsupported(f"a {type(space).__name__} space", place, owner)
