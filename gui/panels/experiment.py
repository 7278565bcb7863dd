"""The paper's experiment: its figures and tables for each task, and whether its claim holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from ...engine.rules.text import format_test
from ...engine.trials.experiment import ALGORITHMS, TASKS, Replicate, boundaries
from ..commands import Commands
from ..model.workspace import Workspace
from ..plots.marks import BOUNDARY, action_mark
from ..plots.replicate import ReplicatePlot
from ..plots.returns import Returns, ReturnsPlot, returns_keys
from ..theme import theme
from ..widgets.containers import MARGIN, Card, column, row
from ..widgets.controls import CommandButton
from ..widgets.figure_table import Column, FigureTable
from ..widgets.labels import Label
from ..widgets.legend import Legend
from ..wording import counted, number, percent

_INTRODUCTION = (
    "Li, Siddique and Cao (2025) turn DQN, PPO and A2C agents on CartPole and MountainCar into "
    "linear rules, and report that the rules' returns vary less. This runs their steps, with "
    "nothing added, on the six bundled agents. Your open agent and its results stay as they are."
)
_SCORES = (
    Column("Agent", "The algorithm that trained it"),
    Column("Its mean", "The agent's mean return", number),
    Column("Its SD", "The standard deviation of the agent's return", number),
    Column("Rule's mean", "The rule's mean return", number),
    Column("Rule's SD", "The standard deviation of the rule's return", number),
    Column("Agrees", "How often the rule takes the agent's action", percent),
    Column("Rule's spread is", "By the 95% bootstrap interval of the difference in SD"),
)
_BOUNDARIES = (
    Column("Agent", "The algorithm that trained it"),
    Column("Boundary", "In the environment's own units. s0, s1, … are its features, in order"),
    Column("If so", "The actions that remain where the inequality holds"),
    Column("If not", "The actions that remain where it does not"),
)


class TaskReport(QWidget):
    """One task's figures, with an algorithm to each column, and its tables."""

    def __init__(self, task: str) -> None:
        super().__init__()
        self.task = task
        self._shown: tuple[object, ...] = ()
        self.plots: dict[str, list[ReplicatePlot]] = {}
        line, grid = self.fontMetrics().height(), QGridLayout()
        for place, algorithm in enumerate(ALGORITHMS):
            title = f"{task} {algorithm.upper()}"
            self.plots[algorithm] = [
                ReplicatePlot(f"{title} Shapley clusters", shapley=True),
                ReplicatePlot(f"{title} boundary", shapley=False),
            ]
            grid.addWidget(
                Label(algorithm.upper(), "muted"), 0, place, Qt.AlignmentFlag.AlignCenter
            )
            grid.setColumnStretch(place, 1)
            for level, plot in enumerate(self.plots[algorithm], 1):
                plot.setFixedHeight(13 * line)
                grid.addWidget(plot, level, place)
        self.returns = ReturnsPlot(f"{task} returns")
        self.returns.setFixedHeight(15 * line)
        self.boundaries = FigureTable(f"{task} boundaries", _BOUNDARIES, wide=1, most_rows=12)
        self.scores = FigureTable(f"{task} scores", _SCORES, wide=len(_SCORES) - 1)
        self._actions, self._keys = Legend(), Legend()
        self._caption = Label(role="muted", wrap=True)
        figures = Card(
            f"{task}: clusters and boundaries", grid, self._actions, self._caption, self.boundaries
        )
        self._returns_card = Card(f"{task}: returns", self.returns, self._keys, self.scores)
        self.setLayout(column(figures, self._returns_card))

    def present(self, replicates: Sequence[Replicate]) -> None:
        self.setVisible(bool(replicates))
        shown, self._shown = self._shown, (theme().colours, *replicates)
        if not replicates or shown == self._shown:
            return
        task = replicates[0].extraction.rule.task
        importance = replicates[0].extraction.analysis.explanation.importance
        across, up = sorted(np.argsort(importance)[-2:].tolist())
        done = {each.algorithm: each for each in replicates}
        for algorithm, plots in self.plots.items():
            for plot in plots:
                if algorithm not in done:
                    plot.say("Not run yet")
                elif done[algorithm] not in shown or theme().colours not in shown:
                    plot.present(done[algorithm].extraction, (across, up))
        marks = [(action_mark(i), name) for i, name in enumerate(task.score_names)]
        keys = [(mark.glyph, mark.colour, name) for mark, name in marks]
        self._actions.set_keys([*keys, ("○", BOUNDARY, "boundary points")])
        aliases = [f"s{index}" for index in range(len(task.features))]
        meanings = zip(aliases, task.feature_names, strict=True)
        held = ", with other features at their medians" * (len(aliases) > 2)
        self._caption.setText(
            f"Above, Shapley values for {task.score_names[-1]}. Below, states and the "
            f"rule's boundary{held}. {', '.join(' is '.join(pair) for pair in meanings)}."
        )
        self.boundaries.present([row for each in replicates for row in _boundaries(each, aliases)])
        self._present_scores(replicates)

    def _present_scores(self, replicates: Sequence[Replicate]) -> None:
        returns, scores = [], []
        for each in replicates:
            name, card = each.algorithm.upper(), each.extraction.agent_scorecard
            returns += [
                Returns(name, False, card.agent),
                Returns(f"{name}'s rule", True, card.rule),
            ]
            figures = card.agent.mean, card.agent.std, card.rule.mean, card.rule.std
            scores.append((name, *figures, card.agreement, each.spread))
        self.returns.present(returns)
        self.scores.present(scores)
        self._keys.set_keys(returns_keys())
        self._returns_card.remark.setText(counted(len(returns[0].score.seeds), "episode"))


class ExperimentPanel(QScrollArea):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("The paper's experiment")
        self._experiment = workspace.experiment
        self.claim = Label(wrap=True)
        self.claim.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.reports: list[TaskReport] = []
        start = row(Label(_INTRODUCTION, "muted", wrap=True), CommandButton(commands.experiment))
        start.setStretch(0, 1)
        self._column = column(start, self.claim, None, margin=MARGIN - 2)
        page = QWidget()
        page.setLayout(self._column)
        self.setWidget(page)
        for signal in (self._experiment.changed, workspace.tasks.changed, theme().changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        experiment = self._experiment
        count = f"{len(experiment.replicates)} of {len(TASKS) * len(ALGORITHMS)} agents"
        if experiment.claim:
            holds, account = experiment.claim
            self.claim.say(account, "good" if holds else "warning")
        elif experiment.running:
            self.claim.say(f"Running: {count} done.", "plain")
        else:
            self.claim.say(f"It ended after {count}." if experiment.replicates else "", "plain")
        # Built only when there is something to show, since fourteen plots would slow the start.
        for task in dict.fromkeys(each.task for each in experiment.replicates):
            if all(report.task != task for report in self.reports):
                self.reports.append(TaskReport(task))
                self._column.insertWidget(self._column.count() - 1, self.reports[-1])
        for report in self.reports:
            report.present([each for each in experiment.replicates if each.task == report.task])


def _boundaries(replicate: Replicate, aliases: Sequence[str]) -> list[tuple[str, ...]]:
    name, rule = replicate.algorithm.upper(), replicate.extraction.rule

    features = (
        replace(f, name=alias) for f, alias in zip(rule.task.features, aliases, strict=True)
    )
    numbered = replace(rule, task=replace(rule.task, features=tuple(features)))

    def named(actions: Sequence[int]) -> str:
        return ", ".join(rule.task.score_names[action] for action in actions)

    rows: list[tuple[str, ...]] = [
        (name, format_test(test, numbered), named(then), named(otherwise))
        for test, then, otherwise in boundaries(rule)
    ]
    return rows or [(name, "None: the rule has no test", "", "")]
