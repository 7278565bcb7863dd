"""Each method on a task with a category, two choices and an amount."""

import numpy as np
import pytest

from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule

STATES = np.random.default_rng(0).uniform([-1, -1, 1], [1, 1, 5], (2000, 3))
STATES[:, 2] //= 1
FAN, FEED, LAMP = STATES[:, 0] > 0.2, 0.5 * STATES[:, 0], np.isin(STATES[:, 2], (1, 3))


@pytest.mark.parametrize(
    ("method", "budget", "least", "error"),
    [
        ("faithful", 8000, 0.98, 0.02),
        ("tuned", 30_000, 0.95, 0.1),
        ("viper", 4000, 0.98, 0.15),
    ],
)
def test_a_search_finds_each_outputs_own_rule(method, budget, least, error, extracted):
    settings = {"method": method, "budget": budget, "max_terms": 12, "states": 400, "episodes": 5}
    extraction = extracted("foreman", env="Workshop", **settings)
    rule = extraction.rule
    fan, feed, lamp = rule.act(STATES).T
    assert (fan == FAN).mean() > least
    assert (lamp == LAMP).all()
    assert np.abs(feed - FEED).mean() < error
    assert extraction.env_steps <= budget
    assert all(candidate.rule.terms <= 12 for candidate in extraction.trade_off.candidates)
    assert parse_rule(format_rule(rule), rule.task).shape == rule.shape


def test_the_papers_method_gives_each_output_its_own_clusters_and_tree(extracted):
    extraction = extracted("foreman", env="Workshop", method="paper", budget=4000, episodes=5)
    explanation, rule = extraction.analysis.explanation, extraction.rule
    assert explanation.values.shape[1:] == (3, 5)
    leading = [explanation.only(span).importance.argmax() for span in rule.task.score_spans]
    assert leading == [0, 0, 2]
    assert [len(c.cluster_actions) for c in extraction.analysis.clusterings] == [2, 3, 2]
    # No state lies between two values of a category, so the lamp has no boundary points to fit.
    fan, feed, _ = rule.act(STATES).T
    assert (fan == FAN).mean() > 0.9
    assert np.corrcoef(feed, FEED)[0, 1] > 0.8
    assert parse_rule(format_rule(rule), rule.task).shape == rule.shape
