"""What an empty panel says while episodes cannot run."""

from ..log_wording import NEEDS_SIMULATOR
from ..model.session import Session


def obstacle(session: Session) -> str:
    """The step that the user must take first, or "" if there is none."""
    if session.loaded is None:
        return "Open an agent, or choose an example."
    if session.log:
        return NEEDS_SIMULATOR
    if session.unconfirmed_code:
        return "This needs the project's code. To run it, use Agent ▸ Allow the project's code."
    return "" if session.runnable else "Say where the agent acts, with Agent ▸ Environment."
