"""What a policy reads."""

import math
from dataclasses import dataclass

from ..core.arrays import Array

# Built-in names that were corrected, each with the one that the same column had before. People's
# rules and files have those, so they are still read. The lander's legs were the wrong way round.
FORMER_NAMES = {
    "leg_on_right": "left_leg",
    "leg_on_left": "right_leg",
    "height_from_start": "height",
    "knee1_angle_plus_1": "knee1_angle",
    "knee2_angle_plus_1": "knee2_angle",
}


def with_unit(name: str, unit: str) -> str:
    """The name and then the unit in brackets, unless the name already ends so."""
    return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name


@dataclass(frozen=True)
class Feature:
    """One column of a state: a number with bounds, or a category.

    A category holds the environment's own integer, from ``low`` to ``high``, and ``values`` names
    each. A ``whole`` number is ordered, and only ever an integer.
    """

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    values: tuple[str, ...] = ()
    whole: bool = False

    @classmethod
    def category(cls, name: str, count: int, first: int = 0) -> "Feature":
        """One whose values are named by their own numbers."""
        values = tuple(str(code) for code in range(first, first + count))
        return cls(name, "", float(first), float(first + count - 1), values)

    @property
    def label(self) -> str:
        return with_unit(self.name, self.unit)

    @property
    def is_category(self) -> bool:
        return bool(self.values)

    @property
    def is_flag(self) -> bool:
        """Whether it is a category of 0 and 1, and so also a number."""
        return self.codes == range(2)

    @property
    def is_ordered(self) -> bool:
        """Whether weights and thresholds mean something for it."""
        return self.is_flag or not self.is_category

    @property
    def codes(self) -> range:
        """The integers that a category takes. Empty for a number."""
        return range(int(self.low), int(self.high) + 1) if self.values else range(0)

    def text(self, value: float) -> str:
        """A value as a person reads it."""
        if self.values and value in self.codes:
            return self.values[int(value - self.low)]
        return f"{value:.4g}"

    def limited(self, values: Array) -> Array:
        """The nearest values that it can take."""
        return (values.round() if self.whole or self.values else values).clip(self.low, self.high)
