"""Carrying a saved check over to new names for features, values, quantities and outputs."""

from collections.abc import Iterator

from ..rules.formulas import Call, Recall
from ..rules.model import Rule
from ..rules.names import Scope
from ..rules.tokens import Cursor, RuleSyntaxError, Token
from ..tasks.task import Task
from .outcomes import choices_named, only_choice, says_action, stands_alone


def renamed_check(check: tuple[str, str], old: Rule | Task, new: Rule | Task) -> tuple[str, str]:
    """The same statement, where only names differ. Whatever is no name stays as it was typed."""
    given, then = (
        _renamed(text, _scope(old, outputs), _scope(new, outputs), outputs)
        for text, outputs in zip(check, (False, True), strict=True)
    )
    return given, then


def _scope(named: Rule | Task, outputs: bool) -> Scope:
    return Scope.of(named, outputs) if isinstance(named, Rule) else Scope(named, (), outputs)


def _renamed(text: str, old: Scope, new: Scope, outputs: bool) -> str:
    line = " ".join(text.splitlines())
    try:
        cursor = Cursor(line)
    except RuleSyntaxError:
        return text
    for token, following, name in reversed(list(_Renamer(cursor, old, new, outputs).changes())):
        end = len(line[: following.column - 1].rstrip())
        line = line[: token.column - 1] + name + line[end:]
    return line


class _Renamer:
    """Goes by each word's neighbours, so that a check that no longer reads is carried over too."""

    def __init__(self, cursor: Cursor, old: Scope, new: Scope, outputs: bool) -> None:
        self._cursor, self._old, self._new, self._outputs = cursor, old, new, outputs
        self._only = only_choice(old) if outputs else None

    def changes(self) -> Iterator[tuple[Token, Token, str]]:
        """Each name, with the token after it and its new spelling."""
        cursor = self._cursor
        while (token := cursor.peek()).kind != "end":
            compared, name, depth = None, None, 0
            while token.says("previous") and cursor.peek(1).means("("):
                _, _, token, depth = cursor.take(), cursor.take(), cursor.peek(), depth + 1
            if depth and token.is_name and cursor.peek(1).means(")"):
                yield from self._previous(token, depth)
                continue
            if self._only is not None and says_action(cursor):
                compared = self._only
            elif self._outputs and token.is_name and (choices := choices_named(cursor, self._old)):
                name = self._action(token, choices)
            elif token.is_name and not cursor.peek(1).means("("):
                compared, name = self._column(token)
            cursor.take()
            if name:
                yield token, cursor.peek(), name
            if compared is not None and self._old.columns[compared].values:
                yield from self._values(compared)

    def _previous(self, token: Token, depth: int) -> Iterator[tuple[Token, Token, str]]:
        """A lone name inside so many calls of ``previous``, and any values after their brackets."""
        cursor, output = (
            self._cursor,
            self._old.remembered_output(token.text, token.kind == "quoted"),
        )
        column: int | Recall | None
        if output is None:
            column, name = self._column(token)
        else:
            column, name = Recall.of_output(output, 0), self._new.output_spelling(output)
        cursor.take()
        if name:
            yield token, cursor.peek(), name
        is_closed = all(cursor.accept(")") for _ in range(depth))
        if is_closed and column is not None and self._old.feature(column).values:
            yield from self._values(column)

    def _column(self, token: Token) -> tuple[int | None, str | None]:
        found = self._old.matches(token.text, token.kind == "quoted")
        if len(found) != 1 or isinstance(part := found[0], Call):
            return None, None
        if not isinstance(part, int):
            return None, self._new.spelling(part)
        if (moved := self._moved(part)) is None:
            return None, None
        name = self._new.spelling(moved)
        is_taken = self._outputs and choices_named(Cursor(name), self._new)
        is_flag = self._old.columns[part].is_flag and stands_alone(self._cursor)
        return part, f"{name} == 1" if is_taken and is_flag else name

    def _action(self, token: Token, choices: list[int]) -> str | None:
        name = self._value(choices[0], token) if len(choices) == 1 else None
        column = self._moved(choices[0])
        if name is None or column is None or choices_named(Cursor(name), self._new) == [column]:
            return name
        return f"{self._new.spelling(column)} == {name}"

    def _values(self, column: int | Recall) -> Iterator[tuple[Token, Token, str]]:
        """Those that a category or a choice is compared with, if that comes next."""
        cursor = self._cursor
        negated = cursor.peek().means("not")
        is_list = cursor.peek(negated).says("in")
        if not (is_list or cursor.peek().means("=", "==", "!=")):
            return
        for _ in range(1 + negated):
            cursor.take()
        bracket = (is_list or column == self._only) and cursor.accept("(", "[", "{")
        while (token := cursor.peek()).kind != "end" and not token.means(")", "]", "}"):
            name = self._value(column, token)
            if name:
                yield token, cursor.peek(1), name
            if name or bracket:
                cursor.take()
            if not bracket:
                return

    def _value(self, column: int | Recall, token: Token) -> str | None:
        found = self._old.values(column).matches(token.text, token.kind == "quoted")
        moved = column if isinstance(column, Recall) else self._moved(column)
        if not token.is_name or len(found) != 1 or moved is None:
            return None
        return self._new.values(moved).spellings[found[0]]

    def _moved(self, column: int) -> int | None:
        """Naming a decoded observation's states makes one category of its several."""
        width = self._old.task.observation.width
        shift = self._new.task.observation.width - width
        moved = column + shift
        return None if (shift and column < width) or moved >= len(self._new.columns) else moved
