"""The Compare tab: agents and rules side by side, or else the paper's experiment."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QPushButton, QTabWidget, QWidget

from ...engine.agents.examples import examples
from ...engine.opening.question import Undecided
from ...engine.projects.project import SUFFIX
from ...engine.rules.model import Rule
from ...engine.scores.scorecard import DOES_NOT_REPEAT
from ..commands import Commands
from ..dialogs.activation import ActivationDialog
from ..dialogs.files import agent_filter
from ..dialogs.function import choose_function, choose_output
from ..model.comparison import Row
from ..model.workspace import Workspace
from ..plots.returns import Returns, ReturnsPlot, returns_keys
from ..theme import theme
from ..widgets.containers import MARGIN, Card, column, row
from ..widgets.controls import button
from ..widgets.figure_table import Column, FigureTable
from ..widgets.labels import Label
from ..widgets.lazy import Lazy
from ..widgets.legend import Legend
from ..wording import counted, for_window, likeness, number
from .experiment import ExperimentPanel
from .obstacles import obstacle

_COLUMNS = (
    Column("Name", "The open agent, its rules, and whatever you have added"),
    Column("Terms", "A rule's size", str),
    Column("Mean", "The mean return", number),
    Column("Spread", "The standard deviation of return", number),
    Column("Worst", "The lowest return of any episode", number),
    Column("Gain", "The mean return minus the open agent's", number),
    Column("±", "Half the width of the gain's 95% interval, paired if seeds repeat", number),
    Column("Acts alike", "Agreement with the open agent, on that agent's states", likeness),
)
_UNPAIRED = (
    f"{DOES_NOT_REPEAT}, so the rows' means cannot be compared. Each gain is unpaired, and is over "
    "the agent as it played in turn with that row."
)


class CompareTab(QTabWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self.setObjectName("pages")
        self.tabBar().setAccessibleName("What to compare")
        self.addTab(Lazy(lambda: ComparePanel(workspace, commands)), "Agents and rules")
        self.addTab(Lazy(lambda: ExperimentPanel(workspace, commands)), "The paper's experiment")
        self.setTabToolTip(0, "Returns in the open agent's environment")
        self.setTabToolTip(1, "The published method on two tasks and three algorithms")
        commands.experiment.triggered.connect(lambda: self.setCurrentIndex(1))


class ComparePanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace, self._comparison = workspace, workspace.comparison
        self._files = commands.files
        self.example = QPushButton("Add an example")
        self.example.setToolTip("Add a bundled agent of this environment")
        self.example.setMenu(QMenu(self.example))
        self.add = button("Add a file…", "Add an agent, a rule or a project's rule", self._browse)
        self.remove = button("Remove", "Remove the selected rows that you added", self._remove)
        self.score = button("Score", "Run the rows that have no scores", self._comparison.score)
        self.plot, self.legend = ReturnsPlot("Returns side by side"), Legend()
        self.figures = FigureTable("Comparison table", _COLUMNS)
        self.warnings = Label(role="warning", wrap=True)
        self._card = Card("Returns", self.plot, self.legend)
        buttons = row(self.example, self.add, self.remove, None, self.score)
        self.setLayout(column(buttons, self._card, self.warnings, self.figures, margin=MARGIN - 2))

        for signal in (self._comparison.changed, workspace.tasks.changed, theme().changed):
            signal.connect(self._refresh)
        self.figures.itemSelectionChanged.connect(self._enable)
        self._comparison.output_needed.connect(self._ask_for_output)
        self._comparison.undecided.connect(self._ask_how_it_acts)
        workspace.session.agent_changed.connect(self._list_examples)
        self._list_examples()

    def showEvent(self, event: QShowEvent) -> None:
        if not (event.spontaneous() or self._workspace.tasks.get("compare")):
            self._comparison.score()
        self._refresh()

    def _list_examples(self) -> None:
        loaded, menu = self._workspace.session.loaded, self.example.menu()
        menu.clear()
        for example in examples() if loaded and loaded.environment else ():
            assert loaded and loaded.environment
            if example.environment == loaded.environment.name and example.name != loaded.name:
                action = menu.addAction(example.name)
                action.triggered.connect(lambda _=False, s=example.source: self._comparison.add(s))

    def _browse(self) -> None:
        def take(path: Path) -> None:
            if path.suffix.lower() == ".py":
                choose_function(self, path, self._comparison.add)
            else:
                self._comparison.add(str(path))

        kinds = agent_filter("Agents, rules and projects", ".txt", ".json", SUFFIX)
        self._files.open_file("Add to the comparison", kinds, take)

    def _ask_how_it_acts(self, source: str, asked: Undecided) -> None:
        ActivationDialog(self, asked, partial(self._comparison.add, source, None)).open()

    def _ask_for_output(self, source: str, choices: tuple[str, ...]) -> None:
        choose_output(self, choices, partial(self._comparison.add, source))

    def _selected(self) -> list[Row]:
        places = {index.row() for index in self.figures.selectedIndexes()}
        return [each for place, each in enumerate(self._comparison.rows) if place in places]

    def _remove(self) -> None:
        for each in self._selected():
            if each.guest:
                self._comparison.remove(each.guest)
        self.figures.clearSelection()

    def _enable(self) -> None:
        runnable = self._workspace.session.runnable
        self.example.setEnabled(runnable and not self.example.menu().isEmpty())
        self.add.setEnabled(runnable)
        self.remove.setEnabled(any(each.guest for each in self._selected()))
        waiting = any(each.scorecard is None for each in self._comparison.rows)
        self.score.setVisible(runnable and waiting and not self._workspace.tasks.get("compare"))

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        rows, session = self._comparison.rows, self._workspace.session
        self.figures.present([_figures(each, first=each is rows[0]) for each in rows])
        self.figures.setVisible(bool(rows))
        guests = [each.guest for each in rows if each.guest]
        warnings = [f"{guest.name}: {warning}" for guest in guests for warning in guest.warnings]
        paired = all(each.scorecard.paired for each in rows if each.scorecard)
        warnings += [] if paired else [_UNPAIRED]
        self.warnings.say(for_window("\n".join(warnings)))
        scored = [
            Returns(each.name, isinstance(each.policy, Rule), each.scorecard.rule)
            for each in rows
            if each.scorecard
        ]
        episodes = counted(len(self._comparison.seeds), "episode")
        self._card.remark.setText(f"{'the same ' * paired}{episodes} for each" if scored else "")
        self.legend.set_keys(returns_keys() if scored else [])
        if scored:
            self.plot.say("")
            self.plot.present(scored)
        elif self._workspace.tasks.get("compare"):
            self.plot.say("Running episodes…")
        else:
            self.plot.say(obstacle(session) or "Press Score, or add an agent or a rule.")
        self._enable()


def _figures(row: Row, first: bool) -> list[object]:
    card = row.scorecard
    figures: list[object] = [row.name, row.policy.terms if isinstance(row.policy, Rule) else None]
    if card:
        figures += [card.rule.mean, card.rule.std, card.rule.worst]
    if card and not first:
        figures += [card.difference, card.interval[1] - card.difference, card.agreement]
    return figures + [None] * (len(_COLUMNS) - len(figures))
