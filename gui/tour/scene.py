"""What a step of the tour holds, and the plots and names that the steps share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from ...engine.core.arrays import Array
from ...engine.insight.derivation import Derivation
from ...engine.rules.model import Rule
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount, Choice
from ..plots.categories import as_feature
from ..plots.marks import (
    Mark,
    action_mark,
    by_action,
    by_level,
    level_marks,
    output_range,
    repeated_mark,
)
from ..theme import DARK, theme
from ..widgets.legend import Key
from ..wording import significant
from .picture import Picture

Scale = tuple[str, Sequence[str], str]


@dataclass(frozen=True)
class Text:
    """A rule, with some lines lit, or other text in a rule's font."""

    title: str
    content: Rule | str
    caption: str = ""
    lit: tuple[int, ...] = ()


Side = Picture | Text


@dataclass(frozen=True, eq=False)
class Scene:
    """``flying`` are rows that travel from the left plot to the right one, or ``back``."""

    title: str
    source: str
    sentences: tuple[str, str]
    left: Side
    right: Side
    keys: Sequence[Key] = ()
    scale: Scale | None = None
    flying: Sequence[int] = ()
    back: bool = False


class Cast:
    """The names and colours of one derivation's actions and clusters."""

    def __init__(self, found: Derivation) -> None:
        self.found, self.is_log = found, found.extraction.held_out is not None
        self.subject = "controller" if self.is_log else "agent"
        self.span = found.task.score_spans[found.index]
        self.explanation = found.extraction.analysis.explanation.only(self.span)
        self.clusters = found.clustering.clusters

    def action(self, value: float) -> str:
        """Such as "push_left", "pump = on" or "torque = −1.2"."""
        output = self.found.output
        if isinstance(output, Amount):
            return f"{output.name} = {significant(value)}"
        several = len(self.found.task.outputs) > 1
        return f"{output.name} = " * several + output.text(value)

    def action_of(self, cluster: int) -> str:
        return self.action(self.found.clustering.cluster_actions[cluster])

    def letter(self, cluster: int) -> str:
        """Clusters are lettered in the order of their actions."""
        place = self.order.index(cluster)
        return ascii_uppercase[place] if place < len(ascii_uppercase) else str(place + 1)

    def name(self, cluster: int) -> str:
        return f"{self.letter(cluster)}: {self.action_of(cluster)}"

    @cached_property
    def order(self) -> list[int]:
        return list(np.argsort(self.found.clustering.cluster_actions, kind="stable").tolist())

    @cached_property
    def marks(self) -> dict[int, Mark]:
        """The largest cluster of an action has that action's mark, and any other a shade of it."""
        usual, marks = self.found.clustering.cluster_actions, dict[int, Mark]()
        ends = {usual.max(): 1, usual.min(): 0}  # An amount's are as on the colour map.
        is_choice, taken = isinstance(self.found.output, Choice), Counter[int]()
        for cluster in np.argsort(-np.bincount(self.clusters), kind="stable").tolist():
            action = usual[cluster]
            own = self.span.start + int(action) if is_choice else ends.get(action, 2)
            marks[cluster] = repeated_mark(action_mark(own), taken[own], theme().colours == DARK)
            taken[own] += 1
        return marks

    def by_cluster(self, shown: Sequence[int]) -> tuple[dict[Mark, Array], list[Key]]:
        keys = [
            (self.marks[c].glyph, self.marks[c].colour, f"cluster {self.name(c)}") for c in shown
        ]
        return {self.marks[c]: self.clusters == c for c in shown}, keys

    def by_action(self) -> tuple[dict[Mark, Array], list[Key], Scale | None]:
        output, actions = self.found.output, self.found.actions
        if isinstance(output, Amount):
            low, high = output_range(output, actions)
            colours = [mark.colour for mark in level_marks()]
            scale = (f"{output.label}:  {significant(low)}", colours, significant(high))
            return by_level(actions, (low, high)), [], scale
        classes = by_action(actions, self.span.start)
        pairs = zip(classes, np.unique(actions), strict=True)
        return classes, [(mark.glyph, mark.colour, self.action(a)) for mark, a in pairs], None

    def states(self, classes: dict[Mark, Array], caption: str = "") -> Picture:
        """State space along two features. A lone feature goes against the action."""
        found, (across, up) = self.found, self.found.axes
        features = found.task.features
        second = as_feature(found.output) if across == up else features[up]
        heights = found.actions if across == up else found.states[:, up]
        points = np.column_stack([found.states[:, across], heights])
        title = f"States (2 of the {len(features)} features)" if len(features) > 2 else "States"
        return Picture(title, (features[across], second), points, classes, caption)

    def vectors(self, classes: dict[Mark, Array], caption: str = "") -> Picture:
        """Shapley space, turned so that a bisector is upright."""
        found = self.found
        across = "widest spread of the vectors"
        if found.border:
            first, second = map(self.letter, found.border.pair)
            across = f"← nearer centroid {first}      nearer centroid {second} →"
        features = Feature(across), Feature("second direction of the projection")
        return Picture("Shapley vectors", features, found.turned, classes, caption)

    def centroids(self, shown: Sequence[int]) -> tuple[tuple[Array, str, str], ...]:
        return tuple((self.found.centroids[c], self.marks[c].colour, self.letter(c)) for c in shown)

    @cached_property
    def example(self) -> int:
        """A state in which the features on show count for much, though not the most of all."""
        shares = self.explanation.values[:, list(self.found.axes), self.found.score]
        return int(np.argsort(shares.sum(axis=1) + shares.min(axis=1))[len(shares) * 19 // 20])
