"""What the agent and the rule make of the selected, shown or playing state."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from ...engine.agents.agent import Agent
from ...engine.core.arrays import Array
from ...engine.core.errors import ShaplineError
from ...engine.insight.flips import Flip, Ruler, smallest_flips
from ...engine.rollouts.playback import Track
from ...engine.rules.model import Rule
from ...engine.shapley.estimate import on_manifold
from ...engine.shapley.explanation import Explanation
from ..log_wording import moment
from .follower import Follower
from .workspace import Workspace

_FEW_FEATURES = 8
_BLOCKS = (1024, 64)  # How many steps of an episode are explained at once: with few features, many.
_STATES_FOR_SCALES = 4000


@dataclass(frozen=True, eq=False)
class Focus:
    """``rows`` of ``block`` (b, n), which are states that get their Shapley values together.

    In playback it is a ``step`` of a ``track``, which also says what came before.
    """

    caption: str
    block: Array
    rows: Array
    track: Track | None = None
    step: int = 0

    @property
    def states(self) -> Array:
        return np.asarray(self.block[self.rows])


@dataclass(frozen=True, eq=False)
class Reading:
    """What is quick to find out about m states. ``problem`` says why the agent's part is missing.

    output: the index of the output that was on show. explained: the agent's, for all, (m, k).
    q_values: (k,), for one state of an agent that is not stochastic. actions: the rule's, (m, o).
    flips: for one state, the smallest change and the smallest of one feature.
    ``rule`` is the wide rule, which has ``rule_states``. It ``forgets`` if those are first steps.
    """

    focus: Focus
    rule: Rule | None
    output: int
    explained: Array | None = None
    q_values: Array | None = None
    problem: str = ""
    actions: Array | None = None
    flips: tuple[Flip | None, Flip | None] = (None, None)
    rule_states: Array | None = None
    forgets: bool = False


class Inspector(QObject):
    """``side`` is the episode that is followed while nothing is selected: 0 for the agent's."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.reading: Reading | None = None
        self.side, self.problem = 0, ""
        self._asked: tuple[Explanation, Array] | None = None
        self._explained: tuple[Explanation, Explanation] | None = None
        self._reader = Follower(workspace, "inspector", self._take_reading)
        self._explainer = Follower(workspace, "contributions", self._take_values, self._fail)
        workspace.session.agent_changed.connect(self._clear)

    @property
    def contributions(self) -> Array | None:
        """The mean Shapley values of the reading's states, (n, k), once they are known."""
        known = self._values_for(self.reading.focus.block) if self.reading else None
        return (
            known.values[self.reading.focus.rows].mean(axis=0) if self.reading and known else None
        )

    def update(self) -> None:
        session, focus = self._workspace.session, self._focus()
        if session.loaded is None or focus is None:
            self._reader.cancel()
            self._clear()
            return
        agent = None if session.unconfirmed_code else session.loaded.agent
        rule, explanation, output = (
            session.rule,
            session.explanation,
            self._workspace.selection.output,
        )
        self._reader.request(lambda: _read(focus, agent, rule, explanation, output))
        if agent and explanation and not session.run:
            self._explain(focus.block, agent, explanation)

    def _focus(self) -> Focus | None:
        workspace = self._workspace
        selection, explanation = workspace.selection, workspace.session.explanation
        if selection.shown:
            return Focus(selection.shown[1], selection.shown[0][None], np.zeros(1, int))
        if explanation and len(rows := selection.rows):
            caption = f"State {rows[0] + 1:,}" if len(rows) == 1 else f"{len(rows):,} states"
            return Focus(caption, explanation.states, rows)
        if (track := workspace.player.track(self.side)) is None:
            return None
        step = min(workspace.player.step, track.length)
        size = _BLOCKS[track.states.shape[1] > _FEW_FEATURES]
        start = step - step % size
        block = track.states[start : start + size]
        log = workspace.session.log
        caption = moment(log.log, workspace.player.row).capitalize() if log else f"Step {step:,}"
        return Focus(caption, block, np.array([step - start]), track, step)

    def _values_for(self, block: Array) -> Explanation | None:
        explanation = self._workspace.session.explanation
        if explanation and block is explanation.states:
            return explanation
        background, known = self._explained or (None, None)
        fits = known and background is explanation and np.array_equal(known.states, block)
        return known if fits else None

    def _explain(self, block: Array, agent: Agent, explanation: Explanation) -> None:
        asked = self._asked
        if block is explanation.states or (
            asked and asked[0] is explanation and np.array_equal(asked[1], block)
        ):
            return
        self._asked, self.problem = (explanation, block), ""
        values = partial(on_manifold, agent.explained, categories=agent.task.unordered)
        self._explainer.request(lambda: (explanation, values(block, explanation.states)))

    def _take_reading(self, reading: Reading) -> None:
        self.reading = reading
        self.changed.emit()

    def _take_values(self, explained: tuple[Explanation, Explanation]) -> None:
        self._explained = explained
        self.changed.emit()

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self.changed.emit()

    def _clear(self) -> None:
        self.reading = self._asked = self._explained = None
        self.changed.emit()


def _read(
    focus: Focus, agent: Agent | None, rule: Rule | None, known: Explanation | None, output: int
) -> Reading:
    states, reading = focus.states, Reading(focus, rule, output)
    if known and focus.block is known.states:
        reading = replace(reading, explained=known.output[focus.rows])
    elif agent is None:
        reading = replace(reading, problem="The agent's code has not been allowed to run.")
    if agent and len(states) == 1:
        try:
            scores = None if agent.stochastic else agent.scores(states)[0]
            reading = replace(reading, explained=agent.explained(states), q_values=scores)
        except ShaplineError as error:
            reading = replace(reading, problem=str(error))
    visited = known.states[:_STATES_FOR_SCALES] if known and len(known.states) else None
    if rule and rule.cells:
        if focus.track:
            visited = focus.track.seen_by(rule)
            states = visited[focus.step][None]
        else:
            states, visited = rule.wide.at_start(states), None
        rule = rule.wide.rule
        reading = replace(reading, rule=rule, forgets=not focus.track)
    if rule:
        reading = replace(reading, actions=rule.act(states), rule_states=states)
    if rule and len(states) == 1 and not rule.trips(states)[0]:
        flips = smallest_flips(rule, output, states[0], Ruler.of(rule.task, visited))
        reading = replace(reading, flips=flips)
    return reading
