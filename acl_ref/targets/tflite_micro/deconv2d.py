"""TRANSPOSE_CONV of int16 has only int64 sums. It would read an int32 bias as int64, past the bias's end."""

from collections.abc import Iterator
from functools import partial

from ..litert.layers import convolution_without_int32_sums_of_int16, layer_rows
from ..target import Row
from .inherited import on_micro


def rows() -> Iterator[Row]:
    build = partial(convolution_without_int32_sums_of_int16, "reference/integer_ops/transpose_conv.h: TransposeConv")
    return on_micro(layer_rows(build, "reference/transpose_conv.h: TransposeConv"))
