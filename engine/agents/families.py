"""From a Stable-Baselines3 policy's tensors and settings to the network that acts.

Whatever could change an action is applied or refused: an unknown class, setting or tensor stops
the reading.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.task import Task
from .activations import ACTIVATIONS
from .inputs import is_sb3_image
from .network import Layer, NetworkAgent
from .normalisation import Normalisation
from .spaces import class_name

# By the module of the policy's class. PPO stands for A2C and TRPO too, TD3 for DDPG.
FAMILIES = {
    "stable_baselines3.common.policies": "PPO",
    "stable_baselines3.ppo.policies": "PPO",
    "stable_baselines3.a2c.policies": "PPO",
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "sb3_contrib.common.maskable.policies": "PPO",
    "sb3_contrib.qrdqn.policies": "QR-DQN",
    "sb3_contrib.tqc.policies": "TQC",
    "sb3_contrib.ars.policies": "ARS",
}

# Settings that are applied below, are visible in the tensors, or matter only in training.
_KNOWN_SETTINGS = {
    *("activation_fn", "clip_mean", "squash_output", "use_sde", "net_arch", "with_bias"),
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
    *("n_quantiles", "n_critics", "normalize_images", "ortho_init", "device"),
    *("log_std_init", "full_std", "use_expln", "sde_net_arch"),
    *("optimizer_class", "optimizer_kwargs"),
}
# Tensors of critics, target networks and exploration noise.
_NOT_FOR_ACTING = (
    *("value_net.", "mlp_extractor.value_net.", "vf_features_extractor.", "critic"),
    *("q_net_target.", "quantile_net_target.", "actor_target."),
    *("log_std", "actor.log_std", "sde_features_extractor.", "actor.sde_features_extractor."),
)
# Each flattens the observation, and does no more while it has no tensors.
_PLAIN_EXTRACTORS = (
    "",
    "stable_baselines3.common.torch_layers.FlattenExtractor",
    "stable_baselines3.common.torch_layers.CombinedExtractor",
)
_RUNNING_NORM_EPSILON = 1e-5


def unknown_part(agent: str, part: str) -> ShaplineError:
    return ShaplineError(
        f"{agent} has {part}, which Shapline cannot apply from the file alone. Export the policy "
        "to ONNX, or call it from a Python function and open that as file.py:name."
    )


class PolicyReader:
    """Takes tensors out of a state dict as it builds the network, and refuses any left over."""

    def __init__(
        self, agent: str, family: str, settings: dict[str, Any], tensors: dict[str, Array]
    ) -> None:
        self._agent = agent
        self._family = family
        self._settings = settings
        self._tensors = {k: v for k, v in tensors.items() if not k.startswith(_NOT_FOR_ACTING)}
        if unknown := sorted(settings.keys() - _KNOWN_SETTINGS):
            raise unknown_part(agent, f"the policy setting {unknown[0]}")
        self._activation = self._read_activation()

    def network(self, algorithm: str, task: Task, use_sde: bool) -> NetworkAgent:
        observation, (actions,) = task.observation.only, task.action.parts
        is_box = actions.kind == "Box"
        normalisations = self._feature_extractor()
        layers, squashed = self._layers(task.n_scores, is_box, use_sde)
        if self._tensors:
            raise unknown_part(self._agent, f"a layer of its own ({next(iter(self._tensors))})")
        if observation and is_sb3_image(observation) and self._divides_images():
            if normalisations:
                raise unknown_part(self._agent, "a features extractor for images")
            layers[0] = replace(layers[0], weight=layers[0].weight / 255)
        if actions.kind == "MultiBinary" and not task.masked:  # MaskablePPO's has two already.
            layers[-1] = _two_scores_each(layers[-1])
        return NetworkAgent(
            algorithm,
            task,
            tuple(layers),
            normalisations,
            np.array([actions.low, actions.high]) if is_box else None,
            rescale=squashed and is_box,
            stochastic=self._family == "PPO" and not is_box,
            flat_input=observation is not None and observation.kind == "Box",
        )

    def _divides_images(self) -> bool:
        return str(self._settings.get("normalize_images", True)) == "True"

    def _layers(self, n_scores: int, is_box: bool, use_sde: bool) -> tuple[list[Layer], bool]:
        """The layers, and whether their output is to be stretched to the action bounds."""
        squash = bool(self._settings.get("squash_output")) and is_box
        match self._family:
            case "PPO":
                hidden = self._sequence("mlp_extractor.shared_net")
                hidden += self._sequence("mlp_extractor.policy_net")
                # Only gSDE's distribution has the tanh. Old versions rescale even without it.
                ending = "Tanh" if squash and use_sde else "Identity"
                return [*hidden, self._layer("action_net", ending)], squash
            case "DQN":
                return self._whole("q_net.q_net", "Identity"), False
            case "QR-DQN":
                *hidden, last = self._whole("quantile_net.quantile_net", "Identity")
                return [*hidden, _mean_over_quantiles(last, n_scores)], False
            case "TD3":
                return self._whole("actor.mu", "Tanh"), True
            case "ARS":
                return self._whole("action_net", "Tanh" if squash else "Identity"), squash
            case _:
                hidden = self._sequence("actor.latent_pi")
                if "actor.mu.0.weight" not in self._tensors:
                    return [*hidden, self._layer("actor.mu", "Tanh")], True
                limit = float(self._settings.get("clip_mean", 2.0))
                return [*hidden, self._layer("actor.mu.0", "ClippedTanh", limit)], True

    def _read_activation(self) -> str:
        if "activation_fn" not in self._settings:
            return "Tanh" if self._family == "PPO" else "ReLU"
        dotted = class_name(self._settings["activation_fn"])
        name = dotted.rpartition(".")[2]
        if not dotted.startswith("torch.nn.modules.") or name not in ACTIVATIONS:
            raise unknown_part(self._agent, f"the activation {dotted[:100]}")
        return name

    def _feature_extractor(self) -> tuple[Normalisation, ...]:
        extractor = class_name(self._settings.get("features_extractor_class", ""))
        if extractor in _PLAIN_EXTRACTORS:
            return ()
        options = str(self._settings.get("features_extractor_kwargs", {}))
        running_norm = ("{}", "{'normalize_class': <class 'imitation.util.networks.RunningNorm'>}")
        if extractor != "imitation.policies.base.NormalizeFeaturesExtractor" or (
            options not in running_norm
        ):
            raise unknown_part(self._agent, f"its own features extractor ({extractor[:100]})")
        # Newer files hold the policy's extractor twice. The later name is the one that acts.
        statistics = {}
        for owner in ("", "pi_", "actor.", "q_net."):
            for name in ("running_mean", "running_var", "count"):
                key = f"{owner}features_extractor.normalize.{name}"
                if key in self._tensors:
                    statistics[name] = self._tensors.pop(key).astype(float)
        deviation = np.sqrt(statistics["running_var"] + _RUNNING_NORM_EPSILON)
        return (Normalisation(statistics["running_mean"], deviation),)

    def _layer(self, name: str, activation: str, parameter: float = 0.0) -> Layer:
        weight = self._tensors.pop(f"{name}.weight")
        bias = self._tensors.pop(f"{name}.bias", np.zeros(len(weight)))
        if weight.ndim != 2:
            raise unknown_part(self._agent, f"a layer of its own ({name})")
        return Layer(weight.astype(np.float32), bias.astype(np.float32), activation, parameter)

    def _sequence(self, name: str) -> list[Layer]:
        """An nn.Sequential in which linear layers and activations alternate."""
        layers: list[Layer] = []
        while f"{name}.{(index := 2 * len(layers))}.weight" in self._tensors:
            slope = 0.0
            if self._activation == "PReLU":
                slope = self._tensors.pop(f"{name}.{index + 1}.weight", np.zeros(1)).item()
            layers.append(self._layer(f"{name}.{index}", self._activation, slope))
        return layers

    def _whole(self, name: str, ending: str) -> list[Layer]:
        """A sequence that includes its output layer, or that layer alone."""
        *hidden, last = self._sequence(name) or [self._layer(name, ending)]
        return [*hidden, replace(last, activation=ending)]


def _two_scores_each(layer: Layer) -> Layer:
    """A Bernoulli logit z as the scores (0, z), whose softmax is (1 − σ(z), σ(z))."""
    weight, bias = layer.weight.repeat(2, axis=0), layer.bias.repeat(2)
    weight[::2], bias[::2] = 0, 0
    return Layer(weight, bias)


def _mean_over_quantiles(layer: Layer, n_actions: int) -> Layer:
    """The mean of linear outputs is a linear output, so it is folded into the weights."""
    weight = layer.weight.reshape(-1, n_actions, layer.weight.shape[1]).mean(axis=0, dtype=float)
    bias = layer.bias.reshape(-1, n_actions).mean(axis=0, dtype=float)
    return Layer(weight.astype(np.float32), bias.astype(np.float32))
