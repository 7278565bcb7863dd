"""``shapline fail-safe``: what a rule does when a sensor fails."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..engine.core.errors import ShaplineError
from .options import AsJson, RuleSource, Setup, Workers, with_setup
from .output import print_json, tell, warn

if TYPE_CHECKING:
    from ..engine.opening.opened import Opened
    from ..engine.rules.fail_safe import FailSafe
    from ..engine.rules.model import Rule


@with_setup
def fail_safe(
    rule: RuleSource,
    setup: Setup,
    valid: Annotated[
        list[str] | None,
        Option("--valid", metavar="INPUT=LOW:HIGH", help="An input's valid range. Repeatable."),
    ] = None,
    safe: Annotated[
        list[str] | None,
        Option("--safe", metavar="OUTPUT=VALUE", help="An output's safe value. Once for each."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Drop the fail-safe that it has.")] = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Save a project, text or JSON."),
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Set the outputs that a rule gives when an input is missing, not finite or out of range."""
    from ..engine.core.files import check_writable
    from ..engine.core.progress import watched_job
    from ..engine.core.workers import WorkerPool
    from ..engine.exports.origin import nan_note
    from ..engine.opening.guarding import scored_with, with_fail_safe
    from ..engine.rules.declared_fail_safe import declare_fail_safe
    from ..engine.rules.text import format_rule
    from .opening import open_source
    from .scores import print_scorecard, scorecard_json

    with WorkerPool(workers) as pool:
        opened = open_source(rule, setup, pool, "rule")
        before, card = opened.required_rule(), None
        if output:
            check_writable(output, opened.inputs)
            _format_for(output, opened)
        new = _amended(before, None if remove else before.fail_safe, safe or [], valid or [])
        if new != before.fail_safe:
            with watched_job() as job:
                card = scored_with(opened, new, pool, job)
            if opened.origin.scorecard and not card:
                warn("The rule has changed, and has no scores now. Add --trust to score it.")
    opened = with_fail_safe(opened, new, card)
    after = opened.required_rule()
    if output:
        _save(opened, output)
    if as_json:
        declared = declare_fail_safe(new, after.task) or {"valid": {}, "safe": {}}
        print_json({"rule": format_rule(after)} | declared | (scorecard_json(card) if card else {}))
        return
    print(format_rule(after), nan_note(after), sep="\n")
    if card:
        print()
        print_scorecard(card, after.task)


def _amended(
    rule: "Rule", old: "FailSafe | None", safe: list[str], valid: list[str]
) -> "FailSafe | None":
    from ..engine.rules.declared_fail_safe import fail_safe_of, typed_ends, typed_value

    outputs = rule.task.output_names
    if len(outputs) == 1:  # It needs no name.
        safe = [text if "=" in text else f"a0={text}" for text in safe]
    values = {name: typed_value(text) for name, text in _pairs(safe, "--safe", "OUTPUT=VALUE")}
    ranges = {}
    for name, text in _pairs(valid, "--valid", "INPUT=LOW:HIGH"):
        if len(ends := re.split(r":|\.\.", text)) != 2:
            raise ShaplineError(f"--valid takes a range such as {name}=5:40, and not {text!r}.")
        ranges[name] = typed_ends(name, *ends)
    return fail_safe_of(values, ranges, rule.task, old)


def _pairs(options: list[str], flag: str, form: str) -> list[tuple[str, str]]:
    pairs: dict[str, str] = {}
    for option in options:
        name, equals, text = (part.strip() for part in option.rpartition("="))
        if not (name and equals) or name in pairs:
            raise ShaplineError(f"{flag} takes {form}, once for each, and not {option!r}.")
        pairs[name] = text
    return list(pairs.items())


def _format_for(path: Path, opened: "Opened") -> str | None:
    """None for a project."""
    from ..engine.exports.formats import format_of
    from ..engine.projects.project import SUFFIX

    if path.suffix.lower() == SUFFIX:
        if opened.project is None:
            raise ShaplineError("A project holds an agent, and this rule has none. Save a .txt.")
        return None
    if (format := format_of(path)) not in ("text", "json"):
        raise ShaplineError(f"Save {SUFFIX}, .txt or .json, and then export that file.")
    return format


def _save(opened: "Opened", path: Path) -> None:
    from ..engine.core.files import atomic_write
    from ..engine.exports.formats import export_rule
    from ..engine.projects.archive import save_project

    if format := _format_for(path, opened):
        content = export_rule(opened.required_rule(), format, opened.origin)
        with atomic_write(path) as stream:
            stream.write(content)
    elif opened.project:
        save_project(opened.project, path)
    tell(f"Saved {path}")
