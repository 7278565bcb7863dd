"""Finding the agent in what the user points at: a file, a folder, or a folder zipped again."""

import re
from contextlib import suppress
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.limits import MAX_AGENT_BYTES
from .entries import DiskEntry, Entry, refuse_placeholder, unzip
from .readers import READERS, Reader, agent_suffixes, reader_for
from .side_files import has_settings

_MAX_DEPTH = 5
_MAX_VISITED = 2000
_MAX_ZIPS_OPENED = 8
_NOT_AN_ACTOR = re.compile(
    r"^(?!.*actor.?critic).*(critic|optim|target|buffer|normali[sz]e|monitor|evaluations|progress)",
    re.IGNORECASE,
)


def locate(path: Path) -> Entry:
    """The file, folder or opened zip that some reader takes."""
    entry = DiskEntry(path)
    if entry.children or _is_folder(path):
        return _Search(entry).agent()
    if not _exists(path) and _exists(zipped := Path(f"{path}.zip")):
        entry = DiskEntry(zipped)  # Stable-Baselines3 lets people leave the suffix out.
    if entry.name == "policy.pth" and entry.parent and _is_model(entry.parent):
        return entry.parent  # The rest of the folder says how to run it.
    if _is_agent_file(entry):
        return entry
    content = entry.read(MAX_AGENT_BYTES)
    if _recogniser(content):
        return entry
    if content.startswith(b"PK"):
        return _Search(unzip(content, entry.name, entry.parent)).agent()
    refuse_placeholder(entry.name, content)
    if entry.name.lower().endswith(".py"):
        raise ShaplineError(f"Name the function in {entry.name} too, as {path}:name.")
    raise ShaplineError(f"{entry.name} is not an agent. {_what_opens()}")


def reader_of(entry: Entry) -> Reader:
    """The reader of what `locate` found."""
    holders = (reader for reader in READERS.values() if reader.holds and reader.holds(entry))
    reader = next(holders, None) or _recogniser(entry.read(MAX_AGENT_BYTES))
    reader = reader or reader_for(entry.name)
    assert reader is not None
    return reader


def _recogniser(content: bytes) -> Reader | None:
    return next((r for r in READERS.values() if r.recognises and r.recognises(content)), None)


def _is_shared(file: Entry) -> bool:
    reader = reader_for(file.name)
    return reader is not None and file.name.lower().endswith(reader.shared_suffixes)


def _likeliest(files: list[Entry]) -> list[Entry]:
    """Those not named as a critic's or an optimiser's, in the first format that has any."""
    files = [file for file in files if not _NOT_AN_ACTOR.search(file.name)] or files
    groups = ([f for f in files if reader_for(f.name) is reader] for reader in READERS.values())
    return next(filter(None, groups), files)


def _is_model(folder: Entry) -> bool:
    return any(reader.holds and reader.holds(folder) for reader in READERS.values())


def _is_agent_file(file: Entry) -> bool:
    reader = reader_for(file.name)
    return reader is not None and reader.holds is None and not file.children


def _what_opens() -> str:
    formats = ", ".join(f"{r.name} ({', '.join(r.suffixes)})" for r in READERS.values())
    return f"Open one of these, or its folder: {formats}. A Python function is file.py:name."


def _exists(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.exists()
    return False


def _is_folder(path: Path) -> bool:
    return _exists(path) and path.is_dir()


class _Search:
    """Goes down level by level, and stops at the first level that has an agent."""

    def __init__(self, root: Entry) -> None:
        self._root = root
        self._zips_opened = 0
        self._misnamed: list[Entry] = []  # Files of another format that are named as zips.
        self._first_problem: ShaplineError | None = None

    def agent(self) -> Entry:
        level, names = [self._root], self._root.children
        if "data" in names and "_stable_baselines3_version" in names and not _is_model(self._root):
            raise ShaplineError(f"{self._root.name} has no weights (policy.pth). Save it again.")
        doubtful: list[Entry] = []
        for _ in range(_MAX_DEPTH):
            if models := [folder for folder in level if _is_model(folder)]:
                return self._only(models)
            if self._first_problem:
                raise self._first_problem
            files = [file for folder in level for file in folder.files(*agent_suffixes())]
            exports = list(filter(_is_agent_file, files))
            shared = [f for f in exports if _is_shared(f) and not _NOT_AN_ACTOR.search(f.name)]
            doubtful = doubtful or shared
            level = [inner for folder in level for inner in self._inside(folder)][:_MAX_VISITED]
            exports = [file for file in exports if not _is_shared(file)] + self._misnamed
            if exports and not any(map(_is_model, level)):
                return self._only(_likeliest(exports))
        if doubtful:
            return self._only(_likeliest(doubtful))
        raise ShaplineError(f"{self._root.name} holds no agent. {_what_opens()}")

    def _inside(self, folder: Entry) -> list[Entry]:
        zips = [file for file in folder.files(".zip") if file.name != "train_eval_metrics.zip"]
        # The RL Zoo's final model is named as the folder of its settings. It outranks checkpoints.
        final = [file for file in zips if has_settings(folder.children.get(file.stem))]
        zips = final or zips
        self._zips_opened += len(zips)
        if self._zips_opened > _MAX_ZIPS_OPENED:
            raise self._several(zips)
        opened = [inner for file in zips if (inner := self._open(file))]
        # Hugging Face repositories hold the model twice: zipped, and as a folder of the same name.
        twins = {inner.stem for inner in opened if _is_model(inner)}
        return opened + [inner for inner in folder.folders() if inner.name not in twins]

    def _open(self, file: Entry) -> Entry | None:
        try:
            content = file.read(MAX_AGENT_BYTES)
            refuse_placeholder(file.name, content)
            if _recogniser(content):
                self._misnamed.append(file)
                return None
            return unzip(content, file.name, file.parent)
        except ShaplineError as problem:
            self._first_problem = self._first_problem or problem
            return None

    def _only(self, agents: list[Entry]) -> Entry:
        if len(agents) > 1:
            raise self._several(agents)
        return agents[0]

    def _several(self, agents: list[Entry]) -> ShaplineError:
        names = [f"{agent.parent.name}/{agent.name}" for agent in agents[:4] if agent.parent]
        listed = ", ".join(names) + (", …" if len(agents) > len(names) else "")
        return ShaplineError(
            f"{self._root.name} holds several agents ({listed}). Open one of them."
        )
