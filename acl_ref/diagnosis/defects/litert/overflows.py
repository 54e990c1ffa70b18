"""Values that leave int32 where the right result is plain. The models are of the runtimes' x86-64 builds."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, INT32, INT32_MAX, Array
from ....formats import DataType
from ....hooks import implementation
from ....operators.common.bounds import NO_CLAMP
from ....parameters.clamps import ACTIVATIONS
from ....targets.litert import pool2d, softmax
from ....targets.litert.broken_scales import overflows_as_the_runtime
from ....targets.neon.pool2d import Cells
from ...mistakes.integers import as_on_x86, overflowing_quantize
from ...variants import Variant, changing
from ..declaring import defect

# The kernel that the target itself uses at the scales of a broken calibration.
WITHOUT_GUARDS = Variant({overflows_as_the_runtime: lambda *quants: True})


@defect(
    "tflite-defect-conversion-overflow",
    "quantize concatenate fully_connected activation",
    "infinity, NaN and a rounded float beyond int32 go to the wrong end of the output's range.",
    "Clamp the input, and replace NaN, before quantizing. Give a fully connected layer a coarser output scale.",
)
def conversion_overflow(call: Call) -> Variant:
    """The kernel with x86-64's conversion to int32, which gives the lowest int32 for anything out of range."""
    return overflowing_quantize(as_on_x86, as_on_x86)


@defect(
    "tflite-defect-fused-bound-overflow",
    "conv2d depthwise_conv2d deconv2d fully_connected pool2d add subtract multiply elementwise",
    "a fused activation's bound wraps around if, in steps of the output scale, it leaves int32.",
    'At such a scale the bound clamps nothing: use "relu" for "relu6", and no activation for "relu_n1_to_1".',
)
def fused_bound_overflow(call: Call) -> list[Variant]:
    """The unclamped result, clamped to the bounds as they come out after wrapping."""
    quant = call.plan().output.quant
    if quant is None or call["activation"] not in ("relu6", "relu_n1_to_1"):
        return []
    steps = np.array(ACTIVATIONS[call["activation"]], FLOAT32) / quant.scale
    if float(steps[1]) + abs(quant.offset) <= INT32_MAX:
        return []
    own_range = call.replace(activation=None).plan().result_range  # `min_bound` and `max_bound` are a later layer

    def clamped(low: int, high: int) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            crossed = np.minimum(np.maximum(output.astype(INT32), low), high)
            return np.asarray(crossed.astype(output.dtype).clip(*own_range))

        return changing(**NO_CLAMP) & Variant(edits=(edit,))

    low, high = (as_on_x86(steps) + np.int32(quant.offset)).tolist()
    wrapped = clamped(max(low, quant.data_type.min), min(high, quant.data_type.max))
    # Where the other layers refuse the bounds, LiteRT's pools go on without any being set.
    return [wrapped, clamped(0, 0)] if call.operator == "pool2d" else [wrapped]


@defect(
    "tflite-defect-average-overflow",
    "pool2d",
    "the sum of an int16 average wraps around in a window of 65,536 positions or more.",
    "Average in two steps, with smaller windows.",
)
def average_overflow(call: Call) -> Variant | None:
    """The int16 average with its sum kept in int32."""

    def in_int32(total: Array, cells: Cells) -> Array:
        total, half = total.astype(INT32), np.asarray(cells // 2, INT32)
        return np.asarray(np.trunc(np.where(total > 0, total + half, total - half) / cells), INT32)

    return Variant({pool2d.rounding_divide: in_int32}) if call.plan().entry.source is DataType.QSYMM16 else None


@defect(
    "tflite-defect-softmax-sum",
    "softmax",
    "the sum of a long, flat row's exponentials wraps around. With 8-bit input, the runtime aborts from a sum of 512.",
    "Dequantize, and take the softmax in float32.",
)
def softmax_sum(call: Call) -> Variant:
    """The softmax with only the low 32 bits of each row's sum."""

    def low_bits(total: Array) -> Array:
        return implementation(softmax.sum_as_int32)(total % 2**32)

    return Variant({softmax.sum_as_int32: low_bits})


@defect(
    "tflite-defect-softmax-distance",
    "softmax",
    "with int16 input and a large beta * scale, a value far below its row's maximum wraps around to a high share.",
    "Keep beta * scale below 5.",
)
def softmax_distance(call: Call) -> Variant:
    """The int16 softmax without acl_ref's limit on a distance from the row's maximum."""
    return WITHOUT_GUARDS
