"""What ``extract`` and ``refit`` leave: a project, and a report as text or JSON."""

from pathlib import Path
from typing import Any

from ..engine.core.errors import ShaplineError
from ..engine.core.shell import shell_command
from ..engine.exports.formats import format_of
from ..engine.insight.branches import branch_uses
from ..engine.insight.reasons import compare_reasons
from ..engine.methods.registry import find_method
from ..engine.methods.results import Extraction
from ..engine.projects.archive import save_project
from ..engine.projects.project import Project
from ..engine.rules.model import Rule
from ..engine.rules.text import format_rule
from ..engine.scores.scorecard import Score
from .output import print_json, tell
from .scores import print_scorecard, print_trade_off, score_json, scorecard_json, trade_off_json
from .words import branches_json, print_reasons, print_sentences, rule_json, shares_json

Before = tuple[Rule, Score]
"""The rule that a refit was given, and its score on the same seeds."""


def refuse_export_name(command: str, output: Path | None) -> None:
    if output and format_of(output):
        project, export = (shell_command(str(p)) for p in (output.with_suffix(".shapline"), output))
        raise ShaplineError(
            f"{command} saves a project, and not a {output.suffix} file. Give -o {project}, "
            f"then run: shapline export {project} -o {export}"
        )


def save_and_print(
    project: Project, output: Path | None, as_json: bool, before: Before | None = None
) -> None:
    """For a project whose chosen result has just been found."""
    extraction = project.results[project.current].extraction
    assert extraction
    # A full disk must not cost the printed rule, nor a closed pipe the project.
    try:
        if output:
            save_project(project, output)
    finally:
        (_print_as_json if as_json else _print_as_text)(project, extraction, before)
    if output:
        tell(f"Saved {output}")


def _print_as_json(project: Project, extraction: Extraction, before: Before | None) -> None:
    rule, analysis, card = extraction.rule, extraction.analysis, extraction.scorecard
    reasons = compare_reasons(rule, analysis.explanation, reference=card.reference.name)
    result: dict[str, Any] = {
        "rule": format_rule(rule),
        **rule_json(rule),
        "method": extraction.settings.method,
        "description": card.reference.reword(find_method(extraction.settings.method).summary),
        "agent": None if card.against_rule else project.loaded.name,
        "environment": rule.environment,
        "seed": extraction.settings.seed,
        "env_steps": extraction.env_steps,
        **scorecard_json(card),
        "outputs": rule.task.output_names,
        "branches": branches_json(
            rule, branch_uses(rule, analysis.explanation.states, analysis.actions)
        ),
        "shares": shares_json(rule.task, reasons),
        "remarks": extraction.remarks,
        "reason": extraction.trade_off.reason,
        "trade_off": trade_off_json(extraction.trade_off),
    }
    if before:
        result |= {"rule_before": format_rule(before[0]), "return_before": score_json(before[1])}
    print_json(result)


def _print_as_text(project: Project, extraction: Extraction, before: Before | None) -> None:
    rule, analysis, card = extraction.rule, extraction.analysis, extraction.scorecard
    states, reference = analysis.explanation.states, card.reference
    print(format_rule(rule))
    print(f"In words, on {len(states):,} of {reference.possessive} states:")
    print_sentences(rule, branch_uses(rule, states, analysis.actions))
    summary = reference.reword(find_method(extraction.settings.method).summary)
    print(f"\nMethod: {project.results[project.current].method} ({summary}).")
    print(
        f"{rule.terms} term{'s' * (rule.terms != 1)}, {rule.form} form, width {rule.width}, "
        f"{extraction.env_steps:,} environment steps.\n"
    )
    if before is None:
        print_trade_off(extraction.trade_off, reference)
        print()
    if not card.against_rule:  # A rule reads the same features before and after a refit.
        print_reasons(rule.task, compare_reasons(rule, analysis.explanation))
    print_scorecard(card, rule.task, before[1] if before else None)
    for remark in extraction.remarks:
        print(remark)
