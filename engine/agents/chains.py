"""Which linear layers of a checkpoint follow each other, and which of those chains may act.

A state dict has no forward method, so this is read from shapes, names and order. A layer is left
out only where its name or its shape shows it to be a critic's, a target's or the noise's.
"""

from dataclasses import dataclass

import numpy as np

from .blocks import ACTOR, ADVANTAGE, Block, Unaccounted
from .wrapping import quoted

Chain = tuple[Block, ...]


@dataclass(frozen=True)
class Roles:
    """acting: what is left. values: the layers of state values. noise: those of a deviation."""

    acting: list[Block]
    values: list[Block]
    noise: list[Block]
    has_critic: bool


def roles_of(blocks: list[Block]) -> Roles:
    def without(blocks: list[Block], dropped: list[Block]) -> list[Block]:
        kept = [block for block in blocks if block not in dropped]
        return kept if any(block.linear for block in kept) else blocks

    shapes = {(b.inputs, b.outputs) for b in blocks if b.linear and not b.is_target}
    targets = [b for b in blocks if b.is_target and (not b.linear or _shape(b) in shapes)]
    blocks = without(blocks, targets)
    critics = [block for block in blocks if block.is_critic]
    blocks = without(blocks, critics)
    values = [block for block in blocks if block.is_value]
    others = [block for block in blocks if block.linear and not block.is_value]
    # A head called "values" may as well have a score for each action.
    if any(b.linear and b.outputs == 1 for b in values) or any(
        block.words & (ACTOR | ADVANTAGE) for block in others
    ):
        blocks = without(blocks, values)
    noise = [block for block in blocks if block.is_noise and (block.linear or block.is_between)]
    blocks = without(blocks, noise)
    values = [block for block in values if block.linear and block not in blocks]
    return Roles(blocks, values, [b for b in noise if b not in blocks], bool(critics or values))


def acting_chains(linears: list[Block]) -> list[Chain]:
    """Each way from the observation to an output that may be the action."""
    chains = _distinct(_chains(linears))
    named = [chain for chain in chains if any(block.words & ACTOR for block in chain)]
    narrowest = min(chains, key=lambda chain: chain[0].inputs)
    actor = (named or [narrowest])[0]
    chains = [chain for chain in chains if not _is_critic(chain, actor, chains)]
    for chain in chains:
        if chain[0].inputs != actor[0].inputs:
            raise Unaccounted(
                f"holds layers that do not follow each other ({quoted(actor[-1].path)} gives "
                f"{actor[-1].outputs}, and {quoted(chain[0].path)} takes {chain[0].inputs}), as in "
                "a critic or a network that joins several inputs"
            )
    if any(chain in named for chain in chains):
        is_q = [chain for chain in chains if chain[-1].words & {"q", "qf"} and chain not in named]
        chains = [chain for chain in chains if chain not in is_q]
    wide = [chain for chain in chains if chain[-1].outputs > 1]
    acting = wide or chains
    # Beside a head that has no telling name, a hidden layer may be that head's own.
    shared = [c for c in acting if any(o is not c and o[0] is c[0] for o in chains)]
    return acting + [
        (*chain[:i], *chain[i + 1 :])
        for chain in shared
        for i, block in enumerate(chain[1:-1], 1)
        if block.inputs == block.outputs and not block.path[-2:].startswith(".")
    ]


def _shape(block: Block) -> tuple[int, int]:
    return block.inputs, block.outputs


def _is_critic(chain: Chain, actor: Chain, chains: list[Chain]) -> bool:
    """Whether it is of another module than the actor, one that takes an action to one number."""

    def is_apart(block: Block) -> bool:
        return bool(block.path.count(".") + block.path.count("/")) and all(
            block.kinship(own)[0] < block.path.count(".") + block.path.count("/") for own in actor
        )

    def scores_an_action(other: Chain) -> bool:
        widths = [actor[0].inputs, *(c[-1].outputs for c in chains)]
        return other[-1].outputs == 1 and other[0].inputs - actor[-1].outputs in widths

    if chain[0] is actor[0]:
        return False
    return scores_an_action(chain) or (
        is_apart(chain[0])
        and any(
            scores_an_action(other)
            and other[0].kinship(chain[0])[0] > actor[0].kinship(chain[0])[0]
            for other in chains
        )
    )


def _chains(linears: list[Block]) -> list[Chain]:
    parents: dict[Block, Block | None] = {}
    for block in linears:
        fitting = [before for before in parents if before.outputs == block.inputs]
        parent = max(fitting, key=lambda b: (block.kinship(b), b.place), default=None)
        is_twin = any(up is None and _shape(root) == _shape(block) for root, up in parents.items())
        # An observation may be as wide as an action, or as a hidden layer.
        is_near = parent and block.kinship(parent)[0] >= block.path.count(".") + block.path.count(
            "/"
        )
        parents[block] = None if is_twin and not is_near else parent
    while joint := _joint(_paths(parents)):
        parents.update(joint)
    return _paths(parents)


def _paths(parents: dict[Block, Block | None]) -> list[Chain]:
    def path(block: Block | None) -> Chain:
        return (*path(parents[block]), block) if block else ()

    inner = set(parents.values())
    return [path(block) for block in parents if block not in inner]


def _joint(chains: list[Chain]) -> dict[Block, Block]:
    """Heads that the file lists before their trunk, each with the layer that feeds it."""
    for trunk in sorted(chains, key=lambda chain: chain[0].inputs == chain[-1].outputs):
        heads = [
            chain
            for chain in chains
            if chain[0].inputs == trunk[-1].outputs
            and chain[0] is not trunk[0]
            and _shape(chain[0]) != _shape(trunk[0])
        ]
        hidden = [chain for chain in heads if chain[-1].outputs == chain[0].inputs]
        if heads:
            return {chain[0]: trunk[-1] for chain in hidden[:1] or heads}
    return {}


def _distinct(chains: list[Chain]) -> list[Chain]:
    """A module that has two owners is saved twice. The shorter name is kept."""

    def is_same(ours: Chain, theirs: Chain) -> bool:
        return len(ours) == len(theirs) and all(
            a.linear and b.linear and np.array_equal(a.linear.weight, b.linear.weight)
            for a, b in zip(ours, theirs, strict=True)
        )

    kept: list[Chain] = []
    for chain in sorted(chains, key=lambda chain: len(chain[-1].path)):
        if not any(is_same(chain, other) for other in kept):
            kept.append(chain)
    return [chain for chain in chains if chain in kept]
