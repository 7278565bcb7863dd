"""The Stress tab: pick one thing to make worse, and see agent and rule against it."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.trials.physics import PHYSICS
from ...engine.trials.stress import Delay, Factor, Noise, Sweep, takes_noise
from ..model.workspace import Workspace
from ..plots.plot import policy_colours
from ..plots.sweep import SweepPlot
from ..theme import theme
from ..widgets.advanced import Advanced
from ..widgets.containers import MARGIN, Card, column, form, row
from ..widgets.controls import Choice, Count, button
from ..widgets.labels import Label
from ..widgets.legend import Legend
from ..wording import counted, for_window, read_number
from .obstacles import obstacle


class StressPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._stress = workspace, workspace.stress
        self._factors: list[Factor] = []
        self.factor = Choice("What to vary", characters=12)
        self.factor.setToolTip("What to vary: noise, delay, or a number in the environment")
        self.low, self.high = QLineEdit(), QLineEdit()
        for field, tip in ((self.low, "The first value"), (self.high, "The last value")):
            field.setAccessibleName(tip)
            field.setToolTip(f"{tip} of the sweep")
            field.setFixedWidth(10 * self.fontMetrics().horizontalAdvance("0"))
            field.returnPressed.connect(self._start)
        self.count, self.episodes = Count(2, 50), Count(2, 1000)
        self.count.setValue(Sweep.count)
        self.count.setToolTip("How many evenly spaced values to try")
        self.episodes.setValue(Sweep.episodes)
        self.episodes.setToolTip("Episodes at each value. More give narrower intervals.")
        self.run = button("Run sweep", "Run agent and rule at each value", self._start)
        self.run.setProperty("role", "primary")
        self.meaning = Label(role="muted", wrap=True)
        self.plot, self.legend, self.verdict = SweepPlot(), Legend(), Label(wrap=True)

        vary, start, end = (Label(text, "muted") for text in ("Vary", "from", "to"))
        choosing = row(vary, self.factor, start, self.low, end, self.high, self.run)
        choosing.setStretch(1, 1)
        sizes = row(form(("Values", self.count)), form(("Episodes", self.episodes)), None, gap=20)
        self._hint = Label("Click a point to play its worst episode.", "muted")
        key = row(self.legend, self._hint)
        key.setStretch(0, 1)
        self._card = Card("Agent and rule", self.plot, key, self.verdict)
        settings = Card("Stress test", choosing, self.meaning, advanced := Advanced(sizes))
        self.setLayout(layout := column(settings, self._card, margin=MARGIN - 2))
        layout.setStretch(1, 1)

        self.factor.currentIndexChanged.connect(self._suggest)
        workspace.opener.opened.connect(advanced.reset)
        self.plot.picked.connect(workspace.player.watch)
        self._stress.parameters_changed.connect(self._list_factors)
        workspace.session.loaded_changed.connect(self._look)
        for signal in (self._stress.changed, workspace.tasks.changed, theme().changed):
            signal.connect(self._refresh)
        self._list_factors()

    def showEvent(self, event: QShowEvent) -> None:
        self._look()

    def _look(self) -> None:
        if self.isVisible():
            self._stress.look_for_parameters()
            self._refresh()

    def _list_factors(self) -> None:
        chosen = self._factors[self.factor.currentIndex()] if self._factors else None
        task = self._workspace.session.task
        noise = [Noise()] if task is None or takes_noise(task) else []
        self._factors = [*noise, Delay(), *(self._stress.parameters or ())]
        kept = chosen in self._factors
        index = self._factors.index(chosen) if chosen and kept else 0
        self.factor.offer([(factor_title(each), i) for i, each in enumerate(self._factors)], index)
        if not kept:
            self._suggest()

    def _suggest(self) -> None:
        factor = self._factors[self.factor.currentIndex()]
        usual = Sweep.usual(factor)
        self.low.setText(f"{usual.low:.6g}")
        self.high.setText(f"{usual.high:.6g}")
        self.meaning.setText(_meaning(factor))

    def _start(self) -> None:
        if not self.run.isEnabled():
            return
        try:
            low, high = read_number(self.low.text()), read_number(self.high.text())
        except ShaplineError as error:
            self._workspace.tasks.report(error)
        else:
            factor = self._factors[self.factor.currentIndex()]
            self._stress.run(Sweep(factor, low, high, self.count.value(), self.episodes.value()))

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        stress, session = self._stress, self._workspace.session
        self.run.setEnabled(bool(session.runnable and session.rule))
        cards = [level.scorecard for level in stress.levels if level.scorecard]
        if stress.sweep and cards:
            self.plot.say("")
            self.plot.present(stress.sweep, stress.levels)
            episodes = counted(stress.sweep.episodes, "trial episode")
            self._card.remark.setText(f"means of {episodes}, with 95% intervals")
            self._hint.show()
            (agent, rule), faint = policy_colours(), theme().colours.faint
            first = session.reference.label.lower()
            keys = [("●", agent, first), ("◆", rule, "rule"), ("╎", faint, "usual value")]
            self.legend.set_keys(keys)
        else:
            self.plot.say(self._waiting())
            self._card.remark.setText("")
            self._hint.hide()
            self.legend.set_keys([])
        if stress.stale:
            self.verdict.say("This sweep was of another rule. Run it again.", "plain")
        elif summary := stress.summary:
            self.verdict.say(for_window(" ".join(summary.findings)), summary.tone)
        else:
            self.verdict.say("")

    def _waiting(self) -> str:
        session = self._workspace.session
        if self._workspace.tasks.get("stress"):
            return "Running episodes…"
        if session.rule is None:
            return obstacle(session) or "Extract a rule first. Then see how much it can take."
        return obstacle(session) or (
            "A real system is noisier and slower than its simulator, and never quite the same.\n"
            "Run a sweep to see whether the rule holds up as well as the agent."
        )


def factor_title(factor: Factor) -> str:
    if isinstance(factor, Noise | Delay):
        return factor.name.capitalize()
    return f"{factor.name} = {factor.value:.4g}"


def _meaning(factor: Factor) -> str:
    if isinstance(factor, Noise):
        return (
            "Gaussian noise on every feature but the categories, in percent of how much that "
            "feature usually varies."
        )
    if isinstance(factor, Delay):
        return "Each action takes effect this many steps late."
    if factor.kind == "physics":
        return f"{PHYSICS[factor.name]}, usually {factor.value:.6g}."
    derived = f" Changed with it: {', '.join(factor.derived)}." if factor.derived else ""
    return f"An {factor.kind} of the environment, usually {factor.value:.6g}.{derived}"
