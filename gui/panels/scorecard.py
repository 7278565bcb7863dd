"""Agent and rule on the same episodes, and the verdict."""

import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsOpacityEffect, QGridLayout, QWidget

from ...engine.methods.results import Form
from ...engine.projects.project import Result
from ...engine.rules.model import Rule
from ...engine.tasks.outputs import Choice
from ...engine.tasks.task import Task
from ..commands import Commands
from ..model.scorer import Scores
from ..model.workspace import Workspace
from ..widgets.containers import column, row
from ..widgets.controls import button, link_button
from ..widgets.labels import ElidedLabel, Label
from ..wording import counted, decimals_for, for_window, likeness, mean_and_spread, number, percent
from .elsewhere import ElsewhereNotice

_TONES = {
    "better": "good",
    "level": "good",
    "unclear": "warning",
    "worse": "warning",
    "far worse": "bad",
}
_ROWS = {
    "Return": "The mean and standard deviation of an episode's total reward",
    "Worst episode": "The lowest return of any episode",
    "Switching": "How often the action changes from one step to the next. For continuous "
    "actions, the mean change as a share of the range.",
    "Acts alike": "Agreement: how often the rule and the agent take the same action, on the states "
    "that the agent visits and on those that the rule visits. For continuous actions, the share of "
    "the agent's variance that the rule explains (R²). With several outputs, it is their mean.",
}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ScorecardPanel(QWidget):
    """``cells`` has the agent's and the rule's label for each row. Stale figures fade."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.episodes = ElidedLabel()
        self.verdict = Label(role="plain", wrap=True)
        self.details = Label(role="muted", wrap=True)
        self.by_output = Label(wrap=True)
        self.remarks = Label(wrap=True)
        self.offer = button("", "", self._accept_offer)
        self._offered: Rule | Form | None = None
        self._reference = Label("Agent", "heading")
        self._headings = {name: Label(name, "muted") for name in _ROWS}
        self.cells = {name: (Label(), Label()) for name in _ROWS}

        self._worst = link_button(commands.watch_worst)

        self._figures = QWidget()
        self._fade = QGraphicsOpacityEffect(self._figures, opacity=0.4)
        self._figures.setGraphicsEffect(self._fade)
        self._figures.setLayout(column(grid := QGridLayout(), self.by_output, self.details, gap=4))
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(3)
        for side, heading in enumerate((self._reference, Label("Rule", "heading")), 1):
            grid.addWidget(heading, 0, side, _RIGHT)
        for line, (name, cells) in enumerate(self.cells.items(), 1):
            for side, label in enumerate((self._headings[name], *cells)):
                grid.addWidget(label, line, side, _RIGHT if side else Qt.AlignmentFlag.AlignLeft)
        self.setLayout(
            column(
                row(self.episodes, self._worst),
                ElsewhereNotice(workspace),
                self.verdict,
                self._figures,
                self.remarks,
                self.offer,
                gap=4,
            )
        )
        for signal in (workspace.scorer.changed, workspace.editor.changed, workspace.tasks.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session, scorer = self._workspace.session, self._workspace.scorer
        result, scores = session.result, scorer.scores
        for part in (self._figures, self._worst, self.episodes):
            part.setVisible(scores is not None)
        # The run's remarks are about the rule that it found.
        found = result.extraction if result and not result.edited else None
        found = None if found and found.elsewhere else found
        self.remarks.say(for_window("\n".join(found.remarks)) if found else "")
        self._offered = _way_out(result) if found and result else None
        if isinstance(self._offered, Rule):
            self.offer.setText("Show that plain rule")
            self.offer.setToolTip("Pick it from this run, as a click in the size plot does")
            self.offer.setVisible(self._offered != session.rule)
        else:
            self.offer.setText(f"Extract in the {self._offered} form")
            self.offer.setToolTip("Run again with the same settings, in that form")
            self.offer.setVisible(bool(self._offered and session.runnable))
        if scores:
            self._present(scores, scores.rule.task)
        notice = self._notice()
        self._fade.setEnabled(bool(notice))
        if notice:
            self.verdict.say(notice, "bad" if scorer.problem else "plain")
        elif scores:
            tone = _TONES[scores.card.standing]
            is_doubtful = tone == "good" and not scores.card.paired
            self.verdict.say(scores.card.verdict, "warning" if is_doubtful else tone)

    def _accept_offer(self) -> None:
        if isinstance(self._offered, Rule):
            self._workspace.session.set_rule(self._offered)
        elif self._offered:
            self._workspace.extractor.extract_in(self._offered)

    def _notice(self) -> str:
        """Why there is no verdict on the rule on screen, if there is none."""
        session, scorer = self._workspace.session, self._workspace.scorer
        if session.result is None:
            return f"{session.reference.label} and rule are scored on the same fresh episodes."
        if scorer.problem:
            return scorer.problem
        if scorer.scores is None:
            return "Scoring this rule…" if scorer.busy else "Not scored here yet."
        if self._workspace.editor.fault:
            return "Stale: the text does not read as a rule."
        if scorer.stale:
            return "Stale: scoring the new rule…" if scorer.busy else "Stale: the rule has changed."
        return ""

    def _present(self, scores: Scores, task: Task) -> None:
        card = scores.card
        seeds = card.rule.seeds
        self._reference.setText(card.reference.label)
        for name, meaning in _ROWS.items():
            for label in (self._headings[name], *self.cells[name]):
                label.setToolTip(f"<p>{card.reference.reword(meaning)}</p>")
        kind, why = (
            ("trial", "kept for edits, so that a rule is never tuned on the report's")
            if scores.trial
            else ("fresh", "which the search never saw")
        )
        tip = f"Seeds {seeds[0]} to {seeds[-1]}, {why}"
        self.episodes.setText(counted(len(seeds), f"{kind} episode"), tip)
        decimals = decimals_for(card.agent.mean, card.agent.std)
        for side, (score, agreement, whose) in enumerate(
            (
                (card.agent, card.agreement, card.reference.name),
                (card.rule, card.agreement_on_rule_states, "the rule"),
            )
        ):
            self.cells["Return"][side].setText(mean_and_spread(score))
            self.cells["Worst episode"][side].setText(number(score.worst, decimals))
            self.cells["Worst episode"][side].setToolTip(f"Seed {score.worst_seed}")
            self.cells["Switching"][side].setText(percent(score.switching))
            alike = self.cells["Acts alike"][side]
            alike.setText(likeness(agreement, card.reference, narrow=True))
            alike.setToolTip(f"Agreement is {percent(agreement)} on the states that {whose} visits")
        if max(card.agreement, card.agreement_on_rule_states) < 0:  # Said once, of the rule.
            self.cells["Acts alike"][0].setText("")

        difference, low, high = (
            number(value, decimals, signed=True) for value in (card.difference, *card.interval)
        )
        reference = card.reference.label.lower()
        gap = f"Rule minus {reference}: {difference} ({card.interval_name} {low} to {high})."
        self.details.say(f"{gap}\n{_meaning_of_agreement(task)}".strip())
        alikes = (likeness(share, card.reference) for share in card.output_agreement)
        shares = zip(task.output_names, alikes, strict=False)
        each = ", ".join(f"{name}\N{NO-BREAK SPACE}{share}" for name, share in shares)
        self.by_output.say(f"By output: {each}" if len(task.outputs) > 1 else "")
        self.by_output.setToolTip(f"Each output's agreement, on {card.reference.possessive} states")


def _way_out(result: Result) -> Rule | Form | None:
    """The rule or the form that a remark names, or scores if plain was asked for and fails."""
    assert result.extraction
    remarks = " ".join(result.extraction.remarks)
    for each in result.extraction.trade_off.candidates:
        size = f"the best plain rule has {each.rule.terms} terms "
        if each.rule.form == "plain" and size in remarks:
            return each.rule
    named = re.findall(r"--form (plain|scores)", remarks)
    fails = result.scorecard and result.scorecard.standing == "far worse"
    if named:
        return "plain" if named[-1] == "plain" else "scores"
    return "scores" if fails and result.extraction.settings.form == "plain" else None


def _meaning_of_agreement(task: Task) -> str:
    choices = [isinstance(output, Choice) for output in task.outputs]
    if all(choices):
        return ""
    return "For a number, acting alike is the share of its variation that the rule follows."
