"""Shapley values for many states, block by block and on every core."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job, current_job
from ..core.workers import available_cores
from .coalitions import Design, design
from .explanation import Explanation
from .games import Function, Game, Independent, OnManifold

STAGE = "Shapley vectors"

_BLOCK = 1024
_BLOCK_FLOATS = 2**22
# Each block inverts a matrix for each coalition, so blocks grow with every so many features.
_WIDE = 150
_PUBLISH_SECONDS = 0.1


def on_manifold(
    function: Function,
    states: Array,
    background: Array | None = None,
    seed: int = 0,
    job: Job | None = None,
    pairs: int | None = None,
    categories: Array | None = None,
) -> Explanation:
    """What each feature tells about the output (Eq. 1 with Eq. 2 or 3), for states (m, n).

    ``function`` maps states to outputs (m, k). ``background`` stands for the distribution of
    states, and is ``states`` by default. ``pairs`` forces that many sampled pairs of coalitions.
    ``categories`` (n,) marks the features whose values have no order. Each is one player. The job
    gets the explanation as it grows.
    """
    job, random = job or current_job(), np.random.default_rng(seed)
    job.progress(STAGE, 0, len(states))
    states = np.asarray(states, float)
    output = _outputs(function, states)
    known = output if background is None else _outputs(function, background)
    background = states if background is None else np.asarray(background, float)
    # A constant feature tells nothing, and is left out of the game.
    players = np.ptp(background, axis=0) > 0
    players[0] |= not players.any()
    with threadpool_limits(1):
        unordered = np.zeros_like(players) if categories is None else categories
        game = OnManifold(background[:, players], known, unordered[players], random, job)
        plan = design(int(players.sum()), random, pairs)
        return _explain(game, plan, players, states, output, seed, job, available_cores())


def independent(
    function: Function,
    states: Array,
    background: Array,
    seed: int = 0,
    job: Job | None = None,
) -> Explanation:
    """What the function does with each feature: absent ones are filled in independently.

    It is called on every mix of a state and a background row, so keep both to a few dozen.
    """
    states, background = np.asarray(states, float), np.asarray(background, float)
    n = states.shape[1]
    plan = design(n, np.random.default_rng(seed), None if n <= 8 else max(128, 3 * n))
    game, output = Independent(function, background), _outputs(function, states)
    # One thread, since the function may not be safe on more.
    return _explain(game, plan, np.ones(n, bool), states, output, seed, job or current_job(), 1)


def _outputs(function: Function, states: Array) -> Array:
    if not len(states) or not np.isfinite(states).all():
        raise ShaplineError("Shapley values need at least one state, and only finite numbers.")
    output = np.asarray(function(states), float).reshape(len(states), -1)
    if not np.isfinite(output).all():
        row = int(np.flatnonzero(~np.isfinite(output).all(axis=1))[0]) + 1
        raise ShaplineError(f"The agent's output for state {row} is NaN or infinite.")
    return output


def _explain(
    game: Game,
    plan: Design,
    players: Array,
    states: Array,
    output: Array,
    seed: int,
    job: Job,
    threads: int,
) -> Explanation:
    m, k = output.shape
    values = np.zeros((m, len(players), k))
    errors = None if plan.spread is None else np.zeros_like(values)

    def first(count: int) -> Explanation:
        spread = None if errors is None else errors[:count]
        coalitions = 2 * len(plan.members) + 2
        return Explanation(
            states[:count], values[:count], game.base, output[:count], spread, coalitions, seed
        )

    width = int(np.clip(_BLOCK_FLOATS // (k * len(plan.members) + 1), 128, _BLOCK))
    width *= int(np.clip(len(players) // _WIDE, 1, 3))
    blocks = [slice(start, min(start + width, m)) for start in range(0, m, width)]
    solve = partial(_solve_block, game, plan, job)
    published = 0.0
    executor = ThreadPoolExecutor(threads, "shapline-shapley")
    try:
        solved = executor.map(lambda rows: solve(states[rows][:, players], output[rows]), blocks)
        for rows, (block_values, block_errors) in zip(blocks, solved, strict=True):
            values[rows, players] = block_values
            if errors is not None:
                errors[rows, players] = block_errors
            job.progress(STAGE, rows.stop, m)
            if rows.stop == m or time.monotonic() - published > _PUBLISH_SECONDS:
                job.publish(first(rows.stop))
                published = time.monotonic()
    finally:
        executor.shutdown(cancel_futures=True)
    return first(m)


def _solve_block(
    game: Game, plan: Design, job: Job, states: Array, output: Array
) -> tuple[Array, Array | None]:
    """Values and standard errors, (m, n, k), for one block of states."""
    (m, n), k = states.shape, output.shape[1]
    with job:
        value = game.at(states)
        differences = np.empty((len(plan.members), k, m))
        for row, coalition in zip(differences, plan.members, strict=True):
            job.check()
            np.subtract(value(coalition), value(~coalition), out=row)
        modelled = value(np.ones(n, bool))
    total = (modelled - game.base[:, None]).ravel()
    values, errors = plan.solve(differences.reshape(-1, k * m) / 2, total)
    values = values.reshape(n, k, m)
    # What the game's model misses of the real output belongs to the features that matter at
    # that state. An even split would credit the ones that do not.
    share = np.abs(values).sum(axis=1, keepdims=True) + 1e-12
    values += share / share.sum(axis=0) * (output.T - modelled)
    if errors is None:
        return values.transpose(2, 0, 1), None
    return values.transpose(2, 0, 1), errors.reshape(n, k, m).transpose(2, 0, 1)
