"""What ``extract`` and ``refit`` leave: a project, and a report as text or JSON."""

from pathlib import Path
from typing import Any

from ..engine.core.errors import ShaplineError
from ..engine.core.shell import shell_command
from ..engine.exports.formats import format_of
from ..engine.insight.branches import BranchUse, branch_uses, moments_for
from ..engine.insight.reasons import compare_reasons
from ..engine.methods.forecast import Forecast
from ..engine.methods.registry import find_method
from ..engine.methods.results import Extraction
from ..engine.projects.archive import save_project
from ..engine.projects.project import Project
from ..engine.rules.model import Rule
from ..engine.rules.text import format_rule
from ..engine.scores.held_out import LogScores
from ..engine.scores.reference import AGENT, RULE_BEFORE
from ..engine.scores.scorecard import Score
from ..engine.scores.scoring import reference_of
from .held_out import held_out_json, print_held_out, print_sizes
from .output import print_json, tell
from .requirements import evidence_json, print_side_by_side, verification_json
from .scores import print_scorecard, print_trade_off, score_json, scorecard_json, trade_off_json
from .words import branches_json, print_reasons, print_sentences, rule_json, shares_json

Before = tuple[Rule, Score | LogScores]
"""The rule that a refit was given, and its score on the same seeds or rows."""


def refuse_export_name(command: str, output: Path | None) -> None:
    if output and format_of(output):
        project, export = (shell_command(str(p)) for p in (output.with_suffix(".shapline"), output))
        raise ShaplineError(
            f"{command} saves a project, and not a {output.suffix} file. Give -o {project}, "
            f"then run: shapline export {project} -o {export}"
        )


def tell_forecast(partial: object) -> None:
    if isinstance(partial, Forecast) and partial.is_notable:
        tell(partial.words("--seconds N"))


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
    if as_json and extraction.repeat_with:
        tell(_how_to_repeat(extraction))
    if output:
        tell(f"Saved {output}")


def _repeat_words(extraction: Extraction) -> list[str]:
    pairs = extraction.repeat_with.items()
    return [word for name, value in pairs for word in (f"--{name}", str(value))]


def _how_to_repeat(extraction: Extraction) -> str:
    words = " ".join(_repeat_words(extraction))
    return f"To repeat this run exactly, give {words} in place of --seconds."


def _uses(extraction: Extraction) -> tuple[BranchUse, ...]:
    moments = moments_for(extraction.rule, extraction.analysis, extraction.scorecard)
    assert moments
    return branch_uses(extraction.rule, moments.states, moments.actions)


def _print_as_json(project: Project, extraction: Extraction, before: Before | None) -> None:
    rule, analysis, reference = (
        extraction.rule,
        extraction.analysis,
        reference_of(project.loaded.agent),
    )
    seen = rule.wide.rule if project.log else rule
    reasons = compare_reasons(seen, analysis.explanation, reference=reference.name)
    if project.log and extraction.held_out:
        scores = {"log": project.loaded.name, **held_out_json(extraction.held_out, project.log)}
    else:
        scores = scorecard_json(extraction.agent_scorecard)
    uses = _uses(extraction)
    result: dict[str, Any] = {
        "rule": format_rule(rule),
        **rule_json(rule),
        "method": extraction.settings.method,
        "description": reference.reword(find_method(extraction.settings.method).summary),
        "agent": project.loaded.name if reference == AGENT else None,
        "environment": rule.environment,
        "seed": extraction.settings.seed,
        "env_steps": extraction.env_steps,
        "seconds": extraction.settings.seconds,
        "budget": extraction.settings.written_budget,
        "repeat_with": _repeat_words(extraction),
        "searches": len(extraction.earlier) + 1,
        **scores,
        "outputs": rule.task.output_names,
        "branches": branches_json(rule, uses),
        "shares": shares_json(seen.task, reasons),
        "remarks": extraction.remarks,
        "reason": extraction.trade_off.reason,
        "trade_off": trade_off_json(extraction.trade_off),
    }
    theirs, ours = project.verification_of(None), project.verification_of(rule)
    result["requirements"] = [evidence_json(each) for each in ours.evidence] if ours else []
    if theirs:
        result["verification"] = verification_json(ours) if ours else None
        result["agent_verification"] = verification_json(theirs)
    if before:
        result["rule_before"] = format_rule(before[0])
        if isinstance(score := before[1], Score):
            result["return_before"] = score_json(score)
        else:
            result["agreement_before"] = score.agreement
    print_json(result)


def _print_as_text(project: Project, extraction: Extraction, before: Before | None) -> None:
    rule, analysis, log = extraction.rule, extraction.analysis, project.log
    uses, reference = _uses(extraction), reference_of(project.loaded.agent)
    seen, earlier = rule.wide.rule if log else rule, before[1] if before else None
    print(format_rule(rule))
    steps = sum(use.steps for use in uses) // len(rule.trees)
    print(f"In words, on {steps:,} of {reference.possessive} states:")
    print_sentences(rule, uses)
    summary = reference.reword(find_method(extraction.settings.method).summary)
    print(f"\nMethod: {project.results[project.current].method} ({summary}).")
    cost = f"{len(log.log.states):,} rows" if log else f"{extraction.env_steps:,} environment steps"
    cost += f" in {len(extraction.earlier) + 1} searches" * bool(extraction.earlier)
    print(
        f"{rule.terms} term{'s' * (rule.terms != 1)}, {rule.form} form, width {rule.width}, "
        f"{cost}.\n"
    )
    if before is None:
        if log:
            print_sizes(extraction.trade_off)
        else:
            print_trade_off(extraction.trade_off, reference)
        print()
    if reference != RULE_BEFORE:  # A rule reads the same features before and after a refit.
        reasons = compare_reasons(seen, analysis.explanation, reference=reference.name)
        print_reasons(seen.task, reasons, reference.label)
    if log and extraction.held_out:
        assert not isinstance(earlier, Score)
        print_held_out(extraction.held_out, rule, log, earlier)
    else:
        assert not isinstance(earlier, LogScores)
        print_scorecard(extraction.agent_scorecard, rule.task, earlier)
    if evidence := tuple(filter(None, map(project.verification_of, (None, rule)))):
        print_side_by_side(evidence, reference.label)
    for remark in extraction.remarks:
        print(remark)
    if extraction.repeat_with:
        print(_how_to_repeat(extraction))
