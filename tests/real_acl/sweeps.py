"""Calls to record that reach roundings too rare for random cases."""

from itertools import product

import numpy as np

import acl_ref as acl
from acl_ref import dispatch


def _pooling():
    """Every sum that a window can have, and every maximum under scales whose reciprocals are inexact."""

    def image(pixels, layout, quant):
        return acl.QTensor(pixels if layout == "NHWC" else pixels.transpose(0, 3, 1, 2), quant)

    source = acl.Quant("QASYMM8", 0.5, 0)
    for target, layout in product(dispatch.TARGETS, ("NHWC", "NCHW")):
        for size in ((1, 3), (2, 2), (1, 5), (2, 3), (1, 7), (3, 3), (2, 5), (2, 7), (2, 41)):
            cells = size[0] * size[1]
            sums = np.arange(0, 255 * cells + 1, 1 if cells < 20 else cells // 2)  # for a large window, only the ties
            pixels = ((sums + np.arange(cells)[:, None]) // cells).reshape(1, *size, -1)
            yield acl.Call("pool2d", image(pixels, layout, source), "avg", layout=layout, target=target)
        for ratio, (size, stride) in product((1.2, 14, 10 / 3, 4.4), ((1, 1), (2, 2), (3, 1), (3, 2))):
            pixels = np.broadcast_to(
                np.arange(256).reshape(32, 1, 1, 8), (32, size, size, 8)
            )  # 8 channels: half a vector
            quant = acl.Quant("QASYMM8", 0.5 * ratio, 7)
            yield acl.Call(
                "pool2d",
                image(pixels, layout, source),
                "max",
                size,
                stride=stride,
                layout=layout,
                quant=quant,
                target=target,
            )


def _add():
    """Scale ratios at the edge of the fixed-point kernel, at its ties, and past it."""
    every = np.arange(256)
    ratios = [
        (15, 0.3),
        (0.3, 15),
        (0.5 + 2**-12, 0.25 + 2**-12),
        (0.1 + 0.2, 2**-12),
        (15.1, 0.1),
        (16.3, 0.7),
        (20.05, 0.15),
    ]
    for (first, second), (a, b) in product(
        ratios, [(every[:, None], every[None, ::5]), (every[None, :17], every[:, None]), np.meshgrid(every[:17], every)]
    ):
        a, b = acl.QTensor(a, acl.Quant("QASYMM8", first, 3)), acl.QTensor(b, acl.Quant("QASYMM8", second, 200))
        yield acl.Call("add", a, b, quant=acl.Quant("QASYMM8", 1, 77))


def _softmax():
    """Of many rows, those with a share so near a tie that the last bit of an exponential or a sum decides it."""
    just_below_a_half = acl.QTensor([9, 9, 9, 8], acl.Quant("QASYMM8", 5.1377573))  # its last share is 0.49999997
    yield acl.Call("softmax", just_below_a_half)
    rng = np.random.RandomState(0)
    # With one 0 and the rest far below it, a float row sums to exactly 1, so the output is the library's exp itself.
    exponents = rng.uniform(-86, -25, (100, 31)).astype(np.float32) * (np.arange(31) > 0)
    yield from (acl.Call("softmax", exponents, target=target) for target in dispatch.TARGETS)
    for (width, kind), scale in zip(
        product((2, 3, 7, 16, 17, 37, 70), ("QASYMM8", "QASYMM8_SIGNED")), rng.uniform(0.03, 0.2, 14), strict=True
    ):
        quant, rows = acl.Quant(kind, scale, 21), rng.randint(0, 128, (600_000, width), np.int8)
        steps = np.exp(np.arange(128) * float(quant.scale) * float(np.float32(0.9)))[rows]
        steps *= 256 / steps.sum(1, keepdims=True)
        nearest = np.argsort((np.abs(steps % 1 - 0.5) / np.maximum(steps, 1)).min(1))[:60]
        for target in dispatch.TARGETS:
            yield acl.Call("softmax", acl.QTensor(rows[nearest], quant), beta=0.9, target=target)


SWEEPS = {"pool2d": _pooling, "add": _add, "softmax": _softmax}
