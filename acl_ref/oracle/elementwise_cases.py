"""Edge-case arguments for the operators that have no window and no weights."""

from typing import Any

import numpy as np

from .. import dispatch
from ..checks import INT32_MAX, INT32_MIN
from ..formats import BYTE_TYPES, FIXED_POINT_TYPES, DataType, QTensor, Quant
from ..ops.depth_convert import POLICIES
from .draw import Draw, thresholds

Arguments = dict[str, Any]


def type_pair(draw: Draw, operator: str) -> tuple[DataType, DataType]:
    """A row of the dispatcher that agrees with the pins. Quantizing F32 to 8 bits is commonest, and F16 rarest."""
    source, out = draw.pins.get("source_type"), draw.pins.get("data_type")
    rows = [key[1:] for key in dispatch.rows() if key[0] == operator]
    fitting = [row for row in rows if source in (None, row[0]) and out in (None, row[1])]
    if not fitting:
        default = next((row for row in rows if row[0] == source or row[1] == out), rows[0])
        dispatch.require_row(operator, source or default[0], out or default[1], ("source_type", "data_type"))
    common = [row for row in fitting if row[0] is DataType.F32 and row[1] in BYTE_TYPES]
    return draw.choice(common * 12 + [row for row in fitting if DataType.F16 not in row] * 3 + fitting)


def source_quant(draw: Draw, kind: DataType, channels: int = 1, axis: int | None = None) -> Quant:
    return draw.pinned("source_quant", lambda: draw.quant(kind, channels, axis))


def _fixed_point_scale(draw: Draw, width: int) -> tuple[Any, Any]:
    def multiplier() -> int:
        style = draw.integer(0, 9)
        if style == 9:
            return draw.choice((INT32_MAX, 1, 0, -(2**30), INT32_MIN))
        return 2**30 if style < 3 else draw.integer(2**30, INT32_MAX)

    def shift() -> int:
        return draw.choice((0, 1, 1, 2, 3, 5, 7, 9, 12, 16, 20, 23, 31, -1, -2, -7))

    if draw.pick("per_channel", (False, False, False, True)):
        noise = draw.noise()
        multipliers, shifts = (np.array([made() for _ in range(4)], np.int32) for made in (multiplier, shift))
        return (
            draw.pins.get("multiplier", noise.choice(multipliers, width)),
            draw.pins.get("shift", noise.choice(shifts, width)),
        )
    return draw.pinned("multiplier", multiplier), draw.pinned("shift", shift)


def stage_parameters(draw: Draw, width: int) -> Arguments:
    stages = ["quantize_down_fixedpoint"] * 2
    if draw.pins.get("data_type") is not DataType.QSYMM16 and not draw.pins.get("per_channel"):
        stages += ["quantize_down", "quantize_down_float"]
    stage = draw.pick("stage", stages)
    out = type_pair(draw, stage)[1]
    if stage == "quantize_down_fixedpoint":
        multiplier, shift = _fixed_point_scale(draw, width)
    elif stage == "quantize_down":
        shift = draw.pick("shift", (0, 1, 2, 3, 5, 8, 12, 20, 31))
        multiplier = draw.pinned("multiplier", lambda: draw.integer(1, 2 ** min(max(shift, 1), 12)))
    else:
        multiplier, shift = draw.pinned("multiplier", lambda: draw.scale(-14, 0)), 0
    bounds = sorted(draw.within(out) for _ in range(2)) if draw.one_in(3) else [None, None]
    if bounds[0] is not None and draw.one_in(10):
        bounds[1] = bounds[0]
    if "min_bound" in draw.pins or "max_bound" in draw.pins:
        bounds = [None, None]
    with_bias = draw.pick("bias", (False, True))
    return {
        "data_type": out,
        "stage": stage,
        "multiplier": multiplier,
        "shift": shift,
        "offset": draw.pinned("offset", lambda: draw.offset(out)),
        "bias": draw.integers((width,), -5000, 5000).astype(np.int32) if with_bias else None,
        "min_bound": draw.pins.get("min_bound", bounds[0]),
        "max_bound": draw.pins.get("max_bound", bounds[1]),
    }


def output_stage(draw: Draw) -> Arguments:
    shape = draw.rows()
    p = stage_parameters(draw, shape[-1])
    out, stage = p["data_type"], p["stage"]
    shift, multiplier = (np.broadcast_to(p[name], shape).ravel() for name in ("shift", "multiplier"))
    real = multiplier * 0.5 ** (shift + 31.0 * (stage == "quantize_down_fixedpoint"))
    before, after = (p["offset"], 0) if stage == "quantize_down" else (0, p["offset"])
    added = before + np.broadcast_to(0 if p["bias"] is None else p["bias"], shape).ravel()
    low, high = out.min - after - 3, out.max - after + 3
    far = [INT32_MIN, INT32_MIN + 1, INT32_MAX, 2**30, -(2**30), 2**16] if draw.one_in(3) else []

    def at_thresholds(noise: np.random.RandomState, size: int) -> Any:
        return thresholds(noise, size, real, shift, low, high) - added

    def anywhere(noise: np.random.RandomState, size: int) -> Any:
        margin = (high - low) // 8
        return np.rint(noise.uniform(low - margin, high + margin, size) / np.where(real == 0, 1, real)) - added

    values = draw.mix(
        shape, 0, at_thresholds, at_thresholds, anywhere, lambda noise, size: noise.choice([0, 1, -1, *far], size)
    )
    return {"acc": values.clip(INT32_MIN, INT32_MAX).astype(np.int32), **p}


def related_quant(draw: Draw, kind: DataType, source: Quant) -> Quant:
    """An output quantization that keeps most values in range."""
    finer = 64 if kind is DataType.QASYMM16 and draw.one_in(2) else 1
    ratio = draw.choice((1, 2, 2, 2, 0.5, 4, 6)) if draw.integer(0, 4) < 3 else draw.scale(-2, 1)
    return draw.pinned("quant", lambda: draw.quant(kind, scale=float(source.scale) * ratio / finer))


def quantize(draw: Draw) -> Arguments:
    (source, out), shape = type_pair(draw, "quantize"), draw.rows()
    if source.is_quantized:
        x = draw.tensor(source_quant(draw, source), shape)
        return {"x": x, "quant": related_quant(draw, out, x.quant)}
    axis = draw.integer(0, len(shape) - 1)
    quant = draw.pinned("quant", lambda: draw.quant(out, shape[axis], axis))
    floats = draw.near_ties(source, shape, quant.scale_for(shape), out.min - quant.offset, out.max - quant.offset)
    return {"x": floats, "quant": quant}


def dequantize(draw: Draw) -> Arguments:
    (source, out), shape = type_pair(draw, "dequantize"), draw.rows()
    axis = draw.integer(0, len(shape) - 1)
    return {"t": draw.tensor(source_quant(draw, source, shape[axis], axis), shape), "data_type": out}


def depth_convert(draw: Draw) -> Arguments:
    if draw.pins.get("shift") and "source_type" not in draw.pins:
        integers = [kind for kind in dispatch.sources("depth_convert") if kind[0] in "US"]
        source = draw.choice([kind for kind in integers if kind is not draw.pins.get("data_type")])
        draw = Draw(draw.integer, {**draw.pins, "source_type": source})
    (source, out), shape = type_pair(draw, "depth_convert"), draw.rows()
    arguments: Arguments = {"data_type": out, "policy": draw.pick("policy", POLICIES)}
    position = 0
    if fixed := [kind for kind in (source, out) if kind in FIXED_POINT_TYPES]:
        position = draw.pick("fixed_point_position", range(8 * fixed[0].dtype.itemsize))
        arguments["fixed_point_position"] = position
    whole_numbers = not (source.is_float or out.is_float)
    shift = arguments["shift"] = draw.pick("shift", (0,) * 7 + tuple(range(1, 8)) if whole_numbers else (0,))
    if source.is_float:
        low, high = (-70000, 70000) if out.is_float else (out.min, out.max)
        return {"x": draw.near_ties(source, shape, 2.0**-position, low, high), **arguments}
    if fixed:
        return {"x": draw.tensor(Quant(source, 2.0**-position), shape), **arguments}
    low, high = (-(2**12), 2**12) if out.is_float else (out.min << shift, out.max << shift)
    edges = np.clip([low - 1, low, high, high + (1 << shift), 2**24 + 1, 65519, 65520], source.min, source.max)
    near = (lambda noise, size: noise.choice(edges, size)), (lambda noise, size: noise.randint(0, 128, size, np.int64))
    return {"x": draw.integers(shape, source.min, source.max, 0, *near).astype(source.dtype), **arguments}


def _aimed_at_ties(draw: Draw, a: QTensor, b: QTensor, out: Quant) -> QTensor:
    """`a`, with some values replaced by those that put a + b nearest to a tie, or just below one."""
    kind, aimed = out.data_type, a.data.copy().reshape(-1)
    places = np.arange(0, min(aimed.size, 200), 2)
    scales = np.array([a.quant.scale, b.quant.scale], float) / out.scale
    offset = out.offset - scales[0] * a.quant.offset - scales[1] * b.quant.offset
    if draw.one_in(2):  # as Neon sees them
        scales, offset = np.rint(scales * 2048) / 2048, np.rint(offset * 2048) / 2048
    every = np.arange(kind.min, kind.max + 1)
    sums = every * scales[0] + np.broadcast_to(b.data, a.shape).flat[places][:, None] * scales[1] + offset
    distance = np.abs(sums % 1 - 0.4995) + ((sums < kind.min) | (sums > kind.max))
    aimed[places] = every[(distance + draw.noise().uniform(0, 0.001, sums.shape)).argmin(1)]
    aimed[-1] = aimed[0]
    return QTensor(aimed.reshape(a.shape), a.quant)


def _ratio(draw: Draw) -> float:
    return draw.choice((1, 2)) if draw.one_in(3) else draw.scale(-2, 0)


def add(draw: Draw) -> Arguments:
    kind, shape = type_pair(draw, "add")[0], draw.rows()
    narrower = draw.choice([shape, shape, shape, shape[-1:], (*shape[:-1], 1), (1,)])
    exchanged = draw.one_in(2) and "shape" not in draw.pins
    shapes = (narrower, shape) if exchanged else (shape, narrower)
    shapes = shapes[0], draw.pins.get("other_shape", shapes[1])
    if kind not in BYTE_TYPES:
        return {"a": draw.floats(kind, shapes[0]), "b": draw.floats(kind, shapes[1])}
    a = source_quant(draw, kind)
    b = draw.pinned("other_quant", lambda: draw.quant(kind, scale=float(a.scale) * _ratio(draw)))
    if draw.one_in(4) and "quant" not in draw.pins:
        # A much finer output takes Neon's float kernel. Only inputs near their zero points then stay in range.
        def near_zero(quant: Quant, shape: tuple[int, ...]) -> Any:
            low, high = max(quant.offset - 5, kind.min), min(quant.offset + 5, kind.max)
            return QTensor(draw.integers(shape, low, high, quant.offset), quant)

        quant = draw.quant(kind, scale=float(a.scale) / draw.choice((15, 15.5, 15.5, 16.5, 16.5, 17.3)))
        return {"a": near_zero(a, shapes[0]), "b": near_zero(b, shapes[1]), "quant": quant}
    left, right, quant = draw.tensor(a, shapes[0]), draw.tensor(b, shapes[1]), related_quant(draw, kind, a)
    if np.broadcast_shapes(*shapes) == left.shape and not draw.one_in(4):
        left = _aimed_at_ties(draw, left, right, quant)
    return {"a": left, "b": right, "quant": quant}


def softmax(draw: Draw) -> Arguments:
    kind, shape = type_pair(draw, "softmax")[0], draw.rows()
    beta = draw.pinned("beta", lambda: draw.scale(-2, 1) if draw.one_in(2) else 1.0)
    if kind.is_float:
        return {"x": draw.floats(kind, shape), "beta": beta}
    if draw.one_in(8) and not draw.pins.keys() & {"shape", "source_quant"}:
        # Only a long row has ties: 512 equal values get half a step each, and the last of them is in the leftover.
        return {"x": QTensor([kind.min] + [kind.max] * 512, draw.quant(kind, scale=1.0)), "beta": beta}
    return {
        "x": draw.tensor(draw.pinned("source_quant", lambda: draw.quant(kind, scale=draw.scale(-8, -2))), shape),
        "beta": beta,
    }
