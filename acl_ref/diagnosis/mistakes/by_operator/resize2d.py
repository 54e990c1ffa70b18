"""The mistakes that are particular to resize2d."""

import numpy as np

from .... import dispatch
from ....call import Call
from ....checks import FLOAT32, INT32, Array
from ....kernel import Kernel
from ....parameters.resize import Resize
from ....sampling import ResizeKernel, Stretch, Taps
from ....targets.common.resizes import nearest_taps
from ....targets.litert import resize2d as litert
from ....targets.neon import resize2d as neon
from ....targets.target import Entry
from ...roundings import UP, quotient
from ...variants import Catalogue, Variant, changing, is_quantized, swap
from .. import rounding

MISTAKES = Catalogue()

_ALIGNMENTS = (False, False), (False, True), (True, False)  # (align_corners, half_pixel)
_XNNPACK_PIXEL = 2048  # the weight of a whole pixel


@MISTAKES.add(
    "pixel-alignment",
    "The output samples other positions: those of another setting of align_corners or half_pixel.",
    "With half_pixel, output i lies at (i + 0.5) * in / out - 0.5; with align_corners, at i * (in - 1) / (out - 1); "
    "with neither, at i * in / out.",
)
def pixel_alignment(call: Call) -> list[Variant]:
    """A variant for each other setting of `align_corners` and `half_pixel` that does not have both on."""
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
    """For a nearest resize, a variant for each of five rules by which a position may be rounded to a pixel."""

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
    """The variant that resizes by the other kind, nearest or bilinear, if the target has that for this call."""
    entry = call.plan().entry
    kinds = [other.mode for other in dispatch.entries(call["target"], "resize2d") if other.source is entry.source]
    both_alignments = call["align_corners"] and call["half_pixel"]
    return [changing(kind=kind).named(kind) for kind in kinds if kind != entry.mode and not both_alignments]


def _is_quantized_bilinear(call: Call) -> bool:
    """Whether the call is a bilinear resize of a quantized tensor."""
    return is_quantized(call) and call["kind"] == "bilinear"


@MISTAKES.extend(rounding.float32_rescale)
def in_floats(call: Call) -> list[Variant]:
    """For a quantized bilinear resize, the variant that blends in float32, with Neon's kernel for NCHW."""

    def kernel(entry: Entry, p: Resize) -> Kernel:
        return neon.of_planes(neon.AARCH64, p)

    return swap(dispatch.build, kernel) if _is_quantized_bilinear(call) else []


def _as_xnnpack(p: Resize) -> Kernel:
    """Positions are float32, weights are rounded to 2048ths, and the exact blend is rounded with ties up."""

    def taps(axis: Stretch, outputs: Array) -> Taps:
        start = axis.centre * axis.ratio - axis.centre
        position = np.maximum(outputs.astype(FLOAT32) * axis.ratio + start, 0)
        before = position.astype(INT32)
        return Taps((before, before + 1), np.rint((position - np.floor(position)) * _XNNPACK_PIXEL).astype(INT32))

    def between(first: Array, second: Array, fraction: Array) -> Array:
        return np.asarray(first.astype(np.int64) * (_XNNPACK_PIXEL - fraction) + second.astype(np.int64) * fraction)

    def element(
        top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array, dy: Array, dx: Array
    ) -> Array:
        total = between(between(top_left, top_right, dx), between(bottom_left, bottom_right, dx), dy)
        return quotient(UP, total, _XNNPACK_PIXEL**2).astype(p.dtype)

    return ResizeKernel("XNNPACK's bilinear", "", element, lanes=1, taps=taps)


@MISTAKES.add(
    "fixed-point-position",
    "Positions or weights are kept in fixed point, with other bits than the target's.",
    "Compute each position as the target does, which `explain` shows.",
)
def fixed_point_position(call: Call) -> list[Variant]:
    """For a quantized bilinear resize that does not requantize, the variants with TFLite's and XNNPACK's kernels."""
    p = call.plan().parameters
    if not _is_quantized_bilinear(call) or p.requantizes:
        return []
    variants = [
        Variant({dispatch.build: lambda entry, p: litert.in_integers(p)}).named(
            "they are in 1024ths of a pixel, from a ratio that is rounded first, as in TFLite's int8 kernel"
        ),
        Variant({dispatch.build: lambda entry, p: _as_xnnpack(p)}).named(
            "weights are rounded to 2048ths, and the result's ties go up", "XNNPACK"
        ),
    ]
    # Where every ratio is a whole number of 512ths, these positions are exact, and only the rounding differs.
    is_exact = all(float(axis.ratio * 512).is_integer() for axis in (p.rows, p.columns))
    return [variant.idle() if is_exact else variant for variant in variants]
