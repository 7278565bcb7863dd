"""A C program that runs a rule's test vectors on its target, in floating or in fixed point."""

import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rules.model import Rule
from ..rules.text import INDENT
from .c import C, block_comment
from .fixed_arithmetic import MISSING
from .fixed_c import FixedC
from .layout import only_chooses, state_numbers, state_rows
from .origin import Origin, header_lines
from .program import WIDTH, filled
from .vectors import Vectors, vectors_of

_MANUAL = (
    'It includes the rule\'s C, in floating or in fixed point: "policy.c", or the file that '
    "SHAPLINE_RULE names. It prints each row of the CSV that fails, counted from 1 below the "
    "titles, and then how many passed. It returns 1 if any failed.",
    "With no stdio.h, define SHAPLINE_PUT(c) to send a character.",
)
_HEAD = """\
#ifndef SHAPLINE_RULE
#define SHAPLINE_RULE "policy.c"
#endif
#include SHAPLINE_RULE

#ifndef SHAPLINE_PUT
#include <stdio.h>
#define SHAPLINE_PUT(c) putchar(c)
#endif

#ifdef __AVR__ /* The vectors stay in flash. */
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define FETCH(vector, i) memcpy_P(&vector, &vectors[i], sizeof vector)
#else
#define IN_FLASH
#define FETCH(vector, i) vector = vectors[i]
#endif
"""
_FLOATS = """\
#ifdef __GNUC__ /* A bare target may have no math.h. */
#define NO_NUMBER __builtin_nanf("")
#define ENDLESS __builtin_inff()
#else
#include <math.h>
#define NO_NUMBER NAN
#define ENDLESS INFINITY
#endif"""
_MAIN = """
static void say(const char *text)
{{
    while (*text) {{
        SHAPLINE_PUT(*text++);
    }}
}}

static void say_number(unsigned long n)
{{
    if (n > 9) {{
        say_number(n / 10);
    }}
    SHAPLINE_PUT((char)('0' + n % 10));
}}

int main(void)
{{
    const unsigned long count = sizeof vectors / sizeof vectors[0];
    unsigned long passed = 0;
    {memory}{entry} action[{outputs}];
    test_vector vector;

    for (unsigned long i = 0; i < count; i++) {{
        int passes = 1;
        FETCH(vector, i);
        {call}
        for (int k = 0; k < {outputs}; k++) {{
            const number given = (number)action[k], wanted = vector.action[k];
            passes &= given >= wanted - tolerances[k] && given <= wanted + tolerances[k];
        }}
        if (passes) {{
            passed++;
        }} else {{
            say("FAILED: row ");
            say_number(i + 1);
            say("\\n");
        }}
    }}
    say_number(passed);
    say(" of ");
    say_number(count);
    say(" vectors passed\\n");
    return passed != count;
}}
"""


def export_runner(rule: Rule, origin: Origin) -> str:
    vectors, task = vectors_of(rule, origin), rule.task
    notes = [line for note in (*_MANUAL, *vectors.notes) for line in textwrap.wrap(note, WIDTH - 3)]
    lines = [*header_lines(rule, origin)[:1], "", *notes]
    integers = ['#error "The rule has no fixed-point form."']
    with suppress(ShaplineError):
        integers = list(_in_fixed_point(FixedC(rule, origin), vectors))
    inputs = "&memory, " * bool(rule.cells) + "vector.obs" + ", vector.mask" * task.masked
    call = [
        f"action[0] = shapline_act({inputs});"
        if C(rule).returns
        else f"shapline_act({inputs}, action);"
    ]
    reset = ["if (vector.reset) {", f"{INDENT}shapline_reset(&memory);", "}"] * bool(rule.cells)
    main = _MAIN.format(
        memory=f"shapline_memory memory;\n{INDENT}" * bool(rule.cells),
        entry="int" if only_chooses(task) else "number",
        outputs=len(task.outputs),
        call=f"\n{2 * INDENT}".join([*reset, *call]),
    )
    head = block_comment("Test vectors for a policy exported by Shapline.", lines)
    tables = ["#ifdef SHAPLINE_FIXED", *integers, "#else", *_in_floats(rule, vectors), "#endif"]
    return "\n".join([*head, "", _HEAD, *tables, main])


def _in_floats(rule: Rule, vectors: Vectors) -> Iterator[str]:
    def literal(x: float) -> str:
        if not math.isfinite(x):
            return "NO_NUMBER" if math.isnan(x) else "-" * (x < 0) + "ENDLESS"
        return f"{np.float32(x)!s}f"

    states = vectors.states[:, : len(rule.task.unmasked.features)]
    if space := rule.task.state_space:
        rows, count = np.array(state_rows(space)), len(state_numbers(space))
        hot = (states[:, None, : space.width] == rows[:count]).all(axis=2)
        states = np.hstack([hot, states[:, space.width :]])
    yield _FLOATS
    yield from _table("float", literal, rule, vectors, states, vectors.actions, vectors.tolerances)


def _in_fixed_point(code: FixedC, vectors: Vectors) -> Iterator[str]:
    def literal(x: float) -> str:
        return "SHAPLINE_MISSING" if x == MISSING else str(int(x))

    program = code.program
    shifts = [program.outputs[i].shift for i in range(len(program.outputs))]
    actions, tolerances = (
        np.ldexp(x, shifts).round() for x in (vectors.actions, vectors.tolerances)
    )
    states = program.integers(vectors.states)[:, : code.width]
    return _table("int32_t", literal, code.rule, vectors, states, actions, tolerances)


def _table(
    kind: str,
    literal: Callable[[float], str],
    rule: Rule,
    vectors: Vectors,
    states: Array,
    actions: Array,
    tolerances: Array,
) -> Iterator[str]:
    def braced(values: Array, spelled: Callable[[float], str] = literal) -> str:
        return f"{{{', '.join(map(spelled, values.tolist()))}}}"

    task, masks = rule.task, vectors.states[:, len(rule.task.unmasked.features) :].astype(int)
    fields = ["number obs[SHAPLINE_FEATURES];", f"number action[{len(task.outputs)}];"]
    fields += ["unsigned char mask[SHAPLINE_ACTIONS];"] * task.masked
    fields += ["unsigned char reset;"] * bool(rule.cells)
    yield from (f"typedef {kind} number;", "typedef struct {", *(INDENT + x for x in fields))
    yield from ("} test_vector;", f"static const number tolerances[] = {braced(tolerances)};")
    yield "static const test_vector vectors[] IN_FLASH = {"
    for i, starts in enumerate(vectors.starts.tolist()):
        members = [braced(states[i]), braced(actions[i]), *[braced(masks[i], str)] * task.masked]
        members += [str(int(starts))] * bool(rule.cells)
        first, *rest = f"{{{', '.join(members)}}},".split()
        yield from filled(INDENT + first, rest, 2 * INDENT)
    yield "};"
