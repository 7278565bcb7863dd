"""What a study asks for: its agents, its methods and its seeds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.user_code import split_reference
from ..environments.spec import EnvSpec


@dataclass(frozen=True)
class StudyAgent:
    """What `open_agent` takes, under the name that the table shows."""

    name: str
    source: str
    env: EnvSpec | None = None
    normalize: Path | None = None
    onnx_output: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    activation: str | None = None


@dataclass(frozen=True)
class StudyMethod:
    """A registered method, under the label that the table shows.

    ``terms_of`` is the label of the method whose rule, for the same agent and seed, sets this
    one's most terms. ``reference`` is that of the method which the table compares it with.
    """

    label: str
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    terms_of: str | None = None
    reference: str | None = None


@dataclass(frozen=True)
class Study:
    """``name`` is that of its file, and of its tables. Settings are fields of `Settings`."""

    name: str
    title: str
    agents: tuple[StudyAgent, ...]
    methods: tuple[StudyMethod, ...]
    seeds: tuple[int, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)

    def settings_for(self, agent: StudyAgent, method: StudyMethod) -> dict[str, Any]:
        """A method's settings override an agent's, which override the study's."""
        return {**self.settings, **agent.settings, **method.settings}

    @property
    def named_code(self) -> list[str]:
        """The Python that opening its agents would run."""
        functions = [agent.source for agent in self.agents if split_reference(agent.source)]
        factories = [a.env.name for a in self.agents if a.env and a.env.runs_code]
        return list(dict.fromkeys(functions + factories))
