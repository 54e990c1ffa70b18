"""Edge cases and mistakes of deconvolution."""

from functools import cache, partial

import numpy as np

from ...formats import QTensor, Quant, with_data
from ...geometry import TO_NHWC, as_nhwc
from ...operators.upsample2d import upsample2d
from ..calls import Call
from ..mistakes import structure
from ..variants import Catalogue, Variant, is_quantized
from . import Cases
from .layers import WEIGHTED_PINS, draw_convolution

MISTAKES = Catalogue()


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


CASES = Cases(
    partial(draw_convolution, operator="deconv2d"),
    (*WEIGHTED_PINS, "size"),
    ranks=range(4, 5),
    mistakes=MISTAKES.causes,
)
