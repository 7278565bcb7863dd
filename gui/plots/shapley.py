"""Shapley space: each state's vector, in its cluster's colour, and the boundary points in red."""

import numpy as np

from ...engine.core.arrays import Array
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.features import Feature
from ..model.follower import Follower
from ..model.selection import Selection
from ..model.workspace import Workspace
from .categories import jittered, with_bands
from .colouring import boundary_class, state_classes
from .linked import LinkedPlot

Projection = tuple[Explanation, int, Array, Array]
"""Of one output: `principal_components` of its values."""


class ShapleyPlot(LinkedPlot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Shapley space", workspace)
        self._view: object = None
        self._shown: tuple[list[Feature], Array] = ([], self.points)
        self._projected: Projection | None = None
        self._projector = Follower(workspace, "components", self._take_projection)
        self._draw_if_shown()

    def _empty_message(self) -> str:
        if self._workspace.session.log and self._workspace.session.run:
            return "This follows once the search has settled what the rule remembers."
        if self._workspace.tasks.get("explain the log"):
            return "Explaining the log…"
        if self._workspace.session.run or self._workspace.tasks.get("explain"):
            return "Running the agent…"
        subject = "the controller" if self._workspace.session.log else "the agent"
        return f"Extract a rule to see how much each feature sways {subject} in each state."

    def _blank(self, message: str) -> None:
        self._projected = self._view = None
        super()._blank(message)

    def _draw(self, explanation: Explanation) -> None:
        selection = self._workspace.selection
        output, axes = selection.output, list(selection.axes)
        if not selection.components:
            features, points = contributions(selection, explanation, axes)
            if axes[0] == axes[1]:  # A lone feature's Shapley value goes against its own.
                features[0] = selection.columns[axes[0]]
                points[:, 0] = selection.coordinates(explanation.states, axes)[:, 0]
            self._show(features, points, (features, selection.score))
        elif self._projected and self._projected[:2] == (explanation, output):
            points, shares = self._projected[2:]
            features = [Feature(f"Component {i} ({s:.0%})") for i, s in enumerate(shares, 1)]
            self._show(features, points, output)
        else:
            values = explanation.only(selection.span).values
            self._projector.request(lambda: (explanation, output, *principal_components(values)))

    def _columns(self, explanation: Explanation) -> tuple[list[Feature], Array]:
        return self._shown

    def _take_projection(self, projected: Projection) -> None:
        self._projected = projected
        if projected[0] is self._workspace.session.explanation:
            self._draw_if_shown()

    def _show(self, features: list[Feature], points: Array, view: object) -> None:
        self.show_features(*features)
        classes = state_classes(self._workspace, by_cluster=True)
        self._scatter(jittered(points, features), classes, boundary_class(self._workspace))
        self.frame(with_bands(self.points, features), afresh=view != self._view)
        self._view, self._shown = view, (features, points)


def contributions(
    selection: Selection, explanation: Explanation, axes: list[int]
) -> tuple[list[Feature], Array]:
    """The labels and Shapley values (m, d) of some columns. A quantity has its features' sum.

    Sums that share a feature would lie near a line, so then features take the quantities' place.
    """
    made_of = [feature for axis in set(axes) for feature in selection.features_of(axis)]
    if len(set(made_of)) < len(made_of) and len(axes) <= len(selection.ranking):
        axes = _as_features(selection, axes)
    values, labels, sums = explanation.values[:, :, selection.score], [], []
    for axis in axes:
        name, features = selection.columns[axis].name, selection.features_of(axis)
        labels.append(Feature(f"φ {name}" if features == [axis] else f"Σφ {name}"))
        sums.append(values[:, features].sum(axis=1))
    return labels, np.column_stack(sums)


def _as_features(selection: Selection, axes: list[int]) -> list[int]:
    """Each quantity gives way to its most important feature that is on no other axis."""
    shown, count = list(axes), len(selection.ranking)
    for place, axis in enumerate(axes):
        if axis >= count:
            own = selection.features_of(axis)
            free = [feature for feature in selection.ranking if feature not in shown]
            shown[place] = next((feature for feature in free if feature in own), free[0])
    return shown


def principal_components(values: Array) -> tuple[Array, Array]:
    """(m, n, k) Shapley values on their first two components, (m, 2), and each one's share of
    the variance, (2,)."""
    vectors = values.reshape(len(values), -1).astype(float)
    vectors = np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, max(0, 2 - vectors.shape[1]))))
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    best = directions[:, [-1, -2]]
    # A component's sign is arbitrary. Fixing it keeps the picture still as states arrive.
    best *= np.sign(best[np.abs(best).argmax(axis=0), [0, 1]])
    return vectors @ best, np.maximum(variances[[-1, -2]], 0) / max(variances.sum(), 1e-300)
