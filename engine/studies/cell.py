"""One method on one agent from one seed: what identifies it, and running it."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..agents.agent import Subject
from ..agents.storage import named_code, pack_agent
from ..core.child import heartbeat
from ..core.job import Job
from ..core.limits import MAX_AGENT_BYTES
from ..core.log import shapline_version
from ..core.reading import read_bytes
from ..core.user_code import split_reference
from ..core.workers import WorkerPool, hang_seconds
from ..methods.explain import some_rows
from ..methods.extract import extract, search
from ..methods.guidance import unguided
from ..methods.ledger import Ledger
from ..methods.results import DEFAULT_BUDGETS, Candidate, Settings, TradeOff
from ..methods.run import Run
from ..rollouts.seeds import report_seeds
from ..rules.names import feature_indices
from ..rules.text import format_rule
from ..scores.scoring import environment_of, score_rule
from .design import TREES
from .outcome import Outcome, Point

# A whole cell also fits and clusters, which is silent for longer than an environment's step.
_PATIENCE = 10


@dataclass(frozen=True, eq=False)
class Specimen:
    """A subject, with the content of each Python file that it names."""

    subject: Subject
    code: dict[Path, bytes]

    @classmethod
    def of(cls, subject: Subject) -> "Specimen":
        paths = [found[0] for name in named_code(subject) if (found := split_reference(name))]
        return cls(subject, {path: read_bytes(path, MAX_AGENT_BYTES) for path in paths})

    @cached_property
    def digest(self) -> str:
        """Of all that decides how it acts, and of nothing that says where its files are."""
        record, arrays = pack_agent(self.subject.agent)
        record.pop("path", None)
        spec = environment_of(self.subject)
        if factory := split_reference(spec.name):
            spec = replace(spec, name=f":{factory[1]}")
        contents = [*(arrays[name].tobytes() for name in sorted(arrays)), *self.code.values()]
        return _digest([record, asdict(spec), [hashlib.sha256(c).hexdigest() for c in contents]])


@dataclass(frozen=True, eq=False)
class Cell:
    """All that a worker needs. For a baseline, ``settings.method`` is faithful."""

    specimen: Specimen
    method: str
    settings: Settings

    @classmethod
    def of(cls, specimen: Specimen, method: str, seed: int, chosen: dict[str, Any]) -> "Cell":
        """Defaults are filled in, so that a study which spells them out has the same cells."""
        settings = Settings(seed=seed, **chosen)
        for own in DEFAULT_BUDGETS:
            if method == own:
                settings = replace(settings, method=own)
        settings = replace(settings, budget=settings.budget or DEFAULT_BUDGETS[settings.method])
        if features := chosen.get("features"):
            names = specimen.subject.signature.feature_names
            settings = replace(settings, features=feature_indices(features, names))
        return cls(specimen, method, settings)

    @property
    def recipe(self) -> dict[str, Any]:
        subject = self.specimen.subject
        return {
            "agent": subject.name,
            "environment": asdict(environment_of(subject)),
            "method": self.method,
            "settings": asdict(self.settings),
            "shapline": shapline_version(),
        }

    @cached_property
    def key(self) -> str:
        """The same for any two cells that must give the same outcome."""
        return _digest(
            [shapline_version(), self.specimen.digest, self.method, asdict(self.settings)]
        )


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def run_cell(cell: Cell, pool: WorkerPool) -> Outcome:
    """Run the whole cell in one worker, where a hang or a crash harms nothing else."""
    return pool.call(_run_here, cell, job=Job(), patience=_PATIENCE * hang_seconds())


def _run_here(cell: Cell) -> Outcome:
    started = time.process_time()
    subject, settings = cell.specimen.subject, cell.settings
    with WorkerPool(0) as pool, Job(lambda *_: heartbeat()) as job:
        if cell.method == settings.method:
            found = extract(subject, settings, pool, job)
            trade_off, scorecard = found.trade_off, found.scorecard
            steps, remarks = found.env_steps, found.remarks
        else:
            run = Run(subject, settings, pool, job)
            trade_off = _baseline(cell.method, run)
            rule = trade_off.candidates[trade_off.default].rule
            scorecard = score_rule(subject, rule, report_seeds(settings.episodes), pool, job)
            steps, remarks = run.steps, ()
    points = tuple(_point(candidate) for candidate in trade_off.candidates)
    return Outcome(
        rule=points[trade_off.default].rule,
        terms=points[trade_off.default].terms,
        agreement=scorecard.agreement,
        agreement_on_rule_states=scorecard.agreement_on_rule_states,
        env_steps=steps,
        agent_returns=tuple(scorecard.agent.returns.tolist()),
        rule_returns=tuple(scorecard.rule.returns.tolist()),
        candidates=points,
        remarks=remarks,
        cpu_seconds=time.process_time() - started,
    )


def _baseline(method: str, run: Run) -> TradeOff:
    if method in TREES:
        from .viper import viper  # scikit-learn's trees take a while to import.

        return viper(run, differences=method == "viper-differences")
    states = some_rows(run.visits.states, run.settings.states, run.random)
    return search(run, Ledger(run), unguided(states, run.settings.seed))


def _point(candidate: Candidate) -> Point:
    rule, validation = candidate.rule, candidate.validation
    return Point(
        rule.terms, **asdict(validation), agreement=candidate.agreement, rule=format_rule(rule)
    )
