"""A task from its two codecs, with the names and units that their keys give."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ..core.errors import ShaplineError
from ..core.limits import MAX_ACTIONS, MAX_FEATURES, check_widths
from .codec import Codec, Part
from .features import Feature
from .outputs import Amount, Choice, Output
from .task import Task

Named = TypeVar("Named", Feature, Output)

# A picture of fewer entries than this is a grid, as in a board game or MiniGrid's 7×7×3 view.
_SMALLEST_IMAGE = 257

# How a key may end, and how that is shown. Case matters: mW is not MW.
_AS_WRITTEN = (
    "K W kW MW Wh kWh MWh J kJ V mV kV A mA Ah mAh Hz kHz N kN Pa hPa kPa MPa bar mbar psi "
    "m mm cm km s ms h kg g mg L l mL rad rpm ppm ppb dB dBm lux lx ohm pu mol kph mph"
)
UNITS = {
    **{unit: unit for unit in _AS_WRITTEN.split()},
    **dict.fromkeys(["C", "degC", "celsius"], "°C"),
    **dict.fromkeys(["F", "degF"], "°F"),
    **dict.fromkeys(["deg", "degrees"], "°"),
    **dict.fromkeys(["pct", "percent"], "%"),
    **{"eur": "EUR", "usd": "USD", "gbp": "GBP", "EUR": "EUR", "USD": "USD", "GBP": "GBP"},
    **{"m2": "m²", "m3": "m³", "s2": "s²", "Nm": "N·m", "mps": "m/s", "kmh": "km/h", "sec": "s"},
    **{"kw": "kW", "kwh": "kWh", "hz": "Hz", "kpa": "kPa", "lpm": "L/min", "lps": "L/s"},
}
# These are ordinary words too, so they count only after "per" or after another unit.
_DIVISORS = UNITS | {"min": "min", "day": "day", "hour": "h", "step": "step"}
# Only these divide without a "per". In tank_A_m and zone_C_kW the letter says which one is meant.
_USUAL_DIVISORS = (
    "s",
    "sec",
    "s2",
    "min",
    "h",
    "hour",
    "day",
    "m2",
    "m3",
    "kg",
    "kWh",
    "kwh",
    "MWh",
)


def unit_of(key: str) -> str:
    """The unit that a key ends in, such as °C for ``zone_temp_C`` and W/m² for ``sun_W_m2``."""
    _, *words = re.split(r"[_ ]", key)
    if bracket := re.search(r"[(\[]([^()\[\]]{1,12})[)\]]$", key):
        return "" if bracket[1].isdigit() else bracket[1]
    match words:
        case [*_, "N", "m"]:
            return UNITS["Nm"]
        case [*_, top, "per", bottom] if top in UNITS and bottom in _DIVISORS:
            return f"{UNITS[top]}/{_DIVISORS[bottom]}"
        case [*_, top, bottom] if top in UNITS and bottom in _USUAL_DIVISORS:
            is_limit = bottom == "min" and top not in ("L", "l", "mL", "m3")
            return UNITS[top] if is_limit else f"{UNITS[top]}/{_DIVISORS[bottom]}"
        case [*_, "per", bottom] if bottom in _DIVISORS:
            return f"per {_DIVISORS[bottom]}"
        case [*_, last]:
            return UNITS.get(last, "")
    return ""


def task_of(observation: Codec, action: Codec, owner: str) -> Task:
    """``owner`` is the environment or the agent, for messages."""
    for part in observation.parts:
        check_part(part, "observation", owner)
    for part in action.parts:
        check_part(part, "action", owner)
    check_widths(owner, observation.one_hot_width, action.one_hot_width)
    features = [f for part, span in observation.spans() for f in _features(part, span.start)]
    outputs = [o for part, span in action.spans() for o in _outputs(part, span.start)]
    return Task(_distinct(features), _distinct(outputs), observation, action)


def check_part(part: Part, role: str, owner: str) -> None:
    """Refuse an image, or a space with too many entries, by the name of its key."""
    is_pixels = part.dtype == "uint8" and len(part.shape) == 3 and max(part.high, default=0) == 255
    if role == "observation" and is_pixels and part.size >= _SMALLEST_IMAGE:
        raise unsupported(f"an image of shape {part.shape}", role + part.place, owner)
    if part.path and part.one_hot_width > (MAX_FEATURES if role == "observation" else MAX_ACTIONS):
        widths = (part.one_hot_width, 0) if role == "observation" else (0, part.one_hot_width)
        check_widths(f"The {role}{part.place} of {owner}", *widths)


def check_size(shape: Sequence[int], place: str, owner: str) -> None:
    """Refuse a large array before anything is made for each of its entries."""
    size = math.prod(shape)
    if size > MAX_FEATURES and len(shape) > 1 and place.startswith("observation"):
        what = f"an image of shape {tuple(shape)} ({size:,} numbers; the limit is {MAX_FEATURES:,})"
        raise unsupported(what, place, owner)
    widths = (size, 0) if place.startswith("observation") else (0, size)
    check_widths(f"The {place} of {owner}", *widths)


def unsupported(what: str, place: str, owner: str) -> ShaplineError:
    """``place`` is such as ``observation['camera']``."""
    return ShaplineError(
        f"The {place} of {owner} is {what}, and no readable rule can be written over that. "
        "Shapline takes Box, Discrete, MultiDiscrete and MultiBinary spaces, alone or in a Dict "
        "or a Tuple. Leave it out, or turn it into a few numbers, with a wrapper."
    )


def _names(part: Part, defaults: Sequence[str]) -> list[tuple[str, str]]:
    """A name and a unit for each column. With no key on its path, a part has ``defaults``."""
    keys = [key for key in part.path if isinstance(key, str)]
    if not keys:
        return [(name, "") for name in defaults]
    stem, unit = "_".join(map(str, part.path[part.path.index(keys[0]) :])), unit_of(keys[-1])
    return [(stem if part.width == 1 else f"{stem}_{i}", unit) for i in range(part.width)]


def _features(part: Part, start: int) -> Iterator[Feature]:
    defaults = [f"s{start + i}" for i in range(part.width)]
    if part.kind == "Discrete" and not part.path:  # There s0, s1, … are the states.
        defaults = [f"state_{i}" for i in range(part.width)] if part.table else ["state"]
    low, high = part.low, part.high
    if part.table:
        low, high = (tuple(map(end, zip(*part.table, strict=True))) for end in (min, max))
    for (name, unit), first, last in zip(_names(part, defaults), low, high, strict=True):
        if part.kind == "Box" and not (part.whole and (first, last) == (0, 1)):
            yield Feature(name, unit, first, last, whole=part.whole)
        else:
            yield replace(Feature.category(name, int(last - first) + 1, int(first)), unit=unit)


def _outputs(part: Part, start: int) -> Iterator[Output]:
    if part.kind == "Box":
        names = _names(part, [f"a{start + i}" for i in range(part.size)])
        for (name, unit), low, high in zip(names, part.low, part.high, strict=True):
            yield Amount(name, unit, low, high, part.whole)
        return
    alone = part.kind == "Discrete" and not part.path
    names = _names(part, ["action"] if alone else [f"output{start + i}" for i in range(part.size)])
    for (name, _), count in zip(names, part.counts, strict=True):
        binary = part.kind == "MultiBinary"
        yield Choice(name, ("off", "on")) if binary else unnamed_choice(count, name)


def unnamed_choice(count: int, name: str = "action") -> Choice:
    return Choice(name, tuple(f"a{i}" for i in range(count)))


def unnamed_amounts(count: int) -> tuple[Amount, ...]:
    return tuple(Amount(f"a{i}") for i in range(count))


def _distinct(named: list[Named]) -> tuple[Named, ...]:
    """Keys such as ``a_b`` and ``a`` → ``b`` give one name. Each then gets its position too."""
    uses = Counter(item.name for item in named)
    return tuple(
        replace(item, name=f"{item.name}_{i}") if uses[item.name] > 1 else item
        for i, item in enumerate(named)
    )
