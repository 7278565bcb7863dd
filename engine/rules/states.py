"""The states of a Discrete observation, which a rule may read one by one as s0, s1, …"""

from collections.abc import Sequence
from dataclasses import replace

from ..tasks.codec import Codec, Part
from ..tasks.features import Feature
from ..tasks.task import Task
from .formulas import Among, Indicator, all_of


def state_names(task: Task) -> tuple[str, ...]:
    """Each state's own name, or else its alias. Empty unless the observation is one Discrete."""
    space = task.state_space
    if space is None:
        return ()
    if space.table:
        return tuple(f"s{state}" for state in range(len(space.table)))
    category = task.features[0]
    named = enumerate(zip(category.values, category.codes, strict=True))
    return tuple(f"s{state}" if name == str(code) else name for state, (name, code) in named)


def state_indicator(task: Task, state: int) -> Indicator:
    """1 in this state, counted from 0, and else 0."""
    space = task.observation.parts[0]
    codes = space.table[state] if space.table else (int(space.low[0]) + state,)
    return Indicator(all_of(Among(i, (code,)) for i, code in enumerate(codes)), state)


def state_category(names: Sequence[str], first: int) -> Feature:
    """The one category whose `state_names` are these."""
    values = (str(first + k) if name == f"s{k}" else name for k, name in enumerate(names))
    return replace(Feature.category("state", len(names), first), values=tuple(values))


def undecoded(task: Task, names: Sequence[str] | None = None) -> Task:
    """A task with a Discrete observation, as one category whose states may be given names."""
    space = task.observation.parts[0]
    first, count = int(space.low[0]), space.counts[0]
    category = state_category(names or state_names(task), first)
    if not space.table:
        category = replace(task.features[0], values=category.values)
    return replace(
        task,
        features=(category, *task.features[space.width :]),
        observation=Codec((Part.discrete(count, first),)),
    )
