"""Above playback: one signal of the episodes on show, against a requirement's limit."""

from ...engine.requirements.language import parse_requirement
from ..model.workspace import Workspace
from ..plots.limits import LimitPlot, signal_for, signals_of
from ..plots.plot import policy_colours
from ..theme import theme
from ..widgets.containers import Card
from ..widgets.controls import Choice, link_button
from ..widgets.legend import Legend
from .obstacles import obstacle


class WatchedCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        plot, legend = LimitPlot("Signal against time"), Legend()
        super().__init__("Against time", plot, legend)
        self.plot, self._legend, self._workspace = plot, legend, workspace
        watcher, player = workspace.watcher, workspace.player
        self.signal = Choice("Signal", 16)
        self.signal.setToolTip("A feature, an output, or a number in the environment's info")
        self.signal.activated.connect(
            lambda: watcher.plot(self.signal.currentData(), watcher.requirement)
        )
        close = link_button("Close", "Go back to the states and their Shapley values")
        close.clicked.connect(watcher.close)
        self.header.insertWidget(1, self.signal)
        self.header.addWidget(close)
        for signal in (watcher.changed, player.recording_changed, theme().changed):
            signal.connect(self._refresh)
        player.step_changed.connect(self._show_step)
        self._refresh()

    def _refresh(self) -> None:
        session, player = self._workspace.session, self._workspace.player
        watcher, task, log = self._workspace.watcher, session.task, session.log
        if not (task and (watcher.signal or watcher.requirement)):
            return
        self.remark.setText(watcher.requirement)
        if player.recording is None:
            self.plot.say(player.problem or ("" if log else obstacle(session)) or "Loading…")
            return
        tracks = list(enumerate(player.recording.tracks))[: 1 if log else 2]
        period = (log and log.log.period) or 1.0
        required = (
            parse_requirement(watcher.requirement, task, period) if watcher.requirement else None
        )
        name = signal_for(required) if required and not watcher.signal else watcher.signal
        names = dict.fromkeys(each for _, track in tracks for each in signals_of(task, track))
        self.signal.offer([(each, each) for each in names], name)
        # A page of a log is not the whole run, of which the other kinds speak.
        if log and required and not (required.is_invariant and not required.first):
            required = None
        self.plot.present(task, tracks, name, required, player.page.start if log else 0)
        whose, bad = (
            ("log" if log else session.reference.label.lower(), "rule"),
            theme().colours.bad,
        )
        keys = [("━", policy_colours()[side], whose[side]) for side, _ in tracks]
        keys += [("╌", bad, "limit")] * bool(self.plot.limits)
        self._legend.set_keys(keys + [("×", bad, "breaks it")] * bool(required))
        self._show_step()

    def _show_step(self) -> None:
        player = self._workspace.player
        self.plot.cursor_line.setValue(player.row if self._workspace.session.log else player.step)
