import numpy as np

from ..float_bounds import convolution_bound, magnitudes
from ..windows import pair, transposed_padding


def pins_for_width(width):
    return {"layout": "NHWC", "channels": width, "shape": (1, 3, 3, 2), "size": 2}


def float_bound(call):
    """As the library runs it: a convolution, by flipped filters, of the input spread out."""
    image, filters = (magnitudes(call[name], call["layout"]) for name in ("x", "weights"))
    (batch, height, width, depth), (down, across) = image.shape, pair(call["stride"])
    spread = np.zeros((batch, (height - 1) * down + 1, (width - 1) * across + 1, depth))
    spread[:, ::down, ::across] = image

    border = np.repeat(filters.shape[1:3], 2) - 1 - transposed_padding(call["padding"], call["output_padding"])
    top, bottom, left, right = np.maximum(-border, 0)
    grown = np.pad(spread, [(0, 0), *np.maximum(border, 0).reshape(2, 2), (0, 0)])
    cut = grown[:, top : grown.shape[1] - bottom, left : grown.shape[2] - right]
    return convolution_bound(call, cut, filters[:, ::-1, ::-1])
