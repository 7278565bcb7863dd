"""A state dict's tensors, grouped by the module that owns them, and what their names suggest."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.limits import over_limit
from .steps import Linear
from .wrapping import quoted

_MAX_BLOCKS = 500

ACTOR = {"actor", "policy", "pi", "action", "act", "mu", "mean", "logits"}
ADVANTAGE = {"advantage", "advantages", "adv", "a", "q"}
_CRITIC = {"critic", "critics", "discriminator", "rnd", "privileged", "baseline"}
_VALUE = {"value", "values", "val", "v", "vf"}
_TARGET = {"target", "targ", "tgt", "old", "lagged"}
_NOISE = {"std", "logstd", "stddev", "sigma", "logsigma", "var", "logvar", "variance", "cov"}
_NOT_A_CHAIN = {
    "an embedding": {"embed", "embedding", "embeddings", "emb"},
    "attention": {"attn", "attention", "transformer"},
    "residual blocks": {"res", "residual", "resblock", "resblocks", "skip", "shortcut"},
    "a Beta distribution": {"beta"},
}
# The weight and bias of nn.Linear, and the means of the usual noisy layers.
_LINEAR = (("weight", "bias"), ("weight_mu", "bias_mu"), ("mu_W", "mu_bias"), ("mu_w", "mu_b"))
_LAYER_NOISE = re.compile(r"sigma|eps")


class Unaccounted(Exception):
    """Tensors that make no network that Shapline can run. The text follows the file's name."""


class Unsuited(Unaccounted):
    """No rule could stand for this network, so wrapping it would not help."""


def recurrent(where: str) -> Unsuited:
    return Unsuited(
        f"is a recurrent agent ({quoted(where)}): it has memory, so no rule on the current state "
        "can stand for it. Open a feed-forward agent"
    )


def convolutional(where: str) -> Unsuited:
    return Unsuited(
        f"is a convolutional network ({quoted(where)}), which reads images or sequences. A rule "
        "needs features that have names. Open an agent that takes a vector"
    )


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def split(name: str) -> tuple[str, str]:
    """The path of its owner, and its own name."""
    cut = max(name.rfind("."), name.rfind("/"))
    return name[: max(cut, 0)], name[cut + 1 :]


def parts_of(path: str) -> list[str]:
    return re.split(r"[./]", path)


@dataclass(frozen=True, eq=False)
class Block:
    """The tensors of one module, or of one level of a checkpoint. ``place`` is its turn."""

    path: str
    tensors: dict[str, Array]
    place: int

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.path)

    @cached_property
    def linear(self) -> Linear | None:
        for weight, bias in _LINEAR:
            others = [name for name in self.tensors if name not in (weight, bias)]
            if np.ndim(self.tensors.get(weight, 0)) == 2 and all(map(_LAYER_NOISE.search, others)):
                return Linear(self.tensors[weight], self.tensors.get(bias, 0.0))
        return None

    @property
    def inputs(self) -> int:
        assert self.linear
        return int(self.linear.weight.shape[1])

    @property
    def outputs(self) -> int:
        """For a normalisation, its width."""
        if self.linear:
            return len(self.linear.weight)
        return int(self.tensors.get("weight", self.tensors.get("running_mean", np.empty(0))).size)

    @property
    def is_batch_norm(self) -> bool:
        names = self.tensors.keys()
        affine = {"running_mean", "running_var", "weight", "bias"}
        return names - {"num_batches_tracked"} == affine or names == {
            *("running_mean", "running_var", "num_batches_tracked")
        }

    @property
    def is_between(self) -> bool:
        """Whether it is a normalisation or a PReLU, which stand between linear layers."""
        names = self.tensors.keys()
        is_vector = np.ndim(self.tensors.get("weight", 0)) == 1
        return self.is_batch_norm or (is_vector and names <= {"weight", "bias"})

    @property
    def is_critic(self) -> bool:
        return self._is_named(_CRITIC, ACTOR)

    @property
    def is_value(self) -> bool:
        """ "action_value" and "q_values" are not: they give a score for each action."""
        return self._is_named(_VALUE, ACTOR | {"q"})

    @property
    def is_target(self) -> bool:
        return bool(self.words & _TARGET)

    @property
    def is_noise(self) -> bool:
        return self._is_named(_NOISE, {"mu", "mean"})

    def _is_named(self, words: set[str], unless: set[str]) -> bool:
        """A module that is named for both, as "actor_critic" is, holds both."""
        named = map(words_of, parts_of(self.path))
        return any(own & words and not own & unless for own in named)

    def kinship(self, other: "Block") -> tuple[int, int]:
        """How many modules, and then words, their names share."""
        pairs = zip(parts_of(self.path)[:-1], parts_of(other.path)[:-1], strict=False)
        shared = [ours == theirs for ours, theirs in pairs]
        return [*shared, False].index(False), len(self.words & other.words)


def is_noise(name: str) -> bool:
    """Whether a tensor's own name is that of exploration noise."""
    return bool(words_of(name) & _NOISE)


def blocks_of(tensors: dict[str, Array]) -> list[Block]:
    owned: dict[str, dict[str, Array]] = {}
    for name, tensor in tensors.items():
        path, own = split(name)
        owned.setdefault(path, {})[own] = tensor
    blocks = [Block(path, own, place) for place, (path, own) in enumerate(owned.items())]
    if (count := sum(bool(block.linear or block.is_between) for block in blocks)) > _MAX_BLOCKS:
        raise Unaccounted(f"holds {over_limit(count, 'layers', _MAX_BLOCKS)}")
    return blocks


def check_kinds(blocks: list[Block]) -> None:
    """Refuse, by name, what no chain of linear layers can be."""
    for block in blocks:
        if any(name.startswith(("weight_hh", "weight_ih")) for name in block.tensors):
            raise recurrent(block.path)
    for block in blocks:
        if np.ndim(block.tensors.get("weight", 0)) > 2 and "ensemble" not in block.words:
            raise convolutional(block.path)
    for block in blocks:
        if block.linear and block.words & {"rnn", "lstm", "gru"}:
            raise recurrent(block.path)
        for kind, words in _NOT_A_CHAIN.items():
            if block.linear and block.words & words:
                raise Unaccounted(f"holds a network with {kind} ({quoted(block.path)})")
