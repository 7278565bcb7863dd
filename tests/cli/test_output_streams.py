"""Standard output that is closed, full, or short of characters."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = Path(__file__).parents[2] / "main.py"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "rule.txt").write_text("if s0 > 0: a1 else: a0", "utf-8")
    (tmp_path / "states.csv").write_text("0.5\n" * 9000, "utf-8")

    def run(line, stdout, **variables):
        return subprocess.run(
            [sys.executable, MAIN, *line.split()],
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            env=os.environ | variables,
        )

    return run


@pytest.mark.parametrize("line", ["export rule.txt", "predict rule.txt --states states.csv"])
def test_a_closed_pipe_is_quiet_and_is_no_failed_check(program, line):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        result = program(line, pipe)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_message(program):
    with Path("/dev/full").open("wb") as full:
        result = program("--version", full)
    assert result.returncode == 2
    assert result.stderr.startswith(b"Error: Cannot write to standard output: No space")
    assert result.stderr.count(b"\n") == 1


def test_an_ascii_console_gets_signs_spelled_out(program):
    line = "evaluate rule.txt --env CartPole-v1 --episodes 1 --workers 1"
    assert b"(mean +/- spread)" in program(line, subprocess.PIPE, PYTHONIOENCODING="ascii").stdout
