"""A Stable-Baselines3 model that is in memory, as in a notebook."""

import io
import pickle
from typing import Any

from ..core.errors import ShaplineError
from .entries import unzip
from .network import NetworkAgent
from .saved_model import read_model
from .vecnormalize import parse_statistics


def agent_from_model(model: Any, vec_normalize: Any = None) -> NetworkAgent:
    """A copy of the model's policy as it is now, on raw states.

    ``vec_normalize`` defaults to the one that the model's environment has. The model goes through
    its own ``save``, so that the same things are applied and refused as for a file.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        raise ShaplineError(
            f"{type(model).__name__} is not a Stable-Baselines3 model. "
            "Give the algorithm itself, such as PPO(...), and not its policy."
        )
    saved = io.BytesIO()
    model.save(saved)
    network = read_model(unzip(saved.getvalue(), f"This {type(model).__name__} model")).network
    if vec_normalize is None:
        vec_normalize = model.get_vec_normalize_env()
    if vec_normalize is None:
        return network
    found = parse_statistics(pickle.dumps(vec_normalize), "vec_normalize").normalisations
    return network.normalised(found, "its VecNormalize") if found else network
