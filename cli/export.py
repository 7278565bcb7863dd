"""``shapline export``: a rule as a file for another program."""

import sys
from dataclasses import replace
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
            help="text, python, c, st, matlab, vectors, runner, json, onnx, latex or html. "
            "Default: by the output's suffix.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Default: standard output.")
    ] = None,
    simplify: Annotated[
        bool, Option("--simplify", help="Leave out branches and scores that can never fire.")
    ] = False,
    fixed: Annotated[bool, Option("--fixed", help="Write C with integers only.")] = False,
) -> None:
    """Write a rule as text, as code for a controller, as test vectors, or as a report in HTML."""
    from ..engine.core.errors import ShaplineError
    from ..engine.core.files import atomic_write, check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.exports.formats import (
        FORMATS,
        export_notes,
        export_rule,
        format_of,
        in_fixed_point,
    )
    from .opening import open_source

    format = format or (format_of(output) if output and output.suffix else "c" if fixed else "text")
    if format is None:
        raise ShaplineError(f"Give --format for {output}. Choose from: {', '.join(FORMATS)}.")
    format = in_fixed_point(format.lower()) if fixed else format.lower()
    with WorkerPool(1) as pool:
        opened = open_source(rule, setup, pool, "rule")
    to_file = output is not None and str(output) != "-"
    if output and to_file:
        check_writable(output, opened.inputs)
    chosen = _simplified(opened.required_rule()) if simplify else opened.required_rule()
    origin = replace(opened.origin, stem=output.stem if output and to_file else "")
    content = export_rule(chosen, format, origin)
    for note in export_notes(chosen, format, origin):
        tell(note)
    if not (output and to_file):
        if FORMATS[format].binary and sys.stdout.isatty():
            raise ShaplineError(f"{format} is a binary format. Give a file with -o.")
        sys.stdout.buffer.write(content)
        return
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
