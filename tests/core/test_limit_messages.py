"""A limit's message states the limit and the actual size."""

import io
import json
import pickle

import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.agents import pickles
from shapline.engine.agents.blocks import blocks_of
from shapline.engine.agents.checkpoints import flattened
from shapline.engine.agents.entries import DiskEntry
from shapline.engine.agents.hdf5 import read_hdf5
from shapline.engine.agents.side_files import _read_yaml
from shapline.engine.checks.effort import Effort, Undecided
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MEGABYTE, check_size
from shapline.engine.core.tables.layout import split_line
from shapline.engine.environments.spaces import codec_of
from shapline.engine.logs.loading import read_log
from shapline.engine.logs.log import Columns
from shapline.engine.requirements.language import parse_requirement
from shapline.engine.rules.document import read_document, to_document
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.quantity_names import with_quantity_names
from shapline.engine.rules.rule_file import RuleFile
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task
from shapline.engine.trials.conditions import Range, check_ranges
from shapline.engine.trials.stress import Delay

TASK = Task.flat(2, [unnamed_choice(2)])
CHOOSE = " > 0: a0 else: a1"


def refusal(function, *arguments):
    with pytest.raises(ShaplineError) as caught:
        function(*arguments)
    return str(caught.value)


RULES = {
    "300 quantities, over the limit of 256": "".join(f"let q{i} = s0\n" for i in range(300)) + "a0",
    "6,000 tests and formulas, over the limit of 5,000": "highest of:" + "\na0: s0" * 6000,
    "121 tests deep, over the limit of 90": "if s0 > 0: a0\n"
    + "elif s0 > 0: a0\n" * 120
    + "else: a1",
    "130 tests deep, over the limit of 90": "if s0 > 0: " * 130 + "a0" + " else: a1" * 130,
    "100 tests deep, over the limit of 90": "if s0 > 0: if s1 > 0: a0 else: a1 else: " * 99 + "a0",
    "40 deep, over the limit of 32": "if " + "(" * 40 + "s0" + ")" * 40 + CHOOSE,
    "25 deep in one another. The limit is 16": "if " + "not " * 25 + "s0" + CHOOSE,
    "310 values, over the limit of 256": "if "
    + " + ".join(f"previous(s0 + {i})" for i in range(310))
    + CHOOSE,
    "2 to 64 arguments, not 70": f"if max({', '.join(['s0'] * 70)}){CHOOSE}",
    "500,002 characters. The limit is 500,000": "a0" + " " * 500_000,
}


@pytest.mark.parametrize("words", RULES)
def test_rule_text(words):
    assert words in refusal(parse_rule, RULES[words], TASK)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("features", ["x"] * 5000, "of length <= 4096, got 5000"),
        ("states", 7000, "<= 4096, got 7000"),
        ("states", [2, 9000], "<= 4096, got 9000"),
        (
            "observation",
            {"kind": "Discrete", "dtype": "int64", "low": [0], "high": [8000]},
            "8,000 apart, over the limit of 4,096",
        ),
    ],
)
def test_declarations(key, value, words):
    assert words in refusal(RuleFile.of, f"#: {key} = {json.dumps(value)}\na0")


def test_rule_json():
    document = to_document(parse_rule(f"if s0{CHOOSE}", TASK), None)

    def refused(**changes):
        return refusal(read_document, json.dumps(document | changes), "rule.json")

    node = document["rule"]
    for _ in range(119):
        node = document["rule"] | {"else": node}
    assert "120 tests deep, over the limit of 90" in refused(rule=node)
    scores = {"highest": [{"action": 0, "weights": [1, 0], "constant": 0}] * 5200}
    assert "5,200 tests and formulas, over the limit of 5,000" in refused(rule=scores)
    assert "<= 4096, got 4100 - at `$.actions`" in refused(actions=[{"name": "a"}] * 4100)


def test_names_requirements_and_delays():
    rule = parse_rule(f"let q = s0 + s1\nif q{CHOOSE}", TASK)
    assert "most 80 characters, and this has 95" in refusal(
        with_quantity_names, rule, {"q": "x" * 95}
    )
    said = refusal(parse_requirement, "always s0 > 0." + "1" * 2486, TASK)
    assert "2,500 characters long, over the limit of 2,000" in said
    said = refusal(check_ranges, [Range(Delay(), 0, 50_000)], TASK)
    assert "up to 10,000, and this range is 0 to 50000" in said


@pytest.mark.parametrize(
    ("size", "limit", "partial", "words"),
    [
        (20 * MEGABYTE, 16 * MEGABYTE, False, "is 20.0 MB, over the limit of 16 MB"),
        (20 * MEGABYTE, 16 * MEGABYTE, True, "is at least 20.0 MB, over the limit of 16 MB"),
        (32_100_000, 32_000_000, False, "is 30.6 MB, over the limit of 30.5 MB"),
        (MEGABYTE + 1, MEGABYTE, False, "is 1,048,577 bytes, over the limit of 1,048,576 (1 MB)"),
    ],
)
def test_a_size_never_rounds_to_within_its_limit(size, limit, partial, words):
    assert words in refusal(check_size, "It", size, limit, partial)


def test_spaces():
    deep = spaces.Discrete(2)
    for _ in range(20):
        deep = spaces.Tuple([deep])
    said = refusal(codec_of, deep, "observation", "Rig")
    assert "observation of Rig has 20 levels of nesting, over the limit of 16" in said
    wide = spaces.Tuple([spaces.Tuple([spaces.Discrete(2)] * 100)] * 50)
    said = refusal(codec_of, wide, "action", "Rig")
    assert "action of Rig has 5,000 parts, over the limit of 4,096" in said


def test_tables_and_logs():
    said = refusal(split_line, "x" * 140_000, ",")
    assert "140,000 characters, and the limit for a cell is 131,072" in said
    log = {"note": [f"word{i % 700}" for i in range(1400)], "pump": np.arange(1400) % 2}
    said = refusal(read_log, [log], Columns(("note",), ("pump",)))
    assert "700 values, over the limit of 64" in said


def test_agents_files_are_too_large_and_not_damaged(tmp_path, monkeypatch):
    def read(function, content):
        with pickles.reading("agent.pt"):
            function(content)

    nested = {}
    for _ in range(40):
        nested = {"inner": nested}
    said = refusal(read, flattened, nested)
    assert "agent.pt has at least 31 levels of nesting, over the limit of 30" in said
    monkeypatch.setattr(pickles, "_MAX_OPCODES", 50)
    said = refusal(read, pickles.read_pickle, io.BytesIO(pickle.dumps(list(range(99)))))
    assert "at least 51 instructions, over the limit of 50" in said
    (tmp_path / "config.yml").write_text(f"a: &a 1\nb: [{', '.join(['*a'] * 30)}]")
    said = refusal(_read_yaml, DiskEntry(tmp_path / "config.yml"))
    assert "config.yml has 30 aliases, over the limit of 24" in said
    with pytest.raises(Exception, match="600 layers, over the limit of 500"):
        blocks_of({f"{i}.weight": np.eye(2) for i in range(600)})


def test_hdf5(monkeypatch):
    h5py = pytest.importorskip("h5py")
    monkeypatch.setattr("shapline.engine.agents.hdf5.MAX_ZIP_MEMBERS", 5)
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.update({f"w{i}": np.ones(2) for i in range(9)})
    said = refusal(read_hdf5, content.getvalue(), "agent.h5")
    assert "9 arrays and groups, over the limit of 5" in said


def test_a_checks_effort():
    with pytest.raises(Undecided, match="4,000,007 operations, over the limit of 4,000,000"):
        Effort().spend(4_000_007)
