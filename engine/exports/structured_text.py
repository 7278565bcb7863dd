"""A rule as an IEC 61131-3 function block, in Structured Text."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import isfinite
from typing import ClassVar

from ..rules.formulas import Recall
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import INDENT
from ..tasks.outputs import Amount
from .identifiers import Identifiers
from .layout import memory_note, named_input_notes
from .origin import Origin, header_lines, nan_note
from .program import MASK_WORDS, MEMORY_WORDS, WIDTH, Program

BLOCK = "ShaplineRule"
_LARGEST = "1.7976931348623157E308"

_TYPES = """
    any array bcd bit bool byte char date date_and_time dint dt dword int ldate ldt lint lreal ltime
    ltod lword real sint string time time_of_day tod udint uint ulint usint wchar word wstring
"""
# The standard's keywords, functions and blocks, the operators of Instruction List, and what the
# common compilers add.
_KEYWORDS = """
    abstract action and and_then at by case class configuration constant continue do else elsif en
    eno exit extends f_edge false final for from function function_block if implements initial_step
    interface internal interval method mod namespace non_retain not null of on or or_else overlap
    override params persistent pointer priority private program property protected public r_edge
    read_only read_write ref ref_to reference repeat resource retain return single step struct super
    task then this to transition true type union until using var var_access var_config var_external
    var_global var_in_out var_input var_inst var_output var_stat var_temp while with xor
    abs acos add adr asin atan atan2 concat cos delete div eq exp expt find ge gt indexof ini insert
    le left len limit ln log lt max mid min move mul mux ne replace right rol ror sel shl shr sin
    sizeof sqrt sub tan trunc ctd ctu ctud f_trig r_trig rs sr tof ton tp
    andn cal calc calcn jmp jmpc jmpcn ld ldn orn r ret retc retcn s st stn xorn
"""
_FUNCTIONS = {
    "abs": ("x", "$ := ABS(x);"),
    "sign": ("x", "$ := SEL(x > 0.0, SEL(x < 0.0, x, -1.0), 1.0);"),
    "min": ("a b", "$ := SEL(a < b OR a <> a, b, a); (* NaN if either is. *)"),
    "max": ("a b", "$ := SEL(a > b OR a <> a, b, a); (* NaN if either is. *)"),
    "angle": (
        "x y",
        "IF x = 0.0 AND y = 0.0 THEN",
        "    $ := 0.0;",
        "ELSIF ABS(y) > ABS(x) THEN",
        "    $ := SEL(y < 0.0, LREAL#1.0, LREAL#-1.0) * 1.5707963267948966 - ATAN(x / y);",
        "ELSIF x < 0.0 THEN",
        "    $ := SEL(y < 0.0, LREAL#1.0, LREAL#-1.0) * 3.141592653589793 + ATAN(y / x);",
        "ELSE",
        "    $ := ATAN(y / x);",
        "END_IF;",
    ),
    "square": ("x", "$ := x * x;"),
    "clip": ("x low high", "$ := SEL(x < low, SEL(x > high, x, high), low);"),
    "round": (
        "x",
        "$ := x + 0.5; (* A half goes up. Past 1.0E18 every LREAL is whole. *)",
        "IF ABS($) < 1.0E18 THEN",
        "    $ := LINT_TO_LREAL(LREAL_TO_LINT($));",
        "    $ := SEL($ > x + 0.5, $, $ - 1.0);",
        "END_IF;",
    ),
}
_PRECISION = (
    "Precision: sums are in LREAL, in Shapline's order. What is said of NaN needs a controller "
    "that compares as IEEE 754 does."
)


def export_structured_text(rule: Rule, origin: Origin) -> str:
    """The function block, after the functions that it calls."""
    code = StructuredText(rule)
    body = code.body()
    notes = [line for note in code.manual() for line in textwrap.wrap(note, WIDTH - 3)]
    comment = [f"   {_inert(line)}".rstrip() for line in (*header_lines(rule, origin), "", *notes)]
    head = ["(* A policy exported by Shapline.", "", *comment, "*)"]
    block = [f"FUNCTION_BLOCK {BLOCK}", *code.declarations(), "", *body, "END_FUNCTION_BLOCK"]
    return "\n\n".join(["\n".join(head), *code.definitions(), "\n".join(block)]) + "\n"


def _section(kind: str, lines: Sequence[str]) -> list[str]:
    return [kind, *(INDENT + line for line in lines), "END_VAR"] if lines else []


def _function(name: str, parameters: str, *body: str) -> str:
    inputs = _section("VAR_INPUT", [f"{each} : LREAL;" for each in parameters.split()])
    lines = [INDENT + line.replace("$", name) for line in body]
    return "\n".join([f"FUNCTION {name} : LREAL", *inputs, *lines, "END_FUNCTION"])


def _reserved() -> Iterator[str]:
    types = _TYPES.split()
    for word in (*types, *_KEYWORDS.split()):
        yield from (word, f"end_{word}", f"any_{word}", f"to_{word}")
    yield from (f"{one}_to_{other}" for one, other in product(types, types))
    yield from (f"shapline_{name}" for name in _FUNCTIONS)
    yield from (*MASK_WORDS, *MEMORY_WORDS, BLOCK, "reset", "fail_safe")


class StructuredText(Program):
    AND, OR, NOT, INDICATOR = "AND", "OR", "NOT ({})", "SEL({}, LREAL#0.0, LREAL#1.0)"
    IF, ELSE_IF, ELSE, END_IF = ("IF ", " THEN"), ("ELSIF ", " THEN"), "ELSE", ("END_IF;",)
    ASSIGN, EQUALS, KEPT = (" := ", ";"), "=", "kept_{}"
    INFINITY, FINITE = _LARGEST, f"ABS({{}}) <= {_LARGEST}"
    AS_NUMBER, FUNCTION_PREFIX = "DINT_TO_LREAL({})", "shapline_"
    DEFINITIONS: ClassVar[Mapping[str, str]] = {
        name: _function(f"shapline_{name}", *source) for name, source in _FUNCTIONS.items()
    }

    def __init__(self, rule: Rule) -> None:
        columns = Identifiers(rule, _reserved(), any_case=True).columns
        kept = map(self.KEPT.format, ("started", *columns[len(rule.task.features) :]))
        super().__init__(rule, Identifiers(rule, [*_reserved(), *kept], any_case=True))

    def comment(self, text: str) -> str:
        return f" (* {_inert(text)} *)"

    def number(self, value: float) -> str:
        """A real literal has digits on both sides of a point, even before an exponent."""
        digits, mark, exponent = super().number(value).upper().partition("E")
        if mark and isfinite(value):
            return f"{digits}{'.0' * ('.' not in digits)}E{int(exponent)}"
        return digits + mark + exponent

    def value(self, column: int | Recall, code: int) -> str:
        name = self.value_names(column).get(code)
        return self.AS_NUMBER.format(name) if name else self.number(code)

    def on_fault(self, indent: str) -> Iterator[str]:
        yield from super().on_fault(indent)
        yield f"{indent}fail_safe := TRUE;"

    def manual(self) -> Iterator[str]:
        yield f"Call an instance of {BLOCK} with raw inputs, which need no normalising."
        yield from named_input_notes(self.task)
        if self.rule.cells:
            yield memory_note(self.rule, "call it with reset TRUE, and otherwise with FALSE")
        yield from (_PRECISION, nan_note(self.rule))

    def body(self) -> list[str]:
        lines = [f"{INDENT}fail_safe := FALSE;"] * bool(self.rule.watched)
        if self.rule.cells:
            lines += [f"{INDENT}IF reset THEN", *self.forgetting(2 * INDENT), f"{INDENT}END_IF;"]
        return [*lines, *[""] * bool(lines), *self.statements(INDENT)[:-1]]

    def declarations(self) -> Iterator[str]:
        """Those of the variables that `body` has used."""
        task, names, n = self.task, self.names, len(self.task.features)
        inputs = [
            f"{word} : LREAL;{self.remark(word, feature.name, feature.unit)}"
            for word, feature in zip(names.columns, task.features, strict=False)
        ]
        inputs += ["reset : BOOL; (* TRUE on the first step of an episode *)"] * bool(
            self.rule.cells
        )
        outputs = [
            f"{word} : LREAL;{self.remark(word, output.name, output.unit)}"
            if isinstance(output, Amount)
            else f"{word} : DINT;{self.remark(word, output.name)}"
            for word, output in zip(names.outputs, task.outputs, strict=True)
        ]
        outputs += ["fail_safe : BOOL; (* TRUE while it acts *)"] * bool(self.rule.watched)
        own = [f"{word} : LREAL;" for word in (*names.columns[n:], *sorted(self.scratch))]
        if self.rule.cells:
            started, *kept = map(self.KEPT.format, self.fields)
            own += [f"{started} : INT;", *(f"{word} : LREAL;" for word in kept)]
        constants = [
            f"{word} : DINT := {code};{self.remark(word, name)}"
            for group in self.constant_groups()
            for word, code, name in group
        ]
        yield from (*_section("VAR_INPUT", inputs), *_section("VAR_OUTPUT", outputs))
        yield from (*_section("VAR", own), *_section("VAR CONSTANT", constants))


def _inert(text: str) -> str:
    """Text that neither starts nor ends a comment of any kind, nor holds a pragma."""
    plain = printable(text).translate({ord("{"): "[", ord("}"): "]"})
    return re.sub(r"(?<=\*)(?=[)/])|(?<=[(/])(?=\*)|(?<=/)(?=/)", " ", plain)
