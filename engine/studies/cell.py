"""One method on one agent from one seed: what identifies it, and running it."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..agents.agent import LoadedAgent
from ..agents.storage import named_code, pack_agent
from ..core.child import heartbeat
from ..core.job import Job
from ..core.limits import MAX_AGENT_BYTES
from ..core.log import shapline_version
from ..core.reading import read_bytes
from ..core.user_code import split_reference
from ..core.workers import WorkerPool, hang_seconds
from ..methods.extract import extract
from ..methods.registry import default_budget, find_method
from ..methods.results import Candidate, Settings
from ..rules.names import feature_indices
from ..rules.text import format_rule
from .outcome import Outcome, Point

# A whole cell also fits and clusters, which is silent for longer than an environment's step.
_PATIENCE = 10


@dataclass(frozen=True, eq=False)
class PortableAgent:
    """An agent, with the content of each Python file that it names."""

    loaded: LoadedAgent
    code: dict[Path, bytes]

    @classmethod
    def of(cls, loaded: LoadedAgent) -> "PortableAgent":
        paths = [found[0] for name in named_code(loaded) if (found := split_reference(name))]
        return cls(loaded, {path: read_bytes(path, MAX_AGENT_BYTES) for path in paths})

    @cached_property
    def digest(self) -> str:
        """Of all that decides how it acts, and of nothing that says where its files are."""
        record, arrays = pack_agent(self.loaded.agent)
        record.pop("path", None)
        spec = self.loaded.required_environment()
        if factory := split_reference(spec.name):
            spec = replace(spec, name=f":{factory[1]}")
        contents = [*(arrays[name].tobytes() for name in sorted(arrays)), *self.code.values()]
        return _digest([record, asdict(spec), [hashlib.sha256(c).hexdigest() for c in contents]])


@dataclass(frozen=True, eq=False)
class Cell:
    """All that a worker needs."""

    agent: PortableAgent
    settings: Settings

    @classmethod
    def of(cls, agent: PortableAgent, method: str, seed: int, chosen: dict[str, Any]) -> "Cell":
        """Defaults are filled in, so that a study which spells them out has the same cells."""
        settings = Settings(method, seed, **chosen)
        usual = default_budget(find_method(method), agent.loaded.task)
        settings = replace(settings, budget=settings.budget or usual)
        if features := chosen.get("features"):
            settings = replace(settings, features=feature_indices(features, agent.loaded.task))
        return cls(agent, settings)

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def recipe(self) -> dict[str, Any]:
        loaded = self.agent.loaded
        return {
            "agent": loaded.name,
            "environment": asdict(loaded.required_environment()),
            "method": self.method,
            "settings": asdict(self.settings),
            "shapline": shapline_version(),
        }

    @cached_property
    def key(self) -> str:
        """The same for any two cells that must give the same outcome."""
        return _digest([shapline_version(), self.agent.digest, asdict(self.settings)])


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def run_cell(cell: Cell, pool: WorkerPool) -> Outcome:
    """Run the whole cell in one worker, where a hang or a crash harms nothing else."""
    return pool.call(_run_here, cell, job=Job(), patience=_PATIENCE * hang_seconds())


def _run_here(cell: Cell) -> Outcome:
    started = time.process_time()
    loaded = cell.agent.loaded
    with WorkerPool(0) as pool, Job(lambda *_: heartbeat()) as job:
        found = extract(loaded.agent, loaded.required_environment(), cell.settings, pool, job)
    trade_off, scorecard = found.trade_off, found.agent_scorecard
    points = tuple(_point(candidate) for candidate in trade_off.candidates)
    return Outcome(
        rule=points[trade_off.default].rule,
        terms=points[trade_off.default].terms,
        agreement=scorecard.agreement,
        agreement_on_rule_states=scorecard.agreement_on_rule_states,
        env_steps=found.env_steps,
        agent_returns=tuple(scorecard.agent.returns.tolist()),
        rule_returns=tuple(scorecard.rule.returns.tolist()),
        candidates=points,
        remarks=found.remarks,
        cpu_seconds=time.process_time() - started,
        paired=scorecard.paired,
    )


def _point(candidate: Candidate) -> Point:
    rule, validation = candidate.rule, candidate.validation
    return Point(
        rule.terms, **asdict(validation), agreement=candidate.agreement, rule=format_rule(rule)
    )
