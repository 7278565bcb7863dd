"""Environments kept between blocks, since making one can cost more than an episode."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.child import heartbeat
from ..core.user_code import split_reference
from ..environments.spec import EnvSpec
from ..environments.stepper import Stepper

_kept = threading.local()


@contextmanager
def steppers(spec: EnvSpec, count: int) -> Iterator[list[Stepper]]:
    """``count`` environments, kept for the next block unless this one fails."""
    key = (spec, _edited_at(spec))
    envs: list[Stepper]
    kept_key, envs = getattr(_kept, "envs", (None, []))
    _kept.envs = (None, [])
    envs = [env for env in envs if not env.spent] if kept_key == key else []
    while len(envs) < count:
        envs.append(Stepper(spec))
        heartbeat()
    yield envs[:count]
    _kept.envs = (key, envs)


def _edited_at(spec: EnvSpec) -> int:
    reference = split_reference(spec.name)
    return reference[0].stat().st_mtime_ns if reference and reference[0].is_file() else 0
