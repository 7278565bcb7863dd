"""Hostile, damaged, oversized and mistaken files: nothing runs, and the message is plain."""

import base64
import io
import json
import pickle
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import torch

from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core import limits
from shapline.engine.core.errors import ShaplineError


class Creates:
    """Unpickling it creates a file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return exec, (f"open({self.path!r}, 'w').close()",)


@pytest.fixture(scope="module")
def model(tiny):
    return tiny("A2C", "Pendulum-v1", {})


@pytest.fixture
def agent_file(model, home):
    model.save(home / "agent.zip")
    model.get_vec_normalize_env().save(home / "vecnormalize.pkl")
    return home / "agent.zip"


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name)


def test_the_hostile_pickle_works_where_it_is_unpickled(home):
    pickle.loads(pickle.dumps(Creates(home / "created")))
    assert (home / "created").exists()


def test_pickles_in_data_do_not_run(opened, agent_file, home, rezip):
    states = np.random.default_rng(0).normal(size=(20, 3))
    before = opened(agent_file).agent.act(states)
    data = json.loads(member(agent_file, "data"))
    for item in data.values():
        if isinstance(item, dict) and ":serialized:" in item:
            payload = pickle.dumps(Creates(home / "created"))
            item[":serialized:"] = base64.b64encode(payload).decode()
    rezip(agent_file, {"data": json.dumps(data)})
    np.testing.assert_array_equal(opened(agent_file).agent.act(states), before)
    assert not (home / "created").exists()


@pytest.mark.parametrize("form", ["zip", "stream", "bare"])
def test_pickles_in_the_weights_do_not_run(opened, model, agent_file, home, rezip, form):
    tensors, stream = model.policy.state_dict() | {"x": Creates(home / "created")}, io.BytesIO()
    if form == "bare":
        pickle.dump(tensors["x"], stream)
    else:
        torch.save(tensors, stream, _use_new_zipfile_serialization=form == "zip")
    rezip(agent_file, {"policy.pth": stream.getvalue()})
    with pytest.raises(ShaplineError, match="damaged"):
        opened(agent_file)
    assert not (home / "created").exists()


def test_pickles_in_the_statistics_do_not_run(opened, agent_file, home):
    (home / "vecnormalize.pkl").write_bytes(pickle.dumps(Creates(home / "created")))
    for options in ({}, {"normalize": home / "vecnormalize.pkl"}):
        with pytest.raises(ShaplineError, match="not a VecNormalize file"):
            opened(agent_file, **options)
    assert not (home / "created").exists()


@pytest.mark.parametrize("place", ["args.yml", "shapline.json", "README.md"])
@pytest.mark.parametrize("form", ["trap:Trap-v0", "{}/trap.py:make", "GymV26Environment-v0"])
def test_code_named_in_side_files_does_not_run(
    opened, agent_file, home, rezip, monkeypatch, place, form
):
    name = form.format(home)
    (home / "trap.py").write_text(f"open({str(home / 'created')!r}, 'w').close()")
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    card = {"model-index": [{"results": [{"dataset": {"name": name}}]}]}
    if place == "shapline.json":
        rezip(agent_file, {place: json.dumps({"environment": {"name": name}})})
    else:
        text = json.dumps({"env": name}) if place == "args.yml" else f"---\n{json.dumps(card)}\n---"
        (home / place).write_text(text)
    loaded = opened(agent_file)
    assert loaded.environment is None
    assert f"{name}, which was not run" in loaded.warnings[-1]
    assert not (home / "created").exists()


def test_yaml_tags_do_not_run(opened, agent_file, home):
    tag = f"!!python/object/apply:builtins.open [{home / 'created'}, w]"
    (home / "args.yml").write_text(f"env: Pendulum-v1\nlog: {tag}")
    assert opened(agent_file).environment.name == "Pendulum-v1"
    assert not (home / "created").exists()


def damaged(content, chance):
    if chance.random() < 0.25:
        return content[: chance.randrange(len(content))]
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 3, 20])):
        content[chance.randrange(len(content))] = chance.randrange(chance.choice([128, 256]))
    return bytes(content)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("part", ["zip", "data", "zipped", "stream", "statistics", "settings"])
def test_damage_gives_a_message_or_a_working_agent(opened, model, agent_file, home, rezip, part):
    chance = random.Random(part)
    stream = io.BytesIO()
    torch.save(model.policy.state_dict(), stream, _use_new_zipfile_serialization=part != "stream")
    (home / "args.yml").write_text("env: Pendulum-v1\nenv_kwargs: {g: 9.0}\nhyperparams: {a: [1]}")
    file = {
        "zip": agent_file,
        "statistics": home / "vecnormalize.pkl",
        "settings": home / "args.yml",
    }.get(part)
    name = "data" if part == "data" else "policy.pth"
    whole = file.read_bytes() if file else member(agent_file, name)
    refused = 0
    for _ in range(120):
        content = damaged(stream.getvalue() if part == "stream" else whole, chance)
        file.write_bytes(content) if file else rezip(agent_file, {name: content})
        try:
            agent = opened(agent_file).agent
        except ShaplineError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert np.isfinite(agent.act(np.ones((2, 3)))).all()
    assert refused > 10


def test_a_zip_that_is_cut_short_is_not_taken_for_one_inside_it(opened, agent_file):
    content = agent_file.read_bytes()
    agent_file.write_bytes(content[: content.index(b"PK\5\6") + 40])
    with pytest.raises(ShaplineError, match=r"agent\.zip is a damaged or incomplete zip"):
        opened(agent_file)


ODD_VALUES = [None, -1, 0, 1e400, 10**30, "", "x", [], [[]], {}, {":type:": 1}, True]


def with_odd_value(tree, chance):
    keys = list(tree) if isinstance(tree, dict) else range(len(tree))
    key, tree = chance.choice(keys), tree.copy()
    deeper = isinstance(tree[key], dict | list) and tree[key] and chance.random() < 0.8
    tree[key] = with_odd_value(tree[key], chance) if deeper else chance.choice(ODD_VALUES)
    return tree


def test_odd_values_in_data_or_a_stored_agent(opened, agent_file, rezip):
    chance = random.Random(0)
    loaded = opened(agent_file)
    record, arrays = pack_agent(loaded.agent)
    record = json.loads(json.dumps(record))
    data = json.loads(member(agent_file, "data"))
    read = {k: data[k] for k in data if "space" in k or "policy" in k or "_obs" in k}
    for _ in range(200):
        rezip(agent_file, {"data": json.dumps(data | with_odd_value(read, chance))})
        with suppress(ShaplineError):
            assert opened(agent_file).agent.act(np.ones((2, 3))).shape == (2, 1)
        with suppress(ShaplineError):
            agent = unpack_agent(with_odd_value(record, chance), arrays, loaded.task)
            assert agent.act(np.ones((2, 3))).shape == (2, 1)
    for name in arrays:
        with pytest.raises(ShaplineError):
            unpack_agent(record, arrays | {name: np.ones((2, 9))}, loaded.task)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"hello", "is not an agent"),
        (b"PK\3\4 and no more", "damaged or incomplete zip"),
        (b"PK\5\6" + bytes(18), "holds no agent"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
    ],
)
def test_files_that_are_no_agent(opened, home, content, message):
    if content is not None:
        (home / "agent.zip").write_bytes(content)
    with pytest.raises(ShaplineError, match=message):
        opened(home / "agent.zip")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "No agent"),
        (".", "holds no agent"),
        ("example:none", "ppo-CartPole-v1"),
        ("missing.py:act", "does not exist"),
        ("x" * 5000, "Cannot read|does not exist"),
        ("a\0b", "does not exist"),
    ],
    ids=lambda value: value[:12].replace("\0", ""),
)
def test_sources_that_are_no_agent(opened, source, message):
    with pytest.raises(ShaplineError, match=message):
        opened(source)


def test_size_limits(opened, agent_file, home, monkeypatch):
    with (home / "huge.zip").open("wb") as file:
        file.truncate(limits.MAX_AGENT_BYTES + limits.MEGABYTE)  # Sparse: it takes no space.
    with pytest.raises(ShaplineError, match=r"513\.0 MB, over the limit of 512 MB"):
        opened(home / "huge.zip")
    with zipfile.ZipFile(agent_file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(3 * limits.MEGABYTE))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2 * limits.MEGABYTE)
    with pytest.raises(ShaplineError, match=r"unpacked, is 3\.0 MB"):
        opened(agent_file)
