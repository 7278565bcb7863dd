"""The controls that say what the plots show."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QToolButton, QWidget

from ..model.workspace import Workspace
from ..plots.linked import HOW_TO_SELECT
from ..theme import theme
from ..widgets.containers import row
from ..widgets.controls import Choice
from ..widgets.labels import Label, plain_tip

# With more features than this, the list is in order of importance.
_FEW_FEATURES = 12
_ARROW_PIXELS = 50
_AXIS_TIP = "A feature or a named quantity, for both plots. They open on what the rule reads most."


class OutputChooser(QWidget):
    """Which output the views show. It is hidden for a task with one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._selection = workspace.session, workspace.selection
        self.choice = Choice("Output shown", 14)
        self.choice.setToolTip("The output that the plots and the inspector explain")
        self.choice.setMaximumWidth(260)
        self.choice.activated.connect(self._selection.set_output)
        self.setLayout(row(Label("Output", "heading"), self.choice, None, gap=6))
        self._selection.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        names = self._session.task.output_names if self._session.task else ()
        self.choice.offer(((name, i) for i, name in enumerate(names)), self._selection.output)
        self.setVisible(len(names) > 1)


class AxesBar(QWidget):
    def __init__(self, workspace: Workspace, dimensions: int) -> None:
        super().__init__()
        self._session, self._selection = session, selection = workspace.session, workspace.selection
        self.across, self.up = Choice("Horizontal axis", 5), Choice("Vertical axis", 5)
        self.third = Choice("Third axis", 5)
        self.third.setToolTip("The third feature or named quantity")
        self.third.activated.connect(lambda: selection.set_depth(self.third.currentData()))
        self.lasso = QToolButton()
        self.lasso.setCheckable(True)
        self.lasso.setProperty("role", "toggle")
        self.lasso.setAccessibleName("Lasso")
        self.lasso.setToolTip(plain_tip(f"Select states by drawing around them. {HOW_TO_SELECT}"))
        self.lasso.clicked.connect(lambda down: selection.set_lasso(down))
        self.score = Choice("Action explained", 5)
        self.score.setToolTip("The action whose Shapley values are shown")
        self.components = QCheckBox("Overview")
        self.components.setToolTip(
            "Show all of Shapley space at once, by its first two principal components (PCA)"
        )
        for choice in (self.across, self.up):
            choice.setToolTip(_AXIS_TIP)
            choice.activated.connect(self._choose_axes)
        self.score.activated.connect(lambda: selection.set_score(self.score.currentData()))
        self.components.clicked.connect(lambda ticked: selection.set_components(ticked))
        self._line = line = row(gap=6)
        self._labels: dict[Choice, Label] = {}
        axes = [("x", self.across), ("y", self.up), ("z", self.third)][:dimensions]
        for name, choice in (*axes, ("for", self.score)):
            choice.setMaximumWidth(260)
            choice.elide_mode = Qt.TextElideMode.ElideMiddle  # Long names often start alike.
            self._labels[choice] = Label(name, "muted")
            line.addWidget(self._labels[choice])
            line.addWidget(choice, 100)
            line.addSpacing(4)
        if dimensions == 2:
            line.addWidget(self.components)
        line.addStretch(1)
        line.addWidget(self.lasso)
        self.setLayout(line)
        for signal in (
            session.loaded_changed,
            session.analysis_changed,
            selection.changed,
            selection.columns_changed,
        ):
            signal.connect(self._refresh)
        selection.lasso_changed.connect(self._show_lasso)
        theme().changed.connect(self._show_lasso)
        self._show_lasso()
        self._refresh()

    def _choose_axes(self) -> None:
        self._selection.set_axes(self.across.currentData(), self.up.currentData())

    def _show_lasso(self) -> None:
        self.lasso.setIcon(theme().icon("lasso"))
        self.lasso.setChecked(self._selection.lasso)

    def _refresh(self) -> None:
        task, selection = self._session.task, self._selection
        self.setEnabled(self._session.explanation is not None)
        if task is None or not task.outputs:  # A function has none until it has an environment.
            return
        columns, count = selection.columns, len(task.features)
        order = selection.ranking if count > _FEW_FEATURES else range(count)
        features = [(columns[i].name, i) for i in (*range(count, len(columns)), *order)]
        choices = self.across, self.up, self.third
        self.third.setEnabled(selection.depth is not None)
        for choice, axis in zip(choices, (*selection.axes, selection.depth), strict=True):
            listed = {choice.itemText(i) for i in range(choice.count())}
            # Never merely reorder a list that is being read.
            if not (choice.view().isVisible() and listed == {name for name, _ in features}):
                choice.offer(features, axis)
        actions = enumerate(selection.on_show.score_names, selection.span.start)
        self.score.offer(((name, score) for score, name in actions), selection.score)
        for choice, entries in ((self.up, count), (self.score, self.score.count())):
            for part in (choice, self._labels[choice]):
                part.setVisible(entries > 1)  # With one there is nothing to choose.
        self.components.setChecked(selection.components)
        for choice in self._labels:  # Each list's share of the row is what its entry needs.
            need = self.fontMetrics().horizontalAdvance(choice.currentText())
            self._line.setStretchFactor(choice, need + _ARROW_PIXELS)
