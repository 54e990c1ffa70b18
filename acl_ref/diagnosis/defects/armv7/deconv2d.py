"""A defect of deconvolution that gives other outputs with 32-bit addresses."""

import numpy as np

from ....call import Call
from ...variants import Variant
from ..declaring import another_model_of
from ..neon import layers
from ..neon.common import undefined_lines, window_of


@another_model_of(layers.deconv_large_padding, "deconv2d")
def large_padding(call: Call) -> list[Variant] | Variant | None:
    """Model Armv7's deconvolution with padding as large as its kernel. With stride 1 it is as on AArch64.

    With a larger stride, the upsampling that crashes on AArch64 may survive, since 32-bit addresses wrap around. The
    inputs that the padding should cut from one edge then land at the opposite edge of a neighbouring row or image. The
    variant allows any value in the outputs that read them.
    """
    window = window_of(call)
    if all(axis.stride == 1 for axis in window):
        return layers.deconv_large_padding.variants(call)
    rows, columns = (
        (np.arange(axis.outputs) <= axis.after - axis.size) | (np.arange(axis.outputs)[::-1] <= axis.before - axis.size)
        for axis in window
    )
    return undefined_lines(call, rows, columns)
