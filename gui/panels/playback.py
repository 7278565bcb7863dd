"""Agent and rule playing from one seed: side by side, or against time if there is no picture."""

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from ...engine.rollouts.playback import Track
from ...engine.tasks.outputs import Amount
from ...engine.tasks.task import Task
from ..commands import Commands
from ..model.workspace import Workspace
from ..plots.marks import action_mark
from ..plots.plot import policy_colours
from ..plots.strips import Strip
from ..theme import theme
from ..widgets.containers import Card, column, equal_row
from ..widgets.frame import FrameView
from ..widgets.labels import plain_tip
from ..widgets.phrases import Phrase, Phrases
from ..widgets.timeline import DISAGREEMENT
from ..wording import decimals_for, number
from .quantities import QuantityReadout
from .signals import MOST_TRACED, Signals, TracesCard
from .transport import Transport

_POLICIES = ("Agent", "Rule")


class ActionLine(Phrases):
    """What one policy does now with every output. Without room, the outputs' names are left out.

    One that stands ``alone`` also names the policy and its return. An action that the other policy
    would not take is in the colour of disagreement.
    """

    def __init__(self, workspace: Workspace, side: int, alone: bool) -> None:
        super().__init__(f"{_POLICIES[side]}'s action")
        self._workspace, self._side, self._alone = workspace, side, alone
        player = workspace.player
        for signal in (
            workspace.session.loaded_changed,
            player.recording_changed,
            player.step_changed,
            theme().changed,
        ):
            signal.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        task, track = self._workspace.session.task, self._workspace.player.track(self._side)
        if task is None or track is None:
            self.set_phrases([])
            return
        full = self._phrases_for(task, track, named=True)
        # The longest actions decide, so that the names do not come and go during play.
        longest = [(max(output.score_names, key=len) + "    ", "") for output in task.outputs]
        fixed = [(name + "  ", "") for name in task.output_names] + [("0" * 24 * self._alone, "")]
        fits = self.width_of([*longest, *fixed]) <= self.width()
        shown = full if fits else self._phrases_for(task, track, named=False)
        self.set_phrases(shown, "".join(text for text, _ in full))

    def _phrases_for(self, task: Task, track: Track, named: bool) -> list[Phrase]:
        player, colours = self._workspace.player, theme().colours
        step, phrases = player.step, []
        if self._alone:
            name = _policy(self._workspace, self._side)
            phrases.append((f"━ {name}  ", policy_colours()[self._side]))
            phrases.append((f"{_return_so_far(self._workspace, track)}   ", colours.muted))
        if step >= track.length:
            return [*phrases, ("ended", colours.muted)]
        for index, output in enumerate(task.outputs):
            value, first = track.actions[step, index], task.score_spans[index].start
            if named and (len(task.outputs) > 1 or isinstance(output, Amount)):
                phrases.append((f"{output.name} ", colours.muted))
            if not isinstance(output, Amount):
                mark = action_mark(first + int(value))
                phrases.append((f"{mark.glyph} ", mark.colour))
            differs = player.differences[self._side][step, index]
            text = number(value) if isinstance(output, Amount) else output.text(value)
            phrases.append((text, DISAGREEMENT if differs else colours.text))
            phrases.append(("   ", colours.text))
        return phrases[:-1]


class Screen(Card):
    """One policy's episode in frames."""

    def __init__(self, workspace: Workspace, side: int) -> None:
        view, line = FrameView(f"{_POLICIES[side]}'s episode"), ActionLine(workspace, side, False)
        quantities = QuantityReadout(workspace, side)
        super().__init__(_POLICIES[side], view, line, quantities)
        self.view, self.line, self.quantities = view, line, quantities
        self._workspace, self._side = workspace, side
        player = workspace.player
        for signal in (workspace.session.loaded_changed, player.recording_changed):
            signal.connect(self._show_frame)
            signal.connect(self._show_step)
        player.frames_changed.connect(self._show_frame)
        player.step_changed.connect(self._show_step)
        self._show_frame()

    def _show_frame(self) -> None:
        session, player = self._workspace.session, self._workspace.player
        self.title.setText(_policy(self._workspace, self._side))
        if self._side < len(player.frames):
            self.view.present(player.frames[self._side])
        elif self._side and not session.rule:
            self.view.present(None, "The rule plays here, from the same seed.")
        elif not session.runnable:
            self.view.present(None, "Nothing to play yet.")
        else:
            self.view.present(None, player.problem or "Loading…")

    def _show_step(self) -> None:
        player, task = self._workspace.player, self._workspace.session.task
        track = player.track(self._side)
        self.remark.setText(_return_so_far(self._workspace, track) if track else "")
        self.view.flag("")
        if track and task and player.differs(self._side):
            other, action = _policy(self._workspace, 1 - self._side), self._objection(track, task)
            self.view.flag(f"The {other.lower()} would take {action}", f"{other}: {action}")

    def _objection(self, track: Track, task: Task) -> str:
        """What the other policy would do in this one's present state, where it differs."""
        assert track.other_actions is not None
        player, parts = self._workspace.player, []
        for index in np.flatnonzero(player.differences[self._side][player.step]).tolist():
            output, theirs = task.outputs[index], track.other_actions[player.step, index]
            if isinstance(output, Amount):
                parts.append(f"{output.name} {number(theirs)}")
            else:
                parts.append(f"{output.name} " * (len(task.outputs) > 1) + output.text(theirs))
        return ", ".join(parts)


class ActionsCard(TracesCard):
    """Beside the frames: every output, the one on show first, and then the named quantities.

    One choice alone needs no plot.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Actions", workspace)
        self.hide()

    def _strips(self, signals: Signals) -> list[Strip]:
        outputs = signals.outputs
        if self._workspace.player.no_frames or self._workspace.session.log:
            return []
        if len(outputs) == 1 and outputs[0].marks:
            outputs = []
        self.title.setText("Actions" if outputs else "Quantities")
        return outputs[:MOST_TRACED] + signals.quantities[:MOST_TRACED]


class TimeCard(TracesCard):
    """In place of the frames: the outputs, the named quantities, and the features by importance."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Episodes against time", workspace)
        self.lines = [ActionLine(workspace, side, alone=True) for side in (0, 1)]
        self.title.hide()
        for line in self.lines:
            self.header.insertWidget(self.header.count() - 1, line, 1)
        self.header.setStretchFactor(self.remark, 1)
        self.quantities = [QuantityReadout(workspace, side) for side in (0, 1)]
        self.quantities[0].pair_with(self.quantities[1])
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertLayout(1, equal_row(*self.quantities))
        self.hide()

    def _strips(self, signals: Signals) -> list[Strip]:
        recording, reason = self._workspace.player.recording, self._workspace.player.no_frames
        if not (recording and reason) or self._workspace.session.log:
            return []
        # A fault in rendering is news. That an environment has no picture is not.
        self.remark.setText(reason)
        self.remark.setVisible(recording.info.can_render)
        self.setToolTip(plain_tip(reason))
        kinds = (signals.outputs, signals.quantities, signals.read + signals.unread)
        return [strip for strips in kinds for strip in strips[:MOST_TRACED]]


class PlaybackPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._player, self._screens = workspace.player, [Screen(workspace, side) for side in (0, 1)]
        self._screens[0].quantities.pair_with(self._screens[1].quantities)
        cards = equal_row(*self._screens, ActionsCard(workspace), TimeCard(workspace))
        layout = column(cards, Transport(workspace, commands))
        layout.setStretchFactor(cards, 1)
        self.setLayout(layout)
        self._player.recording_changed.connect(self._show_screens)

    def _show_screens(self) -> None:
        for screen in self._screens:
            screen.setHidden(bool(self._player.recording and self._player.no_frames))


def _policy(workspace: Workspace, side: int) -> str:
    return "Rule" if side else workspace.session.reference.label


def _return_so_far(workspace: Workspace, track: Track) -> str:
    player = workspace.player
    assert player.recording
    totals = (each.return_at(each.length) for each in player.recording.tracks)
    return f"return {number(track.return_at(player.step), decimals_for(*totals))}"
