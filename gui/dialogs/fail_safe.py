"""Setting each input's valid range and each output's safe value."""

from collections.abc import Callable
from math import isfinite

from PySide6.QtWidgets import QFrame, QGridLayout, QLineEdit, QScrollArea, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.rules.declared_fail_safe import fail_safe_of, typed_ends, typed_value
from ...engine.rules.fail_safe import FailSafe, Valid
from ...engine.rules.model import Rule
from ...engine.rules.text import format_number
from ...engine.rules.timing import declared_name
from ...engine.tasks.outputs import Amount
from ..widgets.containers import GAP
from ..widgets.controls import Choice
from ..widgets.labels import Label, plain_tip
from .form import FormDialog

_INTRODUCTION = (
    "When an input is missing, not finite or outside its valid range, the rule gives the safe "
    "values. An input that it does not read counts only if you give it a range."
)


class FailSafeDialog(FormDialog):
    """``then`` gets the fail-safe, or None if it is removed."""

    def __init__(
        self, parent: QWidget, rule: Rule, then: Callable[[FailSafe | None], None]
    ) -> None:
        super().__init__(parent, "Fail-safe", then)
        self._rule, self._grid = rule, QGridLayout(page := QWidget())
        self._grid.setContentsMargins(0, 0, GAP, 0)
        self._grid.setColumnStretch(0, 1)
        self._add_row(*(Label(text, role="muted") for text in ("Output", "Safe value")))
        self.values = [self._add_output(index) for index in range(len(rule.task.outputs))]
        self._grid.setRowMinimumHeight(self._grid.rowCount(), GAP)
        self._add_row(*(Label(text, role="muted") for text in ("Input", "Valid from", "Valid to")))
        self.ends = [self._add_input(column) for column in range(len(rule.task.own_features))]
        self._grid.setRowStretch(self._grid.rowCount(), 1)
        scrolled = QScrollArea(widgetResizable=True)
        scrolled.setFrameShape(QFrame.Shape.NoFrame)
        scrolled.setWidget(page)
        scrolled.setMinimumHeight(min(page.sizeHint().height(), parent.height() - 260))
        self.arrange(_INTRODUCTION, scrolled)
        if rule.fail_safe:
            self.add_button("Remove", "Leave the rule with no fail-safe").clicked.connect(
                lambda: then(None)
            )

    def answer(self) -> FailSafe | None:
        task, safe, valid = self._rule.task, dict[str, str | float](), {}
        for index, (output, field) in enumerate(zip(task.outputs, self.values, strict=True)):
            if isinstance(field, Choice) and field.currentIndex() >= 0:
                safe[declared_name(task.output_names, index, "a")] = field.currentData()
            elif isinstance(field, QLineEdit) and field.text().strip():
                safe[declared_name(task.output_names, index, "a")] = typed_value(field.text())
            else:
                raise ShaplineError(f"Give the safe value of {output.name}.")
        for column, (low, high) in enumerate(self.ends):
            if low.text().strip() or high.text().strip():
                key = declared_name(task.feature_names, column, "s")
                valid[key] = typed_ends(key, low.text(), high.text())
        return fail_safe_of(safe, valid, task)

    def _add_row(self, *cells: QWidget) -> None:
        row = self._grid.rowCount()
        for column, cell in enumerate(cells):
            self._grid.addWidget(cell, row, column)

    def _add_output(self, index: int) -> QLineEdit | Choice:
        task, old = self._rule.task, self._rule.fail_safe
        output, first = task.outputs[index], int(task.first_actions[index])
        name = f"Safe value of {output.name}"
        field: QLineEdit | Choice
        if isinstance(output, Amount):
            hint = f"{output.low:g} to {output.high:g}" if output.is_bounded else "a number"
            field = _number_field(name, old.safe[index] if old else None, hint)
        else:
            field = Choice(name)
            field.setToolTip(plain_tip(name))
            field.setPlaceholderText("Choose")
            actions = ((action, code) for code, action in enumerate(output.actions, first))
            field.offer(actions, first + int(old.safe[index]) if old else None)
        self._add_row(Label(output.label), field)
        return field

    def _add_input(self, column: int) -> tuple[QLineEdit, QLineEdit]:
        feature, old = self._rule.task.features[column], self._rule.fail_safe
        own = next((x for x in (old.valid if old else ()) if x.column == column), Valid(column))
        usual = FailSafe(()).watched(self._rule.task, self._rule.features_used)
        hints = next(
            (
                [f"{end:g}" if isfinite(end) else "any" for end in x[1:]]
                for x in usual
                if x[0] == column
            ),
            ["not read"] * 2,
        )
        low = _number_field(f"Lowest valid {feature.name}", own.low, hints[0])
        high = _number_field(f"Highest valid {feature.name}", own.high, hints[1])
        self._add_row(Label(feature.label), low, high)
        return low, high


def _number_field(name: str, value: float | None, hint: str) -> QLineEdit:
    text = format_number(value) if value is not None and isfinite(value) else ""
    field = QLineEdit(text, placeholderText=hint)
    field.setAccessibleName(name)
    field.setToolTip(plain_tip(name))
    field.setFixedWidth(15 * field.fontMetrics().horizontalAdvance("0"))
    return field
