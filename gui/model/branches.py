"""The rule in words: its sentences, the work that each branch does, and the one that acts now."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from ...engine.agents.agent import LoadedAgent
from ...engine.core.arrays import Array
from ...engine.core.errors import ShaplineError
from ...engine.core.job import Job
from ...engine.insight.branches import BranchUse, branch_uses, moments_for
from ...engine.rules.model import Rule, leaf_numbers
from ...engine.rules.sentences import Sentence, sentences
from ...engine.rules.units import column_units
from ...engine.shapley.explanation import Explanation
from .player import Player
from .scorer import Scorer
from .session import Session
from .tasks import Tasks

Place = tuple[int, int]
"""An index of `Rule.roots`, and of a leaf under it."""


@dataclass(frozen=True, eq=False)
class Account:
    """``uses`` are counted on ``steps`` of the agent's states. ``units`` are the quantities'."""

    rule: Rule
    sentences: tuple[Sentence, ...]
    units: tuple[str, ...]
    uses: dict[Place, BranchUse]
    steps: int


class Branches(QObject):
    """``account`` is worked out in the background, so for a moment it may be an earlier rule's.

    ``live`` has the leaves that the rule reaches at this step of playback, and ``values`` its
    quantities there. Both are empty until playback has begun.
    """

    changed = Signal()
    live_changed = Signal()

    def __init__(
        self, session: Session, drawn: Session, player: Player, scorer: Scorer, tasks: Tasks
    ) -> None:
        super().__init__()
        self._drawn = drawn
        self.account: Account | None = None
        self.live: tuple[Place, ...] = ()
        self.values: tuple[float, ...] = ()
        self._session, self._player, self._tasks = session, player, tasks
        self._scorer, self._played = scorer, set[Place]()
        self._rows: Array | None = None
        self._actions: tuple[Explanation, Array] | None = None
        session.agent_changed.connect(lambda: self._set_account(None))
        for signal in (session.loaded_changed, session.rule_changed, drawn.analysis_changed):
            signal.connect(self._count)
        scorer.changed.connect(
            lambda: self._count() if session.rule and session.rule.cells else None
        )
        player.recording_changed.connect(lambda: self._set_account(self.account))
        for signal in (player.step_changed, player.controls_changed):
            signal.connect(self._follow_playback)

    def never_fires(self, place: Place) -> bool:
        """Neither in the agent's states nor in the rule's own episode, where it may stray."""
        use = self.account.uses.get(place) if self.account else None
        return bool(use and use.never_fires and place not in self._played)

    def _count(self) -> None:
        session = self._session
        rule, loaded, analysis = session.rule, session.loaded, self._drawn.analysis
        explanation = self._drawn.explanation
        if self._drawn.rule is None:  # The log is still being explained for this rule.
            analysis = explanation = None
        if not (rule and loaded):
            self._tasks.cancel("branches")
            self._set_account(None)
            return

        scores = None if self._scorer.stale else self._scorer.scores

        def work(job: Job) -> Account:
            uses: tuple[BranchUse, ...] = ()
            if moments := moments_for(rule, analysis, scores.card if scores else None):
                uses = branch_uses(rule, moments.states, moments.actions)
            elif explanation and not rule.cells:
                uses = branch_uses(rule, explanation.states, self._actions_of(loaded, explanation))
            return Account(
                rule,
                sentences(rule),
                column_units(rule)[len(rule.task.features) :],
                {(use.sentence.root, use.sentence.leaf or 0): use for use in uses},
                sum(use.steps for use in uses) // len(rule.trees),
            )

        self._tasks.start("branches", work, self._set_account)

    def _actions_of(self, loaded: LoadedAgent, explanation: Explanation) -> Array | None:
        known = self._actions
        if not (known and known[0] is explanation):
            try:
                known = self._actions = explanation, loaded.agent.act(explanation.states)
            except ShaplineError:  # Scoring meets the same fault, and names it.
                return None
        return known[1]

    def _set_account(self, account: Account | None) -> None:
        self.account, track = account, self._player.track(1)
        self._played, self._rows = set(), None
        if (
            account
            and track
            and (self._session.log or track.states.shape[1] == len(account.rule.task.features))
        ):
            wide = account.rule.wide.rule
            self._rows = wide.columns(track.seen_by(account.rule)[: track.length])
            self._played = set(_reached(wide, self._rows))
        self._follow_playback()
        self.changed.emit()

    def _follow_playback(self) -> None:
        player, before = self._player, (self.live, self.values)
        self.live, self.values = (), ()
        is_live = (player.playing or player.step) and player.live_state is not None
        if is_live and self.account and self._rows is not None and player.step < len(self._rows):
            wide, rows = self.account.rule.wide.rule, self._rows[player.step][None]
            self.live = tuple(_reached(wide, rows))
            self.values = tuple(rows[0, len(wide.task.features) :].tolist())
        if (self.live, self.values) != before:
            self.live_changed.emit()


def _reached(rule: Rule, rows: Array) -> list[Place]:
    by_root = [leaf_numbers(quantity.root, rows) for quantity in rule.quantities]
    by_root += [rule.leaves_reached(tree.outputs[0], rows) for tree in rule.trees]
    return [(root, x) for root, found in enumerate(by_root) for x in set(found.tolist()) if x >= 0]
