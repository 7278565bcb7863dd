"""Settling by play what a Stable-Baselines3 agent's files leave in doubt."""

from contextlib import suppress
from dataclasses import replace

from ..agents.agent import LoadedAgent
from ..agents.stacked import in_place_of, trained
from ..agents.traces import Doubt
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from .playoff import playoff


def with_doubts_played(loaded: LoadedAgent, pool: WorkerPool) -> LoadedAgent:
    """The agent gives way only to a rival that clearly beats it. Each doubt is played once."""
    traces = loaded.traces
    if traces is None or loaded.environment is None:
        return loaded
    for doubt in traces.doubts:
        loaded = _settled(loaded, doubt, pool)
    return replace(loaded, traces=replace(traces, doubts=()))


def _settled(loaded: LoadedAgent, doubt: Doubt, pool: WorkerPool) -> LoadedAgent:
    wins, losses = [], []
    for label, change in doubt.rivals:
        # If episodes cannot run, the doubt stands, and whatever needs them will say why.
        with suppress(ShaplineError):
            rival = in_place_of(loaded.agent, change(trained(loaded.agent)))
            result = playoff([loaded.agent, rival], loaded.required_environment(), pool)
            own, theirs = (float(returns.mean()) for returns in result.returns)
            if result.best == 0:
                losses.append((theirs, own, label))
            elif result.best == 1:
                wins.append((theirs, own, label, rival))
    others = tuple(warning for warning in loaded.warnings if warning != doubt.warning)
    if wins:
        theirs, own, label, rival = max(wins, key=lambda win: win[0])
        guess = (
            f"It is run with {label}. That is a guess: it then returns {theirs:.1f}, "
            f"and otherwise {own:.1f}."
        )
        return replace(loaded, agent=rival, warnings=(*others, guess))
    if len(losses) == len(doubt.rivals) and doubt.warning and not doubt.expects_rival:
        theirs, own, label = max(losses)
        note = f"It returns {own:.1f} as it is, and only {theirs:.1f} with {label}."
        return replace(loaded, notes=(*loaded.notes, note), warnings=others)
    return loaded
