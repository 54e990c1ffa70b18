import numpy as np

from ..float_bounds import convolution_bound, magnitudes


def pins_for_width(width):
    return {"layout": "NHWC", "channels": width, "shape": (1, 3, 3, 2), "size": 2}


def float_bound(call):
    image, filters = (magnitudes(call[name], call["layout"]) for name in ("x", "weights"))
    groups = image.shape[3] // filters.shape[3]
    in_own_group = np.repeat(np.eye(groups), len(filters) // groups, 0).repeat(filters.shape[3], 1)
    filters = np.tile(filters, groups) * in_own_group[:, None, None]
    return convolution_bound(call, image, filters, call["stride"], call["padding"], call["dilation"])
