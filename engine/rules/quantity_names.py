"""New names for a rule's quantities, in the rule and in a text of it."""

from collections.abc import Mapping
from dataclasses import replace

from ..core.errors import ShaplineError
from .model import Rule
from .names import Scope, alias_index
from .parse import parse_with_places
from .tokens import LINE_BREAK, RuleSyntaxError, Token, tokenize
from .wording import listed

MAX_NAME_LENGTH = 80


def with_quantity_names(rule: Rule, names: Mapping[str, str]) -> Rule:
    """``names`` goes from old to new. They change at once, so two may be swapped."""
    old = [quantity.name for quantity in rule.quantities]
    for name in names:
        if name not in old:
            known = f"It has {listed([repr(each) for each in old])}." if old else "It names none."
            raise ShaplineError(f"The rule has no quantity {name[:MAX_NAME_LENGTH]!r}. {known}")
    new = [names[name].strip() if name in names else name for name in old]
    scope = Scope(rule.task, outputs=True)
    for before, name in zip(old, new, strict=True):
        if name != before and (fault := _fault(name, new, scope)):
            raise ShaplineError(f"{before!r} cannot be called {name[:MAX_NAME_LENGTH]!r}: {fault}.")
    pairs = zip(rule.quantities, new, strict=True)
    return replace(rule, quantities=tuple(replace(q, name=name) for q, name in pairs))


def _fault(name: str, names: list[str], scope: Scope) -> str:
    if not name:
        return "a quantity needs a name"
    if len(name) > MAX_NAME_LENGTH:
        return f"a name has at most {MAX_NAME_LENGTH} characters, and this has {len(name):,}"
    if not name.isprintable():
        return "a name is one line of visible characters"
    if sum(other.casefold() == name.casefold() for other in names) > 1:
        return "another quantity has that name"
    if scope.is_taken(name) or alias_index(name, "s") is not None:
        return "that is the name of a feature"
    return "that is the name of an output" if scope.matches(name) else ""


def renamed_text(text: str, old: Rule, new: Rule) -> str:
    """A typed text of ``old``, with the names of ``new``. All else stays as it was typed."""
    spelled = Scope.of(new).spellings[len(new.task.features) :]
    pairs = zip(old.quantities, new.quantities, spelled, strict=True)
    changes = {a.name: spelling for a, b, spelling in pairs if a.name != b.name}
    starts = [0, *(match.end() for match in LINE_BREAK.finditer(text))]
    mentions = _mentions(text, old)
    for token in sorted(mentions, key=lambda token: (token.line, token.column), reverse=True):
        if name := changes.get(mentions[token]):
            start = starts[token.line - 1] + token.column - 1
            # After a bare coefficient, a name like e1 would become its exponent.
            gap = " " * (text[start - 1 : start].isalnum() or text[start - 1 : start] == ".")
            end = start + token.length
            after = " " * (text[end : end + 1].isalpha())
            text = text[:start] + gap + name + after + text[end:]
    return text


def _mentions(text: str, rule: Rule) -> dict[Token, str]:
    """The quantity that each name means. In a text with a slip, spelling alone has to tell."""
    try:
        read, places = parse_with_places(text, rule.task)
    except RuleSyntaxError:
        try:
            return {token: token.text for token in tokenize(text) if token.is_name}
        except RuleSyntaxError:
            return {}
    pairs = zip(read.quantities, places.names, strict=True)
    return {token: quantity.name for quantity, tokens in pairs for token in tokens}
