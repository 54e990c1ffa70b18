"""Mistakes in what is computed, and where."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ... import neon
from ...checks import Array
from ...formats import QTensor, Quant
from ...kernels import deconvolution, reduce, windows
from ...lanes import LANES
from ...ops.upsample2d import upsample2d
from ..calls import Call
from ..terms import WINDOWED, filters_of, window_of
from ..variants import Catalogue, Variant, changing, is_quantized, swap
from .rounding import ALWAYS_DIVIDING, ALWAYS_MULTIPLYING

MISTAKES = Catalogue()


RAW_ZERO_PADDING = Variant({windows.padding_value: lambda quant: 0})


@MISTAKES.add(
    "padding-not-zero-point",
    "Padded or inserted positions hold raw 0, which is not real 0.",
    "Fill them with the input's zero point; for max pooling, leave them out.",
)
def _raw_padding(call: Call) -> list[Variant]:
    if call["kind"] == "max":
        return swap(reduce.never_largest, lambda quant: 0)
    if call.operator not in WINDOWED or not is_quantized(call):
        return []
    if call.operator != "deconv2d":
        return [RAW_ZERO_PADDING]

    @cache
    def as_convolution(given: Call) -> Call:
        """The deconvolution spelt out, since the real kernel never touches the inserted positions."""
        window, x, nchw = window_of(given), given["x"], given["layout"] == "NCHW"
        margins = [axis.size - 1 - cut for axis in window for cut in (axis.before, axis.after)]
        raw = QTensor(x.data, Quant(x.quant.data_type, x.quant.scale))
        spread = upsample2d(raw, given["stride"], padding=[max(n, 0) for n in margins], layout=given["layout"]).data
        rows, columns = (slice(max(-low, 0), min(high, 0) or None) for low, high in (margins[:2], margins[2:]))
        flipped = filters_of(given)[:, ::-1, ::-1].transpose((0, 3, 1, 2) if nchw else (0, 1, 2, 3))
        image = QTensor(spread[:, :, rows, columns] if nchw else spread[:, rows, columns], x.quant)
        options = {name: given[name] for name in ("bias", "quant", "layout", "target")}
        return Call("conv2d", image, QTensor(flipped, given["weights"].quant), **options)

    return [Variant(rewrite=as_convolution, combines=False), RAW_ZERO_PADDING]


@MISTAKES.add(
    "padding-counted",
    "Averages at the border divide by the wrong count: padding is counted where it should be left out, or the reverse.",
    "Divide by the inputs in the window if exclude_padding is set, and count the padding too if it is not.",
)
def _padding_counted(call: Call) -> list[Variant]:
    return [changing(exclude_padding=not call["exclude_padding"])] if call["kind"] in ("avg", "l2") else []


@MISTAKES.add(
    "kernel-not-flipped",
    "The upsampled input is convolved with the kernel as it is stored.",
    "Turn the kernel by 180 degrees, or scatter each input instead: input i adds to the outputs i * stride + tap.",
)
def _not_flipped(call: Call) -> list[Variant]:
    return swap(deconvolution.flipped, lambda weights: weights) if call.operator == "deconv2d" else []


@MISTAKES.add("bias-dropped", "The bias is not added.", "Add it to the int32 sum, before rescaling.")
def _bias_dropped(call: Call) -> list[Variant]:
    return [] if call["bias"] is None else [changing(bias=None)]


@MISTAKES.add(
    "bounds-ignored",
    "The bounds, or the fused activation, are not applied.",
    "Clamp to them after adding the output's zero point.",
)
def _bounds_ignored(call: Call) -> list[Variant]:
    bounded = any(call[name] is not None for name in ("min_bound", "max_bound", "activation"))
    return swap(neon.vclamp, lambda v, low, high: v) if bounded else []


@MISTAKES.add(
    "other-target",
    "The output is what ACL's other back end gives.",
    "Pass the other target, if that is the one you mean to match.",
)
def _other_target(call: Call) -> list[Variant]:
    differs = call.operator in ("output_stage", "quantize") or (
        call.operator in ("pool2d", "add", "softmax") and is_quantized(call)
    )
    return [changing(target="opencl" if call["target"] == "neon" else "neon")] if differs else []


@MISTAKES.add(
    "leftover-placement",
    "Lanes multiply and the leftover divides, but the leftover ends each row, or each thread's share, not the tensor.",
    "Treat a contiguous tensor as one row, and run ACL on one thread.",
)
def _leftover_placement(call: Call) -> list[Variant]:
    def placed(in_lanes: Callable[[tuple[int, ...]], Array]) -> Variant:
        def edit(lanes: Array, actual: Array) -> Array:
            return np.where(in_lanes(lanes.shape), lanes, ALWAYS_DIVIDING.output(call))

        return Variant(ALWAYS_MULTIPLYING.swaps, edits=(edit,))

    def by_row(shape: tuple[int, ...]) -> Array:
        return np.arange(shape[-1]) < shape[-1] // LANES * LANES

    def by_thread(shape: tuple[int, ...]) -> Array:
        halves = np.array_split(np.empty(int(np.prod(shape)), bool), 2)
        return np.concatenate([by_row(half.shape) for half in halves]).reshape(shape)

    applies = call.operator == "quantize" and call["target"] == "neon" and np.size(call["x"]) > LANES
    return [placed(by_row), placed(by_thread)] if applies else []


@MISTAKES.add(
    "leftover-skipped",
    "The last width % 16 outputs are never written.",
    "Add a scalar loop, or a partial vector, for what is left after the whole vectors.",
)
def _leftover_skipped(call: Call) -> list[Variant]:
    def unwritten(rows: Callable[[Array], Array]) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            if output.shape != actual.shape:
                return output
            right, theirs = rows(output), rows(actual)
            tail = (..., slice(right.shape[-1] // LANES * LANES, None))
            far_off = np.abs(theirs[tail].astype(np.float64) - right[tail]) > (right.dtype.kind != "f")
            telling = far_off.any() and right.size > 1  # a lone value is always "all the same"
            filled = (theirs[tail] == theirs[tail].flat[:1]).all() and (telling or not theirs[tail].any())
            # Memory that was never filled holds anything, but hardly ever the right value.
            if not (filled or (right.shape[-1] > LANES and far_off.size >= 8 and far_off.mean() > 0.85)):
                return output
            return np.concatenate([right[..., : tail[1].start], theirs[tail]], -1).reshape(output.shape)

        return Variant(edits=(edit,))

    return [unwritten(np.atleast_1d), unwritten(np.ravel)]
