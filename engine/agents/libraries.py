"""The libraries that a state dict's names point to, and how their networks usually act."""

import re
from dataclasses import replace
from typing import NamedTuple

from .chains import Chain
from .checkpoints import Checkpoint
from .drafts import Draft
from .sites import activation_of
from .steps import Activation


class _Library(NamedTuple):
    """``first`` names its actor's first layer, and ``beside`` another tensor.

    ``squashes`` are given where the library fixes them, and its users do not copy and edit it.
    """

    name: str
    first: str
    beside: str
    activation: str
    squashes: tuple[str, ...] = ()


_SB3 = "Stable-Baselines3"
# People install these, and seldom ask them for a rare activation. Other code is copied and edited.
PACKAGES = (_SB3, "Tianshou", "rsl_rl")
# Tianshou may multiply the tanh by max_action, and then stretch that to the bounds again.
_TIANSHOU = ("tanh", "clip", "tanh-unscaled", "stretch", "tanh-twice")
_LIBRARIES = (
    _Library("Tianshou", r"(model|preprocess)\.model\.model\.0$", "", "ReLU", _TIANSHOU),
    _Library("rsl_rl", r"/actor\.0$", r"^model_state_dict/(log_)?std$", "ELU", ("clip",)),
    _Library("rsl_rl", r"^actor_state_dict/mlp\.0$", r"std_param$", "ELU", ("clip",)),
    _Library("rsl_rl", r"^actor_state_dict/mlp\.0$", r"^critic_state_dict/mlp\.0", "ELU"),
    _Library(_SB3, r"(^|/)mlp_extractor\.(policy|shared)_net\.0$", "", "Tanh", ("clip",)),
    _Library(_SB3, r"(^|/)actor\.(latent_pi|mu)\.0$", r"critic\.qf0", "ReLU", ("tanh",)),
    _Library(_SB3, r"(^|/)q_net\.q_net\.0$", "", "ReLU"),
    _Library("CleanRL and PPO-PyTorch", r"^actor(_mean)?\.0$", r"^critic\.4\.weight$", "Tanh"),
    _Library("CleanRL", r"(^|/)(network\.0|fc1)$", r"(network\.4\.weight|action_scale)$", "ReLU"),
    _Library("Spinning Up", r"^pi\.(logits|mu)_net\.0$", "", "Tanh"),
    _Library("Spinning Up", r"^pi\.(pi|net)\.0$", "", "ReLU"),
)
_CHOICES = (
    r"(^|/)model\.model\.model\.0$",  # Tianshou's DQN
    r"(^|/)q_net\.q_net\.0$",
    r"(^|/)mlp_extractor\.",
)


def with_usual(draft: Draft, chain: Chain, checkpoint: Checkpoint) -> Draft:
    """The activations that a pickled module keeps for its forward method, or its library's own."""
    kept = filter(None, map(activation_of, checkpoint.modules.values()))
    if hints := tuple(dict.fromkeys(each for each in kept if "Softm" not in str(each.name))):
        return replace(draft, hints=hints)
    for library in _LIBRARIES:
        if re.search(library.first, chain[0].path) and any(
            re.search(library.beside, name) for name in checkpoint.tensors
        ):
            # A last module with no tensors may be a tanh that the library does not have.
            is_edited = library.squashes == ("clip",) and _has_ending(chain, checkpoint)
            return replace(
                draft,
                hints=(Activation(library.activation),),
                library=library.name,
                squashes=draft.squashes if is_edited else library.squashes or draft.squashes,
            )
    return draft


def _has_ending(chain: Chain, checkpoint: Checkpoint) -> bool:
    """Whether the file lists a module after the last layer, in the same Sequential."""
    container, dot, number = chain[-1].path.rpartition(".")
    return number.isdecimal() and f"{container}{dot}{int(number) + 1}" in checkpoint.modules


def gives_a_choice(chain: Chain) -> bool:
    """Whether its library would keep a deviation beside it, or name it otherwise, for amounts."""
    return any(re.search(pattern, chain[0].path) for pattern in _CHOICES)
