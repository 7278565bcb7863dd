"""The search for failures: what may vary and how far, and the episode that it ends in."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.core.shell import shell_command
from ...engine.requirements.language import parse_requirement
from ...engine.trials.conditions import Range
from ...engine.trials.failures import USUAL_EPISODES, FailureSearch
from ...engine.trials.stress import Delay, Factor, Noise, Sweep, takes_noise
from ..model.failure_search import FailureSearcher
from ..model.workspace import Workspace
from ..plots.limits import LimitPlot, signal_for
from ..theme import code_font, theme
from ..widgets.containers import Card, column, labelled, row, tab_through
from ..widgets.controls import Choice, Count, button, link_button
from ..widgets.labels import ElidedLabel, Label
from ..wording import for_window, read_number
from .stress import factor_title

_PLOT_LINES = 13


class RangeRow(QWidget):
    def __init__(self, factor: Factor, remove: Callable[["RangeRow"], None]) -> None:
        super().__init__()
        self.factor, usual, name = factor, Sweep.usual(factor), ElidedLabel(role="")
        name.setText(factor_title(factor))
        self.low, self.high = (QLineEdit(f"{end:.6g}") for end in (usual.low, usual.high))
        for field, end in ((self.low, "Lowest"), (self.high, "Highest")):
            field.setAccessibleName(f"{end} {factor.name}")
            field.setToolTip(f"The {end.lower()} value that the search may try")
            field.setFixedWidth(11 * self.fontMetrics().horizontalAdvance("0"))
        unit = {Noise: "% of the spread", Delay: "steps"}.get(type(factor), "")
        drop = link_button("Remove", "Leave this at its usual value")
        drop.clicked.connect(lambda: remove(self))
        start, to = Label(f"{unit}, from" if unit else "from", "muted"), Label("to", "muted")
        self.setLayout(row(name, start, self.low, to, self.high, drop))

    def read(self) -> Range:
        return Range(self.factor, read_number(self.low.text()), read_number(self.high.text()))


class SearchCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Search for a failure")
        self._workspace = workspace
        self.searcher = FailureSearcher(workspace.session, workspace.tasks, workspace.pool)
        self._factors: list[Factor] = []
        self.ranges: list[RangeRow] = []
        self.policy, self.vary = Choice("", 5), Choice("Add a range", 10)
        self.policy.setToolTip("Whose failure to look for")
        self.vary.setPlaceholderText("Add a range")
        self.vary.setToolTip(
            "Let noise, delay or a number of the environment vary. Seeds always do."
        )
        self.episodes = Count(10, step=100)
        self.episodes.setValue(USUAL_EPISODES)
        self.episodes.setToolTip("The most episodes to try")
        self.search = button("Search", "Follow the margin towards a violation", self._start)
        self.verdict, self.plot = Label(wrap=True), LimitPlot("The closest episode")
        self.plot.setFixedHeight(_PLOT_LINES * self.fontMetrics().height())
        self.command = QLineEdit(readOnly=True)
        self.command.setAccessibleName("Command that repeats it")
        self.command.setToolTip("It repeats this episode in a terminal, once the project is saved")
        self.command.setFont(code_font())
        self.command.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        copy = link_button("Copy", "Copy the command that repeats this episode")
        copy.clicked.connect(lambda: QApplication.clipboard().setText(self.command.text()))
        self._outcome, self._list = QWidget(), column(gap=3)
        self._outcome.setLayout(column(self.verdict, self.plot, row(self.command, copy), gap=4))
        fields = labelled("Of", self.policy), self.vary, labelled("Episodes", self.episodes)
        body = QWidget()
        body.setLayout(column(row(*fields, None, self.search), self._list, self._outcome, gap=5))
        layout = self.layout()
        assert layout
        layout.addWidget(body)
        self.remark.setText("its episodes never enter a bound")

        self.vary.activated.connect(self._add_range)
        workspace.session.agent_changed.connect(self._drop_ranges)
        for signal in (workspace.verifier.changed, workspace.stress.parameters_changed):
            signal.connect(self._refresh)
        for signal in (self.searcher.changed, workspace.document.changed, theme().changed):
            signal.connect(self._present)
        self._refresh()
        self._present()

    def showEvent(self, event: QShowEvent) -> None:
        self._workspace.stress.look_for_parameters()

    def _refresh(self) -> None:
        session, stress = self._workspace.session, self._workspace.stress
        self.setVisible(bool(session.requirements and session.runnable))
        self.search.setEnabled(self._workspace.verifier.possible)
        policies = [*[("the rule", "rule")] * bool(session.rule), (session.reference.name, "agent")]
        if len(policies) != self.policy.count():
            self.policy.offer(policies, policies[0][1])
        noise = [Noise()] if session.task and takes_noise(session.task) else []
        taken = [each.factor for each in self.ranges]
        factors: list[Factor] = [*(stress.parameters or ()), *noise, Delay()]
        self._factors = [each for each in factors if each not in taken]
        self.vary.offer([(factor_title(each), i) for i, each in enumerate(self._factors)])

    def _add_range(self, index: int) -> None:
        self.ranges.append(RangeRow(self._factors[index], self._remove))
        self._list.addWidget(self.ranges[-1])
        tab_through(self.search, self.ranges)
        self._refresh()

    def _remove(self, line: RangeRow) -> None:
        self.ranges.remove(line)
        line.hide()
        line.deleteLater()
        self._refresh()

    def _drop_ranges(self) -> None:
        for line in [*self.ranges]:
            self._remove(line)

    def _start(self) -> None:
        workspace = self._workspace
        try:
            ranges = [each.read() for each in self.ranges]
        except ShaplineError as error:
            workspace.tasks.report(error)
            return
        rule = workspace.session.rule if self.policy.currentData() == "rule" else None
        self.searcher.run(rule, ranges, self.episodes.value(), workspace.extractor.settings.seed)

    def _present(self) -> None:
        found, track, task = (
            self.searcher.found,
            self.searcher.track,
            self._workspace.session.task,
        )
        self._outcome.setVisible(found is not None)
        if not (found and track and task):
            return
        self.verdict.say(for_window(found.summary), "bad" if found.found else "plain")
        required = parse_requirement(found.closest.requirement, task)
        side = int(self.searcher.rule is not None)
        self.plot.present(task, [(side, track)], signal_for(required), required)
        self.plot.cursor_line.setValue(found.closest.step)
        self.command.setText(self._command(found))
        self.command.setCursorPosition(0)

    def _command(self, found: FailureSearch) -> str:
        from ...engine.agents.storage import named_code

        document, loaded = self._workspace.document, self._workspace.session.loaded
        assert loaded
        file = "PROJECT.shapline" if document.modified or not document.path else str(document.path)
        whose = ["--agent"] * (self.searcher.rule is None)
        trust = ["--trust"] * bool(named_code(loaded))
        return shell_command("shapline", "verify", file, *whose, *found.closest.flags, *trust)
