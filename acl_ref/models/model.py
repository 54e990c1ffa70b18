"""A model as its users see it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..errors import BadFileError, BadTypeError, bad_value
from ..formats import Tensor
from ..targets import checked_target
from . import groups
from .graph import Layer, TensorInfo, Unknown
from .inference import as_on_target
from .planned_layer import ArithmeticLayer
from .program import Program, Stacks

LayerOutput = Tensor | tuple[Tensor, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Layers in the order in which they run. It is planned once for each target, on first use."""

    name: str  # of the file
    content: bytes  # of the file, for a runtime to run
    inputs: list[TensorInfo]
    layers: list[Layer]
    outputs: list[TensorInfo]
    constants: Mapping[int, Array]  # by tensor number
    _programs: dict[str, Program] = field(default_factory=dict, init=False)

    @property
    def unsupported(self) -> list[Layer]:
        """The layers that no target can run."""
        return [layer for layer in self.layers if isinstance(layer.work, Unknown)]

    def run(self, *inputs: object, target: str = "neon") -> list[LayerOutput]:
        """Every layer's output, in the file's order; a tuple where a layer has several."""
        known = self.computed(self.whole_program(target), inputs)
        return [_layer_output(layer, known) for layer in self.layers]

    def run_partly(
        self, *inputs: object, target: str = "neon", given: Mapping[int, object] | None = None
    ) -> list[LayerOutput | None]:
        """Like `run`, with None for each layer that cannot run or that needs one that cannot.

        `given` has outputs, by layer index, to go on from in place of those layers' own.
        """
        known = self.computed(self.program(target), inputs, self.by_layer("given", given or {}))
        return [
            _layer_output(layer, known) if layer.outputs and layer.output.number in known else None
            for layer in self.layers
        ]

    def predict(self, *inputs: object, target: str = "neon") -> list[Tensor]:
        """The model's outputs for n inputs, each the same as `run` gives.

        Inputs and outputs have n in place of a first axis of length 1, or else in front of their shape.
        """
        program, stacks = self.whole_program(target), self.stacks(inputs)
        count = len(stacks[0])
        results = [np.empty((count, *info.shape), info.dtype) for info in self.outputs]

        def run_group(group: slice) -> None:
            known = program.constants | self.group_of(stacks, group)
            for _ in program.advance(known):
                pass
            for info, result in zip(self.outputs, results, strict=True):
                result[group] = known[info.number]

        groups.for_each(run_group, count, program.largest_tensor)
        batches = [info.batch(count) for info in self.outputs]
        return [batch.holding(result.reshape(batch.shape)) for batch, result in zip(batches, results, strict=True)]

    def calls(self, *inputs: object, target: str = "neon") -> list[Call | None]:
        """Each layer as a call on its real input, for `diagnose`, `explain` and `write_case`.

        None for a layer that only moves data, and for one that `run_partly` does not reach.
        """
        program = self.program(target)
        known = self.computed(program, inputs)
        return [call_of(layer, program, known) for layer in self.layers]

    def is_read(self, info: TensorInfo) -> bool:
        """Whether a supported layer takes the tensor as an input."""
        supported = (layer for layer in self.layers if not isinstance(layer.work, Unknown))
        return any(info.number == read.number for layer in supported for read in layer.inputs)

    def program(self, target: str) -> Program:
        target = checked_target(target)
        if target not in self._programs:
            layers = [as_on_target(layer, target) for layer in self.layers]
            self._programs[target] = Program(layers, self.outputs, self.constants, target)
        return self._programs[target]

    def whole_program(self, target: str) -> Program:
        """The program, if it has every layer."""
        program = self.program(target)
        if program.refusals:
            raise BadFileError(f"{self.name}: the model has unsupported operators:\n{refusal_lines(program.refusals)}")
        return program

    def checked_inputs(self, inputs: Sequence[object]) -> list[Array]:
        given = zip(self.inputs, self._input_names(inputs, "x"), inputs, strict=True)
        return [info.checked(name, value) for info, name, value in given]

    def known_at_start(self, program: Program, inputs: Sequence[object]) -> Stacks:
        given = zip(self.inputs, self.checked_inputs(inputs), strict=True)
        return program.constants | {info.number: value[np.newaxis] for info, value in given}

    def by_layer(self, name: str, outputs: Sequence[object] | Mapping[int, object]) -> dict[int, Sequence[object]]:
        """A user's layer outputs, with one item for each of a layer's outputs. None stands for a layer left out."""
        found: dict[int, Sequence[object]] = {}
        for key, value in outputs.items() if isinstance(outputs, Mapping) else enumerate(outputs):
            index = checks.integer(f"a layer index in {name}", key, 0, len(self.layers) - 1)
            count = len(self.layers[index].outputs)
            # A list for a layer's only output is that tensor's values.
            if isinstance(value, list | tuple) and len(value) == count and (count != 1 or isinstance(value, tuple)):
                found[index] = value
            elif value is not None and count == 1:
                found[index] = [value]
            elif value is not None:
                raise bad_value(f"{name}[{index}]", value, f"a tuple of the layer's {count} outputs")
        return found

    def computed(
        self, program: Program, inputs: Sequence[object], given: Mapping[int, Sequence[object]] | None = None
    ) -> Stacks:
        """Every tensor that can be computed from one input."""
        known = self.known_at_start(program, inputs)
        for layer in self.layers:
            if given and layer.index in given:
                for info, value in zip(layer.outputs, given[layer.index], strict=True):
                    known[info.number] = info.checked(f"given[{layer.index}]", value)[np.newaxis]
            elif program.can_run(layer, known):
                program.run_layer(layer, known)
        return known

    def stacks(self, inputs: Sequence[object]) -> list[Array]:
        """The arguments of `predict`, checked but not read."""
        names = self._input_names(inputs, "xs")
        stacks = [info.stack(name, value) for info, name, value in zip(self.inputs, names, inputs, strict=True)]
        if len(counts := {len(stack) for stack in stacks}) != 1:
            raise BadTypeError(f"the stacks of inputs have lengths {sorted(counts)}, but must have one length")
        return stacks

    def group_of(self, stacks: Sequence[Array], group: slice) -> Stacks:
        given = zip(self.inputs, self._input_names(stacks, "xs"), stacks, strict=True)
        return {info.number: info.converted(name, stack[group]) for info, name, stack in given}

    def _input_names(self, inputs: Sequence[object], only_name: str) -> list[str]:
        if len(inputs) != len(self.inputs):
            raise BadTypeError(f"{len(inputs)} inputs were given, but the model takes {len(self.inputs)}")
        return [only_name] if len(inputs) == 1 else [f"input {position}" for position in range(len(inputs))]

    def __repr__(self) -> str:
        return f"<Model of {len(self.layers)} layers, taking {', '.join(f'{i.dtype} {i.shape}' for i in self.inputs)}>"


def call_of(layer: Layer, program: Program, known: Stacks) -> Call | None:
    step = program.steps.get(layer.index)
    if not (isinstance(step, ArithmeticLayer) and program.can_run(layer, known)):
        return None
    return step.call([known[info.number][0, ...] for info in layer.inputs])


def _layer_output(layer: Layer, known: Stacks) -> LayerOutput:
    # What was only moved may be a view of another layer's output, and a user may well edit one of the two.
    arrays = [known[info.number][0, ...] for info in layer.outputs]
    arrays = arrays if layer.operator else [array.copy() for array in arrays]
    values = [info.holding(array) for info, array in zip(layer.outputs, arrays, strict=True)]
    return values[0] if len(values) == 1 else tuple(values)


def refusal_lines(refusals: Mapping[int, str]) -> str:
    """A line for each reason, with the layers that it holds for."""
    layers = defaultdict(list)
    for index, reason in refusals.items():
        layers[reason].append(index)
    return "\n".join(f"  {reason}: layer {', '.join(map(str, indices))}" for reason, indices in layers.items())
