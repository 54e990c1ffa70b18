"""Edge cases of the output stages."""

import numpy as np

from ... import dispatch
from ...call import Call
from ...checks import INT32_MAX, INT32_MIN, Array
from ...formats import DataType
from ...multiplier import PerChannel
from ...parameters.stage import FIXED_POINT, FLOAT, INTEGER
from ..draw import Draw, thresholds
from . import Arguments, Cases
from .common import type_pair


def _fixed_point_scale(draw: Draw, width: int) -> tuple[PerChannel, PerChannel]:
    """The fixed-point stage's multiplier and shift: one of each, or one for each of `width` columns."""

    def multiplier() -> int:
        style = draw.integer(0, 9)
        if style == 9 and not draw.rules.multipliers_from_scales:
            return draw.choice((INT32_MAX, 1, 0, -(2**30), INT32_MIN))
        return 2**30 if style < 3 else draw.integer(2**30, INT32_MAX)

    def shift() -> int:
        return draw.choice((0, 1, 1, 2, 3, 5, 7, 9, 12, 16, 20, 23, 31, -1, -2, -7))

    if draw.pick("per_channel", (False, False, False, True)):
        noise = draw.noise()
        multipliers, shifts = (np.array([made() for _ in range(4)], np.int32) for made in (multiplier, shift))
        if draw.rules.multipliers_from_scales:
            multipliers &= -(2**7)  # a float32 has 24 bits
        return (
            draw.pins.get("multiplier", noise.choice(multipliers, width)),
            draw.pins.get("shift", noise.choice(shifts, width)),
        )
    return draw.pinned("multiplier", multiplier), draw.pinned("shift", shift)


def _stage(draw: Draw) -> str:
    """The name of a stage that the target has, and that can have what is pinned."""
    entries = dispatch.entries(draw.target, "output_stage")
    others = {entry.mode for entry in entries if draw.pins.get("data_type", entry.out) is entry.out} - {FIXED_POINT}
    return draw.pick("stage", [FIXED_POINT] * 2 + ([] if draw.pins.get("per_channel") else sorted(others)))


def _scaling(draw: Draw, stage: str, width: int) -> tuple[PerChannel | float, PerChannel]:
    """A multiplier and a shift of the kind that the named stage takes."""
    if stage == FIXED_POINT:
        return _fixed_point_scale(draw, width)
    if stage == FLOAT:
        return draw.pinned("multiplier", lambda: draw.scale(-14, 0)), draw.pins.get("shift", 0)
    shift = draw.pick("shift", (0, 1, 2, 3, 5, 8, 12, 20, 31))
    return draw.pinned("multiplier", lambda: draw.integer(1, 2 ** min(max(shift, 1), 12))), shift


def _bounds(draw: Draw, out: DataType) -> tuple[int | None, int | None]:
    """`min_bound` and `max_bound`: mostly none, and now and then equal."""
    if draw.pins.keys() & {"min_bound", "max_bound"} or not draw.one_in(3):
        return draw.pins.get("min_bound"), draw.pins.get("max_bound")
    low, high = sorted(draw.within(out) for _ in range(2))
    return low, low if draw.one_in(10) else high


def stage_parameters(draw: Draw, width: int) -> Arguments:
    """All arguments of an output stage but its accumulators, whose rows will have `width` columns."""
    stage = _stage(draw)
    out = type_pair(draw, "output_stage", stage)[1]
    (multiplier, shift), (low, high) = _scaling(draw, stage, width), _bounds(draw, out)
    with_bias = draw.pick("bias", (False, True))
    largest_bias = draw.choice((5000, 5000, 2**20))  # the largest is too much for a 16-bit bias
    return {
        "data_type": out,
        "stage": stage,
        "multiplier": multiplier,
        "shift": shift,
        "offset": draw.pinned("offset", lambda: draw.offset(out)),
        "bias": draw.integers((width,), -largest_bias, largest_bias).astype(np.int32) if with_bias else None,
        "min_bound": low,
        "max_bound": high,
    }


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one output stage. Many of its sums lie just where the result goes up by one."""
    shape = draw.rows()
    p = stage_parameters(draw, shape[-1])
    out, stage = p["data_type"], p["stage"]
    shift, multiplier = (np.broadcast_to(p[name], shape).ravel() for name in ("shift", "multiplier"))
    real = multiplier * 0.5 ** (shift + 31.0 * (stage == FIXED_POINT))
    before, after = (p["offset"], 0) if stage == INTEGER else (0, p["offset"])
    added: Array = before + np.broadcast_to(0 if p["bias"] is None else p["bias"], shape).ravel()
    low, high = out.min - after - 3, out.max - after + 3
    far = [INT32_MIN, INT32_MIN + 1, INT32_MAX, 2**30, -(2**30), 2**16] if draw.one_in(3) else []

    def at_thresholds(noise: np.random.RandomState, size: int) -> Array:
        return thresholds(noise, size, real, shift, low, high) - added

    def anywhere(noise: np.random.RandomState, size: int) -> Array:
        margin = (high - low) // 8
        steps: Array = noise.uniform(low - margin, high + margin, size)
        return (steps / np.where(real == 0, 1, real)).round() - added

    values = draw.mix(
        shape, 0, at_thresholds, at_thresholds, anywhere, lambda noise, size: noise.choice([0, 1, -1, *far], size)
    )
    return {"acc": values.clip(INT32_MIN, INT32_MAX).astype(np.int32), **p}


def _has_equal_bounds(call: Call) -> bool:
    """Whether min_bound equals max_bound. Some stages then clamp to that one value, and others do not clamp at all."""
    return call["min_bound"] is not None and call["min_bound"] == call["max_bound"]


CASES = Cases(arguments, ("per_channel", "bias"), meant_constant=_has_equal_bounds)
