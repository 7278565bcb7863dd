"""A user's own names for a task's features, categories' values, outputs and actions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..core.errors import ShaplineError
from ..rules.names import alias_index, feature_indices
from ..rules.states import state_names, undecoded
from ..tasks.features import Feature
from ..tasks.outputs import Amount, Choice, Output
from ..tasks.task import Task
from .wording import Wording

Measured = TypeVar("Measured", Feature, Amount)


@dataclass(frozen=True)
class Label:
    """For a feature or an output. ``values`` name a category's values or a choice's actions.

    An empty name, a unit of None and no values each leave that as it is.
    """

    name: str = ""
    unit: str | None = None
    values: tuple[str, ...] = ()

    @classmethod
    def read(cls, text: str, values: Iterable[str] = ()) -> "Label":
        """From ``name`` or ``name:unit``."""
        name, _, unit = (part.strip() for part in text.partition(":"))
        return cls(name, unit or None, tuple(value.strip() for value in values))


@dataclass(frozen=True)
class Names:
    """Whichever is empty changes nothing.

    features: one for each feature or, for a Discrete observation, for each state.
    outputs: one for each output.
    actions: one for each action and amount in turn, or else for each output.
    values: for some categories, each found by its old or new name, or by its index.
    """

    features: tuple[Label, ...] = ()
    outputs: tuple[Label, ...] = ()
    actions: tuple[Label, ...] = ()
    values: tuple[Label, ...] = ()


def renamed(task: Task, names: Names, wording: Wording | None = None) -> Task:
    """The task with these names, which must be distinct, of the right number, and no one's alias.

    Naming each state of a decoded Discrete observation makes it a single category again.
    """
    if task.frames > 1:  # Earlier frames are named after the features.
        return renamed(task.with_frames(1), names, wording).with_frames(task.frames)
    if task.masked:  # Its flags are named after its actions.
        return renamed(task.unmasked, names, wording).with_masks()
    wording, before = wording or Wording(), task
    if names.features:
        task = _with_features(task, names.features, wording.features)
    for label in names.values:
        task = _with_values(task, before, label, wording.values)
    if names.actions:
        task = _with_outputs(task, _by_output(task, names.actions, wording), wording.actions)
    if names.outputs:
        task = _with_outputs(task, names.outputs, wording.outputs)
    return task


def renamed_for_rule(task: Task, names: Names, wording: Wording) -> Task:
    """`renamed`, where a rule is already written over the task's columns."""
    named = renamed(task, names, wording)
    if not reads_alike(task, named):
        raise ShaplineError(
            f"{wording.features} has a name for each state, but here a state is decoded. "
            f"Give a name for each of: {', '.join(task.feature_names)}."
        )
    return named


def with_names_of(named: Task, task: Task) -> Task:
    """``task`` with the names and units of ``named``, wherever the two have the same columns."""
    named, features = named.with_frames(1).unmasked, task.unmasked.features
    outputs = task.outputs
    if reads_alike(named, task):
        # Either may have the time feature, which is the last.
        features = (
            *map(_feature_named_as, named.features, features),
            *features[len(named.features) :],
        )
    if len(named.outputs) == len(outputs):
        outputs = tuple(map(_output_named_as, named.outputs, outputs))
    return replace(task, features=features, outputs=outputs)


def reads_alike(first: Task, second: Task) -> bool:
    """Whether an observation gives both the same columns."""
    ours, theirs = (
        [(part.path, part.width, part.table) for part in task.observation.parts]
        for task in (first, second)
    )
    return ours == theirs and (first.state_space is None) == (second.state_space is None)


def _feature_named_as(named: Feature, feature: Feature) -> Feature:
    values = named.values if named.codes == feature.codes else feature.values
    return replace(feature, name=named.name, unit=named.unit, values=values)


def _output_named_as(named: Output, output: Output) -> Output:
    if isinstance(named, Amount) and isinstance(output, Amount):
        return replace(output, name=named.name, unit=named.unit)
    return named if named.summary == output.summary else output


def _with_features(task: Task, labels: Sequence[Label], option: str) -> Task:
    space, count = task.state_space, len(task.features)
    states = space.counts[0] if space else 0
    for_states = len(labels) == states + task.time_feature and not any(x.values for x in labels)
    if space and for_states:
        return _with_states(task, labels, option)
    if len(labels) != count:
        or_states = f", or {states + task.time_feature} with one for each state" * bool(space)
        raise ShaplineError(f"{option} has {_sizes(len(labels), count, 'feature')}{or_states}.")
    features = tuple(
        _with_own_values(task, _labelled(feature, label), label.values, option)
        for feature, label in zip(task.features, labels, strict=True)
    )
    names = [feature.name for feature in features]
    _check_distinct(names, "feature", option)
    if not space:
        _check_aliases(names, "feature", "s", option)
    elif taken := [n for n in names[: space.width] if alias_index(n, "s") is not None]:
        raise ShaplineError(
            f"{option} cannot call a feature {taken[0]!r}: here s0, s1, … mean the states."
        )
    return replace(task, features=features)


def _with_states(task: Task, labels: Sequence[Label], option: str) -> Task:
    count = len(state_names(task))
    task = undecoded(task, _merged(state_names(task), [label.name for label in labels[:count]]))
    time = tuple(map(_labelled, task.features[1:], labels[count:]))
    names = [*task.features[0].values, *(feature.name for feature in time)]
    _check_distinct(names, "feature", option)
    _check_aliases(names, "feature", "s", option)
    return replace(task, features=(task.features[0], *time))


def _with_values(task: Task, before: Task, label: Label, option: str) -> Task:
    is_old = label.name not in task.feature_names and label.name in before.feature_names
    try:
        [index] = feature_indices([label.name], before if is_old else task)
    except ShaplineError as error:
        raise ShaplineError(f"{option}: {error}") from error
    if not label.values:
        raise ShaplineError(f"{option} has no names for the values of {label.name}.")
    features = list(task.features)
    features[index] = _with_own_values(task, features[index], label.values, option)
    return replace(task, features=tuple(features))


def _with_own_values(task: Task, feature: Feature, names: Sequence[str], option: str) -> Feature:
    if not names:
        return feature
    if not feature.is_category:
        raise ShaplineError(f"{option} names values of {feature.name}, which is a number.")
    if len(names) != len(feature.values):
        sizes = _sizes(len(names), len(feature.values), "value")
        raise ShaplineError(f"{option} has {sizes} of {feature.name}.")
    values = _merged(feature.values, names)
    _check_distinct(values, f"value of {feature.name}", option)
    if task.state_space and not task.state_space.table:
        _check_aliases(values, "state", "s", option)
    return replace(feature, values=values)


def _by_output(task: Task, labels: Sequence[Label], wording: Wording) -> Sequence[Label]:
    """A flat list of actions and amounts as a label for each output."""
    if len(labels) == task.n_scores:
        return [
            Label(values=tuple(label.name for label in labels[span]))
            if isinstance(output, Choice)
            else labels[span.start]
            for output, span in zip(task.outputs, task.score_spans, strict=True)
        ]
    if len(labels) == len(task.outputs) > 1:
        return labels
    several = task.n_scores > len(task.outputs) > 1
    advice = f" To name each output with its actions, use {wording.outputs}." * several
    sizes = _sizes(len(labels), task.n_scores, "action")
    raise ShaplineError(f"{wording.actions} has {sizes}.{advice}")


def _with_outputs(task: Task, labels: Sequence[Label], option: str) -> Task:
    if len(labels) != len(task.outputs):
        listed = ", ".join(f"{output.name} ({output.summary})" for output in task.outputs[:12])
        raise ShaplineError(
            f"{option} has {_sizes(len(labels), len(task.outputs), 'output')}. "
            f"In order, they are: {listed}{', …' if task.outputs[12:] else '.'}"
        )
    outputs = tuple(_output(*pair, option) for pair in zip(task.outputs, labels, strict=True))
    names = [output.name for output in outputs]
    _check_distinct(names, "output", option)
    _check_aliases(names, "output", "a", option)
    return replace(task, outputs=outputs)


def _output(output: Output, label: Label, option: str) -> Output:
    name = label.name or output.name
    if isinstance(output, Amount):
        if label.values:
            raise ShaplineError(f"{option} names actions of {name}, which is a number.")
        return _labelled(output, label)
    if label.unit:
        raise ShaplineError(f"{option} gives a unit to {name}, which has {output.summary}.")
    if not label.values:
        return replace(output, name=name)
    if len(label.values) != len(output.actions):
        sizes = _sizes(len(label.values), len(output.actions), "action")
        raise ShaplineError(f"{option} has {sizes} of {name}.")
    actions = _merged(output.actions, label.values)
    _check_distinct(actions, "action", option)
    _check_aliases(actions, "action", "a", option)
    return Choice(name, actions)


def _labelled(old: Measured, label: Label) -> Measured:
    unit = old.unit if label.unit is None else label.unit
    return replace(old, name=label.name or old.name, unit=unit)


def _merged(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    return tuple(name or kept for kept, name in zip(old, new, strict=True))


def _sizes(given: int, wanted: int, noun: str) -> str:
    return f"{given} name{'s' * (given != 1)} for {wanted} {noun}{'s' * (wanted != 1)}"


def _check_distinct(names: Sequence[str], noun: str, option: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ShaplineError(f"{option} has {name!r} twice. Give each {noun} its own name.")
        seen.add(name)


def _check_aliases(names: Sequence[str], noun: str, prefix: str, option: str) -> None:
    for index, name in enumerate(names):
        if alias_index(name, prefix) not in (None, index):
            raise ShaplineError(
                f"{option} cannot call {noun} {index} {name!r}: {prefix}0, {prefix}1, … always "
                f"mean the {noun}s in order, from 0."
            )
