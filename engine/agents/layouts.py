"""From a checkpoint's tensors to the networks that may be its actor.

Every tensor that stands with the actor's is applied, or known not to act, or stops the reading.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.limits import over_limit
from .blocks import (
    ADVANTAGE,
    Block,
    Unaccounted,
    blocks_of,
    check_kinds,
    is_noise,
    words_of,
)
from .chains import Chain, Roles, acting_chains, roles_of
from .checkpoints import Checkpoint
from .drafts import Draft, with_ending_apart
from .heads import over_atoms, over_quantiles
from .libraries import gives_a_choice, with_usual
from .sites import wirings
from .steps import Activation, Linear, Scale, Step, dueling, selection
from .stored_statistics import Statistics, find_statistics
from .wrapping import quoted

__all__ = ["Unaccounted", "drafts_of", "read_layout"]

_MOST_DRAFTS = 16
# Counters, and SAC's temperature.
_INERT = {"count", "n", "step", "steps", "num", "iter", "alpha", "temperature", "dummy", "version"}
_INERT |= {"eps", "epsilon", "clip", "clipob", "gamma"}
_SUPPORTS = ("atoms", "support", "supports", "z")
_QUANTILES = ("tau_hat", "taus", "quantiles")
# They repeat the environment's bounds, to which a squashed output is stretched.
_BOUNDS = ("max_action", "act_limit", "action_high", "action_low", "action_bound", "action_range")
# CleanRL's names for what follows the tanh, and rsl_rl's, whose head has the deviations too.
_SCALES = {"action_scale": "action_bias", "range_scale": "range_offset"}
# Such a Gaussian's mean is most often clipped, to the bounds or to [−1, 1] before a stretch.
_WITH_FIXED_DEVIATION = ("clip", "tanh", "tanh-unscaled", "stretch")


def drafts_of(tensors: dict[str, Array]) -> tuple[Draft, ...]:
    """For weights alone, named and shaped as torch would have them."""
    return read_layout(Checkpoint(tensors))[0]


def read_layout(checkpoint: Checkpoint) -> tuple[tuple[Draft, ...], tuple[str, ...]]:
    """The networks, the likeliest first, and notes on how the file was read."""
    blocks = blocks_of(checkpoint.tensors)
    roles = roles_of(blocks)
    check_kinds(roles.acting)
    linears = [block for block in roles.acting if block.linear]
    if not linears:
        raise Unaccounted("holds no linear layer")
    chains = acting_chains(linears)
    others = [block for block in roles.acting if not (block.linear or block.is_between)]
    statistics = find_statistics(others, checkpoint.settings, chains[0][0].inputs)
    drafts: list[Draft] = []
    for chain in chains + _side_by_side(chains):
        loose = _loose(chain, others, statistics)
        between = [b for b in roles.acting if b.is_between and _belongs(b, chain, linears)]
        seen = []
        for steps, doubts in wirings(chain, between, checkpoint.modules):
            if (outline := _outline(steps)) not in seen:
                seen.append(outline)
                name = "-".join([_name(chain, chains), *doubts])
                draft = Draft(name, tuple(steps), normalisations=statistics.normalisations)
                drafts += _with_head(with_usual(draft, chain, checkpoint), chain, roles, loose)
        if len(drafts) > _MOST_DRAFTS:
            noun = "networks that could be the actor"
            raise Unaccounted(f"holds {over_limit(len(drafts), noun, _MOST_DRAFTS, partial=True)}")
    return tuple(drafts), (statistics.remark,) * bool(statistics.remark)


def _outline(steps: list[Step]) -> list[object]:
    return [step if isinstance(step, Activation) else type(step) for step in steps]


def _name(chain: Chain, chains: list[Chain]) -> str:
    """Its last layer's, with no numbers of a Sequential, and with any layer that it passes over."""
    name = re.sub(r"(?<=.)(\.\d+)+$", "", chain[-1].path)
    whole = next((other for other in chains if other[-1] is chain[-1]), chain)
    if any(
        other[-1] is not chain[-1] and other[-1].path.startswith(f"{name}.") for other in chains
    ):
        name = chain[-1].path
    name += "".join(f"-without-{block.path}" for block in whole if block not in chain)
    return re.sub(r"[^\w./+-]", "_", name[-100:], flags=re.ASCII) or "network"


def _side_by_side(chains: list[Chain]) -> list[Chain]:
    """Heads on one trunk may each give a part of the action."""
    if len(chains) < 2 or len({chain[:-1] for chain in chains}) > 1 or len(chains[0]) < 2:
        return []
    heads = [linear for chain in chains if (linear := chain[-1].linear)]
    weight = np.vstack([head.weight for head in heads])
    bias = np.concatenate([np.broadcast_to(head.bias, len(head.weight)) for head in heads])
    return [(*chains[0][:-1], Block("all-heads", {"weight": weight, "bias": bias}, 0))]


def _belongs(block: Block, chain: Chain, linears: list[Block]) -> bool:
    """Whether no layer of another network is nearer to it by name than this one's are."""
    nearest = max(block.kinship(linear)[0] for linear in linears)
    return any(block.kinship(linear)[0] == nearest for linear in chain)


def _loose(chain: Chain, others: list[Block], statistics: Statistics) -> dict[str, Array]:
    """The tensors outside any layer that say something of the head, by their own names."""
    loose = {}
    scopes = {block.path.rpartition("/")[0] for block in chain}
    for block in others:
        for name, tensor in block.tensors.items():
            words = words_of(name)
            # A tensor at the top of a state dict has the dict's own path.
            is_inside = block.path in scopes or block.path.rpartition("/")[0] in scopes
            if f"{block.path}:{name}" in statistics.names or not tensor.size:
                continue
            if name in (*_SCALES, *_SCALES.values(), *_SUPPORTS, *_QUANTILES):
                if is_inside or name not in loose:
                    loose[name] = tensor.astype(float).ravel()
            elif (is_noise(name) or block.is_noise) and not words & {"obs", "state", "input"}:
                if is_inside and not words & {"running"}:
                    loose["noise"] = tensor
            elif name in _BOUNDS or (tensor.size == 1 and words & _INERT):
                continue
            elif is_inside or (tensor.size == chain[0].inputs > 1) or "weight" in words:
                where = f"{block.path}.{name}".lstrip(".")
                raise Unaccounted(f"holds a tensor whose use is unknown ({quoted(where)})")
    return loose


def _with_head(
    draft: Draft, chain: Chain, roles: Roles, loose: dict[str, Array]
) -> Iterator[Draft]:
    steps, width = list(draft.steps), chain[-1].outputs
    is_dueling = bool(roles.values and chain[-1].words & ADVANTAGE)
    is_gaussian = "noise" in loose or bool(roles.noise)
    atoms = roles.values[-1].outputs if is_dueling else 1
    support = next((loose[name] for name in _SUPPORTS if name in loose), None)
    quantiles = next((loose[name] for name in _QUANTILES if name in loose), None)
    atoms = next((len(each) for each in (support, quantiles) if each is not None), atoms)
    if atoms > 1:
        if width % atoms:
            raise Unaccounted(f"holds a head of {width} outputs, which {atoms} atoms do not divide")
        if is_dueling:
            draft = replace(draft, steps=tuple(_with_value_stream(steps, roles.values)))
        n = width // atoms
        if quantiles is None:
            yield over_atoms(draft, n, np.linspace(0, 1, atoms) if support is None else support)
        if support is None:
            is_by_action = is_dueling or draft.library == "Tianshou"
            yield from over_quantiles(draft, n, atoms)[: 1 if is_by_action else 2]
    elif scale := next((name for name in _SCALES if name in loose), None):
        if scale == "range_scale":
            steps.append(selection(width, slice(width // 2)))
        if steps[-1] != Activation("Tanh"):
            steps.append(Activation("Tanh"))
        steps.append(Scale(loose[scale], loose.get(_SCALES[scale], 0.0)))
        yield replace(draft, steps=tuple(steps), squashes=("clip",), outputs="amounts")
    elif shift := next((name for name in _SCALES.values() if name in loose), None):
        raise Unaccounted(f"holds a tensor whose use is unknown ({shift})")
    elif is_dueling and not is_gaussian and not chain[-1].words & {"a"}:
        yield replace(draft, outputs="choice")  # The value shifts every action's score alike.
    else:
        if "noise" in loose and draft.squashes == Draft.squashes:
            draft = replace(draft, squashes=_WITH_FIXED_DEVIATION)
        yield with_ending_apart(
            replace(
                draft,
                outputs="amounts" if is_gaussian else "choice" if gives_a_choice(chain) else None,
                stochastic=roles.has_critic and not is_dueling,
                may_be_linear="noise" in loose,
            )
        )


def _with_value_stream(steps: list[Step], values: list[Block]) -> list[Step]:
    linears = [i for i, step in enumerate(steps) if isinstance(step, Linear)]
    start = linears[-min(len(values), len(linears))]
    advantage, own = steps[start:], iter(block.linear for block in values)
    if len(values) > len(linears) or not all(isinstance(s, Linear | Activation) for s in advantage):
        raise Unaccounted("holds a distributional dueling head whose two streams differ")
    value = [(next(own) or step) if isinstance(step, Linear) else step for step in advantage]
    return [*steps[:start], *dueling(value, advantage)]
