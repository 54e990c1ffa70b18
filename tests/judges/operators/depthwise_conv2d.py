import numpy as np

from ..float_bounds import in_layout, layer_bound, magnitudes, windows


def pins_for_width(width):
    return {"layout": "NHWC", "shape": (1, 3, 3, width), "channels": width}


def float_bound(call):
    image, weights = magnitudes(call["x"], call["layout"]), call["weights"]
    filters = magnitudes(weights.reshape(1, *weights.shape[-3:]), call["layout"])[0]
    image = image.repeat(filters.shape[2] // image.shape[3], 3)
    taps = windows(image, filters.shape[:2], call["stride"], call["padding"], call["dilation"])
    products = np.einsum("nhwcij,ijc->nhwc", taps, filters)
    return in_layout(layer_bound(call, products, filters[..., 0].size), call["layout"])
