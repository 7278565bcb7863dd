"""The formats that a rule exports to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShaplineError
from ..rules.memory import unstacked
from ..rules.model import Rule
from .c import export_c
from .json_file import export_json
from .latex import export_latex
from .onnx_model import describe_onnx, export_onnx
from .origin import Origin
from .python import export_python
from .report.page import export_html
from .text import export_text

__all__ = ["FORMATS", "Format", "Origin", "export_rule", "format_of", "preview_rule"]


@dataclass(frozen=True)
class Format:
    """``text`` gives the file or, if there is ``binary`` for that, a description of it."""

    label: str
    suffix: str
    text: Callable[[Rule, Origin], str]
    binary: Callable[[Rule, Origin], bytes] | None = None


FORMATS = {
    "text": Format("Text", ".txt", export_text),
    "python": Format("Python", ".py", export_python),
    "c": Format("C", ".c", export_c),
    "json": Format("JSON", ".json", export_json),
    "onnx": Format("ONNX", ".onnx", describe_onnx, export_onnx),
    "latex": Format("LaTeX", ".tex", export_latex),
    "html": Format("Report", ".html", export_html),
}
_OTHER_SUFFIXES = {".cpp": "c", ".cc": "c", ".h": "c", ".htm": "html"}


def format_of(path: Path) -> str | None:
    """The name of the format that a file's suffix stands for."""
    names = {format.suffix: name for name, format in FORMATS.items()} | _OTHER_SUFFIXES
    return names.get(path.suffix.lower())


def export_rule(rule: Rule, format: str, origin: Origin | None = None) -> bytes:
    """The contents of the file. Text is UTF-8."""
    if binary := _named(format).binary:
        return binary(unstacked(rule), origin or Origin())
    return preview_rule(rule, format, origin).encode()


def preview_rule(rule: Rule, format: str, origin: Origin | None = None) -> str:
    """The text of the file, or a description of a binary one."""
    # A report draws the agent's states. All else is for the environment, with no stack of frames.
    return _named(format).text(rule if format == "html" else unstacked(rule), origin or Origin())


def _named(format: str) -> Format:
    if format not in FORMATS:
        raise ShaplineError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format]
