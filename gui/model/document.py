"""The session as a file: saving, recent files, and a copy to recover after a crash."""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QSettings, QTimer, Signal

from ...engine.core.errors import ShaplineError
from ...engine.core.files import check_writable
from ...engine.core.job import Job
from ...engine.projects.project import SUFFIX, Project
from .session import Session
from .tasks import Tasks

_RECENT_FILES = 8
_BACKUP_DELAY_MS = 500


class Document(QObject):
    """Unsaved work is copied to a recovery file, which a lock marks as in use.

    A window that closes removes its copy. So a copy whose lock is free was left by a crash.
    """

    changed = Signal()
    recent_changed = Signal()
    saved = Signal(object)

    def __init__(self, session: Session, tasks: Tasks, preferences: QSettings, folder: Path):
        super().__init__()
        self.path: Path | None = None
        self.modified = False
        self._session, self._tasks, self._preferences = session, tasks, preferences
        self._edits = 0
        self._stored: Project | None = None
        self._writing = threading.Lock()
        self._backup = folder / f"{uuid.uuid4().hex}{SUFFIX}"
        with suppress(OSError):  # A read-only home loses recovery, and nothing else.
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = _lock_for(self._backup)
        self._lock.tryLock(0)
        self._timer = QTimer(self, singleShot=True, interval=_BACKUP_DELAY_MS)
        self._timer.timeout.connect(self._back_up)
        session.edited.connect(self.mark_modified)

    @property
    def recent(self) -> list[str]:
        stored = self._preferences.value("recent", [])
        entries = stored if isinstance(stored, list) else [stored]  # One entry reads as text.
        return [str(entry) for entry in entries if entry]

    def remember(self, source: str) -> None:
        others = [entry for entry in self.recent if entry != source]
        self.set_recent([source, *others][:_RECENT_FILES])

    def set_recent(self, sources: list[str]) -> None:
        self._preferences.setValue("recent", sources)
        self.recent_changed.emit()

    def mark_modified(self) -> None:
        self._edits += 1
        self.modified = True
        self._timer.start()
        self.changed.emit()

    def mark_clean(self, path: Path | None) -> None:
        """The session now holds nothing that would be missed."""
        self._edits += 1
        self.path, self.modified, self._stored = path, False, self._session.project
        self._timer.start(0)
        self.changed.emit()

    def save(
        self, path: Path, then: Callable[[], object] | None = None, inputs: Sequence[Path] = ()
    ) -> None:
        """Save in the background, never over one of ``inputs``. On success, call ``then``."""
        project, edits, loaded = self._session.project, self._edits, self._session.loaded
        assert project
        known = self._stored if path == self.path else None

        def work(job: Job) -> Project:
            check_writable(path, inputs)
            if known:
                with suppress(ShaplineError):  # A file that has gone, or is damaged, is replaced.
                    return self._merge(project, known, path, job)
            self._write(project, path, job)
            return project

        def done(written: Project) -> None:
            is_unchanged, is_same = edits == self._edits, loaded is self._session.loaded
            if is_same and written is not project and (now := self._session.project):
                now = _with_added(now, project, written)
                self._session.set_checks(now.checks)
                self._session.set_requirements(now.requirements)
            if is_unchanged:
                self.mark_clean(path)
            elif is_same:
                self.path, self._stored = path, written
                self.changed.emit()
            self.remember(str(path.absolute()))
            self.saved.emit(path)
            if then:
                then()

        label = f"Saving {path.name}"
        self._tasks.start(f"save {path}", work, done, label=label, cancellable=False)

    def abandoned(self) -> list[Path]:
        """The recovery files of windows that crashed, newest first."""
        found = {}
        for path in self._backup.parent.glob(f"*{SUFFIX}"):
            lock = _lock_for(path)
            if lock.tryLock(0):
                with suppress(OSError):
                    found[path] = path.stat().st_mtime
                lock.unlock()
        return sorted(found, key=found.__getitem__, reverse=True)

    def adopt(self, recovered: Path) -> None:
        """The session came from a recovery file: that is now this window's, and unsaved."""
        with suppress(OSError):
            recovered.replace(self._backup)
        self.path = None
        self.mark_modified()

    def close(self) -> None:
        """Call this once the tasks have ended."""
        self._timer.stop()
        with suppress(OSError):
            self._backup.unlink(missing_ok=True)
        self._lock.unlock()

    def _back_up(self) -> None:
        self._timer.setInterval(_BACKUP_DELAY_MS)
        project = self._session.project if self.modified else None

        def work(job: Job) -> None:
            # The user did not ask for this copy, so a full disk is reported only when they save.
            with suppress(ShaplineError, OSError):
                self._write(project, self._backup, job)

        self._tasks.start("backup", work, lambda _: None)

    def _merge(self, project: Project, known: Project, path: Path, job: Job) -> Project:
        """Write it, with what a terminal has saved in the file since that was as ``known``."""
        from ...engine.projects.archive import update_project

        with self._writing:
            job.check()
            return update_project(path, lambda stored: _with_added(project, known, stored))

    def _write(self, project: Project | None, path: Path, job: Job) -> None:
        """Write a project, or remove the file if there is none. Writes take turns."""
        from ...engine.projects.archive import save_project

        with self._writing:
            job.check()
            if project:
                save_project(project, path)
            else:
                path.unlink(missing_ok=True)


def _with_added(project: Project, before: Project, after: Project) -> Project:
    """With the checks and requirements that ``after`` has gained."""
    checks = [c for c in after.checks if c not in (*before.checks, *project.checks)]
    texts = [
        t for t in after.requirements if t not in (*before.requirements, *project.requirements)
    ]
    if not (checks or texts):
        return project
    return replace(
        project, checks=(*project.checks, *checks), requirements=(*project.requirements, *texts)
    )


def _lock_for(backup: Path) -> QLockFile:
    lock = QLockFile(str(backup.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only when its process has gone, however old it is.
    return lock
