"""The tour's window: a step's words above two plots, with Back and Next."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QButtonGroup, QDialog, QSizePolicy, QToolButton, QWidget

from ...engine.insight.derivation import Derivation, Pair, derive
from ...engine.rules.text import format_rule
from ..model.follower import Follower
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.code import CodeEdit
from ..widgets.containers import MARGIN, Card, column, equal_row, row
from ..widgets.controls import Choice, CommandButton, button
from ..widgets.labels import ElidedLabel, Label
from ..widgets.legend import Legend
from . import steps
from .changes import changes, goes_further
from .flight import Flight
from .picture import Picture, PicturePlot
from .scene import Cast, Scene, Side

_STEPS: tuple[tuple[str, Callable[[Cast], Scene]], ...] = (
    ("States", steps.visited_states),
    ("Shapley vectors", steps.shapley_vectors),
    ("Clusters", steps.clusters),
    ("Boundary points", steps.boundary_points),
    ("Back to states", steps.boundary_states),
    ("Line and rule", steps.fitted_line),
    ("What changed", changes),
)
_PAPER = "The paper: Li, Siddique and Cao (2025)"
_STEPS_OF_A_PAIR = range(3, 6)
_LARGEST_START = QSize(1280, 800)


class SideCard(Card):
    """A picture or a text, over a caption."""

    def __init__(self, name: str) -> None:
        plot, code, caption = PicturePlot(name), CodeEdit(), Label(wrap=True)
        super().__init__("", plot, code, caption)
        self.plot, self.code, self.caption = plot, code, caption
        box = self.layout()
        assert isinstance(box, QBoxLayout)
        box.setStretchFactor(plot, 1)
        box.setStretchFactor(code, 1)
        code.setReadOnly(True)
        code.setAccessibleName(f"Text beside {name}")
        code.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        plot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        # Two plots side by side keep one height, whatever is said under each.
        caption.setMinimumHeight(3 * self.fontMetrics().lineSpacing() + 4)

    def present(self, side: Side) -> None:
        if isinstance(side, Picture):
            self.plot.present(side)
        else:
            rule = None if isinstance(side.content, str) else side.content
            self.code.highlighter.set_task(rule.task if rule else None)
            self.code.present(format_rule(rule).strip() if rule else str(side.content))
            self.code.annotate(side.lit, {})
            cursor = self.code.cursor_at(min(side.lit, default=1), 1)
            cursor.clearSelection()
            self.code.setTextCursor(cursor)
        self.plot.setVisible(isinstance(side, Picture))
        self.code.setVisible(not isinstance(side, Picture))
        self.title.setText(side.title)
        self.caption.setText(side.caption)


class TourDialog(QDialog):
    """It follows the chosen result for as long as it is open."""

    def __init__(self, parent: QWidget, workspace: Workspace, extract: QAction) -> None:
        super().__init__(parent)
        self.setWindowTitle("How this rule was found")
        self._session, self._selection = workspace.session, workspace.selection
        self._deriver = Follower(workspace, "tour", self._take)
        self._asked: object = None
        self.found: Derivation | None = None
        self.step = 0

        self._chips = QButtonGroup(self)
        for index, (name, _) in enumerate(_STEPS):
            chip = QToolButton()
            chip.setText(f"{index + 1}  {name}")
            chip.setToolTip("Go to this step")
            chip.setProperty("role", "toggle")
            chip.setCheckable(True)
            self._chips.addButton(chip, index)
        self._chips.idClicked.connect(self.go_to)
        self.heading, self.source = Label(role="title"), Label(role="muted")
        self.sentences, self.notice = Label(role="lead", wrap=True), Label(role="plain", wrap=True)
        self.sentences.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.sentences.setMinimumHeight(4 * self.fontMetrics().height())
        self.left, self.right = SideCard("The tour's left plot"), SideCard("The tour's right plot")
        stage = QWidget()
        stage.setLayout(equal_row(self.left, self.right))
        self.flight, self.legend = Flight(stage, self.left.plot, self.right.plot), Legend()
        self.outputs, self.pairs = Choice("Output in the tour", 14), Choice("Pair of clusters", 34)
        self.outputs.setToolTip("Each output goes through the steps by itself")
        self.pairs.setToolTip("Each pair of clusters with different actions has a boundary")
        self.outputs.activated.connect(self._selection.set_output)
        self.pairs.activated.connect(self._choose_pair)
        self._labels = Label("Output", "muted"), Label("Pair of clusters", "muted")
        self.back = button("Back", "The step before", lambda: self.go_to(self.step - 1))
        self.next = button("Next", "The next step", lambda: self.go_to(self.step + 1))
        self.next.setProperty("role", "primary")
        self.next.setDefault(True)
        self._extract = CommandButton(extract, primary=True)
        self._extract.setAutoDefault(False)
        self._close = button("Close", "Go back to the window", self.reject)

        self._page = QWidget()
        paper = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        paper.setText(_PAPER)
        choosers = self._labels[0], self.outputs, self._labels[1], self.pairs
        page = column(
            row(*self._chips.buttons(), paper, gap=4),
            row(self.heading, None, self.source),
            self.sentences,
            stage,
            self.legend,
            row(*choosers, None, self.back, self.next),
        )
        page.setStretchFactor(stage, 1)
        self._page.setLayout(page)
        waiting = row(self.notice, self._extract, self._close)
        waiting.setStretch(0, 1)
        self.setLayout(whole := column(waiting, None, margin=MARGIN))
        whole.insertWidget(1, self._page, 1000)
        self.resize((self.screen().availableSize() - QSize(60, 70)).boundedTo(_LARGEST_START))
        session = self._session
        for signal in (session.results_changed, session.loaded_changed, self._selection.changed):
            signal.connect(self._follow)
        theme().changed.connect(self._draw)

    def begin(self) -> None:
        """From the first step, unless it is open already."""
        if not self.isVisible():
            self.step = 0
        self.show()
        self.raise_()
        self.activateWindow()

    def go_to(self, step: int) -> None:
        """Past the last step, the tour is over."""
        if step >= self._count:
            self.accept()
        else:
            self.step = max(step, 0)
            self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if not event.spontaneous():
            self._deriver.cancel()
            self._asked = self.found = None

    @property
    def _count(self) -> int:
        return len(_STEPS) - (not (self.found and goes_further(self.found.extraction)))

    def _follow(self) -> None:
        run, output = self._session.extraction, self._selection.output
        if not self.isVisible():
            return
        if (run, output) != self._asked:
            self._asked = run, output
            if not (self.found and self.found.extraction is run):
                self.found = None
            self._ask(None)
            self._draw()
        self._give_notice()

    def _choose_pair(self, index: int) -> None:
        if self.found:
            self._ask(self.found.pairs[index])

    def _ask(self, pair: Pair | None) -> None:
        if run := self._session.extraction:
            self._deriver.request(partial(derive, run, self._selection.output, pair))

    def _take(self, found: Derivation) -> None:
        if (found.extraction, found.index) == self._asked:
            is_first, self.found = self.found is None, found
            self._draw()
            self._give_notice()
            if is_first:
                self.next.setFocus()

    def _give_notice(self) -> None:
        session, run = self._session, self._session.extraction
        if session.run:
            notice = "The tour begins as soon as this run has found its rule."
        elif run is None:
            notice = "The tour retraces an extraction, step by step. Extract a rule first."
        elif self.found is None:
            notice = "Retracing the steps…"
        else:
            is_other = session.rule and session.rule.shape != run.rule.shape
            notice = "This is how the run found its own rule. You have changed it since." * bool(
                is_other
            )
        self.notice.say(notice)
        self._extract.setVisible(not (run or session.run))

    def _draw(self) -> None:
        self._page.setVisible(self.found is not None)
        self._close.setVisible(self.found is None)
        if not (found := self.found):
            return
        cast, count = Cast(found), self._count
        self.step = min(self.step, count - 1)
        scene = _STEPS[self.step][1](cast)
        self._chips.button(len(_STEPS) - 1).setVisible(count == len(_STEPS))
        self._chips.button(self.step).setChecked(True)
        self.heading.setText(f"Step {self.step + 1} of {count}: {scene.title}")
        self.source.setText(f"In the paper: {scene.source}" if scene.source else "Not in the paper")
        self.sentences.setText(" ".join(scene.sentences))
        self.left.present(scene.left)
        self.right.present(scene.right)
        plots = self.left.plot, self.right.plot
        self.flight.fly(scene.flying, *(plots[::-1] if scene.back else plots))
        self.legend.set_keys(scene.keys, scene.scale)
        self._offer_choices(cast)
        if self.step == 0 and self.back.hasFocus():
            self.next.setFocus()
        self.back.setEnabled(self.step > 0)
        self.next.setText("Next" if self.step < count - 1 else "Done")

    def _offer_choices(self, cast: Cast) -> None:
        found = cast.found
        self.outputs.offer(
            ((name, i) for i, name in enumerate(found.task.output_names)), found.index
        )
        names = ("  |  ".join(map(cast.name, pair)) for pair in found.pairs)
        current = found.pairs.index(found.border.pair) if found.border else None
        self.pairs.offer(((name, i) for i, name in enumerate(names)), current)
        shown = self.outputs.count() > 1, self.pairs.count() > 1 and self.step in _STEPS_OF_A_PAIR
        for label, choice, is_shown in zip(
            self._labels, (self.outputs, self.pairs), shown, strict=True
        ):
            label.setVisible(is_shown)
            choice.setVisible(is_shown)
