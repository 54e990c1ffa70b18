"""A model as its users see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..choices import TargetName
from ..errors import BadFileError, BadTypeError, bad_value
from ..formats import Tensor
from ..targets import checked_target, target_named
from . import groups
from .degenerate_scales import degenerate_scales
from .frames import FrameRunner
from .graph import Layer, Recurrence, Stacks, TensorInfo, Unknown, Variable
from .inference import as_on_target
from .program import Program
from .recurrence import Part, PlannedRecurrence

LayerOutput: TypeAlias = Tensor | tuple[Tensor, ...]
# Runs a file on an installed runtime. It takes the file's bytes, the inputs of each of some consecutive frames, the
# runtime's name and the numbers of some tensors. It returns, for each frame, the values of those tensors.
RunInstalled: TypeAlias = Callable[[bytes, Sequence[Sequence[Array]], str, Sequence[int]], list[list[Array]]]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network that was read from a file. It is planned once for each target, on first use.

    Attributes:
        inputs: The tensors that the model takes, in order.
        layers: The layers, in the order in which they run.
        outputs: The tensors that the model gives, in order.
        state: The variables that a stream carries from one frame to the next. Most models have none.
        default_target: The target of a method that is given none.
    """

    name: str  # of the file
    content: bytes  # of the file, for a runtime to run
    inputs: list[TensorInfo]
    layers: list[Layer]
    outputs: list[TensorInfo]
    constants: Mapping[int, Array]  # by tensor number
    state: Sequence[Variable] = ()
    default_target: TargetName = "neon"
    run_installed: RunInstalled | None = None
    # An input may be the shape of a layer's output. These are the values that the layers were planned for, by tensor
    # number, and a function that plans the model for other values.
    shape_inputs: Mapping[int, Array] = field(default_factory=dict)
    with_shape_inputs: Callable[[Mapping[int, Array]], Model] | None = None
    # An ONNX runtime folds several nodes into one layer, unless a tensor between them is asked for. These are the names
    # of all the file's tensors, and a function that reads the file again with some of them as further outputs.
    file_tensors: Sequence[str] = ()
    with_outputs: Callable[[Sequence[str]], Model] | None = None
    _programs: dict[str, Program] = field(default_factory=dict, init=False)

    @property
    def unsupported(self) -> list[Layer]:
        """The layers that no target can run."""
        return [layer for layer in self.layers if isinstance(layer.work, Unknown)]

    @cached_property
    def broken_calibration(self) -> list[str]:
        """A sentence for each scale that no real data could have given. For a sound model the list is empty."""
        return degenerate_scales(self.inputs, self.layers)

    def run(self, *inputs: object, target: TargetName | None = None) -> list[LayerOutput]:
        """Run the model on one input, from its initial state.

        Args:
            *inputs: An array for each of the model's inputs, of its shape. A quantized one holds the stored integers.
            target: Whose arithmetic to use. None means the model's `default_target`.

        Returns:
            Every layer's output, in the file's order. A layer with several outputs, or none, has a tuple.

        Raises:
            BadFileError: The target cannot run some layer.
            BadValueError, BadTypeError: The inputs do not fit the model, or the target is unknown.
        """
        model = self.for_inputs(inputs, target)
        return model.layer_outputs(model.computed(model.whole_program(target), inputs))

    def run_partly(
        self, *inputs: object, target: TargetName | None = None, given: Mapping[int, object] | None = None
    ) -> list[LayerOutput | None]:
        """Run as many layers as the target can, on one input.

        Args:
            *inputs: As for `run`.
            target: As for `run`.
            given: Outputs, by layer index, to go on from in place of those layers' own.

        Returns:
            What `run` returns, with None for each layer that cannot run or that needs one that cannot.

        Raises:
            BadValueError, BadTypeError: The inputs or `given` do not fit the model, or the target is unknown.
        """
        model = self.for_inputs(inputs, target)
        program = model.program(target)
        known = model.computed(program, inputs, model.by_layer("given", given or {}))

        def was_reached(layer: Layer) -> bool:
            return layer.output.number in known if layer.outputs else program.can_run(layer, known)

        return [_layer_output(layer, known) if was_reached(layer) else None for layer in model.layers]

    def predict(self, *inputs: object, target: TargetName | None = None, stream: bool = False) -> list[Tensor]:
        """Compute the model's outputs for n inputs.

        Args:
            *inputs: A batch for each of the model's inputs. It has n in place of a first axis of length 1, or else in
                front of the input's shape.
            target: As for `run`.
            stream: If true, the inputs are consecutive frames, and the state carries on from each to the next.
                Otherwise each input starts from the initial state, and gives what `run` gives.

        Returns:
            A batch for each of the model's outputs, laid out as the inputs are.

        Raises:
            BadFileError: The target cannot run some layer.
            BadValueError, BadTypeError: The inputs do not fit the model, or the target is unknown.
        """
        is_stream, stacks = checks.flag("stream", stream), self.stacks(inputs)
        count = len(stacks[0])
        model = self.for_inputs([stack[0] for stack in stacks], target) if count else self
        if is_stream and model.state:
            return model.stream(target=target).predict(*inputs)
        program = model.whole_program(target)
        program.require_room_for_outputs(count)
        results = model.empty_outputs(count)

        def run_group(group: slice) -> None:
            known = program.run(model.group_of(stacks, group))
            for info, result in zip(model.outputs, results, strict=True):
                result[group] = known[info.number]

        groups.for_each(run_group, count, program.largest_tensor)
        return model.as_batches(results)

    def stream(self, *, target: TargetName | None = None) -> Stream:
        """Start a run over consecutive frames, in which the model's state carries on.

        Args:
            target: As for `run`.

        Returns:
            A new stream, in the initial state. Streams of one model are independent.

        Raises:
            BadFileError: The target cannot run some layer.
            BadValueError: The target is unknown.
        """
        return Stream(self, self.target_or_default(target))

    def calls(self, *inputs: object, target: TargetName | None = None) -> list[Call | None]:
        """Give each layer as a call on its real input, for `diagnose`, `explain` and `write_case`.

        Args:
            *inputs: As for `run`.
            target: As for `run`.

        Returns:
            An item for each layer. It is None if the layer is not one call of an operator, or if `run_partly` does
            not reach it.

        Raises:
            BadValueError, BadTypeError: The inputs do not fit the model, or the target is unknown.
        """
        model = self.for_inputs(inputs, target)
        program = model.program(target)
        known = model.computed(program, inputs)
        return [program.call_of(layer, known) for layer in model.layers]

    def parts(self, index: int, *inputs: object, target: TargetName | None = None) -> list[Part]:
        """Look inside a recurrent layer, such as an LSTM, while the model runs from its initial state.

        Args:
            index: The layer's index.
            *inputs: As for `run`.
            target: As for `run`.

        Returns:
            Each inner layer at each time step, with its `.name`, `.time_step`, `.call` and `.output`.

        Raises:
            BadFileError: The target cannot run some layer.
            BadValueError, BadTypeError: The layer is not recurrent, or the inputs do not fit the model.
        """
        return self.stream(target=target).parts(index, *inputs)

    # The rest is for the package's own use.

    def target_or_default(self, target: str | None) -> TargetName:
        """Check a user's choice of target, where None means the model's default."""
        return self.default_target if target is None else checked_target(target)

    def for_inputs(self, inputs: Sequence[object], target: str | None) -> Model:
        """Return the model as planned for these inputs. That is another model only if an input is a new shape."""
        if not (self.shape_inputs and self.with_shape_inputs):
            return self
        if target_named(self.target_or_default(target)).model_rules.ignores_run_time_shapes:
            return replace(self, shape_inputs={})
        given = {info.number: value for info, value in zip(self.inputs, self.checked_inputs(inputs), strict=True)}
        if all(np.array_equal(given[number], planned) for number, planned in self.shape_inputs.items()):
            return self
        return self.with_shape_inputs({number: given[number] for number in self.shape_inputs})

    def is_read(self, info: TensorInfo) -> bool:
        """Whether a supported layer takes the tensor as an input."""
        supported = (layer for layer in self.layers if not isinstance(layer.work, Unknown))
        return any(info.number == read.number for layer in supported for read in layer.inputs)

    def program(self, target: str | None) -> Program:
        """Plan the model for a target, or return the plan made earlier. It may lack layers that the target refuses."""
        name = self.target_or_default(target)
        if name not in self._programs:
            layers = [as_on_target(layer, name) for layer in self.layers]
            self._programs[name] = Program(layers, self.outputs, self.constants, name)
        return self._programs[name]

    def whole_program(self, target: str | None) -> Program:
        """Like `program`, but raise a BadFileError that lists the layers that the target refuses, if there are any."""
        program = self.program(target)
        if program.refusals:
            raise BadFileError(f"{self.name}: the model has unsupported operators:\n{refusal_lines(program.refusals)}")
        return program

    def initial_state(self) -> Stacks:
        """The variables' values before the first frame, by the number of the tensor that a frame reads them from."""
        return {variable.start.number: variable.initial[np.newaxis] for variable in self.state}

    def state_after(self, known: Stacks) -> Stacks:
        """The state that the next frame starts from, given a frame's tensors. It lacks what could not be computed."""
        computed = [variable for variable in self.state if variable.end.number in known]
        return {variable.start.number: known[variable.end.number] for variable in computed}

    def checked_inputs(self, inputs: Sequence[object]) -> list[Array]:
        """Check a user's arrays for one frame against the model's inputs, and return copies."""
        given = zip(self.inputs, self._input_names(inputs, "x"), inputs, strict=True)
        return [info.checked(name, value) for info, name, value in given]

    def known_at_start(self, program: Program, inputs: Sequence[object], state: Stacks | None = None) -> Stacks:
        """The tensors that a frame starts with: the constants, the inputs and the state, by default the initial one."""
        given = zip(self.inputs, self.checked_inputs(inputs), strict=True)
        stacks = self._with_planned_shapes({info.number: value[np.newaxis] for info, value in given})
        return program.constants | stacks | (self.initial_state() if state is None else state)

    def by_layer(self, name: str, outputs: Sequence[object] | Mapping[int, object]) -> dict[int, Sequence[object]]:
        """Sort a user's layer outputs by layer index, with one item for each of a layer's outputs.

        A layer whose value is None is left out, and so is one that has no outputs.
        """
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
        return {index: values for index, values in found.items() if values}

    def computed(
        self,
        program: Program,
        inputs: Sequence[object],
        given: Mapping[int, Sequence[object]] | None = None,
        state: Stacks | None = None,
    ) -> Stacks:
        """Compute every tensor that the program can, for one frame. `given` replaces some layers' outputs."""
        program.require_room_for_every_layer()
        known, given = self.known_at_start(program, inputs, state), given or {}
        if not (given or program.refusals):
            program.run_every_layer(known)
            return known
        for layer in self.layers:
            if (layer.index not in given or layer.state_outputs) and program.can_run(layer, known):
                program.run_layer(layer, known)
            for info, value in zip(layer.outputs, given.get(layer.index, ()), strict=False):
                known[info.number] = info.checked(f"given[{layer.index}]", value)[np.newaxis]
        return known

    def layer_outputs(self, known: Stacks) -> list[LayerOutput]:
        """Pick every layer's output from the tensors of one frame, as `run` returns them."""
        return [_layer_output(layer, known) for layer in self.layers]

    def stacks(self, inputs: Sequence[object]) -> list[Array]:
        """Check the shapes and types of the arguments of `predict`, and view them as stacks without reading them."""
        names = self._input_names(inputs, "xs")
        stacks = [info.stack(name, value) for info, name, value in zip(self.inputs, names, inputs, strict=True)]
        if len(counts := {len(stack) for stack in stacks}) != 1:
            raise BadTypeError(f"the stacks of inputs have lengths {sorted(counts)}, but must have one length")
        return stacks

    def group_of(self, stacks: Sequence[Array], group: slice) -> Stacks:
        """Read a group of inputs from their stacks, and add the initial state, which each of them starts from."""
        given = zip(self.inputs, self._input_names(stacks, "xs"), stacks, strict=True)
        inputs = {info.number: info.converted(name, stack[group]) for info, name, stack in given}
        return self._with_planned_shapes(inputs) | self.initial_state()

    def empty_outputs(self, count: int) -> list[Array]:
        """Allocate a stack of `count` values for each of the model's outputs."""
        return [np.empty((count, *info.shape), info.dtype) for info in self.outputs]

    def as_batches(self, stacks: Sequence[Array]) -> list[Tensor]:
        """Turn a stack for each of the model's outputs into what `predict` returns."""
        batches = [info.batch(len(stack)) for info, stack in zip(self.outputs, stacks, strict=True)]
        return [batch.holding(stack.reshape(batch.shape)) for batch, stack in zip(batches, stacks, strict=True)]

    def _with_planned_shapes(self, inputs: Stacks) -> Stacks:
        """Return the inputs, after checking that those that are shapes have the values that were planned for."""
        for number, planned in self.shape_inputs.items():
            for value in inputs[number][(inputs[number] != planned).any(axis=-1)]:
                allowed = f"{planned.tolist()}: all the inputs of one call must ask for the same shape"
                raise bad_value("the input that is a layer's output shape", value, allowed)
        return inputs

    def _input_names(self, inputs: Sequence[object], only_name: str) -> list[str]:
        """Check the number of a user's inputs, and return what an error should call each."""
        if len(inputs) != len(self.inputs):
            raise BadTypeError(f"{len(inputs)} inputs were given, but the model takes {len(self.inputs)}")
        return [only_name] if len(inputs) == 1 else [f"input {position}" for position in range(len(inputs))]

    def __repr__(self) -> str:
        return f"<Model of {len(self.layers)} layers, taking {', '.join(f'{i.dtype} {i.shape}' for i in self.inputs)}>"


class Stream:
    """A run of a model over consecutive frames, in which its state carries on. `Model.stream` makes one.

    A call that raises an error leaves the state as it was.
    """

    def __init__(self, model: Model, target: TargetName) -> None:
        self._model, self._target = model, target
        self._program = model.whole_program(target)
        self._state = model.initial_state()

    def reset(self) -> None:
        """Go back to the model's initial state."""
        self._state = self._model.initial_state()

    def run(self, *inputs: object) -> list[LayerOutput]:
        """Run the next frame.

        Args:
            *inputs: The frame, as for `Model.run`.

        Returns:
            Every layer's output, as `Model.run` does.

        Raises:
            BadValueError, BadTypeError: The inputs do not fit the model.
        """
        model = self._model.for_inputs(inputs, self._target)
        known = model.computed(model.whole_program(self._target), inputs, state=self._state)
        self._keep(model.state_after(known))
        return model.layer_outputs(known)

    def predict(self, *inputs: object) -> list[Tensor]:
        """Run the next n frames. That is faster than n calls of `run`, and gives the same outputs.

        Args:
            *inputs: The frames, as for `Model.predict`.

        Returns:
            A batch for each of the model's outputs, as `Model.predict` does.

        Raises:
            BadValueError, BadTypeError: The inputs do not fit the model.
        """
        model, state = self._model, self._state
        if not model.state:
            return model.predict(*inputs, target=self._target)
        stacks = model.stacks(inputs)
        count, group_size = len(stacks[0]), groups.largest_group(self._program.largest_tensor)
        self._program.require_room_for_outputs(count)
        results = model.empty_outputs(count)
        for first in range(0, count, group_size):
            group = slice(first, min(first + group_size, count))
            known, state = self._runner.run(model.group_of(stacks, group), state, group.stop - first)
            for info, result in zip(model.outputs, results, strict=True):
                result[group] = known[info.number]
        self._keep(state)
        return model.as_batches(results)

    def calls(self, *inputs: object) -> list[Call | None]:
        """Give the layers of the next frame as calls, without moving on to the frame after it.

        Args:
            *inputs: The frame, as for `Model.run`.

        Returns:
            An item for each layer, as `Model.calls` does.

        Raises:
            BadValueError, BadTypeError: The inputs do not fit the model.
        """
        known = self._model.computed(self._program, inputs, state=self._state)
        return [self._program.call_of(layer, known) for layer in self._model.layers]

    def parts(self, index: int, *inputs: object) -> list[Part]:
        """Look inside a recurrent layer during the next frame, without moving on to the frame after it.

        Args:
            index: The layer's index.
            *inputs: The frame, as for `Model.run`.

        Returns:
            Each inner layer at each time step, as `Model.parts` does.

        Raises:
            BadValueError, BadTypeError: The layer is not recurrent, or the inputs do not fit the model.
        """
        layers = self._model.layers
        layer = layers[checks.integer("index", index, 0, len(layers) - 1)]
        if not isinstance(layer.work, Recurrence):
            recurrent = [other.index for other in layers if isinstance(other.work, Recurrence)]
            raise bad_value("index", index, f"that of a recurrent layer, of which the model has {recurrent or 'none'}")
        known = self._model.computed(self._program, inputs, state=self._state)
        return list(PlannedRecurrence(layer.work, self._target).parts(*[known[info.number] for info in layer.inputs]))

    def __repr__(self) -> str:
        return f"<Stream of {self._model.name} on {self._target}>"

    @cached_property
    def _runner(self) -> FrameRunner:
        """The model, planned to run many frames at once."""
        model = self._model
        return FrameRunner(self._program.layers, model.outputs, model.state, model.constants, self._target)

    def _keep(self, state: Stacks) -> None:
        """Store a copy of the state, which may be a view of an output that the user goes on to change."""
        self._state = {number: stack.copy() for number, stack in state.items()}


def _layer_output(layer: Layer, known: Stacks) -> LayerOutput:
    """Pick one layer's output from the tensors of one frame, as `run` returns it."""
    # What was only moved may be a view of another layer's output, and a user may well edit one of the two.
    arrays = [known[info.number][0, ...] for info in layer.outputs]
    arrays = arrays if layer.operator else [array.copy() for array in arrays]
    values = [info.holding(array) for info, array in zip(layer.outputs, arrays, strict=True)]
    return values[0] if len(values) == 1 else tuple(values)


def refusal_lines(refusals: Mapping[int, str]) -> str:
    """Format the reasons why layers cannot run: a line for each reason, with the layers that it holds for."""
    layers = defaultdict(list)
    for index, reason in refusals.items():
        layers[reason].append(index)
    return "\n".join(f"  {reason}: layer {', '.join(map(str, indices))}" for reason, indices in layers.items())
