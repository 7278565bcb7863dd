"""Whether agent and rule act for the same reasons: what each uses, and what is informative."""

from collections.abc import Callable

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...engine.core.arrays import Array
from ...engine.insight.importance import informative_for_rule, overlap, used_by_agent, used_by_rule
from ..model.follower import Follower
from ..model.workspace import Workspace
from ..plots.importance import ImportancePlot
from ..plots.plot import policy_colours
from ..theme import theme
from ..widgets.containers import Card, column, equal_row
from ..widgets.deferred import Deferred
from ..widgets.labels import Label
from ..widgets.legend import Legend

_MOST_BARS = 12
_MEANINGS = {
    "Used": "Changing the feature alone changes the action. One that is never read gets nothing.",
    "Informative": "Knowing the feature helps to predict the action, even if it only moves with "
    "one that is read.",
}
_PARTS = {
    "agent used": "What the agent uses",
    "agent informative": "",
    "rule used": "",
    "rule informative": "What is informative for the rule",
}
"""The four sets of shares, and how the status bar calls the slow ones."""


class ImportancePanel(QWidget):
    """Nothing is computed until it is looked at."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._selection = session, selection = workspace.session, workspace.selection
        self.used, self.informative = plots = [
            ImportancePlot(f"{title} features") for title in _MEANINGS
        ]
        self._cards = [
            Card(title, plot, Label(meaning, "muted", wrap=True))
            for (title, meaning), plot in zip(_MEANINGS.items(), plots, strict=True)
        ]
        self._legend, self.note = Legend(), Label(role="muted", wrap=True)
        self.setLayout(column(equal_row(*self._cards), self._legend, self.note))
        self._problem = ""
        self._asked: dict[str, object] = {}
        self._found: dict[str, tuple[object, Array]] = {}
        self._followers = {
            part: Follower(workspace, f"importance: {part}", self._take, self._fail, label)
            for part, label in _PARTS.items()
        }
        self._update = Deferred(self, self._compute)
        for signal in (
            session.loaded_changed,
            session.analysis_changed,
            session.rule_changed,
            selection.changed,
        ):
            signal.connect(self._update.request)
        self._redraw = Deferred(self, self._refresh)
        for signal in (theme().changed, workspace.tasks.changed):
            signal.connect(self._redraw.request)

    def showEvent(self, event: QShowEvent) -> None:
        # What was cancelled, or failed, gets another try.
        self._asked = {part: source for part, (source, _) in self._found.items()}
        self._update.request()

    def _compute(self) -> None:
        session = self._session
        loaded, rule = session.loaded, session.rule
        if loaded is None or session.analysis is None:
            self._asked, self._found = {}, {}
        elif self.isVisible():
            explanation, self._problem = session.analysis.explanation, ""
            states, output = explanation.states, self._selection.output
            own = explanation.only(self._selection.span)
            self._ask("agent informative", lambda: own.importance)
            if session.unconfirmed_code:
                self._problem = "What the agent uses is unknown until its code is allowed to run."
            else:
                self._ask("agent used", used_by_agent, loaded.agent, output, states)
            if rule:
                self._ask("rule used", used_by_rule, rule, output, states)
                self._ask("rule informative", informative_for_rule, rule, output, states)
        self._refresh()

    def _source(self, part: str) -> object:
        """What a set of shares depends on."""
        rule = self._session.rule if part.startswith("rule") else None
        return self._session.explanation, self._selection.output, rule and rule.shape

    def _ask(self, part: str, compute: Callable[..., Array], *arguments: object) -> None:
        if self._asked.get(part) != (source := self._source(part)):
            self._asked[part] = source
            self._followers[part].request(lambda: (part, source, compute(*arguments)))

    def _take(self, result: tuple[str, object, Array]) -> None:
        part, source, shares = result
        self._found[part] = (source, shares)
        self._refresh()

    def _fail(self, problem: str) -> None:
        self._problem = problem
        self._refresh()

    def _shares(self, part: str) -> Array | None:
        """None unless they belong to the present explanation, output and rule."""
        source, shares = self._found.get(part, (None, None))
        return shares if source == self._source(part) else None

    def _refresh(self) -> None:
        task, plots = self._session.task, (self.used, self.informative)
        pairs = [
            (self._shares(f"agent {sense}"), self._shares(f"rule {sense}"))
            for sense in ("used", "informative")
        ]
        busy = any(follower.busy for follower in self._followers.values())
        for card, (agent, rule) in zip(self._cards, pairs, strict=True):
            if agent is None or rule is None:
                card.remark.setText("computing…" if busy else "")
            else:
                card.remark.setText(*_likeness(agent, rule))
        known = [shares for pair in pairs for shares in pair if shares is not None]
        if task is None or not known:
            busy = busy or self._session.run is not None
            for plot in plots:
                plot.say("Computing…" if busy else "Extract a rule to compare it with the agent.")
            self._legend.setText("")
            self.note.say("")
            return
        shown = np.argsort(-np.sum(known, axis=0), kind="stable")[:_MOST_BARS].tolist()
        for plot, pair in zip(plots, pairs, strict=True):
            plot.show_shares(task.feature_names, shown, *pair)
        agent_colour, rule_colour = policy_colours()
        self._legend.set_keys([("■", agent_colour, "agent"), ("■", rule_colour, "rule")])
        count = len(task.features)
        cut = f"The top {len(shown)} of {count} features. Saving as CSV gives them all."
        self.note.say(self._problem or (cut if count > len(shown) else ""))


def _likeness(agent: Array, rule: Array) -> tuple[str, str]:
    if not rule.any():
        return "the rule's action never varies", ""
    return (
        f"{overlap(agent, rule):.0%} in common",
        "How much of the agent's importance and the rule's goes to the same features, on the "
        "states that the agent visits.",
    )
