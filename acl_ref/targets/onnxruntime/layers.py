"""QLinearConv, QLinearMatMul, QGemm and MatMulInteger. All but the last scale their exact sums in float32."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array, Dtype, Value
from ...errors import bad_type, bad_value
from ...formats import BYTE_TYPES, DataType, zero_point
from ...kernel import Bounds, Kernel, unchanged
from ...multiplier import layer_scale
from ...parameters.layers import FactorQuants, QuantizedLayer
from ...parameters.stage import FLOAT, Stage
from ..common import floats
from ..common.sequences import round_then_offset
from ..target import Entry
from .common import ONNXRUNTIME


def float_stage(scale: Value, offset: int, dtype: Dtype, bounds: Bounds) -> Kernel:
    """The output stage: one float32 product, rounded with ties to even, and then the zero point."""

    def element(acc: Array, scale: Value) -> Array:
        steps = scalar.multiply(scalar.to_float(acc), scale)
        s = round_then_offset(steps, offset, dtype, scalar.round_even)
        return scalar.clamp(s, *bounds) if bounds else s

    citation = "mlas/lib/quantize.cpp: MlasRequantizeOutput"
    return Kernel("float stage", citation, element, lanes=1, constants={"scale": scale}, monotonic=True)


def requantize(p: QuantizedLayer) -> Kernel:
    """The output stage of a quantized layer, whose factor is input scale * weight scale / output scale."""
    if p.rescale is not None:
        raise bad_value("multiplier", p.rescale[0], "None on ONNX Runtime, which scales by a float from the scales")
    scale = layer_scale(p.x.scale, p.weights.scale, p.out.scale)
    if not np.isfinite(scale).all():
        raise bad_value("input scale * weight scale / output scale", float(scale.max()), "a finite float32")
    return float_stage(scale if scale.ndim else np.float32(scale), zero_point(p.out), p.out.data_type.dtype, p.bounds)


def stage_alone(p: Stage) -> Kernel:
    """The layers' stage as an operator of its own. Its offset is the output's zero point."""
    limits = np.iinfo(p.dtype)
    if not limits.min <= p.offset <= limits.max:
        raise bad_value("offset", p.offset, f"from {limits.min} to {limits.max} on ONNX Runtime: it is a zero point")
    return float_stage(p.multiplier, p.offset, p.dtype, p.bounds)


def store_sums(quants: FactorQuants) -> Kernel:
    """The kernel of `matmul`, which stores the int32 sums as they are."""
    if quants[0].data_type is DataType.QASYMM8_SIGNED and quants[1].data_type is DataType.QASYMM8:
        raise bad_type("the data type of b", DataType.QASYMM8, "a signed type on ONNX Runtime, if a's is")
    return Kernel("matmul", "matmul_integer.cc: MatMulInteger", unchanged, lanes=1)


def float_entries() -> Iterator[Entry]:
    """The entries of a layer that ONNX Runtime only has in float, such as a deconvolution."""
    yield Entry(DataType.F32, DataType.F32, partial(floats.layer, "mlas/lib/sgemm.cpp: MlasGemm"), ONNXRUNTIME)


def entries() -> Iterator[Entry]:
    """The entries of a layer that has both integer and float kernels."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, requantize, ONNXRUNTIME)
    yield from float_entries()


def output_stage_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `output_stage`: a kernel for each pair of data types that the target has."""
    for out in BYTE_TYPES:
        yield Entry(DataType.S32, out, stage_alone, ONNXRUNTIME, FLOAT)


def matmul_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `matmul`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, DataType.S32, store_sums, ONNXRUNTIME)
