"""Everything that a user would be sorry to lose."""

from dataclasses import dataclass, replace

from ..agents.agent import LoadedAgent
from ..agents.log_agent import LogAgent
from ..methods.results import Extraction
from ..rules.model import Rule
from ..scores.held_out import LogScores, score_on_log
from ..scores.scorecard import Scorecard
from .versions import Versions

SUFFIX = ".shapline"


@dataclass(frozen=True, eq=False)
class Result:
    """A rule as the user picked or edited it, and the run that it came from, if any.

    ``scorecard`` is this rule's, on the report seeds, or None if it has not been scored.
    ``versions`` are those of the software that ran the extraction, if they were recorded.
    ``text`` is the rule as it was last typed, with its comments and any slip, if it was typed.
    """

    extraction: Extraction | None
    rule: Rule
    scorecard: Scorecard | None
    versions: Versions = ()
    text: str | None = None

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
    """``current`` is the index of the chosen result. A check is a pair of texts: given, then."""

    loaded: LoadedAgent
    results: tuple[Result, ...]
    current: int
    checks: tuple[tuple[str, str], ...] = ()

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
        is_moved = run.rule.environment != result.rule.environment
        return replace(run.held_out, played=None) if is_moved else run.held_out

    @property
    def chosen(self) -> Result | None:
        return self.results[self.current] if self.results else None
