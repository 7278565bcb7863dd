"""What stands before, between and after a chain's linear layers, as far as the file tells."""

import re
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

from .activations import ACTIVATIONS
from .blocks import Block, Unaccounted, parts_of
from .chains import Chain
from .checkpoints import Module
from .steps import Activation, Step, batch_norm, layer_norm
from .wrapping import quoted

_EPSILON = 1e-5  # torch's, for both normalisations.
_MOST_PLACEMENTS = 6
_INERT = ("Identity", "Flatten", "Dropout", "AlphaDropout", "Dropout1d")
# The settings at which `ACTIVATIONS` has them.
_DEFAULTS = {
    **{"alpha": 1, "min_val": -1, "max_val": 1, "beta": 1, "lambd": 0.5},
    **{"lower": 1 / 8, "upper": 1 / 3},
}


class Wiring(NamedTuple):
    """``doubts`` name what was assumed, where another wiring assumes otherwise."""

    steps: list[Step]
    doubts: list[str]


def wirings(chain: Chain, between: list[Block], modules: dict[str, Module]) -> Iterator[Wiring]:
    """The chain with each way of placing its normalisations and activations."""
    numbered = [block for block in between if _run(block.path) in {_run(b.path) for b in chain}]
    numbered = [block for block in numbered if _run(block.path) is not None]
    free = [block for block in between if block not in numbered]
    sites = [_Site(chain, i, numbered, modules) for i in range(len(chain) + 1)]
    if stray := [b for b in numbered if not any(b in site.blocks for site in sites)]:
        raise _unplaced(stray[0])
    placements = _placements(chain, free)
    for placement in placements:
        for late in (False, True):
            for joined in (False, True):
                steps: list[Step] = []
                for i, site in enumerate(sites):
                    own = [block for block, at in zip(free, placement, strict=True) if at == i]
                    steps += site.steps(own, late, joined)
                    steps += [linear for block in chain[i : i + 1] if (linear := block.linear)]
                doubts = ["norm-at-" + "-".join(map(str, placement))] * (len(placements) > 1)
                yield Wiring(steps, doubts + ["norm-last"] * late + ["linear-trunk"] * joined)


def activation_of(module: Module) -> Activation | None:
    """That of one of torch's modules, with its settings."""
    package, _, kind = module.kind.rpartition(".")
    if package != "torch.nn.modules.activation" or kind not in ACTIVATIONS or kind == "PReLU":
        return None
    settings = module.settings
    if kind == "LeakyReLU" and settings["negative_slope"] != 0.01:
        return Activation("PReLU", float(settings["negative_slope"]))
    if kind == "ELU" and settings["alpha"] != 1:
        return Activation("AlphaELU", float(settings["alpha"]))
    if kind == "GELU" and settings.get("approximate") == "tanh":
        return Activation("TanhGELU")
    is_default = all(settings.get(key, usual) == usual for key, usual in _DEFAULTS.items())
    return Activation(kind) if is_default or kind == "ReLU6" else None


def _run(path: str) -> str | None:
    """The path of the Sequential or ModuleList that numbers it, or of the outermost of several."""
    match = re.fullmatch(r"(.*?)(?:(?:^|[./])\d+)+", path)
    return match[1] if match else None


def _number(path: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", path[len(_run(path) or "") :])))


def _placements(chain: Chain, free: list[Block]) -> list[tuple[int, ...]]:
    """For layers that no container puts in order, each site that their widths allow."""
    widths = [chain[0].inputs, *(block.outputs for block in chain[:-1])]
    choices = combinations_with_replacement(range(len(widths)), len(free))
    found = [
        sites
        for sites in islice(choices, 20_000)
        if all(b.outputs in (widths[at], 1) for b, at in zip(free, sites, strict=True))
        and len({(at, b.outputs == 1) for b, at in zip(free, sites, strict=True)}) == len(free)
        and all(at or b.outputs > 1 for b, at in zip(free, sites, strict=True))
    ]
    if not 0 < len(found) <= _MOST_PLACEMENTS:
        raise _unplaced(free[0])
    return found


def _unplaced(block: Block) -> Unaccounted:
    return Unaccounted(
        f"holds a layer whose place in the network is unknown ({quoted(block.path)})"
    )


class _Site:
    """The modules that come before linear layer ``i``, and after the one before it."""

    def __init__(self, chain: Chain, i: int, numbered: list[Block], modules: dict[str, Module]):
        before = chain[i - 1].path if i else None
        after = chain[i].path if i < len(chain) else None
        self._modules, self._is_hidden = modules, before is not None and after is not None
        self._is_first = before is None
        self._owned = {block.path: block for block in numbered}
        linears = [block.path for block in chain]
        known = dict.fromkeys([*modules, *self._owned, *linears])
        inner = {path.rpartition(".")[0] for path in known}
        leaves = [path for path in known if path not in inner]

        def beside(path: str | None, direction: int) -> list[str]:
            if path is None or (run := _run(path)) is None:
                return []
            row = sorted((p for p in {*leaves, path} if _run(p) == run), key=_number)[::direction]
            rest = row[row.index(path) + 1 :]
            ends = [n for n, p in enumerate(rest) if p in linears or _kind(modules, p) == "Linear"]
            return rest[: ends[0] if ends else None][::direction]

        self._slots = list(dict.fromkeys(beside(before, 1) + beside(after, -1)))
        self.blocks = [self._owned[path] for path in self._slots if path in self._owned]
        runs = [_run(path) for path in (before, after) if path is not None]
        self._is_inside = self._is_hidden and runs[0] is not None and runs[0] == runs[1]
        self._is_exact = self._is_inside and _kind(modules, runs[0] or "") == "Sequential"
        # With no list of modules, a gap in the numbers shows one that has no tensors.
        self._follows_at_once = bool(self.blocks and before) and self._is_next(
            before or "", self.blocks[0].path
        )
        self._precedes_at_once = bool(self.blocks and after) and self._is_next(
            self.blocks[-1].path, after or ""
        )
        # A trunk that ends in a linear layer may have its activation in forward, or have none.
        self._may_be_bare = (
            self._is_hidden
            and not self._is_inside
            and runs[0] is not None
            and not self._slots
            and sum(_run(path) == runs[0] for path in linears) > 1
            and _number(before or "")[-1] >= sum(_run(path) == runs[0] for path in linears)
        )

    def steps(self, free: list[Block], late: bool, joined: bool) -> list[Step]:
        """``late``: a normalisation follows the activation, wherever the file leaves that open."""
        steps = [step for path in self._slots for step in self._slot(path)]
        extra = [step for block in free for step in self._block(block)]
        if not self._is_hidden:
            unnamed = [
                p for p in self._slots if p not in self._owned and not _kind(self._modules, p)
            ]
            if self._is_first or not self.blocks or not unnamed:
                return extra + steps
            raise _unplaced(self.blocks[0])
        if self._is_exact or any(isinstance(step, Activation) for step in steps + extra):
            return steps + extra if late else extra + steps
        if joined and self._may_be_bare:
            return extra
        if self._follows_at_once != self._precedes_at_once:
            late = self._precedes_at_once
        return [Activation(None), *steps, *extra] if late else [*steps, *extra, Activation(None)]

    @staticmethod
    def _is_next(first: str, second: str) -> bool:
        same = parts_of(first)[:-1] == parts_of(second)[:-1]
        return same and _run(first) is not None and _number(first)[-1] + 1 == _number(second)[-1]

    def _slot(self, path: str) -> list[Step]:
        module = self._modules.get(path, Module())
        kind = _kind(self._modules, path)
        if path in self._owned:
            return self._block(self._owned[path])
        if not module.kind or kind in _INERT:
            return []
        if kind == "LayerNorm":
            return layer_norm(1.0, 0.0, float(module.settings["eps"]))
        if activation := activation_of(module):
            return [activation]
        raise Unaccounted(f"holds a module that Shapline cannot apply ({quoted(module.kind)})")

    def _block(self, block: Block) -> list[Step]:
        module, tensors = self._modules.get(block.path, Module()), block.tensors
        kind, epsilon = _kind(self._modules, block.path), module.settings.get("eps", _EPSILON)
        gain, shift = tensors.get("weight", 1.0), tensors.get("bias", 0.0)
        if block.is_batch_norm and (not module.kind or kind == "BatchNorm1d"):
            mean, variance = tensors["running_mean"], tensors["running_var"]
            return [batch_norm(mean, variance, gain, shift, float(epsilon))]
        if kind == "LayerNorm" or (not module.kind and "bias" in tensors):
            return layer_norm(gain, shift, float(epsilon))
        if block.outputs == 1 and (not module.kind or kind == "PReLU"):
            return [Activation("PReLU", tensors["weight"].item())]
        what = quoted(module.kind or block.path)
        raise Unaccounted(f"holds a layer that Shapline cannot apply ({what})")


def _kind(modules: dict[str, Module], path: str) -> str:
    """The class's own name, if it is torch's."""
    kind = modules.get(path, Module()).kind
    return kind.rpartition(".")[2] if kind.startswith("torch.nn.") else "custom" * bool(kind)
