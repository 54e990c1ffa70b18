"""BATCH_MATMUL with a quantized or float output. It ends in the fixed-point stage of the convolutions."""

from collections.abc import Iterator
from functools import partial

from ...errors import bad_type, bad_value
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.layers import QuantizedLayer
from ..common import floats
from ..target import Entry
from .common import LITERT, SIGNED_TYPES
from .layers import requantize
from .rescale import LATEST, Scaling

_CITATION = "reference/batch_matmul.h: BatchMatMul"
_INT8_TYPES = (DataType.QASYMM8_SIGNED, DataType.QSYMM8)


def quantized(p: QuantizedLayer, scaling: Scaling, takes_int8_with_int16: bool) -> Kernel:
    """The stage for the sums of a product. `p.x` is the left factor, and `p.weights` the right one."""
    allowed: tuple[DataType, ...] = _INT8_TYPES
    if p.x.data_type is DataType.QSYMM16:
        allowed = (DataType.QSYMM16, *_INT8_TYPES) if takes_int8_with_int16 else (DataType.QSYMM16,)
    if p.weights.data_type not in allowed:
        reason = f"{' or '.join(allowed)} for {p.x.data_type} input on this target"
        raise bad_type("the data type of b", p.weights.data_type, reason)
    if p.x.data_type is DataType.QSYMM16 and p.weights.offset:
        raise bad_value("b.quant.offset", p.weights.offset, "0 for QSYMM16 input in TFLite")
    return requantize(_CITATION, p, scaling)


def entries(scaling: Scaling = LATEST, takes_int8_with_int16: bool = True) -> Iterator[Entry]:
    """The types that LiteRT has BATCH_MATMUL for, each with what builds its kernel."""
    build = partial(quantized, scaling=scaling, takes_int8_with_int16=takes_int8_with_int16)
    for data_type in SIGNED_TYPES:
        yield Entry(data_type, data_type, build, LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(floats.layer, _CITATION), LITERT)
