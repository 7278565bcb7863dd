"""A rule as a Python module that needs only the standard library."""

import keyword
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from ..rules.formulas import Sum
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import INDENT
from ..tasks.codec import Key, Part
from .identifiers import Identifiers
from .layout import mask_note, memory_note, state_numbers, state_rows
from .origin import TIME_FEATURE, Origin, header_lines, nan_note
from .program import MASK_WORDS, MEMORY_WORDS, WIDTH, Program, filled
from .spelling import GAP

_RESERVED = (*keyword.kwlist, "act", "reset", "obs", "scores", "abs", "float", "max")
_LONGEST_SUM = 500  # Python compiles a + b + … by recursion, and gives up at about 3,000 terms.
_MISSING = "except (LookupError, TypeError, ValueError):  # An input is missing."
_RESET = '''\
def reset():
    """Start an episode. This rule remembers nothing, so there is nothing to forget."""'''
_FORGET = '''\
def reset(memory=MEMORY):
    """Start an episode. To run several at once, give reset and act a dict for each."""
    memory.update(dict.fromkeys(MEMORY, 0.0))'''
_DEFINITIONS = {
    "flat": '''\
def _flat(value):
    """An array of any shape, nested lists or one number, row by row."""
    if hasattr(value, "flat"):
        return value.flat
    if isinstance(value, str) or not getattr(value, "ndim", hasattr(value, "__len__")):
        return [value]
    return [entry for item in value for entry in _flat(item)]''',
    "state": '''\
def _state(values, states, size):
    """The state and whatever follows it. There are `size` values if the state is one-hot."""
    values = list(values)
    if len(values) != size:
        return values
    hot = [state for state, value in zip(states, values) if value > 0.5 or len(states) == 1]
    return [hot[0] if hot else states[0] - 1, *values[len(states) :]]''',
    "total": """\
def _total(*terms):
    total = 0.0
    for term in terms:  # In order, which the built-in sum does not promise.
        total += term
    return total""",
    "sign": "def _sign(x):\n    return 1.0 if x > 0 else -1.0 if x < 0 else x",
    "min": "def _min(a, b):\n    return a if a < b or a != a else b  # NaN if either is.",
    "max": "def _max(a, b):\n    return a if a > b or a != a else b  # NaN if either is.",
    "angle": """\
def _angle(cos, sin):
    return math.atan2(sin + 0.0, cos + 0.0)  # Adding zero turns -0.0 into 0.0.""",
    "square": "def _square(x):\n    return x * x",
    "clip": "def _clip(x, low, high):\n    return low if x < low else high if x > high else x",
    "round": '''\
def _round(x):
    """The nearest integer, and a half goes up. NaN and infinity stay as they are."""
    return int((x + 0.5) // 1) if x - x == 0 else x''',
}


def export_python(rule: Rule, origin: Origin) -> str:
    """A module that defines ``act(obs)``, or ``act(obs, mask)``, and ``reset()``."""
    masked = rule.task.masked
    act = "act(obs, mask)" if masked else "act(obs)"
    reserved = [*_RESERVED, *(*MASK_WORDS, "bool") * masked]
    reserved += ["LookupError", "TypeError", "ValueError"] * bool(rule.watched)
    reserved += [*MEMORY_WORDS, "MEMORY", "dict"] * bool(rule.cells)
    code = _Python(rule, Identifiers(rule, reserved))
    statements = code.statements(INDENT)
    body = [*code.docstring(), *code.inputs(), *statements, *code.result()]
    # Names go only into comments and quoted keys, and never on the first two lines, where Python
    # would take "coding: …" in one of them for the encoding of the file.
    head = [f'"""A policy exported by Shapline. Call {act} at each step."""']
    head.append("\n".join(f"# {line}" for line in header_lines(rule, origin)))
    head += ["import math"] * ("angle" in code.called)
    signature, reset = (f"{act[:-1]}, memory=MEMORY)", _FORGET) if rule.cells else (act, _RESET)
    functions = ["\n".join([f"def {signature}:", *body]), reset, *code.definitions(), *code.table()]
    return "\n\n\n".join(["\n\n".join([*head, *code.constants()]), *functions]) + "\n"


class _Python(Program):
    AND, OR, NOT, INDICATOR = "and", "or", "not ({})", "float({})"
    HAS_RANGES, AMONG = True, "{} in ({})"
    IF, ELSE_IF, ELSE, END_IF = ("if ", ":"), ("elif ", ":"), "else:", ()
    ASSIGN, INFINITY = (" = ", ""), 'float("inf")'
    KEPT = 'memory["{}"]'
    FUNCTION_PREFIX, DEFINITIONS = "_", _DEFINITIONS

    def comment(self, text: str) -> str:
        return f"  # {printable(text)}".rstrip()

    def sum(self, form: Sum) -> str:
        if len(form.parts) <= _LONGEST_SUM:
            return super().sum(form)
        terms = [self.sum(Sum((pair,))) for pair in form.parts]
        return self.call("total", [*terms, self.number(form.constant)])

    def wrapped(self, indent: str, before: str, text: str, after: str) -> list[str]:
        """One line if it fits, or else several in brackets."""
        line = indent + before + text.replace(GAP, " ") + after
        if len(line) <= WIDTH or GAP not in text:
            return [line]
        first, *rest = text.split(GAP)
        inner = indent + INDENT
        return [f"{indent}{before}(", *filled(inner + first, rest, inner), f"{indent}){after}"]

    def highest(
        self, indent: str, variable: str, scores: Sequence[tuple[str, Sum]]
    ) -> Iterator[str]:
        distinct = len({action for action, _ in scores}) == len(scores)
        yield f"{indent}scores = {'{' if distinct else '['}"
        for action, score in scores:
            before, after = (f"{action}: ", ",") if distinct else (f"({action}, ", "),")
            yield from self.wrapped(indent + INDENT, before, self.sum(score), after)
        yield indent + ("}" if distinct else "]")
        best = "key=scores.get)" if distinct else "key=lambda pair: pair[1])[0]"
        yield f"{indent}{variable} = max(scores, {best}"

    def constants(self) -> Iterator[str]:
        """A paragraph for each choice, for each category with names, and for the memory."""
        for group in self.constant_groups():
            yield "\n".join(
                f"{word} = {code}{self.remark(word, name)}" for word, code, name in group
            )
        if self.rule.cells:
            yield "\n".join(
                ["MEMORY = {", *(f'{INDENT}"{name}": 0.0,' for name in self.fields), "}"]
            )

    def docstring(self) -> Iterator[str]:
        task, notes = self.task, []
        if task.state_space:
            state = "the pair (state, time left)" if task.time_feature else "the Discrete state"
            notes.append(f"It is {state}, or its one-hot form.")
        elif self._takes_pair:
            notes.append("It is the pair (observation, time left).")
        notes += [TIME_FEATURE] * task.time_feature
        notes += [mask_note(task, "mask")] * task.masked
        notes += [memory_note(self.rule, "call reset()")] * bool(self.rule.cells)
        notes.append("Precision: sums are in double precision, and are Shapline's to the last bit.")
        yield f'{INDENT}"""Return the action for one raw observation, which needs no normalising.'
        yield ""
        for note in (*notes, '"""'):
            yield from textwrap.wrap(note, WIDTH, initial_indent=INDENT, subsequent_indent=INDENT)
        # It has the user's names, which a docstring's quotes and escapes would not leave as text.
        yield from (f"{INDENT}# {line}" for line in textwrap.wrap(nan_note(self.rule), WIDTH - 6))

    def inputs(self) -> Iterator[str]:
        """A variable for each feature that the statements read."""
        features = self.task.features
        used = sorted(column for column in self.read if column < len(features))
        if not used:
            return
        steps, sources = self._reading()
        if self.task.masked:
            steps.append(f"mask = {self.call('flat', ['mask'])}")
            flags = [f"bool(mask[{action}])" for action in range(self.task.n_scores)]
            sources[len(features) - len(flags) :] = flags
        lines = [step.replace(GAP, " ") for step in steps]
        for column in used:
            variable, feature = self.names.columns[column], features[column]
            remark = self.remark(variable, feature.name, feature.unit)
            lines.append(f"{variable} = float({sources[column]}){remark}")
        if self.rule.watched:
            blanks = [f'{INDENT}{self.names.columns[i]} = float("nan")' for i in used]
            lines = ["try:", *(INDENT + line for line in lines), _MISSING, *blanks]
        yield from (INDENT + line for line in lines)
        yield ""

    def result(self) -> list[str]:
        """The outputs, nested as the action space is."""
        codec = self.task.action
        arrays = [_shaped(self.names.outputs[span], part.shape) for part, span in codec.spans()]
        return self.wrapped(INDENT, "return ", _literal(codec.nested(arrays)), "")

    def table(self) -> Iterator[str]:
        space = self.task.state_space
        if space and space.table and "state" in self.called:
            *rows, nowhere = state_rows(space)
            pairs = zip(state_numbers(space), rows, strict=True)
            first, *rest = (f"{state}: {row}," for state, row in pairs)
            names = ", ".join(self.names.columns[: space.width])
            lines = [f"# Each state, as its environment decodes it: {names}.", "_STATES = {"]
            lines += [*filled(INDENT + first, rest, INDENT), "}", f"_NO_STATE = {nowhere}"]
            yield "\n".join(lines)

    @property
    def _takes_pair(self) -> bool:
        """The time can be the last entry of a Box, and of nothing else."""
        only = self.task.observation.only
        return self.task.time_feature and not (only and only.kind == "Box")

    def _reading(self) -> tuple[list[str], list[str]]:
        """The statements that prepare ``obs``, and then an expression for each feature."""
        task = self.task.unmasked
        if not task.observation.only:
            whole = "obs[0]" if task.time_feature else "obs"
            parts = task.observation.parts
            return [], [
                *(entry for part in parts for entry in self._entries(whole, part)),
                "obs[1]",
            ]
        values = self.call("flat", ["obs"])  # Which also joins a pair.
        steps = [f"obs = {values}"]
        if space := task.state_space:
            states = state_numbers(space)
            size = str(len(states) + task.time_feature)
            steps = [f"obs = {self.call('state', [values, str(states), size])}"]
            steps += ["obs[:1] = _STATES.get(obs[0], _NO_STATE)"] * bool(space.table)
        return steps, [f"obs[{column}]" for column in range(len(task.features))]

    def _entries(self, whole: str, part: Part) -> list[str]:
        member = whole + "".join(f"[{_key(key)}]" for key in part.path)
        return [f"{self.call('flat', [member])}[{entry}]" for entry in range(part.size)]


def _key(key: Key) -> str:
    text = repr(key)
    return text if isinstance(key, int) or '"' in text else f'"{text[1:-1]}"'


def _shaped(entries: Sequence[str], shape: Sequence[int]) -> Any:
    """Nested lists of that shape, filled row by row."""
    if not shape:
        return entries[0]
    size = len(entries) // shape[0]
    return [_shaped(entries[at : at + size], shape[1:]) for at in range(0, len(entries), size)]


def _literal(value: Any) -> str:
    """The source of dicts, tuples and lists whose leaves are source already."""
    comma = f",{GAP}"
    match value:
        case dict():
            return f"{{{comma.join(f'{_key(k)}: {_literal(v)}' for k, v in value.items())}}}"
        case tuple():
            return f"({comma.join(map(_literal, value))}{',' * (len(value) == 1)})"
        case list():
            return f"[{comma.join(map(_literal, value))}]"
    return str(value)
