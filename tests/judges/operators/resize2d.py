from itertools import product

import numpy as np

import acl_ref as acl


def pins_for_width(width):
    return {"shape": (1, 2, 3, width), "layout": "NHWC"}


def sweeps(target):
    """Sixths and tenths of a pixel, where each kernel's order of operations decides near ties, in every kernel."""
    values = np.random.RandomState(0).randint(0, 256, (1, 5, 7, 19))
    quant = acl.Quant("QASYMM8", 0.1, 11)
    inputs = [
        (acl.QTensor(values, quant), None),
        (acl.QTensor(values, quant), acl.Quant("QASYMM8", 0.2, 21)),
        (acl.QTensor(values - 128, acl.Quant("QASYMM8_SIGNED", 0.1, 11)), None),
    ]
    for (x, out), layout in product(inputs, ("NHWC", "NCHW")):
        size = (6, 42) if layout == "NHWC" else (42, 30)
        yield acl.Call("resize2d", x, size, "bilinear", layout=layout, quant=out, target=target)
