"""The one type of array that passes between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def some_rows(array: Array, count: int, random: np.random.Generator) -> Array:
    """At most ``count`` rows, in random order."""
    return array[random.permutation(len(array))[:count]]
