"""Rounding and narrowing for the faulty kernels, in int64 and float64."""

import numpy as np

RULES = {
    "even": np.rint,
    "up": lambda v: np.floor(v + 0.5),
    "down": lambda v: np.ceil(v - 0.5),
    "away": lambda v: np.sign(v) * np.floor(np.abs(v) + 0.5),
    "floor": np.floor,
    "zero": np.trunc,
    "ceiling": np.ceil,
    "inward": lambda v: np.sign(v) * np.ceil(np.abs(v) - 0.5),
    "quarter": lambda v: np.floor(v + 0.25),
}
# The rule that each fault puts in the place of a kernel's rounding to nearest.
FAULTY_RULES = {
    "ties-to-even": "even",
    "ties-up": "up",
    "ties-away": "away",
    "truncation": "floor",
    "ties-down": "down",
    "ties-toward-zero": "inward",
    "ceiling": "ceiling",
    "adds a quarter": "quarter",
}


def rounded(values, rule):
    return RULES[rule](np.asarray(values, np.float64))


def divided(numerator, denominator, rule):
    """An integer division. Only the remainder goes through a float, so numerators may pass 2**53."""
    pairs, remainder = np.divmod(np.abs(numerator), 2 * denominator)
    sign = np.sign(numerator)
    return sign * 2 * pairs + rounded(sign * remainder / denominator, rule).astype(np.int64)


def wrapped(values, bits, signed=True):
    low = -(2 ** (bits - 1)) if signed else 0
    return (np.asarray(values).astype(np.int64) - low) % 2**bits + low


def narrowed(values, dtype, faults=()):
    if "wrap-instead-of-saturate" in faults:
        return np.asarray(values).astype(np.int64).astype(dtype)
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def rule_of(faults, otherwise):
    return next((FAULTY_RULES[fault] for fault in faults if fault in FAULTY_RULES), otherwise)


def fused(a, b, c):
    """a * b + c in float32, rounded once."""
    return (np.float64(1) * a * b + c).astype(np.float32)


def zero_point(quant, faults, operand):
    """The zero point as a kernel uses it. `operand` is "input", "other" or "output"."""
    if f"zero-point-ignored/{operand}" in faults:
        return 0
    return -quant.offset if f"offset-sign/{operand}" in faults else quant.offset


def centred(data, quant, faults, operand):
    difference = np.asarray(data, np.int64) - zero_point(quant, faults, operand)
    return wrapped(difference, 8) if f"narrow-difference/{operand}" in faults else difference
