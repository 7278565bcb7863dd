"""Opening a rule's text or JSON, with or without its environment."""

import re
from contextlib import suppress
from dataclasses import replace

from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.catalogue import id_in_name, id_in_words, is_registered, may_be_id, up_to_date
from ..environments.spec import EnvSpec, lacks_masks
from ..exports.origin import Origin
from ..rules.comments import first_comment, named_environment, rule_warnings
from ..rules.declarations import declared_environment
from ..rules.document import is_document, read_document
from ..rules.model import Rule
from ..rules.rule_file import RuleFile, read_rule_text
from ..rules.tokens import RuleSyntaxError
from ..tasks.matching import check_fits
from ..tasks.task import Task
from .inputs import input_files
from .names import renamed, renamed_for_rule
from .opened import Opened
from .request import Request
from .trust import untrusted


def open_rule(request: Request, pool: WorkerPool) -> Opened:
    if request.normalize or request.output:
        options = f"{request.wording.normalize} and {request.wording.output}"
        raise ShaplineError(f"A rule reads raw states. Leave out {options}.")
    text = read_rule_text(request.path)
    if is_document(text):
        return _from_json(text, request, pool)
    try:
        opened = _from_text(RuleFile.of(text), request, pool)
    except RuleSyntaxError as error:
        place = f"{request.source}, line {error.line}, column {error.column}"
        raise ShaplineError(f"{place}: {error.reason}") from error
    warnings = rule_warnings(text, opened.required_rule().task, request.source)
    return replace(opened, warnings=(*opened.warnings, *warnings))


def _from_json(text: str, request: Request, pool: WorkerPool) -> Opened:
    """The document has its own names and bounds, so it needs no environment."""
    rule, named = read_document(text, request.source)
    wanted = request.environment_for(named)
    usable, obstacle, notes = _usable(wanted, request)
    spec = usable or wanted
    if spec and wanted != named and not obstacle:
        from ..environments.make import describe

        check_fits(rule.task, describe(spec, pool).task, "This rule", spec.name)
    task = renamed_for_rule(rule.task, request.names, request.wording)
    return _opened(request, replace(rule, task=task), spec, notes)


def _from_text(file: RuleFile, request: Request, pool: WorkerPool) -> Opened:
    if request.task:
        return _opened(request, file.rule(request.task), request.environment, ())
    given = request.environment.name if request.environment else ""
    named = file.environment(request.path.parent, given)
    meant = _meant_environment(file.text)
    if given and meant == given:
        named = declared_environment(meant, file.declared)
    if given or not meant:
        return _read_in(named, file, request, pool)

    note = f"The first line, {_quoted_line(file.text)}, is taken to name {meant}."
    try:
        opened = _read_in(declared_environment(meant, file.declared), file, request, pool)
    except ShaplineError as error:
        with suppress(ShaplineError):  # The line may be a mere remark, on a rule for another task.
            obstacle = f"The first line mentions {meant}, but the rule cannot be read there."
            return replace(_read_in(None, file, request, pool, obstacle), notes=(obstacle,))
        if isinstance(error, RuleSyntaxError):
            raise RuleSyntaxError(f"{error.reason} {note}", error.line, error.column) from error
        raise ShaplineError(f"{error} {note}", error.details) from error
    return replace(opened, notes=(note, *opened.notes))


def _meant_environment(text: str) -> str | None:
    """The id on a first line that has it in another case, or among other words."""
    name = named_environment(text)
    if name and (EnvSpec(name).runs_code or is_registered(name)):
        return None
    meant = id_in_words(first_comment(text))
    return None if meant == name else meant


def _quoted_line(text: str) -> str:
    line = first_comment(text)
    return repr(line if len(line) <= 80 else f"{line[:80]}…")


def _first_line_obstacle(text: str) -> str:
    """Why the comment there, if there is one, gives no environment."""
    if not (line := first_comment(text)):
        return ""
    advice = ""
    if re.search(r"\.py:\w|\w:[\w/]+-v\d", line):
        advice = " To name Python code, put it alone after the #."
    elif likely := id_in_name(line):
        advice = f" For {likely}, put that alone after the #."
    return f"The first line, {_quoted_line(text)}, is not a registered environment.{advice}"


def _read_in(
    named: EnvSpec | None, file: RuleFile, request: Request, pool: WorkerPool, unnamed: str = ""
) -> Opened:
    """``unnamed`` says why the first line gives no environment, if that is known already."""
    spec, obstacle, notes = _usable(request.environment_for(named), request)
    if spec is None:
        unnamed = unnamed or _first_line_obstacle(file.text)
        obstacle = unnamed or obstacle

    def rename(task: Task) -> Task:
        return renamed(task, request.names, request.wording)

    if spec and not obstacle:
        spec, info = file.described(spec, pool, infer_time_feature=request.time_feature is None)
        rule = file.rule(info.task, rename)
        if rule.task.masked and not info.has_masks:
            raise lacks_masks(spec.name)
        if info.has_masks and "masked" not in file.declared:
            notes += (f"{spec.name} has action_masks. To keep to them, add: #: masked = true",)
        return _opened(request, rule, spec, notes)

    names, way_out = request.names, f"Give {request.wording.environment}"
    n_actions = len(names.actions) or sum(len(label.values) or 1 for label in names.outputs)
    if len(names.outputs) == 1 and not (names.actions or names.outputs[0].values):
        n_actions = 0  # A name alone does not say how many actions a choice has.
    try:
        rule = file.rule(file.own_task(len(names.features), n_actions), rename)
    except RuleSyntaxError as error:
        if not (unknown := re.match(r"There is no [\w ]+? (['\"]).*?\1\.", error.reason)):
            raise
        reason = f"{unknown[0]} {obstacle} {way_out}, or write s0, s1, … and a0, a1, …"
        raise RuleSyntaxError(reason, error.line, error.column) from error
    unbounded = f"{obstacle} So clip has no bounds, and does nothing. {way_out}."
    return replace(
        _opened(request, rule, spec, notes),
        warnings=(unbounded,) if file.lacks_bounds else (),
        or_more=file.size_is_guessed and not (names.features or rule.task.masked),
        why_no_environment=unnamed,
    )


def _opened(request: Request, rule: Rule, spec: EnvSpec | None, notes: tuple[str, ...]) -> Opened:
    code = [spec.name] if spec and spec.runs_code else []
    return Opened(
        request,
        rule=replace(rule, environment=spec.name if spec else ""),
        environment=spec,
        origin=Origin(environment=spec, files=(request.path, *input_files(None, code))),
        notes=notes,
        untrusted=untrusted(request, code),
        inputs=input_files(request, code),
    )


def _usable(spec: EnvSpec | None, request: Request) -> tuple[EnvSpec | None, str, tuple[str, ...]]:
    """The environment to use, the reason if it cannot give the names, and any notes."""
    if spec is None:
        return None, "The file names no environment.", ()
    if spec.runs_code:
        obstacle = f"{spec.name} is Python code, which runs only with {request.wording.trust}."
        return spec, obstacle if untrusted(request, [spec.name]) else "", ()
    if (newer := up_to_date(spec)).name != spec.name:
        return newer, "", (f"{spec.name} is retired, so {newer.name} is used.",)
    if request.names_environment(spec.name) or is_registered(spec.name):
        return spec, "", ()
    obstacle = f"{spec.name} is not a registered environment."
    return spec if may_be_id(spec.name) else None, obstacle, ()
