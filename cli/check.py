"""``shapline check``: prove a statement about a rule, or find a state that breaks it."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from ..engine.core.errors import ShaplineError
from .options import AsJson, RuleSource, Setup, with_setup
from .output import print_json, tell

if TYPE_CHECKING:
    from ..engine.checks.proofs import Verdict
    from ..engine.projects.project import Project
    from ..engine.tasks.task import Task

FAILS = 1


@with_setup
def check(
    rule: RuleSource,
    setup: Setup,
    given: Annotated[
        list[str] | None,
        Option(
            "--given",
            metavar="COND",
            help="A test, as in a rule. Default: every state.",
        ),
    ] = None,
    then: Annotated[
        list[str] | None,
        Option(
            "--then",
            metavar="COND",
            help="An action, 'not' an action, actions joined by 'or', or bounds on outputs.",
        ),
    ] = None,
    save: Annotated[bool, Option("--save", help="Keep this check in the project.")] = False,
    as_json: AsJson = False,
) -> None:
    """Prove a statement about one decision of a rule, or find a state that breaks it.

    With no statement, run the checks that are saved in a project. Exits with 1 unless all hold.
    """
    from ..engine.checks.proofs import SCOPE, check_rule, format_statement
    from ..engine.checks.statements import StatementError
    from ..engine.core.workers import WorkerPool
    from .opening import open_source

    if not then and (given or save):
        raise ShaplineError("Give --then: an action, or a bound on an output.")
    if then and len(then) > 1:
        raise ShaplineError("Give --then once. Join bounds with 'and', or actions with 'or'.")
    with WorkerPool(1) as pool:
        opened = open_source(rule, setup, pool, "rule")
    if save and opened.project is None:
        raise ShaplineError(f"Checks are saved in a project, and {rule} is none. Leave out --save.")
    checks = ((_joined(given or []), then[0].strip()),) if then else opened.origin.checks
    if not checks:
        raise ShaplineError(
            f"{rule} has no saved checks. Give a statement with --given and --then."
        )

    checked, verdicts = opened.required_rule(), []
    for statement in checks:
        try:
            verdicts.append(check_rule(checked, *statement))
        except StatementError as error:
            place = f"--{error.part}" + f", column {error.column}" * bool(error.column)
            saved = f'The saved check "{format_statement(*statement)}"'
            raise ShaplineError(f"{place if then else saved}: {error.reason}") from error
    if save:
        _save(opened.request.path, checks[0])

    # A failure says more than an unknown answer does.
    worst = min(verdicts, key=lambda verdict: (verdict.holds, verdict.status == "unknown"))
    if as_json:
        every = {} if then else {"checks": [_record(verdict) for verdict in verdicts]}
        names = _counterexample_names(checked.wide.rule.task)
        print_json(_record(worst) | {"features": names} | every)
    else:
        print(*verdicts, SCOPE, sep="\n\n")
    if not worst.holds:
        raise Exit(FAILS)


def _joined(conditions: list[str]) -> str:
    """All of them. ``and`` binds more tightly than ``or``, so a part with that gets brackets."""
    parts = [part.strip() for part in conditions if part.strip()]
    return " and ".join(
        f"({part})" if parts[1:] and re.search(r"\bor\b", part, re.IGNORECASE) else part
        for part in parts
    )


def _record(verdict: "Verdict") -> dict[str, Any]:
    return asdict(verdict) | {"status": verdict.status}


def _counterexample_names(task: "Task") -> list[str]:
    """A Discrete observation's counterexample is one-hot, so it has a name for each state."""
    from ..engine.rules.states import state_names

    space = task.state_space
    return [*state_names(task), *task.feature_names[space.width if space else 0 :]]


def _save(path: Path, statement: tuple[str, str]) -> None:
    from ..engine.checks.statements import StatementError, parse_statement
    from ..engine.projects.archive import update_project

    def with_check(project: "Project") -> "Project":
        try:
            parse_statement(*statement, project.results[project.current].rule)
        except StatementError as error:
            reason = f"To save a check, write it in the project's own names. {error.reason}"
            raise ShaplineError(reason) from error
        is_new = statement not in project.checks
        return replace(project, checks=(*project.checks, statement)) if is_new else project

    update_project(path, with_check)
    tell(f"Saved the check in {path}")
