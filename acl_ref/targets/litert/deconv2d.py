"""TRANSPOSE_CONV. Its sums are exact."""

from collections.abc import Iterator
from functools import partial

from ..target import Row
from .layers import convolution, layer_rows


def rows() -> Iterator[Row]:
    build = partial(convolution, "reference/integer_ops/transpose_conv.h: TransposeConv")
    return layer_rows(build, "reference/transpose_conv.h: TransposeConv")
