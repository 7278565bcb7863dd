"""The tuned method: the best small controller, which may depart from the agent.

A few lines of descent start from faithful rules, and the most promising gets each turn. Steps
that are left over go to rare failures. Then terms are taken out of the best rule for as long
as the return holds.
"""

from contextlib import suppress

from ..rollouts.episodes import BLOCK
from ..rules.model import Branch, Node, forms
from .imitation.pruning import pruned, smaller
from .imitation.soft import SoftTree
from .ledger import Entry, Ledger
from .run import OutOfSteps, Run
from .trees import terms
from .tuning.checks import Checks
from .tuning.climber import Climber
from .tuning.line import Line
from .tuning.racing import Heats, best_of
from .tuning.scouting import promise, scouted
from .tuning.steadying import steadied

# Shares of the budget.
_TURN = 0.025
_SCOUTING = 0.06
_SHRINKING = 0.08
_FINAL_CHOICE = 0.05

# What a line's first turn may bring, in standard deviations of the best rule's return.
_HOPE = 0.8
# How far a small rule may trail the best for scouting to be tried, in the same unit.
_NEAR = 2
# How much a line's better episodes count, beside its mean, in who gets the next turn.
_PROMISE = 0.6
_TRAILING_CLIMBS = 3
_LONG_EPISODE = 500


class Tuner:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self.run, self.ledger = run, ledger
        self.heats, self.checks = Heats(run), Checks(run, ledger)
        self.steps = _TURN * run.budget
        self._lines: list[Line] = []
        self._steadied: Entry | None = None

    def tune(self) -> None:
        run, ledger = self.run, self.ledger
        ledger.tuning, ledger.enough = True, self.checks.episodes
        run.limit = round(run.budget * (1 - _FINAL_CHOICE - _SHRINKING))
        with suppress(OutOfSteps):
            self._improve()
            self._steadied = steadied(run, self.checks, self._best(), ledger.entries)
        run.limit = min(round(run.budget * (1 - _FINAL_CHOICE)), self._after(_SHRINKING))
        with suppress(OutOfSteps):
            self._shrink()
        # Rules that differ in rare failures take more episodes to tell apart.
        run.limit = min(run.budget, self._after(_FINAL_CHOICE * (3 if self._steadied else 1)))
        episodes = self.checks.episodes // 2
        if self._steadied:
            episodes = max(episodes, int(run.left / run.episode_steps / 12))
        ledger.start_afresh(max(3, episodes), self._best())

    def _after(self, share: float) -> int:
        """The step count after this share of the budget, with room to start one more block."""
        return self.run.steps + round(share * self.run.budget) + BLOCK * self.run.longest

    def _best(self) -> Entry:
        bests = [line.best for line in self._lines] or [self.ledger.leader()]
        return self._steadied or max(bests, key=lambda entry: entry.mean)

    def _improve(self) -> None:
        self.run.begin("Tuning for return")
        striding = not self.run.signature.discrete and self.run.episode_steps >= _LONG_EPISODE
        entries = sorted(self.ledger.entries, key=lambda entry: -entry.mean)
        best = self._winners(entries[:12])[0]
        linear = [entry for entry in entries if _is_linear(entry.root) and entry is not best]
        self._open(best, climbing=True)
        if striding:
            self._lines.append(strides := Line.striding(self.run, self.checks))
            strides.take_turn(self.steps)
        for number, start in enumerate(self._winners(linear[:6], 2)):
            # Where the starts are far from the top, much depends on which is taken.
            if not number or self._best().mean - best.mean > best.returns.std():
                self._open(start, climbing=True)
        for start in dict.fromkeys([best, *self._small_starts(entries)]):
            self._open(start, climbing=False)
        while line := self._most_promising():
            self.run.check_stop()
            line.take_turn(self.steps)
            twins = (other for other in self._lines if other is not line and other.turns)
            line.finished |= any(other.best is line.best and not other.finished for other in twins)

    def _small_starts(self, entries: list[Entry]) -> list[Entry]:
        """Very small rules owe least to the agent, and leave most room for exceptions.

        Where one of them is near the best rule, others that nobody has tried may be better.
        """
        run, checks, best = self.run, self.checks, self._best()
        small = [entry for entry in entries if 0 < entry.rule.terms <= run.max_terms // 4][:6]
        winners = self._winners(small)
        spread = best.returns.std()
        if not (winners and spread and winners[0].mean > best.mean - _NEAR * spread):
            return winners
        lessons, lengths = checks.lessons(best.root), checks.lengths(best.root)
        starts = [entry.root for entry in small[:3]]
        finds = scouted(run, starts, lessons, lengths, _SCOUTING * run.budget)
        return [checks.entry(root) for root in finds] or winners

    def _most_promising(self) -> Line | None:
        """The unfinished line with the best prospects, if it may yet reach the best rule."""
        best = self._best()
        spread = float(best.returns.std())

        def prospects(line: Line) -> float:
            return _outlook(line.best, line.gain + _HOPE * spread / (line.turns + 1))

        def is_open(line: Line) -> bool:
            if line.climbing and line.turns >= _TRAILING_CLIMBS and line.best is not best:
                return False
            # A return that never varies, and that a turn did not raise, is most likely a ceiling.
            return not line.finished and bool(spread or line.gain or not line.turns)

        line = max(filter(is_open, self._lines), key=prospects, default=None)
        return line if line and prospects(line) >= _outlook(best) else None

    def _open(self, start: Entry, climbing: bool) -> None:
        """Add a line. A climb gets its first turn at once, since its start says little."""
        self.ledger.validate([start], self.checks.episodes)
        self._lines.append(line := Line(self.run, self.checks, start, climbing))
        if climbing:
            line.take_turn(self.steps)

    def _winners(self, entries: list[Entry], keep: int = 1) -> list[Entry]:
        by_root = {entry.rule.root: entry for entry in entries}
        roots = best_of(self.heats, list(by_root), len(entries) * self.steps / 30, keep)
        return [by_root[root] for root in roots]

    def _shrink(self) -> None:
        """Ever smaller versions of the best rule, until two in a row fall short of it."""
        self.run.begin("Taking terms out")
        ledger, best = self.ledger, self._best()
        ledger.validate([best], self.checks.episodes)
        root, failures = best.root, 0
        while failures < 2 and terms(root):
            root = self._smaller(root)
            entry = self.checks.entry(root)
            if not ledger.holds(entry, best.returns):
                climber = Climber(self.run, entry.root, entry.states, reach=0.7, progress=0.6)
                climber.climb(0.4 * self.steps)
                entry = max(entry, self.checks.entry(climber.root), key=lambda e: e.mean)
            failures = 0 if ledger.holds(entry, best.returns) else failures + 1
            # The entry may be an older one that rounds to the same rule, with idle terms.
            root = min(entry.root, root, key=terms)

    def _smaller(self, root: Node) -> Node:
        """Of the smaller trees that imitate this one well, the one with the best return."""
        lessons, size = self.checks.lessons(root), terms(root)
        options = smaller(SoftTree.softened(root, lessons), max(1, size // 10))[:8]
        roots = [tree for option in options for tree in (option.root, option.fitted(5).root)]
        roots = [next(pruned(tree, lessons, size - 1)) for tree in roots]
        return best_of(self.heats, list(dict.fromkeys(roots)), self.steps / 5)[0]


def _outlook(entry: Entry, gain: float = 0.0) -> float:
    """A few failures weigh on the mean and make it noisy, though edits can often mend them."""
    return (1 - _PROMISE) * (entry.mean + gain) + _PROMISE * float(promise(entry.returns[None])[0])


def _is_linear(root: Node) -> bool:
    """Whether it is one leaf, or one test between two actions."""
    return (not isinstance(root, Branch) or len(list(forms(root))) == 1) and terms(root) > 0
