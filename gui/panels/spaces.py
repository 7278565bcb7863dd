"""Shapley space beside state space, with what a reader needs to know about each."""

import numpy as np
from PySide6.QtWidgets import QWidget

from ...engine.insight.slices import FIRST_STEP
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.outputs import Amount
from ..model.workspace import Workspace
from ..plots.categories import value_text
from ..plots.colouring import agent_actions, colour_range, second_cluster_keys
from ..plots.cube import ShapleyCube, StateCube
from ..plots.linked import HOW_TO_SELECT
from ..plots.marks import BOUNDARY_MARK, DISAGREES, action_mark, level_marks
from ..plots.plot import policy_colours
from ..plots.shapley import ShapleyPlot
from ..plots.state import StatePlot
from ..theme import theme
from ..widgets.containers import Card, column, equal_row, row
from ..widgets.controls import Choice, link_button
from ..widgets.deferred import Deferred
from ..widgets.labels import ElidedLabel, plain_tip
from ..widgets.legend import Legend
from ..wording import counted
from .axes import AxesBar
from .held import HeldSliders

_KEYED_ACTIONS = 10
_ON_CIRCLE = (
    "The two lie on a circle, so the one that is not shown takes the value that keeps the state "
    "on it. Its slider chooses the half of the circle."
)
_SHADINGS = (
    ("Rule's regions", "rule"),
    ("Agent's regions", "agent"),
    ("Disagreement", "disagreement"),
)


class SpacesPanel(QWidget):
    """Along two features or, with 3 ``dimensions``, in boxes that turn."""

    def __init__(self, workspace: Workspace, dimensions: int = 2) -> None:
        super().__init__()
        self._workspace, self._flat = workspace, dimensions == 2
        session, selection = workspace.session, workspace.selection
        self.provenance, self.held = ElidedLabel(), ElidedLabel()
        self.legend = Legend()
        self.sliders = HeldSliders(workspace, dimensions)
        self._unfold = link_button("Sliders")
        self._unfold.setCheckable(True)
        self._unfold.setToolTip("Choose where the features that are not shown are held")
        self._plot = StatePlot(workspace) if self._flat else StateCube(workspace)
        vectors = ShapleyPlot(workspace) if self._flat else ShapleyCube(workspace)
        self._shapley = Card("Shapley space", vectors, self.provenance)
        self._state = Card("State space", self._plot, row(self.held, self._unfold))
        for card in (self._shapley, self._state):
            card.title.setToolTip(plain_tip(HOW_TO_SELECT))
        self.provenance.setFixedHeight(self._unfold.sizeHint().height())
        self.held.setFixedHeight(self._unfold.sizeHint().height())
        self._redraw = Deferred(self, self._refresh)
        self.shading = Choice("Regions shown", 13)
        if isinstance(self._plot, StatePlot):
            self._add_shading()
            self._plot.problem_changed.connect(self._redraw.request)
        cards = equal_row(self._shapley, self._state)
        layout = column(AxesBar(workspace, dimensions), cards, self.sliders, self.legend)
        layout.setStretchFactor(cards, 1)
        self.setLayout(layout)
        for signal in (
            session.loaded_changed,
            session.analysis_changed,
            session.rule_changed,
            selection.changed,
            selection.slice_changed,
            selection.states_changed,
            self._unfold.toggled,
            theme().changed,
        ):
            signal.connect(self._redraw.request)
        self._refresh()

    def _add_shading(self) -> None:
        self.shading.setProperty("role", "quiet")
        self.shading.setToolTip(
            plain_tip(
                "Shade the plot by what the rule does, by what the agent does, or where they "
                "differ. The shading fades far from any visited state. The lines are the rule's "
                "boundaries: drag one to edit the rule."
            )
        )
        self.shading.activated.connect(
            lambda: self._workspace.selection.set_shading(self.shading.currentData())
        )
        self._state.header.addWidget(self.shading)
        for part in (self.shading, self._shapley.title):  # The two plots stay level.
            part.setFixedHeight(self.fontMetrics().height() + 8)

    def _refresh(self) -> None:
        session, selection = self._workspace.session, self._workspace.selection
        explanation, analysis = session.explanation, session.analysis
        shadings = [(session.reference.reword(text), shading) for text, shading in _SHADINGS]
        self.shading.offer(shadings, selection.shading)
        self.shading.setEnabled(explanation is not None)
        holding = bool(analysis or (explanation and not session.run)) and bool(
            self.sliders.features
        )
        self._unfold.setVisible(holding)
        self.sliders.setVisible(holding and self._unfold.isChecked())
        self._unfold.setText("Hide" if self._unfold.isChecked() else "Sliders")
        if explanation is None or not len(explanation.states) or not self._fits():
            remarks = self._shapley.remark, self._state.remark
            for label in (self.provenance, self.held, self.legend, *remarks):
                label.setText("")
            return
        counts = [counted(len(explanation.states), "state")]
        if len(selection.rows):
            counts = [f"{len(selection.rows):,} of {len(explanation.states):,} selected"]
        elif analysis:
            clustering = analysis.clusterings[selection.output]
            counts.append(counted(len(clustering.cluster_actions), "cluster"))
        self._shapley.remark.setText(" · ".join(counts))
        self._state.remark.setText("" if self._flat else "drag to turn")
        self.provenance.setText(*_provenance(explanation))
        self.held.setText(*self._held())
        self._explain_marks()

    def _fits(self) -> bool:
        return self._flat or self._workspace.selection.depth is not None

    def _held(self) -> tuple[str, str]:
        task, selection = self._workspace.session.task, self._workspace.selection
        assert task
        if isinstance(self._plot, StatePlot) and self._plot.problem:
            return self._plot.problem, ""
        plane, rule = selection.plane(2 if self._flat else 3), selection.rule
        held, names = selection.held, task.feature_names
        values = [
            f"{names[index]} = {value_text(task.features[index], held[index], 2)}"
            for index in self.sliders.features
            if index not in plane.followers
        ]
        circling = [f"{names[one]} follows {names[axis]}" for one, axis in plane.followers.items()]
        named = max(plane.axes) >= len(task.features)
        by_rule = selection.shading == "rule" or not self._flat
        if rule and rule.cells and selection.shading != "agent":
            return "The rule on a first step", FIRST_STEP
        if rule and by_rule and plane.is_whole(rule, selection.output):
            return "The whole rule", "The rule reads nothing else for this output."
        if circling and not values:
            return ", ".join(circling), _ON_CIRCLE
        if not values:
            return "No feature is held" if named else "Every feature is shown", ""
        categories = any(task.features[index].is_category for index in self.sliders.features)
        usual = "usual values" if categories else "medians"
        summary = f"Held at {usual}: {counted(len(values), 'feature')}"
        if selection.moved or selection.shown:
            summary = f"Held: {', '.join(values)}"
        listed = "\n".join(circling + values[:24]) + ("\n…" if len(values) > 24 else "")
        return (
            summary,
            "The regions are a slice, with the other features held at these values. A state in "
            f"which those differ may lie in another region than it seems to.\n\n{listed}",
        )

    def _explain_marks(self) -> None:
        selection, keys, scale = self._workspace.selection, [], None
        output = selection.on_show
        if isinstance(output, Amount):
            low, high = colour_range(self._workspace)
            colours = [mark.colour for mark in level_marks()]
            scale = (f"{output.label}  {low:.3g}".replace(" -", " −"), colours, f"{high:.3g}")
        else:
            shown = list(range(len(output.actions)))
            if len(shown) > _KEYED_ACTIONS:
                taken = np.unique(agent_actions(self._workspace)[:, selection.output])
                shown = taken.astype(int).tolist()[: 3 * _KEYED_ACTIONS]
            for action in shown:
                mark = action_mark(selection.span.start + action)
                keys.append((mark.glyph, mark.colour, output.actions[action]))
        agent, rule = policy_colours()
        if self._workspace.session.analysis:
            keys += second_cluster_keys(self._workspace)
            keys.append((BOUNDARY_MARK.glyph, BOUNDARY_MARK.colour, "boundary points"))
        if self._flat and selection.shading == "disagreement":
            keys.append((DISAGREES.glyph, DISAGREES.colour, "they disagree"))
        session = self._workspace.session
        first = "log" if session.log else session.reference.reword("agent's").removesuffix("'s")
        keys += [("●", agent, f"{first} now"), ("◆", rule, "rule now")]
        if self._flat and session.log:
            keys.append(("■", theme().colours.faint, "outside the recorded range"))
        if selection.shown:
            keys.append(("★", agent, selection.shown[1]))
        self.legend.set_keys(keys, scale)


def _provenance(explanation: Explanation) -> tuple[str, str]:
    """How the values were computed, in short and in full."""
    coalitions = counted(explanation.coalitions, "coalition")
    if explanation.errors is None:
        return f"Enumerated: all {coalitions}", "Every coalition of features was evaluated."
    error = float(explanation.errors[:200].mean())
    return (
        f"Sampled: {coalitions}, error ±{error:.1g}",
        f"There are too many features to evaluate every coalition, so {coalitions} were drawn "
        f"with seed {explanation.seed}. A value's standard error is about {error:.2g}.",
    )
