"""The way in for logs: from files to the preview, and from that to an extraction."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ..engine.core.job import Job
from ..engine.environments.spec import EnvSpec
from ..engine.logs.log import Columns
from ..engine.logs.recognition import LOG_SUFFIXES, is_log, minari_file
from ..engine.methods.registry import METHODS
from ..engine.opening.opened import Opened
from .dialogs.files import FileDialogs
from .model.log_files import LogFiles
from .model.workspace import Workspace
from .saving import Saving


class LogOpening:
    def __init__(self, window: QWidget, workspace: Workspace, files: FileDialogs, saving: Saving):
        self._window, self._workspace, self._files, self._saving = window, workspace, files, saving
        self._opened: tuple[tuple[Path, ...], object] = (), None

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files of the open log, unless that came from a project."""
        agent, (paths, states) = self._workspace.session.log, self._opened
        return paths if agent and agent.log.states is states else ()

    def choose_files(self) -> None:
        kinds = f"Logs ({' '.join(f'*{suffix}' for suffix in LOG_SUFFIXES)})"
        self._files.open_files("Open a log, in one file or several", kinds, self.open)

    def open(
        self,
        paths: Sequence[Path],
        environment: EnvSpec | None = None,
        otherwise: Callable[[], None] | None = None,
        columns: Columns | None = None,
    ) -> None:
        """Show the preview. With ``otherwise``, that opens a file which is no log."""
        first = paths[0]
        if otherwise and first.suffix.lower() not in LOG_SUFFIXES and not minari_file(first):
            otherwise()
            return

        def work(job: Job) -> LogFiles | None:
            return None if otherwise and not is_log(first) else LogFiles.read(paths)

        def done(files: LogFiles | None) -> None:
            if files:
                self._preview(files, columns or files.guess, environment)
            elif otherwise:
                otherwise()

        self._workspace.tasks.start("open", work, done, label=f"Reading {first.name}")

    def revise(self, environment: EnvSpec | None = None) -> None:
        """The preview again, with the open log's ticks."""
        session = self._workspace.session
        assert session.log and session.loaded
        environment = environment or session.loaded.environment
        self.open(self.paths, environment, columns=session.log.log.columns)

    def _preview(self, files: LogFiles, columns: Columns, environment: EnvSpec | None) -> None:
        from .dialogs.columns import ColumnsDialog

        workspace, paths = self._workspace, files.paths

        def take(opened: Opened) -> None:
            self._opened = paths, opened.log and opened.log.states
            workspace.opener.take(opened)
            if not METHODS[workspace.extractor.settings.method].departs:
                workspace.extractor.extract()

        def guard(opened: Opened) -> None:
            self._saving.guard(lambda: take(opened))

        ColumnsDialog(
            self._window, workspace, self._files, files, columns, environment, guard
        ).open()
