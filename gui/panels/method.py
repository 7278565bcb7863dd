"""How to extract: a method and a form, the buttons that search, and the rest folded away."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from ...engine.methods.forecast import duration
from ...engine.methods.registry import METHODS, default_budget
from ...engine.methods.results import MOST_CLUSTERS, Extraction, Settings
from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.advanced import Advanced
from ..widgets.containers import column, form, row
from ..widgets.controls import Choice, CommandButton, Count, link_button
from ..widgets.labels import Label
from ..wording import counted, sentence

_FITS = {
    "tls": "Total least squares",
    "ols": "Ordinary least squares",
    "robust": "Robust regression",
    "logistic": "Logistic regression",
    "svm": "Linear SVM",
}
_FORMS = (
    ("Automatic form", None, "The plain rule wherever it plays as well, and else the scores one."),
    ("Plain form", "plain", "Short tests on a few named quantities, to be read aloud."),
    ("Scores form", "scores", "Sums of any length, and a choice by the highest score."),
)
_NO_RETURN = (
    "This seeks return, which a log does not have. Extract with Faithful, add an environment, "
    "and then refit to return."
)
_LISTED_FEATURES = 8
_WEEK = 7 * 24 * 3600


class FeatureList(QListWidget):
    """A tick box for each feature that the rule may read."""

    def __init__(self) -> None:
        super().__init__()
        self.setSpacing(2)
        self.setAccessibleName("Features that the rule may read")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)

    def set_names(self, names: tuple[str, ...]) -> None:
        """Ticks are kept if there are as many names as before."""
        with QSignalBlocker(self):
            if len(names) != self.count():
                self.clear()
                for _ in names:
                    QListWidgetItem(self).setCheckState(Qt.CheckState.Checked)
            for index, name in enumerate(names):
                self.item(index).setText(name)
        self.setFixedHeight(min(len(names), _LISTED_FEATURES) * (self.sizeHintForRow(0) + 4) + 6)

    def tick_all(self, ticked: bool) -> None:
        for index in range(self.count()):
            self.item(index).setCheckState(
                Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
            )

    def ticked(self) -> tuple[int, ...] | None:
        """None if all are."""
        rows = range(self.count())
        chosen = tuple(i for i in rows if self.item(i).checkState() == Qt.CheckState.Checked)
        return None if len(chosen) == len(rows) else chosen


class MethodPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.method = Choice("Method", characters=5)
        offered = [name for name, method in METHODS.items() if not method.baseline]
        self.method.offer([(name.capitalize(), name) for name in offered], Settings().method)
        self.method.setToolTip("How the rule is found")
        self.form = Choice("Form of the rule", characters=10)
        self.form.offer((name, form) for name, form, _ in _FORMS)
        self.form.setCurrentIndex(0)
        for index, (_, _, tip) in enumerate(_FORMS):
            self.form.setItemData(index, tip, Qt.ItemDataRole.ToolTipRole)
        self.description = Label(role="muted", wrap=True)
        self.max_terms = Count(high=10_000, default="Automatic")
        self.max_terms.setToolTip("The largest rule to try. A term is a feature or a constant.")
        self.budget = Count(step=100_000, default="Default")
        self.budget.setToolTip("The most environment steps that the search may take")
        self.seconds = Count(high=_WEEK, step=30, default="None")
        self.seconds.setSuffix(" s")
        self.seconds.setToolTip("The steps, and the episodes that are scored, are fitted to this")
        self.timing = Label(role="muted", wrap=True)
        self.seed = Count()
        self.seed.setToolTip("The same seed gives the same rule")
        self.fit = Choice()
        self.fit.offer([(name, key) for key, name in _FITS.items()], Settings().boundary_fit)
        self.fit.setToolTip("How the paper's steps fit a line through the boundary points")
        self.clusters = Count(low=1, high=MOST_CLUSTERS, default="From the data")
        self.clusters.setToolTip("How many groups the paper's steps sort the states into (k-means)")
        self.features = FeatureList()
        everything, nothing = (
            link_button("All", "Tick every feature"),
            link_button("None", "Untick every feature"),
        )
        everything.clicked.connect(lambda: self.features.tick_all(True))
        nothing.clicked.connect(lambda: self.features.tick_all(False))
        self.advanced = Advanced(
            column(
                form(
                    ("Time limit", self.seconds),
                    ("Max terms", self.max_terms),
                    ("Step budget", self.budget),
                    ("Seed", self.seed),
                    ("Clusters", self.clusters),
                    ("Boundary fit", self.fit),
                ),
                row(Label("The rule may read", "muted"), None, everything, nothing, gap=2),
                self.features,
                gap=6,
            ),
        )
        self.keep_searching = CommandButton(commands.keep_searching)
        self.keep_searching.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Minimum)
        self.setLayout(
            column(
                row(Label("Method", "heading"), None, self.advanced.button),
                row(self.method, self.form),
                self.description,
                row(CommandButton(commands.extract, primary=True), self.keep_searching),
                self.timing,
                self.advanced,
                gap=6,
            )
        )
        for signal in (
            self.method.currentIndexChanged,
            self.form.currentIndexChanged,
            self.fit.currentIndexChanged,
            self.max_terms.valueChanged,
            self.budget.valueChanged,
            self.seconds.valueChanged,
            self.seed.valueChanged,
            self.clusters.valueChanged,
            self.features.itemChanged,
        ):
            signal.connect(self._apply)
        workspace.opener.opened.connect(self.advanced.reset)
        workspace.session.agent_changed.connect(self.features.clear)
        workspace.session.loaded_changed.connect(self._list_features)
        workspace.session.results_changed.connect(self._tell_timing)
        workspace.extractor.forecast_came.connect(self._tell_timing)
        self._list_features()
        self._tell_timing()

    def _tell_timing(self) -> None:
        """The wait for the run under way, or how the chosen one spent its time."""
        session = self._workspace.session
        forecast = session.run.forecast if session.run else None
        if forecast and forecast.is_notable:
            said = forecast.words("a time limit under Advanced and start again")
            self.timing.say(said, "muted" if forecast.fitted else "warning")
        else:
            self.timing.say(_spent(session.extraction) if session.extraction else "", "muted")

    def _list_features(self) -> None:
        task = self._workspace.session.task
        self.features.set_names(task.feature_names if task else ())
        self._apply()

    def _apply(self) -> None:
        method, extractor = METHODS[self.method.currentData()], self._workspace.extractor
        session = self._workspace.session
        about = method.description or sentence(method.summary)
        about = about.replace(" agent", " controller") if session.log else about
        self.description.setText(_NO_RETURN if session.log and method.departs else about)
        self.form.setVisible(method.has_forms)
        self.form.setToolTip(self.form.currentData(Qt.ItemDataRole.ToolTipRole))
        steps = default_budget(method, session.task) if session.task else method.default_budget
        usual = "To fit the time" if self.seconds.chosen() else f"Default ({steps:,})"
        self.budget.setSpecialValueText("Not for a log" if session.log else usual)
        self.budget.setEnabled(not session.log)
        self.keep_searching.setVisible(not session.log)
        extractor.settings = replace(
            extractor.settings,
            method=method.name,
            form=self.form.currentData() if method.has_forms else None,
            seed=self.seed.value(),
            max_terms=self.max_terms.chosen(),
            budget=None if session.log else self.budget.chosen(),
            seconds=self.seconds.chosen(),
            features=self.features.ticked(),
            clusters=self.clusters.chosen(),
            boundary_fit=self.fit.currentData(),
        )


def _spent(run: Extraction) -> str:
    if run.held_out:
        return ""  # Its remarks are beside its scores.
    steps = counted(run.env_steps, "step")
    if run.earlier:
        return f"{len(run.earlier) + 1} searches took {steps}."
    if run.settings.seconds is None:
        return ""
    scored = counted(run.settings.episodes, "episode")
    return f"Fitted to {duration(run.settings.seconds)}: {steps}, scored on {scored}."
