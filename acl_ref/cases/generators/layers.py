"""What the edge cases of the layers with weights share: the weights, and all that acts after the sum."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...call import Call
from ...checks import INT32, INT64, Array, Dtype
from ...formats import PLAIN_TYPES, DataType, QTensor, Quant, Tensor, quant_with
from ...geometry import Shape, as_nhwc
from ...hardware.accumulators import accumulators
from ...multiplier import PerChannel, layer_multiplier, layer_scale
from ...targets import target_named
from ..draw import WIDTHS, Draw, checked_case_size, thresholds
from . import Arguments
from .common import draw_bounds

WEIGHTED_PINS = ("source_quant", "other_quant", "per_channel", "channels", "bias")
MOST_WEIGHTS = 40_000  # in a deep case, unless pins ask for more

_BOUNDED_ACTIVATIONS = ("relu6", "relu_n1_to_1")
_LARGEST_BIAS = {INT32: 2**30, INT64: 2**40}  # which leaves room for the sum


def pinned_channels(draw: Draw) -> int | None:
    """The output channels that a pin asks for, by itself or by having a value for each."""
    scales = draw.pins["other_quant"].scale if "other_quant" in draw.pins else None
    values = (scales, draw.pins.get("multiplier"), draw.pins.get("shift"))
    lengths = [len(vector) for vector in values if isinstance(vector, np.ndarray)]
    return draw.pinned("channels", lambda: lengths[0] if lengths else None)


def draw_channels(draw: Draw, usual: Sequence[int]) -> int:
    """The number of output channels: the pinned one, or else one of the `usual` ones."""
    return pinned_channels(draw) or draw.choice(usual)


def draw_matrix_shape(draw: Draw) -> Shape:
    """Draw (rows, depth). The number of rows chooses among a runtime's kernels, and 300 products can pass 2**24."""
    if draw.one_in(8):
        return draw.choice((1, 1, 2, 5)), draw.choice((512, 1024, 1280, 2048, 4100))
    return draw.choice((1, 1, 2, 3, 4, 5, 5, 8, 13, 33)), draw.choice((*WIDTHS, 2, 64, 300))


def draw_columns(draw: Draw, depth: int) -> int:
    """Draw the number of output channels of a matrix product that sums `depth` terms."""
    return draw_channels(draw, [width for width in WIDTHS if width * depth <= MOST_WEIGHTS] or WIDTHS[:2])


def _weight_type(draw: Draw, source: DataType) -> DataType:
    """Draw a type of weights that the target takes with input of type `source`."""
    is_unsigned = source is DataType.QASYMM8
    may_mix_signs = not (is_unsigned and draw.rules.symmetric_weights)
    if draw.pick("per_channel", (False, False, may_mix_signs)):
        if target_named(draw.target).has_channel_offsets and draw.one_in(2):
            is_uint8 = is_unsigned and draw.one_in(2)
            return DataType.QASYMM8_PER_CHANNEL if is_uint8 else DataType.QASYMM8_SIGNED_PER_CHANNEL
        return DataType.QSYMM8_PER_CHANNEL
    if is_unsigned and not (may_mix_signs and draw.one_in(8)):
        return DataType.QASYMM8
    return DataType.QASYMM8_SIGNED


def quantized_weights(draw: Draw, quant: Quant, shape: Shape, lifelike: bool = False) -> QTensor:
    """Draw weights with this quantization. Lifelike ones may cluster around the zero point, as trained ones do."""
    low, high, offset = quant.data_type.min, quant.data_type.max, quant.offset
    if low < 0 and draw.rules.symmetric_weights:
        low += 1
        if not draw.pins.keys() & {"other_quant", "other_offset"}:
            offset = 0
    centre = int(np.median(offset))  # of all channels, if each has its own zero point
    if lifelike and draw.one_in(2):
        data = np.rint(draw.normal(shape, centre, 40)).clip(low, high).astype(int)
    else:
        data = draw.integers(shape, low, high, centre)
    return QTensor(data, quant_with(quant, offset=offset))


def draw_weights(draw: Draw, x: Tensor, shape: Shape, channel_axis: int, lifelike: bool = False) -> Tensor:
    """Draw weights of `shape` that go with x: floats for floats, and otherwise quantized ones."""
    if not isinstance(x, QTensor):
        return draw.floats(PLAIN_TYPES[x.dtype], shape)
    quant = draw.other_quant(_weight_type(draw, x.quant.data_type), shape[channel_axis])
    return quantized_weights(draw, quant, shape, lifelike)


def _output_quant(draw: Draw, x: Quant, weights: Quant, sums: Array) -> Quant:
    """Draw the output's quantization. Its scale is chosen by how many units of the sum make one step."""
    typical = max(int(np.abs(sums.astype(INT64)).sum()) // sums.size, 1)
    spreading = 2.0 ** typical.bit_length() / 2 ** (8 * x.data_type.dtype.itemsize - 2)
    styles: list[Callable[[], float]] = [
        lambda: spreading * draw.scale(-1, 0),  # typical sums fill the output's range
        lambda: spreading * draw.scale(-1, 1),
        lambda: 2,  # every other sum is a tie
        lambda: draw.choice((2, 4, 8)),
        lambda: draw.scale(19, 22) * 1.1,  # the multiplier's last bits move a threshold
        lambda: draw.scale(-1, 3),  # near and above a multiplier of 1
    ]
    return draw.output_quant(x.data_type, scale=float(x.scale * np.max(weights.scale)) * draw.choice(styles)())


def _in_activation_units(draw: Draw, x: Quant, out: Quant) -> tuple[Quant, Quant]:
    """Rescale both by one factor, so that an activation's bounds lie tens of steps apart or, rarely, beyond int32."""
    step = 2.0 ** -draw.integer(29, 33) if draw.one_in(16) else 0.04
    factor = 2.0 ** round(math.log2(step / out.scale))
    return Quant(x.data_type, x.scale * factor, x.offset), Quant(out.data_type, out.scale * factor, out.offset)


def _own_rescale(draw: Draw, real: Array) -> tuple[PerChannel, PerChannel]:
    """A multiplier and shift near those of the scale `real`, but not so near that a back end can ignore them."""
    multiplier, shift = layer_multiplier(real * np.float32(draw.choice((0.5, 0.8, 1.3, 2))))
    if not (real.ndim and draw.rules.multipliers_from_scales):
        multiplier = multiplier | draw.choice((0, 1, 64, 127))  # bits that no float32 has
    return draw.pins.get("multiplier", multiplier), draw.pins.get("shift", shift)


def _has_own_rescale(draw: Draw) -> bool:
    """Decide whether the case states a multiplier and a shift, instead of leaving them to the scales."""
    pinned = [draw.pins[name] for name in ("multiplier", "shift") if name in draw.pins]
    return any(value is not None for value in pinned) if pinned else draw.one_in(8)


def _aimed_bias(draw: Draw, sums: Array, rescale: tuple[PerChannel, PerChannel], out: Quant, dtype: Dtype) -> Array:
    """A bias that puts the middle row of `sums`, which is (pixels, channels), at rounding thresholds."""
    (multiplier, shift), largest = rescale, _LARGEST_BIAS[dtype]
    low, high = out.data_type.min - out.offset, out.data_type.max - out.offset - 1
    aims = thresholds(draw.noise(), sums.shape[1], multiplier * 0.5 ** (shift + 31.0), shift, low, high, 2 * largest)
    bias: Array = (aims - sums[len(sums) // 2]).clip(-largest, largest).astype(dtype)
    return bias


def with_stage(draw: Draw, operator: str, arguments: Arguments) -> Arguments:
    """Add a bias, an output quantization, rescaling and clamps to the `arguments` that make a layer's sums."""
    x, weights = arguments["x"], arguments["weights"]
    summing = Call(operator, **arguments, target=draw.target)
    checked_case_size("the output's shape", summing.plan().output.shape)
    sums = accumulators(summing)
    sums = as_nhwc(sums, arguments["layout"]) if "layout" in arguments else sums
    sums = sums.reshape(-1, sums.shape[-1])
    activation = draw.pick("activation", (None, None, None, "relu", "relu6", "relu6", "relu_n1_to_1"))
    with_bias = draw.pick("bias", (False, True, True, True))
    if not isinstance(x, QTensor):
        data_type = PLAIN_TYPES[x.dtype]
        bias = draw.floats(data_type, sums.shape[1:]) if with_bias else None
        return arguments | {"bias": bias, "activation": activation} | draw_bounds(draw, data_type)

    source = x.quant
    out = source if draw.pins.get("quant", True) is None else _output_quant(draw, source, weights.quant, sums)
    if activation in _BOUNDED_ACTIVATIONS and not draw.pins.keys() & {"quant", "source_quant"}:
        source, out = _in_activation_units(draw, source, out)
    stage = {"x": QTensor(x.data, source), "quant": out, "activation": activation} | draw_bounds(draw, out.data_type)

    real = layer_scale(source.scale, weights.quant.scale, out.scale)
    rescale = layer_multiplier(real)
    if _has_own_rescale(draw):
        stage["multiplier"], stage["shift"] = rescale = _own_rescale(draw, real)
    if with_bias:
        dtype = INT64 if source.data_type is DataType.QSYMM16 and not draw.one_in(4) else INT32
        small = draw.integers(sums.shape[1:], -5000, 5000).astype(dtype)
        stage["bias"] = small if draw.one_in(4) else _aimed_bias(draw, sums, rescale, out, dtype)
    return arguments | stage
