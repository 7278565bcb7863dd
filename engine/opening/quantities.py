"""Renaming a rule's quantities, and whatever mentions them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..checks.renaming import renamed_check
from ..rules.model import Rule
from ..rules.quantity_names import renamed_text, with_quantity_names


class Renamed(NamedTuple):
    rule: Rule
    text: str | None
    checks: tuple[tuple[str, str], ...]


def rename_quantities(
    rule: Rule,
    names: Mapping[str, str],
    text: str | None = None,
    checks: Sequence[tuple[str, str]] = (),
) -> Renamed:
    """``names`` goes from old to new. ``text`` is the rule as it was typed, if it was."""
    new = with_quantity_names(rule, names)
    return Renamed(
        new,
        None if text is None else renamed_text(text, rule, new),
        tuple(renamed_check(check, rule, new) for check in checks),
    )
