"""What PyTorch saves: state dicts, checkpoints, whole modules and TorchScript."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.errors import ShaplineError
from ...environments.catalogue import is_registered, successor
from ..agent import LoadedAgent
from ..blocks import Unaccounted, Unsuited, split
from ..checkpoints import Checkpoint, flattened
from ..drafts import Drafts
from ..entries import Entry
from ..layouts import read_layout
from ..pickles import Pickled, reading
from ..saved_policy import is_saved_policy
from ..tensors import archive_folder, is_stream, read_torch
from ..torchscript import is_script, script_drafts
from ..wrapping import cannot_open, quoted
from . import sb3, tables
from .reader import Reader, Source

_ACT = (
    "",
    "def act(states):",
    "    with torch.no_grad():  # Return each state's action, or a score for each action.",
    "        return model(torch.as_tensor(states, dtype=torch.float32)).numpy()",
)
_OWN_CLASS = "from my_training import Actor  # Your own class."
_SCRIPT = ("import torch", "", 'model = torch.jit.load(PATH, map_location="cpu").eval()', *_ACT)
_LOAD = 'torch.load(PATH, map_location="cpu", weights_only=False)'
_TRUST = "# This runs any code in the file, so do it only if you trust the file."
_MODULE = (
    "import torch",
    "# The module's own classes must be importable here.",
    "",
    _TRUST,
    f"model = {_LOAD}.eval()",
    *_ACT,
)
_PICKLE = (
    "import pickle",
    "",
    _TRUST,
    'with open(PATH, "rb") as file:',
    "    model = pickle.load(file)",
    "",
    "def act(states):",
    "    return [model.predict(state) for state in states]  # However your agent acts.",
)
_JOBLIB = ("import joblib", "", _TRUST, "model = joblib.load(PATH)", *_PICKLE[-3:])


def recognises(content: bytes) -> bool:
    """torch writes its pickle first. The name follows the zip's header of 30 bytes."""
    name = content[30 : 30 + int.from_bytes(content[26:28], "little")]
    is_zip = content.startswith(b"PK") and name.count(b"/") in (1, 2)
    is_first = name.endswith((b"/data.pkl", b"/data/0", b"/version"))
    return is_stream(content) or (is_zip and is_first and b"/data.pkl" in content)


def read(source: Source) -> LoadedAgent | Drafts:
    entry, content = source.entry, source.content()
    with reading(entry.name), np.errstate(all="ignore"):
        if content.startswith(b"PK") and is_script(folder := archive_folder(content, entry.name)):
            with refusing(entry, "", _SCRIPT):
                return Drafts(entry.stem, "TorchScript", script_drafts(folder, entry.name))
        is_torch = content.startswith(b"PK") or is_stream(content)
        if not is_torch and b"joblib.numpy_pickle" in content:  # Its arrays break the stream.
            raise cannot_open(entry, "was saved by joblib, which Shapline does not read", _JOBLIB)
        if not is_torch and b"torch" not in content and (table := tables.read_pickled(source)):
            return table
        top = read_torch(content, entry.name)
        if is_saved_policy(top):
            return sb3.read_policy(source, top)
        if isinstance(top, np.ndarray) and (table := tables.read_array(source, top)):
            return table
        checkpoint = flattened(top)
        if not is_torch and not any("weight" in split(name)[1] for name in checkpoint.tensors):
            if isinstance(top, Pickled) and top.short_name == "VecNormalize":
                raise ShaplineError(
                    f"{entry.name} holds VecNormalize's statistics, and no agent. Open the agent, "
                    "and give this file with --normalize."
                )
            if table := tables.read_pickled(source):
                return table
            raise cannot_open(entry, f"holds {_kind(top)}, with no network or table", _PICKLE)
        lines = _MODULE if "" in checkpoint.modules and isinstance(top, Pickled) else _lines(top)
        return checkpoint_drafts(source, checkpoint, _kind(top), lines if is_torch else _PICKLE)


def checkpoint_drafts(
    source: Source, checkpoint: Checkpoint, kind: str, lines: tuple[str, ...]
) -> Drafts:
    """``kind`` says what the file is, and ``lines`` how to wrap it. Call it inside `reading`."""
    entry, tensors = source.entry, checkpoint.tensors
    shapes = [f"{quoted(name)} {list(tensors[name].shape)}" for name in list(tensors)[:4]]
    listed = ", ".join(shapes + ["…"] * (len(tensors) > 4))
    count = f"{len(tensors):,} tensor{'s' * (len(tensors) != 1)}"
    with refusing(entry, f". It is {kind}, with {count}{f': {listed}' * bool(listed)}", lines):
        networks, notes = read_layout(checkpoint)
    warnings: tuple[str, ...] = ()
    kinds = [module.kind for module in checkpoint.modules.values() if module.kind]
    if own := [kind for kind in kinds if not kind.startswith("torch.")]:
        warnings = (
            f"The forward method of {quoted(own[0])} is not in the file. That its layers simply "
            "follow each other is a guess, so check the agent's score.",
        )
    is_cleanrl = "actor_logstd" in tensors and "actor_mean.0.weight" in tensors
    if is_cleanrl and not (notes or source.has_statistics):
        warnings += (
            "This is the layout of CleanRL's continuous PPO, which trains on normalised "
            "observations and does not save their statistics. If it did here, the agent acts "
            "wrongly without them: give them with --normalize.",
        )
    named = (
        str(v) for k, v in checkpoint.settings.items() if split(k)[1] in ("env_id", "env_name")
    )
    environment = next((name for name in named if is_registered(name) or successor(name)), None)
    return Drafts(entry.stem, "PyTorch", networks, notes, warnings, environment)


def state_dict_lines(imports: str, loading: str) -> tuple[str, ...]:
    model = "model = Actor().eval()  # With the arguments that it had in training."
    return (imports, _OWN_CLASS, "", model, f"model.load_state_dict({loading})", *_ACT)


@contextmanager
def refusing(entry: Entry, contents: str, lines: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except Unsuited as error:
        raise ShaplineError(f"{entry.name} {error}.") from error
    except Unaccounted as error:
        raise cannot_open(entry, f"{error}{contents}", lines) from error


def _lines(top: Any) -> tuple[str, ...]:
    members = top.items() if isinstance(top, dict) else ()
    if isinstance(top, list | tuple):
        members = enumerate(top)  # type: ignore[assignment]
    keys = [
        key
        for key, value in members
        if isinstance(key, str | int)
        and isinstance(value, dict)
        and any(isinstance(item, np.ndarray) and item.ndim > 1 for item in value.values())
    ]
    place = f"[{keys[0]!a}]" if keys and "PATH" not in str(keys[0]) else ""
    return state_dict_lines("import torch", f'torch.load(PATH, map_location="cpu"){place}')


def _kind(top: Any) -> str:
    if isinstance(top, Pickled):
        return f"a pickled {quoted(top.name)}"
    if isinstance(top, dict) and top:
        if all(isinstance(value, np.ndarray) for value in top.values()):
            return "a state dict"
        keys = [quoted(key) for key in list(top)[:6]] + ["…"] * (len(top) > 6)
        return f"a dict of {', '.join(keys)}"
    return "a tensor" if isinstance(top, np.ndarray) else f"a Python {type(top).__name__}"


READER = Reader(
    "PyTorch",
    (".pt", ".pth", ".ckpt", ".cleanrl_model", ".pth.tar", ".pkl", ".pickle"),
    read,
    recognises=recognises,
    shared_suffixes=(".pkl", ".pickle"),
)
