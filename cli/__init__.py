"""The command line. Each command imports the engine only when it runs, to start quickly."""


def main() -> None:
    """Run the ``shapline`` program on ``sys.argv``, and exit."""
    import os
    import sys

    # For environments that draw in this process. A script that imports Shapline keeps its own.
    for variable in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(variable, "dummy")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        from .app import run
    except KeyboardInterrupt:
        sys.exit(130)

    sys.exit(run(sys.argv[1:]))
