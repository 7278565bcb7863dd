"""The questions on the way out: where to save and export, and what to do with unsaved work."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QWidget

from ..engine.core.files import atomic_write, check_writable
from ..engine.core.job import Job
from ..engine.exports.origin import Origin
from ..engine.projects.project import SUFFIX
from ..engine.rules.model import Rule
from .dialogs.files import FileDialogs
from .dialogs.messages import ask
from .model.workspace import Workspace


class Saving(QObject):
    exported = Signal(object)

    def __init__(self, window: QWidget, workspace: Workspace, files: FileDialogs) -> None:
        super().__init__(window)
        self._window, self._workspace, self._files = window, workspace, files

    def save(self, then: Callable[[], object] | None = None) -> None:
        """``then`` is called only once the project is on disk."""
        if path := self._workspace.document.path:
            self._workspace.document.save(path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        def save(path: Path, suffix: str) -> None:
            self._workspace.document.save(path, then, self._workspace.opener.inputs)

        self._files.save_file("Save project", self._stem(), {SUFFIX: "Shapline project"}, save)

    def guard(self, then: Callable[[], object]) -> None:
        """Call ``then`` at once if it would lose nothing, or else once the user has decided."""
        loaded = self._workspace.session.loaded
        if not (loaded and self._workspace.document.modified):
            then()
            return
        ask(
            self._window,
            f"Save your work on {loaded.name}?",
            "Its rules and scores will be lost otherwise.",
            {"Save": lambda: self.save(then), "Don't save": then, "Cancel": None},
            default="Save",
        )

    def export(self, score: QAction) -> None:
        """Open the export dialog. ``score`` is the command that gives a rule its report."""
        from ..engine.exports.formats import FORMATS, export_rule, format_of
        from ..engine.exports.matlab import function_name
        from .dialogs.export import ExportDialog

        def save(rule: Rule, chosen: str, origin: Origin, show: bool) -> None:
            def write(path: Path, suffix: str) -> None:
                typed = path.suffix.lower() if format_of(path) else suffix
                # Several formats are C, and then the one that is shown is meant.
                name = chosen if FORMATS[chosen].suffix == typed else format_of(Path(f"a{typed}"))

                def work(job: Job) -> None:
                    content = export_rule(rule, name or chosen, replace(origin, stem=path.stem))
                    with atomic_write(path) as stream:
                        stream.write(content)

                def done() -> None:
                    if show:
                        QDesktopServices.openUrl(QUrl.fromLocalFile(path.absolute()))

                dialog.accept()
                self._write(path, work, done, cancellable=False)

            kinds: dict[str, str] = {}
            for format in (FORMATS[chosen], *FORMATS.values()):
                kinds.setdefault(format.suffix, format.label)
            stem = f"{self._stem()}-{chosen if chosen in ('vectors', 'runner') else 'rule'}"
            stem = function_name(stem) if chosen == "matlab" else stem
            files = FileDialogs(dialog, self._workspace.preferences)
            files.save_file("Export rule", stem, kinds, write)

        rule = self._workspace.session.rule
        assert rule
        dialog = ExportDialog(self._window, self._workspace, rule, self._origin(), score, save)
        dialog.open()

    def save_gif(self) -> None:
        """Save the episodes that playback shows now."""
        session, seed = self._workspace.session, self._workspace.player.seed
        loaded, rule, variation = session.loaded, session.rule, self._workspace.player.variation
        assert loaded

        def write(path: Path, suffix: str) -> None:
            def work(job: Job) -> None:
                from ..engine.exports.gif import save_gif

                save_gif(loaded, rule, path, seed, job=job, variation=variation)

            self._write(path, work)

        stem = f"{self._stem()}-seed-{seed}"
        self._files.save_file("Save playback", stem, {".gif": "Animated GIF"}, write)

    def _write(
        self,
        path: Path,
        write: Callable[[Job], None],
        then: Callable[[], None] | None = None,
        cancellable: bool = True,
    ) -> None:
        inputs = [*self._workspace.opener.inputs, *filter(None, [self._workspace.document.path])]

        def work(job: Job) -> None:
            check_writable(path, inputs)
            write(job)

        def done(_: None) -> None:
            self.exported.emit(path)
            if then:
                then()

        self._workspace.tasks.start(
            f"export {path}", work, done, label=f"Exporting {path.name}", cancellable=cancellable
        )

    def _origin(self) -> Origin:
        session, document = self._workspace.session, self._workspace.document
        project = session.project
        assert project
        if session.run:
            loaded, method = project.loaded, session.run.settings.method
            return Origin(loaded.name, method, None, loaded.environment, checks=project.checks)
        # The report names the project file only if that holds this rule.
        return Origin.of(project, None if document.modified else document.path)

    def _stem(self) -> str:
        path, loaded = self._workspace.document.path, self._workspace.session.loaded
        assert loaded
        return path.stem if path else re.sub(r"[^\w-]+", "_", loaded.name)
