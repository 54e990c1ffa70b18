"""FULLY_CONNECTED has the convolutions' fixed-point stage, where LiteRT's scales in float64."""

from collections.abc import Iterator
from functools import partial

from ..litert.layers import layer_rows, requantize
from ..target import Row
from .inherited import on_micro


def rows() -> Iterator[Row]:
    build = partial(requantize, "reference/integer_ops/fully_connected.h: FullyConnected")
    return on_micro(layer_rows(build, "reference/fully_connected.h: FullyConnected"))
