"""What a state dict does not say is found by play, or asked for."""

import numpy as np
import pytest
import torch

from shapline.engine import load
from shapline.engine.core.errors import ShaplineError
from shapline.engine.opening.playoff import _Blind, beats
from shapline.engine.opening.question import Undecided
from shapline.engine.studies.grid import _open
from shapline.engine.studies.study_file import read_study
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task

LEAN = np.array([0.2, 0.5, 1.0, 1.0])
STATES = np.random.default_rng(0).normal(0, 0.1, (200, 4))


def save(path, first, bias, last, shift=0.0):
    tensors = {"fc1.weight": first, "fc1.bias": bias, "fc2.weight": np.outer([0, 1], last)}
    tensors["fc2.bias"] = [0, shift]
    torch.save(
        {k: torch.tensor(np.array(v), dtype=torch.float32) for k, v in tensors.items()}, path
    )
    return path


@pytest.fixture
def only_tanh(tmp_path):
    """It balances if its second unit gives −1 at −5, and its third 1 at 5."""
    return save(tmp_path / "a.pth", [LEAN, 0 * LEAN, 0 * LEAN], [0, -5, 5], [1, 1, 1])


@pytest.fixture
def several(tmp_path):
    """Whatever the activation, it pushes towards the lean, but from another threshold."""
    return save(tmp_path / "a.pth", [LEAN], [0.02], [1], -0.015)


def test_play_finds_the_activation(only_tanh):
    with pytest.warns(UserWarning, match=r"The guess is tanh.*tanh 500\.0 ± 0\.0; .*relu 9\."):
        agent = load(only_tanh, env="CartPole-v1")
    np.testing.assert_array_equal(agent.predict(STATES)[0], STATES @ LEAN > 0)


def test_candidates_that_act_alike_need_no_question(tmp_path):
    agent = load(save(tmp_path / "a.pth", [LEAN, -LEAN], [0, 0], [1, -1]), env="CartPole-v1")
    np.testing.assert_array_equal(agent.predict(STATES)[0], STATES @ LEAN > 0)


def test_equal_returns_are_a_question(several):
    with pytest.raises(Undecided, match=r"Several candidates play well.*activation=") as asked:
        load(several, env="CartPole-v1")
    assert (asked.value.options[0].answer, asked.value.options[0].score) == ("relu", "500.0 ± 0.0")
    for option in asked.value.options:
        load(several, env="CartPole-v1", activation=option.answer)


def test_the_best_of_poor_returns_is_no_evidence(tmp_path):
    angle = np.array([0, 0, 1.0, 0])  # With tanh it lasts about 40 steps, and otherwise 9.
    path = save(tmp_path / "a.pth", [angle, 0 * angle, 0 * angle], [0, -5, 5], [1, 1, 1])
    with pytest.raises(Undecided, match="No candidate plays well"):
        load(path, env="CartPole-v1")


PUSH = """import gymnasium, numpy as np
class Push(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (2,))
    action_space = gymnasium.spaces.Box(-2, 2, (1,))
    def reset(self, *, seed=None, options=None):
        return np.ones(2, np.float32), {}
    def step(self, action):
        return np.ones(2, np.float32), float(np.cbrt(action[0])), True, False, {}
"""


def test_more_force_is_no_evidence_of_a_stretch(tmp_path):
    """Its owner may have sent the tanh as it is, and got less."""
    (tmp_path / "push.py").write_text(PUSH)
    net = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Tanh())
    torch.nn.init.constant_(net[0].weight, 5)
    torch.save(net, tmp_path / "a.pt")
    with pytest.raises(Undecided, match=r"squash=tanh +1.260.*\n.*tanh-unscaled +1.000"):
        load(tmp_path / "a.pt", env=f"{tmp_path / 'push.py'}:Push")


@pytest.mark.parametrize("is_random", [True, False])
def test_a_blind_policy_takes_only_allowed_actions(is_random):
    blind = _Blind(Task.flat(1, (unnamed_choice(3),)).with_masks(), is_random)
    memories = [blind.fresh_memory(seed) for seed in range(30)]
    actions = {action for (action,) in blind.step([[0.5, 0, 1, 1]] * 30, memories)}
    assert actions == ({1, 2} if is_random else {1})


def test_with_no_environment_it_asks(only_tanh):
    with pytest.raises(Undecided, match=r"these fit: CartPole-v1"):
        load(only_tanh)
    agent = load(only_tanh, activation="tanh,argmax")
    np.testing.assert_array_equal(agent.predict(STATES)[0], STATES @ LEAN > 0)


@pytest.mark.parametrize(
    ("activation", "said"),
    [
        ("rleu", "There is no activation rleu"),
        ("relu,squash=soft", "There is no squash soft"),
        ("relu,network=pi", "has no network pi: only fc2"),
        ("relu+tanh", "needs 1 activations, and 2 were given"),
        ("relu,size=3", "Cannot read the activation"),
    ],
)
def test_a_wrong_answer(several, activation, said):
    with pytest.raises(ShaplineError, match=said):
        load(several, env="CartPole-v1", activation=activation)


def test_a_file_that_says_how_it_acts_takes_no_activation():
    with pytest.raises(ShaplineError, match="takes no activation"):
        load("example:ppo-CartPole-v1", activation="relu")


def test_a_study_gives_the_activation(several, inline):
    text = f'methods = ["paper"]\n[[agents]]\nsource = "{several.name}"\nenv = "CartPole-v1"\n'
    (path := several.with_name("study.toml")).write_text(text + 'activation = "elu"\n')
    assert _open(read_study(path).agents[0], inline).loaded.agent.layers[0].activation == "ELU"


def test_a_lead_must_be_steady_and_large():
    returns = np.array([100.0, 200, 300, 400])
    assert beats(returns, returns - [50, 52, 49, 51])
    assert not beats(returns, returns - [200, 0, 0, 0])
    assert not beats(returns, returns - 1)
