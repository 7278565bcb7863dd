"""Why this action: the agent's preferences and Shapley values, and the rule's branch and margin."""

from html import escape

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QTabWidget, QWidget

from ...engine.core.arrays import Array
from ...engine.insight.maps import disagree
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount
from ...engine.tasks.task import Task
from ..log_wording import outside_note
from ..model.inspector import Inspector, Reading
from ..model.workspace import Workspace
from ..plots.linked import HOW_TO_SELECT
from ..plots.marks import action_mark, output_range
from ..theme import theme
from ..widgets.bars import Bar, Bars
from ..widgets.containers import Sidebar, column, row
from ..widgets.controls import Choice, link_button
from ..widgets.deferred import Deferred
from ..widgets.labels import ElidedLabel, Label, plain_tip
from ..wording import number, percent, significant
from .reasons import action_text, branch_lines, flip_text, summary

_FEW_ROWS = 10
_PLAYING_MS = 80


class SidePages(QTabWidget):
    """The set-up and the inspector in one place. Selecting a state brings the inspector forward."""

    def __init__(self, set_up: QWidget, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.tabBar().setAccessibleName("Set-up or inspector")
        self.addTab(set_up, "Set-up")
        self.addTab(Sidebar(InspectorPanel(workspace), None, width=38), "Inspector")
        self.setTabToolTip(0, "The agent, the method and the results")
        self.setTabToolTip(1, "Why the agent and the rule act as they do in one state")
        workspace.selection.inspection_requested.connect(self._inspect)
        workspace.session.agent_changed.connect(self._set_up)

    def _inspect(self) -> None:
        self.setCurrentIndex(1)
        if isinstance(dock := self.parentWidget(), QDockWidget):
            dock.show()

    def _set_up(self) -> None:
        self.setCurrentIndex(0)


class _Section(QWidget):
    def __init__(self, title: str, tip: str, *parts: QWidget) -> None:
        super().__init__()
        self.heading, self.remark = Label(title, "heading"), ElidedLabel()
        self.heading.setToolTip(plain_tip(tip))
        self.setLayout(column(row(self.heading, self.remark), *parts, gap=4))


class InspectorPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.model = Inspector(workspace)
        session, selection, player = workspace.session, workspace.selection, workspace.player
        self.caption, self._hint = Label(role="heading", wrap=True), Label("", "muted", wrap=True)
        self.outside = Label(role="warning", wrap=True)
        self.episode = Choice("Episode followed", 11)
        self.episode.setToolTip("Whose playing state is inspected while none is selected")
        self._release = link_button("Follow playback")
        self._release.setToolTip("Clear the selection, and inspect the state that is playing")
        self._all = link_button("Show all")
        self._all.setCheckable(True)
        self._all.setToolTip("List every feature, or only the most important")
        self.preferences, self.features = Bars("The agent's preferences"), Bars("Features")
        self.note, self.flip = Label("", "muted", wrap=True), Label(wrap=True)
        self.branch = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.branch.setMinimumWidth(1)
        self.agent = _Section("Agent", "What the agent prefers here", self.preferences)
        self.values = _Section(
            "Features",
            "Each feature's value, and its Shapley value φ: how far knowing it moves the agent's "
            "expected output from the average.",
            self.features,
            self._all,
            self.note,
        )
        self.rule = _Section("Rule", "The tests on the way to the branch that fires", self.branch)
        self.margin = _Section(
            "Smallest flip",
            "The nearest state in which the rule acts otherwise, and the nearest that differs in "
            "one feature. Distance is in standard deviations (σ) of the visited states.",
            self.flip,
        )
        header = row(self.caption, self.episode, self._release)
        header.setStretchFactor(self.caption, 1)
        self._sections = self.agent, self.values, self.rule, self.margin
        self.setLayout(column(header, self.outside, *self._sections, self._hint, gap=14))

        self._update, self._keep_up = (
            Deferred(self, self._ask),
            Deferred(self, self._ask, _PLAYING_MS),
        )
        for signal in (
            session.loaded_changed,
            session.analysis_changed,
            session.rule_changed,
            selection.changed,
            selection.states_changed,
            player.recording_changed,
            self.episode.activated,
        ):
            signal.connect(self._update.request)
        player.step_changed.connect(self._follow_step)
        self._release.clicked.connect(lambda: selection.select(()))
        for signal in (self.model.changed, self._all.toggled, theme().changed):
            signal.connect(self._refresh)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._update.request()

    @property
    def _following(self) -> bool:
        selection = self._workspace.selection
        return selection.shown is None and not len(selection.rows)

    def _follow_step(self) -> None:
        if self._following and self.isVisible():
            self._keep_up.request()

    def _ask(self) -> None:
        if self.isVisible():
            self.model.side = self.episode.currentData()
            self.model.update()

    def _refresh(self) -> None:
        reading, task = self.model.reading, self._workspace.session.task
        reference = self._workspace.session.reference
        episodes = [(reference.reword("Agent's episode"), 0), ("Rule's episode", 1)]
        self.episode.offer(episodes, self.episode.currentData() or 0)
        self.agent.heading.setText(reference.label)
        has_episodes = self._workspace.player.recording and not self._workspace.session.log
        self.episode.setVisible(bool(self._following and has_episodes))
        self._release.setVisible(not self._following)
        caption = reading.focus.caption if reading else "No state yet"
        caption += " · as a first step" * bool(reading and reading.forgets)
        if reading and task and len(task.outputs) > 1:
            caption += f" · {task.output_names[reading.output]}"
        self.caption.setText(caption)
        log = self._workspace.session.log
        self.outside.say(outside_note(log, reading.focus.states) if log and reading else "")
        explained = self._workspace.session.explanation is not None
        waiting = "" if reading else "Open an agent and extract a rule to inspect its states."
        self._hint.say((HOW_TO_SELECT if explained else waiting) if self._following else "")
        if reading is None or task is None:
            for section in self._sections:
                section.hide()
            return
        self._show_agent(reading, task)
        self._show_features(reading, task)
        self._show_rule(reading, task)

    def _show_agent(self, reading: Reading, task: Task) -> None:
        self.agent.setVisible(reading.explained is not None)
        if reading.explained is None:
            return
        output, span = task.outputs[reading.output], task.score_spans[reading.output]
        mean, many = reading.explained[:, span].mean(axis=0), len(reading.explained) > 1
        if isinstance(output, Amount):
            self.agent.remark.setText("mean action" if many else "action")
            ends = output_range(output, self._seen(reading, task)[:, reading.output])
            length = float(np.interp(mean[0], ends, (-1, 1)))
            bar = Bar(output.label, (significant(mean[0]),), length, theme().colours.text)
            self.preferences.set_bars([bar], centred=True)
            return
        lengths, figures, kind = mean, list(map(percent, mean)), "mean" if many else "probabilities"
        if reading.q_values is not None:
            lengths, kind = _above_worst(reading.q_values[span]), "scores"
            figures = [significant(score, 4) for score in reading.q_values[span]]
        self.agent.remark.setText(f"{output.text(mean.argmax())} · {kind}")
        shown = np.sort(np.argsort(-lengths, kind="stable")[:_FEW_ROWS]).tolist()
        self.preferences.set_bars(
            [
                Bar(output.text(i), (figures[i],), lengths[i], action_mark(span.start + i).colour)
                for i in shown
            ]
        )

    def _show_features(self, reading: Reading, task: Task) -> None:
        selection, contributions = self._workspace.selection, self.model.contributions
        output, span = task.outputs[reading.output], task.score_spans[reading.output]
        values, score = list(map(_typical, task.features, reading.focus.states.T)), span.start
        if reading.explained is not None:
            score += int(reading.explained[:, span].mean(axis=0).argmax())
        many = len(values) > _FEW_ROWS
        shown = selection.ranking if many else range(len(values))
        phi = np.zeros(len(values)) if contributions is None else contributions[:, score]
        if many and not self._all.isChecked():
            largest = sorted(shown, key=lambda feature: -abs(phi[feature]))[:_FEW_ROWS]
            shown = tuple(feature for feature in shown if feature in largest)
        colours, longest = theme().colours, np.abs(phi).max() or 1
        towards = colours.accent if isinstance(output, Amount) else action_mark(score).colour
        decimals = 2 if longest < 10 else 0
        bars = [
            Bar(
                task.feature_names[i],
                (
                    values[i],
                    "" if contributions is None else number(phi[i], decimals, signed=True),
                ),
                phi[i] / longest,
                towards if phi[i] > 0 else colours.faint,
            )
            for i in shown
        ]
        self.values.show()
        words = [word for i in shown for word in task.features[i].values]
        self.features.set_bars(bars, centred=True, words=words)
        value = "value" if len(reading.focus.rows) == 1 else "mean"
        self.values.remark.setText(f"{value}, φ for {output.score_names[score - span.start]}")
        self._all.setVisible(many)
        self._all.setText("Show fewer" if self._all.isChecked() else f"Show all {len(values)}")
        self.note.say(reading.problem or (self._why_no_values() if contributions is None else ""))

    def _why_no_values(self) -> str:
        session = self._workspace.session
        if session.run or session.explanation is None:
            return "Shapley values follow an extraction."
        return self.model.problem or "Computing Shapley values…"

    def _show_rule(self, reading: Reading, task: Task) -> None:
        rule, actions, states = reading.rule, reading.actions, reading.rule_states
        self.rule.setVisible(rule is not None)
        self.margin.setVisible(rule is not None and len(reading.focus.rows) == 1)
        if rule is None or actions is None or states is None:
            return
        output, values = task.outputs[reading.output], actions[:, reading.output]
        differ = np.zeros(len(states), bool)
        if reading.explained is not None:
            agent, seen = task.decide(reading.explained), self._seen(reading, task)
            differ = disagree(task, agent, actions, seen)[:, reading.output]
        other = self._workspace.session.reference.name
        if len(states) > 1:
            self.rule.remark.setText("")
            self.branch.setText(escape(summary(output, values, differ, other)))
            return
        remark = action_text(output, values[0])
        self.rule.remark.setText(f"{remark} · unlike {other}" if differ[0] else remark)
        colours = theme().colours
        tints = {"yes": colours.good, "no": colours.bad}
        lines = "".join(
            f'<tr><td style="color:{tints.get(sign, colours.muted)}">{sign}&nbsp;&nbsp;</td>'
            f"<td>{escape(text)}</td></tr>"
            for sign, text in branch_lines(rule, reading.output, states[0])
        )
        self.branch.setText(f"<table>{lines}</table>" if lines else "It has no tests.")
        session, nearest = self._workspace.session, reading.flips[0]
        unit = "σ" if session.explanation else "units"
        distance = f"{significant(round(nearest.distance, 5), 2)} {unit} away" if nearest else ""
        bound = "at most " if nearest and not nearest.exact else ""
        self.margin.remark.setText(bound + distance)
        self.flip.setText(flip_text(rule.task, output, states[0], reading.flips))

    def _seen(self, reading: Reading, task: Task) -> Array:
        """The agent's actions (s, o) that set the range of an amount without bounds."""
        explanation = self._workspace.session.explanation
        known = (reading.explained, explanation.output if explanation else None)
        return task.decide(np.vstack([scores for scores in known if scores is not None]))


def _typical(feature: Feature, values: Array) -> str:
    """The mean of a number's values (m,), or the commonest of a category's."""
    if not feature.is_category:
        return significant(values.mean())
    seen, counts = np.unique(values, return_counts=True)
    return feature.text(seen[counts.argmax()])


def _above_worst(scores: Array) -> Array:
    """Bar lengths for scores that have no zero of their own: the worst is short, the best full."""
    finite = scores[np.isfinite(scores)]
    if not len(finite) or not np.ptp(finite):
        return np.isfinite(scores).astype(float)
    return np.asarray(np.interp(scores, (finite.min(), finite.max()), (0.08, 1), left=0))
