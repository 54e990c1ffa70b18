"""ADD. With `sign` -1 the same kernels subtract. Every loop takes (a, b)."""

from collections.abc import Iterator
from functools import partial

from ... import scalar
from ...checks import INT32, Array
from ...errors import bad_value
from ...formats import DataType, Quant, zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier


def fraction_bits(data_type: DataType) -> int:
    """How far each input is shifted left, so that rescaling it loses next to nothing."""
    return 15 if data_type is DataType.QSYMM16 else 20


def quantized(sign: int, p: PairQuants) -> Kernel:
    """Both inputs go to one scale, twice the larger of theirs, and their sum goes from there to the output's."""
    bits, common_scale = fraction_bits(p.out.data_type), 2 * float(max(p.a.scale, p.b.scale))
    if (to_output := common_scale / 2**bits / float(p.out.scale)) >= 1:  # the runtimes abort, or shift the wrong way
        raise bad_value("quant.scale", p.out.scale, f"more than 2**-{bits - 1} times the inputs' scales in TFLite")
    a_rescale, b_rescale = (quantize_multiplier(float(quant.scale) / common_scale) for quant in (p.a, p.b))
    output_rescale = quantize_multiplier(to_output)
    combine = scalar.add if sign > 0 else scalar.subtract

    def at_common_scale(s: Array, quant: Quant, rescale: tuple[int, int]) -> Array:
        s = scalar.subtract(scalar.widen(s, INT32), zero_point(quant))
        return multiply_by_quantized_multiplier(scalar.shift_left(s, bits), *rescale)

    def element(a: Array, b: Array) -> Array:
        total = combine(at_common_scale(a, p.a, a_rescale), at_common_scale(b, p.b, b_rescale))
        s = multiply_by_quantized_multiplier(total, *output_rescale)
        return scalar.saturate(scalar.add(s, zero_point(p.out)), p.out.data_type.dtype)

    if sign < 0:
        return Kernel("fixed-point subtract", "reference/sub.h: SubElementwise", element, lanes=1)
    return Kernel("fixed-point add", "reference/add.h: AddElementwise", element, lanes=1)


def of_floats(sign: int, _: None) -> Kernel:
    if sign < 0:
        citation = "reference/sub.h: SubWithActivation"
        return Kernel("float subtract", citation, lambda a, b: finite(scalar.subtract(a, b)), lanes=1)
    return Kernel("float add", "reference/add.h: Add", lambda a, b: finite(scalar.add(a, b)), lanes=1)


def entries(sign: int = 1) -> Iterator[Entry]:
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(quantized, sign), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(of_floats, sign), LITERT)


def subtract_entries() -> Iterator[Entry]:
    """SUB is ADD with the rescaled b subtracted, and has ADD's limit on the output scale.

    LiteRT does run a SUB beyond that limit, but it then shifts by a negative count, which C does not define.
    """
    return entries(sign=-1)
