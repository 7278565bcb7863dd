"""A rule as JSON, for other programs to interpret and for Shapline to open again."""

import json
import re

from ..rules.document import to_document
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import format_rule
from .origin import Origin, header_lines, nan_note

_PRECISION = (
    "The numbers are exact as 64-bit floats. To get Shapline's actions to the last "
    "bit, sum in that precision: each sum's parts in order, then its constant."
)
# A line break is never inside a JSON string, so these match only structure.
_NUMBERS = re.compile(r"\[\n[-+.,\de\s]+\]")


def export_json(rule: Rule, origin: Origin) -> str:
    about = {"origin": header_lines(rule, origin), "precision": _PRECISION, "nan": nan_note(rule)}
    about["text"] = format_rule(rule).splitlines()
    document = to_document(rule, origin.environment) | {"about": about}
    text = json.dumps(document, indent=2, ensure_ascii=False)
    text = _NUMBERS.sub(lambda numbers: f"[{' '.join(numbers[0][1:-1].split())}]", text)
    return "".join(f"{printable(line)}\n" for line in text.split("\n"))
