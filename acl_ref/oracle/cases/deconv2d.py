"""Edge cases and mistakes of deconvolution."""

from functools import partial

import numpy as np

from ... import geometry
from ...formats import BYTE_TYPES, QTensor, Quant, with_data
from ...geometry import TO_NHWC, Padding, Pair
from ...operators.upsample2d import upsample2d
from ..calls import Call
from ..draw import Draw
from ..mistakes import operands, structure, sums
from ..variants import Catalogue, Cause, Variant, is_quantized
from . import Arguments, Cases
from .common import draw_padding
from .convolutions import CONVOLUTION_PINS, draw_image_and_filters, draw_kernel_size, draw_layout_and_stride
from .layers import with_stage
from .scenes import Scene, draw_scene, draw_window_padding

MISTAKES = Catalogue()


def _least_image(scene: Scene, size: Pair, padding: Padding) -> Pair:
    """The smallest (height, width) that leaves some output when the padding is cut."""
    rows, columns = geometry.borders("padding", padding)
    if scene is Scene.PADDED:
        return max(rows) + 3, max(columns) + 3
    if scene is Scene.SMALL:
        return max(size[0], *rows), max(size[1], *columns)
    return max(sum(rows) - size[0] + 2, 1), max(sum(columns) - size[1] + 2, 1)


def arguments(draw: Draw) -> Arguments:
    scene = draw_scene(draw)
    size, options = draw_kernel_size(draw, scene), draw_layout_and_stride(draw)
    if scene is Scene.PADDED:
        options["padding"] = draw_window_padding(draw, scene, size, may_reach_extent=True)
    else:
        options["padding"] = draw_padding(draw, size, names=False)
    options["output_padding"] = draw.pick("output_padding", (0, 0, 0, 0, 0, 1, (1, 0, 0, 1), (0, 2)))
    least = _least_image(scene, size, options["padding"])
    tensors = draw_image_and_filters(draw, "deconv2d", scene, options["layout"], size, least)
    return with_stage(draw, "deconv2d", tensors | options)


def _as_convolution(call: Call, fill: int) -> Call:
    """The deconvolution spelt out, with `fill` between and around the pixels. The real kernel never reads those."""
    x, layout = call["x"], call["layout"]
    margins = [axis.size - 1 - cut for axis in call.plan().window or () for cut in (axis.before, axis.after)]
    filled = QTensor(x.data, Quant(x.quant.data_type, x.quant.scale, fill))
    spread = upsample2d(filled, call["stride"], padding=[max(n, 0) for n in margins], layout=layout).data
    rows, columns = (slice(max(-low, 0), min(high, 0) or None) for low, high in (margins[:2], margins[2:]))
    image = QTensor(spread[:, :, rows, columns] if layout == "NCHW" else spread[:, rows, columns], x.quant)
    flipped = with_data(call["weights"], np.flip(call["weights"].data, TO_NHWC[layout][1:3]))
    geometry = ("x", "weights", "stride", "padding", "output_padding")
    return Call("conv2d", image, flipped, **{name: v for name, v in call.arguments.items() if name not in geometry})


@MISTAKES.extend(structure.padding_not_zero_point)
def raw_zeros_inserted(call: Call) -> list[Variant]:
    return [Variant(rewrite=partial(_as_convolution, fill=0), combines=False)] if is_quantized(call) else []


def _spelt_out(cause: Cause, call: Call) -> list[Variant]:
    """The cause's forms in a back end that upsamples first, so that the inserted positions take part in it."""
    if not is_quantized(call) or call["x"].quant.data_type not in BYTE_TYPES:
        return []
    convolution = _as_convolution(call, call["x"].quant.offset)
    upsampling, forms = Variant(rewrite=lambda _: convolution, combines=False), cause.variants(convolution)
    return [(upsampling & form).named(f"{form.form}, after upsampling") for form in forms if form.swaps]


for _cause in (operands.offset_sign, operands.zero_point_ignored, sums.int16_pair_saturation):
    MISTAKES.extend(_cause)(partial(_spelt_out, _cause))


@MISTAKES.add(
    "kernel-not-flipped",
    "The upsampled input is convolved with the kernel as it is stored.",
    "Turn the kernel by 180 degrees, or scatter each input instead: input i adds to the outputs i * stride + tap.",
)
def kernel_not_flipped(call: Call) -> list[Variant]:
    def turned(given: Call) -> Call:
        weights, axes = given["weights"], TO_NHWC[given["layout"]][1:3]
        return given.replace(weights=with_data(weights, np.flip(np.asarray(weights), axes)))

    return [Variant(rewrite=turned)]


CASES = Cases(arguments, CONVOLUTION_PINS, ranks=range(4, 5), mistakes=MISTAKES.causes)
