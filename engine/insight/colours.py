"""An action keeps one colour in the window and in reports, and no two of a task look alike."""

from functools import cache
from itertools import product

import numpy as np

from ..core.arrays import Array

# Five of Okabe and Ito's, and three more. Their yellow is lost on white, and their vermilion and
# grey stand for disagreement and agreement.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#94ab1c", "#a64fd0", "#ad7f58")
# Those two, boundary points, and the rule in each theme.
_RESERVED = ("#d55e00", "#9aa0ac", "#e5202e", "#4f56d6", "#9aa0ff")
_LIGHTNESS = (0.45, 0.82)  # In Oklab. Beyond these, a dot is lost on the dark or the light theme.
_TO_CONES = (
    (0.4122215, 0.5363325, 0.0514460),
    (0.2119035, 0.6806995, 0.1073970),
    (0.0883025, 0.2817188, 0.6299787),
)
_TO_OKLAB = (
    (0.2104543, 0.7936178, -0.0040720),
    (1.9779985, -2.4285922, 0.4505937),
    (0.0259040, 0.7827718, -0.8086758),
)


def action_colour(score: int) -> str:
    """``score`` is the action's column among all of the task's scores."""
    if score < len(_FIRST):
        return _FIRST[score]
    later = _later(1 << score.bit_length())
    return later[(score - len(_FIRST)) % len(later)]


@cache
def _later(count: int) -> list[str]:
    """Each is the colour that looks least like any before it."""
    names = ["#" + bytes(rgb).hex() for rgb in product(range(0, 256, 17), repeat=3)]
    looks = _oklab(names)
    usable = np.flatnonzero((_LIGHTNESS[0] < looks[:, 0]) & (looks[:, 0] < _LIGHTNESS[1]))
    looks, chosen = looks[usable], []
    gaps = np.linalg.norm(looks[:, None] - _oklab([*_FIRST, *_RESERVED]), axis=2).min(axis=1)
    for _ in range(min(count, len(usable))):
        chosen.append(names[usable[best := gaps.argmax()]])
        gaps = np.minimum(gaps, np.linalg.norm(looks - looks[best], axis=1))
    return chosen


def _oklab(names: list[str]) -> Array:
    """(c, 3), in which distance is how different two colours look (Ottosson, 2020)."""
    rgb = np.array([list(bytes.fromhex(name[1:])) for name in names]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return np.asarray(np.cbrt(linear @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB))
