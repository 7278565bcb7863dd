"""Reading a requirement. Its conditions are a rule's tests, so this reads only what joins them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import cast, get_args

from ..checks.outcomes import OutcomeReader, OutcomeScope, stands_alone
from ..checks.renaming import renamed_check
from ..core.errors import ShaplineError
from ..core.limits import over_limit
from ..rules.comments import refuse_division
from ..rules.formulas import (
    RELATIONS,
    Among,
    Inequality,
    Not,
    Relation,
    Sum,
    Test,
    all_of,
    cells_in,
    columns_in,
    pieces,
)
from ..rules.names import Scope, printable, take_number
from ..rules.terms import Terms
from ..rules.timing import Timing
from ..rules.tokens import Cursor, RuleSyntaxError, Token, tokenize
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .model import Kind, Requirement

MAX_CHARACTERS = 2000
MAX_REQUIREMENTS = 100

_CLAUSES = {
    "always": ("while", "after"),
    "never": ("while", "after"),
    "eventually": ("within",),
    "finally": (),
}
_BOTH: list[Relation] = [">=", "<="]
_OWNERS = {"while": "always and never", "after": "always and never", "within": "eventually"}


class RequirementError(ShaplineError):
    """A requirement that cannot be read. ``column`` counts from 1."""

    def __init__(self, text: str, reason: str, column: int) -> None:
        super().__init__(f'In "{printable(text[:200])}", column {column}: {reason}')
        self.text, self.reason, self.column = text, reason, column

    def __reduce__(self) -> tuple[type, tuple[str, str, int]]:
        return type(self), (self.text, self.reason, self.column)


def tidy(texts: Iterable[str]) -> tuple[str, ...]:
    """As they are stored: each once, on one line."""
    return tuple(dict.fromkeys(" ".join(text.splitlines()).strip() for text in texts))


def parse_requirements(
    texts: Iterable[str], task: Task, period: float = 1.0
) -> tuple[Requirement, ...]:
    if len(texts := tidy(texts)) > MAX_REQUIREMENTS:
        raise ShaplineError(
            f"There are {len(texts):,} requirements, and the limit is {MAX_REQUIREMENTS}."
        )
    return tuple(parse_requirement(text, task, period) for text in texts)


def parse_requirement(text: str, task: Task, period: float = 1.0) -> Requirement:
    """``period`` is the seconds in a step, for rates and totals."""
    (text,) = tidy([text])
    if len(text) > MAX_CHARACTERS:
        excess = over_limit(len(text), "characters long", MAX_CHARACTERS)
        raise RequirementError(text, f"It is {excess}.", 1)
    try:
        return _Parser(text, task, period).requirement()
    except RuleSyntaxError as error:
        raise RequirementError(text, error.reason, error.column) from error


def spelled_names(task: Task) -> tuple[str, ...]:
    """The features and then the outputs, as a requirement has them."""
    return Scope(task, outputs=True).spellings


def info_spelling(key: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*|\[\d+\])*", key)
    escaped = key.replace("\\", "\\\\").replace('"', '\\"')
    return f"info.{key}" if is_plain else f'info["{printable(escaped)}"]'


def renamed(text: str, old: Task, new: Task) -> str:
    """The same requirement under new names. One that does not read stays as it is."""
    try:
        parts = _Parser(text, old, 1.0).conditions()
    except RuleSyntaxError:
        return text
    for part in reversed(parts):
        start, end = part[0].column - 1, part[-1].column - 1
        # A key of info may be spelled like a feature. In quotes it is one word, which stays.
        words, spelled = text[start:end].rstrip(), dict[str, str]()
        for token in reversed([t for t in part if _is_info(t)]):
            at, whole = token.column - 1 - start, f'"info.{len(spelled)}"'
            spelled[whole] = words[at : at + token.length]
            words = words[:at] + whole + words[at + token.length :]
        words = renamed_check(("", words), old, new)[1]
        for whole, typed in spelled.items():
            words = words.replace(whole, typed)
        text = text[:start] + words + text[start + len(text[start:end].rstrip()) :]
    return text


class _Scope(OutcomeScope):
    """A word that means nothing is most likely meant as a feature."""

    def complaint(self, word: str, quoted: bool = False) -> str:
        usual, outcome = Scope.complaint(self, word, quoted), super().complaint(word, quoted)
        if "The outputs are" not in outcome:
            return outcome
        return f"{usual} A number in info is written info.KEY."


class _Reader(OutcomeReader):
    """A number in ``info`` that stands alone is a flag."""

    def comparison(self) -> Test | Terms:
        cursor, scope, token = self.cursor, self.scope, self.cursor.peek()
        if not (token.is_name and stands_alone(cursor)):
            return super().comparison()
        found = scope.matches(token.text, token.kind == "quoted")
        if _is_info(token) and isinstance(column := found[0], int):
            cursor.take()
            return Not(Among(column, (0,)))
        if not found and not _is_action(token, scope):
            raise token.error(scope.complaint(token.text, token.kind == "quoted"))
        return super().comparison()


def _is_action(token: Token, scope: Scope) -> bool:
    outputs = enumerate(scope.task.outputs, len(scope.columns) - len(scope.task.outputs))
    choices = (scope.values(column) for column, output in outputs if isinstance(output, Choice))
    return any(values.matches(token.text, token.kind == "quoted") for values in choices)


def _is_info(token: Token) -> bool:
    return token.kind == "quoted" and token.text.startswith("info.")


class _Parser:
    def __init__(self, text: str, task: Task, period: float) -> None:
        self._text, self._task, self._period = text, task, period
        known = Scope(task, outputs=True)
        refuse_division(text, known)
        self._tokens = [_as_number(token, known) for token in _with_info_joined(tokenize(text))]
        names = (t.text for t in self._tokens if _is_info(t) and not known.matches(t.text, True))
        self._infos = tuple(dict.fromkeys(names))
        self._scope = _Scope(task, self._infos, outputs=True)

    def requirement(self) -> Requirement:
        kind, keys = self._kind(), tuple(name.removeprefix("info.") for name in self._infos)
        if kind not in _CLAUSES:
            measured, rest = self._figure(kind)
            form = self._read(measured, as_sum=True) if measured else None
            assert form is None or isinstance(form, Sum)
            test = self._bound(rest)
            return Requirement(
                self._text, kind, self._task, test, keys, measured=form, period=self._period
            )
        clauses = self._clauses(kind)
        test = self._test(clauses[kind])
        return Requirement(
            self._text,
            kind,
            self._task,
            Not(test) if kind == "never" else test,
            keys,
            self._test(clauses["while"]) if "while" in clauses else None,
            _steps(clauses["after"]) if "after" in clauses else 0,
            _steps(clauses["within"]) if "within" in clauses else None,
        )

    def conditions(self) -> list[list[Token]]:
        """The stretches that hold names, each with an end."""
        if (kind := self._kind()) in _CLAUSES:
            return [part for word, part in self._clauses(kind).items() if word in (kind, "while")]
        return [measured] if (measured := self._figure(kind)[0]) else []

    def _kind(self) -> Kind:
        first, kinds = self._tokens[0], get_args(Kind)
        if first.kind != "quoted" and first.text.lower() in kinds:
            return cast(Kind, first.text.lower())
        is_name = self._scope.matches(first.text, first.kind == "quoted")
        close = get_close_matches(first.text.lower(), kinds, 1, 0.7) if not is_name else []
        example = f"always {self._scope.spellings[0]} < 1" if self._scope.spellings else ""
        raise first.error(
            "A requirement starts with always, never, eventually, finally, return, total or "
            + (f"switches. Did you mean {close[0]}?" if close else f"switches, as in {example}.")
        )

    def _clauses(self, kind: str) -> dict[str, list[Token]]:
        """The new words are not reserved: one starts a clause only where a value has just ended."""
        clauses: dict[str, list[Token]] = {kind: []}
        current = clauses[kind]
        for token in self._tokens[1:]:
            word, last = token.text.lower(), current[-1] if current else None
            follows = last and (last.is_name or last.kind == "number" or last.means(")", "]", "}"))
            if follows and token.kind == "word" and word in _OWNERS:
                if word in clauses:
                    raise token.error(f"'{word}' comes twice. Join conditions with 'and'.")
                if word not in _CLAUSES[kind]:
                    raise token.error(f"'{word}' goes with {_OWNERS[word]}, and not with {kind}.")
                current.append(_end(token))
                current = clauses[word] = []
            elif follows and self._is_misspelt_clause(token):
                close = get_close_matches(word, _OWNERS, 1, 0.0)[0]
                raise token.error(f"There is no word {token.text!r} here. Did you mean {close}?")
            else:
                current.append(token)
        return clauses

    def _is_misspelt_clause(self, token: Token) -> bool:
        is_unknown = token.kind == "word" and not self._scope.matches(token.text)
        return is_unknown and bool(get_close_matches(token.text.lower(), _OWNERS, 1, 0.65))

    def _figure(self, kind: str) -> tuple[list[Token], list[Token]]:
        """What is in its brackets, and what follows them."""
        tokens, depth = self._tokens[1:], 0
        if kind == "return":
            return [], tokens
        if not tokens[0].means("("):
            raise tokens[0].unexpected(f"a name in brackets, as in {kind}(x) <= 10")
        for place, token in enumerate(tokens):
            depth += token.means("(") - token.means(")")
            if not depth:
                return [*tokens[1:place], _end(token)], tokens[place + 1 :]
        raise tokens[-1].unexpected("')'")

    def _bound(self, tokens: list[Token]) -> Test:
        if not tokens[0].means(*RELATIONS, "=", "=="):
            raise tokens[0].unexpected("one of >, >=, < and <=, and then a number")
        cursor = _cursor(tokens[1:])
        number = float(take_number(cursor) or "nan")
        if not math.isfinite(number) or cursor.peek().kind != "end":
            raise cursor.peek().error(
                f"{self._kind()} is compared with one number, such as 1200.5, and nothing follows."
            )
        signs = [cast(Relation, tokens[0].text)] if tokens[0].text in RELATIONS else _BOTH
        return all_of(Inequality(Sum.column(0, -number), sign) for sign in signs)

    def _test(self, tokens: list[Token]) -> Test:
        test = self._read(tokens, as_sum=False)
        assert not isinstance(test, Sum)
        summed = {part for each in pieces(test) if isinstance(each, Sum) for part, _ in each.parts}
        first = len(self._scope.columns) - len(self._task.outputs)
        for column, number in enumerate(self._task.first_actions, first):
            if number and column in summed:  # Its column counts from 0, and its environment not.
                name = self._scope.spellings[column]
                raise tokens[0].error(f"{name} is a choice. Compare it with ==, != or in.")
        return test

    def _read(self, tokens: list[Token], as_sum: bool) -> Test | Sum:
        if as_sum and any(token.means(*RELATIONS, "==", "=", "!=", "not") for token in tokens):
            # In brackets a test is 1 or 0, so that total(burner == full) counts steps.
            opening, closing = (replace(tokens[0], kind="sign", text=sign) for sign in "()")
            tokens = [opening, *tokens[:-1], closing, tokens[-1]]
        cursor = _cursor(tokens)
        reader = _Reader(cursor, self._scope, equalities=True, timing=Timing(self._period))
        piece = reader.sum() if as_sum else reader.test()
        if cursor.peek().kind != "end":
            raise cursor.peek().unexpected("'and', 'or' or the end")
        if not (columns_in(piece) or cells_in([piece])):
            raise tokens[0].error("This reads no feature, no output and nothing in info.")
        return piece


def _steps(tokens: list[Token]) -> int:
    """``20``, ``step 20`` or ``20 steps``."""
    cursor = _cursor([t for t in tokens if not (t.says("step") or t.says("steps"))])
    count = cursor.take()
    if count.kind != "number" or not float(count.text).is_integer() or float(count.text) > 1e15:
        raise count.unexpected("a whole number of steps")
    if cursor.peek().kind != "end":
        raise cursor.peek().unexpected("only a number of steps")
    return int(float(count.text))


def _end(token: Token) -> Token:
    return Token("end", "", token.line, token.column)


def _cursor(tokens: list[Token]) -> Cursor:
    cursor = Cursor("")
    cursor.tokens = tokens
    return cursor


def _as_number(token: Token, scope: Scope) -> Token:
    """``true`` is 1 and ``false`` is 0, unless the task has a use for the word."""
    if not (token.says("true") or token.says("false")) or scope.matches(token.text):
        return token
    values = (value for column in scope.columns for value in column.values)
    if token.text.lower() in map(str.lower, values):
        return token
    return replace(token, kind="number", text=str(int(token.says("true"))))


def _with_info_joined(tokens: Sequence[Token]) -> Iterator[Token]:
    """``info.a.b``, ``info["a"]`` and ``info.a[0]`` each become one name."""
    place = 0
    while place < len(tokens):
        first, name, end = tokens[place], "info", 0
        place += 1
        while first.says("info") and tokens[place].means(".", "["):
            mark, key = tokens[place : place + 2]
            is_index = mark.means("[") and key.kind == "number" and key.text.isdigit()
            if not (key.is_name or key.kind == "keyword" or is_index):
                raise key.unexpected("a key of info")
            name += f"[{key.text}]" if is_index else f".{key.text}"
            place, end = place + 2, key.column + (key.length or len(key.text))
            if mark.means("["):
                if not tokens[place].means("]"):
                    raise tokens[place].unexpected("']'")
                place, end = place + 1, tokens[place].column + 1
        if end and not name.startswith("info."):
            raise first.error('A key of info is a name, as in info.cost or info["cost"].')
        yield replace(first, kind="quoted", text=name, length=end - first.column) if end else first
