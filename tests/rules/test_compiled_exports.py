"""Text, Python, C and ONNX, each run by the real tool for it, against the engine."""

import ast
import ctypes
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.core.limits import MAX_FEATURES, MAX_RULE_DEPTH
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.exports.formats import Origin, export_rule
from shapline.engine.rules.document import read_document
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.rule_file import RuleFile
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.codec import Codec, Part
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.naming import task_of, unnamed_amounts, unnamed_choice
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

LINUX = sys.platform == "linux"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
HOSTILE = Origin('coding: utf-7\n*/ #error ??/\nraise SystemExit """', "/* \\")
EPISODE = 6
CARTPOLE = "if 0.193*s0 + 0.523*s1 + s2 + s3 > 0.0014: push_right else: push_left"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def hard_states(task, count=600):
    """Float32's values, with ties, boundaries, extremes, NaN and infinity among the reals."""
    random, tenth = np.random.default_rng(0), count // 10
    states = random.normal(size=(count, len(task.features)))
    states[: 3 * tenth] = (2 * states[: 3 * tenth]).round() / 2
    states[3 * tenth : 4 * tenth] *= 10.0 ** random.integers(-20, 15, states[:tenth].shape)
    states[-tenth:][random.random(states[:tenth].shape) < 0.2] = np.nan
    states[-2 * tenth : -tenth][random.random(states[:tenth].shape) < 0.2] = np.inf
    for part, span in task.observation.spans():
        if part.whole:
            low = np.clip(-5, part.low, part.high) if part.kind == "Box" else np.array(part.low)
            high = np.minimum(part.high, low + 10) if part.kind == "Box" else np.array(part.high)
            entries = random.integers(low, high + 1, (count, part.size))
            states[:, span] = part.columns(entries.astype(float))
    if task.masked:
        states[:, -task.n_scores :] = random.random((count, task.n_scores)) < 0.5
    return states.astype(np.float32).astype(float)


def masks_in(task, states):
    return states[:, len(task.unmasked.features) :] == 1


def flat_inputs(task, states):
    states = states[:, : len(task.unmasked.features)]
    return np.ascontiguousarray(task.one_hot(states) if task.state_space else states, np.float32)


def observations(task, states):
    """As an environment gives them."""
    write, width = task.observation.writer(), task.observation.width
    values = [write(state[:width]) for state in states.tolist()]
    return list(zip(values, states[:, width], strict=True)) if task.time_feature else values


def only_chooses(task):
    return all(isinstance(output, Choice) for output in task.outputs)


def is_discrete(task):
    return bool(task.action.only and task.action.only.kind == "Discrete")


def episodes_of(states):
    return np.split(states, len(states) // EPISODE)


def played(rule, states):
    """The engine's actions. With memory the states are episodes, which it steps through."""
    if not rule.cells:
        return rule.act(states)
    memories = [[] for _ in episodes_of(states)]
    steps = [rule.step(now.tolist(), memories) for now in np.stack(episodes_of(states), axis=1)]
    return np.concatenate(np.stack(steps, axis=1))


def assert_acts_as(rule, states, got, dtype=float):
    """``got`` (m, o) is in the environment's numbers."""
    with np.errstate(over="ignore"):
        wanted = (played(rule, states) + rule.task.first_actions).astype(dtype)
    got, text = np.reshape(got, wanted.shape), format_rule(rule)
    if "angle(" in text:  # Libraries differ in its last bit, which may break a tie.
        assert np.isclose(got, wanted, 2e-7, 1e-12, equal_nan=True).mean() > 0.99, text
    else:
        np.testing.assert_array_equal(got, wanted, text)


def python_module(rule):
    module = ast.parse(export_rule(rule, "python", HOSTILE))
    imports = [node for node in ast.walk(module) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [ast.unparse(node) for node in imports] in ([], ["import math"])
    names = {}
    exec(compile(module, "rule.py", "exec"), names)
    return names


def outputs_of(action, codec):
    """The numbers in an action, which must be nested and shaped as its space."""
    values = []
    for part in codec.parts:
        member = action
        for key in part.path:
            assert type(member) is (dict if isinstance(key, str) else tuple)
            member = member[key]
        entries = np.array(member, object)
        assert entries.shape == part.shape
        finite = [entry for entry in entries.flat if math.isfinite(entry)]
        assert all(type(entry) is (int if part.whole else float) for entry in finite)
        values += map(float, entries.flat)
    return values


def compiled(source, folder):
    (folder / "rule.c").write_bytes(source)
    flags = ["-std=c99", *STRICT, "-ffp-contract=off", "-shared", "-fPIC"]
    flags += ["-nostdlib"] * LINUX  # Elsewhere a shared library needs the system's start-up code.
    libraries = ["-lm"] * (b"<math.h>" in source)
    subprocess.run(["gcc", *flags, "rule.c", "-o", "rule.so", *libraries], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "rule.so"))


def in_one_file(rules):
    """Each export under names of its own, with a loop over rows."""
    parts = []
    for number, rule in enumerate(rules):
        entry = "int" if only_chooses(rule.task) else "float"
        row = "row, masks + i * SHAPLINE_ACTIONS" if rule.task.masked else "row"
        row, memory = "&memory, " * bool(rule.cells) + row, "static shapline_memory memory;"
        reset = f"{memory} if (i % {EPISODE} == 0) shapline_reset(&memory);" * bool(rule.cells)
        call = f"shapline_act({row}, ({entry} *)out + i * SHAPLINE_OUTPUTS);"
        if is_discrete(rule.task):
            call = f"((int *)out)[i] = shapline_act({row});"
        source = export_rule(rule, "c", HOSTILE).decode() + (
            "void shapline_rows(const float *in, void *out, int m, const unsigned char *masks) "
            "{ (void)masks; for (int i = 0; i < m; i++) "
            f"{{ const float *row = in + i * SHAPLINE_FEATURES; {reset} {call} }} }}\n"
        )
        assert ("\n#include" in source) == ("shapline_angle(" in source)
        parts.append(re.sub(r"\b(?=shapline_|SHAPLINE_)", f"r{number}_", source))
    return "".join(parts).encode()


def c_actions(library, number, task, inputs, masks=None):
    got = np.zeros((len(inputs), len(task.outputs)), np.intc if only_chooses(task) else np.float32)
    masks = None if masks is None else np.ascontiguousarray(masks).ctypes
    library[f"r{number}_shapline_rows"](inputs.ctypes, got.ctypes, len(inputs), masks)
    return got


def onnx_actions(rule, inputs, masks=None):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    model = export_rule(rule, "onnx", HOSTILE)
    onnx.checker.check_model(model, full_check=True)
    session = runtime.InferenceSession(model, options)
    feed = {"obs": inputs} | ({"action_masks": masks} if rule.task.masked else {})
    if rule.cells:
        memory, steps = np.zeros((len(inputs) // EPISODE, len(rule.cells) + 1)), []
        for step in range(EPISODE):
            now = {name: rows[step::EPISODE] for name, rows in feed.items()}
            action, memory = session.run(["action", "next_memory"], now | {"memory": memory})
            steps.append(action)
        return np.concatenate(np.stack(steps, axis=1))
    (got,) = session.run(["action"], feed)
    (first,) = session.run(["action"], {name: rows[:1] for name, rows in feed.items()})
    np.testing.assert_array_equal(first, got[:1], strict=True)
    return got


@pytest.fixture(scope="module")
def rules(random_rules, linear_rules, masked_rules, memory_rules, guarded_rules):
    """Three in the whole language, and then one on flat spaces with numbers of every size.

    Those with a fail-safe come first, then those with memory, and then the masked ones.
    """
    plain = [linear_rules[i] if i % 4 == 3 else random_rules[i] for i in range(80)]
    return guarded_rules[:15] + memory_rules + masked_rules + plain


class TestEveryFormActsAlike:
    """On generated nested spaces and rules, with the worst names."""

    def test_text_with_no_environment(self, rules):
        for rule in rules:
            file = RuleFile.of(export_rule(rule, "text").decode())
            read, states = file.rule(file.own_task()), hard_states(rule.task, 60)
            assert format_rule(read) == format_rule(rule)
            assert_acts_as(rule, states, played(read, states) + read.task.first_actions)
            shapes = ([(p.path, p.shape) for p in r.task.action.parts] for r in (read, rule))
            assert next(shapes) == next(shapes)

    def test_json_with_memory(self, memory_rules):
        for rule in memory_rules:
            read, _ = read_document(export_rule(rule, "json").decode(), "rule.json")
            assert read == rule and format_rule(read) == format_rule(rule)

    def test_python(self, rules):
        for rule in rules:
            task, module = rule.task, python_module(rule)
            states, got = hard_states(task, 60), []
            for some in episodes_of(states):
                module["reset"]()
                given = [observations(task, some), *[masks_in(task, some)] * task.masked]
                got += [outputs_of(action, task.action) for action in map(module["act"], *given)]
            assert_acts_as(rule, states, got)

    @needs("gcc")
    def test_c(self, rules, tmp_path):
        library = compiled(in_one_file(rules), tmp_path)
        for number, rule in enumerate(rules):
            states = hard_states(rule.task)
            inputs, masks = flat_inputs(rule.task, states), masks_in(rule.task, states)
            got = c_actions(library, number, rule.task, inputs, masks)
            assert_acts_as(rule, states, got, got.dtype)

    @needs("g++")
    def test_c_is_also_cpp(self, rules):
        source = b"#include <stdio.h>\n#include <errno.h>\n" + in_one_file(rules)
        command = ["g++", "-std=c++2a", *STRICT, "-fsyntax-only", "-xc++", "-"]
        subprocess.run(command, input=source, check=True)

    def test_onnx(self, rules, memory_rules):
        for rule in memory_rules[::2] + rules[len(memory_rules) :][:64]:
            task, states = rule.task, hard_states(rule.task)
            got = onnx_actions(rule, flat_inputs(task, states), masks_in(task, states))
            assert got.dtype == (np.int64 if only_chooses(task) else np.float32)
            only = task.action.only
            assert got.shape[1:] == (only.shape if only else (len(task.outputs),))
            assert_acts_as(rule, states, got, got.dtype)


@pytest.fixture(params=["python", pytest.param("c", marks=needs("gcc")), "onnx"])
def run(request, tmp_path):
    """A function from a rule and flat inputs to the export's actions, (m, o)."""

    def run(rule, rows):
        inputs = np.array(rows, np.float32)
        if request.param == "python":
            got = list(map(python_module(rule)["act"], inputs))
        elif request.param == "c":
            got = c_actions(compiled(in_one_file([rule]), tmp_path), 0, rule.task, inputs)
        else:
            got = onnx_actions(rule, inputs)
        return np.reshape(got, (len(inputs), -1))

    return run


def test_a_whole_amount_is_clipped_and_a_half_goes_up(run):
    rule = parse_rule("n = s0", Task.flat(1, [Amount("n", "", -3, 4, whole=True)]))
    values = [-9, -2.5, -1.6, -0.5, -0.2, 0.49, 0.5, 1.5, 2.5, np.inf, np.nan]
    wanted = [-3, -2, -2, 0, 0, 0, 1, 2, 3, 4, np.nan]
    np.testing.assert_array_equal(run(rule, np.c_[values])[:, 0], wanted)


def test_nan_passes_through_functions_and_fails_comparisons(run):
    formulas = "abs(s0); sign(s0); min(s0, 1); min(1, s0); max(s0, 1); max(1, 2, s0); angle(1, s0)"
    formulas += "; (s0 > 0); (not s0 > 0); (-1 < s0 < 1)"
    text = "\n".join(f"a{i} = {formula}" for i, formula in enumerate(formulas.split(";")))
    rule = parse_rule(text, Task.flat(1, unnamed_amounts(10)))
    np.testing.assert_array_equal(run(rule, [[np.nan]])[0], [*[np.nan] * 7, 0, 1, 0])


def test_an_angle_has_double_precision_all_round(run):
    # Three float32 inputs carry the true angle, so that the output is the error in it.
    rule = parse_rule(
        "let turn = angle(s0, s1)\nlet rest = turn - s2\na0 = rest - s3 - s4",
        Task.flat(5, unnamed_amounts(1)),
    )
    ends = [0.0, -0.0, 1.0, -1.0, 1e-30, 1e30, np.inf, -np.inf]
    points = [*np.random.default_rng(0).normal(size=(2000, 2)), *np.broadcast(np.c_[ends], ends)]
    rows = np.array(points, np.float32).astype(float)
    rest = np.array([math.atan2(sin + 0.0, cos + 0.0) for cos, sin in rows])
    for _ in range(3):
        rows = np.c_[rows, rest.astype(np.float32)]
        rest = rest - rows[:, -1]
    assert np.abs(run(rule, rows)).max() < 1e-15


def test_the_deepest_rule_runs(run):
    text = "if s0 > 0: " * MAX_RULE_DEPTH + "highest of: a1: s0" + " else: a0" * MAX_RULE_DEPTH
    rule = parse_rule(text, Task.flat(1, [unnamed_choice(2)]))
    assert run(rule, [[1], [-1]]).tolist() == [[1], [0]]


def test_python_compiles_the_longest_sums_and_calls():
    names = [f"s{i}" for i in range(MAX_FEATURES)]
    least = "s0"
    for start in range(1, 253, 63):
        least = f"min({least}, {', '.join(names[start : start + 63])})"
    text = f"a0 = {' - '.join(names)} + 2\na1 = {least}"
    rule = parse_rule(text, Task.flat(MAX_FEATURES, unnamed_amounts(2)))
    state = np.random.default_rng(0).normal(size=MAX_FEATURES)
    assert python_module(rule)["act"](state) == rule.act(state[None])[0].tolist()


def discrete_rule(first_state, timed, decoded):
    table = ((1, 0), (0, 2), (1, 1)) * decoded
    states = replace(Part.discrete(3, first_state), table=table)
    task = task_of(Codec((states,)), Codec((Part.discrete(3, -1),)), "the test")
    text = "if s3 > 0.5: a0 else: " * timed + "highest of: a0: s2, a1: s0, a2: s1"
    return parse_rule(text, task.with_time_feature() if timed else task)


@pytest.mark.parametrize(
    ("first", "timed", "decoded"),
    [(0, False, False), (5, True, False), (-2, False, True), (5, True, True)],
)
class TestDiscreteStates:
    def test_one_hot(self, first, timed, decoded, run):
        rows = [[1, 0, 0, 0.25], [0, 1, 0, 0.25], [0, 0, 1, 0.25], [0, 0, 0, 0], [0, 1, 0, 0.75]]
        got = run(discrete_rule(first, timed, decoded), np.array(rows)[:, : 3 + timed])
        assert got[:, 0].tolist() == [0, 1, -1, -1, -1 if timed else 1]

    def test_python(self, first, timed, decoded):
        act = python_module(discrete_rule(first, timed, decoded))["act"]
        states = [(first + i, 0.25) if timed else np.int64(first + i) for i in range(-1, 4)]
        assert list(map(act, states)) == [-1, 0, 1, -1, -1]
        assert act([0, 1, 0, 0.75][: 3 + timed]) == (-1 if timed else 1)

    @needs("gcc")
    def test_c(self, first, timed, decoded, tmp_path):
        source = export_rule(discrete_rule(first, timed, decoded), "c")
        act, time = compiled(source, tmp_path).shapline_act_state, [ctypes.c_float(0.25)] * timed
        assert [act(first + i, *time) for i in range(-1, 4)] == [-1, 0, 1, -1, -1]


def test_python_takes_an_observation_of_any_shape_and_reads_only_what_it_uses():
    act = python_module(parse_rule("a0 = s4", Task.flat(6, unnamed_amounts(1))))["act"]
    grid = np.arange(6.0).reshape(2, 3)
    assert act(grid) == act(grid.tolist()) == act([None] * 4 + [4, None]) == [4.0]


@needs("gcc")
def test_c_names_the_features_values_outputs_and_actions(tmp_path):
    features = [Feature("angle"), Feature("mode", "", 1, 3, ("eco", "day", "boost"))]
    task = Task.flat(features, [Choice("burner", ("off", "low")), Choice("fan", ("off", "on"))])
    text = "burner: if mode == boost and angle > 0: low else: off\nfan: off"
    caller = b"""
        int call(void) {
            float obs[SHAPLINE_FEATURES];
            int action[SHAPLINE_OUTPUTS];
            obs[SHAPLINE_OBS_ANGLE] = 1;
            obs[SHAPLINE_OBS_MODE] = SHAPLINE_MODE_BOOST;
            shapline_act(obs, action);
            return action[SHAPLINE_BURNER] == SHAPLINE_BURNER_LOW
                && action[SHAPLINE_FAN] == SHAPLINE_FAN_OFF && SHAPLINE_MODE_BOOST == 3;
        }
    """
    assert compiled(export_rule(parse_rule(text, task), "c") + caller, tmp_path).call() == 1


@needs("gcc", "size")
@pytest.mark.skipif(not LINUX, reason="other systems pad sections, or count them differently")
def test_the_cartpole_rule_is_under_300_bytes(inline, tmp_path):
    rule = parse_rule(CARTPOLE, describe(EnvSpec("CartPole-v1"), inline).task)
    (tmp_path / "rule.c").write_bytes(export_rule(rule, "c"))
    subprocess.run(["gcc", "-std=c99", "-Os", "-c", "rule.c"], cwd=tmp_path, check=True)
    sizes = subprocess.check_output(["size", "rule.o"], cwd=tmp_path, text=True)
    assert 0 < int(sizes.splitlines()[1].split()[0]) < 300
