"""Which Python may run: what the user names, and what a file names once the user trusts it."""

from collections.abc import Iterable

from ..core.errors import ShaplineError
from .request import Request


def untrusted(request: Request, code: Iterable[str]) -> tuple[str, ...]:
    """Of the Python that the source names, what may not run."""
    return tuple(name for name in code if not (request.trust or request.names_environment(name)))


def check_trust(request: Request, code: Iterable[str]) -> None:
    """Refuse to go on unless all of this Python may run."""
    if refused := untrusted(request, code):
        raise ShaplineError(
            f"{request.source} names Python code: {', '.join(map(repr, refused))}. "
            f"Nothing was run. If you trust it, {request.wording.to_trust}."
        )
