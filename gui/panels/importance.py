"""Whether agent and rule act for the same reasons: what each uses, and what is informative."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...engine.core.arrays import Array
from ...engine.insight.importance import overlap, used_by_agent, used_by_rule
from ...engine.insight.reasons import FIRST_STEP_SHARES, Reasons, compare_reasons
from ..model.follower import Follower
from ..model.workspace import Workspace
from ..plots.importance import ImportancePlot
from ..plots.plot import policy_colours
from ..theme import theme
from ..widgets.containers import Card, column, equal_row
from ..widgets.deferred import Deferred
from ..widgets.labels import Label, plain_tip
from ..widgets.legend import Legend

_MOST_BARS = 12
_MEANINGS = {
    "Used": "Changing the feature alone changes the action. One that is never read gets nothing.",
    "Informative": "Knowing it helps to predict the action, even if the feature is never read.",
}
_PARTS = {
    "agent used": "What the agent uses",
    "rule used": "",
    "reasons": "Comparing the rule's reasons with the agent's",
}
"""What is computed, and how the status bar calls the slow parts."""
_MOST_REMARKS = 2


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
        self.remarks = Label(wrap=True)
        self.remarks.setAccessibleName("Remarks on the rule's reasons")
        layout = column(cards := equal_row(*self._cards), self._legend, self.remarks, self.note)
        layout.setStretchFactor(cards, 1)
        self.setLayout(layout)
        self._problem = ""
        self._asked: dict[str, object] = {}
        self._found: dict[str, tuple[object, Any]] = {}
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
        loaded, rule, explanation = session.loaded, session.rule, session.explanation
        # While a run still gathers states, the shares would be out of date before they were known.
        if loaded is None or explanation is None or (session.run and not session.analysis):
            self._asked, self._found = {}, {}
        elif self.isVisible():
            states, output, self._problem = explanation.states, self._selection.output, ""
            if session.unconfirmed_code:
                self._problem = "What the agent uses is unknown until its code is allowed to run."
            else:
                self._ask("agent used", used_by_agent, loaded.agent, output, states)
            if rule:
                self._ask("rule used", used_by_rule, rule, output, states)
                name = session.reference.name
                self._ask("reasons", compare_reasons, rule, explanation, None, name)
        self._refresh()

    def _source(self, part: str) -> object:
        """What a part depends on. The reasons cover every output, and their remarks use names."""
        explanation, rule = self._session.explanation, self._session.rule
        if part == "reasons":
            return explanation, rule and (rule.shape, rule.task)
        return explanation, self._selection.output, part == "rule used" and rule and rule.shape

    def _ask(self, part: str, compute: Callable[..., object], *arguments: object) -> None:
        if self._asked.get(part) != (source := self._source(part)):
            self._asked[part] = source
            self._followers[part].request(lambda: (part, source, compute(*arguments)))

    def _take(self, result: tuple[str, object, object]) -> None:
        part, source, found = result
        self._found[part] = (source, found)
        self._refresh()

    def _fail(self, problem: str) -> None:
        self._problem = problem
        self._refresh()

    def _known(self, part: str) -> Any:
        """None unless it belongs to the present explanation, output and rule."""
        source, found = self._found.get(part, (None, None))
        return found if source == self._source(part) else None

    def _informative(self) -> tuple[Array | None, Array | None]:
        """Until the rule's are known, the agent's are those of all the explained states."""
        if reasons := self._known("reasons"):
            return reasons[self._selection.output].agent, reasons[self._selection.output].rule
        explanation = self._session.explanation if self._asked or self._session.analysis else None
        return explanation.only(self._selection.span).importance if explanation else None, None

    def _remark(self) -> None:
        """What the rule ignores in full, and what reaches it indirectly in short."""
        task, known = self._session.task, self._known("reasons")
        if not (task and known):
            self.remarks.say("")
            return
        reasons: Reasons = known[self._selection.output]
        parts = list(reasons.remarks[: min(len(reasons.ignored), _MOST_REMARKS)])
        if more := [task.feature_names[i] for i in reasons.ignored[_MOST_REMARKS:]]:
            parts.append(f"It also ignores {', '.join(more)}.")
        if indirect := [task.feature_names[i] for i in reasons.indirect]:
            parts.append(f"The rule knows of {', '.join(indirect)} only through other features.")
        other = self._session.reference.name
        text = " ".join(parts) or f"The rule reads every feature that {other} leans on."
        text += f" {FIRST_STEP_SHARES}" * (FIRST_STEP_SHARES in reasons.remarks)
        self.remarks.say(text, "warning" if reasons.ignored else "muted")
        self.remarks.setToolTip(plain_tip("\n".join(reasons.remarks)))

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        task, plots = self._session.task, (self.used, self.informative)
        pairs = [(self._known("agent used"), self._known("rule used")), self._informative()]
        self._remark()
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
                plot.say(
                    "Computing…" if busy else "Extract or type a rule to compare it with the agent."
                )
            self._legend.setText("")
            self.note.say("")
            return
        shown = np.argsort(-np.sum(known, axis=0), kind="stable")[:_MOST_BARS].tolist()
        for plot, pair in zip(plots, pairs, strict=True):
            plot.show_shares(task.feature_names, shown, *pair)
        agent_colour, rule_colour = policy_colours()
        first = self._session.reference.label.lower()
        self._legend.set_keys([("■", agent_colour, first), ("■", rule_colour, "rule")])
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
