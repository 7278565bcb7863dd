"""The settings of a training run."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.environments.spec import EnvSpec
from ...engine.training.settings import TrainingSettings, check_settings, preset
from ..commands import Commands
from ..dialogs.environment import COMMON_ENVIRONMENTS, EnvironmentDialog
from ..model.trainer import Trainer
from ..widgets.containers import Foldout, column, form, row
from ..widgets.controls import Choice, Count, link_button
from ..widgets.keywords import KeywordEdit
from ..widgets.labels import ElidedLabel

_USUAL_ALGORITHM = "ppo"  # It fits every task.


class TrainingForm(QWidget):
    """Another environment or algorithm loads its preset. ``path`` is None until one is chosen."""

    def __init__(self, trainer: Trainer, commands: Commands) -> None:
        super().__init__()
        self.path: Path | None = None
        self._trainer, self._files = trainer, commands.files
        self._spec = EnvSpec(COMMON_ENVIRONMENTS[0])
        self.environment = Choice("Environment to train in")
        self.environment.setEditable(True)
        self.environment.setInsertPolicy(Choice.InsertPolicy.NoInsert)
        self.environment.addItems(COMMON_ENVIRONMENTS)
        self.algorithm = Choice()
        self.steps, self.seed, self.n_envs = Count(1, step=10_000), Count(), Count(1, 1024)
        self.normalize = QCheckBox("Normalise observations and rewards")
        self.hyperparameters = KeywordEdit(lines=7)
        self._destination = ElidedLabel(role="")
        self.forget_path()
        options = link_button("Options…", "The environment's arguments, or one of your own")
        browse = link_button("Choose…", "Choose where the trained agent is saved")
        self.n_envs.setAccessibleName("Environments at once")
        for field, tip in (
            (self.environment, "A Gymnasium id, module:Id or file.py:factory"),
            (self.algorithm, "Those that fit the environment. Choosing one loads its preset."),
            (self.steps, "The most environment steps to train for"),
            (self.seed, "The same seed gives the same agent"),
            (self.n_envs, "How many copies of the environment gather experience"),
            (self.normalize, "Rescale them by running averages, which are saved with the agent"),
            (self.hyperparameters, "Stable-Baselines3's settings, one name = value to a line"),
        ):
            field.setToolTip(tip)
        options.clicked.connect(self._edit_environment)
        browse.clicked.connect(self._choose_path)

        naming = row(self.environment, options)
        naming.setStretch(0, 1)
        basics = row(
            form(("Environment", naming), ("Algorithm", self.algorithm)),
            form(("Steps", self.steps), ("Seed", self.seed)),
            gap=20,
        )
        basics.setStretch(0, 2)
        basics.setStretch(1, 1)
        self.advanced = Foldout(
            "Advanced",
            form(
                ("Save to", row(self._destination, browse)),
                ("Environments at once", row(self.n_envs, self.normalize, None, gap=20)),
                ("Hyperparameters", self.hyperparameters),
            ),
        )
        self.setLayout(column(basics, self.advanced))
        self.environment.currentTextChanged.connect(self._note_name)
        self.environment.activated.connect(self._consider)
        if typing := self.environment.lineEdit():
            typing.editingFinished.connect(self._consider)
        self.algorithm.currentIndexChanged.connect(self._load_preset)
        trainer.algorithms_changed.connect(self._list_algorithms)
        self._considered: EnvSpec | None = None
        self._list_algorithms()
        self._consider()

    def settings(self) -> TrainingSettings:
        """Raises `ShaplineError` for anything that can be seen to be wrong."""
        if not self._environment().name:
            raise ShaplineError("Give a Gymnasium id, module:Id or file.py:factory to train in.")
        settings = TrainingSettings(
            self._environment(),
            self.algorithm.currentData(),
            self.steps.value(),
            self.seed.value(),
            self.n_envs.value(),
            self.normalize.isChecked(),
            self.hyperparameters.keywords(),
        )
        check_settings(settings)
        return settings

    def _environment(self) -> EnvSpec:
        """Options belong to the environment that they were given for."""
        name = self.environment.currentText().strip()
        return self._spec if name == self._spec.name else EnvSpec(name)

    def _note_name(self) -> None:
        """Half a name is not made: it might be another module's, whose code would run."""
        self._considered = None
        self._trainer.consider(None)
        self._load_preset()

    def _consider(self) -> None:
        environment = self._environment()
        if environment.name and environment != self._considered:
            self._considered = environment
            self._trainer.consider(environment)

    def _list_algorithms(self) -> None:
        chosen, fitting = self.algorithm.currentData(), self._trainer.algorithms
        entries = [(name.upper(), name) for name in fitting]
        self.algorithm.offer(entries, chosen if chosen in fitting else _USUAL_ALGORITHM)
        if chosen not in fitting:
            self._load_preset()

    def _load_preset(self) -> None:
        usual = preset(self._environment(), self.algorithm.currentData())
        self.steps.setValue(usual.steps)
        self.n_envs.setValue(usual.n_envs)
        self.normalize.setChecked(usual.normalize)
        self.hyperparameters.set_keywords(usual.hyperparameters)

    def _edit_environment(self) -> None:
        def take(spec: EnvSpec) -> None:
            self._spec = spec
            if spec.name != self.environment.currentText():
                self.environment.setCurrentText(spec.name)
            self._consider()

        introduction = "Train in any registered id, module:Id or file.py:factory."
        EnvironmentDialog(self, self._files, introduction, self._environment(), take).open()

    def _choose_path(self) -> None:
        def take(path: Path, suffix: str) -> None:
            self.path = path
            self._destination.setText(str(path))

        self._files.save_file("Save the agent", "agent", {".zip": "Stable-Baselines3 agent"}, take)

    def forget_path(self) -> None:
        """The next run must not overwrite this one's agent unasked."""
        self.path = None
        self._destination.setText("A new file in Shapline's own folder")
