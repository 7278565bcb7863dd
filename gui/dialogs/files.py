"""File dialogs that start where the last one ended."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from ..theme import theme

# Where the desktop has no dialog, Qt's own has black arrows, even in a dark theme.
_ARROWS = {
    "backButton": "chevron-left",
    "forwardButton": "chevron-right",
    "toParentButton": "chevron-up",
}


def agent_filter(label: str, *others: str) -> str:
    """For every file that a reader takes, Python, and these other suffixes."""
    from ...engine.agents.readers import agent_suffixes

    suffixes = (*agent_suffixes(), ".py", *others)
    return f"{label} ({' '.join(f'*{suffix}' for suffix in dict.fromkeys(suffixes))})"


class FileDialogs:
    def __init__(self, parent: QWidget, preferences: QSettings) -> None:
        self._parent, self._preferences = parent, preferences

    def open_file(self, title: str, kinds: str, then: Callable[[Path], None]) -> None:
        dialog = self._dialog(title, [kinds, "All files (*)"], then)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.open()

    def open_files(self, title: str, kinds: str, then: Callable[[list[Path]], None]) -> None:
        def choose(first: Path) -> None:
            then([Path(file) for file in dialog.selectedFiles()])

        dialog = self._dialog(title, [kinds, "All files (*)"], choose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.open()

    def open_folder(self, title: str, then: Callable[[Path], None]) -> None:
        dialog = self._dialog(title, [], then)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.open()

    def save_file(
        self, title: str, stem: str, kinds: dict[str, str], then: Callable[[Path, str], None]
    ) -> None:
        """``kinds`` maps each suffix to its label. ``then`` gets the path and the chosen suffix."""
        suffixes = {f"{label} (*{suffix})": suffix for suffix, label in kinds.items()}

        def suffix() -> str:
            return suffixes.get(dialog.selectedNameFilter(), next(iter(kinds)))

        dialog = self._dialog(title, list(suffixes), lambda path: then(path, suffix()))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix())
        dialog.filterSelected.connect(lambda _: dialog.setDefaultSuffix(suffix()))
        dialog.selectFile(stem + suffix())
        dialog.open()

    def start_beside(self, path: Path) -> None:
        self._preferences.setValue("folder", str(path.absolute().parent))

    def _dialog(self, title: str, filters: list[str], then: Callable[[Path], None]) -> QFileDialog:
        folder = str(self._preferences.value("folder", str(Path.cwd())))
        dialog = QFileDialog(self._parent, title, folder)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if filters:
            dialog.setNameFilters(filters)
        for name, icon in _ARROWS.items():
            if arrow := dialog.findChild(QToolButton, name):
                arrow.setIcon(theme().icon(icon))

        def accept() -> None:
            path = Path(dialog.selectedFiles()[0])
            self.start_beside(path)
            then(path)

        dialog.accepted.connect(accept)
        return dialog
