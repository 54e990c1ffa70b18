"""The variables of a `.tflite` model, followed from layer to layer while the file is read.

In the file a variable is changed in place. In a Model nothing is, so each change makes a new tensor: a new version.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ...checks import Array
from ..graph import TensorInfo, Unsupported, Variable, read_only

# A variable tensor is known by its number, and a resource variable by its name.
Key: TypeAlias = int | str


class Variables:
    """Keeps each variable's first and latest version."""

    def __init__(self, unused_numbers: Iterator[int], run_graph: Callable[[int], dict[str, Variable]]) -> None:
        """`run_graph` runs another graph of the file, and returns what it assigns as the variables' initial values."""
        self._unused_numbers, self._run_graph = unused_numbers, run_graph
        self._variables: dict[Key, Variable] = {}  # those that have a value when a frame starts
        self.latest: dict[Key, TensorInfo] = {}
        self.names: dict[int, str] = {}  # of the resource variables, by the number of the tensor that is a handle

    @property
    def state(self) -> list[Variable]:
        """The variables that carry a value from one frame to the next."""
        return [variable._replace(end=self.latest[key]) for key, variable in self._variables.items()]

    def add_variable_tensor(self, info: TensorInfo) -> None:
        """Add a tensor that the file marks as a variable. It starts as its zero point if it is int8, or else as 0."""
        fill = info.quant.offset if info.quant and info.dtype == np.int8 else 0
        self._add(info.number, info, np.broadcast_to(np.array(fill, info.dtype), info.shape))

    def initialize(self, graph_index: int) -> None:
        """Take the initial values of resource variables from a graph that runs once, before the first frame."""
        for name, assigned in self._run_graph(graph_index).items():
            if name in self.latest:
                raise Unsupported("a variable that was given a value before")
            self._add(name, self._renumbered(assigned.end), assigned.initial)

    def _add(self, key: Key, start: TensorInfo, initial: Array) -> None:
        """Add a variable that holds `initial` before the first frame."""
        self._variables[key] = Variable(start, start, read_only(initial))
        self.latest[key] = start

    def name_of(self, handle: TensorInfo) -> str:
        """The name of the resource variable that a handle stands for."""
        if handle.number not in self.names:
            raise Unsupported("a handle that no VAR_HANDLE gives")
        return self.names[handle.number]

    def new_version(self, key: Key, like: TensorInfo) -> TensorInfo:
        """Make the tensor that holds a variable from now on, with the shape and type of `like`."""
        self.latest[key] = self._renumbered(like)
        return self.latest[key]

    def changed_by_operator(self, info: TensorInfo) -> TensorInfo:
        """Make the next version of the variable tensor that an operator keeps its state in."""
        for key, latest in self.latest.items():
            if latest.number == info.number and isinstance(key, int):
                return self.new_version(key, latest)
        raise Unsupported("its state in a tensor that is not a variable")

    def forget(self, key: Key) -> None:
        """Record that an unsupported layer may have changed a variable, so that no later layer reads a stale value."""
        if key in self.latest:
            self.new_version(key, self.latest[key])

    def _renumbered(self, info: TensorInfo) -> TensorInfo:
        """A tensor like `info`, with a number that no other has."""
        return info._replace(number=next(self._unused_numbers))
