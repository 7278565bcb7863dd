"""States explained per second beside shap and shapiq, which it needs installed.

    python benchmarks/shapley_rivals.py [AGENT ...]

shap's Exact explainer computes the marginal value, a different quantity, so only its speed
compares. shapiq's Gaussian imputer computes the conditional one, for Gaussian states. Both take
the same time for every state, so they explain a sample, and their set-up is spread over 10,000.
"""

import sys
import time
import warnings

import numpy as np
import shap
import shapiq
from known_answers import CurvedMixture, LinearGaussian, relative_error

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.arrays import Array, some_rows
from shapline.engine.core.workers import WorkerPool
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.shapley.estimate import on_manifold
from shapline.engine.shapley.games import Function

STATES = 10_000


def ours(function: Function, states: Array) -> tuple[float, Array]:
    start = time.perf_counter()
    values = on_manifold(function, states).values
    return STATES / (time.perf_counter() - start), values


def shap_rate(function: Function, states: Array, sample: int = 300) -> float:
    explainer = shap.explainers.Exact(function, shap.maskers.Independent(states[:100], 100))
    explainer(states[:2], silent=True)  # Its numba compilation is not held against it.
    start = time.perf_counter()
    explainer(states[:sample], silent=True)
    return sample / (time.perf_counter() - start)


def shapiq_values(function: Function, states: Array, sample: int) -> tuple[float, Array]:
    """The rate, and the values (sample, n, 1) of the first output."""
    n = states.shape[1]
    start = time.perf_counter()
    imputer = shapiq.imputer.GaussianImputer(lambda s: function(s)[:, 0], states, random_state=0)
    set_up = time.perf_counter() - start
    values = []
    for state in states[:sample]:
        exact = shapiq.ExactComputer(game=imputer.fit(state), n_players=n)("SV")
        values.append([exact[(i,)] for i in range(n)])
    each = (time.perf_counter() - start - set_up) / sample
    return STATES / (set_up + STATES * each), np.array(values)[..., None]


def on_agents(sources: list[str]) -> None:
    for source in sources:
        with WorkerPool() as pool:
            loaded = open_agent(source, pool)
            visited = run_episodes(
                loaded.required_environment(), loaded.agent, range(100), pool, None, True
            )
        states = some_rows(visited.states, STATES, np.random.default_rng(0))
        rate = np.median([ours(loaded.agent.explained, states)[0] for _ in range(3)])
        theirs = shap_rate(loaded.agent.explained, states)
        print(f"{loaded.name}: {rate:,.0f} states/s, shap {theirs:,.0f}: {rate / theirs:.0f} times")


def on_known_answers(sample: int = 60) -> None:
    random = np.random.default_rng(0)
    for name, case in {
        "linear, 4 Gaussian features": LinearGaussian(4, random),
        "linear, 8 Gaussian features": LinearGaussian(8, random),
        "non-linear, mixture": CurvedMixture(random),
    }.items():
        truth = case.truth(case.states[:sample])
        for tool, (rate, values) in {
            "Shapline": ours(case.function, case.states),
            "shapiq": shapiq_values(case.function, case.states, sample),
        }.items():
            error = relative_error(values[:sample], truth)
            print(f"{name}, {tool}: {rate:,.0f} states/s, error {error:.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    on_agents(sys.argv[1:] or ["example:ppo-CartPole-v1", "example:ppo-LunarLander-v3"])
    on_known_answers()
