"""The list of commands."""

from typing import Annotated

import typer

from .check import check
from .evaluate import evaluate
from .explain import explain
from .export import export
from .extract import ExtractCommand, extract
from .fail_safe import fail_safe
from .inspect import inspect
from .predict import predict
from .refit import refit
from .study import study
from .train import train
from .verify import verify
from .window import open_window


def window(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="Agent or project.")] = None,
) -> None:
    """Open the window. The same as `shapline [FILE]`."""
    raise typer.Exit(open_window(file))


COMMANDS = (
    window,
    inspect,
    train,
    predict,
    explain,
    extract,
    refit,
    evaluate,
    fail_safe,
    export,
    check,
    verify,
    study,
)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in COMMANDS:
    app.command(cls=ExtractCommand if _command is extract else None)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        from ..engine.core.log import shapline_version

        print(f"Shapline {shapline_version()}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="After an error, print its traceback too.")
    ] = False,
) -> None:
    """Turn a trained reinforcement-learning agent into a rule that fits on a screen.

    With no command, `shapline [FILE]` opens the window on an agent or a project.
    """
