"""How well a rule does, in sentences. Each is empty where there is nothing to say."""

import numpy as np

from ...engine.core.arrays import Array
from ...engine.methods.results import Candidate
from ...engine.rules.model import Rule
from ...engine.tasks.outputs import Amount
from ..wording import number
from .scene import Cast

_MOST_ACTIONS = 6


def acts_alike(cast: Cast, rule: Rule) -> str:
    if (mistakes := cast.found.mistakes(rule)) is None:
        return ""
    name = cast.found.output.name
    if isinstance(cast.found.output, Amount):
        how = f"sets {name} as the {cast.subject} does, to a tenth of its range,"
    else:
        verb = f"sets {name}" if len(cast.found.task.outputs) > 1 else "acts"
        how = f"{verb} as the {cast.subject} does"
    return f"It {how} in {_alike(mistakes)} of the states."


def by_action(cast: Cast, rule: Rule) -> str:
    """A rule that acts alike in most states may still lack an action that the task needs."""
    found, mistakes = cast.found, cast.found.mistakes(rule)
    actions = np.unique(found.actions)
    if mistakes is None or isinstance(found.output, Amount) or len(actions) > _MOST_ACTIONS:
        return ""
    shares = (f"{found.output.text(a)} {_alike(mistakes[found.actions == a])}" for a in actions)
    return f"By the {cast.subject}'s action: {', '.join(shares)}."


def trial_return(cast: Cast, candidate: Candidate | None) -> str:
    if cast.is_log or not candidate:
        return ""
    own, agent = candidate.validation.mean, cast.found.extraction.trade_off.agent.mean
    return (
        f"In the run's trials its return (total reward, higher is better) is {number(own)}, "
        f"against the agent's {number(agent)}."
    )


def _alike(mistakes: Array) -> str:
    return f"{min(1 - mistakes.mean(), 0.99 if mistakes.any() else 1):.0%}"
