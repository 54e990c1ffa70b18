"""Planning a computation once, as a list of NumPy calls on fixed buffers, and running that list on many inputs.

On small tensors, nearly all the time goes into working out blocks, views and constants, and not into arithmetic. A
replay does that once. workspace.py says how the engine's code is written so that it can be recorded.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from threading import get_ident
from typing import Generic, TypeVar

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Shape
from . import workers
from .workspace import DIRECT, Task, Workspace

BoundCall = Callable[[], object]
Kept = TypeVar("Kept")

_ALIGNMENT = 64  # bytes: a cache line, and the widest vector
_BYTES_PER_CALL = 1024  # about what a bound call and its views take


class _TooLarge(Exception):
    """A recording would hold more memory than it may."""


class _Recording:
    """What the recorders of one computation share, whichever thread each is for."""

    def __init__(self, most_bytes: int) -> None:
        self.bytes_left = most_bytes
        self.conditions: list[Callable[[], bool]] = []  # the recording is outdated once any of them is true

    def spend(self, size: int) -> None:
        """Take `size` bytes from the recording's allowance, and give the recording up if that runs out."""
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise _TooLarge


class Recorder(Workspace):
    """The workspace that notes each call instead of making it, and reuses the memory of arrays that have served."""

    def __init__(self, recording: _Recording) -> None:
        self.calls: list[BoundCall] = []
        self._recording = recording
        self._free: list[Array] = []  # buffers of bytes
        self._in_use: list[Array] = []
        self._for_threads: list[Recorder] = []  # each holds the temporaries of one thread's tasks

    def do(self, function: Callable[..., object], *arguments: object) -> None:
        """Note a call, to be made in every replay."""
        self._recording.spend(_BYTES_PER_CALL)
        self.calls.append(partial(function, *arguments))

    def empty(self, shape: Shape, dtype: Dtype) -> Array:
        """An array in one of the recording's fixed buffers."""
        size = math.prod(shape) * dtype.itemsize
        return self._buffer(size)[:size].view(dtype).reshape(shape)

    def empty_like(self, array: Array, dtype: Dtype) -> Array:
        """An array in a fixed buffer, with the shape of `array` and the same order of axes in memory."""
        if array.flags.c_contiguous:
            return self.empty(array.shape, dtype)
        outermost_first = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
        in_memory = self.empty(tuple(array.shape[axis] for axis in outermost_first), dtype)
        return in_memory.transpose(np.argsort(outermost_first))

    def computed(self, shape: Shape, dtype: Dtype, function: Callable[..., Array], *arguments: object) -> Array:
        """Note a call that returns a new array, and give the fixed buffer that its result will be copied into."""
        self.do(_store_result, result := self.empty(shape, dtype), function, arguments)
        return result

    def reshaped(self, array: Array, shape: Shape) -> Array:
        """A view of `array` in another shape, after a noted copy if no view is possible."""
        view = array.reshape(shape)
        return view if np.may_share_memory(view, array) else self.contiguous(array).reshape(shape)

    def for_each(self, work: Callable[[Workspace, Task], None], tasks: Sequence[Task], threads: int) -> None:
        """Record `work` for each task, in a list of calls for each thread, and note the running of those lists."""
        threads = min(threads, len(tasks))
        while len(self._for_threads) < threads:
            self._for_threads.append(Recorder(self._recording))
        shares = []
        for thread, recorder in enumerate(self._for_threads[:threads]):
            recorder.calls = []
            for task in tasks[thread::threads]:
                work(recorder, task)
                recorder.keep_only(())
            shares.append(recorder.calls)
        if threads == 1:
            self.calls += shares[0]
        else:
            self.do(workers.for_each, _run_all, shares, threads)

    def keep_only(self, arrays: Iterable[Array]) -> None:
        """Free the buffers of all arrays but these, so that later arrays can reuse them."""
        needed = {id(_owner(array)) for array in arrays}
        buffers, self._in_use = self._in_use, []
        for buffer in buffers:
            (self._in_use if id(buffer.base) in needed else self._free).append(buffer)

    def outdated_when(self, condition: Callable[[], bool]) -> None:
        """Have the computation recorded again once `condition()` is true."""
        self._recording.conditions.append(condition)

    def _buffer(self, size: int) -> Array:
        """The smallest free buffer of at least `size` bytes, or else a new one."""
        self._free.sort(key=len)
        place = next((place for place, free in enumerate(self._free) if len(free) >= size), None)
        if place is None:
            self._recording.spend(size)
            unaligned = np.zeros(size + _ALIGNMENT, np.uint8)
            buffer = unaligned[-unaligned.ctypes.data % _ALIGNMENT :][:size]
        else:
            buffer = self._free.pop(place)
        self._in_use.append(buffer)
        return buffer


def _owner(view: object) -> object:
    """The array that owns the memory of a view."""
    while (base := getattr(view, "base", None)) is not None:
        view = base
    return view


def _store_result(result: Array, function: Callable[..., Array], arguments: tuple[object, ...]) -> None:
    """Call `function`, and copy what it returns into the fixed buffer `result`."""
    result[...] = function(*arguments)


def _run_all(calls: list[BoundCall]) -> None:
    """Make the recorded calls, in their order."""
    for call in calls:
        call()


class Replay:
    """A computation that is run on many inputs of the same shapes and types. Only one thread at a time may run it."""

    def __init__(self, compute: Callable[..., Sequence[Array]], most_bytes: int, least_runs: int) -> None:
        """`compute(workspace, *inputs)` gives the outputs. It is recorded, unless that takes more than `most_bytes`.

        It is recorded again when one of its kernels has earned a shortcut, but no sooner than after `least_runs`.
        """
        self._compute, self._most_bytes, self._least_runs = compute, most_bytes, least_runs
        self._is_recorded, self._is_outdated, self._runs_left = False, True, 0

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """The outputs for these inputs. No later run will change them."""
        if self._is_outdated and self._runs_left <= 0:
            self._record(inputs)
        if not self._is_recorded:
            return self._compute(DIRECT, *inputs)
        for own, given in zip(self._inputs, inputs, strict=True):
            own[...] = given
        for call in self._calls:
            call()
        self._runs_left -= 1
        for condition in self._conditions:
            self._is_outdated |= condition()
        return [output.copy() for output in self._outputs]

    def _record(self, examples: Sequence[Array]) -> None:
        """Record the computation for inputs shaped like `examples`. If it is too large, it stays unrecorded."""
        self._is_recorded, self._is_outdated, self._runs_left = False, False, self._least_runs
        self._calls: list[BoundCall] = []  # so that the old buffers are freed first
        recording = _Recording(self._most_bytes)
        recorder = Recorder(recording)
        with suppress(_TooLarge):
            inputs = [recorder.empty(example.shape, example.dtype) for example in examples]
            self._outputs = self._compute(recorder, *inputs)
            self._inputs, self._calls, self._conditions = inputs, recorder.calls, recording.conditions
            self._is_recorded = True


class Shelf(Generic[Kept]):
    """Keeps the few things that were last put back. Each thread has its own, so no two ever use one at a time."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._kept: dict[tuple[int, Hashable], Kept] = {}  # by thread and key, the oldest first

    def take(self, key: Hashable) -> Kept | None:
        """Remove and return what the calling thread put back under this key, if it is still there."""
        return self._kept.pop((get_ident(), key), None)

    def put_back(self, key: Hashable, thing: Kept) -> None:
        """Keep `thing` for the calling thread under `key`, dropping the oldest thing if the shelf is full."""
        self._kept[get_ident(), key] = thing
        if len(self._kept) > self._capacity:
            self._kept.pop(list(self._kept)[0], None)  # noqa: RUF015 (another thread may change it under an iterator)

    def discarder(self, key: Hashable) -> Callable[..., object]:
        """A function that drops what the calling thread has under this key. Any thread may call it."""
        return partial(self._kept.pop, (get_ident(), key))
