"""MaskablePPO, from its file to a rule that keeps to the mask."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import shapline.engine as shapline
from shapline.engine import ShaplineError
from shapline.engine.agents.opening import open_agent
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.names import Label, Names, renamed
from shapline.engine.projects.state_file import read_states
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rollouts.playback import record, render
from shapline.engine.rules.parse import parse_rule
from shapline.engine.trials.comparison import score_compared
from shapline.engine.trials.impairments import Delayed
from shapline.engine.trials.parameters import find_parameters

FILE = Path(__file__).with_name("depot.py")
DEPOT, UNMASKED = f"{FILE}:MaskedDepot", f"{FILE}:Depot"
HEAVIEST = "highest of:\n    north: load_north\n    east: load_east\n    west: load_west\n"
QUIETLY = {"workers": 0, "progress": False}


def maskable(name, **arguments):
    contrib = pytest.importorskip("sb3_contrib")
    env = runpy.run_path(str(FILE))[name](**arguments)
    settings = {"n_steps": 32, "batch_size": 32, "policy_kwargs": {"net_arch": []}, "seed": 0}
    return contrib.MaskablePPO("MlpPolicy", env, **settings).learn(32)


@pytest.fixture(scope="module")
def agent_file(tmp_path_factory):
    """A MaskablePPO whose logits are the loads, which is the best that can be done."""
    model, path = maskable("MaskedDepot"), tmp_path_factory.mktemp("masks") / "agent.zip"
    head = model.policy.action_net
    head.weight.data[:] = head.weight.new_tensor(8 * np.eye(3))
    head.bias.data[:] = 0
    model.save(path)
    return path


@pytest.fixture
def task(inline):
    return describe(EnvSpec(DEPOT), inline).task.with_masks()


@pytest.mark.parametrize(
    ("name", "arguments"), [("MaskedDepot", {}), ("Panel", {}), ("Panel", {"binary": True})]
)
def test_predictions_are_those_of_sb3_contrib(name, arguments, tmp_path):
    model = maskable(name, **arguments)
    model.save(tmp_path / "agent.zip")
    agent = shapline.load(tmp_path / "agent.zip", env=f"{FILE}:{name}", env_kwargs=arguments)
    model.observation_space.seed(0)
    states = np.array([model.observation_space.sample() for _ in range(200)])
    masks = np.random.default_rng(0).random((200, len(agent.actions))) < 0.5
    wanted = model.predict(states, deterministic=True, action_masks=masks)[0]
    np.testing.assert_array_equal(agent.predict(states, action_masks=masks)[0], wanted)
    np.testing.assert_array_equal(agent.predict(states[0], action_masks=masks[0])[0], wanted[0])
    with pytest.warns(UserWarning, match="every action is taken as allowed"):
        free = agent.predict(states)[0]
    np.testing.assert_array_equal(free, model.predict(states, deterministic=True)[0])
    assert (free != wanted).any()
    with pytest.raises(ShaplineError, match=f"takes {len(agent.actions)} booleans"):
        agent.predict(states, action_masks=masks[:, 1:])
    assert shapline.evaluate(agent, episodes=5, **QUIETLY).mean > 0  # It raises on a bad action.


def test_a_live_model_goes_through_sb3_contribs_own_evaluation():
    model = maskable("MaskedDepot")
    from sb3_contrib.common.maskable.evaluation import evaluate_policy

    returns, env = [], model.get_env()
    for policy in (model, shapline.load(model, env=DEPOT)):
        env.seed(0)
        returns.append(evaluate_policy(policy, env, 3, return_episode_rewards=True)[0])
    assert returns[0] == returns[1]


def test_a_public_agent_says_what_it_needs(public_agents, inline):
    loaded = open_agent(str(public_agents / "other" / "masks"), inline)
    assert loaded.task.masked
    assert any("action_masks" in remark for remark in (*loaded.notes, *loaded.warnings))


def test_an_environment_with_no_masks_is_refused(agent_file, task, inline):
    with pytest.raises(ShaplineError, match="Depot has no action_masks"):
        open_agent(str(agent_file), inline, env=EnvSpec(UNMASKED))
    with pytest.raises(ShaplineError, match="Depot has no action_masks"):
        run_episodes(EnvSpec(UNMASKED), parse_rule("north", task), [0], inline)


@pytest.mark.parametrize("mask", [[True] * 4, [[1, 1], [1, 1, 1]], "all"])
def test_a_mask_of_the_wrong_form_is_refused(mask, inline):
    spec = EnvSpec(f"{FILE}:Panel", {"mask": mask})
    task = describe(spec, inline).task.with_masks()
    rule = parse_rule("output0:\n    a0\noutput1:\n    a0", task)
    with pytest.raises(ShaplineError, match="must return 5 booleans"):
        run_episodes(spec, rule, [0], inline)


@pytest.mark.parametrize("timed", [False, True])
def test_a_rule_sends_only_allowed_actions_through_wrappers(timed, inline):
    pytest.importorskip("sb3_contrib")
    spec = EnvSpec(f"{FILE}:wrapped", time_feature=timed)
    task = describe(spec, inline).task.with_masks()
    rule = parse_rule(HEAVIEST, task)
    played = run_episodes(spec, rule, range(5), inline, record=True)
    best = (played.states[:, :3] * played.states[:, -3:]).max(axis=1)
    np.testing.assert_array_equal(played.rewards, best)
    assert run_episodes(spec, Delayed(rule, 2), range(5), inline).steps == 50


def test_a_stress_test_probes_only_with_allowed_actions():
    assert [each.name for each in find_parameters(EnvSpec(DEPOT), masked=True)] == ["price"]


def test_playback_shows_the_mask_that_the_rule_saw(task):
    rule = parse_rule("west", task)
    (track,) = record(EnvSpec(DEPOT), rule, None, 0).tracks
    (frame,) = render(EnvSpec(DEPOT), [track.shot(4)])
    assert frame[0, 0].tolist() == track.state_at(4)[3:].tolist()
    assert set(track.actions.ravel()) == {0, 1, 2}


def test_an_extracted_rule_plays_as_well_and_survives_every_file(agent_file, tmp_path):
    agent = shapline.load(agent_file, env=f"{FILE}:wrapped")
    rule = shapline.extract(agent, form="scores", budget=3000, episodes=20, **QUIETLY)
    assert rule.scorecard.rule.mean > 0.95 * rule.scorecard.agent.mean
    random = np.random.default_rng(0)
    states, masks = random.random((100, 3)), random.random((100, 3)) < 0.6
    wanted = rule.predict(states, action_masks=masks)[0]
    for suffix in (".txt", ".json", ".shapline"):
        shapline.export(rule, tmp_path / f"rule{suffix}")
        read = shapline.load(tmp_path / f"rule{suffix}", trust=True)
        np.testing.assert_array_equal(read.predict(states, action_masks=masks)[0], wanted)
        score = shapline.evaluate(read, episodes=20, **QUIETLY)
        assert score.mean == rule.scorecard.rule.mean
    given = read.agent.predict(states, action_masks=masks)[0]
    np.testing.assert_array_equal(given, (states * masks).argmax(axis=1))
    for format in ("latex", "html"):
        assert "not allowed is passed over" in shapline.export(rule, format=format)


def test_a_typed_rule_is_masked_only_if_it_says_so(tmp_path):
    path = tmp_path / "rule.txt"
    path.write_text("west")
    rule = shapline.load(path, env=DEPOT)
    assert "#: masked = true" in rule.notes[0]
    with pytest.raises(ShaplineError, match="not made with action masks"):
        rule.predict([0, 0, 0], action_masks=[1, 1, 0])
    path.write_text("#: masked = true\nwest")
    assert shapline.load(path, env=DEPOT).predict([0, 0, 0], action_masks=[0, 1, 0])[0] == 1
    with pytest.raises(ShaplineError, match="has no action_masks"):
        shapline.load(path, env=UNMASKED)


def test_a_masked_policy_is_not_compared_with_an_agent_that_has_no_masks(task, inline):
    masked, plain = parse_rule("west", task), parse_rule("west", task.unmasked)
    with pytest.raises(ShaplineError, match="keeps to action masks"):
        score_compared(EnvSpec(DEPOT), plain, masked, [0], inline, None)


def test_a_file_of_states_may_have_the_masks(task, tmp_path):
    path = tmp_path / "states.csv"
    path.write_text("0.1,0.2,0.3,0,1,0\n")
    read = read_states(path, task)
    assert (read.states.tolist(), read.warnings) == ([[0.1, 0.2, 0.3, 0, 1, 0]], ())
    path.write_text("0.1,0.2,0.3\n")
    read = read_states(path, task)
    assert read.states.tolist() == [[0.1, 0.2, 0.3, 1, 1, 1]]
    assert "every action is taken as allowed" in read.warnings[0]
    path.write_text("0.1,0.2,0.3,0,1\n")
    with pytest.raises(ShaplineError, match="Give 6 or 3"):
        read_states(path, task)


def test_flags_follow_the_names_of_actions(task):
    labels = [tuple(map(Label, words.split())) for words in ("x y can_b", "a b c")]
    named = renamed(task, Names(features=labels[0], actions=labels[1]))
    assert named.feature_names == ("x", "y", "can_b", "can_a", "can_b_now", "can_c")
