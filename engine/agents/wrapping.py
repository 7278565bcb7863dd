"""What to say of a file that cannot be opened: what it holds, and how to wrap it as a function."""

from collections.abc import Sequence

from ..core.errors import ShaplineError
from .entries import DiskEntry, Entry

_LONGEST_QUOTE = 60


class NeedsWrapping(ShaplineError):
    """``reason`` is the message without the ``code``, which ends it."""

    def __init__(self, reason: str, code: str = "") -> None:
        super().__init__(f"{reason}\n\n{code}".rstrip())
        self.reason, self.code = reason, code


def cannot_open(entry: Entry, holds: str, lines: Sequence[str]) -> ShaplineError:
    """``holds`` follows the file's name. ``lines`` are Python that defines ``act`` from PATH."""
    path = str(entry.path) if isinstance(entry, DiskEntry) else entry.name
    code = "\n".join(lines).replace("PATH", ascii(path))
    return NeedsWrapping(
        f"{entry.name} {holds}. To use it, save these lines as agent.py, and open agent.py:act "
        "with its environment:",
        code,
    )


def quoted(text: object) -> str:
    """A name from a file, short and on one line."""
    shown = "".join(c if c.isprintable() else "?" for c in str(text)[: _LONGEST_QUOTE + 1])
    return shown if len(shown) <= _LONGEST_QUOTE else f"{shown[:_LONGEST_QUOTE]}…"
