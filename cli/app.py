"""Running a command line, and how its failures become messages and exit codes."""

import os
import traceback
from collections.abc import Sequence

from ..engine.core.errors import Cancelled, ShaplineError
from .output import OutputLost, guarded_output, tell
from .window import open_window

BAD_INPUT, FAULT, INTERRUPTED, CLOSED_PIPE = 2, 3, 130, 141

_DETAILS = "--details"


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    details = _DETAILS in arguments
    arguments = [argument for argument in arguments if argument != _DETAILS]
    try:
        with guarded_output():
            windowed = _means_window(arguments)
            if windowed and len(arguments) < 2:  # Setting up the commands would delay the window.
                return open_window(arguments[0] if arguments else None)
            from .commands import app

            app(["window", *arguments] if windowed else arguments, "shapline")
    except OutputLost as lost:
        if lost.closed:  # As after `| head`, which is no error to speak of.
            return CLOSED_PIPE
        tell(f"Error: Cannot write to standard output: {lost}.")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    except ShaplineError as error:
        hint = f" (Add {_DETAILS} for more.)" if error.details and not details else ""
        tell(f"Error: {error}{hint}")
        if details and error.details:
            tell(error.details)
        return BAD_INPUT
    except (Cancelled, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        _report_fault(error, details)
        return FAULT
    return 0


def _means_window(arguments: Sequence[str]) -> bool:
    """Whether there is no command. A lone unknown word is taken for a mistyped one."""
    if not arguments:
        return True
    first = arguments[0]
    if first.startswith("-") or not first.replace("-", "").isalpha():
        return not first.startswith("-")
    from .commands import COMMANDS

    return os.path.lexists(first) and first.replace("-", "_") not in {c.__name__ for c in COMMANDS}


def _report_fault(error: Exception, details: bool) -> None:
    from ..engine.core.log import log_unexpected

    reason = f"{type(error).__name__}: {error}".strip(": ").splitlines()[0]
    tell(f"Error: Shapline failed unexpectedly ({reason}). The log is {log_unexpected(error)}")
    if details:
        traceback.print_exception(error)
