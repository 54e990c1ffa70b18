"""QLinearSoftmax: float32 exponentials from a table, summed from left to right, and divided in float64."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, FLOAT32_MAX, FLOAT64, Array
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType, zero_point
from ...kernel import Kernel, SoftmaxKernel
from ...parameters.softmax import Softmax
from ..common import floats
from ..common.sequences import ONE, round_then_offset
from ..target import Entry
from .common import ONNXRUNTIME

_CITATION = "qlinear_softmax.cc: QlinearSoftmaxCPU"
_HEADROOM = 5  # the table's largest entry is exp(5) times below what would make a row's sum overflow


def exponential_table(scale: float, width: int) -> Array:
    """exp(-distance * scale) for each distance below a row's maximum, all multiplied by one very large factor.

    The factor cancels in the division, but it decides how each entry is rounded to float32.
    """
    largest_term = np.float32(FLOAT32_MAX) / np.float32(max(width, 1))
    lift = max(float(np.float32(math.log(largest_term))) - _HEADROOM, 0) / scale
    return np.array([math.exp((lift - distance) * scale) for distance in range(256)], FLOAT32)


def quantized(p: Softmax) -> Kernel:
    """The kernel of an 8-bit softmax, into any output quantization."""
    assert p.out
    if p.beta != 1:
        raise bad_value("beta", p.beta, "1 on ONNX Runtime; multiply x's scale by it instead")
    if p.out.scale < 2**-30:
        raise bad_value("quant.scale", p.out.scale, "at least 2**-30 for softmax on ONNX Runtime")
    table = exponential_table(float(p.quant.scale), p.width)
    levels, offset = np.floor(ONE / p.out.scale), zero_point(p.out)

    def element(exponential: Array, total: Array) -> Array:
        steps = scalar.divide(scalar.multiply(scalar.to_float(exponential, FLOAT64), levels), total)
        return round_then_offset(steps, offset, p.dtype, scalar.round_even)

    return SoftmaxKernel(
        "table softmax",
        _CITATION,
        element,
        lanes=1,
        parameters={"table": table, "levels": levels},
        exponential=Kernel("exponential", _CITATION, lambda distance: table[distance], lanes=1),
        takes_distance=True,
        vectors_end=p.width,
        order="by vector",
    )


def entries() -> Iterator[Entry]:
    """The entries of `softmax`."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized, ONNXRUNTIME)
    of_floats = partial(floats.softmax, "mlas/lib/compute.cpp: MlasComputeSoftmax")
    yield Entry(DataType.F32, DataType.F32, of_floats, ONNXRUNTIME)
