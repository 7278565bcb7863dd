"""Small networks in the layouts that RL libraries and tutorials save."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional as F


def mlp(sizes, activation, last=False):
    layers = [m for a, b in pairwise(sizes) for m in (nn.Linear(a, b), activation())]
    return nn.Sequential(*(layers if last else layers[:-1]))


class Net(nn.Module):
    """Members in the order given, and a forward function of the module and the states."""

    def __init__(self, forward=None, **members):
        super().__init__()
        for name, member in members.items():
            if isinstance(member, nn.Module | nn.Parameter):
                setattr(self, name, member)
            else:
                self.register_buffer(name, member)
        self.function = forward

    def forward(self, x):
        return self.function(self, x)

    def __getstate__(self):
        return {key: value for key, value in self.__dict__.items() if key != "function"}


def shaken(module):
    """With no tensor at its default, so that leaving one out shows."""
    with torch.no_grad():
        for name, tensor in module.state_dict().items():
            if name.endswith(("running_var", "running_mean")):
                tensor.uniform_(0.5, 2)
        for parameter in module.parameters():
            if parameter.ndim == 2:
                parameter.normal_(0, 1.5 / parameter.shape[1] ** 0.5)
                parameter -= 0.9 * parameter.mean(1, keepdim=True) * (parameter.shape[1] > 1)
            else:
                parameter += 0.1 * torch.randn_like(parameter)
    return module.eval()


def whole(net):
    return shaken(net).state_dict(), net


def cleanrl_ppo():
    return whole(
        Net(
            lambda m, x: m.actor(x),
            critic=mlp([4, 8, 8, 1], nn.Tanh),
            actor=mlp([4, 8, 8, 2], nn.Tanh),
        )
    )


def cleanrl_gaussian():
    return whole(
        Net(
            lambda m, x: m.actor_mean(x).clamp(-2, 2),
            actor_logstd=nn.Parameter(torch.zeros(1, 1)),
            critic=mlp([3, 8, 8, 1], nn.Tanh),
            actor_mean=mlp([3, 8, 8, 1], nn.Tanh),
        )
    )


def cleanrl_c51():
    def act(m, x):
        return (m.network(x).view(-1, 2, 11).softmax(2) * m.atoms).sum(2)

    net = shaken(Net(act, atoms=torch.linspace(-9, 9, 11), network=mlp([4, 8, 8, 22], nn.ReLU)))
    return {"model_weights": net.state_dict(), "args": {"env_id": "CartPole-v1"}}, net


def cleanrl_sac():
    def act(m, x):
        return m.fc_mean(m.fc2(m.fc1(x).relu()).relu()).tanh() * m.action_scale + m.action_bias

    heads = {name: nn.Linear(8, 1) for name in ("fc_mean", "fc_logstd")}
    bounds = {"action_scale": torch.tensor([1.5]), "action_bias": torch.tensor([0.25])}
    actor = shaken(Net(act, fc1=nn.Linear(3, 8), fc2=nn.Linear(8, 8), **heads, **bounds))
    critics = [Net(fc1=nn.Linear(4, 8), fc2=nn.Linear(8, 8), fc3=nn.Linear(8, 1)) for _ in "12"]
    return tuple(net.state_dict() for net in (actor, *critics)), actor


def udacity_ddpg():
    def act(m, x):
        return 2 * m.fc3(m.fc2(m.bn1(m.fc1(x)).relu()).relu()).tanh()

    actor = shaken(
        Net(
            act,
            fc1=nn.Linear(3, 8),
            fc2=nn.Linear(8, 6),
            fc3=nn.Linear(6, 1),
            bn1=nn.BatchNorm1d(8),
        )
    )
    critic = Net(fcs1=nn.Linear(3, 8), fc2=nn.Linear(9, 6), fc3=nn.Linear(6, 1))
    return [actor.state_dict(), critic.state_dict()], actor


def dqn_checkpoint():
    def q():
        return shaken(
            Net(
                lambda m, x: m.layer3(m.layer2(m.layer1(x).relu()).relu()),
                layer1=nn.Linear(4, 8),
                layer2=nn.Linear(8, 8),
                layer3=nn.Linear(8, 2),
            )
        )

    net, target = q(), q()
    optimiser = torch.optim.Adam(net.parameters(), lr=0)
    net(torch.ones(1, 4)).sum().backward()
    optimiser.step()
    return {
        "target_net": target.state_dict(),
        "policy_net": net.state_dict(),
        "optimizer": optimiser.state_dict(),
        "scores": [1.0] * 500,
        "loss": torch.tensor(0.5),
        "rng": torch.get_rng_state(),
    }, net


def shared_trunk():
    return whole(
        Net(
            lambda m, x: m.action_head(m.affine1(x).relu()),
            affine1=nn.Linear(4, 8),
            action_head=nn.Linear(8, 2),
            value_head=nn.Linear(8, 1),
        )
    )


def dueling():
    def act(m, x):
        a = m.advantage(h := m.feature(x))
        return m.value(h) + a - a.mean(1, keepdim=True)

    return whole(
        Net(
            act,
            feature=mlp([4, 8], nn.ReLU, True),
            value=mlp([8, 8, 1], nn.ReLU),
            advantage=mlp([8, 8, 2], nn.ReLU),
        )
    )


def unnamed_dueling():
    def act(m, x):
        h = m.fc1(x).relu()
        return m.fc4(m.fc2(h).relu()) + m.fc5(m.fc3(h).relu())

    sizes = [(4, 8), (8, 8), (8, 8), (8, 1), (8, 2)]
    return whole(Net(act, **{f"fc{i}": nn.Linear(*size) for i, size in enumerate(sizes, 1)}))


def rainbow():
    def noisy(a, b):
        means = {"mu_W": nn.Parameter(torch.ones(b, a)), "mu_bias": nn.Parameter(torch.ones(b))}
        return Net(
            lambda m, x: F.linear(x, m.mu_W, m.mu_bias),
            **means,
            sigma_W=torch.ones(b, a),
            eps_p=torch.ones(a),
        )

    def stream(width):
        return Net(model=nn.Sequential(noisy(8, 6), nn.ReLU(), noisy(6, width)))

    def act(m, x):
        h = m.model.model.model(x)
        q, v = m.model.Q.model(h).view(-1, 2, 5), m.model.V.model(h).view(-1, 1, 5)
        return ((q - q.mean(1, keepdim=True) + v).softmax(2) * m.support).sum(2)

    net = Net(model=Net(model=mlp([4, 8], nn.ReLU, True)), Q=stream(10), V=stream(5))
    return whole(Net(act, support=torch.linspace(-3, 3, 5), model=net))


def tianshou_ppo():
    trunk = Net(model=Net(model=mlp([4, 8, 8], nn.ReLU, True)))
    actor, critic = (Net(preprocess=trunk, last=Net(model=mlp([8, n], nn.ReLU))) for n in (2, 1))
    return whole(
        Net(
            lambda m, x: m.actor.last.model(trunk.model.model(x)),
            actor=actor,
            critic=critic,
            _actor_critic=Net(actor=actor, critic=critic),
        )
    )


def rsl_rl():
    net = shaken(
        Net(
            std=nn.Parameter(torch.ones(1)),
            actor=mlp([3, 8, 8, 1], nn.ELU),
            critic=mlp([5, 8, 1], nn.ELU),
        )
    )

    def statistics(n):
        std = torch.rand(1, n) + 0.05
        return {"_mean": torch.randn(1, n), "_var": std**2, "_std": std, "count": torch.tensor(9)}

    own = statistics(3)
    saved = {"model_state_dict": net.state_dict(), "iter": 5, "infos": None}
    saved |= {"obs_norm_state_dict": own, "privileged_obs_norm_state_dict": statistics(5)}
    return saved, lambda x: net.actor((x - own["_mean"]) / (own["_std"] + 0.01)).clamp(-2, 2)


def rsl_rl_sac():
    ends = Net(range_scale=torch.tensor(1.5), range_offset=torch.tensor(0.25))
    actor = shaken(Net(distribution=ends, mlp=mlp([3, 8, 2], nn.ELU)))
    return {
        "actor_state_dict": actor.state_dict()
    }, lambda x: 1.5 * actor.mlp(x)[:, :1].tanh() + 0.25


def tianshou_ddpg():
    """With max_action=2 and action_scaling, it is scaled twice."""
    trunk, last = Net(model=Net(model=mlp([3, 8], nn.ReLU, True))), Net(model=mlp([8, 1], nn.ReLU))

    def act(m, x):
        return 2 * (2 * last.model(trunk.model.model(x)).tanh()).clamp(-1, 1)

    return whole(Net(act, actor=Net(preprocess=trunk, last=last)))


def elegant_rl():
    def act(m, x):
        return 2 * m.net((x - m.state_avg) / m.state_std).tanh()

    statistics = {"state_avg": torch.randn(3), "state_std": torch.rand(3) + 0.5}
    return whole(Net(act, **statistics, net=mlp([3, 8, 1], nn.ReLU)))


def one_logit():
    return whole(Net(lambda m, x: F.pad(m.net(x), (1, 0)), net=mlp([4, 8, 1], nn.Tanh)))


def mean_and_deviation():
    return whole(Net(lambda m, x: 2 * m.net(x)[:, :1].tanh(), net=mlp([3, 8, 2], nn.ReLU)))


def quantiles():
    return whole(Net(lambda m, x: m.net(x).view(-1, 2, 6).mean(2), net=mlp([4, 8, 12], nn.Tanh)))


def quantiles_first():
    return whole(Net(lambda m, x: m.net(x).view(-1, 6, 2).mean(1), net=mlp([4, 8, 12], nn.Tanh)))


def skrl():
    net = shaken(
        Net(
            log_std_parameter=nn.Parameter(torch.ones(1)),
            net=mlp([3, 8, 8], nn.ELU, True),
            mean_layer=nn.Linear(8, 1),
            value_layer=nn.Linear(8, 1),
        )
    )

    def scaler(n):
        return {
            "running_mean": torch.randn(n),
            "running_variance": torch.rand(n) / 9,
            "current_count": torch.ones(()),
        }

    def act(x):
        x = (x - own["running_mean"]) / (own["running_variance"].sqrt() + 1e-8)
        return net.mean_layer(net.net(x.clamp(-5, 5))).clamp(-2, 2)

    own = scaler(3)
    return {
        "policy": net.state_dict(),
        "value": net.state_dict(),
        "state_preprocessor": own,
        "value_preprocessor": scaler(1),
    }, act


def spinning_up_sac():
    pi = Net(
        net=mlp([3, 8, 8], nn.ReLU, True), mu_layer=nn.Linear(8, 1), log_std_layer=nn.Linear(8, 1)
    )
    critics = {name: Net(q=mlp([4, 8, 8, 1], nn.ReLU)) for name in ("q1", "q2")}
    return whole(Net(lambda m, x: 2 * pi.mu_layer(pi.net(x)).tanh(), pi=pi, **critics))


def norm_first():
    return whole(
        nn.Sequential(
            nn.LayerNorm(4),
            nn.Linear(4, 8),
            nn.LayerNorm(8),
            nn.SiLU(),
            nn.Linear(8, 8),
            nn.SiLU(),
            nn.LayerNorm(8),
            nn.Linear(8, 2),
        )
    )


def norm_last():
    return whole(
        Net(
            lambda m, x: m.out(m.ln(m.fc(x).tanh())),
            fc=nn.Linear(4, 8),
            out=nn.Linear(8, 2),
            ln=nn.LayerNorm(8),
        )
    )


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(3, 8),
            nn.LayerNorm(8),
            nn.ELU(0.5),
            nn.Dropout(),
            nn.BatchNorm1d(8),
            nn.Flatten(),
            nn.Linear(8, 8),
            nn.ReLU(inplace=True),
            nn.Identity(),
            nn.Linear(8, 8),
            nn.GELU(),
        )
        self.head = nn.Linear(8, 1)
        self.register_buffer("mean", torch.tensor([0.1, -0.2, 0.3]))

    def forward(self, x):
        x = torch.clamp((x - self.mean) / (self.mean + 0.5), -2, 3)
        return 1.5 * torch.tanh(self.head(F.leaky_relu(self.trunk(x), 0.2)))


class ScriptedDueling(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.v, self.a = nn.Linear(4, 8), nn.Linear(8, 1), nn.Linear(8, 2)

    def forward(self, x):
        h = self.trunk(x).tanh()
        return self.v(h) + (self.a(h) - self.a(h).mean(1, keepdim=True))


class ScriptedHalves(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 8))

    def forward(self, x):
        half = self.net(x).unflatten(-1, (2, 4))[..., 1, :]
        mean, _ = half[:, 1:3].chunk(2, dim=-1)
        return 1.5 * mean.tanh()


class Residual(ScriptedDueling):
    def forward(self, x):
        h = self.trunk(x)
        return self.a(h + h.relu())
