"""What a user asks to open. Importing this loads no reader."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ..agents.examples import PREFIX
from ..core.user_code import split_reference
from ..environments.spec import EnvSpec
from ..tasks.task import Task
from .names import Names
from .wording import Wording


@dataclass(frozen=True)
class Request:
    """``source`` is a file, a folder, ``example:NAME`` or ``file.py:name``. A live agent has "".

    environment: takes the place of the one that the source names. If it is the same one, the
        source's settings stay unless it has its own.
    env_kwargs, max_steps, time_feature: change whichever environment is used.
    normalize: a VecNormalize file. output: which output of an ONNX file acts.
    quantity_names: new names for some of a rule's quantities, by their old ones.
    activation: what a file of weights does not say, as `Answer` reads it.
    trust: the Python that a file names may run. What the request itself names always may.
    task: the one that a rule's text is read over, in place of its environment's.
    wanted: a source of the other kind is refused unopened. A project is of both kinds.
    """

    source: str
    environment: EnvSpec | None = None
    normalize: Path | None = None
    output: str | None = None
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    max_steps: int | None = None
    time_feature: bool | None = None
    names: Names = field(default_factory=Names)
    trust: bool = False
    wanted: Literal["agent", "rule", "either"] = "either"
    task: Task | None = None
    wording: Wording = field(default_factory=Wording)
    activation: str | None = None
    quantity_names: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        """The source, taken for a path."""
        return Path(os.path.expanduser(self.source))  # noqa: PTH111 - Path's raises on ~nobody

    @property
    def file(self) -> Path | None:
        """The user's file or folder that the source is in. An example has none."""
        if self.source.startswith(PREFIX):
            return None
        reference = split_reference(self.source)
        return reference[0] if reference else self.path

    @property
    def anchored(self) -> str:
        """The source as it can be opened from any working directory."""
        if self.file is None:
            return self.source
        reference = split_reference(self.source)
        return f"{self.file.absolute()}{f':{reference[1]}' if reference else ''}"

    @property
    def changes_environment(self) -> bool:
        """Whether it has settings that need an environment to apply to."""
        return bool(self.env_kwargs or self.max_steps or self.time_feature)

    def environment_for(self, named: EnvSpec | None) -> EnvSpec | None:
        """What it makes of the environment that a file names, if that names one."""
        spec, given = named, self.environment
        if given:
            spec = named.replaced_by(given.name) if named else given
            spec = _changed(spec, given.kwargs, given.max_steps, given.time_feature or None)
        return spec and self.adjusted(spec)

    def adjusted(self, spec: EnvSpec) -> EnvSpec:
        """The environment with ``env_kwargs``, ``max_steps`` and ``time_feature``."""
        return _changed(spec, self.env_kwargs, self.max_steps, self.time_feature)

    def names_environment(self, name: str) -> bool:
        return self.environment is not None and self.environment.name == name


def _changed(
    spec: EnvSpec, kwargs: dict[str, Any], max_steps: int | None, time_feature: bool | None
) -> EnvSpec:
    return replace(
        spec,
        kwargs=spec.kwargs | kwargs,
        max_steps=max_steps or spec.max_steps,
        time_feature=spec.time_feature if time_feature is None else time_feature,
    )
