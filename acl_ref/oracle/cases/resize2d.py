"""Edge cases and mistakes of resizing."""

import numpy as np

from ... import dispatch
from ...checks import FLOAT32, INT32, Array
from ...formats import QTensor, Tensor
from ...geometry import TO_NHWC, Pair, in_layout
from ...kernel import Kernel
from ...operators.resize2d import KINDS, Resize
from ...sampling import Stretch, Taps
from ...targets.common.resizes import nearest_taps
from ...targets.litert import resize2d as litert
from ...targets.neon import resize2d as neon
from ...targets.target import Row
from ..calls import Call
from ..draw import Draw
from ..mistakes import rounding
from ..variants import Catalogue, Variant, changing, is_quantized, swap
from . import Arguments, Cases
from .common import draw_input, related_quant
from .forms import form_and_type

MISTAKES = Catalogue()

_CHANNELS = (1, 1, 2, 3, 4, 5, 15, 16, 17, 17, 21, 33)
_ALIGNMENTS = ((False, True), (False, False), (True, False))  # align_corners and half_pixel
# Input and output lengths from detectors and segmenters, and some whose ratio float32 or 1024ths hold badly.
_LONG_AXES = ((13, 26), (33, 513), (65, 129), (1, 65), (10, 19), (19, 38), (300, 224), (14, 46), (26, 22), (3, 200))


def _short_axis(draw: Draw) -> Pair:
    """Whole factors give weights of halves and quarters, and so ties. Sixths and tenths give near ones."""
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
    if not draw.one_in(6):
        return _short_axis(draw), _short_axis(draw)
    long, short = draw.choice(_LONG_AXES), (draw.integer(1, 2), draw.integer(1, 3))
    return (long, short) if draw.one_in(2) else (short, long)


def _with_flat_areas(draw: Draw, x: Tensor) -> Tensor:
    """Between equal pixels the exact result is whole, and a kernel that truncates may fall one short."""
    if not isinstance(x, QTensor) or not draw.one_in(5):
        return x
    return QTensor(np.where(draw.noise().uniform(size=x.shape) < 0.8, x.data.flat[0], x.data), x.quant)


def arguments(draw: Draw) -> Arguments:
    kind, data_type = form_and_type(draw, "resize2d", "kind", ("bilinear", *KINDS))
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


@MISTAKES.add(
    "pixel-alignment",
    "The output samples other positions: those of another setting of align_corners or half_pixel.",
    "With half_pixel, output i lies at (i + 0.5) * in / out - 0.5; with align_corners, at i * (in - 1) / (out - 1); "
    "with neither, at i * in / out.",
)
def pixel_alignment(call: Call) -> list[Variant]:
    return [
        changing(align_corners=corners, half_pixel=half).named(f"align_corners={corners}, half_pixel={half}")
        for corners, half in _ALIGNMENTS
        if (corners, half) != (call["align_corners"], call["half_pixel"])
    ]


@MISTAKES.add(
    "nearest-rounding",
    "The nearest pixel is found by another rounding of the position, as ONNX's nearest_mode allows.",
    "Take floor((i + 0.5) * ratio) with half_pixel, i * ratio rounded with ties up with align_corners, and otherwise "
    "floor(i * ratio), all in float32.",
)
def nearest_rounding(call: Call) -> list[Variant]:
    def rounding_by(rule: np.ufunc, nudge: float) -> Variant:
        def taps(axis: Stretch, outputs: Array) -> Taps:
            position = (outputs.astype(FLOAT32) + axis.centre) * axis.ratio - axis.centre
            return Taps((rule(position + np.float32(nudge)).astype(INT32),))

        return Variant({nearest_taps: taps})

    rules: dict[str, tuple[np.ufunc, float]] = {
        "ties down": (np.ceil, -0.5),
        "ties up": (np.floor, 0.5),
        "ties to even": (np.rint, 0),
        "down": (np.floor, 0),
        "up": (np.ceil, 0),
    }
    return [rounding_by(*rule).named(name) for name, rule in rules.items()] if call["kind"] == "nearest" else []


@MISTAKES.add(
    "wrong-interpolation",
    "The output is that of the other kind of resize: nearest for bilinear, or the reverse.",
    "Check how the kind is mapped to a kernel.",
)
def wrong_interpolation(call: Call) -> list[Variant]:
    row = call.plan().row
    kinds = [other.form for other in dispatch.rows(call["target"], "resize2d") if other.source is row.source]
    both_alignments = call["align_corners"] and call["half_pixel"]
    return [changing(kind=kind).named(kind) for kind in kinds if kind != row.form and not both_alignments]


def _is_quantized_bilinear(call: Call) -> bool:
    return is_quantized(call) and call["kind"] == "bilinear"


@MISTAKES.extend(rounding.float32_rescale)
def in_floats(call: Call) -> list[Variant]:
    def kernel(row: Row, p: Resize) -> Kernel:
        return neon.of_planes(neon.AARCH64, p)

    return swap(dispatch.build, kernel) if _is_quantized_bilinear(call) else []


@MISTAKES.add(
    "fixed-point-position",
    "Positions and weights are in 1024ths of a pixel, from a ratio that is rounded first, as in TFLite's int8 kernel.",
    "Compute each position in float32.",
)
def fixed_point_position(call: Call) -> list[Variant]:
    applies = _is_quantized_bilinear(call) and not call.plan().parameters.requantizes
    return swap(dispatch.build, lambda row, p: litert.in_integers(p)) if applies else []


CASES = Cases(arguments, ranks=range(4, 5), mistakes=MISTAKES.causes)
