"""What a reader is given, and what it must do."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.limits import MAX_AGENT_BYTES
from ...core.workers import WorkerPool
from ..agent import LoadedAgent
from ..drafts import Drafts
from ..entries import Entry, refuse_placeholder
from ..side_files import SideFiles


@dataclass(frozen=True)
class Source:
    """The agent's file or folder, on disk or inside a zip, and what the user said of it.

    side: what the files around it say of its training.
    pool: for whatever may crash or hang.
    output: which of several outputs acts.
    has_statistics: the user gave a VecNormalize file, so the reader need not look for one.
    """

    entry: Entry
    side: SideFiles
    pool: WorkerPool
    output: str | None = None
    has_statistics: bool = False

    def content(self) -> bytes:
        """The file, if it is within the limit on size and is not what a failed download leaves."""
        content = self.entry.read(MAX_AGENT_BYTES)
        refuse_placeholder(self.entry.name, content)
        return content


@dataclass(frozen=True)
class Reader:
    """One format of agent.

    suffixes: in lower case, with the dot.
    read: gives the agent with no environment, and with as much of its task as the file tells.
        It runs nothing from the file. The agent must pickle, and a project can store it if it is
        a `NetworkAgent`. Finding and binding the environment are not the reader's work.
        A file that does not say all of how it acts gives `Drafts`, among which play decides.
    holds: for a format that is a folder, zipped or not, whether this is one. Any other format is
        known by its suffix.
    recognises: whether a file's content is of this format, whatever its name.
    shared_suffixes: those of its suffixes that other files have too. In a folder, such a file is
        taken for the agent only if there is no other.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source], LoadedAgent | Drafts]
    holds: Callable[[Entry], bool] | None = None
    recognises: Callable[[bytes], bool] | None = None
    shared_suffixes: tuple[str, ...] = ()
