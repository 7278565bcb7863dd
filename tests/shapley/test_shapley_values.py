import itertools

import numpy as np
import pytest
from known_answers import (
    CurvedMixture,
    LinearGaussian,
    by_definition,
    correlation,
    relative_error,
)
from scipy.stats import multivariate_normal

from shapline.engine.core.errors import Cancelled, ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.shapley.coalitions import design
from shapline.engine.shapley.estimate import independent, on_manifold
from shapline.engine.shapley.mixture import fit_mixture


def choice(states):
    scores = np.column_stack([states[:, 0] * states[:, 1], states[:, -1], 0 * states[:, 0] + 0.3])
    return np.eye(3)[scores.argmax(axis=1)]


def assert_efficient(explanation):
    gained = explanation.output - explanation.base
    np.testing.assert_allclose(explanation.values.sum(axis=1), gained, atol=1e-9)


@pytest.mark.parametrize(("rows", "n"), [(1, 3), (2, 2), (7, 1), (40, 5), (1500, 4), (300, 14)])
def test_values_sum_to_output_minus_base(rows, n):
    states = np.random.default_rng(rows).normal(size=(rows, max(n, 2)))[:, :n]
    explanation = on_manifold(lambda s: choice(np.tile(s, 2)), states)
    assert explanation.values.shape == (rows, n, 3)
    assert explanation.sampled == (n > 10)
    assert_efficient(explanation)


@pytest.mark.parametrize("step", [1.0, 0.37])
def test_discrete_states_equal_brute_force(step):
    random = np.random.default_rng(0)
    states = random.integers(3, size=(60, 4))
    states[:, 1] = np.where(random.random(60) < 0.7, states[:, 0], states[:, 1])
    states = step * states
    output = choice(states)

    def value(known):
        return np.array([output[(states[:, known] == s[known]).all(1)].mean(0) for s in states])

    values = on_manifold(choice, states).values
    np.testing.assert_allclose(values, by_definition(value, 4), atol=1e-9)


@pytest.mark.parametrize("n", [4, 8])
def test_linear_function_of_gaussians_matches_the_closed_form(n):
    case = LinearGaussian(n, np.random.default_rng(n))
    values = on_manifold(case.function, case.states[:500], case.states).values
    assert relative_error(values, case.truth(case.states[:500])) < 0.05


def test_curved_function_of_a_mixture_matches_the_true_values():
    case = CurvedMixture(np.random.default_rng(0))
    values = on_manifold(case.function, case.states[:100], case.states).values
    assert relative_error(values, case.truth(case.states[:100])) < 0.10


def test_fast_conditionals_equal_the_obvious_ones():
    random = np.random.default_rng(0)
    states = CurvedMixture(random, 2000).states
    mixture = fit_mixture(states.T.astype("f"), choice(states).T.astype("f"), random, Job())
    assert len(mixture.weights) > 4

    def slowly(state, known):
        odds, lines = [], []
        for weight, mean, spread in zip(
            mixture.weights, mixture.means, mixture.covariances, strict=True
        ):
            inner = spread[np.ix_(known, known)]
            odds.append(weight * multivariate_normal(mean[known], inner).pdf(state[known]))
            slope = spread[4:, known] @ np.linalg.inv(inner)
            lines.append(mean[4:] + slope @ (state[known] - mean[known]))
        return np.average(lines, axis=0, weights=odds)

    for known in ([2], [0, 3], [0, 1, 2, 3]):
        fast = mixture.given(np.array(known)).expect(states[:8].T.astype("f")).T
        np.testing.assert_allclose(fast, [slowly(s, known) for s in states[:8]], atol=1e-3)


@pytest.mark.parametrize("n", [2, 3, 6, 7])
def test_enumeration_is_the_definition(n):
    random = np.random.default_rng(n)
    worth = {c: random.normal(size=1) for c in itertools.product([False, True], repeat=n)}
    plan = design(n, random)
    differences = np.array([worth[tuple(c)] - worth[tuple(~c)] for c in plan.members]) / 2
    values, errors = plan.solve(differences, worth[(True,) * n] - worth[(False,) * n])
    assert errors is None
    truth = by_definition(lambda known: worth[tuple(i in known for i in range(n))], n)
    np.testing.assert_allclose(values.T, truth, atol=1e-9)


def test_sampled_values_are_close_and_their_intervals_cover():
    states = np.random.default_rng(0).multivariate_normal(np.zeros(10), correlation(10), 2000)
    covered = []
    for seed in range(4):
        exact = on_manifold(choice, states[:100], states, seed)
        sampled = on_manifold(choice, states[:100], states, seed, pairs=240)
        assert sampled.sampled and not exact.sampled
        assert_efficient(sampled)
        assert relative_error(sampled.values, exact.values) < 0.05
        covered.append(np.abs(sampled.values - exact.values) <= 1.96 * sampled.errors)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_constant_gets_nothing_and_duplicates_get_the_same():
    a, b = np.random.default_rng(0).normal(size=(2, 800))
    values = on_manifold(choice, np.column_stack([a, b, np.full(800, 3.0), a])).values
    assert not values[:, 2].any()
    np.testing.assert_allclose(values[:, 0], values[:, 3], atol=1e-3)


def test_an_unread_feature_is_informative_but_not_used():
    states = np.random.default_rng(0).multivariate_normal([0, 0], correlation(2, 0.9), 2000)

    def first(states):
        return states[:, :1] > 0

    assert on_manifold(first, states).importance[1] > 0.25
    assert independent(first, states[:50], states[50:80]).importance[1] < 1e-9


def test_units_do_not_matter():
    states = np.random.default_rng(0).normal(size=(1000, 3))
    scale, shift = np.array([1e-6, 1.0, 1e5]), np.array([0, 1e6, 0])
    moved = on_manifold(lambda s: choice((s - shift) / scale), states * scale + shift)
    assert relative_error(moved.values, on_manifold(choice, states).values) < 0.02


def test_partial_results_are_the_start_of_the_final_one():
    parts, states = [], np.random.default_rng(0).normal(size=(3000, 3))
    whole = on_manifold(choice, states, job=Job(on_partial=parts.append))
    assert len(parts[0].states) < len(parts[-1].states) == 3000
    np.testing.assert_array_equal(parts[0].values, whole.values[: len(parts[0].states)])


def test_cancelling_and_bad_outputs():
    states = np.random.default_rng(0).normal(size=(3000, 3))
    job = Job(on_partial=lambda _: job.cancel())
    with pytest.raises(Cancelled):
        on_manifold(choice, states, job=job)
    with pytest.raises(ShaplineError, match="state 3 is NaN"):
        on_manifold(lambda s: np.where(np.arange(len(s)) == 2, np.nan, 0), states)


@pytest.mark.parametrize("count", [4, 90])
def test_a_category_gets_one_value_that_equals_brute_force(count):
    random = np.random.default_rng(count)
    states = random.integers([count, 3, 2], size=(150, 3)).astype(float)
    states[:, 1] = np.where(random.random(150) < 0.6, states[:, 0] % 3, states[:, 1])
    table = random.normal(size=(count, 3, 2, 2))

    def function(states):
        return table[tuple(states.astype(int).T)]

    def value(known):
        return np.array([output[(states[:, known] == s[known]).all(1)].mean(0) for s in states])

    output = function(states)
    values = on_manifold(function, states, categories=np.array([True, True, False])).values
    np.testing.assert_allclose(values, by_definition(value, 3), atol=1e-9)


@pytest.mark.parametrize("codes", [[0, 1, 2, 3, 4], [7, -2, 40, 3, 0]])
def test_a_category_beside_numbers_matches_the_closed_form_however_it_is_numbered(codes):
    random, effects = np.random.default_rng(0), np.array([2.0, -1.0, 0.5, -2.0, 1.5])
    kinds, (x, y) = random.integers(5, size=4000), random.normal(size=(2, 4000))
    states = np.column_stack([x, np.array(codes)[kinds], y])

    def function(states):
        effect = (states[:, 1:2] == codes) @ effects
        return (effect + states[:, 0] - 0.5 * states[:, 2])[:, None]

    explanation = on_manifold(function, states[:300], states, categories=np.arange(3) == 1)
    # Where independent features add up, each one's value is its own term less that term's mean.
    parts = np.column_stack([x, effects[kinds], -0.5 * y])
    assert relative_error(explanation.values[..., 0], (parts - parts.mean(axis=0))[:300]) < 0.05
    assert_efficient(explanation)
