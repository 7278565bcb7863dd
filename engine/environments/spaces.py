"""Gymnasium's spaces as codecs."""

from collections.abc import Iterator

from gymnasium import spaces

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, over_limit
from ..tasks.codec import Codec, Key, Part
from ..tasks.naming import check_size, unsupported
from ..tasks.stored import MAX_NESTING


def codec_of(space: object, role: str, owner: str) -> Codec:
    """``role`` is "observation" or "action", and ``owner`` names the environment."""
    count, depth = _extent(space, {})
    for size, noun, limit in (
        (depth, "levels of nesting", MAX_NESTING),
        (count, "parts", MAX_FEATURES),
    ):
        if size > limit:
            raise ShaplineError(f"The {role} of {owner} has {over_limit(size, noun, limit)}.")
    return Codec(tuple(_parts(space, (), role, owner)))


def _extent(space: object, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """How many parts it has, and how deep they lie. A space that is shared is walked once."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return 1, 0
    if id(space) not in known:
        members = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        inner = [_extent(member, known) for member in members]
        known[id(space)] = sum(n for n, _ in inner), 1 + max((d for _, d in inner), default=0)
    return known[id(space)]


def _parts(space: object, path: tuple[Key, ...], role: str, owner: str) -> Iterator[Part]:
    place = role + "".join(f"[{key!r}]" for key in path)
    match space:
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
