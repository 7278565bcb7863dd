"""The menu bar."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QMenuBar

from ..engine.agents.examples import examples
from .commands import Commands
from .model.workspace import Workspace
from .theme import MODES, theme


class MenuBar(QMenuBar):
    def __init__(self, workspace: Workspace, commands: Commands, view: list[list[QAction]]) -> None:
        super().__init__()
        self._workspace, self._commands = workspace, commands
        self.recent = QMenu("Open &recent", self)
        self._add(
            "&File",
            [commands.open, commands.open_log, commands.open_folder, commands.open_function],
            [self._examples().menuAction(), self.recent.menuAction()],
            [commands.save, commands.save_as],
            [commands.export, commands.plot_saving.menu.menuAction(), commands.save_gif],
            [commands.quit],
        )
        self._add(
            "&Edit",
            [commands.undo, commands.redo, commands.go_back],
            [commands.copy_rule, commands.go_to_fault, commands.tidy],
            [commands.rename, commands.refit_to_agent, commands.refit_to_return],
            [commands.words, commands.new_check, commands.prune, commands.fail_safe],
        )
        self._add(
            "&Agent",
            [
                commands.environment,
                commands.normalization,
                commands.activation,
                commands.log_columns,
                commands.names,
                commands.allow_code,
            ],
        )
        self._add(
            "&Run",
            [commands.extract, commands.keep_searching, commands.score],
            [commands.stop, commands.cancel],
            [commands.experiment],
            [commands.play, commands.step, commands.step_back, commands.restart],
            [commands.next_disagreement, commands.previous_disagreement, commands.watch_worst],
        )
        self._add("&View", *view, [self._themes().menuAction()])
        self._add("&Help", [commands.tour, commands.shortcuts, commands.about])
        workspace.document.recent_changed.connect(self._list_recent)
        self._list_recent()

    def _add(self, title: str, *groups: list[QAction]) -> None:
        menu = self.addMenu(title)
        menu.setToolTipsVisible(True)
        for group in groups:
            menu.addSeparator()  # Qt hides the one at the top.
            menu.addActions(group)

    def _add_source(self, menu: QMenu, text: str, source: str) -> None:
        action = menu.addAction(text.replace("&", "&&"))
        action.triggered.connect(lambda: self._commands.opening.reopen(source))

    def _examples(self) -> QMenu:
        menu = QMenu("Open e&xample", self)
        for example in examples():
            text = f"{example.environment} · {example.algorithm.upper()}"
            self._add_source(menu, text, example.source)
        return menu

    def _list_recent(self) -> None:
        document = self._workspace.document
        for action in self.recent.actions():
            self.recent.removeAction(action)
            action.deleteLater()  # Not at once: it may be the one that was just clicked.
        for source in document.recent:
            self._add_source(self.recent, f"{Path(source).name}  ·  {Path(source).parent}", source)
        self.recent.addSeparator()
        self.recent.addAction("Clear the list").triggered.connect(lambda: document.set_recent([]))
        self.recent.setEnabled(bool(document.recent))

    def _themes(self) -> QMenu:
        menu = QMenu("T&heme", self)
        group = QActionGroup(menu)
        for mode in MODES:
            action = QAction(mode.capitalize(), group, checkable=True, checked=mode == theme().mode)
            action.triggered.connect(partial(self._set_theme, mode))
            menu.addAction(action)
        return menu

    def _set_theme(self, mode: str, checked: bool = True) -> None:
        self._workspace.preferences.setValue("theme", mode)
        theme().set_mode(mode)
