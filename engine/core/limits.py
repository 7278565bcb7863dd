"""Stated limits on what is opened: above what people bring, and each refused before any work."""

import re
from typing import Any

from .errors import ShaplineError

MEGABYTE = 2**20

MAX_AGENT_BYTES = 512 * MEGABYTE
MAX_UNPACKED_BYTES = 1024 * MEGABYTE
MAX_ZIP_MEMBERS = 10_000
MAX_SIDE_FILE_BYTES = 16 * MEGABYTE
MAX_TABLE_BYTES = 128 * MEGABYTE
MAX_TABLE_TEXT_BYTES = 16 * MEGABYTE
MAX_FEATURES = 4096
MAX_ACTIONS = 4096
MAX_WEIGHTS = MAX_AGENT_BYTES // 4

MAX_PROJECT_BYTES = 1024 * MEGABYTE  # Packed or unpacked.
MAX_PROJECT_JSON_BYTES = 32 * MEGABYTE
MAX_STATE_FILE_BYTES = 256 * MEGABYTE
MAX_TABLE_COLUMNS = 16_384  # A spreadsheet's own limit.
MAX_LOG_BYTES = 4096 * MEGABYTE  # All files together, packed or unpacked.
MAX_LOG_ROWS = 20_000_000  # A day at 100 Hz has 8,640,000.
MAX_RULE_CHARACTERS = 500_000
MAX_RULE_FORMULAS = 5000
MAX_RULE_DEPTH = 90  # Python, and so the Python export, allows 100 levels of indentation.

_BOUND = re.compile(r"(Expected `\w+`( of length)? <=? \S+)(?: - at `\$(.*)`)?")


class OverLimit(ValueError):
    """Content that may be sound, but is too large. The message follows the name of its file."""


def over_limit(size: int, noun: str, limit: int, partial: bool = False) -> str:
    """Such as "90 rows, over the limit of 50". ``partial``: the count stopped at the limit."""
    return f"{'at least ' * partial}{size:,} {noun}, over the limit of {limit:,}"


def check_size(what: str, size: int, limit: int, partial: bool = False) -> None:
    """Refuse ``size`` bytes if they are more than ``limit``. ``partial``: more may follow."""
    if size <= limit:
        return
    actual, most = (f"{count / MEGABYTE:,.1f}" for count in (size, limit))
    excess = f"{'at least ' * partial}{actual} MB, over the limit of {most.removesuffix('.0')} MB"
    if actual == most:
        excess = f"{over_limit(size, 'bytes', limit, partial)} ({most.removesuffix('.0')} MB)"
    raise ShaplineError(f"{what} is {excess}. Check that it is the right file.")


def with_actual_size(error: Exception, document: Any) -> str:
    """The message. msgspec's for an upper bound lacks what the ``document`` has in its place."""
    if not (found := _BOUND.fullmatch(message := str(error))):
        return message
    try:
        for key, position in re.findall(r"\.([^.\[]+)|\[([^]]*)]", found[3] or ""):
            document = document[key or int(position)]
        actual = len(document) if found[2] else document
    except (LookupError, TypeError, ValueError):  # A path does not name the keys of a dict.
        return message
    return f"{found[1]}, got {actual!s:.40}{message[found.end(1) :]}"


def check_widths(what: str, n_features: int, n_actions: int = 0) -> None:
    """Refuse more features, or more actions, than a readable rule could come from."""
    for count, limit, noun in (
        (n_features, MAX_FEATURES, "features"),
        (n_actions, MAX_ACTIONS, "actions"),
    ):
        if count > limit:
            raise ShaplineError(f"{what} has {count:,} {noun}. Shapline takes at most {limit:,}.")


def check_weights(what: str, count: int) -> None:
    """Refuse more numbers than the largest file could hold, however few bytes declare them."""
    if count > MAX_WEIGHTS:
        raise ShaplineError(
            f"{what} has {count:,} weights, over the limit of {MAX_WEIGHTS:,}. "
            "Check that it is the right file."
        )
