"""Bad files, under every suffix of every reader: a clear error, and nothing is run."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from shapline.engine.agents import locating
from shapline.engine.agents.examples import find_example
from shapline.engine.agents.readers import READERS, reader
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.workers import WorkerPool
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.question import Undecided
from shapline.engine.opening.request import Request

SUFFIXES = [(each.name, suffix) for each in READERS.values() for suffix in each.suffixes]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def written(save, *arguments):
    stream = io.BytesIO()
    save(stream, *arguments)
    return stream.getvalue()


def torch_file(value, **options):
    return written(lambda stream: torch.save(value, stream, **options))


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def safetensors(shape, content):
    tensor = {"dtype": "F32", "shape": shape, "data_offsets": [0, len(content)]}
    header = json.dumps({"weight": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + content


def onnx_file():
    helper = pytest.importorskip("onnx.helper")
    x, y = (helper.make_tensor_value_info(name, 1, [None, 4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
    return helper.make_model(graph, ir_version=8).SerializeToString()


def keras_file():
    h5py = pytest.importorskip("h5py")
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file["layers/dense/vars/0"] = np.ones((4, 2), np.float32)
    return stream.getvalue()


# A new reader needs an entry: a file of its format, which is then cut off.
SAMPLES = {
    "Stable-Baselines3": lambda: [find_example("ppo-CartPole-v1").path.read_bytes()],
    "PyTorch": lambda: [
        torch_file(torch.nn.Linear(40, 20).state_dict(), _use_new_zipfile_serialization=is_zip)
        for is_zip in (True, False)
    ],
    "safetensors": lambda: [safetensors([20, 40], bytes(3200))],
    "ONNX": lambda: [onnx_file()],
    "Keras": lambda: [keras_file()],
    "Q-table": lambda: [written(save, np.ones((16, 4))) for save in (np.save, np.savez)],
}


@pytest.fixture
def refusal(tmp_path):
    def refused(suffix, content):
        (path := tmp_path / f"agent{suffix}").write_bytes(content)
        with pytest.raises(ShaplineError) as caught:
            open_policy(Request(str(path), wanted="agent"), WorkerPool(0))
        assert not isinstance(caught.value, Undecided)
        assert path.name in str(caught.value)
        return str(caught.value)

    return refused


@pytest.mark.parametrize(("name", "suffix"), SUFFIXES)
def test_bad_files(refusal, tmp_path, monkeypatch, name, suffix):
    assert "is empty" in refusal(suffix, b"")
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    assert "git lfs pull" in refusal(suffix, pointer)
    for sample in SAMPLES[name]():
        for size in (3, len(sample) // 2, len(sample) - 5):
            refusal(suffix, sample[:size])
    refusal(suffix, b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    refusal(suffix, zipped({"word/document.xml": "<w/>"}))

    call = Touch(tmp_path / "ran")
    refusal(suffix, pickle.dumps(call))
    refusal(suffix, torch_file({"weight": call}))
    refusal(suffix, torch_file(call, _use_new_zipfile_serialization=False))
    refusal(suffix, written(np.save, np.array([call], object)))
    assert not call.path.exists()

    for module in (reader, locating):
        monkeypatch.setattr(module, "MAX_AGENT_BYTES", 20)
    assert "over the limit" in refusal(suffix, SAMPLES[name]()[0])


def test_a_small_file_cannot_declare_huge_tensors(refusal):
    huge = torch.zeros(1).expand(10**5, 10**5)
    assert "10,000,000,000 weights" in refusal(".pt", torch_file({"weight": huge}))
    views = {f"{i}.weight": torch.zeros(1).expand(4000, 4000) for i in range(9)}
    assert "over the limit" in refusal(".pt", torch_file(views))
    assert "over the limit" in refusal(".safetensors", safetensors([10**5, 10**5], bytes(4)))


def test_a_checkpoint_that_repeats_itself_is_refused(refusal):
    nest = [torch.zeros(1)]
    for _ in range(28):
        nest = [nest, nest]
    assert "over the limit of 200,000" in refusal(".pt", torch_file(nest))
