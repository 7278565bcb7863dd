"""Agent and rule playing side by side from one seed."""

import numpy as np
from PySide6.QtWidgets import QWidget

from ...engine.core.signature import Signature
from ...engine.rollouts.playback import Track
from ..commands import Commands
from ..model.workspace import Workspace
from ..plots.marks import output_range
from ..plots.plot import policy_colours
from ..plots.traces import ActionTraces, FeatureTraces
from ..theme import theme
from ..widgets.containers import Card, column, equal_row
from ..widgets.frame import FrameView
from ..widgets.labels import ElidedLabel
from ..widgets.lazy import Lazy
from ..widgets.legend import Legend
from ..wording import decimals_for, number
from .transport import Transport

_TRACED_FEATURES = 6


class Screen(Card):
    """One policy's episode: its frames or, if there can be none, traces of its features."""

    def __init__(self, workspace: Workspace, side: int) -> None:
        title = ("Agent", "Rule")[side]
        view, caption = FrameView(f"{title}'s episode"), ElidedLabel()
        traces = Lazy(lambda: FeatureTraces(side))
        super().__init__(title, view, traces, caption)
        self.view, self.traces, self.caption = view, traces, caption
        self._workspace, self._side = workspace, side
        player = workspace.player
        for signal in (
            workspace.session.subject_changed,
            workspace.selection.changed,
            player.recording_changed,
            theme().changed,
        ):
            signal.connect(self._prepare)
        player.frames_changed.connect(self._show_frame)
        player.step_changed.connect(self._show_step)
        self._prepare()

    def _prepare(self) -> None:
        player, signature = self._workspace.player, self._workspace.session.signature
        track = player.track(self._side)
        tracing = bool(track and player.no_frames)
        self.view.setVisible(not tracing)
        self.traces.setVisible(tracing)
        self.caption.setVisible(tracing)
        if tracing and track and signature and player.recording:
            shown = sorted(self._workspace.selection.ranking[:_TRACED_FEATURES])
            seen = np.vstack([each.states[:, shown] for each in player.recording.tracks])
            names = [signature.features[index].name for index in shown]
            spans = np.array([seen.min(0), seen.max(0)])
            self.traces.content.present(track.states[:, shown], spans, names)
        self._show_frame()
        self._show_step()

    def _show_frame(self) -> None:
        session, player = self._workspace.session, self._workspace.player
        if self._side < len(player.frames):
            self.view.present(player.frames[self._side])
        elif self._side and not session.rule:
            self.view.present(None, "The rule plays here, from the same seed.")
        elif not session.runnable:
            self.view.present(None, "Nothing to play yet.")
        else:
            self.view.present(None, player.problem or "Loading…")

    def _show_step(self) -> None:
        player, signature = self._workspace.player, self._workspace.session.signature
        track, step = player.track(self._side), player.step
        if track is None or signature is None or player.recording is None:
            self.remark.setText("")
            self.view.flag("")
            return
        totals = (each.return_at(each.length) for each in player.recording.tracks)
        so_far = number(track.return_at(step), decimals_for(*totals))
        parts = [f"return {so_far}"]
        if step >= track.length:
            parts.insert(0, "ended")
        elif signature.discrete:
            parts.insert(0, signature.actions[track.actions[step]].name)
        self.remark.setText(" · ".join(parts))
        self.view.flag(self._objection(track, signature) if player.differs(self._side) else "")
        if not self.traces.isHidden():
            self.traces.content.show_step(step)
            self.caption.setText(self.view.flagged or player.no_frames)

    def _objection(self, track: Track, signature: Signature) -> str:
        """What the other policy would do in this one's present state."""
        assert track.other_actions is not None
        step, other = self._workspace.player.step, ("rule", "agent")[self._side]
        theirs = track.other_actions[step]
        if signature.discrete:
            return f"The {other} would take {signature.actions[theirs].name}"
        index = int(np.abs(theirs - track.actions[step]).argmax())
        ours, name = track.actions[step][index], signature.actions[index].name
        return f"{name} {number(ours)}; {other}: {number(theirs[index])}"


class ActionsCard(Card):
    """For continuous actions: the chosen output of both policies against time."""

    def __init__(self, workspace: Workspace) -> None:
        traces, legend = Lazy(ActionTraces), Legend()
        super().__init__("Actions", traces, legend)
        self.traces, self._legend, self._workspace = traces, legend, workspace
        for signal in (
            workspace.session.subject_changed,
            workspace.selection.changed,
            workspace.player.recording_changed,
            theme().changed,
        ):
            signal.connect(self._prepare)
        workspace.player.step_changed.connect(self._show_step)
        self.hide()

    def _prepare(self) -> None:
        signature, recording = self._workspace.session.signature, self._workspace.player.recording
        self.setVisible(bool(signature and recording and not signature.discrete))
        if self.isHidden() or signature is None or recording is None:
            return
        index = self._workspace.selection.output
        outputs = [track.actions[:, index] for track in recording.tracks]
        span = output_range(signature.actions[index], np.hstack(outputs))
        self.traces.content.present(outputs, span)
        self.remark.setText(signature.actions[index].label)
        keys = zip("━━", policy_colours(), ("agent", "rule"), strict=True)
        self._legend.set_keys(list(keys)[: len(outputs)])
        self._show_step()

    def _show_step(self) -> None:
        if not self.isHidden():
            self.traces.content.show_step(self._workspace.player.step)


class PlaybackPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        screens = equal_row(Screen(workspace, 0), Screen(workspace, 1), ActionsCard(workspace))
        self.setLayout(column(screens, Transport(workspace, commands)))
