"""Finding the Python files that a project names, from another folder or after a move.

Only paths are looked at. Whatever is found still needs the user's trust before it runs.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..agents.agent import LoadedAgent
from ..agents.function import FunctionAgent
from ..agents.storage import named_code
from ..core.user_code import relocated, split_reference


def code_paths(loaded: LoadedAgent, folder: Path) -> dict[str, str]:
    """For each ``file.py:name`` that is named, the path of its file from ``folder``."""
    paths = {}
    for name in named_code(loaded):
        if (reference := split_reference(name)) and os.path.isfile(reference[0]):  # noqa: PTH113
            with suppress(ValueError):  # On Windows, no path leads to another drive.
                path = os.path.relpath(reference[0].resolve(), folder.resolve())
                paths[name] = Path(path).as_posix()
    return paths


def with_code_found(loaded: LoadedAgent, folder: Path, paths: dict[str, str]) -> LoadedAgent:
    """The agent of a project in ``folder``, naming its files where they are now.

    ``paths`` is what `code_paths` gave when it was saved.
    """

    def found(name: str) -> str:
        return relocated(name, folder, paths.get(name, ""))

    agent, spec = loaded.agent, loaded.environment
    if isinstance(agent, FunctionAgent) and (reference := split_reference(found(agent.reference))):
        agent = replace(agent, path=reference[0])
    return replace(loaded, agent=agent, environment=spec and replace(spec, name=found(spec.name)))
