"""Reading a Stable-Baselines3 model from its ``data`` and ``policy.pth``."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import MAX_UNPACKED_BYTES, MEGABYTE
from ..tasks.codec import Codec
from ..tasks.naming import task_of
from .entries import Entry
from .families import FAMILIES, PolicyReader, unknown_part
from .network import NetworkAgent
from .normalisation import key_of
from .pickles import reading
from .spaces import class_name, image_refusal, read_space, rows_by_key, unpickled
from .tensors import read_tensors

_MAX_DATA_BYTES = 128 * MEGABYTE
# The imitation library's policies that only fix the layer sizes.
_PLAIN_SUBCLASSES = {
    "imitation.policies.base.FeedForward32Policy": "PPO",
    "imitation.policies.base.SAC1024Policy": "SAC",
}


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model's network, without VecNormalize, and the traces that VecNormalize leaves.

    ``last_inputs`` are the last observations that the network saw in training, (e, size) by key.
    ``normalised`` says whether those had passed through VecNormalize, or is None where the file
    does not tell.
    """

    network: NetworkAgent
    last_inputs: dict[str, Array]
    normalised: bool | None


def is_model(folder: Entry) -> bool:
    """Whether a folder, or an opened zip, was saved by a version of Stable-Baselines."""
    names = folder.children
    return "data" in names and ("policy.pth" in names or "parameter_list" in names)


def read_model(folder: Entry) -> SavedModel:
    name, files = folder.name, folder.children
    if "policy.pth" not in files:
        raise ShaplineError(
            f"{name} is a Stable-Baselines 2 (TensorFlow) file, and Shapline reads "
            "Stable-Baselines3. Export the policy to ONNX, or train it again."
        )
    with reading(name), np.errstate(all="ignore"):
        data = json.loads(files["data"].read(_MAX_DATA_BYTES))
        policy = _policy_class(data["policy_class"])
        settings = {k: v for k, v in (data.get("policy_kwargs") or {}).items() if k[:1] != ":"}
        observations = read_space(data["observation_space"], "observation", name)
        family = _family(name, policy, class_name(settings.get("features_extractor_class")))
        actions = read_space(data["action_space"], "action", name)
        task = task_of(observations, actions, name)
        tensors = read_tensors(files["policy.pth"].read(MAX_UNPACKED_BYTES), name)
        if any(tensor.ndim == 4 for tensor in tensors.values()):
            grids = [part.place for part in observations.parts if len(part.shape) == 3]
            raise image_refusal(name, *grids[:1])
        if family == "ARS":
            linear = "Linear" in policy or "action_net.weight" in tensors
            settings.setdefault("squash_output", not linear)
        reader = PolicyReader(name, family, settings, tensors)
        network = reader.network(_algorithm(family, data), task, bool(data.get("use_sde")))
        last_inputs = _last_inputs(data)
        normalised = _was_normalised(family, data, observations, last_inputs)
    if normalised and network.normalisations:
        normalised = None  # Such policies are usually trained with only their rewards normalised.
    return SavedModel(network, last_inputs, normalised)


def _policy_class(described: dict[str, Any]) -> str:
    module = str(described["__module__"])
    with suppress(ShaplineError), reading("The policy's class"):
        pickled = unpickled(described)
        if pickled.name.startswith(f"{module}."):
            return str(pickled.name)
    # A class that was pickled whole has no name here. ARS's linear one is told by its docstring.
    return f"{module}.{'Linear' if 'Linear policy' in str(described.get('__doc__')) else ''}Policy"


def _family(name: str, policy: str, extractor: str) -> str:
    if "recurrent" in policy.lower() or "lstm" in policy.lower():
        raise ShaplineError(
            f"{name} is a recurrent (LSTM) agent: it has memory, so no rule on the current state "
            "can stand for it. Open a feed-forward agent."
        )
    if "maskable" in policy.lower():
        raise ShaplineError(
            f"{name} uses action masks (MaskablePPO), so its actions depend on more than the "
            "state. Apply the mask in a Python function, and open that as file.py:name."
        )
    if "Cnn" in policy or extractor.endswith("NatureCNN"):
        raise image_refusal(name)
    module = policy.rpartition(".")[0]
    if family := FAMILIES.get(module) or _PLAIN_SUBCLASSES.get(policy):
        return family
    raise unknown_part(name, f"a policy class from {module[:100]}")


def _algorithm(family: str, data: dict[str, Any]) -> str:
    """The algorithm is not stored, but each leaves settings of its own."""
    if family == "PPO" and "clip_range" not in data:
        return "TRPO" if "cg_max_steps" in data else "A2C"
    return "DDPG" if family == "TD3" and data.get("policy_delay") == 1 else family


def _last_inputs(data: dict[str, Any]) -> dict[str, Array]:
    with suppress(ShaplineError), reading("The last observation"):
        return rows_by_key(unpickled(data["_last_obs"]))
    return {}


def _was_normalised(
    family: str, data: dict[str, Any], observations: Codec, last_inputs: dict[str, Array]
) -> bool | None:
    boxes = [part for part in observations.parts if part.kind == "Box"]
    if not boxes:
        return False
    if family in ("PPO", "ARS"):
        if data.get("_last_original_obs") is not None:
            return True
        return False if last_inputs else None
    # Off-policy algorithms always keep an original observation. But inputs far outside the
    # observation space were not raw.
    for part in boxes:
        seen = last_inputs.get(key_of(part), np.empty((0, 0)))
        low, high = np.array(part.low), np.array(part.high)
        if seen.shape[1] == part.size and (np.abs(seen - (low + high) / 2) > high - low).any():
            return True
    return None
