"""One line of descent from a starting rule, which climbs and edits by turns."""

from ...rules.model import Node
from ..ledger import Entry
from ..run import Run
from ..trees import shape_of
from .checks import Checks, is_better, negligible
from .climber import Climber
from .editor import edited
from .mutations import with_every_action, with_spare_terms
from .strider import Strider, gentle_start

# Turns in a row that may bring no gain.
_PATIENCE_IN_EDITING = 4
_PATIENCE_IN_CLIMBING = 2
_FINE = 0.35
# Up to this far into a climb, a part of the tree that falls idle is replaced.
_EARLY = 0.4


class Line:
    """``best`` is its latest rule that was not clearly a step back."""

    def __init__(self, run: Run, checks: Checks, start: Entry, climbing: bool) -> None:
        self._run, self._checks = run, checks
        self.best, self.turns, self.gain, self.finished = start, 0, 0.0, False
        self._climber: Climber | Strider | None = None
        self._climbed = self._climb_from = start
        self._misses, self._tried_fine = 0, False
        if climbing:
            self._start_climbing(1.0, 0.0)

    @classmethod
    def striding(cls, run: Run, checks: Checks) -> "Line":
        """A line whose first climb is a `Strider`'s, from a start of its own."""
        root = gentle_start(run)
        line = cls(run, checks, checks.entry(root), climbing=False)
        line._climber = Strider(run, root, checks.lessons(root).states)
        return line

    @property
    def climbing(self) -> bool:
        return self._climber is not None

    def take_turn(self, steps: float) -> None:
        before = self.best
        if self._climber:
            self._climb(self._climber, steps)
        else:
            self._edit(steps)
        self.turns, self.gain = self.turns + 1, max(0.0, self.best.mean - before.mean)

    def _start_climbing(self, reach: float, progress: float) -> None:
        self._climber = self._climber_at(self.best.root, reach, progress)
        self._climb_from, self._misses = self.best, 0

    def _climber_at(self, root: Node, reach: float, progress: float) -> Climber:
        run, lessons = self._run, self._checks.lessons(root)
        if progress < _EARLY:
            root = with_every_action(root, lessons, run.max_terms)
        root = with_spare_terms(root, lessons, run.max_terms, run.random)
        return Climber(run, root, lessons.states, reach, progress)

    def _climb(self, climber: Climber | Strider, steps: float) -> None:
        """A climb that has shown a gain runs to its end, since checks miss the small late ones."""
        climber.climb(steps)
        entry = self._checks.entry(climber.root)
        gained = is_better(entry, self._climb_from, 2)
        if entry.mean > self.best.mean or (gained and not is_better(self.best, entry, 1.5)):
            self.best = entry
        self._misses = 0 if gained else self._misses + 1 + is_better(self._climb_from, entry, 3)
        if self._misses >= _PATIENCE_IN_CLIMBING or climber.progress >= 1:
            self._climber, self._climbed = None, self.best
            # After a long climb that paid, edits have less to find.
            self._misses = _PATIENCE_IN_EDITING // 2 if gained else 0
        elif climber.progress < _EARLY and shape_of(entry.rule.root) != shape_of(climber.root):
            self._climber = self._climber_at(climber.root, 1.0, climber.progress)

    def _edit(self, steps: float) -> None:
        best = self.best
        root, gain = edited(self._run, best.root, steps, self._checks.lengths(best.root))
        if root != best.root and not is_better(best, entry := self._checks.entry(root), 1.5):
            self.best = entry
        gained = gain > negligible(best) and self.best.mean > best.mean + negligible(best)
        self._misses = 0 if gained else self._misses + 1
        if self._misses < _PATIENCE_IN_EDITING:
            return
        # A fine climb is worth a try unless one has failed, or one has paid and ended near here.
        paid = is_better(self._climbed, self._climb_from, 2)
        if is_better(self.best, self._climbed, 2) if paid else not self._tried_fine:
            self._tried_fine = True
            self._start_climbing(_FINE, _EARLY)
        else:
            self.finished = True
