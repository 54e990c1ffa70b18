"""A model's layers planned for one target, and the order in which they run."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from itertools import chain

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine.replay import Replay, Shelf
from ..engine.workers import current_tuning, shortcuts_allowed
from ..engine.workspace import DIRECT, Workspace
from ..errors import AclRefError
from . import memory
from .blas_threads import single_threaded_blas
from .graph import Arithmetic, Layer, Movement, Stack, Stacks, TensorInfo, Unknown
from .planned_layer import ArithmeticLayer, MovementLayer

_KEPT_REPLAYS = 8  # each is for one thread and one number of inputs
_MOST_BYTES = 48 << 20  # in the buffers of one replay
_LEAST_INPUTS = 8  # that a replay runs before it is recorded again, which takes as long as a few small runs
_LAYERS_AT_A_TIME = 64  # A short loop is recorded for several frames, which share the cost of starting a replay.
_WORTH_LIMITING_BLAS = 1 << 13  # elements of the largest stack
_MOST_CENTRED = 1 << 22  # elements of a stack that may be held as float32, at four times the size


class Program:
    """Layers that are planned for one target. Those that the target cannot run are in `refusals`."""

    def __init__(
        self, layers: Sequence[Layer], outputs: Sequence[TensorInfo], constants: Mapping[int, Array], target: str
    ) -> None:
        self.layers, self.outputs = layers, outputs
        self.constants: Stacks = {number: value[np.newaxis] for number, value in constants.items()}
        self.planned: dict[int, ArithmeticLayer | MovementLayer] = {}  # by layer index
        self.refusals: dict[int, str] = {}  # by layer index, why the layer cannot run
        self._replays = Shelf[Replay](_KEPT_REPLAYS)
        for layer in layers:
            match layer.work:
                case Movement() as work:
                    self.planned[layer.index] = MovementLayer(layer, work)
                case Arithmetic() as work:
                    try:
                        self.planned[layer.index] = ArithmeticLayer(layer, work, target)
                    except AclRefError as error:
                        self.refusals[layer.index] = f"{layer.kind} on {target}, where {error}"
                case Unknown(reason):
                    self.refusals[layer.index] = f"{layer.kind} with {reason}" if reason else layer.kind

    def can_run(self, layer: Layer, known: Stacks) -> bool:
        """Whether the target supports the layer, and all its inputs are known."""
        return layer.index in self.planned and all(info.number in known for info in layer.inputs)

    def call_of(self, layer: Layer, known: Stacks) -> Call | None:
        """The layer as a call on the first of its known inputs. None if it calls no operator, or cannot run."""
        planned = self.planned.get(layer.index)
        if not (isinstance(planned, ArithmeticLayer) and self.can_run(layer, known)):
            return None
        return planned.call([known[info.number][0, ...] for info in layer.inputs])

    @np.errstate(all="ignore")
    def run_layer(self, layer: Layer, known: Stacks) -> None:
        """Run one layer, and add its results to what is `known`."""
        self._run_layer(DIRECT, layer, known, may_centre=False)

    def advance(self, known: Stacks) -> Iterator[Layer]:
        """Run the layers that the outputs need, and yield each in turn. A tensor is dropped after its last use."""
        for layer, finished in self._schedule:
            self.run_layer(layer, known)
            yield layer
            for number in finished:
                del known[number]

    def run(self, inputs: Stacks) -> Stacks:
        """The stacks of the outputs, from those of the inputs. This is much quicker than running layer by layer.

        No later run changes them, but one that no layer computes may be an input or a constant itself.
        """
        outputs = self._replayed(self._compute, (tuple(inputs),), list(inputs.values()))
        return dict(zip(self._output_numbers, outputs, strict=True))

    def run_frames(self, inputs: Stacks, state: Stacks, ends: Mapping[int, int], frames: int) -> Stacks:
        """Run once for each frame, feeding some outputs back, and return the outputs of all the frames.

        `state` has the tensors that are fed back, as they are before the first frame. `ends` maps each of their numbers
        to that of the output that replaces it. A stack of inputs or outputs holds one frame after another.
        """
        streams, numbers = len(next(iter(state.values()))), (*inputs, *state)
        feedback = tuple(self._output_numbers.index(ends[start]) for start in state)
        carried, parts = list(state.values()), []
        at_a_time = max(_LAYERS_AT_A_TIME // len(self._schedule), 1)
        with self._blas_setting(frames * streams):
            for first in range(0, frames, at_a_time):
                count = min(frames - first, at_a_time)
                given = [stack[first * streams : (first + count) * streams] for stack in inputs.values()]
                parts.append(self._replayed(self._compute_frames, (numbers, feedback, count), given + carried))
                carried = [parts[-1][place][-streams:] for place in feedback]
        return dict(zip(self._output_numbers, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def run_every_layer(self, known: Stacks) -> None:
        """Add the results of every layer to what is `known`, as quickly as `run` would. No layer may be refused."""
        inputs = {number: stack for number, stack in known.items() if number not in self.constants}
        known |= self._with_every_output.run(inputs)

    @cached_property
    def _with_every_output(self) -> "Program":
        """The same planned layers, as a program whose outputs are the results of them all."""
        twin = Program([], [info for layer in self.layers for info in layer.results], {}, "")
        twin.layers, twin.constants, twin.planned = self.layers, self.constants, self.planned
        return twin

    @np.errstate(all="ignore")
    def _replayed(
        self, compute: Callable[..., list[Stack]], settings: tuple[Hashable, ...], stacks: list[Stack]
    ) -> Sequence[Stack]:
        """`compute(*settings, workspace, *stacks)`, by the replay that this thread has for it, or else a new one."""
        if not shortcuts_allowed():
            return compute(*settings, DIRECT, *stacks)
        counts = tuple(map(len, stacks))
        key, count = (settings, counts, current_tuning()), max(counts, default=1) or 1
        replay = self._replays.take(key) or Replay(partial(compute, *settings), _MOST_BYTES, _LEAST_INPUTS // count)
        with self._blas_setting(count):
            outputs = replay.run(stacks)
        self._replays.put_back(key, replay)
        return outputs

    def _blas_setting(self, count: int) -> AbstractContextManager[None]:
        """The context in which to run so many inputs. Changing BLAS's setting would slow a tiny run down."""
        return single_threaded_blas() if count * self.largest_tensor >= _WORTH_LIMITING_BLAS else nullcontext()

    def _compute(
        self, numbers: Sequence[int], workspace: Workspace, *stacks: Stack, held: Sequence[Array] = ()
    ) -> list[Stack]:
        """The stacks of the outputs, from those of the tensors with these numbers. The caller still needs `held`."""
        computed = dict(zip(numbers, stacks, strict=True))
        known = ChainMap(computed, self.constants)
        for layer, finished in self._schedule:
            self._run_layer(workspace, layer, known, may_centre=True)
            for number in finished:
                del computed[number]
            workspace.keep_only(chain(computed.values(), held))
        return [known[number] for number in self._output_numbers]

    def _compute_frames(
        self, numbers: Sequence[int], feedback: Sequence[int], frames: int, workspace: Workspace, *stacks: Stack
    ) -> list[Stack]:
        """`_compute` for each frame in turn. The outputs at the places in `feedback` replace the last inputs."""
        inputs, state = stacks[: -len(feedback)], stacks[-len(feedback) :]
        streams = len(state[0])
        outputs = [workspace.empty((frames * streams, *info.shape), info.dtype) for info in self.outputs]
        for first in range(0, frames * streams, streams):
            frame = slice(first, first + streams)
            results = self._compute(numbers, workspace, *[x[frame] for x in inputs], *state, held=[*inputs, *outputs])
            for output, result in zip(outputs, results, strict=True):
                workspace.copy(output[frame], result)
            state = tuple(outputs[place][frame] for place in feedback)
        return outputs

    def _run_layer(
        self, workspace: Workspace, layer: Layer, known: MutableMapping[int, Stack], may_centre: bool
    ) -> None:
        """Run a layer on the `known` tensors, and add its results to them.

        With `may_centre`, one may stay in float32.
        """
        planned, stacks = self.planned[layer.index], [known[info.number] for info in layer.inputs]
        if may_centre and isinstance(planned, ArithmeticLayer):
            results = planned.run(workspace, stacks, self._centre_of(layer.output, max(map(len, stacks))))
        else:
            results = planned.run(workspace, stacks)
        known.update(zip(_numbers(layer.results), results, strict=True))

    def _centre_of(self, info: TensorInfo, count: int) -> int | None:
        """The tensor's zero point, if all that read it can take it as float32 with that subtracted; otherwise None."""
        if info.quant is None or info.number in self._output_numbers or count * info.size > _MOST_CENTRED:
            return None
        readers = [self.planned[layer.index] for layer in self._readers[info.number]]
        # A reader may take the same tensor with another quantization, as ONNX's operators can.
        agree = all(layer.inputs[0].quant == info.quant for layer in self._readers[info.number])
        takes_it = all(isinstance(reader, ArithmeticLayer) and reader.takes_centred_input(count) for reader in readers)
        return info.quant.offset if agree and takes_it else None

    @cached_property
    def _output_numbers(self) -> list[int]:
        """The tensor numbers of the model's outputs."""
        return _numbers(self.outputs)

    @cached_property
    def _schedule(self) -> list[tuple[Layer, list[int]]]:
        """The layers that the outputs need, in order. With each come the tensors that no later layer reads."""
        needed = {*self._output_numbers, *self.constants}
        schedule = []
        for layer in reversed(self.layers):
            written = set(_numbers(layer.results))
            if written & needed - self.constants.keys():
                schedule.append((layer, sorted({*_numbers(layer.inputs), *written} - needed)))
                needed.update(_numbers(layer.inputs))
        return schedule[::-1]

    @cached_property
    def _readers(self) -> dict[int, list[Layer]]:
        """For each tensor's number, the scheduled layers that read it."""
        readers = defaultdict(list)
        for layer, _ in self._schedule:
            for number in _numbers(layer.inputs):
                readers[number].append(layer)
        return readers

    @cached_property
    def largest_tensor(self) -> int:
        """The most elements that any tensor has for one input."""
        return max((info.size for layer, _ in self._schedule for info in (*layer.inputs, *layer.results)), default=1)

    @cached_property
    def _bytes_at_peak(self) -> int:
        """The most that one input's tensors take at once, if each is dropped after its last use."""
        held: dict[int, int] = {}
        peak = 0
        for layer, finished in self._schedule:
            held |= {info.number: _bytes(info) for info in (*layer.inputs, *layer.results)}
            peak = max(peak, sum(held.values()))
            for number in finished:
                del held[number]
        return peak

    @cached_property
    def _bytes_of_every_layer(self) -> int:
        """The memory that the results of all the runnable layers take together, for one input."""
        return sum(_bytes(info) for layer in self.layers if layer.index in self.planned for info in layer.results)

    def require_room_for_every_layer(self, copies: int = 1) -> None:
        """Raise a BadValueError unless memory can hold `copies` of every layer's output for one input."""
        memory.require_room(copies * self._bytes_of_every_layer)

    def require_room_for_outputs(self, count: int, copies: int = 1) -> None:
        """Raise a BadValueError unless memory can hold a run, and the outputs of `count` inputs, `copies` times."""
        memory.require_room(copies * self._bytes_at_peak, copies * count * sum(map(_bytes, self.outputs)))


def _bytes(info: TensorInfo) -> int:
    """The memory that one value of a tensor takes."""
    return info.size * info.dtype.itemsize


def _numbers(tensors: Iterable[TensorInfo]) -> list[int]:
    """The numbers by which the model knows these tensors."""
    return [info.number for info in tensors]
