"""A model planned for one target."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from ..call import Call
from ..checks import Array
from ..errors import AclRefError
from . import memory
from .graph import Arithmetic, Layer, Movement, Stack, TensorInfo, Unknown
from .planned_layer import ArithmeticLayer, MovementLayer

PlannedLayer = ArithmeticLayer | MovementLayer
Stacks = dict[int, Stack]  # by tensor number. A constant is a stack of one, whatever the number of inputs.


class Program:
    def __init__(
        self, layers: Sequence[Layer], outputs: Sequence[TensorInfo], constants: Mapping[int, Array], target: str
    ) -> None:
        self.layers, self.outputs = layers, outputs
        self.constants: Stacks = {number: value[np.newaxis] for number, value in constants.items()}
        self.steps: dict[int, PlannedLayer] = {}  # by layer index
        self.refusals: dict[int, str] = {}  # why each other layer has none
        for layer in layers:
            match layer.work:
                case Movement() as work:
                    self.steps[layer.index] = MovementLayer(work)
                case Arithmetic() as work:
                    try:
                        self.steps[layer.index] = ArithmeticLayer(layer, work, target)
                    except AclRefError as error:
                        self.refusals[layer.index] = f"{layer.kind} on {target}, where {error}"
                case Unknown(reason):
                    self.refusals[layer.index] = f"{layer.kind} with {reason}" if reason else layer.kind

    def can_run(self, layer: Layer, known: Stacks) -> bool:
        return layer.index in self.steps and all(info.number in known for info in layer.inputs)

    def call_of(self, layer: Layer, known: Stacks) -> Call | None:
        """The layer as a call on the first of its known inputs. None if it calls no operator, or cannot run."""
        planned = self.steps.get(layer.index)
        if not (isinstance(planned, ArithmeticLayer) and self.can_run(layer, known)):
            return None
        return planned.call([known[info.number][0, ...] for info in layer.inputs])

    def run_layer(self, layer: Layer, known: Stacks) -> None:
        """Add the layer's outputs to what is `known`."""
        results = self.steps[layer.index].run([known[info.number] for info in layer.inputs])
        for info, result in zip(layer.results, results, strict=True):
            known[info.number] = result

    @cached_property
    def _schedule(self) -> list[tuple[Layer, list[int]]]:
        """The layers that the model's outputs need, each with the tensors that no later one reads."""
        needed = {info.number for info in self.outputs} | self.constants.keys()
        schedule = []
        for layer in reversed(self.layers):
            written = set(_numbers(layer.results))
            if written & needed - self.constants.keys():
                schedule.append((layer, sorted({*_numbers(layer.inputs), *written} - needed)))
                needed.update(_numbers(layer.inputs))
        return schedule[::-1]

    @cached_property
    def largest_tensor(self) -> int:
        """In elements, for one input."""
        return max((info.size for layer, _ in self._schedule for info in (*layer.inputs, *layer.outputs)), default=1)

    def advance(self, known: Stacks) -> Iterator[Layer]:
        """Run towards the outputs, pausing after each layer. A tensor is dropped as soon as it has served."""
        for layer, finished in self._schedule:
            self.run_layer(layer, known)
            yield layer
            for number in finished:
                del known[number]

    def run(self, known: Stacks) -> Stacks:
        """The program's outputs, from the stacks of its inputs. Constants need not be among `known`."""
        known = self.constants | known
        for _ in self.advance(known):
            pass
        return {info.number: known[info.number] for info in self.outputs}

    @cached_property
    def _bytes_at_peak(self) -> int:
        """The most that one input's tensors take at once, if each is dropped as soon as it has served."""
        held: dict[int, int] = {}
        peak = 0
        for layer, finished in self._schedule:
            held |= {info.number: _bytes(info) for info in (*layer.inputs, *layer.outputs)}
            peak = max(peak, sum(held.values()))
            for number in finished:
                del held[number]
        return peak

    @cached_property
    def _bytes_of_every_layer(self) -> int:
        return sum(_bytes(info) for layer in self.layers if layer.index in self.steps for info in layer.outputs)

    def require_room_for_every_layer(self, copies: int = 1) -> None:
        """Raise a BadValueError unless memory can hold `copies` of every layer's output for one input."""
        memory.require_room(copies * self._bytes_of_every_layer)

    def require_room_for_outputs(self, count: int, copies: int = 1) -> None:
        """Raise a BadValueError unless memory can hold a run, and the outputs of `count` inputs, `copies` times."""
        memory.require_room(copies * self._bytes_at_peak, copies * count * sum(map(_bytes, self.outputs)))


def _bytes(info: TensorInfo) -> int:
    return info.size * info.dtype.itemsize


def _numbers(tensors: Iterable[TensorInfo]) -> list[int]:
    return [info.number for info in tensors]
