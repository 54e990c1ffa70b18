"""Running and tracing a kernel that the user wrote: a main loop on whole vectors, and a leftover loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..errors import BadTypeError, bad_type, bad_value
from ..kernel import LANES
from . import wording
from .picture import Stretch, picture
from .registers import Registers, footnotes, lane_table, registers
from .steps import LoopRun, Step, record

_MOST_LANES = 256  # the bytes of the largest vector that Arm defines


@dataclass(frozen=True, eq=False, repr=False)
class KernelTrace:
    """What `trace_kernel` returns. Printed, it is a table of the lanes; in a notebook, it is a picture of them.

    Attributes:
        result: The kernel's whole output: the results of every vector, and then those of the leftover elements.
        vector: What the main loop did to one vector, with its `steps`. None if the input is shorter than a vector.
        leftover: What the leftover loop did, with its `steps`. None if nothing is left over.
        row: Which elements each loop computed.
    """

    result: Array
    vector: LoopRun | None
    leftover: LoopRun | None
    row: list[Stretch]

    def expanded(self) -> KernelTrace:
        """The same trace, with each composite replaced by the Arm instructions inside it."""
        return replace(
            self, vector=self.vector and self.vector.expanded(), leftover=self.leftover and self.leftover.expanded()
        )

    def registers(self) -> Registers:
        """Every lane after each instruction, as text that a notebook shows as a picture."""
        tables = [line for run in self._runs() for line in (run.title, *lane_table(run))]
        return registers([*tables, *footnotes(self._runs())], self.svg)

    def svg(self) -> str:
        """The picture of the lanes, as an SVG document."""
        return picture(f"Your kernel, on {wording.elements(0, self.row[-1].end)}", self.row, self._runs())

    def __str__(self) -> str:
        return str(self.registers())

    __repr__ = __str__
    _repr_svg_ = svg

    def _runs(self) -> list[LoopRun]:
        """The traces of the main loop and of the leftover loop, without either that did not run."""
        return [run for run in (self.vector, self.leftover) if run]


def trace_kernel(
    main_loop: Callable[..., ArrayLike],
    leftover: Callable[..., ArrayLike] | None,
    *inputs: Array,
    lanes: int = LANES,
    vector: int = -1,
) -> KernelTrace:
    """Run a kernel of your own as a Neon kernel runs, and trace one of its vectors and its leftover.

    Args:
        main_loop: The body of the main loop, written in `acl_ref.neon`. It is called with `lanes` elements of each
            input, for as long as that many remain, and returns that vector's results.
        leftover: The body of the leftover loop. It is called for each remaining element with one NumPy number from each
            input, and returns one number. Plain Python works, after `int(a)` so that sums do not wrap; the functions of
            `acl_ref.scalar` also show in the trace. It may be None if nothing is left over.
        *inputs: One-dimensional NumPy arrays of equal length. Their dtypes are the lane types.
        lanes: How many elements the main loop takes at a time.
        vector: Which vector to trace, counted from 0. By default it is the last, next to the leftover.

    Returns:
        The output, as `result`, and the trace.

    Raises:
        BadTypeError: A loop or an input is not of the kind described above.
        BadValueError: The inputs differ in length, `vector` does not exist, or a result of the leftover loop does not
            fit the main loop's type.
    """
    lanes = checks.integer("lanes", lanes, 2, _MOST_LANES)
    named = _named_inputs(main_loop, inputs)
    size = len(inputs[0])
    vector_count, vectors_end = size // lanes, size - size % lanes
    vector = checks.integer("vector", vector, -max(vector_count, 1), max(vector_count - 1, 0))
    if vectors_end < size and not callable(leftover):
        raise bad_type("leftover", leftover, f"a function, since {size} elements leave {size - vectors_end} over")

    results, vector_run, leftover_run = [], None, None
    for first in range(0, vectors_end, lanes):
        loaded = {name: values[first : first + lanes].copy() for name, values in named.items()}
        if first // lanes == vector % vector_count:
            vector_run = _trace_vector(main_loop, loaded, first)
            results.append(vector_run.results)
        else:
            results.append(_vector_results(main_loop(*loaded.values())))
    if leftover and vectors_end < size:
        remaining = {name: values[vectors_end:].copy() for name, values in named.items()}
        leftover_run = _trace_leftover(leftover, remaining, vectors_end, results[0] if results else None)
        results.append(leftover_run.results)
    row = [part for part in (Stretch(lanes, 0, vectors_end), Stretch(1, vectors_end, size)) if part.first < part.end]
    return KernelTrace(np.concatenate(results), vector_run, leftover_run, row)


def _named_inputs(main_loop: Callable[..., object], inputs: Sequence[Array]) -> dict[str, Array]:
    """The checked inputs, under the names of the main loop's parameters."""
    if not callable(main_loop):
        raise bad_type("main_loop", main_loop, "a function of one vector from each input")
    if not inputs:
        raise bad_type("inputs", inputs, "one or more NumPy arrays, after the two loops")
    for i, values in enumerate(inputs):
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
            raise bad_type(f"inputs[{i}]", values, "a NumPy array of the lane type, such as np.uint8([1, 2])")
        if values.ndim != 1 or not values.size or len(values) != len(inputs[0]):
            raise bad_value(f"inputs[{i}].shape", values.shape, "(n,), with the same n above 0 for every input")
    try:
        bound = signature(main_loop).bind(*inputs).arguments
    except TypeError as error:
        raise BadTypeError(f"main_loop must take a vector from each of the {len(inputs)} inputs: {error}") from None
    if all(isinstance(values, np.ndarray) for values in bound.values()):
        return dict(bound)
    return {f"input {i}": values for i, values in enumerate(inputs)}  # the parameter is *args


def _vector_results(returned: object) -> Array:
    """What the user's main loop returned, as a flat array. Raises unless it is NumPy numbers."""
    if not isinstance(returned, np.ndarray | np.generic) or returned.dtype.kind not in "iuf" or not returned.size:
        raise bad_type("the main loop's result", returned, "the lanes that an instruction returned")
    return np.ravel(returned)


def _trace_vector(main_loop: Callable[..., object], loaded: dict[str, Array], first: int) -> LoopRun:
    """Run the main loop on one vector, whose first element has the index `first`, and record its instructions."""
    returned, steps = record(lambda: main_loop(*(values.copy() for values in loaded.values())))
    lanes = len(next(iter(loaded.values())))
    title = f"main loop, vector {first // lanes}: {wording.elements(first, first + lanes)}"
    return LoopRun(title, True, first, loaded, steps, _vector_results(returned))


def _trace_leftover(
    leftover: Callable[..., Any], remaining: dict[str, Array], first: int, like: Array | None
) -> LoopRun:
    """Run the leftover loop on each remaining element. Its results are stored in the type of the results `like`."""
    calls = [record(partial(leftover, *numbers)) for numbers in zip(*remaining.values(), strict=True)]
    name = "the leftover loop's results"
    results = checks.numbers(name, [returned for returned, _ in calls]).ravel()
    if len(results) != len(calls):
        raise bad_value(name, results, "one number for each element")
    if like is not None:
        results = (results if like.dtype.kind == "f" else checks.integers(name, results, like.dtype)).astype(like.dtype)
    # Where the elements took different branches, their instructions do not make a table.
    took_the_same_steps = len({tuple(step.name for step in steps) for _, steps in calls}) == 1
    same_steps = zip(*(steps for _, steps in calls), strict=True) if took_the_same_steps else []
    title = f"leftover loop: {wording.elements(first, first + len(calls))}"
    return LoopRun(title, False, first, remaining, [_side_by_side(steps) for steps in same_steps], results)


def _side_by_side(steps: Sequence[Step]) -> Step:
    """One instruction of the leftover loop, as it ran for each element, with those elements in the place of lanes."""
    return steps[0]._replace(
        inputs=tuple(step.inputs[0] for step in steps),
        lanes=tuple(step.result for step in steps),
        lane_changes=tuple(step.change for step in steps),
        lane_ideals=tuple(step.ideal for step in steps),
        parts=tuple(map(_side_by_side, zip(*(step.parts for step in steps), strict=True))),
    )
