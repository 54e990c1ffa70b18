"""What the edge cases of several operators share."""

import numpy as np

from ... import dispatch
from ...checks import Array
from ...formats import ASYMMETRIC_TYPES, BYTE_TYPES, DataType, QTensor, Quant, Tensor
from ...geometry import TO_NHWC, Padding, Shape, in_layout
from ..draw import Draw
from . import Arguments


def type_pair(draw: Draw, operator: str, mode: str = "") -> tuple[DataType, DataType]:
    """Draw an input and an output type that the target has and the pins allow.

    F32 to 8 bits is the commonest pair, and those with F16 are the rarest.
    """
    target, source, out = draw.target, draw.pins.get("source_type"), draw.pins.get("data_type")
    entries = [(entry.source, entry.out) for entry in dispatch.entries(target, operator) if entry.mode == mode]
    fitting = [entry for entry in entries if source in (None, entry[0]) and out in (None, entry[1])]
    if not fitting:
        default = next(
            (entry for entry in entries if entry[0] == source or entry[1] == out), (*entries, (DataType.F32,) * 2)[0]
        )
        dispatch.entry(target, operator, source or default[0], out or default[1], ("source_type", "data_type"), mode)
    common = [entry for entry in fitting if entry[0] is DataType.F32 and entry[1] in BYTE_TYPES]
    return draw.choice(common * 12 + [entry for entry in fitting if DataType.F16 not in entry] * 3 + fitting)


def mostly_quantized_pair(draw: Draw, operator: str, mode: str = "") -> tuple[DataType, DataType]:
    """Like `type_pair`, but half of the float inputs are drawn again, since quantized types matter more here."""
    source, out = type_pair(draw, operator, mode)
    return type_pair(draw, operator, mode) if source.is_float and draw.one_in(2) else (source, out)


def draw_type(draw: Draw, operator: str) -> DataType:
    """Draw the type of an operator's input, which is seldom a float."""
    return mostly_quantized_pair(draw, operator)[0]


def related_quant(draw: Draw, data_type: DataType, source: Quant) -> Quant:
    """Draw an output quantization of this type whose scale is near the input's, so that most values stay in range."""
    more_bits = 8 * (data_type.dtype.itemsize - source.data_type.dtype.itemsize)
    finer = 2.0 ** (0.75 * more_bits) if more_bits < 0 or (more_bits and draw.one_in(2)) else 1
    ratio = draw.choice((1, 2, 2, 2, 0.5, 4, 6)) if draw.integer(0, 4) < 3 else draw.scale(-2, 1)
    return draw.output_quant(data_type, scale=float(source.scale) * ratio / finer)


def _brightness(draw: Draw, shape: Shape) -> Array:
    """Draw values from 0 to 1 that look like a ReLU's output. Up to half are 0, or nearly all are 1."""
    mean, spread = draw.choice([(0, 0.3), (0.4, 0.3), (0.8, 0.3), (1, 0.1), (1, 0.01)])
    return draw.normal(shape, mean, spread).clip(0, 1)


def draw_input(draw: Draw, data_type: DataType, shape: Shape, lifelike: bool = False) -> Tensor:
    """An operator's first input.

    Values that cancel in a sum hide its overflow, so some inputs lie on one side of zero, as they do after a ReLU. With
    `lifelike`, most do.
    """
    one_sided = not draw.one_in(3) if lifelike else draw.one_in(10)
    if data_type.is_float:
        return (6 * _brightness(draw, shape)).astype(data_type.dtype) if one_sided else draw.floats(data_type, shape)
    quant = draw.source_quant(data_type)
    if not one_sided:
        return draw.tensor(quant, shape)
    low = data_type.min if data_type in ASYMMETRIC_TYPES else 0
    if not draw.pins.keys() & {"source_quant", "source_offset"} and not draw.one_in(3):
        quant = Quant(data_type, quant.scale, low)
    return QTensor(np.rint(low + _brightness(draw, shape) * (data_type.max - low)).astype(int), quant)


def draw_image(
    draw: Draw, operator: str, layout: str, least: Shape, channels: Shape, spare: int = 5, wide_rows: bool = False
) -> tuple[Tensor, int]:
    """Draw an image, and return it with its number of channels, which is one of `channels`.

    It has the (height, width) `least`, or up to `spare` more. With `wide_rows`, half are a further 16 columns wide.
    """
    data_type = draw_type(draw, operator)

    def shape() -> Shape:
        wide = 16 if wide_rows and draw.one_in(2) else 0
        height, width = least[0] + draw.integer(0, spare), least[1] + draw.integer(0, spare) + wide
        return in_layout((draw.choice((1, 1, 2)), height, width, draw.choice(channels)), layout)

    x = draw_input(draw, data_type, draw.pinned("shape", shape))
    return x, x.shape[TO_NHWC[layout][3]] if len(x.shape) == 4 else 1


def draw_padding(draw: Draw, size: Shape, names: bool = True) -> Padding:
    """Padding for a window of `size`: none, a little on each side or, if `names` allows it, "same"."""

    def any_padding() -> Padding:
        style = draw.integer(0, 3)
        if style == 1 and names:
            return "same"
        return tuple(draw.integer(0, min(taps - 1, 3)) for taps in size for _ in range(2)) if style else 0

    return draw.pinned("padding", any_padding)


def draw_bounds(draw: Draw, data_type: DataType) -> Arguments:
    """Now and then a `min_bound`, a `max_bound` or both, which leave the middle of the range."""
    if draw.pins.keys() & {"min_bound", "max_bound"} or not draw.one_in(8):
        return {}
    low: float
    high: float
    if data_type.is_float:
        low, high = -draw.integer(0, 12) / 4, draw.integer(1, 12) / 4
    else:
        third = (data_type.max - data_type.min) // 3
        low, high = data_type.min + draw.integer(1, third), data_type.max - draw.integer(1, third)
    return draw.choice([{"min_bound": low, "max_bound": high}] * 2 + [{"min_bound": low}, {"max_bound": high}])
