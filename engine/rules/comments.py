"""Comments that may mean something: the first line, and a ``//`` that reads as a division."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..tasks.outputs import Choice
from ..tasks.task import Task
from .formulas import FUNCTIONS, RECALLS
from .names import Scope, Values
from .tokens import KEYWORDS, LINE_BREAK, WORD, RuleSyntaxError, Token, tokens_before_slashes

_FIRST_COMMENT = re.compile(r"[\s\ufeff]*(?:```\w*\s+)?(#(?!:)|//)([^\r\n]*)")
_ENVIRONMENT = re.compile(r"[\w./-]+(?::[\w./-]+)?|.+\.py:\w+", re.IGNORECASE)
_DECLARATION = re.compile(r"^(\s*)#:")
_DEFINITION = re.compile(rf'\blet\s+(?:({WORD.pattern})|"([^"\n]*)")', re.IGNORECASE)
_DIVISOR = re.compile(
    rf"""//[\s(+\-−–]*(?:(?P<number>\.?[0-9])
    |(?:(?P<word>{WORD.pattern})|"(?P<quoted>[^"]*)")\s*(?P<next>\(|\w*))""",
    re.VERBOSE,
)
_MOST_WARNINGS = 5


def first_comment(text: str) -> str:
    """What the first line says, if it is a comment."""
    comment = _FIRST_COMMENT.match(text)
    return comment[2].strip() if comment else ""


def named_environment(text: str) -> str:
    """The first line, if it is a ``#`` comment with the form of an environment's name. Else ""."""
    comment = _FIRST_COMMENT.match(text)
    name = comment[2].strip() if comment and comment[1] == "#" else ""
    return name if _ENVIRONMENT.fullmatch(name) else ""


class Division(NamedTuple):
    """A ``//`` between two things that could be divided. ``comment`` starts with it."""

    line: int
    column: int
    comment: str

    @property
    def reason(self) -> str:
        shown = self.comment if len(self.comment) <= 40 else f"{self.comment[:40]}…"
        return (
            f"// does not divide: the rest of the line, {shown!r}, is a comment. "
            "Write / to divide, or # for a comment."
        )

    def __str__(self) -> str:
        return f"Line {self.line}, column {self.column}: {self.reason}"


def divisions(text: str, scope: Scope) -> Iterator[Division]:
    """Those in any text, even one that is no rule. Prose after ``//`` is left alone."""
    if "//" not in text:
        return
    defined = {(word or quoted).lower() for word, quoted in _DEFINITION.findall(text)}
    outputs = enumerate(scope.task.outputs)
    choices = [Values.of_choice(scope.task, i) for i, o in outputs if isinstance(o, Choice)]

    def is_column(name: str, quoted: bool) -> bool:
        name = name.removesuffix("²")
        return name.lower() in defined or bool(scope.matches(name, quoted))

    def is_dividend(last: Token) -> bool:
        word = last.text, last.kind == "quoted"
        if last.is_name:
            return is_column(*word) or not any(actions.matches(*word) for actions in choices)
        return last.kind == "number" or last.means(")")

    def is_divisor(found: re.Match[str]) -> bool:
        if found["number"]:
            return True
        name, following = found["word"] or found["quoted"], found["next"].lower()
        if following == "(" and name.lower() in (*FUNCTIONS, *RECALLS):
            return True
        return following in ("", *KEYWORDS) and is_column(name, not found["word"])

    for line, content in enumerate(LINE_BREAK.split(text), 1):
        tokens, start = tokens_before_slashes(_DECLARATION.sub(r"\1  ", content), line)
        found = _DIVISOR.match(content, start) if tokens else None
        if found and is_dividend(tokens[-1]) and is_divisor(found):
            yield Division(line, start + 1, content[start:].rstrip())


def refuse_division(text: str, scope: Scope) -> None:
    """For a claim: without the rest of its line, it could hold and prove something else."""
    if found := next(divisions(text, scope), None):
        raise RuleSyntaxError(found.reason, found.line, found.column)


def rule_warnings(text: str, task: Task, source: str = "") -> tuple[str, ...]:
    """What a text may not mean as it was meant. ``source`` names its file."""
    found = list(divisions(text, Scope(task)))
    said = [
        f"{source}, line {each.line}, column {each.column}: {each.reason}" if source else str(each)
        for each in found[:_MOST_WARNINGS]
    ]
    if more := len(found) - len(said):
        said[-1] += f" The same holds for {more:,} more."
    return tuple(said)
