"""A model as a list of operator calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import checks, dispatch
from ..checks import Dtype
from ..errors import BadTypeError, bad_type, bad_value
from ..formats import QTensor, Quant
from ..geometry import Shape
from ..oracle.calls import OPERATORS, Call


class TensorInfo(NamedTuple):
    number: int
    name: str
    shape: Shape
    dtype: Dtype
    quant: Quant | None

    def holding(self, data: Any) -> Any:
        array = np.asarray(data).reshape(self.shape)
        return array if self.quant is None else QTensor(array, self.quant)

    def checked(self, name: str, value: Any) -> Any:
        """A user's array as this tensor. NumPy's default int64 and float64 convert; other types must be right."""
        if isinstance(value, QTensor) and value.quant != self.quant:
            raise bad_value(f"{name}.quant", value.quant, f"the model's, {self.quant}")
        array = checks.numbers(name, value.data if isinstance(value, QTensor) else value)
        if array.shape != self.shape:
            raise bad_value(f"{name}.shape", array.shape, f"the model's, {self.shape}")
        is_default = array.itemsize == 8 and (array.dtype.kind == "f") == (self.dtype.kind == "f")
        if array.dtype.newbyteorder("=") != self.dtype and not is_default:
            quantized = f", quantized as {self.quant}" if self.quant else ""
            raise bad_type(f"{name}.dtype", array.dtype.name, f"{self.dtype}{quantized}")
        with np.errstate(over="ignore"):
            return self.holding(
                (array if self.quant is None else checks.integers(name, array, self.dtype)).astype(self.dtype)
            )


@dataclass(frozen=True)
class Layer:
    index: int
    kind: str  # as the file names it
    operator: str
    inputs: tuple[int, ...]  # tensor numbers
    output: TensorInfo
    arguments: Callable[..., dict[str, Any]]  # from the inputs' values

    def call(self, tensors: Mapping[int, Any], target: str) -> Call:
        return Call(self.operator, **self.arguments(*[tensors[number] for number in self.inputs]), target=target)

    def run(self, tensors: Mapping[int, Any], target: str) -> Any:
        result = OPERATORS[self.operator](**self.arguments(*[tensors[number] for number in self.inputs]), target=target)
        return result if result.shape == self.output.shape else self.output.holding(result)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    inputs: list[TensorInfo]
    layers: list[Layer]
    outputs: list[int]  # the layers whose outputs are the model's
    constants: dict[int, Any]

    def tensors_for(self, inputs: tuple[Any, ...]) -> dict[int, Any]:
        """What is known before any layer has run."""
        if len(inputs) != len(self.inputs):
            raise BadTypeError(f"{len(inputs)} inputs were given, but the model takes {len(self.inputs)}")
        names = ["x"] if len(inputs) == 1 else [f"input {i}" for i in range(len(inputs))]
        given = zip(self.inputs, names, inputs, strict=True)
        return self.constants | {info.number: info.checked(name, value) for info, name, value in given}

    def _run(self, inputs: tuple[Any, ...], target: str) -> dict[int, Any]:
        tensors, target = self.tensors_for(inputs), dispatch.checked_target(target)
        for layer in self.layers:
            tensors[layer.output.number] = layer.run(tensors, target)
        return tensors

    def run(self, *inputs: Any, target: str = "neon") -> list[Any]:
        """Every layer's output, in the file's order."""
        tensors = self._run(inputs, target)
        return [tensors[layer.output.number] for layer in self.layers]

    def calls(self, *inputs: Any, target: str = "neon") -> list[Call]:
        """Each layer as a call on its real input, for `diagnose`, `explain` and `write_case`."""
        tensors = self._run(inputs, target)
        return [layer.call(tensors, target) for layer in self.layers]

    def __repr__(self) -> str:
        return f"<Model of {len(self.layers)} layers, taking {', '.join(f'{i.dtype} {i.shape}' for i in self.inputs)}>"
