"""From RULE on the command line, and the shared options, to a rule."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from ..engine.agents.agent import Subject
from ..engine.core.errors import ShaplineError
from ..engine.core.shell import shell_command
from ..engine.core.signature import Signature
from ..engine.core.workers import WorkerPool
from ..engine.environments.catalogue import is_registered, may_be_id, up_to_date
from ..engine.environments.spec import EnvSpec
from ..engine.exports.origin import Origin
from ..engine.projects.archive import is_project, load_project
from ..engine.rules.declarations import with_declared_actions, with_declared_names
from ..engine.rules.document import is_document, read_document
from ..engine.rules.model import Rule
from ..engine.rules.parse import RuleSyntaxError, parse_rule
from ..engine.rules.rule_file import RuleFile, is_rule_file, read_rule_text
from ..engine.rules.spaces import check_fits
from .opening import listed, project_subject, renamed
from .options import Setup
from .output import tell, warn


@dataclass(frozen=True)
class OpenedRule:
    """``origin.environment`` may name code that is not trusted, and has not been run.

    subject: a project's. or_more: nothing says how many features follow the last that is read.
    """

    rule: Rule
    origin: Origin
    subject: Subject | None = None
    or_more: bool = False


def is_rule(source: str) -> bool:
    """Whether a POLICY is a project or a rule's text, and not an agent."""
    return is_project(Path(source)) or is_rule_file(source)


def open_rule(source: str, setup: Setup, pool: WorkerPool) -> OpenedRule:
    path = Path(source)
    if is_project(path):
        return _from_project(source, setup, pool)
    if not is_rule(source) and (os.path.lexists(source) or _is_reference(source)):
        raise ShaplineError(
            f"{source} is not a project or a rule's text. To get a rule from an agent, run: "
            "shapline extract AGENT -o rule.shapline"
        )
    if setup.normalize or setup.onnx_output:
        raise ShaplineError("A rule reads raw states. Leave out --normalize and --onnx-output.")
    text = read_rule_text(path)
    if is_document(text):
        return _from_json(text, source, setup, pool)
    try:
        return _from_text(RuleFile.of(text), path, setup, pool)
    except RuleSyntaxError as error:
        place = f"{source}, line {error.line}, column {error.column}"
        raise ShaplineError(f"{place}: {error.reason}") from error


def _is_reference(source: str) -> bool:
    """Whether it is example:NAME or file.py:name. The colon of a Windows drive makes it neither."""
    return ":" in source.removeprefix(PureWindowsPath(source).drive)


def _from_project(source: str, setup: Setup, pool: WorkerPool) -> OpenedRule:
    project = load_project(Path(source))
    result = project.chosen
    if result is None:
        command = shell_command("shapline", "extract", source, "-o", "NEW.shapline")
        raise ShaplineError(f"{source} has no rule yet. Run: {command}")
    subject = project_subject(source, project.subject, setup, pool)
    rule, scorecard = result.rule, result.scorecard
    if subject.environment and subject.environment != project.subject.environment:
        # It is the same rule, with its own bounds, but its scores were taken elsewhere.
        signature = replace(rule.signature, first_action=subject.signature.first_action)
        rule, scorecard = Rule(rule.root, signature, subject.environment.name), None
    rule = replace(rule, signature=renamed(rule.signature, setup))
    origin = Origin.of(project, Path(source).name)
    origin = replace(origin, scorecard=scorecard, environment=subject.environment)
    return OpenedRule(rule, origin, subject)


def _from_json(text: str, source: str, setup: Setup, pool: WorkerPool) -> OpenedRule:
    """The document has its own names and bounds, so it needs no environment."""
    rule, named = read_document(text, source)
    wanted = setup.environment(named)
    usable, obstacle = _usable(wanted, setup)
    spec = usable or wanted
    if spec and wanted != named and not obstacle:
        from ..engine.environments.make import describe

        check_fits(rule.signature, describe(spec, pool).signature, spec.name)
    rule = Rule(rule.root, renamed(rule.signature, setup), spec.name if spec else "")
    return OpenedRule(rule, Origin(environment=spec))


def _from_text(file: RuleFile, path: Path, setup: Setup, pool: WorkerPool) -> OpenedRule:
    spec = setup.environment(file.environment(path.parent, setup.env or ""))
    spec, obstacle = _usable(spec, setup)
    if spec and not obstacle:
        spec, signature = file.task(spec, pool, infer_time_feature=setup.time_feature is None)
        rule = _parse(file, signature, setup)
        return OpenedRule(replace(rule, environment=spec.name), Origin(environment=spec))

    sizes = len(listed(setup.feature_names)), len(listed(setup.action_names))
    signature = with_declared_actions(file.own_signature(*sizes), file.declared)
    try:
        rule = _parse(file, signature, setup)
    except RuleSyntaxError as error:
        if not (unknown := re.match(r"There is no \w+ (['\"]).*?\1\.", error.reason)):
            raise
        reason = f"{unknown[0]} {obstacle} Give --env, or write s0, s1, … and a0, a1, …"
        raise RuleSyntaxError(reason, error.line, error.column) from error
    if "bounds" not in file.declared and any(token.means("clip") for token in file.tokens):
        warn(f"{obstacle} So clip has no bounds, and does nothing. Give --env.")
    or_more = "features" not in file.declared and not setup.feature_names
    rule = replace(rule, environment=spec.name if spec else "")
    return OpenedRule(rule, Origin(environment=spec), or_more=or_more)


def _usable(spec: EnvSpec | None, setup: Setup) -> tuple[EnvSpec | None, str]:
    """The environment to use, and the reason if it cannot give the names."""
    if spec is None:
        return None, "The file names no environment."
    if spec.runs_code:
        allowed = setup.trust or spec.name == setup.env
        return spec, "" if allowed else f"{spec.name} is Python code, which runs only with --trust."

    if (newer := up_to_date(spec)).name != spec.name:
        tell(f"{spec.name} is retired, so {newer.name} is used.")
        return newer, ""
    if spec.name == setup.env or is_registered(spec.name):
        return spec, ""
    return spec if may_be_id(spec.name) else None, f"{spec.name} is not a registered environment."


def _parse(file: RuleFile, signature: Signature, setup: Setup) -> Rule:
    """The text may use the names of the options, of its declarations, or of the environment."""
    declared = with_declared_names(signature, file.declared)
    final = renamed(declared, setup)
    errors = []
    for names in dict.fromkeys([final, declared, signature]):
        try:
            return replace(parse_rule(file.text, names), signature=final)
        except RuleSyntaxError as error:
            errors.append(error)
    raise max(errors, key=lambda error: (error.line, error.column))
