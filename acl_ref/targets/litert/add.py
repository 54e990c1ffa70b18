"""ADD. With `sign` -1 the same kernels subtract. Every loop takes (a, b)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import Array
from ...errors import bad_value
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.sequences import centred
from ..target import Entry
from .broken_scales import overflows_as_the_runtime
from .common import LITERT, QUANTIZED_TYPES, finite, stored
from .rescale import LATEST, Multiplier, Rescale, Scaling, quantize_multiplier, rescale_with_wrapping_shift


class CommonScale(NamedTuple):
    """How two inputs are brought to one scale, so that they can be added or subtracted as integers.

    Each is first shifted left, so that rescaling it loses next to nothing. One step is then `scale / 2**left_shift`.
    """

    quants: PairQuants
    scale: float  # twice the larger of the inputs' scales
    left_shift: int
    a: Multiplier
    b: Multiplier
    rescale: Rescale

    @staticmethod
    def of(p: PairQuants, left_shift: int, scaling: Scaling) -> "CommonScale":
        """Work out the common scale of two inputs, and each one's multiplier."""
        scale = 2 * scaling.precision(max(p.a.scale, p.b.scale))
        a, b = quantize_multiplier(p.a.scale / scale), quantize_multiplier(p.b.scale / scale)
        return CommonScale(p, float(scale), left_shift, a, b, scaling.rescale)

    def convert(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Both inputs' stored values, in steps of the common scale."""
        a = self.rescale(scalar.shift_left(centred(a, self.quants.a), self.left_shift), *self.a)
        b = self.rescale(scalar.shift_left(centred(b, self.quants.b), self.left_shift), *self.b)
        return a, b

    def as_parameters(self) -> dict[str, int]:
        """The integers by name, for `Kernel.parameters`."""
        return {"left_shift": self.left_shift} | self.a.as_parameters("a_") | self.b.as_parameters("b_")


def fraction_bits(data_type: DataType) -> int:
    """How far ADD and SUB shift each input to the left."""
    return 15 if data_type is DataType.QSYMM16 else 20


def quantized(sign: int, p: PairQuants, scaling: Scaling = LATEST) -> Kernel:
    """Both inputs go to one scale, twice the larger of theirs, and their sum goes from there to the output's."""
    bits = fraction_bits(p.out.data_type)
    common = CommonScale.of(p, bits, scaling)
    factor = scaling.precision(common.scale) / (scaling.precision(p.out.scale) * 2**bits)
    # From a factor of 1 on the runtimes abort, except that LiteRT runs a SUB, with a right shift by a negative count.
    if factor >= 1 and not (sign < 0 and overflows_as_the_runtime(p.a, p.b, p.out)):
        raise bad_value("quant.scale", p.out.scale, f"more than 2**-{bits - 1} times the inputs' scales in TFLite")
    to_output = quantize_multiplier(factor)
    combine = scalar.add if sign > 0 else scalar.subtract

    def element(rescale: Callable[[Array, int, int], Array], a: Array, b: Array) -> Array:
        return stored(rescale(combine(*common.convert(a, b)), *to_output), p.out)

    parameters = common.as_parameters() | to_output.as_parameters()
    name = "fixed-point add" if sign > 0 else "fixed-point subtract"
    citation = "reference/add.h: AddElementwise" if sign > 0 else "reference/sub.h: SubElementwise"
    if factor < 1:
        return Kernel(name, citation, partial(element, scaling.rescale), lanes=1, parameters=parameters)
    # C does not define that shift. The compiled code has a vector loop for inputs of one shape, which treats it apart.
    in_scalar_code = partial(element, rescale_with_wrapping_shift)
    in_lanes = partial(element, partial(_rescale_in_lanes, p.out.data_type))
    body = in_scalar_code if p.broadcast else in_lanes
    return Kernel(name, citation, body, in_scalar_code, lanes=4, parameters=parameters)


def _rescale_in_lanes(data_type: DataType, x: Array, multiplier: int, shift: int) -> Array:
    """What the vector loop of LiteRT's SUB makes of a negative shift, on x86-64. Every result is -1, 0 or 1.

    The shift leaves only the sign. Rounding then looks at all the bits, or for int16 at the low `shift % 64` of them.
    """
    product = scalar.doubling_high_multiply(x, multiplier)
    mask = 2 ** (shift % 64) - 1 if data_type is DataType.QSYMM16 and shift % 64 < 32 else -1
    is_negative = (product < 0).astype(product.dtype)
    return np.asarray(((product & mask) > (mask >> 1) + is_negative) - is_negative)


def of_floats(sign: int, _: None) -> Kernel:
    """The F32 kernel, which adds for `sign` 1 and subtracts for -1."""
    if sign < 0:
        citation = "reference/sub.h: SubWithActivation"
        return Kernel("float subtract", citation, lambda a, b: finite(scalar.subtract(a, b)), lanes=1)
    return Kernel("float add", "reference/add.h: Add", lambda a, b: finite(scalar.add(a, b)), lanes=1)


def entries(scaling: Scaling = LATEST, sign: int = 1) -> Iterator[Entry]:
    """The types that LiteRT has ADD for, each with what builds its kernel."""
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(quantized, sign, scaling=scaling), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(of_floats, sign), LITERT)


def subtract_entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The entries of SUB, which is ADD with the rescaled b subtracted."""
    return entries(scaling, sign=-1)
