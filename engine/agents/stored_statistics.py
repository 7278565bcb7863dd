"""The observation's mean and deviation, where a checkpoint holds them."""

import math
import re
from dataclasses import dataclass

import numpy as np

from .blocks import Block, Unaccounted, words_of
from .normalisation import Normalisation
from .wrapping import quoted

_NOT_OBSERVATIONS = {"reward", "rewards", "rew", "ret", "return", "returns", "value", "critic"}
_NOT_OBSERVATIONS |= {"privileged", "amp", "rnd", "adv", "advantage", "action", "actions"}
_CLIPS = ("clip_max", "clip_obs", "clipob", "clip_threshold", "clip_range", "clip")


@dataclass(frozen=True)
class Statistics:
    """``names`` are those of all the tensors that were taken for statistics, of anything."""

    normalisations: tuple[Normalisation, ...] = ()
    names: frozenset[str] = frozenset()
    remark: str = ""


def find_statistics(blocks: list[Block], settings: dict[str, float | str], n: int) -> Statistics:
    """Those of the ``n`` inputs."""
    found: list[tuple[str, Normalisation, str]] = []
    names = set()
    for block in blocks:
        for mean in (name for name in block.tensors if words_of(name) & {"mean", "avg"}):
            kinds = (re.sub("mean|avg", kind, mean) for kind in ("std", "var", "variance"))
            spreads = [name for name in kinds if name in block.tensors and name != mean]
            if not spreads:
                continue
            names |= {f"{block.path}:{name}" for name in (mean, *spreads)}
            where = f"{block.path}.{mean}".lstrip(".")
            if words_of(where) & _NOT_OBSERVATIONS or block.tensors[mean].size == 1 < n:
                continue
            if block.tensors[mean].size != n:
                raise Unaccounted(f"holds statistics that do not fit its inputs ({quoted(where)})")
            found.append((where, *_normalisation(block, mean, spreads[0], settings)))
    # skrl keeps the critic's "state" apart from the actor's "observation".
    found = [each for each in found if "observation_preprocessor" in each[0]] or found
    if not found:
        return Statistics(names=frozenset(names))
    where, first, assumed = found[0]
    for other, normalisation, _ in found[1:]:
        if not np.array_equal(normalisation.mean, first.mean):
            raise Unaccounted(f"holds two sets of statistics ({quoted(where)}, {quoted(other)})")
    remark = f"Observations are normalised by the statistics in the file ({quoted(where)})"
    return Statistics((first,), frozenset(names), f"{remark}{assumed}.")


def _normalisation(
    block: Block, mean: str, spread: str, settings: dict[str, float | str]
) -> tuple[Normalisation, str]:
    """By the formula of the library whose names these are, and what was assumed if none's."""
    centre, values = (block.tensors[name].astype(float).ravel() for name in (mean, spread))
    stored = {
        re.split(r"[./]", name)[-1]: float(value)
        for name, value in settings.items()
        if re.sub(r"[./]?[^./]*$", "", name) == block.path and not isinstance(value, str)
    } | {name: tensor.item() for name, tensor in block.tensors.items() if tensor.size == 1}
    epsilon = stored.get("eps", stored.get("epsilon"))
    clip = next((stored[name] for name in _CLIPS if stored.get(name, 0) > 1), None)
    assumed = ""
    if spread == "_std":  # rsl_rl's EmpiricalNormalization
        deviation, usual = values + (epsilon or 1e-2), math.inf
    elif spread == "running_variance":  # skrl's RunningStandardScaler
        deviation, usual = np.sqrt(values) + (epsilon or 1e-8), 5.0
    elif block.path.endswith("running_mean_std") and spread == "running_var":  # rl_games
        deviation, usual = np.sqrt(values + (epsilon or 1e-5)), 5.0
    else:
        small = 1e-8 if epsilon is None else epsilon
        deviation, usual = values + small if "std" in spread else np.sqrt(values + small), math.inf
        assumed = (
            "" if clip else ". It does not say whether they were then clipped, so they are not"
        )
    return Normalisation(centre, deviation, clip or usual), assumed
