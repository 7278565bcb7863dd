"""Exports for controllers, each run by the real compiler, emulator, interpreter or parser."""

import csv
import ctypes
import io
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from simulators import AVR, CORTEX_M, OCTAVE, in_octave, output_of, passed, write_c

from shapline.engine.core.errors import ShaplineError
from shapline.engine.exports.fixed_c import FixedC
from shapline.engine.exports.formats import Origin, export_notes, preview_rule
from shapline.engine.exports.ranges import input_ranges, random_walks
from shapline.engine.exports.vectors import vectors_of
from shapline.engine.rules.fail_safe import Valid
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.rule_file import RuleFile
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

RULES = Path(__file__).parents[2] / "benchmarks" / "rules"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
HOSTILE = Origin("*) END_FUNCTION_BLOCK (* {pragma} // \n%{\nerror('x')", "*/ #error")
EVERY_FUNCTION = """\
#: period = 0.1
let turn = angle(x, y)
let size = abs(x) + 0.5*y^2 - 0.1*x*y + sign(x - 1) + (y > 0.5)
count = 0.7*min(size, 9, 3*turn) + 0.2*previous(count)
level = max(turn, x - y) + 0.01*rate(x) + smooth(y, 0.3) + total(x) + 0.0000001*previous(y)
"""
PLANE = Task.flat(
    [Feature("x", "", -3, 3), Feature("y", "", -2, 2)],
    [Amount("count", "", -5, 5, True), Amount("level", "", -20, 20)],
)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def named(name, old="", new=""):
    text = (RULES / f"{name}.txt").read_text(encoding="utf-8")
    assert old in text
    file = RuleFile.of(text.replace(old, new))
    return file.rule(file.own_task())


@cache
def vectors(rule):
    return vectors_of(rule, Origin())


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr("shapline.engine.exports.fixed_c._WALKS", 10)


@pytest.fixture(scope="module")
def examples():
    return [named("building"), named("boiler"), parse_rule(EVERY_FUNCTION, PLANE)]


@pytest.fixture(scope="module")
def odd_rules(guarded_rules):
    """Small ones with the worst names, and a range for every number that they read."""

    def bounded(rule):
        own = rule.task.own_features
        valid = tuple(Valid(i, -3, 4) for i, feature in enumerate(own) if not feature.values)
        return replace(rule, fail_safe=replace(rule.fail_safe, valid=valid))

    def can_be_scaled(rule):
        fed_back = (rule.task.outputs[c.output] for c in rule.cells if c.output is not None)
        return all(isinstance(output, Choice) or output.is_bounded for output in fed_back)

    small = [bounded(rule) for rule in guarded_rules if rule.terms < 25 and can_be_scaled(rule)]
    return small[:6]


@pytest.mark.parametrize("name", ["building", "boiler"])
@pytest.mark.parametrize(
    ("board", "fixed"),
    [
        pytest.param(CORTEX_M, False, marks=needs(*CORTEX_M.programs), id="cortex-m"),
        pytest.param(AVR, True, marks=needs(*AVR.programs), id="avr-fixed"),
    ],
)
def test_the_vectors_pass_on_a_processor(name, board, fixed, tmp_path):
    write_c(rule := named(name), tmp_path, fixed)
    count = len(vectors(rule).states)
    assert f"{count} of {count} vectors passed" in board.run(tmp_path)


@needs(*AVR.programs)
def test_every_function_passes_where_an_int_has_16_bits(examples, tmp_path):
    write_c(examples[2], tmp_path, fixed=True)
    assert re.search(r"(\d+) of \1 vectors passed", AVR.run(tmp_path))


@needs("gcc")
@pytest.mark.parametrize("fixed", [False, True])
def test_the_runner_names_the_rows_that_fail(fixed, tmp_path):
    write_c(named("boiler"), tmp_path, fixed)
    wrong = named("boiler", "hour < 23", "hour <= 23")
    (tmp_path / "policy.c").write_text(preview_rule(wrong, "c-fixed" if fixed else "c"), "utf-8")
    output_of(tmp_path, "gcc", *STRICT, "runner.c", "-o", "runner")
    done = subprocess.run([tmp_path / "runner"], capture_output=True, text=True, check=False)
    row = vectors(named("boiler")).covers.index("burner: hour < 23: false") + 1
    assert done.returncode == 1
    assert f"FAILED: row {row}\n" in done.stdout


@needs("gcc")
def test_any_rule_passes_its_runner(odd_rules, tmp_path):
    for number, rule in enumerate(odd_rules):
        write_c(rule, tmp_path, fixed=number % 2)
        output_of(tmp_path, "gcc", *STRICT, "runner.c", "-o", "runner", "-lm")
        done = subprocess.run([tmp_path / "runner"], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + format_rule(rule)


@needs(OCTAVE)
def test_the_vectors_pass_in_octave(examples, odd_rules, tmp_path):
    runs = [(rule, vectors(rule)) for rule in (*examples, *odd_rules)]
    for (rule, own), actions in zip(runs, in_octave(runs, tmp_path), strict=True):
        np.testing.assert_allclose(actions, own.actions, 1e-13, 1e-13, err_msg=format_rule(rule))


def test_the_vectors_pass_in_structured_text(examples):
    pytest.importorskip("blark")
    from function_block import FunctionBlock

    for rule in examples:
        block, own = FunctionBlock(preview_rule(rule, "st", HOSTILE)), vectors(rule)
        assert passed(own, block.actions(own)) == len(own.states), format_rule(rule)


def test_names_differ_in_structured_text_whatever_their_case():
    pytest.importorskip("blark")
    from function_block import FunctionBlock

    names = ["t", "T", "Then", "kept_started", "LOW", "int_to_real", "*) x"]
    task = Task.flat([Feature(name) for name in names], [Choice("action", ("low", "LOW"))])
    rule = parse_rule("if s0 - 2*previous(s1) + s3 > 1e-7: a0 else: a1", task)
    block = FunctionBlock(preview_rule(rule, "st"))
    assert block(1.0, 0.0, *[0.0] * 5, True) == [0]
    assert block(0.0, 1.0, *[0.0] * 5, True) == [1]


class TestVectors:
    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("5 <= hour", "5 < hour"),
            ("error > 2", "error > 2.03"),
            ("error > 2", "error > 1.97"),
            ("error > -1", "error > -1.03"),
            ("lid_open or ", ""),
            ("previous(burner) == on and ", ""),
            ("0.002*total", "0.0021*total"),
            ("0.2))", "0.21))"),
            ("period = 0.5", "period = 0.51"),
            ("[2, 95]", "[2, 95.02]"),
            ("[2, 95]", "[2.01, 95]"),
            ('"valve": 0.25', '"valve": 0.26'),
        ],
    )
    def test_catch_a_small_change(self, old, new):
        own, wrong = vectors(named("boiler")), named("boiler", old, new)
        lengths = np.diff(np.flatnonzero(own.starts), append=len(own.starts))
        assert passed(own, named("boiler").act_along(own.states, lengths)) == len(own.states)
        assert passed(own, wrong.act_along(own.states, lengths)) < len(own.states)

    def test_reach_a_narrow_branch_and_name_a_dead_one(self):
        task = Task.flat([Feature(x, "", 0, 100) for x in "xyz"], [Choice("go", tuple("abc"))])
        narrow = " and ".join(f"50.3 < {x} < 50.9" for x in "xyz")
        rule = parse_rule(f"if {narrow}: b elif x > 200: c else: a", task)
        own = vectors(rule)
        assert set(own.actions[:, 0]) == {0, 1}
        assert own.missed == ("go: x > 200", "go: branch 2")
        assert "go: x > 200" in export_notes(rule, "vectors", Origin())[0]

    def test_have_titles_that_differ_and_are_no_formulas(self):
        task = Task.flat([Feature("=1+1"), Feature("covers")], [Choice("Covers", ("a", "b"))])
        text = preview_rule(parse_rule("if s0 > s1: a else: b", task), "vectors")
        header, *rows = csv.reader(io.StringIO(text))
        assert header == ["'=1+1", "covers", "Covers_2", "covers_2_2"]
        assert {(float(x) > float(y), action) for x, y, action, _ in rows} == {(1, "0"), (0, "1")}


class TestFixedPoint:
    @needs("gcc")
    def test_no_input_overflows_and_the_measure_is_of_the_real_c(
        self, examples, odd_rules, tmp_path
    ):
        rules, parts = [*examples, *odd_rules], []
        for number, rule in enumerate(rules):
            inputs = "&memory, " * bool(rule.cells) + "obs" + ", mask" * rule.task.masked
            code = FixedC(rule, HOSTILE)
            call = (
                f"*out = shapline_act({inputs});"
                if code.returns
                else f"shapline_act({inputs}, out);"
            )
            source = code.source(HOSTILE) + (
                "void shapline_step(const int32_t *obs, const unsigned char *mask, int *out) {"
                f"{'static shapline_memory memory;' * bool(rule.cells)} (void)mask; {call} }}\n"
            )
            parts.append(re.sub(r"\b(?=shapline_|SHAPLINE_)", f"r{number}_", source))
        (tmp_path / "all.c").write_text("".join(parts), "utf-8")
        traps = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        output_of(tmp_path, "gcc", *STRICT, *traps, "-shared", "-fPIC", "all.c", "-o", "all.so")
        library, random = ctypes.CDLL(str(tmp_path / "all.so")), np.random.default_rng(0)
        for number, rule in enumerate(rules):
            code, ranges = FixedC(rule, Origin()), input_ranges(rule, Origin())
            states = random_walks(rule, ranges, 90, 1)[:, 0]
            ends = np.array([each[:2] for each in ranges]).T
            states[:40] = np.where(random.random(states[:40].shape) < 0.5, *ends)
            states[80:, : code.width] = random.choice([-1e30, 1e30, np.nan], (10, code.width))
            given, out = [], np.zeros(len(rule.task.outputs), np.intc)
            for row in code.program.integers(states).astype(np.int32):
                mask = row[code.width :].astype(np.uint8)
                library[f"r{number}_shapline_step"](row.ctypes, mask.ctypes, out.ctypes)
                given.append(out.copy())
            np.testing.assert_array_equal(given, code.program.play(states[None])[0])

    def test_a_total_stops_and_does_not_wrap(self):
        task = Task.flat([Feature("x", "", -1, 1)], [Amount("u")])
        program = FixedC(parse_rule("u = total(x)", task), Origin()).program
        totals = np.ldexp(program.play(np.ones((1, 4200, 1))), -program.outputs[0].shift)
        np.testing.assert_array_equal(totals.ravel(), np.arange(1, 4201).clip(max=4096))

    def test_has_no_floating_point_and_states_its_disagreement(self, examples):
        source = preview_rule(examples[2], "c-fixed")
        assert not re.search(r"float|double|\d\.\d", re.sub(r"/\*.*?\*/", "", source, flags=re.S))
        (said,) = export_notes(examples[2], "c-fixed", Origin())
        assert 0 < float(re.search(r"level by at most (\S+)\.$", said)[1]) < 1e-4

    def test_needs_a_range_for_each_input_that_it_reads(self):
        task = Task.flat([Feature("x"), Feature("y", "", 0, 1), Feature("z")], [Amount("u")])
        with pytest.raises(ShaplineError, match=r"none for x\. Give the rule a fail-safe"):
            preview_rule(parse_rule("u = x + y", task), "c-fixed")
        rule = parse_rule('#: valid = {"x": [-2, 5]}\n#: safe = {"u": 0}\nu = x + y', task)
        assert "SHAPLINE_OBS_X_SHIFT = 27, /* -2 to 5 */" in preview_rule(rule, "c-fixed")
