"""Everything that a user would be sorry to lose."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..agents.agent import LoadedAgent
from ..agents.log_agent import LogAgent
from ..environments.spec import EnvSpec
from ..methods.results import Extraction
from ..requirements.evidence import Verification
from ..rules.model import Rule
from ..scores.held_out import LogScores, score_on_log
from ..scores.scorecard import Scorecard
from ..scores.sweeps import SweepSummary
from .versions import Versions

SUFFIX = ".shapline"


@dataclass(frozen=True, eq=False)
class Elsewhere:
    """What was measured of a rule in the environment that its project had before."""

    environment: EnvSpec
    scorecard: Scorecard
    sweeps: tuple[SweepSummary, ...] = ()


@dataclass(frozen=True, eq=False)
class Result:
    """A rule as the user picked or edited it, and the run that it came from, if any.

    ``scorecard`` is this rule's, on the report seeds, or None if it has not been scored.
    ``versions`` are those of the software that ran the extraction, if they were recorded.
    ``text`` is the rule as it was last typed, with its comments and any slip, if it was typed.
    ``sweeps`` are this rule's stress tests, the latest of each thing that was varied.
    """

    extraction: Extraction | None
    rule: Rule
    scorecard: Scorecard | None
    versions: Versions = ()
    text: str | None = None
    sweeps: tuple[SweepSummary, ...] = ()
    elsewhere: Elsewhere | None = None

    @property
    def scored_elsewhere(self) -> Elsewhere | None:
        """Its scores in another environment, until it has some in this one."""
        return None if self.scorecard else self.elsewhere

    @property
    def edited(self) -> bool:
        """Whether the rule is the user's own, and none that the run found."""
        return self.extraction is None or self.method.endswith("edited")

    @property
    def method(self) -> str:
        """How the rule came about: "typed", or a method's name with "refitted" or "edited"."""
        if self.extraction is None:
            return "typed"
        method, trade_off = self.extraction.settings.method, self.extraction.trade_off
        method += ", refitted" * self.extraction.settings.refit
        if any(self.rule.shape == candidate.rule.shape for candidate in trade_off.candidates):
            return method
        if trade_off.paper and self.rule.shape == trade_off.paper.rule.shape:
            return "paper"
        return f"{method}, edited"


@dataclass(frozen=True, eq=False)
class Project:
    """``current`` is the index of the chosen result. A check is a pair of texts: given, then.

    ``requirements`` are texts. ``verifications`` has the latest evidence for each policy.
    """

    loaded: LoadedAgent
    results: tuple[Result, ...]
    current: int
    checks: tuple[tuple[str, str], ...] = ()
    requirements: tuple[str, ...] = ()
    verifications: tuple[Verification, ...] = ()

    def verification_of(self, rule: Rule | None) -> Verification | None:
        """The evidence for this very rule, or else the agent, and for today's requirements."""
        current = (each for each in self.verifications if each.requirements == self.requirements)
        return next((each for each in current if _is_same(each.rule, rule)), None)

    def with_verification(self, *new: Verification) -> "Project":
        """In place of any earlier evidence for the same policy, or for a rule that has gone."""
        rules = (None, *(result.rule for result in self.results))
        kept = (
            old
            for old in self.verifications
            if any(_is_same(old.rule, rule) for rule in rules)
            and not any(_is_same(old.rule, each.rule) for each in new)
        )
        return replace(self, verifications=(*kept, *new))

    def with_result(self, result: Result) -> "Project":
        """Chosen, and with the requirements of its run and their evidence."""
        project = replace(self, results=(*self.results, result), current=len(self.results))
        if not (result.extraction and (evidence := result.extraction.verifications)):
            return project
        return project.requiring(evidence[0].requirements).with_verification(*evidence)

    def requiring(self, texts: Iterable[str]) -> "Project":
        """With these requirements too."""
        return replace(self, requirements=tuple(dict.fromkeys((*self.requirements, *texts))))

    @property
    def log(self) -> LogAgent | None:
        """The log that has the agent's place, if one does."""
        return agent if isinstance(agent := self.loaded.agent, LogAgent) else None

    def held_out(self, result: Result) -> LogScores | None:
        """A rule's scores on the log. Only the one that a run chose was played."""
        runs = (each.extraction for each in (result, *self.results) if each.extraction)
        if self.log is None or (run := next((run for run in runs if run.held_out), None)) is None:
            return None
        assert run.held_out
        if run.rule.shape != result.rule.shape:
            return score_on_log(result.rule, self.log, run.held_out.flexible)
        is_moved = run.elsewhere or run.rule.environment != result.rule.environment
        return replace(run.held_out, played=None) if is_moved else run.held_out

    @property
    def chosen(self) -> Result | None:
        return self.results[self.current] if self.results else None


def _is_same(first: Rule | None, second: Rule | None) -> bool:
    if first is None or second is None:
        return first is second
    return (first.shape, first.environment) == (second.shape, second.environment)
