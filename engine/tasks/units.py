"""Whether two spellings are of the same unit."""

import re
import unicodedata

from .naming import UNITS

_SPELLINGS = {
    "m": "meter metre",
    "s": "second secs",
    "min": "minute",
    "h": "hour hr",
    "rad": "radian",
    "°": "degree",
    "°C": "°C",
    "°F": "°F",
    "%": "%",
    "L": "l liter litre",
    "ft": "feet foot",
    "in": "inch",
    "km/h": "kph",
}
_KNOWN = UNITS | {
    spelling: unit
    for unit, words in _SPELLINGS.items()
    for word in (unit, *words.split())
    for spelling in (word, f"{word}s" if len(word) > 2 else word)
}


def standard_unit(unit: str) -> str:
    """``deg/sec`` as °/s. Empty for what is not known to be a unit."""
    parts = re.split(r"\s*/\s*| per ", unicodedata.normalize("NFKC", unit).replace("^", "").strip())
    known = [_KNOWN.get(part, _KNOWN.get(part.lower()) if part[2:] else None) for part in parts]
    return "/".join(filter(None, known)) if all(known) else ""


def units_differ(first: str, second: str) -> bool:
    """Only two known units can: a remark such as "raw" contradicts nothing."""
    units = {standard_unit(first), standard_unit(second)}
    return len(units) == 2 and all(units) and units not in ({"°", "°C"}, {"°", "°F"})
