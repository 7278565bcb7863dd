"""The rule, as it is scored, played and exported. Typing in it changes all three."""

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QHelpEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from ...engine.methods.registry import METHODS
from ...engine.rules.names import Scope, action_spellings, spellings
from ...engine.rules.text import INDENT
from ...engine.tasks.outputs import Choice
from ..commands import Commands
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.code import CodeEdit
from ..widgets.containers import column, row
from ..widgets.controls import icon_button, link_button
from ..widgets.labels import ElidedLabel, Label, plain_tip
from ..widgets.name_field import NameField
from ..wording import counted, for_window
from .annotations import annotations, tip_for
from .change import ChangePanel
from .hints import example_rule
from .refit import RefitBar

# Half a word is no mistake yet.
_FAULT_DELAY_MS = 600
_VALUES_LISTED = 30


class RulePanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._session, self._editor = workspace.session, workspace.editor
        self._workspace, self._commands = workspace, commands
        self.size_note = ElidedLabel()
        self.text = CodeEdit()
        self.text.setAccessibleName("Rule")
        self.text.setAccessibleDescription("Type to change the rule. Ctrl+Space lists the names.")
        self.text.setMinimumHeight(8 * self.text.fontMetrics().lineSpacing())
        self.text.typed.connect(self._editor.type)
        self.text.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.text.customContextMenuRequested.connect(self._show_menu)
        names = QShortcut(QKeySequence("Ctrl+Space"), self.text)
        names.setContext(Qt.ShortcutContext.WidgetShortcut)
        names.activated.connect(self._show_names)
        self.name_field = NameField(self.text)
        self.text.double_clicked.connect(self._rename_under)
        self.text.viewport().installEventFilter(self)
        self.fault = Label(role="bad", wrap=True)
        self.warnings = Label(role="warning", wrap=True)
        self.refusal = Label(role="warning", wrap=True)
        self.caveat = Label(role="muted", wrap=True)
        buttons = row(*map(icon_button, (commands.undo, commands.redo)), gap=0)
        heading = row(
            Label("Rule", "heading"), self.size_note, buttons, link_button(commands.copy_rule)
        )
        refit, change = RefitBar(workspace, commands), ChangePanel(workspace, commands)
        notices = (self.fault, self.warnings, self.refusal, self.caveat)
        self.setLayout(layout := column(heading, self.text, refit, *notices, change, gap=4))
        layout.setStretchFactor(self.text, 1)
        self._pause = QTimer(self, singleShot=True, interval=_FAULT_DELAY_MS)
        self._pause.timeout.connect(self._show_fault)
        for signal in (self._editor.changed, self._session.results_changed, theme().changed):
            signal.connect(self._refresh)
        for signal in (workspace.branches.changed, workspace.branches.live_changed):
            signal.connect(self._annotate)
        for refused in (self._editor.name_refused, workspace.extractor.refit_refused):
            refused.connect(self._show_refusal)
        self.name_field.textEdited.connect(self.refusal.hide)
        commands.rename.triggered.connect(self._rename_at_cursor)
        commands.go_to_fault.triggered.connect(self._go_to_fault)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent)):
            return False
        line, column = self.text.place_of(self.text.cursorForPosition(event.pos()))
        word = self.text.cursor_at(line, column + 1).selectedText()
        tip = plain_tip(tip_for(self._workspace, line, column, word))
        QToolTip.showText(event.globalPos(), tip, self.text)
        return True

    def _refresh(self) -> None:
        session, rule = self._session, self._session.rule
        self.text.setReadOnly(not session.editable)
        if session.editable and session.task:
            example = example_rule(session.task)
            self.text.set_hint(
                f"Press Extract, or type a rule:\n\n{example}\n\nCtrl+Space lists the names."
            )
        else:
            self.text.set_hint("Searching…" if session.run else "Open an agent first.")
        self.text.highlighter.set_task(session.task)
        if self._editor.text != self.text.toPlainText():
            self.name_field.dismiss()
        self.text.present(self._editor.text)
        self.refusal.say("")
        self.warnings.say("\n".join(self._editor.warnings))
        self._annotate()
        if self._editor.fault and self.fault.isHidden():
            self._pause.start()
        else:
            self._show_fault()
        method = session.result.method if session.result else "best so far"
        size = f"{counted(rule.terms, 'term')} · " if rule else ""
        # There is room only for the last thing that happened to the rule.
        self.size_note.setText(size and size + method.rpartition(", ")[2], size and size + method)
        run = session.run or session.extraction
        # A project may come from a method that is not installed here.
        source = METHODS.get(run.settings.method) if run else None
        departs = source and source.departs and (session.run or method.startswith(source.name))
        caveat = f"A tuned controller: it may depart from {session.reference.name}."
        self.caveat.say(caveat if departs else "")

    def _annotate(self) -> None:
        self.text.annotate(*annotations(self._workspace))

    def _show_refusal(self, reason: str) -> None:
        self.refusal.say(for_window(reason))

    def _rename_under(self, point: QPoint) -> None:
        line, column = self.text.place_of(self.text.cursorForPosition(point))
        if (index := self._editor.quantity_at(line, column)) is not None:
            self._open_name(index, line, column)

    def _rename_at_cursor(self) -> None:
        """Away from any name, the one that was defined last before the cursor, or the first."""
        line, column = self.text.place_of(self.text.textCursor())
        index, places = self._editor.quantity_at(line, column), self._editor.places
        if index is None and places:
            index = max((i for i, own in enumerate(places.quantities) if own <= line), default=0)
            line, column = places.names[index][0].line, places.names[index][0].column
        if index is not None:
            self._open_name(index, line, column)

    def _open_name(self, index: int, line: int, column: int) -> None:
        rule, places = self._session.rule, self._editor.places
        if not (rule and places and self._editor.is_sound):
            return
        here = [name for name in places.names[index] if name.line == line]
        start = max(name.column for name in here if name.column <= column)
        cursor, old = self.text.cursor_at(line, start + 1), rule.quantities[index].name
        self.text.setTextCursor(cursor)
        self.text.ensureCursorVisible()
        cursor.setPosition(cursor.selectionStart())
        self.name_field.open_at(cursor, old, lambda new: self._editor.rename(old, new))

    def _show_fault(self) -> None:
        fault = self._editor.fault
        self.fault.say(str(fault) if fault else "")
        self.text.mark((fault.line, fault.column) if fault else None)

    def _go_to_fault(self) -> None:
        if fault := self._editor.fault:
            self.text.setTextCursor(self.text.cursor_at(fault.line, fault.column))
            self.text.setFocus()

    def _show_menu(self, at: QPoint) -> None:
        if not self.text.textCursor().hasSelection():
            self.text.setTextCursor(self.text.cursorForPosition(at))
        commands, menu = self._commands, self.text.createStandardContextMenu()
        for action in menu.actions():
            if action.objectName() in ("edit-undo", "edit-redo"):
                menu.removeAction(action)
        menu.insertActions(menu.actions()[0], [commands.undo, commands.redo])
        menu.addSeparator()
        menu.addMenu(self._names(menu))
        menu.addActions([commands.rename, commands.tidy, commands.prune])
        menu.addActions([commands.refit_to_agent, commands.refit_to_return])
        self._pop_up(menu, at)

    def _show_names(self) -> None:
        self._pop_up(self._names(self), self.text.cursorRect().bottomLeft())

    def _pop_up(self, menu: QMenu, at: QPoint) -> None:
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.text.viewport().mapToGlobal(at))

    def _names(self, parent: QWidget) -> QMenu:
        session, menu = self._session, QMenu("Insert a &name", parent)
        menu.setEnabled(session.editable)
        menu.triggered.connect(lambda action: self.text.insertPlainText(action.data()))
        if not (task := session.task):
            return menu
        scope = Scope.of(session.rule) if session.rule else Scope(task)
        for index, (feature, name) in enumerate(zip(scope.columns, scope.spellings, strict=True)):
            if feature.is_ordered:
                _offer(menu, feature.label, name)
                continue
            values = menu.addMenu(feature.label.replace("&", "&&"))
            _offer(values, feature.label, name)
            for value in scope.values(index).spellings[:_VALUES_LISTED]:
                _offer(values, f"{name} == {value}", f"{name} == {value}")
        for index, name in enumerate(spellings(task.output_names, "a")):
            menu.addSeparator()
            output = task.outputs[index]
            if not isinstance(output, Choice):
                _offer(menu, output.label, name)
                continue
            indent = INDENT * (len(task.outputs) > 1)
            if indent:
                _offer(menu, f"{output.name}:", f"{name}:")
            for action, spelling in zip(output.actions, action_spellings(task, index), strict=True):
                _offer(menu, indent + action, spelling)
        return menu


def _offer(menu: QMenu, label: str, text: str) -> None:
    menu.addAction(label.replace("&", "&&")).setData(text)
