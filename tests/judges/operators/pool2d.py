from itertools import product

import numpy as np

import acl_ref as acl

from ..float_bounds import in_layout, magnitudes, sum_bound, windows
from ..windows import image_size, pair, sliding_padding


def pins_for_width(width):
    return {"layout": "NHWC", "shape": (1, 3, 3, width)}


def _window(call):
    """Its size, and the padding."""
    image = image_size(call["x"], call["layout"])
    size = image if call["size"] is None else pair(call["size"])
    return size, sliding_padding(call["padding"], image, size, call["stride"])


def float_bound(call):
    if call["kind"] == "max":
        return 0
    (size, (top, bottom, left, right)), (down, across) = _window(call), pair(call["stride"])
    padding = top, bottom + down, left, right + across  # room for the last window of ceil_mode
    image = magnitudes(call["x"], call["layout"])
    values, cells = (windows(pixels, size, call["stride"], padding) for pixels in (image, np.ones_like(image)))
    power = 2 if call["kind"] == "l2" else 1
    total, count, dtype = (values**power).sum((4, 5)), np.maximum(cells.sum((4, 5)), 1), call["x"].dtype
    # A mean also has the roundings of the reciprocal, which may be subnormal, and of the product.
    bound = sum_bound(total, size[0] * size[1], dtype) / count + (total + 1) * float(np.finfo(dtype).smallest_subnormal)
    if call["kind"] == "l2":
        bound = np.fmin(np.sqrt(bound), bound / np.sqrt(total / count))
    return in_layout(bound, call["layout"])[tuple(map(slice, call.output().shape))]


def check_defect(answer, ask):
    """Where the library mishandles padding, the right value is what it gives for an input padded beforehand."""
    call = answer.call
    if not any("average-padding" in defect or "pool-divisor" in defect for defect in answer.defects):
        return
    x, expected, (size, padding) = call["x"], call.output(), _window(call)
    by_axis = {"N": (0, 0), "H": padding[:2], "W": padding[2:], "C": (0, 0)}
    quant = getattr(x, "quant", None)
    data = np.pad(
        np.asarray(x), [by_axis[axis] for axis in call["layout"]], constant_values=quant.offset if quant else 0
    )
    padded = call.replace(x=acl.QTensor(data, quant) if quant else data, size=size, padding=0, exclude_padding=True)
    ask(padded)
    assert acl.diagnose(padded.output()[tuple(map(slice, expected.shape))], call).matches


def sweeps(target):
    """Every sum that a window can have, and every maximum under scales whose reciprocals are inexact."""

    def image(pixels, layout):
        return acl.QTensor(in_layout(pixels, layout), acl.Quant("QASYMM8", 0.5, 0))

    for layout in ("NHWC", "NCHW"):
        options = {"layout": layout, "target": target}
        for size in ((1, 3), (2, 2), (1, 5), (2, 3), (1, 7), (3, 3), (2, 5), (2, 7), (2, 41)):
            cells = size[0] * size[1]
            sums = np.arange(0, 255 * cells + 1, 1 if cells < 20 else cells // 2)  # for a large window, only the ties
            pixels = ((sums + np.arange(cells)[:, None]) // cells).reshape(1, *size, -1)
            yield acl.Call("pool2d", image(pixels, layout), "avg", **options)
        for ratio, (size, stride) in product((1.2, 14, 10 / 3, 4.4), ((1, 1), (2, 2), (3, 1), (3, 2))):
            pixels = np.broadcast_to(np.arange(256).reshape(32, 1, 1, 8), (32, size, size, 8))  # half a vector deep
            quant = acl.Quant("QASYMM8", 0.5 * ratio, 7)
            yield acl.Call("pool2d", image(pixels, layout), "max", size, stride=stride, quant=quant, **options)
