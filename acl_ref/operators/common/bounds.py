"""The clamp that ends an operator: a fused activation, `min_bound` and `max_bound`."""

import math

from ... import checks
from ...errors import bad_value
from ...formats import DataType, Quant
from ...kernel import Bounds
from ...parameters.clamps import ACTIVATIONS, activation_bounds

NO_CLAMP = {"activation": None, "min_bound": None, "max_bound": None}  # as arguments


def checked_bounds(
    out: DataType, quant: Quant | None, activation: object, min_bound: object, max_bound: object
) -> Bounds:
    """The lowest and highest stored result that an activation, `min_bound` and `max_bound` leave together.

    It is None if that is the output type's whole range.
    """
    if activation is None and min_bound is None and max_bound is None:
        return None
    whole = (-math.inf, math.inf) if out.is_float else (out.min, out.max)

    def bound(name: str, value: object, default: float) -> float:
        if value is None:
            return default
        if out.is_float:
            return float(checks.real(name, value))
        return checks.integer(name, value, out.min, out.max, f" for {out}")

    low, high = bound("min_bound", min_bound, whole[0]), bound("max_bound", max_bound, whole[1])
    if low > high:
        raise bad_value("min_bound", low, f"at most max_bound, {high}")
    if activation is not None:
        floor, ceiling = activation_bounds(checks.choice("activation", activation, ACTIVATIONS), quant)
        if low > ceiling:
            raise bad_value("min_bound", low, f"at most the activation's highest result, {ceiling}")
        if high < floor:
            raise bad_value("max_bound", high, f"at least the activation's lowest result, {floor}")
        low, high = max(low, floor), min(high, ceiling)
    return None if (low, high) == whole else (low, high)
