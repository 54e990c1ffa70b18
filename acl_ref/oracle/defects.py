"""What Arm Compute Library 24.11 gets wrong, modelled so that a diagnosis recognises its output.

docs/defects.md has a minimal case for each, under the same number.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import neon
from ..checks import Array
from ..formats import DataType
from ..geometry import TO_NHWC, Window
from ..kernels import accumulate, add, reduce, softmax
from ..kernels.accumulate import Factor
from ..lanes import LANES
from ..multiplier import within_reach
from ..steps import implementation
from .calls import Call
from .mistakes.integers import as_on_arm, as_on_x86, by_way_of_int64, overflowing_quantize
from .mistakes.structure import RAW_ZERO_PADDING
from .terms import window_of, with_data
from .variants import Cause, Variant, changing, is_quantized

DEFECTS: list[Cause] = []

Finder = Callable[[Call], Variant | None]


def _defect(name: str, operators: str, what: str, fix: str) -> Callable[[Finder], Finder]:
    def register(find: Finder) -> Finder:
        def variants(call: Call) -> list[Variant]:
            found = find(call) if call.operator in operators.split() else None
            return [found] if found else []

        DEFECTS.append(Cause(f"acl-defect-{len(DEFECTS) + 1}-{name}", f"A defect of ACL 24.11: {what}", fix, variants))
        return find

    return register


def _on_neon(call: Call) -> bool:
    return bool(call["target"] == "neon")


def _by_loop(lanes: Array, leftover: Array) -> Array:
    width = lanes.shape[-1]
    return np.where(np.arange(width) < width - width % LANES, lanes, leftover)


def _within(actual: Array, shape: tuple[int, ...]) -> Array:
    """The library's output without the extra windows of defect 5."""
    return actual[tuple(map(slice, shape))]


@_defect(
    "quantize-overflow",
    "quantize",
    "infinity, NaN and values whose x / scale leaves int32 wrap around.",
    "Clamp the input, and replace NaN, before quantizing.",
)
def _quantize_overflow(call: Call) -> Variant:
    if not _on_neon(call):
        return overflowing_quantize(as_on_x86, as_on_x86)
    return overflowing_quantize(as_on_arm, by_way_of_int64)


@_defect(
    "qsymm8-lanes",
    "quantize",
    "quantizing to QSYMM8 on Neon gives 0 in every vector lane.",
    "Quantize to QASYMM8_SIGNED with zero point 0.",
)
def _qsymm8_lanes(call: Call) -> Variant | None:
    def edit(output: Array, actual: Array) -> Array:
        return _by_loop(np.zeros_like(output).ravel(), output.ravel()).reshape(output.shape)

    return Variant(edits=(edit,)) if call["quant"].data_type is DataType.QSYMM8 and _on_neon(call) else None


def _opencl_divisor(call: Call) -> Variant:
    def cells(window: Window, block: Any, exclude_padding: bool) -> Any:
        after = [axis.before if call["layout"] == "NCHW" else axis.size for axis in window]
        rows, columns = (axis._replace(after=reach) for axis, reach in zip(window, after, strict=True))
        return implementation(reduce.window_cells)((rows, columns), block, exclude_padding)

    return Variant({reduce.window_cells: cells})


@_defect(
    "average-padding",
    "pool2d",
    "a quantized average with exclude_padding=False counts padding as raw 0.",
    "Pad the input with its zero point yourself, and pool without padding.",
)
def _average_padding(call: Call) -> Variant | None:
    if call["kind"] != "avg" or call["exclude_padding"] or not is_quantized(call):
        return None
    return RAW_ZERO_PADDING if _on_neon(call) else RAW_ZERO_PADDING & _opencl_divisor(call)


@_defect(
    "nchw-pool-stride",
    "pool2d",
    "a quantized 2x2 or 3x3 pool on Neon NCHW with a horizontal stride of 3 or more leaves most columns unwritten.",
    "Use NHWC for this layer.",
)
def _nchw_stride(call: Call) -> Variant | None:
    rows, columns = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        column = np.arange(output.shape[3])
        written = np.where(column == 0, output, _within(actual, output.shape))  # later ones from the wrong inputs
        return np.where(column % (17 - columns.size) == 0, written, 0).astype(output.dtype)

    small = rows.size == columns.size and columns.size in (2, 3) and columns.stride >= 3
    return (
        Variant(edits=(edit,)) if small and _on_neon(call) and call["layout"] == "NCHW" and is_quantized(call) else None
    )


@_defect(
    "ceil-mode-window",
    "pool2d",
    "ceil_mode adds a last window that lies wholly in the padding.",
    "Drop the last row or column, or use less padding.",
)
def _ceil_window(call: Call) -> Variant | None:
    window = window_of(call)
    extra = [(a.outputs - 1) * a.stride + a.size < a.before + a.length + a.after for a in window]

    def edit(output: Array, actual: Array) -> Array:
        shape = list(output.shape)
        for axis, more in zip(TO_NHWC[call["layout"]][1:3], extra, strict=True):
            shape[axis] += more
        grown = actual.astype(output.dtype) if actual.shape == tuple(shape) else np.zeros(shape, output.dtype)
        _within(grown, output.shape)[...] = output
        return grown

    return Variant(edits=(edit,)) if call["ceil_mode"] and any(extra) else None


@_defect(
    "float-stage-bound",
    "output_stage",
    "the float stage ignores a min_bound of 0 or less.",
    "Clamp the output yourself.",
)
def _float_stage_bound(call: Call) -> Variant | None:
    ignored = call["stage"] == "quantize_down_float" and call["min_bound"] is not None and call["min_bound"] <= 0
    return changing(min_bound=None) if ignored else None


@_defect(
    "widening-wraps",
    "depth_convert",
    'on OpenCL, a signed value widens to an unsigned type by wrapping, even with policy="saturate".',
    "Clamp the input at 0 first.",
)
def _widening_wraps(call: Call) -> Variant | None:
    source, out = np.asarray(call["x"]).dtype, call["data_type"].dtype
    return changing(policy="wrap") if (source.kind, out.kind) == ("i", "u") and source.itemsize < out.itemsize else None


@_defect(
    "bound-wraps",
    "output_stage",
    "the fixed-point stage on Neon wraps a bound that is outside the output type: 300 becomes 44.",
    "Keep the bounds within the type.",
)
def _bound_wraps(call: Call) -> Variant | None:
    out = call["data_type"]
    if call["stage"] != "quantize_down_fixedpoint" or not isinstance(out, DataType) or out.is_float:
        return None
    bounds = [
        limit if call[name] is None else call[name] for name, limit in (("min_bound", out.min), ("max_bound", out.max))
    ]
    if not all(isinstance(n, int) and abs(n) < 2**31 for n in bounds) or all(out.min <= n <= out.max for n in bounds):
        return None
    low, high = np.array(bounds).astype(out.dtype)

    def edit(output: Array, actual: Array) -> Array:
        if bounds[0] <= out.min and bounds[1] >= out.max:
            return output
        return _by_loop(np.minimum(np.maximum(output, low), high), np.maximum(np.minimum(output, high), low))

    return changing(min_bound=None, max_bound=None) & Variant(edits=(edit,))


@_defect(
    "shift-range",
    "output_stage",
    "the integer stage gives three different answers for a shift outside 0 to 31.",
    "Keep the shift from 0 to 31, and scale up with the multiplier.",
)
def _shift_range(call: Call) -> Variant | None:
    shift = call["shift"]
    if call["stage"] != "quantize_down" or not isinstance(shift, int) or 0 <= shift <= 31:
        return None
    if not _on_neon(call):
        return changing(shift=abs(shift) % 32)

    def edit(leftover: Array, actual: Array) -> Array:
        left = (128 - shift) % 256 - 128  # the instruction reads one signed byte
        lanes = Variant({neon.vshr: lambda v, _: v << left if left > 0 else v >> min(-left, 31)})
        return _by_loop(lanes.output(call.replace(shift=0)), leftover)

    return changing(shift=shift % 32) & Variant(edits=(edit,))


@_defect(
    "softmax-distance",
    "softmax",
    "int8 softmax on Neon caps a value's distance from its row's maximum at 127 in vector lanes.",
    "Use QASYMM8 for this layer, or a scale at which 127 steps already give probability 0.",
)
def _softmax_distance(call: Call) -> Variant | None:
    def distance(peaks: Array, values: Array) -> Array:
        capped: Array = np.minimum(implementation(softmax.lane_distance)(peaks, values), 127)
        return capped

    applies = _on_neon(call) and is_quantized(call) and call["x"].dtype == np.int8
    return Variant({softmax.lane_distance: distance}) if applies else None


@_defect(
    "add-broadcast-scale",
    "add",
    "if the first input has one column and a scale ratio is above 15, Neon's lanes read it with the second's scale.",
    "Pass the broadcast input second.",
)
def _broadcast_scale(call: Call) -> Variant | None:
    if not (_on_neon(call) and is_quantized(call) and call["a"].shape[-1:] in ((), (1,))):
        return None
    other_scale = call["b"].quant.scale / (call["quant"] or call["a"].quant).scale
    return Variant({add.repeated_term: lambda offset, a, scale: neon.vfma(offset, a, other_scale)})


@_defect(
    "mixed-sign-matmul",
    "matmul",
    "on a processor without the i8mm extension, uint8 times int8 reads the int8 values as uint8 in the products.",
    "Add 128 to the int8 values and their zero point, and pass them as QASYMM8.",
)
def _mixed_signs(call: Call) -> Variant | None:
    def dot(a: Factor, b: Factor) -> Array:
        exact = implementation(accumulate.dot)
        total: Array = exact(a, b) + 256 * exact(Factor(a.raw, 0, 255), Factor(b.raw < 0, 0, 128))
        return total

    applies = _on_neon(call) and (call["a"].dtype.kind, call["b"].dtype.kind) == ("u", "i")
    return Variant({accumulate.dot: dot}) if applies else None


@_defect(
    "depthwise-single-row",
    "depthwise_conv2d",
    "on Neon NCHW, an input of one image, one channel and one row is read as copies of its first pixel.",
    "Use NHWC for this layer.",
)
def _single_row(call: Call) -> Variant | None:
    x = np.asarray(call["x"])
    if not (_on_neon(call) and call["layout"] == "NCHW" and x.shape[:3] == (1, 1, 1)):
        return None
    copies = np.broadcast_to(x[..., :1], x.shape)
    return changing(x=with_data(call["x"], copies))


@_defect(
    "opencl-pool-divisor",
    "pool2d",
    "with exclude_padding=False, OpenCL's float pooling miscounts a window at the bottom or right edge.",
    "Pad the input with zeros yourself, and pool with exclude_padding=True.",
)
def _float_divisor(call: Call) -> Variant | None:
    applies = not (_on_neon(call) or call["kind"] == "max" or call["exclude_padding"] or is_quantized(call))
    return _opencl_divisor(call) if applies else None


@_defect(
    "opencl-wide-max",
    "pool2d",
    "on OpenCL NCHW, a max window of 8 or more columns that starts in the left padding reads past its right edge.",
    "Use NHWC for this layer.",
)
def _wide_max(call: Call) -> Variant | None:
    columns = window_of(call)[1]

    def edit(output: Array, actual: Array) -> Array:
        starts_in_padding = np.arange(output.shape[3]) * columns.stride < columns.before
        return np.where(starts_in_padding, np.maximum(output, _within(actual, output.shape)), output)

    applies = not _on_neon(call) and (call["layout"], call["kind"]) == ("NCHW", "max")
    return Variant(edits=(edit,)) if applies and columns.size >= 8 and columns.before else None


@_defect(
    "opencl-tiny-multiplier",
    "conv2d depthwise_conv2d deconv2d fully_connected",
    "on OpenCL, a layer whose multiplier is below 2**-32 takes its shift modulo 32.",
    "Use a finer output scale; with this one every output is the zero point.",
)
def _tiny_multiplier(call: Call) -> Variant | None:
    if _on_neon(call) or not is_quantized(call):
        return None
    return Variant({within_reach: lambda multiplier, shift: (multiplier, np.fmod(shift, 32))})


@_defect(
    "opencl-image-sized-window",
    "pool2d",
    "on OpenCL NHWC, a float window as large as the image ignores bottom and right padding, and reads past the input.",
    "Pad the input yourself, or use NCHW for this layer.",
)
def _image_sized_window(call: Call) -> Variant | None:
    window = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        undefined = _within(actual, output.shape).astype(output.dtype)
        undefined[:, 0, 0] = output[:, 0, 0]
        return undefined

    image_sized = all(axis.size == axis.length and axis.before == 0 for axis in window)
    general_kernel = not (_on_neon(call) or is_quantized(call) or window[0].size == 2 == window[1].size)
    return Variant(edits=(edit,)) if image_sized and general_kernel and call["layout"] == "NHWC" else None


REFUSED = DEFECTS[7:9]  # calls that the library accepts and acl_ref does not
CHANGES_SHAPE = DEFECTS[4]
