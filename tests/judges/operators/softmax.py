from itertools import product

import numpy as np

import acl_ref as acl

from ..float_bounds import sum_bound


def float_bound(call):
    """An exponent's rounding error becomes a relative error of its share, beside that of the row's sum."""
    x = call["x"].astype(np.float64)
    exponents = call["beta"] * (x - x.max(-1, keepdims=True))
    shares = np.exp(exponents) / np.exp(exponents).sum(-1, keepdims=True)
    roundings = x.shape[-1] + 16 + 2 * np.minimum(np.abs(exponents), 200)
    return sum_bound(shares, roundings, call["x"].dtype)


def pins_for_width(width):
    return {"shape": (2, width)}


def sweeps(target):
    """Of many rows, those with a share so near a tie that the last bit of an exponential or a sum decides it."""
    just_below_a_half = acl.QTensor([9, 9, 9, 8], acl.Quant("QASYMM8", 5.1377573))  # its last share is 0.49999997
    yield acl.Call("softmax", just_below_a_half, target=target)
    rng = np.random.RandomState(0)
    # With one 0 and the rest far below it, a float row sums to exactly 1, so the output is the library's exp itself.
    exponents = rng.uniform(-86, -25, (100, 31)).astype(np.float32) * (np.arange(31) > 0)
    yield acl.Call("softmax", exponents, target=target)
    kinds = product((2, 3, 7, 16, 17, 37, 70), ("QASYMM8", "QASYMM8_SIGNED"))
    for (width, kind), scale in zip(kinds, rng.uniform(0.03, 0.2, 14), strict=True):
        quant, rows = acl.Quant(kind, scale, 21), rng.randint(0, 128, (600_000, width), np.int8)
        steps = np.exp(np.arange(128) * float(quant.scale) * float(np.float32(0.9)))[rows]
        steps *= 256 / steps.sum(1, keepdims=True)
        nearest = np.argsort((np.abs(steps % 1 - 0.5) / np.maximum(steps, 1)).min(1))[:60]
        yield acl.Call("softmax", acl.QTensor(rows[nearest], quant), beta=0.9, target=target)
