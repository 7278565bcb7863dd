"""A rule as a MATLAB function, in the subset that a Simulink MATLAB Function block takes."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import ClassVar

from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import INDENT
from .identifiers import Identifiers
from .layout import mask_note, memory_note, named_input_notes
from .origin import Origin, header_lines, nan_note
from .program import MASK_WORDS, MEMORY_WORDS, WIDTH, Program

# The keywords of MATLAB and Octave, the functions that the code calls, and our own variables.
_RESERVED = """
    arguments break case catch classdef continue do else elseif end end_try_catch end_unwind_protect
    endarguments endclassdef endenumeration endevents endfor endfunction endif endmethods endparfor
    endproperties endspmd endswitch endwhile enumeration events for function global if methods
    otherwise parfor persistent properties return spmd switch try until unwind_protect
    unwind_protect_cleanup while
    abs ans atan2 coder double false floor Inf isempty isfinite isnan nargin nargout sign struct
    true varargin varargout zeros action fail_safe obs reset
"""
_FUNCTIONS = {
    "min": ("a, b", "y = b;", "if a < b || isnan(a) % NaN if either is.", "    y = a;", "end"),
    "max": ("a, b", "y = b;", "if a > b || isnan(a) % NaN if either is.", "    y = a;", "end"),
    "angle": ("c, s", "y = atan2(s + 0, c + 0); % Adding zero turns -0 into 0."),
    "square": ("x", "y = x * x;"),
    "clip": (
        "x, low, high",
        *("y = x;", "if x < low", "    y = low;", "elseif x > high", "    y = high;", "end"),
    ),
    "round": ("x", "y = floor(x + 0.5); % A half goes up."),
}
_LONGEST = 50  # MATLAB reads 63 characters of a name. The rest is room to tell names apart.
_USUAL_NAME = "shapline_act"


def export_matlab(rule: Rule, origin: Origin) -> str:
    """MATLAB calls a function by its file's name, so it takes that name if it can."""
    name = function_name(origin.stem)
    code = _Matlab(rule, name)
    statements = code.statements(INDENT)
    notes = [line for note in code.manual() for line in textwrap.wrap(note, WIDTH - 2)]
    lines = ["A policy exported by Shapline.", "", *header_lines(rule, origin), "", *notes]
    results = "[action, fail_safe]" if rule.watched else "action"
    inputs = "obs" + ", mask" * rule.task.masked + ", reset" * bool(rule.cells)
    function = [
        f"function {results} = {name}({inputs}) %#codegen",
        *(f"% {printable(line)}".rstrip() for line in (*lines, "", *code.entries())),
        "",
        *(line and INDENT + line for line in code.preamble()),
        *statements,
        *code.assignment(INDENT, "action", f"[{'; '.join(code.names.outputs)}]"),
        "end",
    ]
    return "\n\n".join(["\n".join(function), *code.definitions()]) + "\n"


def name_notes(rule: Rule, origin: Origin) -> Iterator[str]:
    if origin.stem and (name := function_name(origin.stem)) != origin.stem:
        yield (
            f"MATLAB calls a function by its file's name, and {origin.stem!r} cannot be one. "
            f"Name the file {name}.m, or paste it into a MATLAB Function block."
        )


def function_name(stem: str) -> str:
    """The nearest that MATLAB takes to a file's name."""
    word = re.sub(r"\W+", "_", stem, flags=re.ASCII)[:63]
    return word if word[:1].isalpha() and word not in _reserved() else _USUAL_NAME


def _reserved() -> list[str]:
    own = (f"shapline_{name}" for name in _FUNCTIONS)
    return [*_RESERVED.split(), *MASK_WORDS, *MEMORY_WORDS, *own]


class _Matlab(Program):
    AND, OR, NOT, INDICATOR = "&&", "||", "~({})", "double({})"
    IF, ELSE_IF, ELSE, END_IF = ("if ", ""), ("elseif ", ""), "else", ("end",)
    ASSIGN, KEPT = (" = ", ";"), "memory.{}"
    INFINITY, FINITE, FUNCTION_PREFIX = "Inf", "isfinite({})", "shapline_"
    DEFINITIONS: ClassVar[Mapping[str, str]] = {
        name: "\n".join(
            [f"function y = shapline_{name}({parameters})", *(INDENT + x for x in body), "end"]
        )
        for name, (parameters, *body) in _FUNCTIONS.items()
    }

    def __init__(self, rule: Rule, name: str) -> None:
        super().__init__(rule, Identifiers(rule, [*_reserved(), name], longest=_LONGEST))

    def comment(self, text: str) -> str:
        return f" % {printable(text)}".rstrip()

    def wrapped(self, indent: str, before: str, text: str, after: str) -> list[str]:
        *lines, last = super().wrapped(indent, before, text, after)
        return [*(f"{line} ..." for line in lines), last]

    def on_fault(self, indent: str) -> Iterator[str]:
        yield from super().on_fault(indent)
        yield f"{indent}fail_safe = true;"

    def manual(self) -> Iterator[str]:
        yield "obs is a vector of raw inputs, which need no normalising. action is a column."
        yield from named_input_notes(self.task.unmasked)
        if self.task.masked:
            yield mask_note(self.task, "mask")
        if self.rule.cells:
            yield memory_note(self.rule, "pass true for reset, which may otherwise be left out")
        yield "Precision: sums are in double, and are Shapline's to the last bit."
        yield nan_note(self.rule)

    def entries(self) -> Iterator[str]:
        for array, group in (("obs", self.task.unmasked.features), ("action", self.task.outputs)):
            yield from (f"{array}({i}): {each.label}" for i, each in enumerate(group, 1))

    def preamble(self) -> Iterator[str]:
        """What the statements need before them: constants, memory, and the inputs they read."""
        for group in self.constant_groups():
            yield from (f"{word} = {code};{self.remark(word, name)}" for word, code, name in group)
            yield ""
        if self.rule.cells:
            # Code generation needs a persistent variable to be first set under a bare isempty.
            yield from ("persistent memory", "if isempty(memory)", *self.forgetting(INDENT), "end")
            yield f"if nargin > {1 + self.task.masked} && reset"
            yield from (*self.forgetting(INDENT), "end", "")
        own = len(self.task.unmasked.features)
        for i in sorted(self.read.intersection(range(len(self.task.features)))):
            source = f"obs({i + 1})" if i < own else f"mask({i - own + 1}) ~= 0"
            yield f"{self.names.columns[i]} = double({source});"
        yield from ["fail_safe = false;"] * bool(self.rule.watched)
        yield ""
