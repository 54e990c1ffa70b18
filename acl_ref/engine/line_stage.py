"""Turning a block's sums into results with a line from lines.py, in place of the output stage's instructions."""

import numpy as np

from ..checks import FLOAT32, FLOAT64, INT32, Array, Dtype
from . import blocks
from .lines import Line
from .workspace import DIRECT, Workspace

_FLOAT64_ERROR = 2.0**-49  # relative, and more than that of the few operations that give a line's height


class LineStage:
    """A line and a bias, ready to be applied to the blocks of one job."""

    def __init__(self, line: Line, bias: Array | None, sum_type: Dtype, dtype: Dtype, zero_point: int | None) -> None:
        """The sums have `sum_type`: int32, or else float32 if the bias can be added exactly in the line's type.

        The results have `dtype`. Given their `zero_point`, they are stored as float32 with it subtracted.
        """
        if bias is not None and sum_type == FLOAT32 and _can_absorb(line, bias):
            line, bias = line._replace(intercept=line.intercept + bias * line.slope), None
        self._line = line
        # A bias is added to int32 sums as the hardware adds it, which may wrap.
        self._bias = None if bias is None else bias.astype(INT32 if sum_type == INT32 else line.slope.dtype)
        self._lowest = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
        self._zero_point = zero_point
        self._along_rows: dict[tuple[int, int, int], tuple[Line, Array | None]] = {}

    def store(self, work: Workspace, sums: Array, columns: slice, out: Array) -> None:
        """Store the results of a block, which has these columns of the grid. Float sums are overwritten."""
        width, joined = sums.shape[-1], 1
        if sums.flags.c_contiguous:
            joined = blocks.rows_to_join(sums.size // width, width)
            sums = sums.reshape(-1, joined * width)
        line, bias = self._for_rows(columns, joined)
        if bias is not None and bias.dtype == INT32:
            work.do(np.add, sums, bias, with_bias := work.empty_like(sums, INT32))
            sums, bias = with_bias, None
        values = work.converted(sums, line.slope.dtype)
        if bias is not None:
            work.do(np.add, values, bias, values)
        line.apply(work, values)
        if self._zero_point is None:
            self._store_integers(work, values.reshape(out.shape), out)
        else:
            self._store_centred(work, values.reshape(out.shape), out, self._zero_point)

    def _store_integers(self, work: Workspace, values: Array, out: Array) -> None:
        """Floor the line's values, which count from the output type's lowest value, and store them as that type."""
        bits = out.view(np.uint8 if out.itemsize == 1 else np.uint16)
        work.copy(bits, values)  # this rounds down, since no value is negative
        if self._lowest:  # flipping the sign bit makes the results count from 0 again
            work.do(np.bitwise_xor, bits, np.array(-self._lowest, bits.dtype), bits)

    def _store_centred(self, work: Workspace, values: Array, out: Array, zero_point: int) -> None:
        """Floor the line's values, and store them as float32 with the zero point subtracted."""
        if values.dtype == FLOAT32:
            work.do(np.floor, values, out)
        else:  # rounding to float32 first could carry a value up to the next integer
            work.do(np.floor, values, values)
            work.copy(out, values)
        if zero_point != self._lowest:
            work.do(np.subtract, out, np.array(zero_point - self._lowest, FLOAT32), out)

    def _for_rows(self, columns: slice, joined: int) -> tuple[Line, Array | None]:
        """The line and the bias of these columns, repeated for so many rows that are joined into one."""

        def along_row(values: Array) -> Array:
            return values.reshape(()) if values.size == 1 else DIRECT.repeated(values[columns], joined)[np.newaxis]

        key = columns.start, columns.stop, joined
        if key not in self._along_rows:
            bias = None if self._bias is None else along_row(self._bias)
            self._along_rows[key] = self._line.with_each_vector(along_row), bias
        return self._along_rows[key]


def _can_absorb(line: Line, bias: Array) -> bool:
    """Whether bias * slope can be added to the intercept once, instead of the bias to every sum.

    That rounds differently, but by less than the line's leeway. It cannot be done with a jump, which needs the sign
    of the sum with its bias.
    """
    if line.slope.dtype != FLOAT64 or line.jump is not None:
        return False
    largest_term = np.abs(bias * line.slope).max(initial=0) + np.abs(line.intercept).max() + line.high
    return bool(largest_term * _FLOAT64_ERROR < line.leeway)
