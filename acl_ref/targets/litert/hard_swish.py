"""8-bit hard swish, which works in 16-bit fixed point."""

from functools import partial

import numpy as np

from ... import scalar
from ...checks import INT32, INT64, Array
from ...errors import bad_value
from ...formats import zero_point
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.activation import Activation
from .rescale import Multiplier, quantize_multiplier, shorten_multiplier

INT16 = np.dtype(np.int16)
_HEADROOM = 7  # bits by which a difference of two bytes can be shifted within int16


@instruction(lambda a, b: a * b / 2**15)
def high_multiply_16(a: Array, b: int) -> Array:
    """a * b / 2**15 of int16 values, with ties up."""
    return np.asarray((a.astype(INT32) * b + 2**14) >> 15, INT16)


@instruction(lambda a, b: a * b / 2**15)
def truncating_high_multiply_16(a: Array, b: Array) -> Array:
    """a * b / 2**15 of int16 values, rounded toward zero."""
    product = a.astype(INT32) * b
    return np.asarray(np.sign(product) * (np.abs(product) >> 15), INT16)


@instruction(lambda s, shift: s * 2**shift)
def saturating_shift_left_16(s: Array, shift: int) -> Array:
    """s * 2**shift, saturated to int16. As on x86-64, the power of two is an int32, and its shift counts modulo 32."""
    power = -(2**31) if shift % 32 == 31 else 2 ** (shift % 32)
    return np.asarray((s.astype(INT64) * power).clip(-(2**15), 2**15 - 1), INT16)


def rounding_shift_16(s: Array, shift: int) -> Array:
    """RoundingDivideByPOT of int16, to int32. Past 15 bits its mask overflows, and it gives 1 or -1 for every value."""
    if shift > 15:
        return np.where(s < 0, np.int32(-1), np.int32(1))
    return scalar.rounding_shift(s.astype(INT32), shift)


def short_multiplier(real: np.floating) -> Multiplier:
    """A factor as a multiplier of 15 bits, and not the usual 31, and a shift."""
    multiplier, shift = quantize_multiplier(real)
    return Multiplier(int(shorten_multiplier(multiplier)), shift)


def gate(x: Array, multiplier: int, shift: int) -> Array:
    """clamp(x + 3, 0, 6) / 6, with 15 fractional bits. Saturation is the clamp."""
    if shift < 0:
        x = high_multiply_16(saturating_shift_left_16(x, -shift - 1), multiplier)
        third = scalar.widen(saturating_shift_left_16(x, 1), INT32)
    else:
        third = rounding_shift_16(high_multiply_16(x, multiplier), shift)
    return scalar.shift_right(scalar.add(third, 2**15), 1)


def hard_swish(precision: type[np.floating], p: Activation, lanes: int = 1) -> Kernel:
    """x times its gate, both in 16-bit fixed point. The runtime divides the scales in the type `precision`.

    `lanes` is the width of the vector loop that the runtime's compiler made. It matters only at a broken scale.
    """
    fine_scale, out_scale = precision(p.source.scale) / 2**_HEADROOM, precision(p.out.scale)
    if fine_scale >= out_scale:
        raise bad_value("quant.scale", p.out.scale, "more than 1/128 of the input's for hard_swish on this target")
    multiplier, shift = short_multiplier(fine_scale / out_scale)
    to_thirds = short_multiplier(fine_scale / (3 / 2**15))
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(s: Array, to_thirds: Multiplier = to_thirds) -> Array:
        x = scalar.shift_left(scalar.subtract(scalar.widen(s, INT16), source_offset), _HEADROOM)
        gated = truncating_high_multiply_16(gate(x, *to_thirds), high_multiply_16(x, multiplier))
        return scalar.add_saturate(rounding_shift_16(gated, shift), out_offset, p.dtype)

    parameters = {"multiplier": multiplier, "shift": shift} | to_thirds.as_parameters("gate_")
    citation = "reference/hard_swish.h: HardSwish"
    if lanes > 1 and to_thirds.shift < -32:  # a vector that is shifted so far left becomes 0
        in_lanes = partial(element, to_thirds=Multiplier(0, 0))
        return Kernel("hard_swish", citation, in_lanes, element, lanes=lanes, parameters=parameters)
    return Kernel("hard_swish", citation, element, lanes=1, parameters=parameters)
