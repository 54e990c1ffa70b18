"""MUL. Every loop takes (a, b)."""

from collections.abc import Iterator
from functools import partial

from ... import scalar
from ...checks import INT32, Array
from ...errors import BadValueError, bad_value
from ...formats import BYTE_TYPES, DataType
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.sequences import centred
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite, stored
from .rescale import LATEST, Scaling, quantize_multiplier

# LiteRT's MUL from int16 to 8 bits is for numbers from -1 to 1, and has these two scales built in.
UNIT_SCALE_OF_INT16, UNIT_SCALE_OF_BYTES = 2.0**-15, 2.0**-7


def quantized(p: PairQuants, scaling: Scaling = LATEST) -> Kernel:
    """The integer product of the inputs, rescaled once."""
    to_output = quantize_multiplier(scaling.precision(p.a.scale) * p.b.scale / p.out.scale)

    def element(a: Array, b: Array) -> Array:
        product = scalar.multiply(centred(a, p.a), centred(b, p.b))
        return stored(scaling.rescale(product, *to_output), p.out)

    citation = "reference/integer_ops/mul.h: MulElementwise"
    return Kernel("fixed-point multiply", citation, element, lanes=1, parameters=to_output.as_parameters())


def int16_to_bytes(p: PairQuants) -> Kernel:
    """The product rounded to 15 fractional bits, and then to 7. It takes no multiplier, and so no other scales."""
    built_in = ("a.quant", p.a, UNIT_SCALE_OF_INT16), ("b.quant", p.b, UNIT_SCALE_OF_INT16)
    for name, quant, scale in (*built_in, ("quant", p.out, UNIT_SCALE_OF_BYTES)):
        if quant.scale != scale:
            raise bad_value(f"{name}.scale", quant.scale, f"1/{1 / scale:.0f} in LiteRT's multiply from 16 to 8 bits")
    if p.broadcast:
        raise BadValueError("b.shape must be a's, because LiteRT's multiply from 16 to 8 bits does not broadcast")

    def element(a: Array, b: Array) -> Array:
        product = scalar.multiply(scalar.widen(a, INT32), scalar.widen(b, INT32))
        return stored(scalar.rounding_shift(scalar.rounding_shift_up(product, 15), 8), p.out)

    return Kernel("multiply from 16 to 8 bits", "reference/integer_ops/mul.h: Mul", element, lanes=1)


def of_floats(_: None) -> Kernel:
    """The F32 kernel."""
    return Kernel("float multiply", "reference/mul.h: Mul", lambda a, b: finite(scalar.multiply(a, b)), lanes=1)


def entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The types that LiteRT has MUL for, each with what builds its kernel."""
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(quantized, scaling=scaling), LITERT)
    for out in BYTE_TYPES:
        yield Entry(DataType.QSYMM16, out, int16_to_bytes, LITERT)
    yield Entry(DataType.F32, DataType.F32, of_floats, LITERT)
