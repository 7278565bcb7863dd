"""Which of Stable-Baselines3's families a policy's class is of, or stands for."""

import base64
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..core.errors import ShaplineError
from .activations import ACTIVATIONS
from .families import FAMILIES, unknown_part
from .pickles import reading
from .spaces import image_refusal, unpickled

_MASKABLE = "sb3_contrib.common.maskable"
_LIBRARIES = ("stable_baselines3.", "sb3_contrib.", "sbx.")
# The imitation library's policies that only fix the layer sizes.
_PLAIN_SUBCLASSES = {
    "imitation.policies.base.FeedForward32Policy": "PPO",
    "imitation.policies.base.SAC1024Policy": "SAC",
}
# The first of these that begins a tensor's name tells the family.
_SIGNS = {
    "q_net.q_net.": "DQN",
    "quantile_net.quantile_net.": "QR-DQN",
    "actor.log_std": "SAC",
    "actor.mu.": "TD3",
    "value_net.": "PPO",
    "action_net.": "ARS",
}
_BUILDING = ("__init__", "_build", "_build_mlp_extractor", "make_actor", "make_q_net")
_ACTING = ("forward", "predict", "_predict", "get_distribution", "extract_features")


@dataclass(frozen=True)
class PolicyClass:
    """``methods`` are those that it defines. ``pickle`` has its code, if it was a script's."""

    name: str
    methods: tuple[str, ...] = ()
    pickle: bytes = b""

    @classmethod
    def of(cls, described: dict[str, Any]) -> "PolicyClass":
        module = str(described["__module__"])
        # A class that was pickled whole has no name here. ARS's linear one has its docstring.
        name = f"{module}.{'Linear' * ('Linear policy' in str(described.get('__doc__')))}Policy"
        with suppress(ShaplineError), reading("The policy's class"):
            if (pickled := unpickled(described).name).startswith(f"{module}."):
                name = pickled
        methods = tuple(key for key, value in described.items() if "<function" in str(value)[:9])
        return cls(name, methods, base64.b64decode(described.get(":serialized:", "")))

    @property
    def known_family(self) -> str | None:
        return FAMILIES.get(self.name.rpartition(".")[0]) or _PLAIN_SUBCLASSES.get(self.name)

    @property
    def is_maskable(self) -> bool:
        return "maskable" in self.name.lower() or _MASKABLE.encode() in self.pickle

    @property
    def builds_itself(self) -> bool:
        """Whether code of its own may have chosen the activation."""
        return not self.known_family and any(name in _BUILDING for name in self.methods)

    @property
    def named_activation(self) -> str | None:
        """The one activation that its code names, if the code is in the file."""
        named = [n for n in ACTIVATIONS if bytes([0x8C, len(n)]) + n.encode() in self.pickle]
        return named[0] if len(named) == 1 else None

    def check(self, agent: str, extractor: str) -> None:
        """Refuse what its name alone rules out."""
        if "recurrent" in self.name.lower() or "lstm" in self.name.lower():
            raise _recurrent(agent)
        if "Cnn" in self.name or extractor.endswith("NatureCNN"):
            raise image_refusal(agent)
        if self.name.startswith(_LIBRARIES) and not self.known_family:
            raise unknown_part(agent, f"a policy class from {self.name.rpartition('.')[0][:100]}")

    def warnings(self) -> tuple[str, ...]:
        if self.known_family:
            return ()
        acting = ", ".join(name for name in self.methods if name in _ACTING)
        return (
            f"Its policy class is from {self.name.rpartition('.')[0][:100]}, and has the tensors "
            "of Stable-Baselines3's. It is run as that one: its own code is not run"
            f"{f', which includes {acting}' * bool(acting)}. If that code changes the action, "
            "call the model from a Python function, and open that as file.py:name.",
        )


def family_of_tensors(agent: str, names: Collection[str]) -> str:
    if any("lstm" in name for name in names):
        raise _recurrent(agent)
    for sign, family in _SIGNS.items():
        if any(name.startswith(sign) for name in names):
            return family
    raise unknown_part(agent, "a policy class of its own, with other tensors than SB3's")


def _recurrent(agent: str) -> ShaplineError:
    return ShaplineError(
        f"{agent} is a recurrent (LSTM) agent: it has memory, so no rule on the current state "
        "can stand for it. Open a feed-forward agent."
    )
