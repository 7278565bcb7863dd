"""What opening gives."""

from dataclasses import dataclass
from pathlib import Path

from ..agents.agent import LoadedAgent
from ..agents.log_agent import LogAgent
from ..core.errors import ShaplineError
from ..core.shell import shell_command
from ..environments.spec import EnvSpec
from ..exports.origin import Origin
from ..logs.log import Log
from ..projects.project import Project
from ..rules.model import Rule
from .request import Request
from .trust import check_trust


@dataclass(frozen=True, eq=False)
class Opened:
    """An agent's file gives ``loaded``, a rule's file ``rule``, and a project up to all three.

    origin: what exports say of the rule. notes: how it was set up. warnings: what may be wrong.
    untrusted: Python that the agent or the environment would run, and that the user has neither
        named nor trusted. None of it has run.
    inputs: the files that it came from, the source included, which nothing may overwrite.
    or_more: nothing says how many features follow the last that the rule reads.
    why_no_environment: what a rule's first line has in place of an environment.
    """

    request: Request
    loaded: LoadedAgent | None = None
    rule: Rule | None = None
    project: Project | None = None
    environment: EnvSpec | None = None
    origin: Origin = Origin()  # noqa: RUF009 - it is frozen
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    untrusted: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()
    or_more: bool = False
    why_no_environment: str = ""

    @property
    def log(self) -> Log | None:
        """The log that has the agent's place, if one does."""
        agent = self.loaded.agent if self.loaded else None
        return agent.log if isinstance(agent, LogAgent) else None

    def environment_to_fit_in(self) -> EnvSpec | None:
        """`trusted_environment`, but a log needs none."""
        return None if self.log and self.environment is None else self.trusted_environment()

    def trusted_agent(self) -> LoadedAgent:
        """The agent, if all that it and its environment would run may run."""
        if self.loaded is None:
            raise ShaplineError("This is a rule with no agent. Give an agent or a project.")
        check_trust(self.request, self.untrusted)
        return self.loaded

    def trusted_environment(self) -> EnvSpec:
        """The environment, if it is known and may be made."""
        if self.environment is None:
            choices = ", ".join(self.loaded.environment_choices if self.loaded else ())
            name = self.loaded.name if self.loaded and not self.rule else self.request.source
            reason = worded(self.request.wording.no_environment, name)
            reason = f"{self.why_no_environment} {reason}".lstrip()
            raise ShaplineError(reason + (f" These fit: {choices}." if choices else ""))
        check_trust(self.request, {self.environment.name}.intersection(self.untrusted))
        return self.environment

    def required_rule(self) -> Rule:
        if self.rule is None:
            wording = self.request.wording
            message = wording.no_rule if self.project else wording.not_a_rule
            raise ShaplineError(worded(message, self.request.source))
        return self.rule


def worded(message: str, source: str) -> str:
    return message.format(source=source, quoted=shell_command(source))
