"""Edge cases and mistakes of deconvolution."""

from functools import cache

import numpy as np

from ... import geometry
from ...formats import QTensor, Quant, with_data
from ...geometry import TO_NHWC, Padding, Pair, as_nhwc
from ...operators.upsample2d import upsample2d
from ..calls import Call
from ..draw import Draw
from ..mistakes import structure
from ..variants import Catalogue, Variant, is_quantized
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


@MISTAKES.extend(structure.padding_not_zero_point)
def raw_zeros_inserted(call: Call) -> list[Variant]:
    @cache
    def as_convolution(given: Call) -> Call:
        """The deconvolution spelt out, since the real kernel never touches the inserted positions."""
        window, x, nchw = given.plan().window or (), given["x"], given["layout"] == "NCHW"
        margins = [axis.size - 1 - cut for axis in window for cut in (axis.before, axis.after)]
        raw = QTensor(x.data, Quant(x.quant.data_type, x.quant.scale))
        spread = upsample2d(raw, given["stride"], padding=[max(n, 0) for n in margins], layout=given["layout"]).data
        rows, columns = (slice(max(-low, 0), min(high, 0) or None) for low, high in (margins[:2], margins[2:]))
        flipped = as_nhwc(given["weights"].data, given["layout"])[:, ::-1, ::-1].transpose(
            (0, 3, 1, 2) if nchw else (0, 1, 2, 3)
        )
        image = QTensor(spread[:, :, rows, columns] if nchw else spread[:, rows, columns], x.quant)
        options = {
            name: given[name]
            for name in (
                "bias",
                "quant",
                "activation",
                "layout",
                "multiplier",
                "shift",
                "min_bound",
                "max_bound",
                "target",
            )
        }
        return Call("conv2d", image, QTensor(flipped, given["weights"].quant), **options)

    return [Variant(rewrite=as_convolution, combines=False)] if is_quantized(call) else []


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
