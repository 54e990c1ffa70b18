"""Edge cases of resizing."""

import numpy as np

from ...formats import QTensor, Tensor
from ...geometry import TO_NHWC, Pair, in_layout
from ...operators.resize2d import KINDS
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_input, related_quant
from .modes import mode_and_type

_CHANNELS = (1, 1, 2, 3, 4, 5, 15, 16, 17, 17, 21, 33)
_ALIGNMENTS = ((False, True), (False, False), (True, False))  # align_corners and half_pixel
# Input and output lengths from detectors and segmenters, and some whose ratio float32 or 1024ths hold badly.
_LONG_AXES = ((13, 26), (33, 513), (65, 129), (1, 65), (10, 19), (19, 38), (300, 224), (14, 46), (26, 22), (3, 200))


def _short_axis(draw: Draw) -> Pair:
    """The lengths of one short axis before and after resizing.

    Whole factors give weights of halves and quarters, and so ties. Sixths and tenths give near ties.
    """
    length, factor = draw.integer(1, 5), draw.choice((2, 2, 3, 4))
    return draw.choice(
        [
            (length, length * factor),
            (length, (length - 1) * factor + 1),
            (length * factor, length),
            (length, draw.choice((6, 10, 12))),
            (draw.integer(1, 9), draw.integer(1, 9)),
        ]
    )


def _axes(draw: Draw) -> tuple[Pair, Pair]:
    """The height, and then the width, before and after resizing. At most one of them is long."""
    if not draw.one_in(6):
        return _short_axis(draw), _short_axis(draw)
    long, short = draw.choice(_LONG_AXES), (draw.integer(1, 2), draw.integer(1, 3))
    return (long, short) if draw.one_in(2) else (short, long)


def _with_flat_areas(draw: Draw, x: Tensor) -> Tensor:
    """Now and then, `x` with most of its values made equal.

    Between equal pixels the exact result is a whole number, and a kernel that truncates may fall one short of it.
    """
    if not isinstance(x, QTensor) or not draw.one_in(5):
        return x
    return QTensor(np.where(draw.noise().uniform(size=x.shape) < 0.8, x.data.flat[0], x.data), x.quant)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one resize."""
    kind, data_type = mode_and_type(draw, "resize2d", "kind", ("bilinear", *KINDS))
    layout, (rows, columns) = draw.pick("layout", ["NHWC", *TO_NHWC]), _axes(draw)
    shape = in_layout((draw.choice((1, 1, 2)), rows[0], columns[0], draw.choice(_CHANNELS)), layout)
    x = _with_flat_areas(draw, draw_input(draw, data_type, draw.pinned("shape", lambda: shape)))
    if isinstance(x, QTensor) and "source_quant" not in draw.pins and draw.one_in(20):  # as a dead layer has
        x = QTensor(x.data, draw.quant(data_type, scale=draw.scale(-28, -16)))
    quant = related_quant(draw, data_type, x.quant) if isinstance(x, QTensor) and draw.one_in(3) else None
    # Only TFLite's nearest takes both at once. Elsewhere such a call is drawn again.
    align_corners, half_pixel = (True, True) if draw.one_in(10) else draw.choice(_ALIGNMENTS)
    options = {"align_corners": align_corners, "half_pixel": half_pixel, "layout": layout, "quant": quant}
    return {"x": x, "size": (rows[1], columns[1]), "kind": kind, **options}


CASES = Cases(arguments, ranks=range(4, 5))
