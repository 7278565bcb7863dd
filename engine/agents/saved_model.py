"""Reading a Stable-Baselines3 model from its ``data`` and ``policy.pth``."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import MAX_UNPACKED_BYTES, MEGABYTE
from ..tasks.codec import Codec
from ..tasks.naming import task_of
from .entries import Entry
from .families import PolicyReader
from .network import NetworkAgent
from .normalisation import key_of
from .pickles import reading
from .policy_classes import PolicyClass, family_of_tensors
from .spaces import by_key, class_name, image_refusal, read_space, rows_by_key, unpickled
from .tensors import read_tensors
from .traces import Doubt, Traces, is_far_outside

_MAX_DATA_BYTES = 128 * MEGABYTE
_USUAL_ACTIVATIONS = ("Tanh", "ReLU", "ELU")


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model's network, without VecNormalize, and the traces that VecNormalize leaves.

    ``last_inputs`` are the last observations that the network saw in training, (e, size) by key.
    ``normalised`` says whether those had passed through VecNormalize, or is None where the file
    does not tell. If they had, ``traces.last_states`` are the same ones raw. If not, an off-policy
    algorithm has there those of the step before.
    """

    network: NetworkAgent
    traces: Traces
    last_inputs: dict[str, Array] = field(default_factory=dict)
    normalised: bool | None = None
    warnings: tuple[str, ...] = ()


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
        policy = PolicyClass.of(data["policy_class"])
        settings = {k: v for k, v in (data.get("policy_kwargs") or {}).items() if k[:1] != ":"}
        observations = read_space(data["observation_space"], "observation", name)
        policy.check(name, class_name(settings.get("features_extractor_class")))
        task = task_of(observations, read_space(data["action_space"], "action", name), name)
        tensors = read_tensors(files["policy.pth"].read(MAX_UNPACKED_BYTES), name)
        refuse_images(name, tensors, observations)
        family = policy.known_family or family_of_tensors(name, tensors)
        if family == "ARS":
            linear = "Linear" in policy.name or "action_net.weight" in tensors
            settings.setdefault("squash_output", not linear)
        if policy.builds_itself and policy.named_activation:
            settings.setdefault("activation_fn", f"torch.nn.modules.{policy.named_activation}")
        buffer = (data.get("rollout_buffer_class") or {}).get("__module__", "")
        task = task.with_masks(policy.is_maskable or "maskable" in buffer)
        reader = PolicyReader(name, family, settings, tensors)
        algorithm = "MaskablePPO" if task.masked else _algorithm(family, data)
        network = reader.network(algorithm, task, bool(data.get("use_sde")))
        last_inputs = _last(data, "_last_obs")
        normalised = _was_normalised(family, data, observations, last_inputs)
        raw = _last(data, "_last_original_obs") or last_inputs
        doubts = _activation_doubts(network) if policy.builds_itself else ()
        traces = Traces(observations, raw, _gymnasium_version(folder, data), doubts)
    if normalised and network.normalisations:
        normalised = None  # Such policies are usually trained with only their rewards normalised.
    return SavedModel(network, traces, last_inputs, normalised, policy.warnings())


def refuse_images(name: str, tensors: dict[str, Array], observations: Codec) -> None:
    if any(tensor.ndim == 4 for tensor in tensors.values()):
        grids = [part.place for part in observations.parts if len(part.shape) == 3]
        raise image_refusal(name, *grids[:1])


def _algorithm(family: str, data: dict[str, Any]) -> str:
    """The algorithm is not stored, but each leaves settings of its own."""
    if family == "PPO" and "clip_range" not in data:
        return "TRPO" if "cg_max_steps" in data else "A2C"
    if family == "SAC" and "top_quantiles_to_drop_per_net" in data:
        return "TQC"
    return "DDPG" if family == "TD3" and data.get("policy_delay") == 1 else family


def _activation_doubts(network: NetworkAgent) -> tuple[Doubt, ...]:
    """A class that builds its own layers may have put any activation between them."""
    assumed = network.layers[0].activation
    if len(network.layers) < 2 or assumed == "PReLU":
        return ()
    rivals = tuple(
        (f"the activation {name}", partial(_with_activation, name=name))
        for name in _USUAL_ACTIVATIONS
        if name != assumed
    )
    warning = f"Its policy class builds its own layers, and {assumed} is assumed between them."
    return (Doubt(rivals, warning),)


def _with_activation(network: NetworkAgent, name: str) -> NetworkAgent:
    *hidden, last = network.layers
    return replace(network, layers=(*(replace(layer, activation=name) for layer in hidden), last))


def _gymnasium_version(folder: Entry, data: dict[str, Any]) -> int | None:
    if class_name(data["observation_space"][":type:"]).startswith("gym."):
        return 0
    with suppress(ShaplineError):
        if file := folder.children.get("system_info.txt"):
            found = re.search(rb"Gymnasium: (\d{1,3})\.", file.read(MEGABYTE))
            return int(found[1]) if found else None
    return None


def _last(data: dict[str, Any], key: str) -> dict[str, Array]:
    with suppress(ShaplineError), reading("The last observation"):
        return rows_by_key(unpickled(data[key]))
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
    # Off-policy algorithms always keep an original observation. But inputs were not raw if they
    # are far outside the space and the originals are not, or if the two differ in type.
    originals = _last(data, "_last_original_obs")
    for part in boxes:
        outside = [
            rows is not None and rows.shape[1] == part.size and is_far_outside(rows, part)
            for rows in (last_inputs.get(key_of(part)), originals.get(key_of(part)))
        ]
        if outside == [True, False]:
            return True
    types = [_types(data, key) for key in ("_last_obs", "_last_original_obs")]
    return True if all(types) and types[0] != types[1] else None


def _types(data: dict[str, Any], key: str) -> dict[str, str]:
    """The dtype of each pickled array, in either of the forms that `to_array` reads."""
    with suppress(ShaplineError), reading("The last observation"):
        return {
            name: (array.state[2] if array.state else array.arguments[1]).arguments[0]
            for name, array in by_key(unpickled(data[key])).items()
        }
    return {}
