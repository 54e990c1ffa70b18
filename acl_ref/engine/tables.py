"""Running a kernel's loop once on every value that its operands can take, and looking the results up after that."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import FLOAT16, FLOAT32, INT32, Array, Dtype, Value
from ..hooks import MEANINGS, Function, HookArguments, hooked
from ..kernel import Kernel, Loop
from .earning import once_earned
from .workers import shortcuts_allowed
from .workspace import DIRECT, Workspace

_UINT16 = np.dtype(np.uint16)
_BYTES_PER_LOOKUP = 20  # instructions write about so many bytes in the time of one look-up
_WORTH_PAIRS = 1 << 15  # elements in one run
_USES_OF_A_RANGE = 8  # look-ups for each value in a table over ranges, after which it has paid for itself
_LONGEST_TABLE = 1 << 19  # values, which should stay in the cache


def every_value(dtype: Dtype) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def _bits(values: Value) -> Array:
    """A view of 8- or 16-bit values as unsigned integers."""
    array = np.asarray(values)
    return array.view(np.uint8 if array.itemsize == 1 else np.uint16)


class Lookup:
    """A loop that looks its results up in a table, by the bits of its one or two operands."""

    def __init__(self, table: Array) -> None:
        self.table = table

    def __call__(self, *operands: Array) -> Array:
        self.store(DIRECT, out := np.empty(np.broadcast(*operands).shape, self.table.dtype), *operands)
        return out

    def store(self, work: Workspace, out: Array, *operands: Value) -> None:
        """Store the result for each element of the operands in `out`."""
        # No index is out of range. The mode only spares NumPy a check and a copy.
        work.do(self.table.take, self.indices(work, out, *operands), None, out, "wrap")

    def indices(self, work: Workspace, out: Array, *operands: Value) -> Array:
        """Where the result for each element of `out` lies in the flattened table."""
        if len(operands) == 1:
            return _bits(operands[0])
        high, low = (work.converted(_bits(operand), _UINT16) for operand in operands)
        work.do(np.multiply, high, np.array(256, _UINT16), high)
        work.do(np.add, high, low, indices := work.empty(out.shape, _UINT16))
        return indices


class _PairLookup(Lookup):
    """For one operand of one byte. A second table gives the results of two neighbours with one look-up."""

    def __init__(self, table: Array) -> None:
        super().__init__(table)
        self.pairs = table[every_value(_UINT16).view(np.uint8)].view(f"u{2 * table.itemsize}")

    def store(self, work: Workspace, out: Array, *operands: Value) -> None:
        """Look up two neighbouring bytes at a time, and store their results in `out`."""
        if not out.flags.c_contiguous:
            self.store(work, results := work.empty(out.shape, out.dtype), *operands)
            work.copy(out, results)
            return
        values, results = work.contiguous(_bits(operands[0])).reshape(-1), out.reshape(-1)
        even = out.size // 2 * 2
        work.do(self.pairs.take, values[:even].view(_UINT16), None, results[:even].view(self.pairs.dtype), "wrap")
        if even < out.size:
            super().store(work, results[even:], values[even:])


class _Scaling(Lookup):
    """For a table that is just scale * (value - offset), which is quicker to compute than to look up."""

    def __init__(self, table: Array, values: Array) -> None:
        super().__init__(table)
        self.offset = np.float32(values[np.abs(table).argmin()])
        self.scale = np.abs(table[np.abs(values - float(self.offset)) == 1][0])

    def store(self, work: Workspace, out: Array, *operands: Value) -> None:
        """Store (operand - offset) * scale in `out`, which is what the table would give."""
        work.copy(out, operands[0])
        work.do(np.subtract, out, self.offset, out)
        work.do(np.multiply, out, self.scale, out)


class _RangeLookup(Lookup):
    """For two integers with known ranges. The table has a row for each value of the second, which is a constant."""

    def __init__(self, table: Array, ranges: tuple[range, ...]) -> None:
        super().__init__(table.ravel())
        self.columns, self.rows = ranges

    def indices(self, work: Workspace, out: Array, *operands: Value) -> Array:
        """Each element's place in the table, from its two operands."""
        column, row = operands
        row_start = (np.asarray(row, INT32) - self.rows.start) * len(self.columns)
        work.do(np.add, column, row_start - self.columns.start, indices := work.empty(out.shape, INT32))
        return indices


def of_every_value(work: Workspace, kernel: Kernel, types: tuple[Dtype, ...], outputs: int) -> Kernel:
    """The kernel with tables in the place of its loops, if its operands have at most 16 bits in all; else itself.

    `types` are those of the operands, and `outputs` is the size of the run at hand.
    """
    bits = 8 * sum(dtype.itemsize for dtype in types)
    has_channels = any(isinstance(constant, np.ndarray) for constant in kernel.constants.values())
    if bits > 16 or has_channels or not shortcuts_allowed():
        return kernel
    in_pairs = bits == 8 and outputs >= _WORTH_PAIRS
    return once_earned(work, kernel, outputs, 2 << bits, _tables_of_every_value, types, in_pairs) or kernel


def within_ranges(work: Workspace, kernel: Kernel, ranges: tuple[range, ...], outputs: int) -> Kernel:
    """The kernel with tables in the place of its loops, if the ranges of its two operands are small; else itself."""
    length = math.prod(map(len, ranges))
    if length > _LONGEST_TABLE:
        return kernel
    return once_earned(work, kernel, outputs, _USES_OF_A_RANGE * length, _tables_of_ranges, ranges) or kernel


class WatchedCall(NamedTuple):
    """One call of a hookable function, such as an instruction, that a loop made."""

    function: Function
    first_argument: object
    result: object


def watched(loop: Loop, *operands: Value) -> tuple[Array, list[WatchedCall]]:
    """Run a loop, and return its result and the hookable functions that it called."""
    calls = []

    def watch(_name: str, function: Function, arguments: HookArguments) -> object:
        calls.append(WatchedCall(function, arguments[0], result := function(*arguments)))
        return result

    with hooked(watch):
        return loop(*operands), calls


def _bytes_written(kernel: Kernel, types: tuple[Dtype, ...]) -> float:
    """The bytes that the kernel's instructions write for each element, as a measure of their time.

    It is infinite for float16, which NumPy converts one by one, and if the kernel calls more than plain instructions.
    """
    _, calls = watched(kernel.body, *[np.zeros(1, dtype) for dtype in types], *kernel.constants.values())
    results = [np.asarray(call.result).dtype for call in calls if call.function in MEANINGS]
    if len(results) < len(calls) or FLOAT16 in (*types, *results):
        return np.inf
    return sum(dtype.itemsize for dtype in results)


def _with_lookups(kernel: Kernel, lookups: list[Lookup]) -> Kernel:
    """The kernel with one look-up for each of its loops, from left to right. Loops with equal tables become one."""
    body, *others = lookups
    if all(other.table.tobytes() == body.table.tobytes() for other in others):
        return replace(kernel, body=body, half=None, leftover=None, constants={})
    return replace(kernel, body=body, half=others[0] if kernel.half else None, leftover=others[-1], constants={})


def _tables_of_every_value(kernel: Kernel, types: tuple[Dtype, ...], in_pairs: bool) -> Kernel | None:
    """Tables for one operand of 8 or 16 bits, or two of 8. None if the instructions are as quick as a look-up."""
    every = np.meshgrid(*map(every_value, types), indexing="ij")
    tables = [span.loop(*every, *kernel.constants.values()) for span in kernel.spans(0)]
    if len(every) == 1 and types[0].kind != "f" and tables[0].dtype == FLOAT32:
        scalings: list[Lookup] = [_Scaling(table, every[0]) for table in tables]
        if all(scaling(*every).tobytes() == scaling.table.tobytes() for scaling in scalings):
            return _with_lookups(kernel, scalings)
    if _bytes_written(kernel, types) * (2 if in_pairs else 1) <= _BYTES_PER_LOOKUP:
        return None
    lookup = _PairLookup if in_pairs and tables[0].itemsize <= 4 else Lookup
    return _with_lookups(kernel, [lookup(table) for table in tables])


def _tables_of_ranges(kernel: Kernel, ranges: tuple[range, ...]) -> Kernel:
    """The kernel with each loop replaced by a table of its results for every pair of values in `ranges`."""
    every = np.meshgrid(*(np.arange(values.start, values.stop, dtype=INT32) for values in ranges))
    return _with_lookups(kernel, [_RangeLookup(span.loop(*every), ranges) for span in kernel.spans(0)])
