"""Which agent is open, where it acts, how well, and anything odd about its set-up."""

import math
import re
from collections.abc import Sequence

from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from ...engine.agents.examples import examples
from ...engine.environments.spec import EnvSpec
from ...engine.tasks import outputs
from ...engine.tasks.features import Feature
from ...engine.tasks.task import Task
from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column, form, row
from ..widgets.controls import Choice, CommandButton, button, link_button
from ..widgets.labels import ElidedLabel, Label
from ..wording import (
    counted,
    environment_text,
    features_summary,
    for_window,
    mean_and_spread,
    outputs_summary,
    settings_of,
    significant,
)

_LISTED = 16


class AgentPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace, self._commands = workspace, commands
        self._examples = [
            (f"{example.environment} · {example.algorithm.upper()}", example.source)
            for example in examples()
        ]
        self.agents = Choice("Agent")
        self.agents.setPlaceholderText("Choose an example")
        self.agents.setToolTip("Bundled examples. You can also drop a file on the window.")
        self.agents.activated.connect(self._choose)
        self.environment, self.score = ElidedLabel(role=""), ElidedLabel(role="")
        self.task = ElidedLabel(role="")
        self.naming = button(
            "Name the outputs and actions…",
            "The task gives them no names, so rules and plots can only number them",
            commands.names.trigger,
        )
        commands.names.enabledChanged.connect(self.naming.setEnabled)
        self.naming.setEnabled(commands.names.isEnabled())
        self.warnings = Label(role="warning", wrap=True)
        self.notes = Label(role="muted", wrap=True)
        self._remedies = {
            action: CommandButton(action) for action in (commands.allow_code, commands.environment)
        }

        setup = link_button(
            "Set up…", "The environment, the normalisation file, and names and units"
        )
        setup.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        setup.setMenu(menu := QMenu(setup))
        menu.addActions([commands.environment, commands.normalization, commands.names])
        picking = row(self.agents, CommandButton(commands.open))
        picking.setStretch(0, 1)
        self.setLayout(
            column(
                row(Label("Agent", "heading"), None, setup),
                picking,
                form(
                    ("Environment", self.environment),
                    ("Task", self.task),
                    ("Its return", self.score),
                ),
                self.naming,
                self.warnings,
                *self._remedies.values(),
                self.notes,
            )
        )
        session = workspace.session
        for signal in (
            session.loaded_changed,
            session.baseline_changed,
            workspace.tasks.changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _choose(self) -> None:
        source = self.agents.currentData()
        if source and source != self._present():
            self._commands.opening.open(source)
        self._refresh()  # It names the open agent until another has really opened.

    def _present(self) -> str:
        """The source of the open agent if it is an example, or else ""."""
        request = self._workspace.opener.request
        return request.source if request and request.source in dict(self._examples).values() else ""

    def _refresh(self) -> None:
        session = self._workspace.session
        loaded, baseline = session.loaded, session.baseline
        own = [(loaded.name, "")] if loaded and not self._present() else []
        self.agents.offer([*own, *self._examples], self._present())

        environment = loaded.environment if loaded else None
        self.environment.setText(*_describe(environment))
        task = session.task if session.task and session.task.features else None
        self.task.setText(*_describe_task(task))
        self.naming.setVisible(bool(task and environment and _lacks_names(task)))
        if baseline:
            tip = f"Mean and standard deviation over {counted(len(baseline.seeds), 'episode')}"
            self.score.setText(mean_and_spread(baseline), tip)
        else:
            self.score.setText("Measuring…" if self._workspace.tasks.get("baseline") else "—")

        warnings = [*(loaded.warnings if loaded else ()), *(baseline.warnings if baseline else ())]
        # How an example was set up is no news, and nor is what Shapline itself recorded.
        notes = list(loaded.notes if loaded and not self._present() else ())
        notes = [note for note in notes if "from shapline.json" not in note]
        if session.unconfirmed_code:
            warnings.append("This project names Python code, which has not been allowed to run.")
        self.warnings.say(for_window("\n\n".join(warnings)))
        self.notes.say(for_window("\n".join(notes)))
        self._remedies[self._commands.allow_code].setVisible(bool(session.unconfirmed_code))
        self._remedies[self._commands.environment].setVisible(bool(loaded and not environment))


def _describe(environment: EnvSpec | None) -> tuple[str, str]:
    """A short name, and the whole recipe."""
    if environment is None:
        return "—", ""
    return environment_text(environment), "\n".join([environment.name, *settings_of(environment)])


def _describe_task(task: Task | None) -> tuple[str, str]:
    """Its size, and each feature and output."""
    if task is None:
        return "—", ""
    lines = ["It reads"]
    lines += _first([f"• {each.label}{_values(each)}" for each in task.features])
    lines.append("It decides")
    lines += _first([f"• {each.label}{_values(each)}" for each in task.outputs])
    return f"{features_summary(task)}, {outputs_summary(task)}", "\n".join(lines)


def _values(named: Feature | outputs.Output) -> str:
    if isinstance(named, outputs.Choice):
        return f": {', '.join(_first(named.actions))}"
    if isinstance(named, Feature) and named.is_category:
        return f": {', '.join(_first(named.values))}"
    is_bounded = math.isfinite(named.low) or math.isfinite(named.high)
    return f": {significant(named.low)} to {significant(named.high)}" if is_bounded else ""


def _first(texts: Sequence[str]) -> list[str]:
    rest = len(texts) - _LISTED
    return [*texts[:_LISTED], *[f"and {rest:,} more"] * (rest > 0)]


def _lacks_names(task: Task) -> bool:
    """Whether an output, or an action of one, is known only by its number."""
    names = (name for output in task.outputs for name in (output.name, *output.score_names))
    return any(re.fullmatch(r"(a|output)\d+", name) for name in names)
