"""``shapline export``: a rule as a file for another program."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import RuleSource, Setup, with_setup
from .output import tell

if TYPE_CHECKING:
    from ..engine.rules.model import Rule


@with_setup
def export(
    rule: RuleSource,
    setup: Setup,
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="F",
            help="text, python, c, json, onnx, latex or html. Default: by the output's suffix.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Default: standard output.")
    ] = None,
    simplify: Annotated[
        bool, Option("--simplify", help="Leave out branches and scores that can never fire.")
    ] = False,
) -> None:
    """Write a rule as text, Python, C, JSON, ONNX or LaTeX, or write a report on it in HTML."""
    from ..engine.core.errors import ShaplineError
    from ..engine.core.files import atomic_write, check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.exports.formats import FORMATS, export_rule, format_of
    from .opening import open_source

    format = format or (format_of(output) if output and output.suffix else "text")
    if format is None:
        raise ShaplineError(f"Give --format for {output}. Choose from: {', '.join(FORMATS)}.")
    with WorkerPool(1) as pool:
        opened = open_source(rule, setup, pool, "rule")
    chosen = _simplified(opened.required_rule()) if simplify else opened.required_rule()
    content = export_rule(chosen, format.lower(), opened.origin)
    if output is None or str(output) == "-":
        if FORMATS[format.lower()].binary and sys.stdout.isatty():
            raise ShaplineError(f"{format} is a binary format. Give a file with -o.")
        sys.stdout.buffer.write(content)
        return
    check_writable(output, opened.inputs)
    with atomic_write(output) as stream:
        stream.write(content)
    tell(f"Saved {output}")


def _simplified(rule: "Rule") -> "Rule":
    from ..engine.checks.pruning import without_dead_parts

    smaller = without_dead_parts(rule)
    if smaller == rule:
        tell("Every branch and score can fire.")
    else:
        tell(
            f"Simplified from {rule.terms} terms to {smaller.terms}. "
            "It acts the same within the observation bounds."
        )
    return smaller
