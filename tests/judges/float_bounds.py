"""How far two correct float sums may be apart, by the textbook bound and with none of acl_ref's code."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .windows import image_size, pair, sliding_padding


def sum_bound(magnitude, terms, dtype):
    """`magnitude` is the sum of the terms' absolute values. Each side rounds once a term, and a few times more."""
    kind = np.finfo(dtype)
    least = kind.smallest_subnormal if kind.bits == 16 else kind.smallest_normal  # Armv7 has no subnormals
    bound = (terms + 4) * (float(kind.eps) * magnitude + float(least))
    may_overflow = magnitude + bound > float(kind.max)  # in some order of its terms
    return np.where(np.isfinite(magnitude), np.where(may_overflow, np.inf, bound), 0)


def magnitudes(tensor, layout="NHWC"):
    """Absolute values as float64; an image's as NHWC."""
    values = np.abs(np.asarray(tensor, np.float64))
    return values if layout == "NHWC" else values.transpose(0, 2, 3, 1)


def in_layout(nhwc, layout):
    return nhwc if layout == "NHWC" else nhwc.transpose(0, 3, 1, 2)


def windows(image, size, stride, padding, dilation=1):
    """Of an NHWC image, as (batch, row, column, channel, tap row, tap column)."""
    top, bottom, left, right = sliding_padding(padding, image_size(image, "NHWC"), size, stride, dilation)
    (down, across), gaps = pair(stride), pair(dilation)
    extent = [(taps - 1) * gap + 1 for taps, gap in zip(size, gaps, strict=True)]
    padded = np.pad(image, [(0, 0), (top, bottom), (left, right), (0, 0)])
    return sliding_window_view(padded, extent, (1, 2))[:, ::down, ::across, :, :: gaps[0], :: gaps[1]]


def layer_bound(call, products, terms):
    """`products` has the channels last."""
    bias = 0 if call["bias"] is None else magnitudes(call["bias"])
    return sum_bound(products + bias, terms, call["x"].dtype)


def convolution_bound(call, image, filters, stride=1, padding=0, dilation=1):
    """`image` and `filters` are magnitudes."""
    products = np.tensordot(
        windows(image, filters.shape[1:3], stride, padding, dilation), filters, ((4, 5, 3), (1, 2, 3))
    )
    if pair(stride) == pair(dilation) == (1, 1) and filters.shape[1:3] != (1, 1):
        # The library may use Winograd's transform, in which a tile's pixels and a filter's taps all meet.
        brightest = image.max((1, 2), keepdims=True, where=np.isfinite(image), initial=0)
        products = products + brightest @ filters.max((1, 2)).T
    return in_layout(layer_bound(call, products, filters[0].size), call["layout"])
