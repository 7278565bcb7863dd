"""Stated limits on what is opened: above what people bring, and each refused before any work."""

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


def check_size(what: str, size: int, limit: int) -> None:
    """Refuse ``size`` bytes if they are more than ``limit``."""
    if size > limit:
        raise ShaplineError(
            f"{what} is {size / MEGABYTE:,.1f} MB, over the limit of {limit / MEGABYTE:,.0f} MB. "
            "Check that it is the right file."
        )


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
