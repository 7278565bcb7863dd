"""Everything in a checkpoint that may belong to a network, by name.

A name has "/" after each level of the checkpoint, and "." after each module: "actor/net.0.weight".
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import OverLimit, check_weights, over_limit
from .pickles import Pickled, reading, to_array
from .tensors import StateDict

_MAX_VISITS = 200_000
_MAX_DEPTH = 30
_MAX_NAME = 1000
_ARRAYS = ("_reconstruct", "_frombuffer", "scalar")
_CONTAINERS = (np.ndarray, Pickled, dict, list, tuple)


@dataclass(frozen=True)
class Module:
    """``kind`` is the dotted name of its class, which only a pickled whole module has."""

    kind: str = ""
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Checkpoint:
    """``tensors`` and ``modules`` are in the file's order. ``settings`` are numbers and text."""

    tensors: dict[str, Array] = field(default_factory=dict)
    modules: dict[str, Module] = field(default_factory=dict)
    settings: dict[str, float | str] = field(default_factory=dict)


def flattened(top: Any) -> Checkpoint:
    """Of what `read_torch` gave. Optimisers are left out."""
    walk = _Walk()
    walk.visit(top, "", "/", ())
    return walk.found


class _Walk:
    def __init__(self) -> None:
        self.found = Checkpoint()
        self._visits = self._weights = 0

    def visit(self, value: Any, path: str, joint: str, above: tuple[int, ...]) -> None:
        self._visits += 1
        for size, noun, limit in (
            (self._visits, "entries", _MAX_VISITS),
            (len(above), "levels of nesting", _MAX_DEPTH),
            (len(path), "characters in a name", _MAX_NAME),
        ):
            if size > limit:
                raise OverLimit(f"has {over_limit(size, noun, limit, partial=True)}")
        if id(value) in above:
            return
        above, prefix = (*above, id(value)), path + joint * bool(path)
        match value:
            case np.ndarray():
                self._add(path, value)
            case int() | float() | str():
                self.found.settings[path] = value
            case dict() if "param_groups" not in value:
                for module in value.modules if isinstance(value, StateDict) else ():
                    self.found.modules.setdefault(_plain(prefix + module), Module())
                for key, item in value.items():
                    own = key if isinstance(key, str) else f"item{key}"
                    self.visit(item, _plain(prefix + own), "/", above)
            case list() | tuple():
                if value and path.lower().endswith(("mean", "std", "var", "scale")):
                    with suppress(ValueError, TypeError):
                        if all(isinstance(item, int | float) for item in value):
                            self._add(path, np.array(value, float))
                # A history of scores can be long, and holds no network.
                for place, item in enumerate(value if len(value) <= 100 else ()):
                    if isinstance(item, _CONTAINERS):
                        self.visit(item, f"{prefix}item{place}", "/", above)
            case Pickled() if value.short_name in _ARRAYS:
                numbers = None
                with suppress(ShaplineError), reading("An array"):  # It may hold no numbers.
                    numbers = to_array(value)
                if numbers is not None:
                    self._add(path, numbers)
            case Pickled(state={"_modules": dict(), "_parameters": dict()}):
                self._module(value, path, above)
            case Pickled() if not value.name.startswith("torch.optim"):
                for part in (value.state, value.items):
                    self.visit(part, path, joint, above)

    def _module(self, module: Pickled, path: str, above: tuple[int, ...]) -> None:
        state = module.state
        own = {key: value for key, value in state.items() if not str(key).startswith("_")}
        self.found.modules[_plain(path)] = Module(module.name, own)
        members = state["_parameters"] | state.get("_buffers", {}) | own | state["_modules"]
        is_torch = module.name.startswith("torch.nn.")
        for key, member in members.items():
            if not (is_torch and key in own and not isinstance(member, np.ndarray)):
                self.visit(member, _plain(f"{path}{'.' * bool(path)}{key}"), "/", above)

    def _add(self, path: str, tensor: Array) -> None:
        self._weights += tensor.size
        check_weights("The checkpoint", self._weights)
        self.found.tensors[path] = tensor


def _plain(path: str) -> str:
    """torch.compile wraps a module, and so adds to its tensors' names."""
    return path.replace("_orig_mod.", "")
