"""What a count of episodes says about a rate: exact, one-sided, at 95% (Clopper and Pearson)."""

import math

from ..core.errors import ShaplineError

CONFIDENCE = 0.95


def upper_bound(violations: int, episodes: int) -> float:
    """The rate at which so few violations, or fewer, would have a chance of 5%."""
    if violations >= episodes:
        return 1.0
    if not violations:
        return -math.expm1(math.log1p(-CONFIDENCE) / episodes)
    from scipy.special import betaincinv

    return float(betaincinv(violations + 1, episodes - violations, CONFIDENCE))


def clean_episodes(bound: float) -> int:
    """The fewest episodes, with no violation among them, whose `upper_bound` is at most this."""
    if not 1e-12 <= bound < 1:
        raise ShaplineError(
            f"A wanted bound is a rate between 0 and 1, such as 0.001, and not {bound:g}."
        )
    return math.ceil(math.log1p(-CONFIDENCE) / math.log1p(-bound))


def percent(bound: float) -> str:
    """To three digits, and rounded up, so that it is still a bound."""
    step = 10.0 ** (math.floor(math.log10(100 * bound)) - 2)
    return f"{math.ceil(100 * bound / step - 1e-9) * step:.10f}".rstrip("0").rstrip(".") + "%"
