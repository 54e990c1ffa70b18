from itertools import product

import numpy as np

import acl_ref as acl

_RATIOS = [
    (15, 0.3),
    (0.3, 15),
    (0.5 + 2**-12, 0.25 + 2**-12),
    (0.1 + 0.2, 2**-12),
    (15.1, 0.1),
    (16.3, 0.7),
    (20.05, 0.15),
]


def pins_for_width(width):
    return {"shape": (2, width)}


def sweeps(target):
    """Scale ratios at the edge of the fixed-point kernel, at its ties, and past it."""
    every = np.arange(256)
    pairs = [(every[:, None], every[None, ::5]), (every[None, :17], every[:, None]), np.meshgrid(every[:17], every)]
    for (first, second), (a, b) in product(_RATIOS, pairs):
        a, b = acl.QTensor(a, acl.Quant("QASYMM8", first, 3)), acl.QTensor(b, acl.Quant("QASYMM8", second, 200))
        yield acl.Call("add", a, b, quant=acl.Quant("QASYMM8", 1, 77), target=target)
