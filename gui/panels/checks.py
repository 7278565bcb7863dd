"""Statements about the rule, each with its proof or its counterexample."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QToolButton, QWidget

from ...engine.checks.proofs import SCOPE, Verdict, format_statement
from ...engine.checks.statements import StatementError
from ..commands import Commands
from ..model.checker import Check
from ..model.workspace import Workspace
from ..theme import code_font
from ..widgets.containers import column, form, row
from ..widgets.controls import button, link_button
from ..widgets.labels import Label
from ..widgets.shortcuts import WindowShortcuts
from .hints import example_outcome, example_test

_CAPTION = "Counterexample to: "
_TONES = {"holds": "good", "fails": "bad", "unknown": "warning"}


class CheckView(QWidget):
    """One saved check and its answer."""

    def __init__(self, workspace: Workspace, check: Check, edit: Callable[[Check], None]) -> None:
        super().__init__()
        self._workspace, self.check = workspace, check
        self.caption = _CAPTION + format_statement(*check)
        self.answer = Label(role="plain", wrap=True)
        self.answer.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._inspect = _link("Show the state", "See this state in the inspector", self.inspect)
        self._retry = _link("Check again", "Decide it for this rule", workspace.checker.rerun)
        links = row(
            self._inspect,
            self._retry,
            None,
            _link("Edit", "Change this statement", lambda: edit(check)),
            _link("Remove", "Forget this check", lambda: workspace.checker.remove(check)),
        )
        self.setLayout(
            column(Label(format_statement(*check), wrap=True), self.answer, links, gap=3)
        )

    def refresh(self) -> None:
        checker, has_rule = self._workspace.checker, self._workspace.session.rule is not None
        answer = checker.answer(self.check)
        if isinstance(answer, Verdict):
            self.answer.say(answer.message, _TONES[answer.status])
        elif answer is not None:
            self.answer.say(str(answer), "warning")
        else:
            self.answer.say("Checking…" if checker.busy else "Not checked for this rule.", "plain")
        self._inspect.setVisible(isinstance(answer, Verdict) and answer.status == "fails")
        self._retry.setVisible(has_rule and answer is None and not checker.busy)

    def inspect(self) -> None:
        if state := self._workspace.checker.counterexample(self.check):
            self._workspace.selection.show_state(state, self.caption)


class ChecksPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._replacing: Check | None = None
        self.views: list[CheckView] = []
        self.given, self.then = QLineEdit(), QLineEdit()
        self.given.setToolTip(
            "A test as in a rule: comparisons, ranges and categories, joined by “and”, “or” and "
            "“not”. Leave it empty for every state."
        )
        self.then.setToolTip(
            "An action, several joined by “or”, or a bound on an output. With several outputs, "
            "say which: output == action."
        )
        for field in (self.given, self.then):
            field.setFont(code_font())
            field.setAcceptDrops(False)
            WindowShortcuts(field)
            field.textChanged.connect(self._note_typing)
        self.given.returnPressed.connect(self._finish_given)
        self.then.returnPressed.connect(self._submit)
        tip = "Prove the statement, or find a state that breaks it"
        self._add = button("Check", tip, self._submit)
        escape = QShortcut(QKeySequence(Qt.Key.Key_Escape), self)
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        escape.activated.connect(self._edit)
        self.problem = Label(role="bad", wrap=True)
        self._list = column()
        self.setLayout(
            column(
                Label(SCOPE, "muted", wrap=True),
                form(("Given", self.given), ("then", self.then)),
                row(link_button(commands.prune), None, self._add),
                self.problem,
                self._list,
            )
        )
        session = workspace.session
        session.agent_changed.connect(self._edit)
        for signal in (session.loaded_changed, workspace.checker.changed, workspace.tasks.changed):
            signal.connect(self._refresh)
        workspace.checker.changed.connect(self._keep_inspector_true)
        self._note_typing()

    def _refresh(self) -> None:
        session = self._workspace.session
        if session.checks != tuple(view.check for view in self.views):
            for view in self.views:
                view.hide()
                view.deleteLater()
            self.views = [CheckView(self._workspace, check, self._edit) for check in session.checks]
            last: QWidget = self._add
            for view in self.views:
                self._list.addWidget(view)
                for link in view.findChildren(QToolButton):
                    QWidget.setTabOrder(last, link)
                    last = link
        for view in self.views:
            view.refresh()
        self._add.setEnabled(bool(session.rule and self.then.text().strip()))
        if (task := session.task) and task.features:
            self.given.setPlaceholderText(example_test(task))
            self.then.setPlaceholderText(example_outcome(task))

    def _keep_inspector_true(self) -> None:
        """After an edit, the state in the inspector may be a counterexample no longer."""
        selection = self._workspace.selection
        if not (selection.shown and selection.shown[1].startswith(_CAPTION)):
            return
        state, caption = selection.shown
        view = next((view for view in self.views if view.caption == caption), None)
        answer = self._workspace.checker.answer(view.check) if view else None
        if view and (breach := self._workspace.checker.counterexample(view.check)):
            if breach != tuple(state):
                view.inspect()
        elif view is None or answer is not None:
            selection.select([])

    def _note_typing(self) -> None:
        self.problem.say("")
        self._refresh()

    def _edit(self, check: Check | None = None) -> None:
        """Put a saved check in the fields, or clear them."""
        self._replacing = check
        self._add.setText("Replace" if check else "Check")
        for field, text in zip((self.given, self.then), check or ("", ""), strict=True):
            field.setText(text)
        if check:
            self.given.setFocus()

    def _finish_given(self) -> None:
        if self.then.text().strip():
            self._submit()
        else:
            self.then.setFocus()

    def _entered(self) -> Check:
        return self.given.text().strip(), self.then.text().strip()

    def _submit(self) -> None:
        check = self._entered()

        def answered(refusal: StatementError | None) -> None:
            if refusal:
                self._refuse(refusal)
                return
            if check == self._entered():
                self._edit()
            next(view for view in self.views if view.check == check).inspect()

        if self._add.isEnabled():
            self._workspace.checker.add(check, self._replacing, answered)

    def _refuse(self, refusal: StatementError) -> None:
        field = self.given if refusal.part == "given" else self.then
        field.setText(field.text().strip())  # Columns count from the first word.
        field.setFocus()
        if refusal.column:
            field.setCursorPosition(refusal.column - 1)
        self.problem.say(str(refusal), "bad" if refusal.column else "warning")


def _link(text: str, tip: str, do: Callable[[], None]) -> QToolButton:
    link = link_button(text)
    link.setToolTip(tip)
    link.clicked.connect(lambda: do())
    return link
