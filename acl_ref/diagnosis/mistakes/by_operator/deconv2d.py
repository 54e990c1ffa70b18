"""The mistakes that are particular to deconv2d."""

from functools import partial

import numpy as np

from ....call import Call
from ....formats import BYTE_TYPES, QTensor, Quant, with_data
from ....geometry import TO_NHWC
from ....operators.upsample2d import upsample2d
from ...variants import Catalogue, Cause, Variant, is_quantized
from .. import operands, structure, sums

MISTAKES = Catalogue()


def _as_convolution(call: Call, fill: int) -> Call:
    """The convolution that equals this deconvolution, on an input that has `fill` between and around its pixels."""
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
    """For quantized input, the variant that fills the gaps between pixels with raw 0, and not the zero point."""
    return [Variant(rewrite=partial(_as_convolution, fill=0), combines=False)] if is_quantized(call) else []


def _spelt_out(cause: Cause, call: Call) -> list[Variant]:
    """A general cause's variants for a deconvolution that is done as an upsampling and then a convolution.

    There the mistake also acts on the positions that are inserted between the pixels.
    """
    if not is_quantized(call) or call["x"].quant.data_type not in BYTE_TYPES:
        return []
    convolution = _as_convolution(call, call["x"].quant.offset)
    upsampling, variants = Variant(rewrite=lambda _: convolution, combines=False), cause.variants(convolution)
    return [(upsampling & v).named(f"{v.label}, after upsampling") for v in variants if v.swaps]


for _cause in (operands.offset_sign, operands.zero_point_ignored, sums.int16_pair_saturation):
    MISTAKES.extend(_cause)(partial(_spelt_out, _cause))


@MISTAKES.add(
    "kernel-not-flipped",
    "The upsampled input is convolved with the kernel as it is stored.",
    "Turn the kernel by 180 degrees, or scatter each input instead: input i adds to the outputs i * stride + tap.",
)
def kernel_not_flipped(call: Call) -> list[Variant]:
    """The variant whose kernel is turned by 180 degrees, as it is for a back end that forgets to turn it."""

    def turned(given: Call) -> Call:
        weights, axes = given["weights"], TO_NHWC[given["layout"]][1:3]
        return given.replace(weights=with_data(weights, np.flip(np.asarray(weights), axes)))

    return [Variant(rewrite=turned)]
