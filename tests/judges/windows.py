"""Window arguments in one spelling, worked out apart from acl_ref's own geometry."""

import numpy as np


def pair(value):
    return tuple(np.broadcast_to(value, 2).tolist())


def sides(padding):
    """As (top, bottom, left, right)."""
    given = np.ravel(padding)
    return tuple(np.repeat(given, 4 // given.size).tolist())


def image_size(tensor, layout):
    return tensor.shape[layout.index("H")], tensor.shape[layout.index("W")]


def sliding_padding(padding, image, size, stride, dilation=1):
    if not isinstance(padding, str):
        return sides(padding)
    padded = []
    for length, taps, step, gap in zip(image, size, pair(stride), pair(dilation), strict=True):
        outputs = -(-length // step)
        needed = max((outputs - 1) * step + (taps - 1) * gap + 1 - length, 0) if padding == "same" else 0
        padded += [needed // 2, needed - needed // 2]
    return tuple(padded)


def transposed_padding(padding, output_padding):
    """What a deconvolution cuts from each side; negative where it adds."""
    height, width = pair(output_padding) if np.size(output_padding) < 4 else (None, None)
    added = output_padding if height is None else (0, height, 0, width)
    return tuple(cut - more for cut, more in zip(sides(padding), added, strict=True))
