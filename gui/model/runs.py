"""An extraction under way, and the result that it ends in."""

from dataclasses import dataclass

from ...engine.boundaries.analysis import Analysis
from ...engine.methods.forecast import Forecast
from ...engine.methods.results import Extraction, Settings, TradeOff
from ...engine.projects.project import Result
from ...engine.rules.model import Rule
from ...engine.scores.scorecard import Scorecard
from ...engine.shapley.explanation import Explanation


@dataclass(frozen=True, eq=False)
class Run:
    """What an extraction has published so far, and the rule that the user picked from it.

    A refit shows the ``given`` rule until it has one of its own. A search that is continued
    shows what the ``earlier`` one found.
    """

    settings: Settings
    explanation: Explanation | None = None
    analysis: Analysis | None = None
    trade_off: TradeOff | None = None
    picked: Rule | None = None
    given: Rule | None = None
    earlier: Extraction | None = None
    forecast: Forecast | None = None


def result_for(extraction: Extraction | None, rule: Rule) -> Result:
    """A result for the rule, with the run's scorecard if that is this rule's."""
    is_found = extraction and rule.shape == extraction.rule.shape
    return Result(extraction, rule, card_here(extraction) if is_found else None)


def card_here(extraction: Extraction | None) -> Scorecard | None:
    """Its scorecard, unless it ran in another environment."""
    return extraction.scorecard if extraction and not extraction.elsewhere else None
