"""DEPTHWISE_CONV_2D. Its sums are exact."""

from collections.abc import Iterator
from functools import partial

from ..target import Row
from .layers import convolution_without_int32_sums_of_int16, layer_rows


def rows() -> Iterator[Row]:
    citation = "reference/integer_ops/depthwise_conv.h: DepthwiseConvPerChannel"
    build = partial(convolution_without_int32_sums_of_int16, citation)
    return layer_rows(build, "reference/depthwiseconv_float.h: DepthwiseConv")
