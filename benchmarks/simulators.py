"""Running a rule's test vectors on simulated processors, and in Octave."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapline.engine.core.arrays import Array
from shapline.engine.exports.formats import Origin, export_rule
from shapline.engine.exports.vectors import Vectors
from shapline.engine.rules.model import Rule

BOARDS = Path(__file__).parent / "boards"
OCTAVE = "octave-cli"


@dataclass(frozen=True)
class Board:
    """``emulator`` is a command that the program's file is added to."""

    name: str
    tools: str
    flags: tuple[str, ...]
    support: tuple[str, ...]
    emulator: tuple[str, ...]

    @property
    def programs(self) -> tuple[str, str]:
        return f"{self.tools}gcc", self.emulator[0]

    def compile(self, folder: Path, *arguments: str) -> None:
        strict = ("-std=gnu99", "-Os", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off")
        output_of(folder, f"{self.tools}gcc", *strict, *self.flags, *arguments)

    def run(self, folder: Path, *arguments: str, options: Sequence[str] = ()) -> str:
        """What runner.c prints. ``arguments`` are the compiler's, ``options`` the emulator's."""
        (folder / "put.h").write_text("void put(char c);\n#define SHAPLINE_PUT(c) put(c)\n")
        sources = ("-I.", "-include", "put.h", "runner.c", *arguments, *self.support)
        self.compile(folder, *sources, "-o", "runner.elf")
        printed = output_of(folder, *self.emulator, "runner.elf", *options)
        return re.sub(r"\x1b\[\d+m|\.+$", "", printed, flags=re.MULTILINE)  # simavr's marks.


CORTEX_M = Board(
    "Cortex-M3",
    "arm-none-eabi-",
    ("-mcpu=cortex-m3", "-mthumb", "-ffreestanding", "-nostdlib"),
    (str(BOARDS / "cortex_m.c"), "-T", str(BOARDS / "cortex_m.ld"), "-lgcc"),
    (
        *("qemu-system-arm", "-M", "mps2-an385", "-nodefaults", "-display", "none"),
        *("-semihosting", "-kernel"),
    ),
)
AVR = Board(
    "ATmega328P",
    "avr-",
    ("-mmcu=atmega328p",),
    (str(BOARDS / "avr.c"),),
    ("simavr", "-m", "atmega328p", "-f", "16000000"),
)


def output_of(folder: Path, *command: str) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
        check=False,
    )
    printed = done.stdout.decode(errors="replace")
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{printed}")
    return printed


def write_c(rule: Rule, folder: Path, fixed: bool) -> None:
    (folder / "policy.c").write_bytes(export_rule(rule, "c-fixed" if fixed else "c"))
    (folder / "runner.c").write_bytes(export_rule(rule, "runner"))


def in_octave(runs: Sequence[tuple[Rule, Vectors]], folder: Path) -> list[Array]:
    """The actions (m, o) of each rule's MATLAB function."""
    script = []
    for i, (rule, vectors) in enumerate(runs):
        (folder / f"rule{i}.m").write_bytes(export_rule(rule, "matlab", Origin(stem=f"rule{i}")))
        np.column_stack([vectors.states, vectors.starts]).tofile(folder / f"in{i}")
        own, n = len(rule.task.unmasked.features), len(rule.task.features)
        inputs = f"x(1:{own})" + f", x({own + 1}:{n})" * rule.task.masked
        inputs += ", x(end) == 1" * bool(rule.cells)
        script += [
            f"file = fopen('out{i}', 'w');",
            f"for x = fread(fopen('in{i}'), [{n + 1}, Inf], 'double')",
            f"fwrite(file, rule{i}({inputs}), 'double'); end; fclose('all');",
        ]
    # What Octave has added to the language is an error while it reads the rules' files.
    strict = "warning('error', 'Octave:language-extension');"
    (folder / "vectors.m").write_text("\n".join([strict, *script, "warning('off', 'all');"]))
    output_of(folder, OCTAVE, "--no-init-file", "--no-history", "--quiet", "vectors.m")
    return [
        np.fromfile(folder / f"out{i}").reshape(v.actions.shape) for i, (_, v) in enumerate(runs)
    ]


def passed(vectors: Vectors, actions: Array) -> int:
    return int((abs(actions - vectors.actions) <= vectors.tolerances).all(axis=1).sum())
