import gymnasium as gym
import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rollouts.seeds import fitting_seeds, report_seeds, trial_seeds
from shapline.engine.rules.parse import parse_rule
from shapline.engine.scores.scorecard import Score, Scorecard
from shapline.engine.scores.scoring import score_rule
from shapline.engine.tasks.naming import unnamed_amounts
from shapline.engine.tasks.task import Task


def rule_for(name, text):
    return parse_rule(text, describe(EnvSpec(name), WorkerPool(0)).task)


def plain_episode(name, policy, seed, limit=None):
    env = gym.make(name, max_episode_steps=limit)
    state, states, total, ended = env.reset(seed=seed)[0], [], 0.0, False
    while not ended:
        states.append(state)
        action = policy.act(state[None])[0].reshape(env.action_space.shape)[()]
        state, reward, terminated, truncated, _ = env.step(action.astype(env.action_space.dtype))
        total, ended = total + float(reward), terminated or truncated
    return total, states


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CartPole-v1", "if s3 > 0: a1\nelse: a0"),
        ("Pendulum-v1", "a0 = clip(-9*s1 - 2*s2)"),
        ("LunarLander-v3", "if s3 < -0.5: a2\nelse: a0"),
        ("BipedalWalker-v3", "a0 = -1\na1 = clip(s0)\na2 = 1\na3 = -1"),
    ],
)
def test_episodes_equal_a_plain_gymnasium_loop(name, text, pool):
    if name[0] in "LB":
        pytest.importorskip("Box2D")
    rule, seeds = rule_for(name, text), range(5, 17)
    expected = [plain_episode(name, rule, seed, 100) for seed in seeds]
    spec = EnvSpec(name, max_steps=100)
    run_episodes(spec, rule, range(100, 120), pool)  # Used environments must not differ.
    episodes = run_episodes(spec, rule, seeds, pool, record=True)
    assert episodes.returns.tolist() == [total for total, _ in expected]
    np.testing.assert_array_equal(episodes.states, np.vstack([states for _, states in expected]))
    np.testing.assert_array_equal(episodes.actions, rule.act(episodes.states))


def test_no_other_seed_is_a_report_seed():
    others = [*fitting_seeds(np.random.default_rng(0), 10_000), *trial_seeds(50_000)]
    assert not set(others) & set(report_seeds(1_000_000))


def test_the_scorecard_matches_a_plain_count(pool):
    loaded = open_agent("example:ppo-CartPole-v1", pool)
    rule = rule_for("CartPole-v1", "if s3 > 0: a1\nelse: a0")
    card = score_rule(loaded.environment, loaded.agent, rule, range(3), pool)
    theirs = np.vstack([plain_episode("CartPole-v1", loaded.agent, s)[1] for s in range(3)])
    ours = [np.array(plain_episode("CartPole-v1", rule, s)[1]) for s in range(3)]
    assert card.agreement == np.mean(loaded.agent.act(theirs)[:, 0] == (theirs[:, 3] > 0))
    switches = np.concatenate([np.diff(states[:, 3] > 0) for states in ours])
    assert card.rule.switching == pytest.approx(switches.mean())
    assert card.rule.worst == min(map(len, ours))
    assert "worse than the agent" in card.verdict


@pytest.mark.parametrize(
    ("shift", "noise", "standing"),
    [
        (5, 1, "better"),
        (0, 1, "level"),
        (0, 0, "level"),
        (0, 300, "unclear"),
        (-5, 1, "worse"),
        (-60, 1, "far worse"),
    ],
)
def test_the_verdict_follows_the_interval(shift, noise, standing):
    from scipy.stats import ttest_rel

    random = np.random.default_rng(0)
    theirs, wobble = 100 + 10 * random.normal(size=50), random.normal(size=50)
    ours = theirs + shift + noise * (wobble - wobble.mean())
    card = Scorecard(Score(np.arange(50), theirs, 0), Score(np.arange(50), ours, 0), 1, 1)
    assert card.standing == standing
    if noise:
        assert card.interval == pytest.approx(tuple(ttest_rel(ours, theirs).confidence_interval()))


def test_continuous_agreement_is_explained_variance():
    from sklearn.metrics import r2_score

    wanted, error = np.random.default_rng(0).normal(size=(2, 100, 3))
    assert Task.flat(1, unnamed_amounts(3)).agreement(wanted, wanted + error / 3) == pytest.approx(
        r2_score(wanted, wanted + error / 3)
    )
