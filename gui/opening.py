"""The questions on the way in: what to open, and whatever a file leaves unsaid."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ..engine.environments.spec import EnvSpec
from ..engine.logs.recognition import LOG_SUFFIXES
from ..engine.opening.question import Undecided
from ..engine.opening.request import Request
from ..engine.projects.project import SUFFIX
from .dialogs.activation import ActivationDialog
from .dialogs.environment import EnvironmentDialog
from .dialogs.files import FileDialogs, agent_filter
from .dialogs.function import choose_function, choose_output
from .dialogs.messages import ask
from .dialogs.names import NamesDialog
from .head_start import load_extraction
from .log_opening import LogOpening
from .model.setups import recall_setup, remember_setup
from .model.workspace import Workspace
from .saving import Saving
from .wording import counted, features_summary, outputs_summary

FIRST_EXAMPLE = "example:ppo-CartPole-v1"
# Enough for this agent, and over in seconds.
_FIRST_BUDGET = 100_000


class Opening(QObject):
    began = Signal()

    def __init__(self, window: QWidget, workspace: Workspace, files: FileDialogs, saving: Saving):
        super().__init__(window)
        self._window, self._workspace, self._files, self._saving = window, workspace, files, saving
        self.logs = LogOpening(window, workspace, files, saving)
        workspace.opener.output_needed.connect(self._ask_for_output)
        workspace.opener.undecided.connect(self._ask_how_it_acts)
        workspace.opener.opened.connect(self._ask_what_is_missing)
        workspace.session.agent_changed.connect(self._remember_setup)

    def begin(self, source: str | None) -> None:
        """At launch: the source given, else work lost in a crash, else an example."""
        self._workspace.tasks.start("imports", lambda job: load_extraction(), lambda _: None)
        self.began.emit()
        if source:
            self.open(source)
        elif abandoned := self._workspace.document.abandoned():
            self._offer_recovery(abandoned[0])
        else:
            self._open_example()

    def open(self, source: str, environment: EnvSpec | None = None) -> None:
        if source.lower().endswith(".py"):
            choose_function(self._window, Path(source), self.open)
        else:
            self._open(Request(source, environment))

    def reopen(self, source: str) -> None:
        """Open a recent file with the environment, normalisation and choices that it last had."""
        self._open(recall_setup(self._workspace.preferences, source))

    def open_file(self) -> None:
        kinds = agent_filter("Agents, logs and projects", SUFFIX, *LOG_SUFFIXES)
        self._files.open_file("Open an agent, a log or a project", kinds, self._open_path)

    def open_folder(self) -> None:
        self._files.open_folder("Open an RL Zoo or Hugging Face folder", self._open_path)

    def open_function(self) -> None:
        self._files.open_file("Open a Python function", "Python (*.py)", self._open_path)

    def choose_environment(self) -> None:
        loaded, opener = self._workspace.session.loaded, self._workspace.opener
        assert loaded
        task, introduction = loaded.task, f"Where does {loaded.name} act?"
        if task.features:  # A function takes its shape from the environment.
            introduction += f" It has {features_summary(task)} and {outputs_summary(task)}."
        if len(loaded.environment_choices) > 1:
            introduction += " Several environments fit."

        def choose(environment: EnvSpec) -> None:
            is_same = loaded.environment and loaded.environment.is_called(environment.name)
            if self.logs.paths and not is_same:  # Its columns are matched with the features afresh.
                self.logs.revise(environment)
            elif environment != loaded.environment:
                opener.set_environment(environment, self._saving.guard)

        EnvironmentDialog(
            self._window,
            self._files,
            introduction,
            loaded.environment,
            choose,
            loaded.environment_choices,
        ).open()

    def choose_normalization(self) -> None:
        def choose(path: Path) -> None:
            self._saving.guard(lambda: self._workspace.opener.set_normalization(path))

        kinds = "VecNormalize, or mean and var (*.pkl *.json *.npz)"
        self._files.open_file("Open normalisation statistics", kinds, choose)

    def choose_activation(self) -> None:
        self._saving.guard(self._workspace.opener.ask_activation)

    def edit_names(self) -> None:
        session = self._workspace.session
        assert session.task
        defined = {q.name for result in session.results for q in result.rule.quantities}
        NamesDialog(self._window, session.task, defined, session.rename).open()

    def confirm_code(self) -> None:
        session = self._workspace.session
        ask(
            self._window,
            "This project names Python code. Run it?",
            "\n".join(session.unconfirmed_code)
            + "\n\nCode can do anything that you can, so run it only if you trust it. Without it "
            "you can read the results and export rules, but not play or extract.",
            {"Run it": session.allow_code, "Don't run it": None},
            default="Don't run it",
        )

    def _open(self, request: Request) -> None:
        def open_agent() -> None:
            self._saving.guard(lambda: self._workspace.opener.open(request))

        self.logs.open([request.path], request.environment, otherwise=open_agent)

    def _remember_setup(self) -> None:
        if (request := self._workspace.opener.request) and request.file:
            remember_setup(self._workspace.preferences, request)
            self._files.start_beside(request.file)  # Its environment is likely to be there.

    def _open_path(self, path: Path) -> None:
        self.open(str(path))

    def _open_example(self) -> None:
        workspace = self._workspace
        first_launch = not workspace.preferences.value("launched", False, bool)
        workspace.preferences.setValue("launched", True)
        workspace.extractor.rule_comes_first = first_launch
        workspace.opener.open(Request(FIRST_EXAMPLE), self._demonstrate if first_launch else None)

    def _demonstrate(self) -> None:
        workspace = self._workspace

        def finish() -> None:
            # Nobody asked for this run, so closing the window does not ask to save it.
            workspace.document.mark_clean(workspace.document.path)
            if workspace.player.ended:
                workspace.player.play()

        workspace.extractor.extract(then=finish, budget=_FIRST_BUDGET)
        workspace.player.play()

    def _offer_recovery(self, path: Path) -> None:
        def discard() -> None:
            with suppress(OSError):
                path.unlink()
            self.begin(None)

        request = Request(str(path))
        when = datetime.fromtimestamp(path.stat().st_mtime).strftime("%d %B at %H:%M")
        ask(
            self._window,
            "Shapline closed with unsaved work. Recover it?",
            f"It was last changed on {when}.",
            {
                "Recover": lambda: self._workspace.opener.open(request, recovering=True),
                "Discard": discard,
                "Later": self._open_example,
            },
            default="Recover",
        )

    def _ask_what_is_missing(self) -> None:
        session = self._workspace.session
        if session.unconfirmed_code:
            self.confirm_code()
        elif session.loaded and session.loaded.environment is None and not session.log:
            request = self._workspace.opener.request
            if not (request and request.activation):  # Then the user has already been asked.
                self.choose_environment()

    def _ask_how_it_acts(self, request: Request, asked: Undecided) -> None:
        """The environment comes first, since play in it may settle the rest."""
        opener, loaded = self._workspace.opener, asked.loaded

        def choose() -> None:
            ActivationDialog(
                self._window, asked, lambda answer: opener.open(replace(request, activation=answer))
            ).open()

        if loaded.environment:
            choose()
            return
        dialog = EnvironmentDialog(
            self._window,
            self._files,
            f"Where does {loaded.name} act? It has {counted(len(loaded.task.features), 'input')} "
            f"and {counted(loaded.task.n_scores, 'output')}. Its file does not say how to run it, "
            "so each way will be played there.",
            None,
            lambda environment: opener.open(replace(request, environment=environment)),
            loaded.environment_choices,
        )
        skip = dialog.add_button("No environment", "Say yourself how to run it")
        skip.clicked.connect(choose)
        dialog.open()

    def _ask_for_output(self, request: Request, choices: tuple[str, ...]) -> None:
        opener = self._workspace.opener
        choose_output(
            self._window, choices, lambda name: opener.open(replace(request, output=name))
        )
