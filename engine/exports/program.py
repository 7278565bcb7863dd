"""The one walk from a rule to statements. Each language that runs a rule is a dialect of it.

The statements read a variable for each feature, and leave a value in one for each quantity and
each output. A dialect adds what goes around them: reading the observation, and giving the action.
A rule with memory also keeps a number for each of its `fields`. All are 0 at an episode's start.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import ClassVar

from ..rules.formulas import Among, Recall, Sum, all_of
from ..rules.model import Action, Branch, Formulas, Highest, Node, Rule
from ..rules.rewriting import safe_leaf
from ..rules.text import INDENT, can_be_clipped, format_number
from ..tasks.outputs import Amount
from .identifiers import Identifiers, annotation
from .spelling import GAP, Spelling

WIDTH = 100
MASK_WORDS = ("mask", "best", "found", "score")
"""The variables that a masked rule's code has."""
MEMORY_WORDS = ("memory", "started", "now")
"""Those that the code of a rule with memory has."""
FAIL_SAFE = "The fail-safe: an input is missing, not finite or out of range."


class Program(Spelling):
    """``called`` gathers the functions, and ``scratch`` the variables, that its statements need."""

    IF: ClassVar[tuple[str, str]]
    ELSE_IF: ClassVar[tuple[str, str]]
    """What comes before and after the test."""
    ELSE: ClassVar[str]
    END_IF: ClassVar[tuple[str, ...]]
    ASSIGN: ClassVar[tuple[str, str]]
    """What comes before and after the value."""
    KEPT: ClassVar[str]
    """A number that is kept between steps, with a place for its name."""
    INFINITY: ClassVar[str]
    FINITE: ClassVar[str] = "{0} - {0} == 0.0"
    """Whether a variable is neither NaN nor infinite."""
    AS_NUMBER: ClassVar[str] = "{}"
    """A choice's integer, where a floating-point number is needed."""
    FUNCTION_PREFIX: ClassVar[str]
    """Keeps the functions' names apart from the task's: ``angle`` may be a feature."""
    DEFINITIONS: ClassVar[Mapping[str, str]]
    """The source of each function that the language lacks, or that would treat NaN otherwise.

    Beside the rule's own there are ``clip(value, low, high)`` and ``round``, which takes a half up.
    ``min`` and ``max`` take two arguments.
    """

    def __init__(self, rule: Rule, names: Identifiers) -> None:
        super().__init__(names.columns)
        self.rule, self.task, self.names = rule, rule.task, names
        self.fields = ["started", *names.columns[len(self.task.features) :][: len(rule.cells)]]
        self.called: set[str] = set()
        self.scratch: set[str] = set()

    @abstractmethod
    def comment(self, text: str) -> str:
        """Any text as a comment at the end of a line."""

    def remark(self, identifier: str, name: str, unit: str = "") -> str:
        text = annotation(identifier, name, unit)
        return self.comment(text) if text else ""

    def number(self, value: float) -> str:
        if not isfinite(value):
            return "-" * (value < 0) + self.INFINITY
        digits = format_number(value)
        return digits if "." in digits or "e" in digits else f"{digits}.0"

    def value(self, column: int | Recall, code: int) -> str:
        return self.value_names(column).get(code, str(code))

    def value_names(self, column: int | Recall) -> dict[int, str]:
        """What is remembered of a category or a choice has the constants of that."""
        n, cells = len(self.task.features), self.rule.cells
        if isinstance(column, int) and column < n:
            return self.names.values[column]
        cell = column if isinstance(column, Recall) else cells[column - n]
        if cell.output is not None and not self.task.first_actions[cell.output]:
            return dict(enumerate(self.names.actions[cell.output]))
        return self.value_names(cell.copied) if isinstance(cell.copied, int | Recall) else {}

    def call(self, function: str, arguments: Sequence[str]) -> str:
        if function in ("min", "max") and arguments[2:]:
            # By halves, since a compiler takes only so many brackets inside one another.
            halves = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
            arguments = [self.call(function, half) if half[1:] else half[0] for half in halves]
        self.called.add(function)
        prefix = self.FUNCTION_PREFIX if function in self.DEFINITIONS else ""
        return f"{prefix}{function}({f',{GAP}'.join(arguments)})"

    def definitions(self) -> list[str]:
        """Those of the functions that have been called."""
        return [source for name, source in self.DEFINITIONS.items() if name in self.called]

    def action_constants(self, output: int) -> Iterator[tuple[str, int, str]]:
        """The identifier, the environment's number and the name of each of a choice's actions."""
        first, names = int(self.task.first_actions[output]), self.task.outputs[output].score_names
        for index, identifier in enumerate(self.names.actions[output]):
            yield identifier, first + index, names[index]

    def value_constants(self, feature: int) -> Iterator[tuple[str, int, str]]:
        """The same for a category's values."""
        for code, identifier in self.names.values[feature].items():
            yield identifier, code, self.task.features[feature].text(code)

    def constant_groups(self) -> list[list[tuple[str, int, str]]]:
        """Those of each choice, and of each category whose values have names."""
        actions = map(self.action_constants, range(len(self.task.outputs)))
        values = map(self.value_constants, range(len(self.task.features)))
        return [members for group in (*actions, *values) if (members := list(group))]

    def statements(self, indent: str) -> list[str]:
        """All that one step does, with a blank line after it."""
        if not self.rule.watched:
            return self._decision(indent)
        inner, tests = indent + INDENT, []
        for each in self.rule.watched:
            tests += [self.test(all_of(each.tests))] if each.tests else []
            tests += [self.FINITE.format(self.part(each.column))] * (len(each.tests) < 2)
        is_faulty = self.NOT.format(f"{GAP}{self.AND} ".join(tests))
        lines = self.wrapped(indent, self.IF[0], is_faulty, self.IF[1])
        lines += [*self.on_fault(inner), indent + self.ELSE, *self._decision(inner)[:-1]]
        return [*lines, *(indent + line for line in self.END_IF), ""]

    def on_fault(self, indent: str) -> Iterator[str]:
        yield indent + self.comment(FAIL_SAFE).strip()
        for tree in self.rule.trees:
            variables = [self.names.outputs[output] for output in tree.outputs]
            yield from self._node(safe_leaf(self.rule, tree), variables, tree.outputs, indent)
        yield from self.forgetting(indent)

    def forgetting(self, indent: str) -> Iterator[str]:
        """Sets the memory to what it is at an episode's start."""
        for place, field in enumerate(self.fields if self.rule.cells else ()):
            zero = self.number(0) if place else "0"
            yield from self.assignment(indent, self.KEPT.format(field), zero)

    def _decision(self, indent: str) -> list[str]:
        """Each cell and quantity, and then each tree, with a blank line after it."""
        lines: list[str] = []
        wide = self.rule.wide
        for column in wide.order:
            variable, place = self.names.columns[column], column - len(wide.rule.task.features)
            remark = self.remark(variable, wide.rule.column_names[column]).strip()
            lines += [indent + remark] * bool(remark)
            if place < 0:
                lines += [
                    *self._cell(wide.cells[place], wide.arguments[place], variable, indent),
                    "",
                ]
            else:
                lines += [*self._node(wide.rule.quantities[place].root, [variable], (), indent), ""]
        for tree in wide.rule.acting_trees:
            variables = [self.names.outputs[output] for output in tree.outputs]
            lines += [*self._node(tree.root, variables, tree.outputs, indent), ""]
        return [*lines, *self._kept_outputs(indent), ""] if wide.cells else lines

    def _cell(self, cell: Recall, argument: Sum, variable: str, indent: str) -> Iterator[str]:
        """As `Recall.start` and `Recall.value` have it."""
        kept, now = self.KEPT.format(variable), self.sum(argument)
        if cell.arguments and now not in self.names.columns:
            self.scratch.add("now")
            yield from self.assignment(indent, "now", now)
            now = "now"
        if start := cell.start(now):
            yield f"{indent}{self.IF[0]}{self.KEPT.format('started')} {self.EQUALS} 0{self.IF[1]}"
            text = start if isinstance(start, str) else self.number(start)
            yield from self.assignment(indent + INDENT, kept, text)
            yield from (indent + line for line in self.END_IF)
        is_per_step, period = cell.period == 1, self.number(cell.period)
        values = {
            "previous": kept,
            "rate": f"{now} - {kept}" if is_per_step else f"({now} - {kept}){GAP}/ {period}",
            "smooth": f"{kept}{GAP}+ {self.number(cell.factor)}{self.TIMES}({now} - {kept})",
            "total": f"{kept}{GAP}+ {now}{'' if is_per_step else self.TIMES + period}",
        }
        yield from self.assignment(indent, variable, values[cell.function])
        if cell.arguments:
            yield from self.assignment(indent, kept, variable if cell.keeps_itself else now)

    def _kept_outputs(self, indent: str) -> Iterator[str]:
        """A choice is kept as its index from 0."""
        for cell, field in zip(self.rule.cells, self.fields[1:], strict=True):
            if cell.output is not None:
                first = int(self.task.first_actions[cell.output])
                value = plus(self.names.outputs[cell.output], -first)
                if not isinstance(self.task.outputs[cell.output], Amount):
                    value = self.AS_NUMBER.format(value)
                yield from self.assignment(indent, self.KEPT.format(field), value)
        yield from self.assignment(indent, self.KEPT.format("started"), "1")

    def wrapped(self, indent: str, before: str, text: str, after: str) -> list[str]:
        """As much to a line as fits."""
        first, *rest = (text + after).split(GAP)
        return filled(indent + before + first, rest, indent + 2 * INDENT)

    def assignment(self, indent: str, variable: str, text: str) -> list[str]:
        return self.wrapped(indent, variable + self.ASSIGN[0], text, self.ASSIGN[1])

    def highest(
        self, indent: str, variable: str, scores: Sequence[tuple[str, Sum]]
    ) -> Iterator[str]:
        """The first action stands until a later score is strictly greater."""
        (first, best), *rest = scores
        yield from self.assignment(indent, variable, first)
        if rest:
            self.scratch |= {"best", "score"}
            yield from self.assignment(indent, "best", self.sum(best))
        for count, (action, score) in enumerate(rest, 1):
            yield from self.assignment(indent, "score", self.sum(score))
            yield f"{indent}{self.IF[0]}score {self.COMPARISONS['>']} best{self.IF[1]}"
            yield from self.assignment(indent + INDENT, variable, action)
            if count < len(rest):
                yield from self.assignment(indent + INDENT, "best", "score")
            yield from (indent + line for line in self.END_IF)

    def _highest_allowed(
        self, indent: str, variable: str, scores: Sequence[tuple[str, Sum, int]]
    ) -> Iterator[str]:
        """As `highest`, among the scores whose flags are raised."""
        self.scratch |= {"best", "found", "score"}
        zero, inner, end = self.number(0), indent + INDENT, self.END_IF
        wins = f"found {self.EQUALS} {zero} {self.OR} score {self.COMPARISONS['>']} best"
        for name, value in ((variable, scores[0][0]), ("best", zero), ("found", zero)):
            yield from self.assignment(indent, name, value)
        for action, score, flag in scores:
            yield from self.wrapped(indent, self.IF[0], self.test(Among.raised(flag)), self.IF[1])
            yield from self.assignment(inner, "score", self.sum(score))
            yield f"{inner}{self.IF[0]}{wins}{self.IF[1]}"
            for name, value in ((variable, action), ("best", "score"), ("found", self.number(1))):
                yield from self.assignment(inner + INDENT, name, value)
            yield from (margin + line for margin in (inner, indent) for line in end)

    def _node(
        self, node: Node, variables: Sequence[str], outputs: Sequence[int], indent: str
    ) -> Iterator[str]:
        """``outputs`` are those that the variables hold. A quantity has none."""
        match node:
            case Branch():
                before, after = self.IF
                while isinstance(node, Branch):
                    yield from self.wrapped(indent, before, self.test(node.test), after)
                    yield from self._node(node.then, variables, outputs, indent + INDENT)
                    node, (before, after) = node.otherwise, self.ELSE_IF
                yield indent + self.ELSE
                yield from self._node(node, variables, outputs, indent + INDENT)
                yield from (indent + line for line in self.END_IF)
            case Action(action):
                chosen = self.names.actions[outputs[0]][action]
                yield from self.assignment(indent, variables[0], chosen)
            case Highest(actions, scores, flags) if flags:
                names = [self.names.actions[outputs[0]][action] for action in actions]
                guarded = list(zip(names, scores, flags, strict=True))
                yield from self._highest_allowed(indent, variables[0], guarded)
            case Highest(actions, scores):
                names = [self.names.actions[outputs[0]][action] for action in actions]
                yield from self.highest(indent, variables[0], list(zip(names, scores, strict=True)))
            case Formulas(forms):
                for place, (variable, form) in enumerate(zip(variables, forms, strict=True)):
                    text = self._amount(form, outputs[place]) if outputs else self.sum(form)
                    yield from self.assignment(indent, variable, text)

    def _amount(self, form: Sum, output: int) -> str:
        """As `Amount.limited` has it."""
        amount, text = self.task.outputs[output], self.sum(form)
        assert isinstance(amount, Amount)
        if can_be_clipped(form, amount):
            text = self.call("clip", [text, self.number(amount.low), self.number(amount.high)])
        return self.call("round", [text]) if amount.whole else text


def plus(variable: str, offset: int) -> str:
    return f"{variable} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else variable


def filled(start: str, pieces: Sequence[str], indent: str) -> list[str]:
    """Lines that hold ``start`` and then the pieces, with ``indent`` before all but the first."""
    lines = [start]
    for piece in pieces:
        if len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return lines
