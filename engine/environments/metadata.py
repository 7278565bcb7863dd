"""The optional ``feature_names`` and ``action_names`` in an environment's metadata.

docs/your-environment.md gives their forms. They are labels, so one that does not fit the spaces
is passed over with a note.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..tasks.codec import Codec
from ..tasks.features import Feature
from ..tasks.naming import unit_of
from ..tasks.outputs import Amount, Choice, Output
from ..tasks.task import Task

Named = TypeVar("Named", Feature, Output)


def with_metadata_names(task: Task, metadata: Mapping[str, Any]) -> tuple[Task, tuple[str, ...]]:
    notes = []
    for key, name in (("feature_names", _with_features), ("action_names", _with_outputs)):
        try:
            task = task if metadata.get(key) is None else name(task, metadata[key])
        except ValueError as error:
            notes.append(f"{key} in its metadata is not used: {error}.")
    return task, tuple(notes)


def _with_features(task: Task, given: Any) -> Task:
    own = task.features[: task.observation.width]
    if task.state_space and len(own) == 1 and _are_words(given, len(own[0].values)):
        given = [given]
    named = _all_named(own, task.observation, given, "features")
    return replace(task, features=(*named, *task.features[len(own) :]))


def _with_outputs(task: Task, given: Any) -> Task:
    first, *others = task.outputs
    if isinstance(first, Choice) and not others and _are_words(given) and len(given) > 1:
        given = [given]
    return replace(task, outputs=_all_named(task.outputs, task.action, given, "outputs"))


def _all_named(items: Sequence[Named], codec: Codec, given: Any, plural: str) -> tuple[Named, ...]:
    entries = _by_key(items, codec, given) if isinstance(given, Mapping) else _listed(given)
    if len(entries) != len(items):
        raise ValueError(f"it has {len(entries)} entries for {len(items)} {plural}")
    named = tuple(_named(item, entry) for item, entry in zip(items, entries, strict=True))
    _check_distinct([item.name for item in named])
    return named


def _by_key(items: Sequence[Named], codec: Codec, given: Mapping[Any, Any]) -> list[Any]:
    """A dict speaks of a Dict's keys if it has only those. Else it lists every name in order."""
    spans = {part.path[-1]: span for part, span in codec.spans() if part.path}
    if not all(key in spans for key in given):
        return [{name: values} for name, values in given.items()]
    entries: list[Any] = [None] * len(items)
    for key, entry in given.items():
        width = spans[key].stop - spans[key].start
        entries[spans[key]] = [entry] if width == 1 and not _are_words(entry, 1) else _listed(entry)
    return entries


def _named(item: Named, entry: Any) -> Named:
    """An entry is None, "name", "name:unit", a list of values, or a dict from a name to those."""
    if entry is None:
        return item
    if isinstance(entry, Mapping) and len(entry) == 1:
        ((name, more),) = entry.items()
        is_unit = isinstance(more, str)
        return _named(item, f"{name}:{more}") if is_unit else _named(_named(item, name), more)
    if isinstance(entry, str):
        name, _, unit = (word.strip() for word in entry.partition(":"))
        if isinstance(item, Choice):
            return replace(item, name=name or item.name)
        return replace(item, name=name or item.name, unit=unit or item.unit or unit_of(name))
    words = tuple(map(str, _listed(entry)))
    if isinstance(item, Amount) or (isinstance(item, Feature) and not item.is_category):
        if words:
            raise ValueError(f"it lists values for {item.name}, which is a number")
        return item
    count = len(item.actions if isinstance(item, Choice) else item.values)
    if len(words) != count:
        raise ValueError(f"it has {len(words)} names for the {count} values of {item.name}")
    _check_distinct(words)
    field: dict[str, Any] = {"actions" if isinstance(item, Choice) else "values": words}
    return replace(item, **field)


def _listed(given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | np.ndarray):
        raise ValueError(f"it has a {type(given).__name__} where a name or a list should be")
    return list(given)


def _are_words(given: Any, count: int | None = None) -> bool:
    is_list = isinstance(given, list | tuple | np.ndarray) and count in (None, len(given))
    return is_list and all(isinstance(word, str) for word in given)


def _check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"it has {max(names, key=names.count)!r} twice")
