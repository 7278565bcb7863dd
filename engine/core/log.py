"""The log of unexpected errors, which the window and the command line share."""

import logging
import os
import platform
import tempfile
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

_NAME = "shapline.log"
_MAX_BYTES = 1_000_000


def shapline_version() -> str:
    from importlib.metadata import PackageNotFoundError, version  # Slow to import.

    try:
        return version("shapline")
    except PackageNotFoundError:
        return "unknown"


def log_path() -> Path:
    """In SHAPLINE_LOG_DIR, or where the system keeps a user's logs."""
    folder = os.environ.get("SHAPLINE_LOG_DIR") or platformdirs.user_log_dir("shapline", False)
    return Path(folder) / _NAME


def log_unexpected(error: BaseException) -> Path:
    """Append an error and its traceback to the log, and return where that is. Never raises."""
    setting = f"Shapline {shapline_version()}, Python {platform.python_version()}"
    record = logging.makeLogRecord(
        {
            "msg": f"{setting}, {platform.platform()}",
            "exc_info": (type(error), error, error.__traceback__),
        }
    )
    try:
        return _append(log_path(), record)
    except OSError:
        pass
    try:
        return _append(Path(tempfile.mkdtemp(prefix="shapline-")) / _NAME, record)
    except OSError:
        return log_path()


def _append(path: Path, record: logging.LogRecord) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    try:
        handler.emit(record)
    finally:
        handler.close()
    return path
