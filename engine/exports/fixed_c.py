"""A rule as C with integers only, for a processor with no floating point."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from ..rules.sentences import fail_safe_sentence
from ..rules.text import INDENT, format_number
from ..tasks.outputs import Amount
from .c import C, c_function
from .fixed_arithmetic import FUNCTIONS, Fixed
from .fixed_program import TOTAL_STEPS, Assign, FixedProgram, If, Step
from .layout import mask_note, memory_note, named_input_notes
from .origin import Origin
from .ranges import input_ranges, random_walks, seen_states

_WALKS, _STEPS = 400, 50
_MOST_NUMBERS = 2_000_000  # In the states that it is measured on.
_OWN = ("SHAPLINE_MISSING", "SHAPLINE_FIXED", "shapline_mul", "int32_t", "int64_t")


def export_fixed_c(rule: Rule, origin: Origin) -> str:
    return FixedC(rule, origin).source(origin)


class FixedC(C):
    KEPT_TYPE = "int32_t"

    def __init__(self, rule: Rule, origin: Origin) -> None:
        super().__init__(rule, _OWN)
        self._ranges, self._seen = input_ranges(rule, origin), seen_states(rule, origin)
        self.program = FixedProgram(self, self._ranges)
        self.width, self.is_one_hot = len(self.task.unmasked.features), False
        self._entry = "int" if self._entry == "int" else "int32_t"
        self.prototypes = [self._head("shapline_act", "const int32_t *obs")]
        self._statements = list(self._lines(self.program.steps, INDENT))

    def manual(self) -> Iterator[str]:
        yield (
            "Fixed point: a number x is the 32-bit integer nearest to x * 2^shift, with the shift "
            "that is given for it below. Saturate one that does not fit."
        )
        yield from named_input_notes(self.task.unmasked)
        if self.task.masked:
            yield mask_note(self.task, "mask")
        if self.rule.cells:
            yield memory_note(self.rule, "call shapline_reset", floats=False)
        if any(cell.function == "total" for cell in self.rule.cells):
            yield f"A total stops at what {TOTAL_STEPS:,} steps of its largest input come to."
        yield (
            "No input can make it overflow. One that is outside the range below, and that no "
            "fail-safe catches, counts as the nearer end. It needs >> to keep a number's sign."
        )
        if self.rule.watched:
            yield "NaN: pass SHAPLINE_MISSING for an input that is missing or not finite."
            yield fail_safe_sentence(self.rule)
        else:
            yield "NaN: an integer has none, and with no fail-safe a missing input goes unnoticed."
        yield from self.measurements()

    def measurements(self) -> Iterator[str]:
        """How far the integers depart from the rule."""
        n, steps = len(self._ranges), _STEPS if self.rule.cells else 1
        count = max(1, min(_WALKS * _STEPS, _MOST_NUMBERS // n) // steps)
        walks = random_walks(self.rule, self._ranges, count, steps)
        yield self._measured(walks, "random states in those ranges")
        if count := min(count, len(self._seen) // steps):
            seen = self._seen[: count * steps].reshape(count, steps, n)
            yield self._measured(seen, "states that it was found on")

    def _measured(self, sequences: Array, kind: str) -> str:
        (count, steps, n), outputs = sequences.shape, self.task.outputs
        wanted = self.rule.act_along(sequences.reshape(-1, n), np.full(count, steps))
        shifts = [-self.program.outputs[i].shift for i in range(len(outputs))]
        given = np.ldexp(self.program.play(sequences).reshape(wanted.shape), shifts)
        gaps, said = abs(given - self.task.first_actions - wanted), []
        for output, own in zip(outputs, gaps.T, strict=True):
            if isinstance(output, Amount):
                said.append(f"{output.name} by at most {own.max():.2g} {output.unit}".strip())
            else:
                said.append(f"{output.name} in {np.count_nonzero(own):,} of them")
        runs = f", in sequences of {steps}" * (steps > 1)
        return (
            f"Measured on {len(gaps):,} {kind}{runs}, it differs from the rule: {'; '.join(said)}."
        )

    def constants(self) -> Iterator[list[str]]:
        yield [
            "#include <stdint.h>",
            "",
            "#define SHAPLINE_FIXED 1",
            "#define SHAPLINE_MISSING INT32_MIN",
        ]
        yield from super().constants()
        shifts = []
        for i, entry in enumerate(self.input_entries):
            shifts.append(self._shift(entry, self.program.columns[i], self._range_note(i)))
        for i, entry in enumerate(self.output_entries):
            if isinstance(output := self.task.outputs[i], Amount):
                shifts.append(self._shift(entry, self.program.outputs[i], output.unit))
        yield self._enum("shift", shifts)

    def _shift(self, entry: str, value: Fixed, note: str) -> tuple[str, int, str]:
        (name,) = self.names.constants([f"{entry.removeprefix('SHAPLINE_')} shift"], "s")
        return name, value.shift, note

    def _range_note(self, column: int) -> str:
        if column not in (*self.rule.features_used, *(each.column for each in self.rule.watched)):
            return "not read"
        (low, high, source), unit = self._ranges[column], self.task.features[column].unit
        note = f"{format_number(low)} to {format_number(high)} {unit}".strip()
        return note + ", around the states that were seen" * (source == "seen")

    def definitions(self) -> list[str]:
        text = "".join(self._statements)
        return [
            c_function(f"static int32_t shapline_{name}({_parameters(names)})", body)
            for name, (names, *body) in FUNCTIONS.items()
            if f"shapline_{name}(" in text
        ]

    def functions(self) -> Iterator[str]:
        yield from self.resetting()
        names, n, own = self.names, len(self.task.features), self.width
        words = set(re.findall(r"(?<!->)\b\w+", "\n".join(self._statements)))
        sources = [f"obs[{entry}]" for entry in self.input_entries]
        sources += [f"mask[{action}] ? 1 : 0" for action in range(n - own)]
        pairs = zip(names.columns, sources, strict=False)
        head = [f"int32_t {name} = {source};" for name, source in pairs if name in words]
        for i, name in enumerate(names.columns[n:], n):
            head.append(f"int32_t {name};{self.comment(f'shift {self.program.columns[i].shift}')}")
        scratch = [
            x
            for x in ("best", "now", "score")
            if x in words and x not in (*names.columns, *names.outputs)
        ]
        head += [f"int32_t {name};" for name in (*scratch, *names.outputs)]
        tail = ["(void)obs;"] * words.isdisjoint(names.columns[:own])
        tail += [f"(void){name};" for name in names.columns[n:]]
        cast = "(int)" * (self._entry == "int")
        pairs = zip(self.output_entries, names.outputs, strict=False)
        tail += [f"action[{entry}] = {cast}{name};" for entry, name in pairs]
        tail += [f"return {cast}{names.outputs[0]};"] * self.returns
        body = [*(INDENT + x for x in head), "", *self._statements, "", *(INDENT + x for x in tail)]
        yield c_function(self.prototypes[0], body, "")

    def _lines(self, steps: Sequence[Step], indent: str) -> Iterator[str]:
        for step in steps:
            if isinstance(step, Assign):
                yield from self.assignment(indent, step.name, step.value.text)
                continue
            rest: Sequence[Step] = [step]
            before, after = self.IF
            while len(rest) == 1 and isinstance(branch := rest[0], If):
                yield from self.wrapped(indent, before, branch.test.text, after)
                yield from self._lines(branch.then, indent + INDENT)
                rest, (before, after) = branch.otherwise, self.ELSE_IF
            yield from [indent + self.ELSE, *self._lines(rest, indent + INDENT)] if rest else ()
            yield indent + self.END_IF[0]


def _parameters(names: str) -> str:
    return ", ".join(f"{'int' if x == 'shift' else 'int32_t'} {x}" for x in names.split())
