"""What the first release stored acts as it did, in the terminal and in a script."""

import json
from pathlib import Path

import numpy as np
import pytest

import shapline.engine as api

SAMPLES = Path(__file__).parents[1] / "projects" / "samples" / "release-1"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("suffix", [".shapline", ".txt", ".json"])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_rule_acts_and_scores_as_it_did(shapline, name, suffix):
    path, expected = SAMPLES / f"{name}{suffix}", EXPECTED[name]
    if name == "continuous":
        pytest.importorskip("Box2D")
    observations, wanted = np.array(expected["observations"]), np.array(expected["edited"])
    flat = observations if observations.ndim == 2 else np.eye(len(observations))[observations]

    rule = api.load(path)
    for states in (observations, flat):
        actions = rule.predict(states)[0]
        assert (actions.shape, actions.dtype) == (wanted.shape, "f4" if wanted.ndim > 1 else "i8")
        np.testing.assert_allclose(actions, wanted, atol=1e-6)
        np.save("states.npy", states)
        printed = shapline("predict --states states.npy --json", path).json["actions"]
        np.testing.assert_allclose(printed, wanted, atol=1e-6)
    if rule.agent:
        np.testing.assert_allclose(rule.agent.predict(flat)[0], expected["agent"], atol=1e-6)
    returns = shapline("evaluate --episodes 1 --trust --json", path).json["returns"]
    assert returns == pytest.approx(expected["edited_returns"][:1], rel=1e-4)


def test_a_project_keeps_its_columns_where_states_can_now_be_decoded(shapline):
    line = "evaluate --episodes 2 --trust --json"
    before = shapline(line, SAMPLES / "taxi.shapline").json
    moved = shapline(f"{line} --env-arg is_rainy=False", SAMPLES / "taxi.shapline").json
    assert moved == before


def test_a_counterexample_has_a_name_for_each_of_its_numbers(shapline):
    answer = json.loads(shapline("check --json --then right", SAMPLES / "named-states.txt").out)
    assert len(answer["features"]) == len(answer["counterexample"]) == 16
    assert answer["features"][:2] == ["start", "s1"]
