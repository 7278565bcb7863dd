"""Writing a requirement: from lists of names, or by typing."""

from PySide6.QtWidgets import QLineEdit, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.requirements.language import RequirementError, info_spelling, spelled_names
from ...engine.rules.names import spellings
from ...engine.tasks.features import Feature
from ..model.workspace import Workspace
from ..plots.categories import as_feature
from ..plots.limits import RETURN
from ..theme import code_font
from ..widgets.containers import column, row
from ..widgets.controls import Choice, button, link_button
from ..widgets.labels import Label
from ..widgets.shortcuts import WindowShortcuts

_KINDS = {
    "always": "always {}",
    "never": "never {}",
    "eventually": "eventually {}",
    "finally": "finally {}",
    "return": "return",
    "total of": "total({})",
    "switches of": "switches({})",
}
_FIGURES = ("return", "total of", "switches of")
_MOST_CASES = 60


class Builder(QWidget):
    """The lists write the ``text``, which is what counts and can be changed further."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._columns: dict[str, Feature] = {}
        self._replacing: str | None = None
        self.kind, self.name = Choice("Kind", 7), Choice("Name", 9)
        self.relation, self.value = Choice("Relation", 2), Choice("Value", 4)
        self.case = Choice("While", 9)
        self.value.setEditable(True)
        self.value.setInsertPolicy(Choice.InsertPolicy.NoInsert)
        self.kind.offer([(kind, kind) for kind in _KINDS], "always")
        self.text = QLineEdit(placeholderText="Choose above, or type a requirement")
        self.text.setAccessibleName("Requirement")
        self.text.setFont(code_font())
        self.text.setAcceptDrops(False)
        WindowShortcuts(self.text)
        for field, tip in (
            (self.kind, "When it must hold, or which figure of the episode is bounded"),
            (self.name, "A feature, an output, or a number in the environment's info"),
            (self.relation, "How it compares with the value"),
            (self.value, "The limit, in the environment's own units"),
            (self.case, "Only the steps at which this is true count"),
            (self.text, "Tests join with “and”, “or” and “not”. “after 10” skips the first steps."),
        ):
            field.setToolTip(tip)
        self.add = button("Add", "Keep this requirement, and verify it", self._submit)
        self._plot = link_button("Plot", "See this signal against time, in the episode on show")
        self._plot.clicked.connect(self._watch)
        self.problem = Label(role="bad", wrap=True)
        lists = row(self.kind, self.name, self.relation, self.value, self.case, self._plot, gap=5)
        lists.setStretch(1, 3)
        lists.setStretch(4, 2)
        self.setLayout(column(lists, row(self.text, self.add), self.problem, gap=5))

        for choice in (self.kind, self.name, self.relation, self.case):
            choice.activated.connect(self._compose)
        self.value.editTextChanged.connect(self._write)
        self.text.textChanged.connect(self._note_typing)
        for line in (self.text, self.value.lineEdit()):
            assert line
            line.returnPressed.connect(self._submit)
            line.setPlaceholderText(line.placeholderText() or "limit")
        workspace.session.agent_changed.connect(self.edit)
        for signal in (workspace.session.loaded_changed, workspace.player.recording_changed):
            signal.connect(self._list_names)
        self._list_names()
        self._note_typing()

    def edit(self, requirement: str | None = None) -> None:
        """Put a saved one in the field, or clear that."""
        self._replacing = requirement
        self.add.setText("Replace" if requirement else "Add")
        self.text.setText(requirement or "")
        if requirement:
            self.text.setFocus()

    def _list_names(self) -> None:
        task, track = self._workspace.session.task, self._workspace.player.track(0)
        own = (*task.features, *map(as_feature, task.outputs)) if task else ()
        columns = dict(zip(spelled_names(task) if task else (), own, strict=True))
        columns |= (
            {info_spelling(key): Feature(f"info.{key}") for key in track.info} if track else {}
        )
        self.setEnabled(bool(columns))
        self._plot.setEnabled(track is not None)
        if columns != self._columns:
            self._columns = columns
            cases = [case for name, each in columns.items() for case in _cases(name, each)]
            gates = [(f"while {case}", f" while {case}") for case in cases[:_MOST_CASES]]
            _offer(self.case, [("at every step", ""), *gates])
            self._fit_lists()

    def _fit_lists(self) -> None:
        kind, task = self.kind.currentData(), self._workspace.session.task
        outputs = spelled_names(task)[len(task.features) :] if task else ()
        names = outputs if kind == "switches of" else self._columns
        _offer(self.name, [(name, name) for name in names])
        feature = None if kind in _FIGURES else self._columns.get(self.name.currentData())
        values = _values(feature) if feature else ()
        relations = ("==", "!=") if values else (">=", "<=", ">", "<")
        _offer(self.relation, [(each, each) for each in relations])
        if values or self.value.count():
            _offer(self.value, [(each, each) for each in values])
        self.name.setEnabled(kind != "return")
        self.case.setEnabled(kind in ("always", "never"))

    def _compose(self) -> None:
        self._fit_lists()
        self._write()

    def _write(self) -> None:
        subject = _KINDS[self.kind.currentData()].format(self.name.currentData())
        case = self.case.currentData() if self.case.isEnabled() else ""
        self.text.setText(
            f"{subject} {self.relation.currentData()} {self.value.currentText()}{case}"
        )

    def _note_typing(self) -> None:
        self.problem.say("")
        self.add.setEnabled(bool(self.text.text().strip()))
        if self._replacing and not self.text.text():
            self.edit()

    def _watch(self) -> None:
        name = self._columns[self.name.currentData()].name
        self._workspace.watcher.plot(name if self.name.isEnabled() else RETURN)

    def _submit(self) -> None:
        if not (text := self.text.text().strip()):
            return
        try:
            self._workspace.verifier.add(text, self._replacing)
        except ShaplineError as error:
            self.text.setText(text)  # Columns count from the first word.
            self.text.setFocus()
            self.problem.say(str(error))
            if isinstance(error, RequirementError) and error.text == text:
                self.text.setCursorPosition(error.column - 1)
                self.problem.say(error.reason)
        else:
            self.text.setFocus()  # Add is about to be disabled, and would pass it on.
            self.edit()


def _offer(choice: Choice, entries: list[tuple[str, str]]) -> None:
    """What was chosen stays, if it is still there."""
    values, chosen = [value for _, value in entries], choice.currentData()
    choice.offer(entries, chosen if chosen in values else next(iter(values), None))


def _values(feature: Feature) -> tuple[str, ...]:
    """A category's, as they are typed."""
    is_numbered = feature.values == tuple(map(str, feature.codes))
    return feature.values if is_numbered else spellings(feature.values, "a")


def _cases(name: str, feature: Feature) -> list[str]:
    if feature.values == ("0", "1"):
        return [name, f"not {name}"]
    return [f"{name} == {value}" for value in _values(feature)[:_MOST_CASES]]
