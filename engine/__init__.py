"""Agents in, rules out. No Qt here, and torch only in the training process.

The names in ``__all__`` are the public API, which docs/python.md describes. All else is internal.
They are imported on first use, so that importing one stage does not load the others.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.functions import check, evaluate, explain, export, extract, keep_searching, refit
    from .api.loading import load
    from .api.policies import Agent, Rule
    from .api.requirements import search_failures, verify
    from .checks.proofs import Verdict
    from .core.errors import ShaplineError
    from .requirements.evidence import Verification
    from .scores.held_out import LogScores
    from .scores.scorecard import Score, Scorecard
    from .shapley.explanation import Explanation
    from .trials.failures import FailureSearch

__all__ = [
    "Agent",
    "Explanation",
    "FailureSearch",
    "LogScores",
    "Rule",
    "Score",
    "Scorecard",
    "ShaplineError",
    "Verdict",
    "Verification",
    "check",
    "evaluate",
    "explain",
    "export",
    "extract",
    "keep_searching",
    "load",
    "refit",
    "search_failures",
    "verify",
]

_HOMES = {
    **dict.fromkeys(["check", "evaluate", "explain", "export", "extract"], ".api.functions"),
    **dict.fromkeys(["keep_searching", "refit"], ".api.functions"),
    **dict.fromkeys(["search_failures", "verify"], ".api.requirements"),
    "FailureSearch": ".trials.failures",
    "Verification": ".requirements.evidence",
    "load": ".api.loading",
    "Agent": ".api.policies",
    "Rule": ".api.policies",
    "Explanation": ".shapley.explanation",
    "LogScores": ".scores.held_out",
    "Score": ".scores.scorecard",
    "Scorecard": ".scores.scorecard",
    "ShaplineError": ".core.errors",
    "Verdict": ".checks.proofs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
