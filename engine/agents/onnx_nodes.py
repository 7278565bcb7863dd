"""What an ONNX graph's nodes say of an output: whether it is drawn at random, and its range."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import ShaplineError
from .wrapping import quoted

_RANDOM = (
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)
# Their output holds the numbers of their first input.
_RESHAPING = ("Cast", "Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# Their output depends on no number of their input.
_SHAPE_ONLY = ("Shape", "Size")


class Nodes:
    """A parsed model, which `use_modes` changes in place."""

    def __init__(self, model: Any, name: str) -> None:
        self.model, self._name = model, name

    @cached_property
    def _makers(self) -> dict[str, Any]:
        return {output: node for node in self.model.graph.node for output in node.output}

    @property
    def is_sb3_actor(self) -> bool:
        """Whether its weights are named as those of SB3's SAC, TQC, TD3 or DDPG."""
        names = [f".{tensor.name}" for tensor in self.model.graph.initializer]
        return any(".latent_pi." in name or ".mu.0." in name for name in names)

    def reads_inputs(self, output: str) -> bool:
        """Whether it is more than a constant, such as ML-Agents' version_number."""
        graph = self.model.graph
        inputs = {port.name for port in graph.input} - {t.name for t in graph.initializer}
        return output in inputs or any(
            inputs.intersection(node.input) for node in self._behind(output)
        )

    def use_modes(self, output: str) -> list[str]:
        """Put its mode in the place of each draw that the output depends on, and name those."""
        draws = [node for node in self._behind(output) if self._is_random(node)]
        names = [f"{quoted(node.name or node.output[0])} ({node.op_type})" for node in draws]
        for node, name in zip(draws, names, strict=True):
            if not _to_mode(node):
                raise ShaplineError(
                    f"{self._name} draws {quoted(output)} at random, in the node {name}, and no "
                    "rule can copy that. Export it again with no sampling, or choose a "
                    "deterministic output with --onnx-output."
                )
        return names

    def is_within_one(self, output: str) -> bool:
        """Whether the output can only be in [−1, 1]: a tanh, or a clip to that range."""
        node, divisor = self._source(output), 1.0
        if node is not None and node.op_type == "Div":  # ML-Agents clips to ±3, and divides by 3.
            node, divisor = self._source(node.input[0]), self._constant(node.input[-1])
        if node is None or node.op_type != "Clip":
            return node is not None and node.op_type == "Tanh" and divisor == 1
        limits = [self._constant(name) for name in node.input[1:]]
        limits = limits or [_attribute(node, end, "f", 0.0) for end in ("min", "max")]
        return limits == [-divisor, divisor]

    def _source(self, value: str) -> Any:
        """The node that computes a value's numbers."""
        node = self._makers.get(value)
        for _ in self.model.graph.node:  # No more, in case a damaged graph has a cycle.
            if node is None or node.op_type not in _RESHAPING:
                break
            node = self._makers.get(node.input[0])
        return node

    def _constant(self, value: str) -> float:
        """NaN unless the value is one constant number."""
        from onnx.numpy_helper import to_array

        node = self._source(value)
        tensors = [tensor for tensor in self.model.graph.initializer if tensor.name == value]
        if node is not None and node.op_type == "Constant":
            tensors = [each.t for each in node.attribute if each.name == "value"]
        is_scalar = len(tensors) == 1 and np.prod(tensors[0].dims) == 1
        return float(to_array(tensors[0]).item()) if is_scalar else np.nan

    def _is_random(self, node: Any) -> bool:
        if node.op_type == "Dropout":
            return len(node.input) > 2 and self._constant(node.input[2]) == 1
        return node.op_type in _RANDOM

    def _behind(self, output: str) -> Iterator[Any]:
        """The nodes whose numbers reach a value, with those of their branches and functions."""
        functions = {(each.domain, each.name): each for each in self.model.functions}
        seen, wanted = {output}, [output]
        while wanted:
            maker = self._makers.get(wanted.pop())
            inner = [maker] if maker is not None and maker.op_type not in _SHAPE_ONLY else []
            while inner:
                yield (node := inner.pop())
                inner += [each for attribute in node.attribute for each in attribute.g.node]
                if function := functions.pop((node.domain, node.op_type), None):
                    inner += function.node
                wanted += (fresh := [name for name in node.input if name not in seen])
                seen.update(fresh)


def _attribute(node: Any, name: str, kind: str, default: Any) -> Any:
    return next((getattr(each, kind) for each in node.attribute if each.name == name), default)


def _to_mode(node: Any) -> bool:
    """A uniform draw has no mode: what stands for it depends on how the graph uses it."""
    from onnx import TensorProto, helper

    match node.op_type:
        case "Dropout":
            del node.input[2:]
        case "RandomNormal" | "RandomNormalLike":
            mean = _attribute(node, "mean", "f", 0.0)
            kept = [each for each in node.attribute if each.name not in ("mean", "scale")]
            # A uniform draw between equal ends is that number, in the same shape and type.
            ends = [helper.make_attribute(end, mean) for end in ("low", "high")]
            node.op_type = node.op_type.replace("Normal", "Uniform")
            _set_attributes(node, kept + ends)
        case "Multinomial" if _attribute(node, "sample_size", "i", 1) == 1:
            if _attribute(node, "dtype", "i", TensorProto.INT32) != TensorProto.INT64:
                return False
            node.op_type = "ArgMax"
            _set_attributes(node, [helper.make_attribute("axis", 1)])
        case "Bernoulli" if not _attribute(node, "dtype", "i", 0):
            node.op_type = "Round"
            _set_attributes(node, [])
        case _:
            return False
    return True


def _set_attributes(node: Any, attributes: list[Any]) -> None:
    copies = [type(each).FromString(each.SerializeToString()) for each in attributes]
    del node.attribute[:]
    node.attribute.extend(copies)
