"""The Requirements tab: what must hold over whole episodes, the evidence, and what to do next."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.requirements.bounds import clean_episodes, percent
from ...engine.requirements.evidence import Evidence, Violation
from ..model.workspace import Workspace
from ..theme import code_font
from ..widgets.containers import MARGIN, Card, column, labelled, row, tab_through
from ..widgets.controls import Choice, Count, button, link_button
from ..widgets.labels import Label
from ..wording import counted, for_window, read_number, significant
from .builder import Builder
from .failure_search import SearchCard
from .obstacles import obstacle
from .repair import RepairCard
from .tally import show_count

_MOST_EPISODES = 1_000_000
_MOST_LISTED = 200


class EvidenceLine:
    """One policy's figures for one requirement, and its violations to click on."""

    def __init__(self, workspace: Workspace, requirement: str) -> None:
        self._watcher, self._requirement = workspace.watcher, requirement
        self._evidence: Evidence | None = None
        self._listed: list[Violation] = []
        self.who, self.count, self.bound, self.margin = (
            Label(role="muted"),
            Label(),
            Label(),
            Label(),
        )
        self.worst = link_button("Watch worst", "Play it from just before the violation")
        self.others = Choice("Violations", 7)
        self.others.setPlaceholderText("Violations")
        self.others.setProperty("role", "quiet")
        self.others.setToolTip("Play one from just before it, worst first")
        self.worst.clicked.connect(partial(self._watch, 0))
        self.others.activated.connect(self._watch)

    @property
    def parts(self) -> tuple[QWidget, ...]:
        return self.who, self.count, self.bound, self.margin, self.worst, self.others

    def present(self, evidence: Evidence | None) -> None:
        bound, margin = (evidence.bound, evidence.worst_margin) if evidence else (None, None)
        self.bound.say("" if bound is None else f"rate ≤ {percent(bound)}")
        self.margin.say("" if margin is None else f"worst margin {significant(margin)}")
        for part in (self.worst, self.others):
            part.setVisible(bool(evidence and evidence.violations))
        if evidence and evidence is not self._evidence:
            self._listed = sorted(evidence.violations, key=lambda v: v.margin or 0)[:_MOST_LISTED]
            names = (
                (f"run {v.seed + 1}" if evidence.on_log else f"seed {v.seed}") + f", step {v.step}"
                for v in self._listed
            )
            self.others.offer([(name, name) for name in names])
        self._evidence = evidence

    def _watch(self, index: int, checked: bool = False) -> None:
        self._watcher.show_violation(self._requirement, self._listed[index])


class RequirementView(QWidget):
    def __init__(self, workspace: Workspace, text: str, builder: Builder) -> None:
        super().__init__()
        self._workspace, self.text = workspace, text
        title = Label(text, wrap=True)
        title.setFont(code_font())
        edit = link_button("Edit", "Change this requirement")
        edit.clicked.connect(lambda: builder.edit(text))
        remove = link_button("Remove", "Forget this requirement")
        remove.clicked.connect(lambda: workspace.verifier.remove(text))
        self.lines = [EvidenceLine(workspace, text) for _ in range(2)]
        self.notes = Label(role="warning", wrap=True)
        heading, grid = row(title, edit, remove), QGridLayout()
        heading.setStretch(0, 1)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(1)
        for line, each in enumerate(self.lines):
            for place, part in enumerate(each.parts):
                grid.addWidget(part, line, place)
        for place, characters in enumerate((5, 11, 12)):
            grid.setColumnMinimumWidth(
                place, self.fontMetrics().horizontalAdvance("0" * characters)
            )
        grid.setColumnStretch(3, 1)
        self.setLayout(column(heading, grid, self.notes, gap=2))

    def refresh(self, index: int) -> None:
        session, verifier = self._workspace.session, self._workspace.verifier
        names, notes = ("Log" if session.log else session.reference.label, "Rule"), []
        for line, name, found in zip(self.lines, names, verifier.shown, strict=True):
            evidence = found.evidence[index] if found else None
            is_there = line is self.lines[0] or bool(found or (session.result and not session.log))
            line.who.say(name * is_there)
            show_count(line.count, found, index, ("…" if verifier.busy else "–") * is_there)
            line.present(evidence)
            notes += [evidence.untested, evidence.note] if evidence else []
        self.notes.say(" ".join(dict.fromkeys(filter(None, notes))))


class RequirementsPanel(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._workspace = workspace
        self.views: list[RequirementView] = []
        self._verified = 0
        self.builder, self._list = Builder(workspace), column(gap=8)
        self.verdict = Label(role="plain", wrap=True)
        self.episodes = Count(1, _MOST_EPISODES, 100)
        self.episodes.setToolTip("How many of the report seeds to verify on")
        self.episodes.setValue(workspace.verifier.episodes)
        self.wanted = QLineEdit("1%")
        self.wanted.setAccessibleName("Wanted bound")
        self.wanted.setToolTip("The rate of violations that you want to rule out, in percent")
        self.wanted.setFixedWidth(8 * self.fontMetrics().horizontalAdvance("0"))
        self.needed = link_button("", "Verify on that many")
        self.episodes.setFixedWidth(self.episodes.minimumWidth() + 10)
        self.verify = button(
            "Verify",
            "Run agent and rule on fresh episodes, and keep the evidence for the report",
            lambda: workspace.verifier.verify(self.episodes.value()),
        )
        self._sizes = QWidget()
        wish = Label("A bound of", "muted"), self.wanted, self.needed
        self._sizes.setLayout(
            row(*wish, None, labelled("Episodes", self.episodes), self.verify, gap=5)
        )
        self._card = Card("Requirements", self.builder, self._list, self.verdict, self._sizes)
        self.repair, self.search = RepairCard(workspace), SearchCard(workspace)
        page = QWidget()
        page.setLayout(column(self._card, self.repair, self.search, None, margin=MARGIN - 2))
        self.setWidget(page)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.wanted.textChanged.connect(self._count_needed)
        self.needed.clicked.connect(self._use_needed)
        workspace.verifier.changed.connect(self._refresh)
        self.search.searcher.changed.connect(lambda: QTimer.singleShot(50, self, self._reveal))
        self._count_needed()
        self._refresh()

    def _reveal(self) -> None:
        """What a search found, once that has been laid out."""
        if self.search.searcher.found:
            self.ensureWidgetVisible(self.search.command)

    def _needs(self) -> int | None:
        try:
            return clean_episodes(read_number(self.wanted.text()) / 100)
        except ShaplineError:
            return None

    def _count_needed(self) -> None:
        count = self._needs()
        said = (
            f"needs {counted(count, 'clean episode')}" if count else "is a percentage, as in 0.1%"
        )
        self.needed.setText(said)
        self.needed.setEnabled(bool(count and count <= _MOST_EPISODES))

    def _use_needed(self) -> None:
        self.episodes.setValue(self._needs() or self.episodes.value())
        self.verify.click()

    def _refresh(self) -> None:
        session, verifier = self._workspace.session, self._workspace.verifier
        if session.requirements != tuple(view.text for view in self.views):
            for view in self.views:
                view.hide()
                view.deleteLater()
            self.views = [
                RequirementView(self._workspace, text, self.builder)
                for text in session.requirements
            ]
            for view in self.views:
                self._list.addWidget(view)
            tab_through(self.builder.add, self.views)
        for index, view in enumerate(self.views):
            view.refresh(index)
        # Verify is not to replace much evidence with little, unless the user asks for that.
        most = max((found.episodes for found in verifier.shown if found), default=0)
        if most and most != self._verified and not self.episodes.hasFocus():
            self.episodes.setValue(max(most, self.episodes.value()))
        self._verified = most
        self._sizes.setVisible(bool(session.requirements) and not session.log)
        self.verify.setEnabled(verifier.possible)
        self._card.remark.setText("exact one-sided 95% bounds, and no proof" * bool(self.views))
        self.verdict.say(*self._verdict())

    def _verdict(self) -> tuple[str, str]:
        session, verifier = self._workspace.session, self._workspace.verifier
        if verifier.problem:
            return for_window(verifier.problem), "bad"
        if not session.log and (reason := obstacle(session)):
            return reason, "plain"
        if not session.requirements:
            return "Say what must hold in every episode, such as a limit on a temperature.", "plain"
        if verifier.trial:
            return "This edit is checked on trial seeds. Verify it to get evidence.", "plain"
        is_rule = bool(session.result and not session.log)
        if (found := verifier.shown[is_rule]) is None:
            return "Verifying…" if verifier.busy else "Not verified.", "plain"
        who = "Rule" if is_rule else "Log" if session.log else session.reference.label
        tone = {"met": "good", "broken": "bad", "untested": "warning"}[found.verdict]
        return f"{who}: {found.summary}", tone
