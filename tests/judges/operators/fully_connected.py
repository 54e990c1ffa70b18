from ..float_bounds import layer_bound, magnitudes


def pins_for_width(width):
    return {"channels": width, "shape": (2, 9)}


def float_bound(call):
    rows, weights = magnitudes(call["x"]), magnitudes(call["weights"])
    depth = weights.shape[1]
    rows = rows if rows.shape[-1] == depth else rows.reshape(-1, depth)
    return layer_bound(call, rows @ weights.T, depth)
