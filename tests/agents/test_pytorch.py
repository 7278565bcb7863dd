"""What torch saves acts as it does in torch, or is refused with what it holds."""

import pickle
import subprocess
import sys
import zipfile
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request

# pickle and TorchScript look a class's module up by name.
spec = PathFinder.find_spec("torch_agents", [str(Path(__file__).parent)])
agents = sys.modules["torch_agents"] = module_from_spec(spec)
spec.loader.exec_module(agents)
Net, mlp, shaken = agents.Net, agents.mlp, agents.shaken

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")
POLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
LAYOUTS = [
    (agents.cleanrl_ppo, POLE, "tanh"),
    (agents.cleanrl_gaussian, PENDULUM, "tanh,clip"),
    (agents.cleanrl_c51, None, "relu"),
    (agents.cleanrl_sac, PENDULUM, "relu"),
    (agents.udacity_ddpg, PENDULUM, "relu,squash=tanh,network=item0/fc3"),
    (agents.dqn_checkpoint, POLE, "relu"),
    (agents.shared_trunk, POLE, "ReLU"),
    (agents.dueling, POLE, "relu"),
    (agents.unnamed_dueling, POLE, "relu,network=fc5-without-fc2"),
    (agents.rainbow, POLE, "relu"),
    (agents.tianshou_ppo, POLE, "relu"),
    (agents.rsl_rl, PENDULUM, "elu,clip"),
    (agents.skrl, PENDULUM, "elu,clip"),
    (agents.spinning_up_sac, PENDULUM, "relu,tanh"),
    (agents.norm_first, POLE, "silu"),
    (agents.norm_last, POLE, "tanh,network=out-norm-last"),
    (agents.rsl_rl_sac, PENDULUM, "elu"),
    (agents.tianshou_ddpg, PENDULUM, "relu,tanh-twice"),
    (agents.elegant_rl, PENDULUM, "relu,tanh"),
    (agents.one_logit, POLE, "tanh,network=net-for-action-1"),
    (agents.mean_and_deviation, PENDULUM, "relu,tanh"),
    (agents.quantiles, POLE, "tanh,network=net-quantiles"),
    (agents.quantiles_first, POLE, "tanh,network=net-quantiles-first"),
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def opened(path, env=None, activation=None):
    request = Request(str(path), env and EnvSpec(env), activation=activation)
    return open_policy(request, WorkerPool(0)).loaded


def assert_acts_as(loaded, act):
    states = np.random.default_rng(0).normal(0, 2, (500, len(loaded.task.features)))
    with torch.no_grad():
        wanted = act(torch.as_tensor(states, dtype=torch.float32)).numpy()
    if wanted.shape[1] > 1:
        wanted = wanted.argmax(axis=1)[:, None]
    assert wanted.std() > 0.05  # Or a wrong network could agree.
    for agent in (loaded.agent, unpack_agent(*pack_agent(loaded.agent), loaded.task)):
        np.testing.assert_allclose(agent.act(states), wanted, atol=2e-4)


@pytest.mark.parametrize(("make", "env", "activation"), LAYOUTS)
@pytest.mark.parametrize("zipped", [True, False])
def test_a_layout_acts_as_in_torch(tmp_path, make, env, activation, zipped):
    saved, act = make()
    torch.save(saved, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert_acts_as(opened(tmp_path / "a.pth", env, activation), act)


@pytest.mark.parametrize(("make", "env", "activation"), [LAYOUTS[i] for i in (0, 1, 6, 7, 14)])
def test_safetensors_keeps_no_order(tmp_path, make, env, activation):
    saved, act = make()
    pytest.importorskip("safetensors.torch").save_file(saved, tmp_path / "a.safetensors")
    assert_acts_as(opened(tmp_path / "a.safetensors", env, activation), act)


@pytest.mark.parametrize("name", ["a.tar", "a.bin", "a.cleanrl_model", "a.zip", "a", "a.pkl"])
def test_the_content_tells_the_format(tmp_path, name):
    saved, act = agents.shared_trunk()
    with (tmp_path / name).open("wb") as file:
        (pickle.dump if name == "a.pkl" else torch.save)(saved, file)
    assert_acts_as(opened(tmp_path / name, POLE, "relu"), act)


@pytest.mark.parametrize(
    ("algorithm", "env", "activation"),
    [
        ("PPO", POLE, "tanh"),
        ("PPO", PENDULUM, "tanh"),
        ("DQN", POLE, "relu"),
        ("SAC", PENDULUM, "relu"),
        ("TD3", PENDULUM, "relu"),
    ],
)
def test_the_names_of_sb3_s_tensors_say_how_it_ends(tmp_path, tiny, algorithm, env, activation):
    model = tiny(algorithm, env)
    torch.save(model.policy.state_dict(), tmp_path / "a.pth")
    agent = opened(tmp_path / "a.pth", env, activation).agent
    states = np.random.default_rng(0).normal(0, 2, (200, len(agent.task.features)))
    wanted = model.predict(states, deterministic=True)[0].reshape(-1, 1)
    np.testing.assert_allclose(agent.act(states), wanted, atol=2e-4)


def test_a_head_of_another_width_is_a_guess_or_a_mismatch(tmp_path):
    torch.save(agents.mean_and_deviation()[0], tmp_path / "a.pth")
    assert "a Gaussian's means" in opened(tmp_path / "a.pth", PENDULUM, "relu,tanh").warnings[0]
    assert opened(tmp_path / "a.pth", "Pendulum-v0", "relu,tanh").environment.name == PENDULUM
    torch.save(mlp([4, 8, 4], nn.ReLU).state_dict(), tmp_path / "a.pth")
    with pytest.raises(ShaplineError, match="gives 4 numbers; CartPole-v1 needs 2"):
        opened(tmp_path / "a.pth", POLE, "relu")


def test_a_tensor_alone_is_a_table(tmp_path):
    torch.save(table := torch.randn(16, 4), tmp_path / "a.pt")
    loaded = opened(tmp_path / "a.pt", "FrozenLake-v1")
    states = loaded.task.observation.read_batch(np.arange(16))[0]
    np.testing.assert_allclose(loaded.agent.scores(states), table)


def test_a_file_of_joblib_s_is_not_called_damaged(tmp_path):
    pytest.importorskip("joblib").dump({"q": np.ones((16, 4))}, tmp_path / "a.pkl")
    with pytest.raises(ShaplineError, match=r"(?s)saved by joblib.*joblib\.load"):
        opened(tmp_path / "a.pkl")


def test_a_folder_gives_its_actor(tmp_path):
    (actor, critic), act = agents.udacity_ddpg()
    torch.save(actor, tmp_path / "checkpoint_actor.pth")
    torch.save(critic, tmp_path / "checkpoint_critic.pth")
    (tmp_path / "scores.pkl").write_bytes(pickle.dumps([1.0]))
    assert_acts_as(opened(tmp_path, PENDULUM, "relu,tanh,fc3"), act)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_whole_module_says_its_activations(tmp_path, zipped):
    inner = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8, 0.1, False), nn.Dropout(), nn.PReLU())
    net = nn.Sequential(nn.Linear(4, 8), nn.LeakyReLU(0.3), inner, nn.Linear(8, 2), nn.Softmax(1))
    torch.save(shaken(net), tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    loaded = opened(tmp_path / "a.pt", POLE)
    assert_acts_as(loaded, net)
    assert loaded.agent.stochastic
    assert not loaded.warnings


def test_a_module_of_its_own_class_is_a_guess(tmp_path):
    _, net = agents.dueling()
    torch.save(net, tmp_path / "a.pt")
    loaded = opened(tmp_path / "a.pt", POLE)
    assert_acts_as(loaded, net)
    assert "forward method of torch_agents.Net is not in the file" in loaded.warnings[0]


@pytest.mark.parametrize("how", ["script", "trace", "freeze"])
@pytest.mark.parametrize(
    ("kind", "env", "n"),
    [
        (agents.Scripted, PENDULUM, 3),
        (agents.ScriptedDueling, POLE, 4),
        (agents.ScriptedHalves, PENDULUM, 3),
    ],
)
def test_torchscript_needs_no_guess(tmp_path, how, kind, env, n):
    net = shaken(kind())
    script = torch.jit.trace(net, torch.ones(2, n)) if how == "trace" else torch.jit.script(net)
    (torch.jit.freeze(script) if how == "freeze" else script).save(tmp_path / "a.pt")
    loaded = opened(tmp_path / "a.pt", env)
    assert_acts_as(loaded, net)
    assert not loaded.warnings


def test_the_code_of_torchscript_is_never_run(tmp_path):
    torch.jit.script(agents.ScriptedDueling()).save(tmp_path / "a.pt")
    line = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    with zipfile.ZipFile(tmp_path / "a.pt") as old, zipfile.ZipFile(tmp_path / "b.pt", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".py"):
                content = (
                    line + b"\n" + content.replace(b"    return", b"    %s\n    return" % line)
                )
            new.writestr(name, content)
    opened(tmp_path / "b.pt", POLE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"memory": nn.GRU(4, 4)}, r"is a recurrent agent \(memory\)"),
        ({"eyes": nn.Conv2d(1, 2, 3)}, r"is a convolutional network \(eyes\)"),
        ({"gain": nn.Parameter(torch.ones(8))}, r"a tensor whose use is unknown \(gain\)"),
        ({"film": Net(gamma=torch.ones(8))}, r"a tensor whose use is unknown \(film.gamma\)"),
        ({"norm": nn.RMSNorm(8)}, r"a layer that Shapline cannot apply \(norm\)"),
        ({"norm": nn.LayerNorm(5)}, r"whose place in the network is unknown \(norm\)"),
        ({"goal": nn.Linear(3, 5)}, "layers that do not follow each other"),
        ({"embedding": nn.Embedding(4, 4)}, "an embedding"),
        ({"obs_mean": torch.ones(3), "obs_var": torch.ones(3)}, "statistics that do not fit"),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_no_tensor_of_the_actor_is_dropped(tmp_path, members, said, nested):
    state = Net(net=mlp([4, 8, 2], nn.ReLU), **members).state_dict()
    torch.save({"model": state} if nested else state, tmp_path / "a.pth")
    with pytest.raises(ShaplineError, match=said.replace(r"\(", r"\((model.)?")):
        opened(tmp_path / "a.pth", POLE, "relu")


def test_the_lines_of_a_refusal_wrap_the_agent(tmp_path):
    net, folder = agents.Residual(), tmp_path / 'it\'s "PATH" {x}'
    folder.mkdir()
    torch.jit.script(net).save(folder / "a.pt")
    with pytest.raises(ShaplineError, match="depends on add of two branches") as refusal:
        opened(folder / "a.pt", POLE)
    scope = {}
    exec(str(refusal.value).partition("\n\n")[2], scope)
    np.testing.assert_allclose(scope["act"](np.ones((1, 4))), net(torch.ones(1, 4)).detach())


def test_opening_imports_no_torch(tmp_path):
    torch.save(agents.dueling()[1], tmp_path / "a.pt")
    code = "import sys; from shapline.engine import load; load(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "a.pt"], capture_output=True, check=True
    )
    assert b"numpy" in run.stdout.split()
    assert b"torch" not in run.stdout.split()


@pytest.mark.parametrize(
    ("folder", "env", "activation"),
    [
        ("actor-critic", None, "tanh"),
        ("tianshou", POLE, None),
        ("old-format", "BipedalWalker-v3", "relu,tanh"),
    ],
)
def test_public_agents(public_agents, folder, env, activation):
    folder = public_agents / "other" / folder
    states, actions = (
        np.loadtxt(folder / f"{name}.csv", delimiter=",", ndmin=2) for name in ("states", "actions")
    )
    np.testing.assert_allclose(
        opened(folder, env, activation).agent.act(states), actions, atol=1e-5
    )


def test_a_public_recurrent_script(public_agents):
    with pytest.raises(ShaplineError, match=r"is a recurrent agent \(LSTM\)"):
        opened(public_agents / "other" / "torchscript-lstm")
