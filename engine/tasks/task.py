"""A task: its features and outputs, and the codecs between them and the environment's spaces.

States are float64 (m, n), a column for each feature. Actions are float64 (m, o), a column for each
output. Scores are (m, k), with each output's side by side.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from .codec import Codec, Part
from .features import Feature
from .frames import History, earlier_features
from .outputs import Amount, Choice, Output, differs

TIME_FEATURE = Feature("time_left", "share", 0.0, 1.0)
ALL_ALLOWED = "No action masks were given, so every action is taken as allowed."


@dataclass(frozen=True)
class Task:
    """The features are the observation's, and then Shapline's own, which its codec does not have.

    time_feature: one more is the share of the episode that remains.
    masked: the next k are flags, one for each action, of what the environment's ``action_masks``
        allows. They follow from the outputs, so whatever is given for them is replaced.
    frames: above 1, `earlier_features` come next, and replace whatever is given for them too.
    remembered: so many of the last stand for what a rule remembers, and are named as it says that.
    """

    features: tuple[Feature, ...]
    outputs: tuple[Output, ...]
    observation: Codec
    action: Codec
    time_feature: bool = False
    masked: bool = False
    frames: int = 1
    remembered: int = 0

    def __post_init__(self) -> None:
        if self.masked or self.frames > 1:
            own = self.own_features
            flags = _mask_flags(self.outputs, own) if self.masked else ()
            features = (
                *own,
                *flags,
                *earlier_features(own, self.frames),
                *self.remembered_features,
            )
            object.__setattr__(self, "features", features)

    @classmethod
    def flat(
        cls, features: Sequence[Feature] | int, outputs: Sequence[Output], first_action: int = 0
    ) -> "Task":
        """A task with no environment to give its spaces: a vector in, and the plainest space out.

        A number of features stands for s0, s1, …
        """
        if isinstance(features, int):
            features = [Feature(f"s{i}") for i in range(features)]
        bounds = [f.low for f in features], [f.high for f in features]
        observation = Codec((Part.box([len(features)], *bounds),))
        return cls(tuple(features), tuple(outputs), observation, _plainest(outputs, first_action))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def unordered(self) -> Array:
        """Which features are categories of more than a flag, (n,)."""
        return np.array([not feature.is_ordered for feature in self.features], bool)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.outputs)

    @property
    def score_names(self) -> tuple[str, ...]:
        """Of each action and each amount. With several outputs, an action's has its output's."""
        if len(self.outputs) == 1:
            return self.outputs[0].score_names
        return tuple(
            name if isinstance(output, Amount) else f"{output.name}.{name}"
            for output in self.outputs
            for name in output.score_names
        )

    @cached_property
    def score_spans(self) -> tuple[slice, ...]:
        """Each output's columns among the scores."""
        ends = accumulate((output.n_scores for output in self.outputs), initial=0)
        return tuple(slice(*pair) for pair in pairwise(ends))

    @property
    def n_scores(self) -> int:
        return sum(output.n_scores for output in self.outputs)

    @property
    def state_space(self) -> Part | None:
        """The observation's space, if it is one Discrete. Then s0, s1, … are its states."""
        only = self.observation.only
        return only if only and only.kind == "Discrete" else None

    @cached_property
    def first_actions(self) -> Array:
        """(o,): the environment's number for each choice's first action, and 0 for an amount."""
        parts = self.action.parts
        return np.array([0.0 if p.kind == "Box" else low for p in parts for low in p.low])

    def with_time_feature(self) -> "Task":
        own = self.own_features if self.masked or self.frames > 1 else self.features
        return replace(self, features=(*own, TIME_FEATURE), time_feature=True)

    @property
    def own_features(self) -> tuple[Feature, ...]:
        """The observation's, and the time feature."""
        return self.features[: self._first_flag]

    @property
    def first_earlier(self) -> int:
        """The column of the first feature that is not about the present step."""
        return self._first_flag + self.masked * self.n_scores

    @property
    def remembered_features(self) -> tuple[Feature, ...]:
        return self.features[len(self.features) - self.remembered :]

    def with_remembered(self, features: Iterable[Feature]) -> "Task":
        more = tuple(features)
        count = self.remembered + len(more)
        return replace(self, features=(*self.features, *more), remembered=count)

    def with_frames(self, frames: int) -> "Task":
        if frames == self.frames:
            return self
        return replace(self, features=self.own_features, frames=frames, remembered=0)

    def framed(self, states: Array, lengths: Array) -> Array:
        """Sequences that were read with any number of frames, as this task's states."""
        if states.shape[1] == len(self.features):
            return states
        present, rows = states[:, : self.first_earlier], list[list[float]]()
        if self.frames == 1:
            return present
        for sequence in np.split(present, np.cumsum(lengths)[:-1]):
            rows += map(History(self.own_features, self.frames), sequence.tolist())
        return np.reshape(rows, (len(states), len(self.features)))

    def with_masks(self, masked: bool = True) -> "Task":
        return replace(self, masked=True) if masked else self.unmasked

    @property
    def unmasked(self) -> "Task":
        """The task without the mask's flags."""
        if not self.masked:
            return self
        return replace(self, features=(*self.own_features, *self.remembered_features), masked=False)

    def mask_columns(self, output: int) -> range:
        """The flag of each of an output's actions. Empty unless the task is masked."""
        span, first = self.score_spans[output], self._first_flag
        return range(first + span.start, first + span.stop) if self.masked else range(0)

    def allowed_scores(self, scores: Array, states: Array) -> Array:
        """Scores (m, k), with −∞ for each action that its state (m, n) does not allow.

        Where a choice has none allowed, all score alike, as in sb3-contrib: the first is taken.
        """
        if not self.masked:
            return scores
        allowed = np.asarray(states)[:, self._first_flag : self.first_earlier] == 1
        kept = np.where(allowed, scores, -np.inf)
        for span in self.score_spans:
            kept[~allowed[:, span].any(axis=1), span] = 0.0
        return kept

    @property
    def _first_flag(self) -> int:
        return self.observation.width + self.time_feature

    def by_output(self, scores: Array) -> Iterator[tuple[Output, Array]]:
        """Each output with its own columns of the scores (m, k)."""
        for output, span in zip(self.outputs, self.score_spans, strict=True):
            yield output, scores[:, span]

    def decide(self, scores: Array) -> Array:
        """Scores (m, k) to actions (m, o)."""
        actions = np.empty((len(scores), len(self.outputs)))
        for column, (output, own) in enumerate(self.by_output(scores)):
            actions[:, column] = output.decide(own)
        return actions

    def scores_of(self, actions: Array) -> Array:
        """Scores (m, k) that `decide` turns into these actions (m, o)."""
        return np.hstack([o.scores_of(actions[:, i]) for i, o in enumerate(self.outputs)])

    def one_hot(self, states: Array) -> Array:
        """States as a network takes them: flattened as Gymnasium does, and then the time."""
        width = self.observation.width
        coded = self.observation.one_hot(states[:, :width])
        return np.hstack([coded, states[:, width : width + 1]]) if self.time_feature else coded

    def sent(self, actions: Array) -> Any:
        """Actions (m, o) as a batch of what the environment's ``step`` takes."""
        return self.action.write_batch(actions + self.first_actions)

    def agreements(self, wanted: Array, given: Array) -> tuple[float, ...]:
        """Each output's agreement between two policies' actions (m, o). 1 is full."""
        return tuple(o.agreement(wanted[:, i], given[:, i]) for i, o in enumerate(self.outputs))

    def agreement(self, wanted: Array, given: Array) -> float:
        return float(np.mean(self.agreements(wanted, given)))

    def disagreements(self, first: Array, second: Array) -> Array:
        """Where two policies' actions (m, o) differ, for each output: (m, o) boolean."""
        columns = [differs(o, first[:, i], second[:, i]) for i, o in enumerate(self.outputs)]
        return np.column_stack(columns)

    def action_text(self, action: Sequence[float]) -> str:
        """One action (o,) as a person reads it."""
        if len(self.outputs) == 1 and isinstance(self.outputs[0], Choice):
            return self.outputs[0].text(action[0])
        pairs = zip(self.outputs, action, strict=True)
        return ", ".join(f"{output.name} = {output.text(value)}" for output, value in pairs)


def _mask_flags(outputs: Sequence[Output], others: Sequence[Feature]) -> Iterator[Feature]:
    """``can_left``, or ``can_fan_on`` where there are several outputs."""
    taken = {feature.name.lower() for feature in others}
    for output in outputs:
        if not isinstance(output, Choice):
            raise ShaplineError(f"Only choices can be masked, and {output.name} is a number.")
        for action in output.actions:
            name = f"can_{output.name}_{action}" if outputs[1:] else f"can_{action}"
            while name.lower() in taken:
                name += "_now"
            taken.add(name.lower())
            yield Feature.category(name, 2)


def _plainest(outputs: Sequence[Output], start: int) -> Codec:
    counts = [output.n_scores for output in outputs if isinstance(output, Choice)]
    amounts = [output for output in outputs if isinstance(output, Amount)]
    if not counts and len({amount.whole for amount in amounts}) < 2:
        return Codec((_box(amounts, ()),))
    if not amounts:
        return Codec(
            (Part.multi_discrete(counts) if counts[1:] else Part.discrete(counts[0], start),)
        )
    return Codec(
        tuple(
            Part.discrete(o.n_scores, path=(i,)) if isinstance(o, Choice) else _box([o], (i,))
            for i, o in enumerate(outputs)
        )
    )


def _box(amounts: Sequence[Amount], path: tuple[int, ...]) -> Part:
    low, high = [a.low for a in amounts], [a.high for a in amounts]
    dtype = "int64" if any(amount.whole for amount in amounts) else "float32"
    return Part.box([len(amounts)], low, high, dtype, path)
