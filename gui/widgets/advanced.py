"""Expert settings that never act unseen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLayout, QListWidget, QSpinBox, QWidget

from .containers import Foldout
from .labels import Label


class Advanced(Foldout):
    """While closed, it names each field that is not as it was built. `reset` puts them back."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__("Advanced", layout)
        self.summary = Label(role="muted", wrap=True)
        own = self.layout()
        assert own
        own.addWidget(self.summary)
        self._numbers = {box: box.value() for box in self.findChildren(QSpinBox)}
        self._choices = {box: box.currentIndex() for box in self.findChildren(QComboBox)}
        self._lists = self.findChildren(QListWidget)
        for signal in (
            self.button.toggled,
            *(box.valueChanged for box in self._numbers),
            *(box.currentIndexChanged for box in self._choices),
            *(each.itemChanged for each in self._lists),
            *(each.model().modelReset for each in self._lists),
        ):
            signal.connect(self._summarise)
        self._summarise()

    def reset(self) -> None:
        for number, value in self._numbers.items():
            number.setValue(value)
        for choice, index in self._choices.items():
            choice.setCurrentIndex(index)

    def _summarise(self) -> None:
        changed: list[tuple[QWidget, str]] = [
            *((box, box.text()) for box, usual in self._numbers.items() if box.value() != usual),
            *((b, b.currentText()) for b, i in self._choices.items() if b.currentIndex() != i),
        ]
        for each in self._lists:
            states = [each.item(index).checkState() for index in range(each.count())]
            if Qt.CheckState.Unchecked in states:
                changed.append((each, f"{states.count(Qt.CheckState.Checked)} of {len(states)}"))
        text = " · ".join(f"{field.accessibleName()}: {value}" for field, value in changed)
        self.summary.say("" if self.button.isChecked() else text)
