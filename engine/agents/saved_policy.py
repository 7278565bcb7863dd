"""Reading what a Stable-Baselines3 policy's own ``save`` wrote: tensors and constructor arguments.

The class is not among them, so the tensors' names tell the family.
"""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..tasks.naming import task_of
from .families import PolicyReader, unknown_part
from .pickles import Pickled, reading
from .policy_classes import family_of_tensors
from .saved_model import SavedModel, refuse_images
from .spaces import pickled_space
from .traces import Traces

_NOT_SETTINGS = ("observation_space", "action_space", "lr_schedule", "features_dim")
# An actor or a Q-network saves itself in the same way. This is its name within its policy.
_OWNERS = {"q_net.0.": "q_net.", "quantile_net.0.": "quantile_net.", "mu.": "actor."}


def is_saved_policy(saved: Any) -> bool:
    """``saved`` is the content of a torch file."""
    data = saved.get("data") if isinstance(saved, dict) and "state_dict" in saved else None
    return isinstance(data, dict) and {"observation_space", "action_space"} <= data.keys()


def read_saved_policy(saved: dict[str, Any], name: str) -> SavedModel:
    with reading(name), np.errstate(all="ignore"):
        data, tensors = saved["data"], _within_policy(saved["state_dict"])
        observations = pickled_space(data["observation_space"], "observation", name)
        task = task_of(observations, pickled_space(data["action_space"], "action", name), name)
        refuse_images(name, tensors, observations)
        if any(key.startswith("qf0.") for key in tensors):
            raise unknown_part(name, "a critic and no actor")
        family = family_of_tensors(name, tensors)
        settings = {
            key: value.name if isinstance(value, Pickled) else value
            for key, value in data.items()
            if key not in _NOT_SETTINGS and value is not None
        }
        if extractor := settings.pop("features_extractor", None):  # An actor's is the object.
            settings["features_extractor_class"] = extractor
        warnings: tuple[str, ...] = ()
        if family == "ARS":
            settings["squash_output"] = squashed = bool(data.get("net_arch"))
            if task.action.parts[0].kind == "Box":
                warnings = (
                    "The file does not say whether its actions are squashed. They are "
                    f"{'squashed' if squashed else 'clipped'}, as ARS does by default.",
                )
        # MaskablePPO's policy is the only actor-critic that has no gSDE.
        task = task.with_masks(family == "PPO" and "use_sde" not in data)
        algorithm = "MaskablePPO" if task.masked else family
        if family == "SAC" and "n_quantiles" in data:
            algorithm = "TQC"
        reader = PolicyReader(name, family, settings, tensors)
        network = reader.network(algorithm, task, bool(data.get("use_sde")))
        version = 0 if data["observation_space"].name.startswith("gym.") else None
    return SavedModel(network, Traces(observations, {}, version), warnings=warnings)


def _within_policy(state: dict[str, Array]) -> dict[str, Array]:
    tensors = {key.replace("_orig_mod.", ""): tensor for key, tensor in state.items()}
    owners = (owner for sign, owner in _OWNERS.items() if any(k.startswith(sign) for k in tensors))
    owner = next(owners, "")
    return {owner + key: tensor for key, tensor in tensors.items()}
