"""Commands that are printed for a user to paste into this system's shell."""

import os
import re
import shlex

WINDOWS = os.name == "nt"

_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\=+-]+")


def shell_command(*words: str) -> str:
    """One line that gives a program these words: for a POSIX shell, or on Windows for cmd.exe."""
    return " ".join(map(_quoted_for_windows if WINDOWS else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """`subprocess.list2cmdline` is not for a shell: it leaves & | < > and ^ bare."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are escapes only before a quote. A quote is doubled, since cmd.exe would take
    # one behind a backslash for the end of the word.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
