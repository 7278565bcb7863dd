"""Run two rules' test vectors in each target, and measure a decision on two processors.

    python benchmarks/targets.py [RULE …]

It needs the tools that .ci/run installs. A rule must have several outputs, or an amount.
"""

import re
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from function_block import FunctionBlock
from simulators import AVR, BOARDS, CORTEX_M, Board, in_octave, output_of, passed, write_c

from shapline.engine.core.workers import WorkerPool
from shapline.engine.exports.formats import Origin, export_notes, preview_rule
from shapline.engine.exports.vectors import vectors_of
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request
from shapline.engine.rules.model import Rule

RULES = Path(__file__).parent / "rules"
# One instruction to each block, and a line in the log for each block that runs.
_TRACE = ("-singlestep", "-d", "exec,nochain", "-D", "trace.log")


def rule_in(path: Path) -> Rule:
    return open_policy(Request(str(path), wanted="rule"), WorkerPool(0)).required_rule()


def measured(rule: Rule, board: Board, fixed: bool, folder: Path) -> list[object]:
    write_c(rule, folder, fixed)
    verdict = re.findall(r"\d+ of \d+", board.run(folder))[0]

    # The rule alone, with the library routines that it calls.
    entries = (
        ("-Wl,-e,shapline_act", "-Wl,-u,shapline_reset") if rule.cells else ("-Wl,-e,shapline_act",)
    )
    board.compile(folder, "-nostartfiles", *entries, "policy.c", "-lgcc", "-o", "alone.elf")
    code, data, zeros = map(int, output_of(folder, f"{board.tools}size", "alone.elf").split()[6:9])
    memory = 0
    if rule.cells:
        (folder / "memory.c").write_text('#include "policy.c"\nshapline_memory kept = {0};\n')
        board.compile(folder, "-c", "memory.c")
        memory = int(output_of(folder, f"{board.tools}size", "memory.o").split()[8])

    board.compile(folder, "-c", "-Dshapline_act=rule_apart", "-Dshapline_reset=unused", "policy.c")
    timed = f'-DSHAPLINE_RULE="{BOARDS / "measured.h"}"'
    printed = board.run(folder, timed, "policy.o", options=_TRACE * (board is CORTEX_M))
    ticks, stacks = zip(*(map(int, x) for x in re.findall(r"@(\d+) (\d+)", printed)), strict=True)
    counts = _instructions(folder / "trace.log") if board is CORTEX_M else ticks
    tripped = rule.trips(vectors_of(rule, Origin()).states)
    usual = median(count for count, trips in zip(counts, tripped, strict=True) if not trips)
    unit = "instructions" if board is CORTEX_M else "cycles"
    ram = f"{data + zeros + memory} + {max(stacks)}"
    return [verdict, f"{code + data:,}", ram, f"{usual:,.0f} / {max(counts):,} {unit}"]


def _instructions(trace: Path) -> list[int]:
    """Those between each two calls of ``mark``."""
    with trace.open() as lines:
        marks = "".join("m" if line.rstrip().endswith(" mark") else "." for line in lines)
    return [len(between) for between in re.split("m+", marks)[1::2]]


def main(paths: list[Path]) -> None:
    print("| Rule | Target | Vectors passed | Flash | RAM, kept + stack | Median / most |")
    print("|---|---|---|---|---|---|")
    notes = []
    for path in paths:
        rule, rows = rule_in(path), list[list[object]]()
        vectors = vectors_of(rule, Origin())
        with TemporaryDirectory() as name:
            for board in (CORTEX_M, AVR):
                for fixed, kind in ((False, "C"), (True, "fixed point")):
                    rows.append(
                        [f"{board.name}, {kind}", *measured(rule, board, fixed, Path(name))]
                    )
            (matlab,) = in_octave([(rule, vectors)], Path(name))
        block = FunctionBlock(preview_rule(rule, "st")).actions(vectors)
        for target, actions in (("MATLAB, in Octave", matlab), ("Structured Text", block)):
            rows.append([target, f"{passed(vectors, actions)} of {len(actions)}", "", "", ""])
        print(*(f"| {path.stem} | {' | '.join(map(str, row))} |" for row in rows), sep="\n")
        said = (
            note for kind in ("vectors", "c-fixed") for note in export_notes(rule, kind, Origin())
        )
        notes += [f"{path.stem}: {note}" for note in said]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])) or sorted(RULES.glob("*.txt")))
