"""Running a loop once on every value that matters, and looking the results up."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..caching import remembered
from ..checks import FLOAT16, FLOAT32, INT32, INT32_MAX, INT32_MIN, Array, Dtype, Value
from ..hooks import MEANINGS, Function, HookArguments, hooked
from ..kernel import Kernel, Loop
from .workers import shortcuts_allowed

_USES = 8  # look-ups for each entry at which a long table has paid for itself
_BYTES_PER_LOOKUP = 20  # instructions write about so many bytes in the time of one look-up
_WORTH_PAIRS = 1 << 15  # elements
_LEAST_FOR_A_STAIRCASE = 1 << 17  # outputs
_MAX_ENTRIES = 1 << 19  # which should stay in the cache
_DISTANCES = (2.0 ** np.arange(0, 31, 1 / 8)).astype(INT32)
_MARKS = np.concatenate([[INT32_MIN], -_DISTANCES[::-1], _DISTANCES, [INT32_MAX]]).astype(INT32)  # 9% apart


def every_value(dtype: Dtype) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def _bits(values: Value) -> Array:
    array = np.asarray(values)
    return array.view(np.uint8 if array.itemsize == 1 else np.uint16)


class Lookup:
    """A loop that gives table[the bits of its one or two operands]."""

    def __init__(self, table: Array) -> None:
        self.table = table

    def __call__(self, *operands: Array) -> Array:
        self.store(out := np.empty(np.broadcast(*operands).shape, self.table.dtype), *operands)
        return out

    def index(self, *operands: Value) -> Array:
        if len(operands) == 1:
            return _bits(operands[0])
        high, low = (_bits(operand).astype(np.uint16) for operand in operands)
        high <<= 8
        return np.asarray(high | low)

    def store(self, out: Array, *operands: Value) -> None:
        self.table.take(self.index(*operands), out=out, mode="wrap")


class _PairLookup(Lookup):
    """For one byte. A second table serves two neighbours with one look-up."""

    def __init__(self, table: Array) -> None:
        super().__init__(table)
        self.pairs = table[every_value(np.dtype(np.uint16)).view(np.uint8)].view(f"u{2 * table.itemsize}")

    def store(self, out: Array, *operands: Value) -> None:
        if not out.flags.c_contiguous:
            super().store(out, *operands)
            return
        values, results, even = _bits(operands[0]).ravel(), out.ravel(), out.size // 2 * 2
        self.pairs.take(values[:even].view(np.uint16), out=results[:even].view(self.pairs.dtype), mode="wrap")
        results[-1] = self.table[values[-1]]


class _Scaling(Lookup):
    """For a table that is just scale * (value - offset), which is quicker to compute in place than to look up."""

    def __init__(self, table: Array, values: Array) -> None:
        super().__init__(table)
        offset = np.abs(table).argmin()
        self.offset, self.scale = (
            np.float32(values[offset]),
            np.abs(table[np.abs(values - float(values[offset])) == 1][0]),
        )

    def store(self, out: Array, *operands: Value) -> None:
        out[...] = operands[0]
        out -= self.offset
        out *= self.scale


class _Staircase(Lookup):
    """For int32 values. Beyond the table's ends, the results stay the same."""

    def __init__(self, table: Array, first: int) -> None:
        super().__init__(table)
        self.low, self.high = np.int32(first), np.int32(first + len(table) - 1)

    def index(self, *operands: Value) -> Array:
        return np.asarray(np.asarray(operands[0]).clip(self.low, self.high) - self.low)


class _Grid(Lookup):
    """For two integers with known ranges. The table has a row for each value of the second."""

    def __init__(self, table: Array, ranges: tuple[range, ...]) -> None:
        super().__init__(table.ravel())
        self.columns, self.rows = ranges

    def index(self, *operands: Value) -> Array:
        column, row = operands
        row_start = (np.asarray(row, INT32) - self.rows.start) * len(self.columns)
        return np.asarray(column + (row_start - self.columns.start))


def quickest(kernel: Kernel, types: tuple[Dtype, ...], outputs: int, at_once: int) -> Kernel:
    """The kernel or its tables, for so many `outputs` in all, from operands of these types. Not under a hook."""
    if not shortcuts_allowed() or any(isinstance(v, np.ndarray) for v in kernel.constants.values()):
        return kernel
    bits = 8 * sum(dtype.itemsize for dtype in types)
    if bits <= 16 and outputs >= 2 << bits:
        return _over_every_value(kernel, types, bits == 8 and at_once >= _WORTH_PAIRS)
    if kernel.monotonic and types == (INT32,) and outputs >= _LEAST_FOR_A_STAIRCASE:
        affordable = 1 << (outputs // _USES).bit_length() - 1  # a power of two, which the next call may well share
        return _over_staircase(kernel, min(affordable, _MAX_ENTRIES))
    return kernel


class Taken(NamedTuple):
    """A step that a loop took."""

    function: Function
    first: object  # argument
    result: object


def recorded(loop: Loop, *operands: Value) -> tuple[Array, list[Taken]]:
    """A loop's result, and its steps."""
    steps = []

    def record(_name: str, function: Function, arguments: HookArguments) -> object:
        steps.append(Taken(function, arguments[0], result := function(*arguments)))
        return result

    with hooked(record):
        return loop(*operands), steps


def _bytes_written(kernel: Kernel, types: tuple[Dtype, ...]) -> float:
    """For each element. Halves, which NumPy converts one by one, and other steps than instructions are endless."""
    _, steps = recorded(kernel.body, *[np.zeros(1, dtype) for dtype in types], *kernel.constants.values())
    results = [np.asarray(step.result).dtype for step in steps if step.function in MEANINGS]
    if len(results) < len(steps) or FLOAT16 in (*types, *results):
        return np.inf
    return sum(dtype.itemsize for dtype in results)


def _looking_up(kernel: Kernel, lookups: list[Lookup]) -> Kernel:
    """The kernel with a look-up for each of its loops, from left to right. Loops with equal tables are one."""
    body, *others = lookups
    if all(other.table.tobytes() == body.table.tobytes() for other in others):
        return replace(kernel, body=body, half=None, leftover=None, constants={})
    return replace(kernel, body=body, half=others[0] if kernel.half else None, leftover=others[-1], constants={})


@remembered(32)
def _over_every_value(kernel: Kernel, types: tuple[Dtype, ...], in_pairs: bool) -> Kernel:
    """For one operand of 8 or 16 bits, or two of 8."""
    every = np.meshgrid(*map(every_value, types), indexing="ij")
    results = [span.loop(*every, *kernel.constants.values()) for span in kernel.spans(0)]
    if len(every) == 1 and types[0].kind != "f" and results[0].dtype == FLOAT32:
        scalings: list[Lookup] = [_Scaling(table, every[0]) for table in results]
        if all(scaling(*every).tobytes() == scaling.table.tobytes() for scaling in scalings):
            return _looking_up(kernel, scalings)
    if _bytes_written(kernel, types) * (2 if in_pairs else 1) <= _BYTES_PER_LOOKUP:
        return kernel
    return _looking_up(kernel, [_PairLookup(t) if in_pairs and t.itemsize <= 4 else Lookup(t) for t in results])


def within_ranges(kernel: Kernel, ranges: tuple[range, ...], outputs: int) -> Kernel:
    """The kernel or its tables, for so many `outputs` in all, from two operands in these ranges."""
    entries = math.prod(map(len, ranges))
    return _over_ranges(kernel, ranges) if entries <= min(outputs // _USES, _MAX_ENTRIES) else kernel


@remembered(32)
def _over_ranges(kernel: Kernel, ranges: tuple[range, ...]) -> Kernel:
    every = np.meshgrid(*(np.arange(values.start, values.stop, dtype=INT32) for values in ranges))
    return _looking_up(kernel, [_Grid(span.loop(*every), ranges) for span in kernel.spans(0)])


@remembered(8)
def _over_staircase(kernel: Kernel, most_entries: int) -> Kernel:
    """For a monotonic kernel: tables of the range in which its result changes, unless that is too long."""

    def results(values: Array) -> list[Array]:
        return [span.loop(values, *kernel.constants.values()) for span in kernel.spans(0)]

    at_marks = np.array(results(_MARKS))
    rises = np.flatnonzero((at_marks[:, 1:] != at_marks[:, :-1]).any(0))
    low, high = _MARKS[[rises[0], rises[-1] + 1]].tolist() if rises.size else (0, 0)
    if high - low >= most_entries:
        return kernel
    return _looking_up(kernel, [_Staircase(table, low) for table in results(np.arange(low, high + 1, dtype=INT32))])
