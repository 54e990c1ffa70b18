"""Where the engine gets its temporary arrays, and how it calls NumPy on them.

Code that takes a `Workspace` is written once and runs in two ways. Given `DIRECT`, it computes its result at once.
Given a `replay.Recorder`, it computes nothing: its NumPy calls are noted, with their arrays, to be run many times.

Such code obeys one rule: whatever reads or writes the *values* of an input goes through a method of the workspace.
Slicing, transposing and any work on shapes or constants is ordinary Python, and so happens only once for a recording.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Generic, TypeVar

import numpy as np

from ..checks import Array, Dtype, Value
from ..geometry import Shape
from . import workers

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORTH_COPYING_BY_ROWS = 2048  # elements


class Workspace:
    """The workspace that does everything at once, on new arrays."""

    def do(self, function: Callable[..., object], *arguments: object) -> None:
        """Call a function that stores its result in one of its arguments, such as `np.add(a, b, out)`."""
        function(*arguments)

    def empty(self, shape: Shape, dtype: Dtype) -> Array:
        """A contiguous array whose values are not yet set."""
        return np.empty(shape, dtype)

    def empty_like(self, array: Array, dtype: Dtype) -> Array:
        """An array of the same shape whose axes have the same order in memory."""
        return np.empty_like(array, dtype)

    def computed(self, shape: Shape, dtype: Dtype, function: Callable[..., Array], *arguments: object) -> Array:
        """The result of a function that takes no workspace. The caller states the result's shape and type."""
        return function(*arguments)

    def reshaped(self, array: Array, shape: Shape) -> Array:
        """`array.reshape(shape)`, which copies the values if their strides allow no view."""
        return array.reshape(shape)

    def for_each(self, work: Callable[["Workspace", Task], None], tasks: Sequence[Task], threads: int) -> None:
        """Call `work(workspace, task)` for each task, on up to so many threads. A task's temporaries end with it."""
        if len(tasks) == 1:
            work(self, tasks[0])
        else:
            workers.for_each(partial(work, self), tasks, threads)

    def keep_only(self, arrays: Iterable[Array]) -> None:
        """Say that no other array of this workspace will be read again, so that its memory can be reused."""

    def outdated_when(self, condition: Callable[[], bool]) -> None:
        """Have a recording test `condition` on each run, and be made anew once that is true."""

    def copy(self, destination: Array, source: Value) -> None:
        """`destination[...] = source`."""
        if isinstance(source, np.ndarray) and _have_rows_of_same_bytes(destination, source):
            # NumPy copies a short last axis much faster if it is one opaque element.
            row = _opaque_type(source.shape[-1] * source.itemsize)
            destination, source = destination.view(row), source.view(row)
        self.do(destination.__setitem__, ..., source)

    def converted(self, array: Array, dtype: Dtype) -> Array:
        """The array itself if it has this type, and otherwise a copy of that type."""
        if array.dtype == dtype:
            return array
        self.do((result := self.empty_like(array, dtype)).__setitem__, ..., array)
        return result

    def contiguous(self, array: Array, dtype: Dtype | None = None) -> Array:
        """The array itself if it is contiguous and of this type, and otherwise such a copy."""
        dtype = array.dtype if dtype is None else dtype
        if array.flags.c_contiguous and array.dtype == dtype:
            return array
        self.copy(result := self.empty(array.shape, dtype), array)
        return result

    def repeated(self, rows: Array, times: int) -> Array:
        """An array whose last axis holds that of `rows` so many times over, as `np.tile` gives."""
        *outer, width = rows.shape
        self.copy(result := self.empty((*outer, times, width), rows.dtype), rows[..., np.newaxis, :])
        return result.reshape(*outer, times * width)


DIRECT = Workspace()


class Recordable(Generic[Result]):
    """Marks a function whose first argument is a workspace. Called without one, it computes its result at once."""

    __slots__ = ("run_in",)

    def __init__(self, run_in: Callable[..., Result]) -> None:
        self.run_in = run_in

    def __call__(self, *arguments: object) -> Result:
        return self.run_in(DIRECT, *arguments)


def _have_rows_of_same_bytes(destination: Array, source: Array) -> bool:
    """Whether both arrays have contiguous last axes of one length and type, and enough of them to matter."""
    return (
        destination.size > _WORTH_COPYING_BY_ROWS
        and source.dtype == destination.dtype
        and source.shape[-1:] == destination.shape[-1:]
        and source.strides[-1] == source.itemsize == destination.strides[-1]
    )


@lru_cache(maxsize=256)
def _opaque_type(size: int) -> Dtype:
    """A NumPy type of `size` raw bytes, with which a run of values is copied as one element."""
    return np.dtype((np.void, size))
