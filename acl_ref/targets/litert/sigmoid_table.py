"""16-bit logistic and tanh, which interpolate in one table of the logistic function."""

import math

import numpy as np

from ... import scalar
from ...checks import INT32, INT32_MAX, INT32_MIN, Array, Value
from ...errors import bad_value
from ...formats import Quant
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.activation import Activation
from ..common.activations import select_by_sign
from .broken_scales import overflows_as_the_runtime, truncated_to_int32

# Entry i is about 65536 / (1 + exp(-i / 24)). No formula gives them all: they were tuned to suit the interpolation.
# fmt: off
_SIGMOID = np.array([
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064, 42688,
    43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464, 50942, 51409,
    51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433,
    57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110,
    61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990, 63090, 63186,
    63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030, 64090, 64148, 64204, 64257, 64308,
    64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900,
    64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208,
    65221, 65234, 65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367,
    65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449,
    65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491,
    65493, 65495, 65497, 65498, 65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513,
    65514, 65515, 65516, 65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
    65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530,
    65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
    65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535,
], INT32)
# fmt: on
_STEPS_PER_UNIT = 3 * 4096  # of the rescaled input
_MAX_SCALE = 32767 / _STEPS_PER_UNIT


def _input_rescale(quant: Quant, exact_exponents: tuple[int, ...]) -> tuple[int, int]:
    """A 15-bit multiplier and a right shift that bring the input to steps of 1 / 12288.

    A scale within 0.07% of 2**exponent, for one of `exact_exponents`, counts as that power.
    """
    scale = float(quant.scale)
    if scale > _MAX_SCALE and not overflows_as_the_runtime(quant):
        raise bad_value("x.quant.scale", quant.scale, f"at most {_MAX_SCALE:.4g} for QSYMM16 on this target")
    for exponent in exact_exponents:
        if abs(math.log2(scale) - exponent) < 1e-3:
            return int(_STEPS_PER_UNIT * 2.0**exponent), 0
    multiplier, shift = scale * _STEPS_PER_UNIT, 0
    while multiplier <= 32767 / 2 and shift < 31:
        multiplier, shift = 2 * multiplier, shift + 1
    if multiplier < 1:  # only at a scale below 4e-14
        return INT32_MIN, 0  # the runtimes take a multiplier of 0 to mean 3 << shift, and the shift is 31
    return truncated_to_int32(multiplier), shift


def _magnitude(x: Array) -> Array:
    """abs(x) in int32. The lowest int32, which only an overflow gives, counts as the highest."""
    return np.asarray(np.abs(np.maximum(x, -INT32_MAX)))


def _parameters(multiplier: int, shift: int) -> dict[str, Value]:
    """The input's multiplier and shift, and the table, for `Kernel.parameters`."""
    return {"input_multiplier": multiplier, "input_right_shift": shift, "table": _SIGMOID.astype(np.uint16)}


@instruction(lambda position, bits: 2 ** (16 + bits) / (1 + math.exp(-position / 2**bits / 24)))
def sigmoid_between_entries(position: Array, fraction_bits: int, past_the_end: int) -> Array:
    """Interpolate between two entries of the table, or give `past_the_end` beyond its last.

    The position, which counts entries, and the result both have `fraction_bits` fractional bits.
    """
    entry = np.minimum(position >> fraction_bits, _SIGMOID.size - 2)
    below, above, fraction = _SIGMOID[entry], _SIGMOID[entry + 1], position - (entry << fraction_bits)
    line = (below << fraction_bits) + fraction * (above - below)
    return np.where(fraction >> fraction_bits, np.int32(past_the_end << fraction_bits), line)


def logistic(p: Activation) -> Kernel:
    """int16 logistic. The table is for the input's magnitude, and logistic(-x) is 1 - logistic(x)."""
    p.require_fixed_quant()
    multiplier, shift = _input_rescale(p.source, (-12,))

    def element(s: Array) -> Array:
        x = scalar.rounding_shift_up(scalar.multiply(scalar.widen(s, INT32), multiplier), shift)
        of_magnitude = scalar.rounding_shift_up(sigmoid_between_entries(_magnitude(x), 9, 65534), 10)
        return scalar.wrap(select_by_sign(x, of_magnitude, 2**15 - of_magnitude), p.dtype)

    citation = "reference/integer_ops/logistic.h: Logistic"
    return Kernel("16-bit logistic", citation, element, lanes=1, parameters=_parameters(multiplier, shift))


def tanh(p: Activation) -> Kernel:
    """int16 tanh from the same table, as 2 * logistic(2 * x) - 1."""
    p.require_fixed_quant()
    multiplier, shift = _input_rescale(p.source, (-12, -11))

    def element(s: Array) -> Array:
        x = scalar.rounding_shift_up(scalar.multiply(scalar.widen(s, INT32), multiplier), shift)
        above_half = scalar.subtract(sigmoid_between_entries(_magnitude(x), 8, 65535), 2**23)
        of_magnitude = scalar.rounding_shift_up(above_half, 8)
        return scalar.wrap(select_by_sign(x, of_magnitude, -of_magnitude), p.dtype)

    citation = "reference/integer_ops/tanh.h: Tanh"
    return Kernel("16-bit tanh", citation, element, lanes=1, parameters=_parameters(multiplier, shift))
