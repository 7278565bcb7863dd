"""Renaming a rule's quantities, and whatever mentions them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..checks.renaming import renamed_check
from ..core.errors import ShaplineError
from ..rules.model import Rule
from ..rules.quantity_names import renamed_text, with_quantity_names
from .opened import Opened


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


def with_quantities_renamed(opened: Opened, names: Mapping[str, str]) -> Opened:
    """In a project, those of its chosen rule."""
    if not names:
        return opened
    if opened.rule is None or opened.request.wanted == "agent":
        raise ShaplineError("Only a rule has quantities to rename, and this is opened as an agent.")
    project = opened.project
    if project is None:
        return replace(opened, rule=rename_quantities(opened.rule, names).rule)
    results, chosen = list(project.results), project.results[project.current]
    rule, text, checks = rename_quantities(chosen.rule, names, chosen.text, project.checks)
    results[project.current] = replace(chosen, rule=rule, text=text)
    project = replace(project, results=tuple(results), checks=checks)
    return replace(opened, rule=rule, project=project, origin=replace(opened.origin, checks=checks))
