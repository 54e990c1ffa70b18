"""Defects of the layers with weights."""

import numpy as np

from ....call import Call
from ....checks import Array
from ....geometry import Axis
from ....multiplier import flush_to_zero
from ...variants import Variant, is_quantized
from ..declaring import another_model_of, defect
from ..neon import layers, winograd
from ..neon.common import filters_of, undefined_lines, window_of

_MOST_FILTERS_FOR_DIRECT_F32 = 16


@defect(
    "acl-defect-16-opencl-tiny-multiplier",
    "conv2d depthwise_conv2d deconv2d fully_connected",
    "on OpenCL, a layer whose multiplier is below 2**-32 takes its shift modulo 32.",
    "Use a finer output scale; with this one every output is the zero point.",
)
def tiny_multiplier(call: Call) -> Variant | None:
    """For a quantized layer, the variant that takes a shift of 32 or more modulo 32, where the result should be 0."""
    if not is_quantized(call):
        return None
    return Variant({flush_to_zero: lambda multiplier, shift: (multiplier, np.fmod(shift, 32))})


@another_model_of(winograd.winograd_error, "conv2d deconv2d")
def winograd_error(call: Call) -> Variant | None:
    """The rounding errors of Winograd's transform, which OpenCL uses from a smaller depth in NHWC."""
    applies = winograd.may_use_winograd(call, least_depth=8 if call["layout"] == "NHWC" else 16)
    return Variant(edits=(winograd.allowing_transform_error(call, winograd.TILE_MARGIN),)) if applies else None


@defect(
    "acl-defect-29-opencl-depthwise-padding",
    "depthwise_conv2d",
    "on OpenCL, a 1x1 depthwise convolution that is padded only at the bottom or right reads past the input.",
    "Pad the input with its zero point yourself, and convolve without padding.",
)
def depthwise_padding(call: Call) -> Variant | None:
    """For a 1x1 kernel with no top or left padding, the variant that allows any value in the padded outputs."""
    window = window_of(call)
    rows, columns = (np.arange(axis.outputs) * axis.stride >= axis.length for axis in window)
    return undefined_lines(call, rows, columns) if all(axis.size == 1 and not axis.before for axis in window) else None


def _upsamples_first(call: Call) -> bool:
    """Whether the library upsamples and then convolves (CLDeconvolutionLayer.cpp: get_deconvolution_method)."""
    if is_quantized(call) and call["weights"].quant.per_channel:
        return True
    has_many_filters = not is_quantized(call) and len(filters_of(call)) > _MOST_FILTERS_FOR_DIRECT_F32
    return any(axis.size != axis.stride for axis in window_of(call)) and (call["layout"] == "NCHW" or has_many_filters)


@defect(
    "acl-defect-30-opencl-deconv-large-padding",
    "deconv2d",
    "on OpenCL, a deconvolution with padding as large as its kernel crashes, or writes the inputs that it should drop "
    "to the other end of the upsampled image.",
    layers.deconv_large_padding.fix,
)
def deconv_large_padding(call: Call) -> Variant | None:
    """If ACL upsamples first, the variant that allows any value in the outputs that too large a padding spoils."""

    def spoilt(axis: Axis) -> Array:
        """Mark the outputs that read an input which the padding should have dropped from the axis's other end."""
        dropped_before, dropped_after = axis.before - (axis.size - 1), axis.after - (axis.size - 1)
        output = np.arange(axis.outputs)
        return (output < dropped_after) | (output >= axis.outputs - dropped_before)

    return undefined_lines(call, *map(spoilt, window_of(call))) if _upsamples_first(call) else None
