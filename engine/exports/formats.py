"""The formats that a rule exports to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShaplineError
from ..rules.memory import unstacked
from ..rules.model import Rule
from ..rules.names import printable
from .c import export_c
from .fixed_c import FixedC, export_fixed_c
from .json_file import export_json
from .latex import export_latex
from .matlab import export_matlab, name_notes
from .onnx_model import describe_onnx, export_onnx
from .origin import Origin
from .python import export_python
from .report.page import export_html
from .runner import export_runner
from .structured_text import export_structured_text
from .text import export_text
from .vectors import export_vectors, vectors_of

__all__ = [
    "FORMATS",
    "Format",
    "Origin",
    "export_notes",
    "export_rule",
    "format_of",
    "in_fixed_point",
    "preview_rule",
]


@dataclass(frozen=True)
class Format:
    """``text`` gives the file or, if there is ``binary`` for that, a description of it.

    ``notes`` gives what to tell whoever exports it.
    """

    label: str
    suffix: str
    text: Callable[[Rule, Origin], str]
    binary: Callable[[Rule, Origin], bytes] | None = None
    notes: Callable[[Rule, Origin], Iterable[str]] = lambda rule, origin: ()


def _coverage(rule: Rule, origin: Origin) -> Iterable[str]:
    return vectors_of(rule, origin).notes


def _disagreement(rule: Rule, origin: Origin) -> Iterable[str]:
    return map(printable, FixedC(rule, origin).measurements())


FORMATS = {
    "text": Format("Text", ".txt", export_text),
    "python": Format("Python", ".py", export_python),
    "c": Format("C", ".c", export_c),
    "c-fixed": Format("Fixed-point C", ".c", export_fixed_c, notes=_disagreement),
    "st": Format("Structured Text", ".st", export_structured_text),
    "matlab": Format("MATLAB", ".m", export_matlab, notes=name_notes),
    "vectors": Format("Vectors", ".csv", export_vectors, notes=_coverage),
    "runner": Format("Runner", ".c", export_runner, notes=_coverage),
    "json": Format("JSON", ".json", export_json),
    "onnx": Format("ONNX", ".onnx", describe_onnx, export_onnx),
    "latex": Format("LaTeX", ".tex", export_latex),
    "html": Format("Report", ".html", export_html),
}
_OTHER_SUFFIXES = {".cpp": "c", ".cc": "c", ".h": "c", ".htm": "html"}


def format_of(path: Path) -> str | None:
    """The name of the format that a file's suffix stands for."""
    names = {format.suffix: name for name, format in reversed(FORMATS.items())}
    return (names | _OTHER_SUFFIXES).get(path.suffix.lower())


def export_rule(rule: Rule, format: str, origin: Origin | None = None) -> bytes:
    """The contents of the file. Text is UTF-8."""
    if binary := _named(format).binary:
        return binary(unstacked(rule), origin or Origin())
    return preview_rule(rule, format, origin).encode()


def preview_rule(rule: Rule, format: str, origin: Origin | None = None) -> str:
    """The text of the file, or a description of a binary one."""
    # A report draws the agent's states. All else is for the environment, with no stack of frames.
    return _named(format).text(rule if format == "html" else unstacked(rule), origin or Origin())


def export_notes(rule: Rule, format: str, origin: Origin) -> list[str]:
    """What the vectors cover, how far fixed point departs, and the like."""
    return list(_named(format).notes(unstacked(rule), origin))


def in_fixed_point(format: str) -> str:
    """The name of a format's form with integers only. The runner has both forms in it."""
    if format not in ("c", "c-fixed", "runner"):
        raise ShaplineError(f"Only C has a fixed-point form, and {format} has none.")
    return "c-fixed" if format == "c" else format


def _named(format: str) -> Format:
    if format not in FORMATS:
        raise ShaplineError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format]
