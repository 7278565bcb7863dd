"""Play, step, the timeline with its disagreements, speed and seed."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column, row
from ..widgets.controls import Choice, Count, icon_button, link_button
from ..widgets.labels import ElidedLabel, Label
from ..widgets.timeline import Timeline
from ..wording import counted

_SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


class Transport(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._player = player = workspace.player
        self._session = workspace.session
        self.timeline = Timeline()
        self.timeline.setToolTip(
            "<p>Drag to move through both episodes. A mark is a step of that episode at which "
            "the other policy would act differently.</p>"
        )
        self.timeline.setAccessibleName("Step")
        self.timeline.valueChanged.connect(player.seek)
        self.timeline.sliderPressed.connect(player.pause)
        self.position = ElidedLabel(Qt.AlignmentFlag.AlignHCenter)
        self.position.setFixedWidth(self.fontMetrics().horizontalAdvance("1000 / 1000") + 4)
        self.disagreements = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.disagreements.setFont(self.timeline.font())
        self.speed = Choice("Speed", 2)
        self.speed.setToolTip("Playback speed")
        self.speed.activated.connect(lambda index: player.set_speed(_SPEEDS[index]))
        self.seed = Count()
        self.seed.setAccessibleName("Episode seed")
        self.seed.setToolTip("Which episode both play")
        self.seed.setKeyboardTracking(False)
        self.seed.setFixedWidth(self.seed.minimumWidth())
        self.seed.valueChanged.connect(player.set_seed)
        actions = (commands.restart, commands.step_back, commands.play, commands.step)
        jumps = (commands.previous_disagreement, commands.next_disagreement)
        controls = row(
            row(*map(icon_button, actions), gap=0),
            self.position,
            row(*map(icon_button, jumps), gap=0),
            None,
            self.speed,
            Label("seed", "muted"),
            self.seed,
            link_button(commands.save_gif),
        )
        self.case = Label(role="warning", wrap=True)
        self._usual = link_button("Back to usual", "Play this seed with nothing varied")
        self._usual.clicked.connect(lambda: player.set_case(player.seed, None))
        varied = row(self.case, self._usual)
        varied.setStretch(0, 1)
        line = row(self.timeline, self.disagreements, gap=2)
        self.setLayout(column(varied, line, controls, gap=2))
        player.recording_changed.connect(self._show_recording)
        player.step_changed.connect(self._show_position)
        player.controls_changed.connect(self._show_controls)
        self._show_controls()
        self._show_recording()

    def _show_recording(self) -> None:
        player = self._player
        tracks = player.recording.tracks if player.recording else ()
        lengths = [track.length for track in tracks]
        self.timeline.names = (self._session.reference.label.lower(), "rule")
        self.timeline.set_lanes(list(zip(lengths, player.stretches, strict=True)))
        count, longest = player.differing_steps, max(lengths, default=0)
        tally = f"Differ in {count:,} of {counted(longest, 'step')}" if count else "No disagreement"
        tip = "\n".join(
            f"In the {name}'s episode, they differ in {each.any(axis=1).sum():,} of "
            f"{counted(len(each), 'step')}."
            for name, each in zip(self.timeline.names, player.differences, strict=False)
        )
        widest = f"Differ in {longest:,} of {longest:,} steps"
        self.disagreements.setFixedWidth(self.timeline.fontMetrics().horizontalAdvance(widest) + 6)
        self.disagreements.setText(*((tally, tip) if len(tracks) > 1 else ("",)))
        self._show_position()

    def _show_position(self) -> None:
        player = self._player
        length = player.recording.length if player.recording else 0
        with QSignalBlocker(self.timeline):
            self.timeline.setMaximum(length)
            self.timeline.setValue(player.step)
        self.timeline.setEnabled(length > 0)
        self.position.setText(f"{player.step} / {length}" if length else "")

    def _show_controls(self) -> None:
        variation = self._player.variation
        self.case.say(f"Both play with {variation.text}." if variation else "")
        self._usual.setVisible(variation is not None)
        self.speed.offer([(f"{speed:g}×", speed) for speed in _SPEEDS], self._player.speed)
        if self.seed.value() != self._player.seed:
            self.seed.setValue(self._player.seed)
