"""A rule as C99 with no heap, and no state but what its caller holds. It is also C++."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import ClassVar

from ..rules.formulas import Recall
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import INDENT
from ..tasks.codec import Part
from ..tasks.outputs import Amount
from .identifiers import Identifiers, annotation
from .layout import (
    input_width,
    mask_note,
    memory_note,
    only_chooses,
    places,
    state_numbers,
    state_rows,
)
from .origin import TIME_FEATURE, Origin, header_lines, nan_note
from .program import MASK_WORDS, MEMORY_WORDS, WIDTH, Program, filled, plus

# The words of C and C++, lower-case macros of compilers and common headers, and our own.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue contract_assert decltype default delete do double dynamic_cast else enum
    explicit export extern false float for friend goto if import inline int long module mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast
    struct switch template this thread_local throw true try typedef typeid typename typeof
    typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq
    linux unix i386 mips sparc sun near far errno stdin stdout stderr complex imaginary noreturn
    math_errhandling float_t double_t signgam
    obs best score shapline_act shapline_states SHAPLINE_FEATURES SHAPLINE_OUTPUTS
"""
_FUNCTIONS = {
    "abs": ("x", "return x < 0 ? -x : x;"),
    "sign": ("x", "return x > 0 ? 1.0 : x < 0 ? -1.0 : x;"),
    "min": ("a b", "return a < b || a != a ? a : b; /* NaN if either is. */"),
    "max": ("a b", "return a > b || a != a ? a : b; /* NaN if either is. */"),
    "angle": ("x y", "return atan2(y + 0.0, x + 0.0); /* Adding zero turns -0.0 into 0.0. */"),
    "square": ("x", "return x * x;"),
    "clip": ("x low high", "return x < low ? low : x > high ? high : x;"),
    "round": (
        "x",
        "/* A half goes up. Past 1e18 every double is whole, and NaN stays NaN. */",
        "const double up = x + 0.5;",
        "const double whole = up > -1e18 && up < 1e18 ? (double)(long long)up : up;",
        "return whole > up ? whole - 1.0 : whole;",
    ),
}
_PRECISION = (
    "Precision: float in and out, and sums in double. With a 64-bit double and -ffp-contract=off, "
    "the sums are Shapline's to the last bit."
)
_RESET = "void shapline_reset(shapline_memory *memory)"


def export_c(rule: Rule, origin: Origin) -> str:
    """A source file that defines ``shapline_act`` and, with memory, ``shapline_reset``."""
    return C(rule).source(origin)


def block_comment(title: str, lines: Iterable[str]) -> list[str]:
    return [f"/* {title}", " *", *(f" * {_inert(line)}".rstrip() for line in lines), " */"]


def c_function(head: str, body: Iterable[str], indent: str = INDENT) -> str:
    return "\n".join([head, "{", *(indent + line if line else "" for line in body), "}"])


class C(Program):
    KEPT_TYPE: ClassVar[str] = "double"
    AND, OR, NOT, INDICATOR = "&&", "||", "!({})", "(double)({})"
    IF, ELSE_IF, ELSE, END_IF = ("if (", ") {"), ("} else if (", ") {"), "} else {", ("}",)
    ASSIGN, KEPT = (" = ", ";"), "memory->{}"
    INFINITY = "1.7976931348623157e308"  # The largest double. Infinity would need a header.
    FUNCTION_PREFIX = "shapline_"
    DEFINITIONS = {  # noqa: RUF012 - A constant, as `Program` declares.
        name: c_function(
            f"static double shapline_{name}(double {', double '.join(parameters.split())})", body
        )
        for name, (parameters, *body) in _FUNCTIONS.items()
    }

    def __init__(self, rule: Rule, taken: Iterable[str] = ()) -> None:
        task = rule.task
        # One Discrete action is the function's result. Anything else fills the array `action`.
        self.returns = bool(task.action.only and task.action.only.kind == "Discrete")
        reserved = [*_RESERVED.split(), *taken, *(f"shapline_{name}" for name in _FUNCTIONS)]
        reserved += ["action"] * (not self.returns)
        reserved += [*MASK_WORDS, "SHAPLINE_ACTIONS"] * task.masked
        reserved += [*MEMORY_WORDS, "shapline_memory", "shapline_reset"] * bool(rule.cells)
        # In lower case, since a header that comes first may define NAN or PI.
        super().__init__(rule, Identifiers(rule, reserved, "SHAPLINE_", lower=True))
        self.output_entries = [] if self.returns else self.names.constants(task.output_names, "a")
        self.input_entries = self.names.constants(task.unmasked.feature_names, "s", "obs")
        self._entry = "int" if only_chooses(task) else "float"
        self.width, self.is_one_hot = input_width(task), bool(task.state_space)
        self.prototypes = [self._head("shapline_act", "const float *obs")]
        if task.state_space:
            time = ", float time_left" * task.time_feature
            self.prototypes.append(self._head("shapline_act_state", f"int state{time}"))

    def source(self, origin: Origin) -> str:
        functions = list(self.functions())
        notes = [line for note in self.manual() for line in textwrap.wrap(note, WIDTH - 3)]
        lines = [*header_lines(self.rule, origin), "", *notes]
        paragraphs = [block_comment("A policy exported by Shapline.", lines), *self.constants()]
        prototypes = [f"{head};" for head in self.prototypes + [_RESET] * bool(self.rule.cells)]
        linkage = ["#ifdef __cplusplus", 'extern "C" {', "#endif"]
        paragraphs.append([*linkage, *prototypes, "#ifdef __cplusplus", "}", "#endif"])
        return "\n\n".join([*map("\n".join, paragraphs), *self.definitions(), *functions]) + "\n"

    def comment(self, text: str) -> str:
        return f" /* {_inert(text)} */"

    def value(self, column: int | Recall, code: int) -> str:
        # C++20 deprecates comparing a double with an enum.
        return "(int)" * (code in self.value_names(column)) + super().value(column, code)

    def manual(self) -> Iterator[str]:
        yield "obs is one raw observation, row by row. It needs no normalising."
        if self.task.state_space:
            yield "The observation is Discrete: obs is one-hot, or call shapline_act_state."
        elif any(feature.is_category for feature in self.task.features):
            yield "A category is one value: the environment's own number for it."
        if self.task.time_feature:
            yield TIME_FEATURE
        if self.task.masked:
            yield mask_note(self.task, "mask")
        if self.rule.cells:
            yield memory_note(self.rule, "call shapline_reset")
        if self.returns:
            yield "The result is the action, as the environment takes it."
        else:
            yield "action receives the outputs, row by row, as the environment takes them."
        yield from (_PRECISION, f"{nan_note(self.rule)} -ffast-math voids this.")

    def constants(self) -> Iterator[list[str]]:
        task, names = self.task, self.names
        if "angle" in self.called:
            yield ["#include <math.h>"]
        sizes = f"SHAPLINE_FEATURES = {self.width}"
        sizes += f", SHAPLINE_OUTPUTS = {len(task.outputs)}" * (not self.returns)
        sizes += f", SHAPLINE_ACTIONS = {task.n_scores}" * task.masked
        yield [f"enum {{ {sizes} }};"]
        if not self.is_one_hot:
            labels = [(feature.name, feature.unit) for feature in task.unmasked.features]
            yield self._positions("feature", "obs", self.input_entries, labels)
        if not self.returns:
            labels = [(o.name, o.unit if isinstance(o, Amount) else "") for o in task.outputs]
            yield self._positions("output", "action", self.output_entries, labels)
        groups = [
            ("action" if self.returns else f"{variable}_action", self.action_constants(output))
            for output, variable in enumerate(names.outputs)
        ]
        groups += [
            (f"{names.columns[feature]}_value", self.value_constants(feature))
            for feature in range(len(task.features))
        ]
        for tag, group in groups:
            if members := [(word, code, annotation(word, name)) for word, code, name in group]:
                yield self._enum(tag, members)
        if self.rule.cells:
            fields = [f"{INDENT}{self.KEPT_TYPE} {field};" for field in self.fields[1:]]
            yield ["typedef struct {", f"{INDENT}int started;", *fields, "} shapline_memory;"]

    def resetting(self) -> Iterator[str]:
        if self.rule.cells:
            yield c_function(_RESET, (f"{self.KEPT.format(field)} = 0;" for field in self.fields))

    def functions(self) -> Iterator[str]:
        yield from self.resetting()
        if not (space := self.task.state_space):
            yield c_function(self.prototypes[0], self._body(self.input_entries), "")
            return
        head = "static " + self._head("shapline_decide", "const double *obs")
        indices = list(map(str, range(len(self.task.unmasked.features))))
        yield c_function(head, self._body(indices), "")
        yield from self._from_state(space)
        states = state_numbers(space)
        search = f"while (hot < {len(states)} && !(obs[hot] > 0.5f)) {{"
        time = f", obs[{len(states)}]" * self.task.time_feature
        call = self._passing("shapline_act_state", plus("hot", states.start) + time)
        yield c_function(
            self.prototypes[0], ["int hot = 0;", "", search, f"{INDENT}hot++;", "}", call]
        )

    def _head(self, name: str, inputs: str) -> str:
        inputs = "shapline_memory *memory, " * bool(self.rule.cells) + inputs
        inputs += ", const unsigned char *mask" * self.task.masked
        if self.returns:
            return f"int {name}({inputs})"
        return f"void {name}({inputs}, {self._entry} *action)"

    def _passing(self, name: str, inputs: str) -> str:
        inputs = "memory, " * bool(self.rule.cells) + inputs + ", mask" * self.task.masked
        return f"return {name}({inputs});" if self.returns else f"{name}({inputs}, action);"

    def _body(self, indices: list[str]) -> list[str]:
        task, names, n = self.task, self.names, len(self.task.features)
        statements = self.statements(INDENT)
        sources = [f"obs[{index}]" for index in indices]
        sources += [f"mask[{action}] ? 1.0 : 0.0" for action in range(n - len(indices))]
        head = [
            f"const double {names.columns[i]} = {sources[i]};"
            + self.remark(names.columns[i], feature.name, feature.unit)
            for i, feature in enumerate(task.features)
            if i in self.read
        ]
        tail = [] if min(self.read, default=n) < len(indices) else ["(void)obs;"]
        tail += [
            f"(void){name};" for i, name in enumerate(names.columns[n:], n) if i not in self.read
        ]
        head += [f"double {name};" for name in (*names.columns[n:], *sorted(self.scratch))]
        for output, name in zip(task.outputs, names.outputs, strict=True):
            head.append(f"{'double' if isinstance(output, Amount) else 'int'} {name};")
        cast = "(float)" * (self._entry == "float")
        pairs = zip(self.output_entries, names.outputs, strict=False)
        tail += [f"action[{index}] = {cast}{name};" for index, name in pairs]
        tail += [f"return {names.outputs[0]};"] * self.returns
        return [*(INDENT + x for x in head), "", *statements, *(INDENT + x for x in tail)]

    def _from_state(self, space: Part) -> Iterator[str]:
        states, values, body = state_numbers(space), ["(double)state"], []
        if space.table:
            rows = state_rows(space)
            largest = max(abs(value) for row in rows for value in row)
            kind = "signed char" if largest < 2**7 else "short" if largest < 2**15 else "long"
            first, *rest = (f"{{{', '.join(map(str, row))}}}," for row in rows)
            names = ", ".join(self.names.columns[: space.width])
            table = [f"/* Each state, and then no state, as {names}. */"]
            table.append(f"static const {kind} shapline_states[{len(rows)}][{space.width}] = {{")
            yield "\n".join([*table, *filled(INDENT + first, rest, INDENT), "};"])
            known = f"state >= {states.start} && state < {states.stop}"
            row = f"{known} ? {plus('state', -states.start)} : {len(states)}"
            body.append(f"const {kind} *row = shapline_states[{row}];")
            values = [f"(double)row[{column}]" for column in range(space.width)]
        values += ["time_left"] * self.task.time_feature
        body += [f"const double obs[] = {{{', '.join(values)}}};", ""]
        yield c_function(self.prototypes[1], [*body, self._passing("shapline_decide", "obs")])

    def _positions(
        self, tag: str, role: str, words: list[str], labels: list[tuple[str, str]]
    ) -> list[str]:
        """The enum of an array's entries, each with its place in the environment's own value."""
        members = []
        for index, place in enumerate(places(self.task, role)):
            notes = annotation(words[index], *labels[index]), place and role + place
            members.append((words[index], index, ", ".join(filter(None, notes))))
        return self._enum(tag, members)

    def _enum(self, tag: str, members: list[tuple[str, int, str]]) -> list[str]:
        lines = [
            f"{INDENT}{word} = {code}{',' * (count < len(members))}{note and self.comment(note)}"
            for count, (word, code, note) in enumerate(members, 1)
        ]
        return [f"enum shapline_{tag} {{", *lines, "};"]


def _inert(text: str) -> str:
    """Text that neither ends a comment, nor starts one, nor holds a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))
