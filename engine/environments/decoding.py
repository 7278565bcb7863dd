"""A Discrete observation as several categories, where the environment has ``decode``."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import gymnasium as gym

from ..core.limits import MAX_FEATURES
from ..tasks.codec import Codec
from ..tasks.naming import task_of
from ..tasks.task import Task


def decoded_task(env: gym.Env[Any, Any], observation: Codec, action: Codec, owner: str) -> Task:
    """``decode(state)`` gives integers or words: a sequence, a named tuple or a dict of them.

    One that gives anything else, or the same for two states, serves some other purpose.
    """
    task = task_of(observation, action, owner)
    space = task.state_space
    # A wrapper may have numbered the states anew.
    if not space or env.observation_space != env.unwrapped.observation_space:
        return task
    try:
        decode = env.get_wrapper_attr("decode")
        decoded = [decode(state) for state in task.features[0].codes]
        first = decoded[0]
        names = list(first) if isinstance(first, Mapping) else getattr(first, "_fields", ())
        rows = [[d[name] for name in names] if isinstance(d, Mapping) else d for d in decoded]
        columns = [_coded(column) for column in zip(*rows, strict=True)]
    except Exception:
        return task
    table = tuple(zip(*(codes for codes, _ in columns), strict=True))
    if isinstance(first, str) or len(set(table)) != len(decoded):
        return task
    task = task_of(Codec((replace(space, table=table),)), action, owner)
    features = (
        replace(
            feature, name=str(names[i]) if names else feature.name, values=words or feature.values
        )
        for i, (feature, (_, words)) in enumerate(zip(task.features, columns, strict=True))
    )
    return replace(task, features=tuple(features))


def _coded(column: tuple[Any, ...]) -> tuple[list[int], tuple[str, ...]]:
    """Each state's integer, and the words that those stand for, if any."""
    if all(isinstance(value, str) for value in column):
        words = {word: code for code, word in enumerate(dict.fromkeys(column))}
        return [words[word] for word in column], tuple(words)
    codes = [int(value) for value in column]
    is_whole = all(isinstance(value, Integral) or value % 1 == 0 for value in column)
    if not is_whole or max(codes) - min(codes) >= MAX_FEATURES:
        raise ValueError("not a category")
    return codes, ()
