"""A rule as a text file that Shapline can open again."""

from dataclasses import replace

from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES
from ..environments.spec import EnvSpec
from ..rules.declarations import declare_environment, declare_task, format_declarations
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.text import format_rule
from ..tasks.task import Task
from .origin import Origin


def export_text(rule: Rule, origin: Origin) -> str:
    """The rule as it is printed, and declarations of whatever its first line does not imply."""
    spec = origin.environment or (EnvSpec(rule.environment) if rule.environment else None)
    declared = declare_environment(spec) if spec else {}
    if spec is None or not _implies(spec, rule.task):
        declared |= declare_task(rule.task)
    header = [f"# {printable(spec.name)}"] if spec else []
    body = format_rule(replace(rule, environment=""))
    return "\n".join([*header, *format_declarations(declared), body])


def _implies(spec: EnvSpec, task: Task) -> bool:
    """Whether the environment gives all that would be declared of the task."""
    if spec.name not in SHAPES:  # Any other may be unknown where the file is opened.
        return False
    from ..environments.make import describe

    try:
        return declare_task(describe(spec, WorkerPool(0)).task) == declare_task(task)
    except ShaplineError:
        return False
