"""One operator of the file, as the rule that reads it sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...backends.tflite_schema import ACTIVATIONS
from ...checks import Array
from ...targets.model_rules import Feature
from ..graph import Arithmetic, Movement, TensorInfo, Unsupported
from .records import TensorRecord

_ACTIVATION_NAMES = {number: name for name, number in ACTIVATIONS.items()}


@dataclass(frozen=True)
class Node:
    inputs: Sequence[TensorRecord | None]  # with the shapes and constants that earlier layers have settled
    outputs: Sequence[TensorInfo]
    options: Mapping[str, Array]

    @property
    def output(self) -> TensorInfo:
        return self.outputs[0]

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def record(self, position: int) -> TensorRecord:
        if position >= len(self.inputs) or (record := self.inputs[position]) is None:
            raise Unsupported(f"no input {position}")
        return record

    def input(self, position: int = 0, rank: int | None = None) -> TensorInfo:
        info = self.record(position).info
        if rank is not None and len(info.shape) != rank:
            raise Unsupported(f"an input of shape {info.shape}, where it takes {rank} axes")
        return info

    def all_inputs(self) -> list[TensorInfo]:
        return [self.input(position) for position in range(len(self.inputs))]

    def constant(self, position: int, what: str) -> Array:
        if (value := self.record(position).value) is None:
            raise Unsupported(f"{what} computed at run time")
        return value

    def integers(self, position: int, what: str, count: int | None = None) -> list[int]:
        value = self.constant(position, what)
        if value.dtype not in (np.int32, np.int64):
            raise Unsupported(f"{what} of type {value.dtype}")
        if count is not None and value.size != count:
            raise Unsupported(f"{what} of {value.size} values, where it takes {count}")
        return list(value.ravel().tolist())

    def option(self, name: str) -> int:
        """Without a table of options, the runtimes take every field to be 0."""
        return int(self.options.get(name, 0))

    def real_option(self, name: str) -> float:
        return float(self.options.get(name, 0))

    def list_option(self, name: str) -> list[int]:
        return list(self.options[name].tolist()) if name in self.options else []

    @property
    def activation(self) -> str | None:
        number = self.option("FusedActivationFunction")
        if number not in _ACTIVATION_NAMES:
            raise Unsupported("a fused activation that is not a clamp")
        return _ACTIVATION_NAMES[number]


def axis_of(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise Unsupported(f"axis {axis} of {rank} axes")
    return axis % rank


class Reading(NamedTuple):
    """What a node does, and the tensors that it does it to."""

    work: Arithmetic | Movement
    inputs: Sequence[TensorInfo]
    features: Sequence[Feature] = ()


class Rule(NamedTuple):
    """How to read one of the file's operators."""

    read: Callable[[Node], Reading]
    most_inputs: int | None = 1
