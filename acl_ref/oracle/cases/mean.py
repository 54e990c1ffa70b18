"""Edge cases and mistakes of the mean."""

from dataclasses import replace

from ... import dispatch, scalar
from ...checks import FLOAT32, INT64, Array
from ...engine.mean import MeanKernel
from ...formats import QTensor
from ...geometry import Shape
from ...kernel import Kernel
from ...operators.mean import Mean
from ...targets.common.mean_passes import innermost_first
from ..calls import Call
from ..draw import WIDTHS, Draw
from ..mistakes import rounding, stage
from ..roundings import AWAY, EVEN, FLOOR, UP, ZERO, float_to_integer, quotient
from ..variants import Catalogue, Variant, changing, is_quantized, swap
from . import Arguments, Cases
from .common import draw_input, draw_type

MISTAKES = Catalogue()

_LENGTHS = (1, 2, 2, 2, 3, 4, 6, 7, 10)  # even ones make ties
_REAL_IMAGES = ((1, 7, 7, 576), (1, 14, 14, 120), (1, 56, 56, 16), (1, 33, 33, 40), (1, 1, 300, 19))


def _shape_and_axis(draw: Draw) -> tuple[Shape, int | Shape]:
    def shape() -> Shape:
        if draw.one_in(25):
            return draw.choice(_REAL_IMAGES)
        outer = [draw.choice(_LENGTHS) for _ in range(draw.choice((0, 1, 1, 2, 2, 2, 2)))]
        return (*draw.choice([(), (1,), (1,), (2,), (2, 2)]), *outer, draw.choice(WIDTHS))

    chosen = draw.pinned("shape", shape)
    rank = len(chosen)
    if rank == 4 and draw.one_in(2):
        return chosen, draw.choice([(1, 2), (1, 2), (2, 1), (2, 3)])
    one = draw.integer(-rank, rank - 1)
    several = tuple(axis for axis in range(rank) if axis == one % rank or draw.one_in(3))
    return chosen, several if draw.one_in(2) else one


def arguments(draw: Draw) -> Arguments:
    data_type, (shape, axis) = draw_type(draw, "mean"), _shape_and_axis(draw)
    x = draw_input(draw, data_type, shape)
    common: Arguments = {"x": x, "axis": axis, "keepdims": draw.pick("keepdims", (False, True))}
    if not isinstance(x, QTensor) or draw.one_in(3):
        return common
    # A model's mean has a narrower range than its input, and so a finer scale.
    ratio = draw.choice((1, 2, 0.5, 0.5, 0.25, 1.5)) if draw.one_in(2) else draw.scale(-2, 0)
    return common | {"quant": draw.output_quant(data_type, scale=float(x.quant.scale) * ratio)}


def _all_at_once(call: Call, rule: str) -> list[Variant]:
    """One sum over all the axes, whose mean is rounded once: exactly, or in float32 if it is requantized."""

    def kernel(row: object, p: Mean) -> Kernel:
        assert p.quants
        (source, out), count = p.quants, p.inputs_for_each

        def element(total: Array) -> Array:
            if source == out:
                return scalar.saturate(quotient(rule, total, count), out.data_type.dtype)
            real = (total - source.offset * count) / count * source.scale
            steps = scalar.round_even((real / out.scale).astype(FLOAT32))
            return scalar.add_saturate(steps, out.offset, out.data_type.dtype)

        return MeanKernel("mean rounded once", "", element, lanes=1, axes=p.axes, sum_type=INT64)

    once = (Variant({dispatch.build: kernel}) & float_to_integer(rule)).named(f"one sum over all the axes, {rule}")
    return [replace(once, changes=1)] if is_quantized(call) else []


@MISTAKES.extend(rounding.single_rounding)
def rounded_once(call: Call) -> list[Variant]:
    if len(call.plan().parameters.axes) < 2:
        return []
    return [form for rule in (EVEN, AWAY, UP) for form in _all_at_once(call, rule)]


@MISTAKES.extend(rounding.truncation)
def truncated_once(call: Call) -> list[Variant]:
    return _all_at_once(call, FLOOR) + _all_at_once(call, ZERO)


@MISTAKES.add(
    "axis-order",
    "The axes are averaged one at a time, the outermost first. Each pass rounds, so their order matters.",
    "Take the innermost axis first: for an image, the width and then the height.",
)
def axis_order(call: Call) -> list[Variant]:
    return swap(innermost_first, lambda axes: axes) if len(call.plan().parameters.axes) > 1 else []


@MISTAKES.extend(stage.rescale_missing)
def not_requantized(call: Call) -> list[Variant]:
    return [changing(quant=None).named("the output keeps the input's quantization")] if call["quant"] else []


CASES = Cases(arguments, mistakes=MISTAKES.causes)
