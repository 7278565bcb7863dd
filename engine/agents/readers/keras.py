"""Keras's .keras and .h5 files, of Keras 2 and 3, from the configuration that they store."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShaplineError
from ...core.limits import MAX_AGENT_BYTES, MAX_SIDE_FILE_BYTES, check_widths
from ...core.workers import WorkerPool
from ..blocks import Unaccounted, Unsuited
from ..drafts import Draft, Drafts, with_ending_apart
from ..entries import unzip
from ..hdf5 import SIGNATURE, Contents, read_hdf5, require_extra
from ..heads import as_binary
from ..keras_flows import SOFTMAX, Flow, concatenated
from ..keras_graph import MODELS, Tracer
from ..keras_layers import Unsupported, is_built_in
from ..layouts import drafts_of
from ..pickles import reading
from ..steps import Activation, Linear
from ..wrapping import cannot_open, quoted
from .reader import Reader, Source

_WEIGHTS = "model.weights.h5"
_OTHER = re.compile(r"^(state_?)?value|critic|baseline|std|sigma|var(iance)?$", re.IGNORECASE)
_ACT = ["def act(states):", "    return model(states.astype('float32'))  # Or its actor's output."]
_LOAD_MODEL = [
    "import keras",
    "# This runs the file's code, so trust it first. Add custom_objects if it needs them.",
    "model = keras.saving.load_model(PATH, compile=False, safe_mode=False)",
]
_LOAD_WEIGHTS = ["model = ...  # Build it as for training.", "model.load_weights(PATH)"]


def read(source: Source) -> Drafts:
    entry = source.entry
    with reading(entry.name), np.errstate(all="ignore"):
        model, version, contents = _parts(source)
        if model is None or model["class_name"] not in MODELS or not is_built_in(model):
            drafts = _from_weights(contents, source)
        else:
            tracer = Tracer(contents, entry.name, keras_2=not version.startswith("3"))
            try:
                drafts = _from_outputs(tracer.outputs(model), source)
            except Unsupported as error:
                holds = f"holds a Keras model with {error}"
                raise cannot_open(entry, holds, _LOAD_MODEL + _ACT) from None
            drafts = replace(drafts, warnings=drafts.warnings + _order_warning(tracer.inputs))
    return drafts


def _parts(source: Source) -> tuple[Any, str, Contents]:
    """The configuration if there is one, Keras's version, and the weights."""
    content, name = source.content(), source.entry.name
    members = unzip(content, name).children if content.startswith(b"PK") else {}
    if _WEIGHTS in members:
        content = members[_WEIGHTS].read(MAX_AGENT_BYTES)
    if not content.startswith(SIGNATURE):
        raise ShaplineError(f"{name} is damaged, or is not a Keras file. Save it with model.save.")
    require_extra()
    with WorkerPool(1) as spare:
        contents = (source.pool if source.pool.size else spare).call(read_hdf5, content, name)
    if members:
        model, about = (
            json.loads(members[member].read(MAX_SIDE_FILE_BYTES))
            for member in ("config.json", "metadata.json")
        )
        return model, about["keras_version"], contents
    top = contents.attributes[""]
    model = json.loads(top["model_config"][0]) if "model_config" in top else None
    return model, top.get("keras_version", ["2"])[0], contents


def _from_outputs(outputs: dict[str, Flow], source: Source) -> Drafts:
    actors = _actors(outputs)
    for flow in actors.values():
        if flow.problem or not any(isinstance(step, Linear) for step in flow.steps):
            raise Unsupported(flow.problem or "no Dense layer")
        check_widths(source.entry.name, flow.n_inputs, flow.width)
    notes: tuple[str, ...] = ()
    if len(actors) < len(outputs):
        others = ", ".join(quoted(name) for name in outputs if name not in actors)
        notes = (f"The model's other outputs are taken for a value or a spread: {others}.",)
    guesses = tuple(dict.fromkeys(guess for flow in actors.values() for guess in flow.guesses))
    if len(actors) > 1 and all(flow.steps[-1] in SOFTMAX for flow in actors.values()):
        heads = [replace(flow, steps=flow.steps[:-1]) for flow in actors.values()]
        actors = {"softmax heads": concatenated(heads).then(SOFTMAX[:1])}  # One for each choice.
    alone = len(outputs) == 1
    networks = tuple(d for name, flow in actors.items() for d in _drafts(name, flow, alone))
    return Drafts(source.entry.stem, "Keras", networks, notes, guesses)


def _actors(outputs: dict[str, Flow]) -> dict[str, Flow]:
    """The outputs that may be the action, and not a critic's value or a Gaussian's spread."""

    def without(others: list[str]) -> dict[str, Flow]:
        return {name: flow for name, flow in outputs.items() if name not in others} or outputs

    outputs = without([n for n, flow in outputs.items() if _OTHER.search(n) or _is_spread(flow)])
    return without([name for name, flow in outputs.items() if _is_bare_number(flow)])


def _is_spread(flow: Flow) -> bool:
    return Activation("Softplus") in flow.steps[-2:] or flow.problem.endswith("exponential")


def _is_bare_number(flow: Flow) -> bool:
    """Whether it is as a critic's. It may be an action too, where no other output is."""
    return flow.width == 1 and not flow.problem and isinstance(flow.steps[-1], Linear)


def _drafts(name: str, flow: Flow, alone: bool) -> Iterator[Draft]:
    """Beside its spread, a Gaussian's mean may be squashed outside the model, as in SAC."""
    *body, last = flow.steps
    draft = Draft(name, flow.steps, outputs="choice" if flow.shifted else None)
    if alone or not isinstance(last, Linear):
        draft = with_ending_apart(replace(draft, squashes=("clip",), is_whole=True))
    yield replace(draft, squashes=("tanh",)) if flow.stretched else draft
    if last == Activation("Sigmoid") and flow.width == 1:
        yield from as_binary(Draft(name, tuple(body)))


def _order_warning(inputs: dict[str, int]) -> tuple[str, ...]:
    listed = ", ".join(f"{quoted(name)} ({width})" for name, width in inputs.items())
    warning = f"The model's inputs are filled from the flattened observation, in order: {listed}."
    return (warning,) * (len(inputs) > 1)


def _from_weights(contents: Contents, source: Source) -> Drafts:
    """For a file of weights, or a model whose own class does not store how its layers join."""
    tensors: dict[str, Array] = {}
    try:
        for name, (kernel, *bias) in _by_layer(contents).items():
            if kernel.ndim != 2 or [each.shape for each in bias] not in ([], [kernel.shape[1:]]):
                raise Unaccounted(
                    f"holds Keras weights with no configuration, and {quoted(name)} is not Dense"
                )
            tensors[f"{name}.weight"] = kernel.T
            tensors |= {f"{name}.bias": each for each in bias}
        if not tensors:
            raise Unaccounted("is an HDF5 file with no Keras weights in it")
        return Drafts(source.entry.stem, "Keras", drafts_of(tensors))
    except (Unaccounted, Unsuited) as error:
        raise cannot_open(source.entry, str(error), _LOAD_WEIGHTS + _ACT) from None


def _by_layer(contents: Contents) -> dict[str, list[Array]]:
    """In the model's order for an .h5 file, and for Keras 3's layout in the order of the names."""
    arrays, attributes = contents
    root = "model_weights/" if "model_weights" in attributes else ""
    layers: dict[str, list[Array]] = {}
    for group in attributes[root.rstrip("/")].get("layer_names", []):
        for name in attributes[root + group].get("weight_names", []):
            inner = name.split("/")[-2:-1]
            layer = ".".join(dict.fromkeys([group, *inner]))
            layers.setdefault(layer, []).append(arrays[f"{root}{group}/{name}"])
    for path in sorted(arrays, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), path)):
        group, is_variable, _ = path.rpartition("/vars/")
        if is_variable and not re.search("metric|seed_generator|optimizer", group):
            layer = re.sub(r"(layers|_layer_checkpoint_dependencies)/", "", group).replace("/", ".")
            layers.setdefault(layer, []).append(arrays[path])
    return layers


def _recognises(content: bytes) -> bool:
    """A zip's list of members is at its end."""
    is_archive = content.startswith(b"PK") and content[30:43] == b"metadata.json"
    return content.startswith(SIGNATURE) or (is_archive and _WEIGHTS.encode() in content[-4096:])


READER = Reader("Keras", (".keras", ".h5", ".hdf5"), read, recognises=_recognises)
