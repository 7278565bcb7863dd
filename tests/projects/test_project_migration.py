"""Projects of version 1 open whole, and act as they did in the release that wrote them."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.agents.storage import named_code
from shapline.engine.checks.proofs import check_rule
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project, save_project
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.parse import parse_rule

# Never write these files again: they stand for the projects that people have saved.
SAMPLES = Path(__file__).parent / "samples"
RELEASED = SAMPLES / "release-1"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
FILES = sorted([*SAMPLES.glob("version-1*.shapline"), *RELEASED.glob("*.shapline")])


def stored(path):
    """The file's JSON, with each array in its place."""
    with zipfile.ZipFile(path) as file:

        def with_array(record):
            is_array = record.keys() == {"array"}
            return np.load(file.open(f"arrays/{record['array']}.npy")) if is_array else record

        return json.loads(file.read("project.json"), object_hook=with_array)


def leaves(record, where=""):
    if not isinstance(record, dict | list):
        yield where, record
        return
    for key, value in enumerate(record) if isinstance(record, list) else record.items():
        yield from leaves(value, f"{where}.{key}")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_project_acts_the_same(name, inline):
    project, expected = load_project(RELEASED / f"{name}.shapline"), EXPECTED[name]
    loaded, (extracted, edited) = project.loaded, project.results
    states = np.array(expected["observations"], float).reshape(len(expected["agent"]), -1)
    policies = {"agent": loaded.agent, "extracted": extracted.rule, "edited": edited.rule}
    for key, policy in policies.items():
        actions = np.reshape(expected[key], (len(states), -1))
        np.testing.assert_allclose(policy.act(states), actions, atol=1e-5 * (key == "agent"))
    assert (extracted.rule.terms, edited.rule.terms) == (
        expected["extracted_terms"],
        expected["edited_terms"],
    )
    candidates = extracted.extraction.trade_off.candidates
    assert [candidate.rule.terms for candidate in candidates] == expected["candidate_terms"]
    assert (extracted.edited, edited.edited) == (False, True)
    assert parse_rule(edited.text, loaded.task).shape == edited.rule.shape
    verdicts = [check_rule(edited.rule, *check).holds for check in project.checks]
    assert verdicts == expected["checks_hold"]
    if name == "continuous":
        pytest.importorskip("Box2D")
    returns = run_episodes(loaded.environment, edited.rule, range(10000, 10003), inline).returns
    np.testing.assert_allclose(returns, expected["edited_returns"], rtol=1e-6)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_field_is_kept(path, tmp_path):
    """Reading passes over unknown keys, so a renamed field with a default would vanish unseen."""
    project = load_project(path)
    save_project(project, tmp_path / "again.shapline")
    old, new = stored(path), stored(tmp_path / "again.shapline")
    assert (old["version"], new["version"]) == (1, 2)
    kept = dict(leaves(new["project"]))
    # The other tests here follow these parts into their new forms.
    changed = (".signature", ".rule.text", ".subject.agent.", ".analysis.")
    for where, value in leaves(old["project"]):
        if where.endswith((".coalitions", ".seed")) or not any(part in where for part in changed):
            np.testing.assert_array_equal(kept[where.replace(".subject", ".loaded")], value, where)

    signature, task = old["signatures"][0], project.loaded.task
    assert list(task.score_names) == [action["name"] for action in signature["actions"]]
    own = signature["features"][task.state_space.counts[0] if task.state_space else 0 :]
    assert [(f["name"], f["unit"], float(f["low"]), float(f["high"])) for f in own] == [
        (f.name, f.unit, f.low, f.high) for f in task.features[bool(task.state_space) :]
    ]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_analysis_says_the_same_in_its_new_shape(path):
    project, old = load_project(path), stored(path)["project"]["results"][0]["extraction"]
    task, analysis, old = (
        project.loaded.task,
        project.results[0].extraction.analysis,
        old["analysis"],
    )
    new, was = analysis.explanation, old["explanation"]
    count = task.state_space.counts[0] if task.state_space else 1
    np.testing.assert_array_equal(task.one_hot(new.states), was["states"])
    np.testing.assert_allclose(new.values[:, 0], was["values"][:, :count].sum(axis=1), atol=1e-6)
    np.testing.assert_array_equal(new.values[:, 1:], was["values"][:, count:])
    np.testing.assert_allclose(new.values.sum(axis=1), was["output"] - was["base"], atol=1e-5)
    assert new.sampled == (was["errors"] is not None)
    if new.sampled:
        combined = np.linalg.norm(was["errors"][:, :count], axis=1)
        np.testing.assert_allclose(new.errors[:, 0], combined, atol=1e-9)
        np.testing.assert_array_equal(new.errors[:, 1:], was["errors"][:, count:])
    assert analysis.actions.shape == (len(new.states), len(task.outputs))
    np.testing.assert_array_equal(analysis.actions.ravel(), old["actions"].ravel())
    usual = old["cluster_actions"].reshape(-1, len(task.outputs)).T
    for clustering, actions in zip(analysis.clusterings, usual, strict=True):
        np.testing.assert_array_equal(clustering.cluster_actions, actions)
        np.testing.assert_array_equal(clustering.clusters, old["clusters"])
        np.testing.assert_array_equal(clustering.boundary, old["boundary"])


def test_a_project_from_before_the_later_fields_opens_whole():
    project = load_project(SAMPLES / "version-1.shapline")
    loaded, (extracted, typed) = project.loaded, project.results
    assert loaded.environment == EnvSpec("CartPole-v1", {"sutton_barto_reward": False}, False, 50)
    assert (project.chosen, project.checks) == (typed, (("s2 > 0.1", "push_right"),))
    assert (typed.method, typed.rule.terms, typed.scorecard) == ("typed", 4, None)
    extraction, states = extracted.extraction, extracted.extraction.analysis.explanation.states
    assert (extracted.method, extraction.settings.features) == ("paper", (2, 3))
    assert extraction.rule == extraction.trade_off.paper.rule == extracted.rule
    np.testing.assert_array_equal(loaded.agent.act(states), extraction.analysis.actions)


def test_odd_spaces_and_named_code_are_kept():
    project = load_project(SAMPLES / "version-1-full.shapline")
    (extracted, edited), task = project.results, project.loaded.task
    assert named_code(project.loaded) == ("plant.py:act", "plant.py:Dial")
    assert (task.feature_names, task.features[0].codes) == (("state", "time_left"), range(3, 5))
    assert task.time_feature and task.action.only.shape == (2, 1)
    assert extracted.rule.act(np.array([[3, 0.5], [4, 0.2]])).tolist() == [[1, 0.5], [0, 0.2]]
    assert (edited.method, edited.text) == ("faithful, edited", "a0 = s0  # Mine.\na1 = 0\n")
    assert edited.extraction.analysis.actions is extracted.extraction.analysis.actions


def test_the_names_of_one_hot_features_name_the_states():
    (state,) = load_project(RELEASED / "named-states.shapline").loaded.task.features
    assert (state.values[0], state.codes) == ("start", range(16)) and "near goal" in state.values


def test_errors_add_in_quadrature_and_allowed_features_follow_their_columns(tmp_path):
    errors = io.BytesIO()
    np.save(errors, np.broadcast_to(np.array([3.0, 4.0, 7.0])[:, None], (40, 3, 2)))
    with (
        zipfile.ZipFile(SAMPLES / "version-1-full.shapline") as sample,
        zipfile.ZipFile(tmp_path / "changed.shapline", "w") as changed,
    ):
        index = json.loads(sample.read("project.json"))
        first, second = (result["extraction"] for result in index["project"]["results"])
        first["settings"]["features"], second["settings"]["features"] = [0, 1], [1, 2]
        first["analysis"]["explanation"]["errors"] = {"array": 99}
        changed.writestr("project.json", json.dumps(index))
        changed.writestr("arrays/99.npy", errors.getvalue())
        for name in set(sample.namelist()) - {"project.json"}:
            changed.writestr(name, sample.read(name))
    first, second = (r.extraction for r in load_project(tmp_path / "changed.shapline").results)
    assert (first.settings.features, second.settings.features) == ((0,), (0, 1))
    assert (first.analysis.explanation.errors == [[5], [7]]).all()
