"""Carrying a rule's typed text over to new names, with its comments and its layout."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from ...engine.rules.declared_fail_safe import fail_safe_in, with_declared
from ...engine.rules.formulas import Call
from ...engine.rules.names import Scope, Values, Vocabulary, action_spellings, spellings
from ...engine.rules.parse import RuleSyntaxError, parse_rule
from ...engine.rules.tokens import LINE_BREAK, Token, tokenize
from ...engine.tasks.outputs import Choice
from ...engine.tasks.task import Task


@lru_cache(maxsize=64)
def reads(text: str, task: Task) -> bool:
    """Whether it is a rule."""
    return _shape(text, task) is not None


def renamed_text(text: str, old: Task, new: Task) -> str | None:
    """None if it would no longer be the same rule. A text with a mistake keeps the mistake.

    That is why words are told apart by their neighbours, and the parser only checks the outcome.
    """
    lines = LINE_BREAK.split(text)
    with suppress(RuleSyntaxError):
        for token, following, spelling in reversed(list(_changes(tokenize(text), old, new))):
            line = lines[token.line - 1]
            after = following if following.line == token.line else tokenize(line)[-1]
            end = len(line[: after.column - 1].rstrip())
            lines[token.line - 1] = line[: token.column - 1] + spelling + line[end:]
    renamed = "\n".join(lines)
    with suppress(RuleSyntaxError):
        if fail_safe := fail_safe_in(text, old):
            renamed = with_declared(renamed, fail_safe, new)
    return renamed if _shape(text, old) == _shape(renamed, new) else None


def _changes(tokens: Sequence[Token], old: Task, new: Task) -> Iterator[tuple[Token, Token, str]]:
    """Each word for something whose name has changed, the next token, and the new spelling."""
    before, after = Scope(old), Scope(new)
    outputs = Vocabulary(old.output_names, "a", "output")
    output = 0 if len(old.outputs) == 1 else None  # Whose tree this is.
    category: int | None = None  # The last one that was named.
    in_test = in_list = False
    for last, token, following in zip([tokens[-1], *tokens], tokens, tokens[1:], strict=False):
        in_test = token.means("if", "elif") or (in_test and not token.means(":", "then"))
        in_list = (last.says("in") and token.means("(")) or (in_list and not token.means(")"))
        if not (token.is_name or token.kind == "number") or following.means("("):
            continue
        starts_line, word = last.line != token.line or token is tokens[0], _word(token)
        starts_leaf = not in_test and (starts_line or last.means(":", "then", "else", "return"))
        is_choice = output is not None and isinstance(old.outputs[output], Choice)
        action = _only(Values.of_choice(old, output or 0).matches(*word)) if is_choice else None
        is_heading = following.means(":", ",") and (token.column == 1 or last.means(","))
        names: tuple[Sequence[str], Sequence[str]]
        if category is not None and (in_list or last.means("==", "!=")):
            index = _only(before.values(category).matches(*word))
            names = before.values(category).spellings, after.values(category).spellings
        elif not in_test and (is_heading or following.means("=")) and outputs.matches(*word):
            index = output = _only(outputs.matches(*word))
            names = spellings(old.output_names, "a"), spellings(new.output_names, "a")
        elif starts_leaf and output is not None and action is not None:
            index, names = action, (action_spellings(old, output), action_spellings(new, output))
        else:
            parts = before.matches(*word) if token.is_name else []
            if len(parts) != 1 or isinstance(part := parts[0], Call):
                continue
            category = part if isinstance(part, int) and old.features[part].is_category else None
            index, names = 0, ([before.spelling(part)], [after.spelling(part)])
        if index is not None and names[0][index] != names[1][index]:
            yield token, following, names[1][index]


def _word(token: Token) -> tuple[str, bool]:
    return token.text, token.kind == "quoted"


def _only(found: Sequence[int]) -> int | None:
    return found[0] if len(found) == 1 else None


def _shape(text: str, task: Task) -> object:
    try:
        return parse_rule(text, task).shape
    except RuleSyntaxError:
        return None
