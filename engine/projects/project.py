"""Everything that a user would be sorry to lose."""

from dataclasses import dataclass

from ..agents.agent import LoadedAgent
from ..methods.results import Extraction
from ..rules.model import Rule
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
    def chosen(self) -> Result | None:
        return self.results[self.current] if self.results else None
