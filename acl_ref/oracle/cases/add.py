"""Edge cases and mistakes of addition."""

import numpy as np

from ... import dispatch, neon, scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType, QTensor, Quant
from ...geometry import Shape
from ...kernel import Kernel
from ...multiplier import split
from ...operators.common.pairwise import PairQuants
from ...targets.neon.add import FRACTION_BITS, drop_fraction
from ...targets.neon.output_stage import rescale
from ...targets.opencl import add as opencl
from ...targets.target import Row
from ..calls import Call
from ..draw import Draw
from ..mistakes import additions, rounding
from ..roundings import UP, float_to_integer, quotient
from ..variants import Catalogue, Variant, is_quantized, swap
from . import Arguments, Cases
from .common import draw_bounds, extend_tie_rules, related_quant, source_quant, type_pair

MISTAKES = Catalogue()


def _aimed_at_ties(draw: Draw, a: QTensor, b: QTensor, out: Quant) -> QTensor:
    """`a`, with some values replaced by those that put a + b nearest to a tie, or just below one."""
    data_type, aimed = out.data_type, a.data.copy().reshape(-1)
    places = np.arange(0, min(aimed.size, 200), 2)
    scales = np.array([a.quant.scale, b.quant.scale], float) / out.scale
    offset = out.offset - scales[0] * a.quant.offset - scales[1] * b.quant.offset
    if draw.one_in(2):  # as Neon sees them
        scales, offset = np.rint(scales * 2048) / 2048, np.rint(offset * 2048) / 2048
    every = np.arange(data_type.min, data_type.max + 1)
    sums = every * scales[0] + np.broadcast_to(b.data, a.shape).flat[places][:, None] * scales[1] + offset
    distance = np.abs(sums % 1 - 0.4995) + ((sums < data_type.min) | (sums > data_type.max))
    aimed[places] = every[(distance + draw.noise().uniform(0, 0.001, sums.shape)).argmin(1)]
    aimed[-1] = aimed[0]
    return QTensor(aimed.reshape(a.shape), a.quant)


def _ratio(draw: Draw) -> float:
    return draw.choice((1, 2)) if draw.one_in(3) else draw.scale(-2, 0)


def _shapes(draw: Draw) -> tuple[Shape, Shape]:
    shape = draw.rows()
    narrower = draw.choice([shape, shape, shape, shape[-1:], (*shape[:-1], 1), (1,)])
    first, second = (narrower, shape) if draw.one_in(2) and "shape" not in draw.pins else (shape, narrower)
    return first, draw.pins.get("other_shape", second)


def _near_zero(draw: Draw, quant: Quant, shape: Shape) -> QTensor:
    low, high = max(quant.offset - 5, quant.data_type.min), min(quant.offset + 5, quant.data_type.max)
    return QTensor(draw.integers(shape, low, high, quant.offset), quant)


def _quantized(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    a = source_quant(draw, data_type)
    b = draw.other_quant(data_type, scale=float(a.scale) * _ratio(draw))
    if draw.one_in(4) and "quant" not in draw.pins:
        # A much finer output takes Neon's float kernel. Only inputs near their zero points then stay in range.
        quant = draw.output_quant(data_type, scale=float(a.scale) / draw.choice((15, 15.5, 15.5, 16.5, 16.5, 17.3)))
        return {"a": _near_zero(draw, a, shapes[0]), "b": _near_zero(draw, b, shapes[1]), "quant": quant}
    left, right, quant = draw.tensor(a, shapes[0]), draw.tensor(b, shapes[1]), related_quant(draw, data_type, a) or a
    if data_type in BYTE_TYPES and np.broadcast_shapes(*shapes) == left.shape and not draw.one_in(4):
        left = _aimed_at_ties(draw, left, right, quant)
    return {"a": left, "b": right, "quant": quant}


def arguments(draw: Draw) -> Arguments:
    data_type, shapes = type_pair(draw, "add")[0], _shapes(draw)
    if data_type.is_float:
        inputs = {"a": draw.floats(data_type, shapes[0]), "b": draw.floats(data_type, shapes[1])}
        return inputs | draw_bounds(draw, data_type)
    return _quantized(draw, data_type, shapes) | draw_bounds(draw, data_type)


def _rounding_once(rule: str) -> Variant:
    return Variant({drop_fraction: lambda total, dtype: neon.vqmovn(quotient(rule, total, 2**FRACTION_BITS), dtype)})


def extend_roundings(mistakes: Catalogue) -> None:
    """With the forms that they take in Neon's fixed-point kernel, which also subtracts."""
    mistakes.extend(rounding.single_rounding)(lambda call: [_rounding_once(UP)])
    extend_tie_rules(mistakes, lambda rule: [] if rule == UP else [float_to_integer(rule) & _rounding_once(rule)])


extend_roundings(MISTAKES)


@MISTAKES.extend(rounding.float32_rescale)
def added_as_floats(call: Call) -> list[Variant]:
    return swap(dispatch.build, lambda row, p: opencl.quantized(1, p)) if is_quantized(call) else []


@MISTAKES.add(
    "per-input-rescale",
    "Each input is rescaled on its own, with 20 fractional bits, before the sum is rescaled again, as in TFLite.",
    "To match Neon, round both scale ratios to 11 fractional bits; to match OpenCL, add in float32.",
)
def per_input_rescale(call: Call) -> list[Variant]:
    def kernel(row: Row, p: PairQuants) -> Kernel:
        common = 2 * float(max(p.a.scale, p.b.scale))
        multipliers, shifts = split(
            np.array([float(p.a.scale) / common, float(p.b.scale) / common, common / 2**20 / float(p.out.scale)])
        )

        def rescaled(v: Array, which: int) -> Array:
            return rescale(v, int(multipliers[which]), max(int(shifts[which]), -31))

        def element(a: Array, b: Array) -> Array:
            left, right = ((v.astype(np.int32) - quant.offset) << 20 for v, quant in ((a, p.a), (b, p.b)))
            return scalar.add_saturate(rescaled(rescaled(left, 0) + rescaled(right, 1), 2), p.out.offset, a.dtype)

        return Kernel("TFLite's add", "", element, lanes=1)

    as_tflite = Variant({dispatch.build: kernel}).named("with TFLite's multipliers", "LiteRT", "TFLite Micro")
    return [as_tflite] if is_quantized(call) else []


CASES = Cases(
    arguments, ("source_quant", "other_quant", "other_shape"), mistakes=[*MISTAKES.causes, *additions.MISTAKES.causes]
)
