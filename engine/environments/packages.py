"""Finding the installed package that would register an id. Its source is read, and never run."""

import importlib.metadata
import importlib.util
import pkgutil
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where packages call gymnasium.register, or list what to register.
_REGISTERING_FILES = ("__init__.py", "registration.py", "register.py", "envs/__init__.py")
_MAX_BYTES = 200_000
# These mention ids that they do not register, or are imported already.
_PASSED_OVER = ("gym", "gymnasium", "shapline", "stable_baselines3", "sb3_contrib", "rl_zoo3")


def prefixed_id(name: str) -> str | None:
    """``package:name``, for the package that spells out the id, or else that is named like it."""
    # Many build their ids from parts, as ale_py does ALE/Pong-v5, and panda_gym PandaReach-v3.
    first_word = re.match(r"[A-Z]?[a-z]+|[A-Z]+|", name)
    assert first_word
    spelled = re.compile(rf"""["']{re.escape(name)}["']""")
    alike = []
    for package, folder in sorted(_folders().items()):
        source = "" if package in _PASSED_OVER else _source(folder)
        if "gymnasium" in source and "register" in source:
            if spelled.search(source):
                return f"{package}:{name}"
            if first_word[0].lower() in package.lower().split("_"):
                alike.append(f"{package}:{name}")
    return alike[0] if alike else None


def _folders() -> dict[str, Path]:
    """Of each package at the top level."""
    listed = {module.name: module for module in pkgutil.iter_modules()}
    folders = {
        name: Path(getattr(module.module_finder, "path", ""), name)
        for name, module in listed.items()
        if module.ispkg
    }
    # An editable install may be in no folder of the path. Finding it does not import it.
    for name in _distributed() - listed.keys():
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name) if name.isidentifier() else None
            if spec and spec.origin and spec.submodule_search_locations:
                folders[name] = Path(spec.origin).parent
    return folders


@cache
def _distributed() -> frozenset[str]:
    """This reads the list of every installed file, which is slow."""
    return frozenset(importlib.metadata.packages_distributions())


def _source(folder: Path) -> str:
    texts = []
    for file in (folder / name for name in _REGISTERING_FILES):
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MAX_BYTES:
                texts.append(file.read_text("utf-8", "replace"))
    return "\n".join(texts)
