"""Edge cases and mistakes of pooling."""

from functools import partial

import numpy as np

from ... import geometry
from ...formats import DataType
from ...geometry import TO_NHWC
from ...targets.neon.pool2d import average
from ..calls import Call
from ..draw import WIDTHS, Draw
from ..mistakes import rounding
from ..roundings import float_to_integer, quotient
from ..variants import Catalogue, Variant, changing, swap
from . import Arguments, Cases
from .common import as_floats, draw_image, draw_padding, draw_size, extend_tie_rules, related_quant

MISTAKES = Catalogue()


def arguments(draw: Draw) -> Arguments:
    layout, size = (
        draw.pick("layout", list(TO_NHWC)),
        draw_size(draw, [(2, 2), (3, 3), (2, 2), (3, 3), (), (), (), (2, 9)]),
    )
    if "size" not in draw.pins and "padding" not in draw.pins and draw.one_in(10):
        size = None
    taps = (1, 1) if size is None else geometry.pair("size", size)
    if draw.pins.get("kind") == "l2":
        draw = Draw(draw.integer, {"source_type": DataType.F32, **draw.pins})
    x, _ = draw_image(
        draw, "pool2d", layout, taps, WIDTHS if layout == "NHWC" else (1, 2, 3), wide_rows=layout == "NCHW"
    )
    quant = getattr(x, "quant", None)
    return {
        "x": x,
        "kind": draw.pick("kind", ("max", "avg", "avg") if quant else ("max", "avg", "l2")),
        "size": size,
        "stride": draw.pinned("stride", lambda: (draw.integer(1, 3), draw.choice((1, 1, 2, 2, 3)))),
        "padding": draw_padding(draw, taps),
        "exclude_padding": draw.pick("exclude_padding", (True, True, False)),
        "ceil_mode": draw.pick("ceil_mode", (False, False, True)),
        "layout": layout,
        "quant": draw.pinned(
            "quant", lambda: related_quant(draw, quant.data_type, quant) if quant and draw.integer(0, 2) else None
        ),
    }


@MISTAKES.add(
    "padding-counted",
    "Averages at the border divide by the wrong count: padding is counted where it should be left out, or the reverse.",
    "Divide by the inputs in the window if exclude_padding is set, and count the padding too if it is not.",
)
def padding_counted(call: Call) -> list[Variant]:
    return [changing(exclude_padding=not call["exclude_padding"])] if call["kind"] in ("avg", "l2") else []


@MISTAKES.extend(rounding.single_rounding)
def average_not_rounded(call: Call) -> list[Variant]:
    requantizes = call.plan().parameters.requantizes
    return swap(average, lambda total, cells: (total / cells).astype(np.float32)) if requantizes else []


def _under_rule(rule: str) -> list[Variant]:
    exact_average = Variant({average: partial(quotient, rule)})
    return [exact_average & float_to_integer(rule), exact_average]


MISTAKES.extend(rounding.float32_rescale)(as_floats)
extend_tie_rules(MISTAKES, _under_rule)

CASES = Cases(arguments, ranks=range(4, 5), mistakes=MISTAKES.causes)
