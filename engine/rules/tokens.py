"""Rule text as words, numbers and signs, each with its place. Nothing here is ever executed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..core.errors import ShaplineError
from ..core.limits import MAX_RULE_CHARACTERS

KEYWORDS = frozenset(
    ["if", "elif", "else", "then", "return", "highest", "of", "clip", "and", "or", "not"]
)
WORD = re.compile(r"[^\W\d][\w\u0300-\u036f]*")  # With combining accents, as in θ̇.
LINE_BREAK = re.compile(r"\r\n|[\r\n\u2028\u2029]")

_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b-\u200f\u2060\ufeff]+|\\\s*$)
    |(?P<comment>(?:\#|//|```).*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?(?:!(?!=))?)
    |(?P<word>{WORD.pattern})
    |(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*'|[“„][^“”]*[”“]|‘[^’]*’)
    |(?P<sign>[<>=!]=|=[<>]|\*\*|.)""",
    re.VERBOSE,
)
_SAME_SIGN = {
    **dict.fromkeys("−–—‐‑‒－", "-"),
    **dict.fromkeys("×·⋅∙∗•＊", "*"),
    **dict.fromkeys(["≤", "⩽", "≦", "=<"], "<="),
    **dict.fromkeys(["≥", "⩾", "≧", "=>"], ">="),
    "≠": "!=",
    **dict(zip("÷＋：＜＞＝（）", "/+:<>=()", strict=True)),
}

Kind = Literal["number", "word", "quoted", "keyword", "sign", "end"]


class RuleSyntaxError(ShaplineError):
    """A fault in a rule's text. ``line`` and ``column`` count from 1."""

    def __init__(self, reason: str, line: int, column: int) -> None:
        super().__init__(f"Line {line}, column {column}: {reason}")
        self.reason, self.line, self.column = reason, line, column

    def __reduce__(self) -> tuple[type, tuple[str, int, int]]:
        return type(self), (self.reason, self.line, self.column)


@dataclass(frozen=True)
class Token:
    """``text`` has keywords in lower case, signs in ASCII, and names without their quotes.

    A ``marked`` number was followed by ``!``, which does not change its value. ``length`` is how
    many characters a name takes up in the text.
    """

    kind: Kind
    text: str
    line: int
    column: int
    marked: bool = False
    length: int = 0

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    def means(self, *texts: str) -> bool:
        """Whether it is one of these keywords or signs."""
        return self.kind in ("keyword", "sign") and self.text in texts

    def says(self, word: str) -> bool:
        """Whether it is this word, which is not reserved, in any case and without quotes."""
        return self.kind == "word" and self.text.lower() == word

    def error(self, reason: str) -> RuleSyntaxError:
        return RuleSyntaxError(reason, self.line, self.column)

    def unexpected(self, wanted: str) -> RuleSyntaxError:
        found = "the text ends" if self.kind == "end" else f"found {self.text[:40]!r}"
        return self.error(f"Expected {wanted}, but {found}.")


def tokenize(text: str) -> list[Token]:
    """The tokens of a text, without comments, and then one of kind "end"."""
    if len(text) > MAX_RULE_CHARACTERS:
        reason = f"The text has {len(text):,} characters. The limit is {MAX_RULE_CHARACTERS:,}."
        raise RuleSyntaxError(reason, 1, 1)
    tokens, end = [], (1, 1)
    for line, content in enumerate(LINE_BREAK.split(text), 1):
        for match in _TOKEN.finditer(content):
            if match.lastgroup not in ("space", "comment"):
                tokens.append(_token(match.lastgroup, match[0], line, match.start() + 1))
                end = (line, match.end() + 1)
    return [*tokens, Token("end", "", *end)]


def tokens_before_slashes(content: str, line: int) -> tuple[list[Token], int]:
    """What a line has before a ``//`` comment, and that comment's index. Nothing if it has none."""
    matches = [m for m in _TOKEN.finditer(content) if m.lastgroup != "space"]
    if matches and matches[-1][0].startswith("//"):
        with suppress(RuleSyntaxError):
            tokens = [_token(m.lastgroup, m[0], line, m.start() + 1) for m in matches[:-1]]
            return tokens, matches[-1].start()
    return [], 0


def _token(group: str | None, text: str, line: int, column: int) -> Token:
    if group == "number":
        return Token("number", text.replace("−", "-").rstrip("!"), line, column, text[-1] == "!")
    if group == "word":
        if text.lower() in KEYWORDS:
            return Token("keyword", text.lower(), line, column)
        return Token("word", text, line, column, length=len(text))
    if group == "quoted":
        try:
            name = json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
        except ValueError:
            raise RuleSyntaxError("In quotes, write a backslash as \\\\.", line, column) from None
        return Token("quoted", name, line, column, length=len(text))
    if text in "\"'“„‘":
        raise RuleSyntaxError("This quote is never closed.", line, column)
    return Token("sign", _SAME_SIGN.get(text, text), line, column)


def defined_names(tokens: Sequence[Token]) -> list[Token]:
    """The name after each ``let``."""
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return [name for let, name, sign in triples if starts_definition(let, name, sign)]


def starts_definition(let: Token, name: Token, sign: Token) -> bool:
    """``let`` is not reserved, but nothing else has two names in a row on one line."""
    return let.says("let") and name.is_name and name.line == let.line and sign.means("=", ":")


class Cursor:
    """Walks along the tokens of a text."""

    def __init__(self, text: str) -> None:
        self.tokens = tokenize(text)
        self._position = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(max(self._position + ahead, 0), len(self.tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self._position += 1
        return token

    def accept(self, *texts: str) -> Token | None:
        """Take the next token if it is one of these keywords or signs."""
        return self.take() if self.peek().means(*texts) else None

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.peek().unexpected(repr(text))

    @property
    def at_line_start(self) -> bool:
        return self._position == 0 or self.starts_line(0)

    def starts_line(self, ahead: int) -> bool:
        return self.peek(ahead).line > self.peek(ahead - 1).line
