"""Choosing an environment, with its arguments."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.environments.spec import DEFAULT_STEP_CAP, EnvSpec
from ..widgets.containers import form, row
from ..widgets.controls import Choice, Count, button
from ..widgets.keywords import KeywordEdit
from .files import FileDialogs
from .form import FormDialog
from .function import choose_factory

# Suggestions only: any id can be typed.
COMMON_ENVIRONMENTS = (
    "CartPole-v1",
    "MountainCar-v0",
    "Acrobot-v1",
    "LunarLander-v3",
    "Pendulum-v1",
    "MountainCarContinuous-v0",
    "LunarLanderContinuous-v3",
    "PumpStation-v0",
)


class EnvironmentDialog(FormDialog):
    """``fitting`` are the ids known to fit the agent, and ``present`` is what it runs in now."""

    def __init__(
        self,
        parent: QWidget,
        files: FileDialogs,
        introduction: str,
        present: EnvSpec | None,
        then: Callable[[EnvSpec], None],
        fitting: Sequence[str] = (),
    ) -> None:
        super().__init__(parent, "Environment", then)
        self.name = Choice("Environment")
        self.name.setEditable(True)
        self.name.addItems(fitting or COMMON_ENVIRONMENTS)
        self.name.setToolTip("A Gymnasium id, module:Id, file.py:Class or file.py:factory")
        self.arguments = KeywordEdit("One to a line, such as\ngravity = -5")
        self.max_steps = Count(step=100, default="The environment's own")
        self.max_steps.setToolTip(
            f"Episodes end after this many steps. With no limit of its own, an environment "
            f"gets {DEFAULT_STEP_CAP:,}."
        )
        self.time_feature = QCheckBox("The agent's last input is the time that remains")
        self.time_feature.setToolTip("For an agent trained behind sb3-contrib's TimeFeatureWrapper")
        browse = button(
            "From a file…",
            "Choose a Python file that makes the environment",
            lambda: files.open_file("Open an environment", "Python (*.py)", self._choose_factory),
        )
        if present:
            self.name.setCurrentText(present.name)
            self.arguments.set_keywords(present.kwargs)
            self.max_steps.setValue(present.max_steps or 0)
            self.time_feature.setChecked(present.time_feature)
        elif not fitting:
            self.name.setCurrentText("")
        naming = row(self.name, browse)
        naming.setStretch(0, 1)
        fields = form(
            ("Name", naming), ("Arguments", self.arguments), ("Step limit", self.max_steps)
        )
        fields.addRow("", self.time_feature)
        self.arrange(introduction, fields)

    def answer(self) -> EnvSpec:
        name = self.name.currentText().strip()
        if not name:
            raise ShaplineError("Give a Gymnasium id, module:Id or file.py:factory.")
        keywords, timed = self.arguments.keywords(), self.time_feature.isChecked()
        return EnvSpec(name, keywords, timed, self.max_steps.chosen())

    def _choose_factory(self, path: Path) -> None:
        choose_factory(self, path, self.name.setCurrentText)
