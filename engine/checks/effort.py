"""A limit on the work of one check. It counts operations, so every machine gives one answer."""

from ..core.job import current_job
from ..core.limits import over_limit

# Each is about one product of small fractions, and this many took 6 s on one core.
MOST_OPERATIONS = 4_000_000


class Undecided(Exception):
    """A check cannot go on. The message says why, in words that follow "It is unknown:"."""


class Effort:
    """Spending it is also where the current job can cancel the work."""

    def __init__(self) -> None:
        self._left = MOST_OPERATIONS
        self._job = current_job()

    def spend(self, operations: int) -> None:
        self._job.check()
        self._left -= operations
        if self._left < 0:
            spent = MOST_OPERATIONS - self._left
            excess = over_limit(spent, "operations", MOST_OPERATIONS, partial=True)
            raise Undecided(f"there are too many cases to go through ({excess})")
