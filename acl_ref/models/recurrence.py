"""A recurrent layer, such as an LSTM, planned for one target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import Array
from ..formats import Tensor
from ..targets import target_named
from .frames import FrameRunner
from .graph import Recurrence, Stack, Stacks, Unsupported
from .program import Program


class Part(NamedTuple):
    """One of the layers inside a recurrent layer, at one time step."""

    name: str  # such as "forget gate"
    time_step: int
    call: Call | None  # on its real input; None if it is not a call of a public operator
    output: Tensor


class PlannedRecurrence:
    """Runs the layer's cell over a sequence. Making one raises Unsupported if the target cannot run the cell."""

    def __init__(self, work: Recurrence, target: str) -> None:
        self._work = work
        self._cell = cell = work.cell_for(target_named(target))
        ends = [variable.end for variable in cell.state]
        self._program = Program(cell.layers, [cell.output, *ends], {}, target)
        if self._program.refusals:
            raise Unsupported(f"a part that cannot run: {next(iter(self._program.refusals.values()))}")
        self._runner = FrameRunner(cell.layers, [cell.output], cell.state, {}, target)

    def run(self, x: Stack, *state: Stack) -> list[Stack]:
        """Return the layer's output and its new state, for each of a stack of independent inputs and old states."""
        output, *new_state = self._run_cell(self._by_time(x), state)
        return [self._in_layer_order(output), *new_state]

    def run_frames(self, x: Stack, *state: Stack) -> list[Stack]:
        """Return the layer's outputs for a stack of consecutive frames, and its state after the last one.

        The frames' sequences are joined into one, so that the parts that need no state run on all of them at once.
        """
        by_frame = self._by_time(x).swapaxes(0, 1)
        output, *new_state = self._run_cell(by_frame.reshape(-1, 1, *self._cell.input.shape), state)
        output = output.reshape(*by_frame.shape[:2], *self._cell.output.shape).swapaxes(0, 1)
        return [self._in_layer_order(output), *new_state]

    def _run_cell(self, by_time: Array, state: tuple[Stack, ...]) -> list[Array]:
        """Run the cell on input of shape (time steps, streams, ...). Return output of that layout, and the state."""
        cell, (time_steps, streams) = self._cell, by_time.shape[:2]
        inputs = {cell.input.number: by_time.reshape(time_steps * streams, *cell.input.shape)}
        known, new_state = self._runner.run(inputs, self._cell_state(state), time_steps, streams)
        ends = [new_state[variable.start.number] for variable in cell.state]
        output = known[cell.output.number].reshape(time_steps, streams, *cell.output.shape)
        return [output, *(end.reshape(streams, *old.shape[1:]) for end, old in zip(ends, state, strict=True))]

    def parts(self, x: Stack, *state: Stack) -> Iterator[Part]:
        """Run the layer on a stack of one input, and yield each of its inner layers at each time step."""
        cell, program = self._cell, self._program
        cell_state = self._cell_state(state)
        for time_step, x_now in enumerate(self._by_time(x)):
            known = cell_state | {cell.input.number: x_now}
            for layer in cell.layers:
                program.run_layer(layer, known)
                output = layer.output.holding(known[layer.output.number][0].copy())
                yield Part(layer.kind, time_step, program.call_of(layer, known), output)
            cell_state = {variable.start.number: known[variable.end.number] for variable in cell.state}

    def _by_time(self, x: Stack) -> Stack:
        """View a stack of sequences with time as its first axis."""
        return x[np.newaxis] if self._work.time_axis is None else np.moveaxis(x, self._work.time_axis + 1, 0)

    def _in_layer_order(self, by_time: Array) -> Stack:
        """Undo `_by_time`."""
        return by_time[0] if self._work.time_axis is None else np.moveaxis(by_time, 0, self._work.time_axis + 1)

    def _cell_state(self, state: tuple[Stack, ...]) -> Stacks:
        """Give the layer's state the numbers and shapes that it has inside the cell."""
        starts = [variable.start for variable in self._cell.state]
        return {info.number: stack.reshape(len(stack), *info.shape) for info, stack in zip(starts, state, strict=True)}
