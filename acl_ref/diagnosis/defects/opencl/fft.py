"""Defects of F32 convolution by the Fourier transform, which CLFFTConvolutionLayer.cpp does for large kernels."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, Array
from ...variants import Variant
from ..declaring import defect
from ..neon.common import filters_of, window_of
from ..neon.winograd import allowing_transform_error

_USE_NHWC = "Use NHWC for this layer."


def _filters_in_a_group(call: Call) -> int:
    """The number of output channels in each group of a convolution."""
    return len(filters_of(call)) // int(call["groups"])


def _uses_fft(call: Call) -> bool:
    """Whether the library convolves this call by the Fourier transform."""
    _, height, width, depth = filters_of(call).shape
    keeps_size = all(
        axis.before == axis.after == height // 2 and axis.outputs == axis.length and axis.dilation == 1
        for axis in window_of(call)
    )
    is_planar_f32 = call["layout"] == "NCHW" and call.plan().output.dtype == FLOAT32
    return is_planar_f32 and height == width > 5 and depth > _filters_in_a_group(call) and keeps_size


@defect(
    "acl-defect-26-opencl-fft-error",
    "conv2d",
    "on OpenCL NCHW, an F32 convolution by the Fourier transform gives each output the rounding errors of the whole "
    "image. That is more than any order of its own sum gives.",
    "Accept it as rounding, or use NHWC for this layer.",
)
def fft_error(call: Call) -> Variant | None:
    """If ACL convolves this call by the Fourier transform, the variant that allows that transform's rounding errors."""
    return Variant(edits=(allowing_transform_error(call, None),)) if _uses_fft(call) else None


@defect(
    "acl-defect-27-opencl-fft-one-filter",
    "conv2d",
    "on OpenCL NCHW, an F32 convolution of one image with one large filter repeats a row from above the output.",
    _USE_NHWC,
)
def fft_one_filter(call: Call) -> Variant | None:
    """For a Fourier convolution of one image with one filter, the variant that repeats a row from above the output."""
    if not (_uses_fft(call) and call["x"].shape[0] == _filters_in_a_group(call) == 1):
        return None
    rows, columns = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        uncropped = call.replace(padding=(rows.size - 1, rows.after, columns.before, columns.after), stride=1)
        return np.broadcast_to(uncropped.output()[:, :, :1], output.shape)

    return Variant(edits=(edit, allowing_transform_error(call, None)))


@defect(
    "acl-defect-28-opencl-fft-batch",
    "conv2d",
    "on OpenCL NCHW, an F32 convolution with large filters mixes up a batch. One filter without a bias gives the first "
    "image's output for all. As many filters as images give image i under filter i as the first image. Others crash.",
    _USE_NHWC,
)
def fft_batch(call: Call) -> Variant | None:
    """For a Fourier convolution of several images, the variant that mixes them up; None for shapes that crash.

    One filter without a bias gives the first image's output for all. With as many filters as images, channel i of the
    first output comes from image i, and the other outputs may hold anything.
    """
    images = call["x"].shape[0]
    if not (_uses_fft(call) and images > 1):
        return None

    def first_for_all(output: Array, actual: Array) -> Array:
        return np.broadcast_to(output[:1], output.shape)

    if _filters_in_a_group(call) == 1 and call["bias"] is None:
        as_first = call.replace(x=call["x"][:1])
        return Variant(edits=(first_for_all, allowing_transform_error(as_first, None)))

    def diagonal(image: Array) -> Array:
        channel = np.arange(image.shape[1])
        return np.asarray(image[channel % images, channel])

    def edit(output: Array, actual: Array) -> Array:
        theirs = np.broadcast_to(actual[0], output.shape)
        near = allowing_transform_error(call, None)(output, theirs)
        return np.concatenate([diagonal(near)[None], actual[1:]])

    return Variant(edits=(edit,)) if images == _filters_in_a_group(call) else None
