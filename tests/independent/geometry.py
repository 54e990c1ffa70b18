"""Where windows lie, worked out without acl_ref."""

import numpy as np


def pair(value):
    return tuple(np.broadcast_to(value, 2).tolist())


def channels_last(call, tensor):
    data = np.asarray(tensor)
    return np.moveaxis(data, -3, -1) if call["layout"] == "NCHW" else data


def in_layout(call, image):
    return np.moveaxis(image, -1, 1) if call["layout"] == "NCHW" else image


def padding_of(call, extent):
    """((top, bottom), (left, right)) for a window that spans `extent`. "same" puts an odd cell last."""
    padding = call["padding"]
    if padding == "valid":
        return (0, 0), (0, 0)
    if padding != "same":
        sides = tuple(padding) if np.size(padding) == 4 else np.repeat(pair(padding), 2).tolist()
        return tuple(sides[:2]), tuple(sides[2:])
    lengths, strides = channels_last(call, call["x"]).shape[1:3], pair(call["stride"])
    totals = [max((n - 1) // s * s + e - n, 0) for n, s, e in zip(lengths, strides, extent, strict=True)]
    return tuple((total // 2, total - total // 2) for total in totals)


def windows(image, size, stride, padding, fill, dilation=(1, 1)):
    """(batch, row, column, channel, tap row, tap column) of an NHWC image."""
    padded = np.pad(image, ((0, 0), *padding, (0, 0)), constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(padded, extent_of(size, dilation), axis=(1, 2))
    return view[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


def extent_of(size, dilation):
    return tuple((taps - 1) * gap + 1 for taps, gap in zip(size, dilation, strict=True))
