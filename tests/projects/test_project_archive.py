import errno
import io
import json
import operator
import os
import pickle
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.agents.storage import named_code
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.exports.formats import Origin, export_rule
from shapline.engine.methods.results import Settings
from shapline.engine.projects import archive
from shapline.engine.projects.archive import is_project, load_project, save_project
from shapline.engine.projects.records import RecordReader, RecordWriter, checked, schema
from shapline.engine.rules.model import Rule
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task

# Never write these files again: they stand for the projects that people have saved.
SAMPLE = Path(__file__).parent / "samples" / "version-2.shapline"
OLD_SAMPLE = SAMPLE.with_name("version-1.shapline")
FULL_SAMPLE = SAMPLE.with_name("version-1-full.shapline")
each_version = pytest.mark.parametrize(
    "sample", [OLD_SAMPLE, FULL_SAMPLE, SAMPLE], ids=lambda path: path.stem
)


def members(sample=SAMPLE):
    with zipfile.ZipFile(sample) as file:
        return {name: file.read(name) for name in file.namelist()}


@pytest.fixture
def rewritten(tmp_path):
    """The sample with other members, or with its JSON changed in place by a function."""

    def rewrite(change=None, replaced=(), sample=SAMPLE):
        contents = members(sample)
        index = json.loads(contents["project.json"])
        if change:
            change(index)
        contents |= {"project.json": json.dumps(index), **dict(replaced)}
        with zipfile.ZipFile(tmp_path / "changed.shapline", "w") as changed:
            for name, content in contents.items():
                changed.writestr(name, content)
        return tmp_path / "changed.shapline"

    return rewrite


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, Task | Rule | str):
        assert ours == theirs
    elif is_dataclass(ours):
        for field in fields(ours):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def use(project):
    """What the window does with a project, short of running episodes."""
    for result in project.results:
        origin = Origin(project.loaded.name, result.method, result.scorecard)
        export_rule(result.rule, "python", origin)
        if result.extraction:
            states = result.extraction.analysis.explanation.states
            assert result.rule.act(states).shape == result.extraction.analysis.actions.shape
            if not named_code(replace(project.loaded, environment=None)):
                assert project.loaded.agent.act(states).shape == result.rule.act(states).shape


def test_version_2_opens_whole():
    project = load_project(SAMPLE)
    task, (extracted, edited) = project.loaded.task, project.results
    assert project.loaded.environment == EnvSpec("kiln.py:Kiln", {"load": 2})
    assert [part.path for part in task.observation.parts] == [("glaze",), ("oven_C",)]
    assert [feature.label for feature in task.features] == ["glaze", "oven heat (°C)"]
    assert task.features[0].values == ("raw", "matt", "gloss")
    assert task.outputs == (
        Choice("burner", ("off", "low", "full")),
        Choice("vent", ("shut", "open")),
    )
    assert (project.chosen, project.checks) == (edited, (("shortfall > 60", "burner == full"),))
    assert (edited.method, edited.rule.quantities[0].name) == ("faithful, edited", "shortfall")
    assert "# Gloss needs more." in edited.text
    assert edited.rule.act(np.array([[0, 790], [2, 790], [1, 900.0]])).tolist() == [
        [1, 0],
        [2, 0],
        [0, 1],
    ]
    analysis = extracted.extraction.analysis
    assert (extracted.method, len(analysis.clusterings)) == ("faithful", 2)
    assert analysis.explanation.values.shape[1:] == (2, 5)
    assert (project.loaded.agent.act(analysis.explanation.states) == analysis.actions).all()


def test_no_saved_field_is_dropped(tmp_path):
    """Reading passes over unknown keys, so a renamed field with a default would vanish unseen."""

    def keys(record, where=""):
        inner = record.items() if isinstance(record, dict) else ()
        for key, value in enumerate(record) if isinstance(record, list) else inner:
            yield f"{where}.{key}"
            yield from keys(value, f"{where}.{key}")

    def keys_in(path):
        with zipfile.ZipFile(path) as file:
            return set(keys(json.loads(file.read("project.json")) | {"code_paths": None}))

    save_project(load_project(SAMPLE), tmp_path / "again.shapline")
    assert keys_in(SAMPLE) <= keys_in(tmp_path / "again.shapline")


@each_version
def test_a_saved_project_is_the_same_project(sample, tmp_path):
    project = load_project(sample)
    save_project(project, tmp_path / "copy é.zip")
    assert is_project(tmp_path / "copy é.zip")
    assert_same(load_project(tmp_path / "copy é.zip"), project)


def test_a_project_may_have_no_results_and_no_environment(tmp_path):
    project = load_project(SAMPLE)
    project = replace(project, loaded=replace(project.loaded, environment=None), results=())
    save_project(project, tmp_path / "bare.shapline")
    assert load_project(tmp_path / "bare.shapline").chosen is None


def test_added_fields_are_passed_over_and_optional_ones_may_be_absent(rewritten):
    def change(index):
        index["thumbnail"] = index["project"]["loaded"]["colour"] = [1]
        del index["project"]["checks"]

    assert load_project(rewritten(change, {"extra.bin": b"?"})).checks == ()


def test_a_field_with_a_default_needs_no_new_version():
    @dataclass(frozen=True)
    class Later(Settings):
        form: str | None = None
        limits: tuple[float, ...] = (1.0,)

    def read(record):
        return RecordReader([], None).read(checked(record, schema(Later)), "settings")

    assert read(RecordWriter().write(Settings(seed=3))) == Later(seed=3)
    later = Later(form="null", limits=(-np.inf, 2.0))
    assert read(json.loads(json.dumps(RecordWriter().write(later), allow_nan=False))) == later


@pytest.mark.parametrize(
    ("sample", "place", "value", "words"),
    [
        (SAMPLE, "project/results/0/extraction/env_steps", "many", r"results\[0\].extraction.env_"),
        (SAMPLE, "project/results/1/rule/text", "?", r"results\[1\].rule cannot be read"),
        (SAMPLE, "project/results/1/rule/task", 9, "a task that is not there"),
        (SAMPLE, "project/results/0/extraction/analysis/clusterings", [], "one clustering"),
        (SAMPLE, "tasks/0/features/0/high", 7, r"a category needs.*tasks\[0\].features\[0\]"),
        (OLD_SAMPLE, "signatures/0/features/1/low", [], r"signatures\[0\].features\[1\].low"),
        (OLD_SAMPLE, "signatures/0/first_state", 0, "not one-hot"),
    ],
)
def test_damage_is_named_by_its_part(rewritten, sample, place, value, words):
    def change(record):
        *keys, last = (int(key) if key.isdigit() else key for key in place.split("/"))
        reduce(operator.getitem, keys, record)[last] = value

    with pytest.raises(ShaplineError, match=f"damaged.*{words}"):
        load_project(rewritten(change, sample=sample))


def test_a_newer_format_is_refused_by_name(rewritten):
    with pytest.raises(ShaplineError, match=r"newer Shapline \('9.1'\).*version 3.*Upgrade"):
        load_project(rewritten(lambda index: index.update(version=3, written_by="9.1", project=0)))


def test_a_pickle_in_a_project_creates_nothing(rewritten, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    array = io.BytesIO()
    np.save(array, np.array([Trap()], object))
    for name in members():
        for content in (array.getvalue(), pickle.dumps(Trap())):
            with pytest.raises(ShaplineError, match="damaged"):
                load_project(rewritten(replaced={name: content}))
    assert not (tmp_path / "created").exists()


def test_a_module_in_a_project_is_named_and_not_imported(rewritten, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("open('created', 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    path = rewritten(lambda index: index["project"]["loaded"]["environment"].update(name="trap:T"))
    assert named_code(load_project(path).loaded) == ("trap:T",)
    assert not (tmp_path / "created").exists()


def test_cut_or_flipped_bytes_give_a_message_or_the_project(tmp_path):
    dice, whole, path = random.Random(0), SAMPLE.read_bytes(), tmp_path / "hurt.shapline"
    project = load_project(SAMPLE)
    for trial in range(250):
        content = bytearray(whole)
        place = dice.randrange(len(whole) * (trial % 2) * 3 // 4, len(whole))  # The index is last.
        content[place:] = b"" if trial < 50 else bytes([dice.randrange(256)]) + whole[place + 1 :]
        path.write_bytes(content)
        with suppress(ShaplineError):
            assert_same(load_project(path), project)


@each_version
def test_any_wrong_value_gives_a_message_or_a_usable_project(rewritten, sample):
    def places(record):
        for key in range(len(record)) if isinstance(record, list) else record:
            yield record, key
            if isinstance(record[key], list | dict):
                yield from places(record[key])

    def change(index):
        record, key = dice.choice(list(places(index)))
        record[key] = dice.choice([None, -1, 0, 3, 10**400, 0.5, "", "nan", True, [], {}, [[]]])

    dice, refused = random.Random(0), 0
    for _ in range(120):
        try:
            project = load_project(rewritten(change, sample=sample))
        except ShaplineError:
            refused += 1
        else:
            use(project)
    assert refused > 50


@each_version
def test_arrays_that_do_not_fit_are_refused(rewritten, sample):
    wrong = io.BytesIO()
    np.save(wrong, np.zeros((7, 3)))
    for name in members(sample).keys() - {"project.json"}:
        with pytest.raises(ShaplineError, match="damaged"):
            load_project(rewritten(replaced={name: wrong.getvalue()}, sample=sample))


def test_the_unpacked_size_is_limited_both_ways(tmp_path, monkeypatch):
    project = load_project(SAMPLE)
    monkeypatch.setattr(archive, "MAX_PROJECT_BYTES", SAMPLE.stat().st_size)
    with pytest.raises(ShaplineError, match="unpacks to"):
        load_project(SAMPLE)
    with pytest.raises(ShaplineError, match="unpacks to"):
        save_project(project, tmp_path / "big.shapline")


@pytest.fixture
def previous(tmp_path):
    path = tmp_path / "previous.shapline"
    path.write_bytes(SAMPLE.read_bytes())
    return path


def test_a_project_that_would_not_open_does_not_replace_one_that_does(previous):
    mixed = replace(load_project(previous), loaded=load_project(OLD_SAMPLE).loaded)
    with pytest.raises(ShaplineError, match=r"Cannot write.*a rule does not fit the agent"):
        save_project(mixed, previous)
    assert previous.read_bytes() == SAMPLE.read_bytes()


def save_in_child(path, preparation):
    script = f"""
import os, pathlib, signal, sys, zipfile
from shapline.engine.projects.archive import load_project, save_project
path = pathlib.Path(sys.argv[1])
project = load_project(path)
{preparation}
save_project(project, path)
"""
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


def test_a_kill_during_a_save_leaves_the_previous_project(previous):
    kill = "lambda archive: (archive.fp.flush(), os.kill(os.getpid(), signal.SIGTERM))"
    assert save_in_child(previous, f"zipfile.ZipFile.close = {kill}").returncode
    assert previous.read_bytes() == SAMPLE.read_bytes()
    (draft,) = previous.parent.glob("*.part")
    assert draft.stat().st_size > 0
    save_project(load_project(previous), previous)  # The dead process's lock does not hold.
    assert not list(previous.parent.glob("*.lock"))


def test_running_out_of_room_midway_leaves_the_previous_project(previous):
    pytest.importorskip("resource")
    quota = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert "ShaplineError: Cannot write" in save_in_child(previous, quota).stderr
    assert previous.read_bytes() == SAMPLE.read_bytes()
    assert list(previous.parent.iterdir()) == [previous]


def test_a_disk_that_is_full_at_the_last_moment(previous, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ShaplineError, match="No space left"):
        save_project(replace(load_project(previous), checks=()), previous)
    assert previous.read_bytes() == SAMPLE.read_bytes()
