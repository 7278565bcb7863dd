"""`shapline inspect`: what an agent's file holds, and how it scores as it was set up."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import AgentSource, AsJson, Setup, Workers, with_setup
from .output import print_json, warn

if TYPE_CHECKING:
    from ..engine.agents.agent import LoadedAgent
    from ..engine.core.workers import WorkerPool
    from ..engine.scores.scorecard import Score
    from ..engine.tasks.features import Feature
    from ..engine.tasks.outputs import Amount
    from ..engine.tasks.task import Task

Episodes = Annotated[
    int, Option("--episodes", metavar="N", min=0, max=10_000, help="To score it on. 0 skips that.")
]

_MAX_LISTED, _MAX_VALUES = 48, 12
_MARGIN, _WIDTH = 13, 87


@with_setup
def inspect(
    agent: AgentSource,
    setup: Setup,
    episodes: Episodes = 10,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Say what an agent's file holds, and score the agent so that a wrong set-up shows."""
    from ..engine.core.workers import WorkerPool
    from .opening import open_source

    with WorkerPool(workers) as pool:
        loaded = open_source(agent, setup, pool, "agent").trusted_agent()
        score = _own_score(loaded, episodes, pool)
    for warning in score.warnings if score else ():
        warn(warning)
    if as_json:
        print_json(_record(loaded, score))
        return
    for label, text in _lines(loaded, score):
        lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
        print(label.ljust(_MARGIN) + ("\n" + " " * _MARGIN).join(lines))


def _own_score(loaded: "LoadedAgent", episodes: int, pool: "WorkerPool") -> "Score | None":
    """On trial seeds, so that looking at an agent uses none of a report's."""
    from ..engine.rollouts.seeds import trial_seeds
    from ..engine.scores.scoring import score_agent

    if loaded.environment is None or not episodes:
        return None
    seeds = trial_seeds(episodes)
    try:
        with watched_job() as job:
            return score_agent(loaded.environment, loaded.agent, seeds, pool, job)
    except ShaplineError as error:
        if any(str(error) in warning for warning in loaded.warnings):
            return None  # A missing extra, of which the user has just been told.
        raise


def _record(loaded: "LoadedAgent", score: "Score | None") -> dict[str, Any]:
    from ..engine.agents.description import describe_agent, is_normalised, kind_of
    from ..engine.tasks.outputs import Choice

    env, task = loaded.environment, loaded.task
    return {
        "name": loaded.name,
        "agent": describe_agent(loaded.agent),
        "algorithm": getattr(loaded.agent, "algorithm", None),
        "kind": kind_of(loaded.agent),
        "normalised": is_normalised(loaded.agent),
        "environment": env and env.name,
        "environment_kwargs": env.kwargs if env else {},
        "environment_choices": loaded.environment_choices,
        "time_feature": bool(env and env.time_feature),
        "features": [_quantity(f) | {"values": f.values} for f in task.features],
        "outputs": [
            {"name": o.name, "kind": "choice", "actions": o.actions}
            if isinstance(o, Choice)
            else _quantity(o) | {"kind": "amount"}
            for o in task.outputs
        ],
        "actions": _scores(task),
        "discrete": kind_of(loaded.agent) != "continuous",
        "score": score and {"mean": score.mean, "std": score.std, "episodes": len(score.seeds)},
        "sampled_return": score and score.sampled,
        "notes": loaded.notes,
        "warnings": loaded.warnings + (score.warnings if score else ()),
    }


def _quantity(named: "Feature | Amount") -> dict[str, Any]:
    return {"name": named.name, "unit": named.unit, "low": named.low, "high": named.high}


def _scores(task: "Task") -> list[dict[str, Any]]:
    """Each action of each choice, and each amount."""
    from ..engine.tasks.outputs import Amount

    return [
        _quantity(output if isinstance(output, Amount) else Amount(name))
        for output, span in zip(task.outputs, task.score_spans, strict=True)
        for name in task.score_names[span]
    ]


def _lines(loaded: "LoadedAgent", score: "Score | None") -> list[tuple[str, str]]:
    from ..engine.agents.description import describe_agent, explained_text, is_normalised

    agent, task = loaded.agent, loaded.task
    lines = [("Agent", f"{loaded.name}: {describe_agent(agent)}")]
    if score:
        seeds = f"seeds {score.seeds[0]} to {score.seeds[-1]}"
        lines.append(("Return", f"{score.mean:.1f} ± {score.std:.1f} on {seeds}"))
        if score.sampled is not None:
            lines.append(("Sampling", f"{score.sampled:.1f}, when it draws its actions"))
    if loaded.environment:
        lines.append(("Environment", loaded.environment.name))
    else:
        choices = ", ".join(loaded.environment_choices)
        fitting = f" These fit: {choices}." if choices else ""
        lines.append(
            ("Environment", f"unknown, so there is no score. Give it with --env.{fitting}")
        )
    if task.features:
        lines += [
            ("Features", _listed([_with_values(f.label, f.values) for f in task.features])),
            _outputs_line(task),
            ("Explained", explained_text(agent)),
        ]
    lines.append(("Normalised", "yes" if is_normalised(agent) else "no"))
    return lines + [("Note", note) for note in loaded.notes]


def _outputs_line(task: "Task") -> tuple[str, str]:
    from ..engine.tasks.outputs import Choice

    if len(task.outputs) == 1 and isinstance(task.outputs[0], Choice):
        return "Actions", _listed(task.outputs[0].actions)
    labels = [
        _with_values(o.label, o.actions if isinstance(o, Choice) else ()) for o in task.outputs
    ]
    return "Outputs", _listed(labels)


def _with_values(label: str, values: Sequence[str]) -> str:
    if len(values) > _MAX_VALUES:
        values = [*values[:3], "…", values[-1]]
    return f"{label} {{{', '.join(values)}}}" if values else label


def _listed(labels: Sequence[str]) -> str:
    listed = ", ".join(labels[:_MAX_LISTED])
    return f"{len(labels)}: {listed}{', …' if len(labels) > _MAX_LISTED else ''}"
