"""How far Shapley values are from known answers, and sampled ones from enumerated ones.

python benchmarks/shapley_accuracy.py
"""

import numpy as np
from known_answers import CurvedMixture, LinearGaussian, correlation, relative_error

from shapline.engine.core.arrays import Array
from shapline.engine.shapley.coalitions import default_pairs
from shapline.engine.shapley.estimate import on_manifold

SEEDS = range(3)


class RippledMixture(CurvedMixture):
    """The same states under a function with finer detail."""

    def function(self, states: Array) -> Array:
        a, b, c, d = np.moveaxis(states, -1, 0)
        return (np.sin(2 * a) + b * c + np.abs(d))[..., None]


class SteppedMixture(CurvedMixture):
    """The same states under a choice between two actions."""

    def function(self, states: Array) -> Array:
        return (states @ [1, -1, 0.5, 0] > 0)[..., None].astype(float)


def against_known_answers() -> None:
    print("Relative L2 error on 200 states, with 10,000 in the background, for each seed")
    for name, make in {
        "linear, 4 Gaussian features": lambda random: LinearGaussian(4, random),
        "linear, 8 Gaussian features": lambda random: LinearGaussian(8, random),
        "tanh(a + b) + bc/2 + sin d, mixture": CurvedMixture,
        "sin 2a + bc + |d|, mixture": RippledMixture,
        "a step, mixture": SteppedMixture,
    }.items():
        errors = []
        for seed in SEEDS:
            case = make(np.random.default_rng(seed))
            values = on_manifold(case.function, case.states[:200], case.states, seed).values
            errors.append(relative_error(values, case.truth(case.states[:200])))
        print(f"  {name:38}", *(f"{error:6.1%}" for error in errors))


def sampled_against_enumerated() -> None:
    pairs = default_pairs(10)
    print(f"10 features, {pairs} of 511 pairs: difference, and coverage of the 95% intervals")
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        states = random.multivariate_normal(np.zeros(10), correlation(10), 10_000)
        first, second = random.normal(size=(10, 16)) / 2, random.normal(size=(16, 3))

        def choice(states: Array, first: Array = first, second: Array = second) -> Array:
            return np.eye(3)[(np.tanh(states @ first) @ second).argmax(axis=1)]

        exact = on_manifold(choice, states[:500], states, seed)
        sampled = on_manifold(choice, states[:500], states, seed, pairs=pairs)
        covered = np.abs(sampled.values - exact.values) <= 1.96 * sampled.errors
        print(f"  {relative_error(sampled.values, exact.values):6.1%} {covered.mean():6.1%}")


if __name__ == "__main__":
    against_known_answers()
    sampled_against_enumerated()
