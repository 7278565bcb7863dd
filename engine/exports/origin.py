"""Where an exported rule came from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..agents.function import FunctionAgent, LiveFunctionAgent
from ..agents.log_agent import LogAgent
from ..agents.storage import named_code
from ..core.user_code import split_reference
from ..environments.spec import EnvSpec
from ..methods.registry import METHODS, Method
from ..methods.results import Extraction
from ..projects.project import Project
from ..projects.versions import Versions
from ..requirements.evidence import Verification
from ..rules.model import Rule
from ..rules.names import printable
from ..rules.sentences import fail_safe_sentence
from ..scores.held_out import LogScores, percent
from ..scores.reference import AGENT, RULE_BEFORE, Reference
from ..scores.scorecard import Scorecard
from ..scores.scoring import reference_of
from ..scores.sweeps import SweepSummary

TIME_FEATURE = "Its last value is the share of the episode that remains: 1 - step / max_steps."
_NAN = (
    "NaN: a comparison with it is false, so its negation is true. A score of NaN neither "
    "overtakes nor is overtaken. A formula or a function on NaN gives NaN."
)


@dataclass(frozen=True)
class Origin:
    """Any part may be absent. Give ``environment``, or its settings are lost from a text export.

    The report also shows the ``extraction``, the saved ``checks``, the ``versions`` that the run
    used, and a command that repeats it from ``project_file``. That needs trust if the agent
    ``is_function``. The ``reference`` is what the rule is compared with. A rule from a ``log``
    has ``held_out`` scores, and no ``scorecard``. ``stem`` names the file that is written.
    The ``project`` has the rest of the evidence. ``files`` are those whose hashes the report gives.
    """

    agent: str = ""
    method: str = ""
    scorecard: Scorecard | None = None
    environment: EnvSpec | None = None
    extraction: Extraction | None = None
    checks: tuple[tuple[str, str], ...] = ()
    versions: Versions = ()
    project_file: str = ""
    is_function: bool = False
    reference: Reference = AGENT
    log: LogAgent | None = None
    held_out: LogScores | None = None
    stem: str = ""
    project: Project | None = None
    files: tuple[Path, ...] = ()

    @property
    def is_live(self) -> bool:
        """Whether the agent is a function that only this process has."""
        return bool(self.project and isinstance(self.project.loaded.agent, LiveFunctionAgent))

    @property
    def requirements(self) -> tuple[str, ...]:
        return self.project.requirements if self.project else ()

    @property
    def sweeps(self) -> tuple[SweepSummary, ...]:
        return self.project.chosen.sweeps if self.project and self.project.chosen else ()

    def verification_of(self, rule: Rule | None) -> Verification | None:
        """That of this very rule or, for None, of the agent or the log."""
        return self.project.verification_of(rule) if self.project and self.requirements else None

    @property
    def registered(self) -> Method | None:
        """The method that found the rule, even if the rule was edited afterwards."""
        return METHODS.get(self.method.partition(",")[0])

    @classmethod
    def of(cls, project: Project, file: Path | None = None) -> "Origin":
        """That of a project's chosen rule. Give the ``file`` only if it holds just this project."""
        loaded, result = project.loaded, project.results[project.current]
        reference = reference_of(loaded.agent)
        code = [named[0] for named in map(split_reference, named_code(loaded)) if named]
        return cls(
            loaded.name if reference != RULE_BEFORE else "",
            result.method,
            result.scorecard,
            loaded.environment,
            result.extraction,
            project.checks,
            result.versions,
            file.name if file else "",
            isinstance(loaded.agent, FunctionAgent),
            reference,
            project.log,
            project.held_out(result),
            project=project,
            files=(*filter(None, [file]), *code),
        )


def header_lines(rule: Rule, origin: Origin) -> list[str]:
    """A few sentences for the top of exported code. None has a line break in it."""
    task = f" for {rule.environment}" if rule.environment else ""
    lines = [f"A rule of {rule.terms} term{'' if rule.terms == 1 else 's'}{task}."]
    if origin.environment and origin.environment.horizon and rule.task.time_feature:
        lines.append(f"For the time feature, max_steps is {origin.environment.horizon}.")
    if origin.agent:
        lines.append(f"{origin.reference.label}: {origin.agent}.")
    if origin.method:
        departs = origin.registered and origin.registered.departs and origin.reference == AGENT
        caveat = " (a controller that may depart from the agent)" if departs else ""
        lines.append(f"Method: {origin.method}{caveat}.")
    if card := origin.scorecard:
        measure = " or ".join(dict.fromkeys(output.measure for output in rule.task.outputs))
        theirs = card.reference.possessive
        lines += [
            f"Return over {len(card.rule.seeds)} episodes: {card.rule.mean:.1f} +/- "
            f"{card.rule.std:.1f}. {theirs.capitalize()}: "
            f"{card.agent.mean:.1f} +/- {card.agent.std:.1f}.",
            f"Agreement ({measure} on {theirs} states): {card.agreement:.1%}.",
            card.verdict,
        ]
    return [printable(line) for line in (*lines, *_log_lines(rule, origin))]


def nan_note(rule: Rule) -> str:
    """What a NaN from a sensor does to this rule."""
    if rule.watched:
        return f"NaN: the fail-safe acts. {fail_safe_sentence(rule)}"
    blind = [math.nan] * len(rule.task.own_features)
    blind += [1.0] * (len(rule.task.features) - len(blind))  # A mask that allows every action.
    action = rule.task.action_text(rule.act_on(blind))
    return printable(f"{_NAN} With no fail-safe, a first step with every input NaN gives {action}.")


def _log_lines(rule: Rule, origin: Origin) -> Iterator[str]:
    if scores := origin.held_out:
        measure = " or ".join(dict.fromkeys(output.measure for output in rule.task.outputs))
        yield f"Agreement ({measure}, held out): {percent(scores.agreement)}."
        yield scores.verdict
        if played := scores.played:
            returns = f"{played.mean:.1f} +/- {played.std:.1f}"
            yield f"Return over {len(played.seeds)} episodes: {returns}."
    for i in rule.features_used if origin.log else ():
        assert origin.log
        if not (feature := rule.task.features[i]).is_category:
            low, high = origin.log.ranges[:, i]
            yield f"The log has {feature.name} only from {low:.6g} to {high:.6g}."
