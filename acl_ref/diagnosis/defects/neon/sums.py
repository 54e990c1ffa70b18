"""Defects in the integer sums of the layers with weights."""

from collections.abc import Callable, Iterator

import numpy as np

from ....call import Call
from ....checks import INT32, INT64, Array
from ....engine import loop, products
from ....engine.job import Job, by_rows
from ....engine.products import Factor
from ....formats import offset_of
from ....geometry import as_nhwc
from ....hardware.accumulators import accumulators
from ....hooks import implementation
from ....kernel import LANES
from ....operators.common.terms import INPUT, reads
from ...variants import Variant, is_quantized
from ..declaring import defect
from .common import filters_of, from_nhwc, window_of

# From positions in a filter, counted as HWC, to the stored inputs that meet them: (..., positions) for all outputs.
InputChange = Callable[[Array], Array]

_VECTORS_BEFORE_WIDENING = 126
_VECTORS_THAT_FIT = 128  # each adds two bytes to a 16-bit lane
_NO_POSITION = -1


def sums_off_by(call: Call, error: Callable[[], Array]) -> Variant:
    """A variant that runs the call's own stage on sums that are wrong by `error()`, which has the channels last."""

    def edit(output: Array, actual: Array) -> Array:
        job, layout = call.plan().work, call.get("layout")
        assert isinstance(job, Job)
        sums = as_nhwc(accumulators(call), layout) if layout else accumulators(call)
        sums = (sums + error()).astype(INT32)
        staged = loop.run(by_rows(job.kernel, job.dtype, INT32, sums.shape, sums))
        return from_nhwc(staged, layout) if layout else staged

    return Variant(edits=(edit,))


def _groups(call: Call) -> Iterator[tuple[InputChange, Array]]:
    """For each group of a convolution or deconvolution, a function that reads its inputs, and its flattened filters."""
    transposed, x = call.plan().transposed, as_nhwc(call["x"].data, call["layout"])
    filters = filters_of(call)[:, ::-1, ::-1] if transposed else filters_of(call)
    (rows, row_origins), (columns, column_origins) = (
        reads(axis, transposed, np.arange(axis.outputs)[:, None]) for axis in window_of(call)
    )

    def inputs_of(image: Array) -> InputChange:
        def inputs(positions: Array) -> Array:
            down, across, channel = np.unravel_index(positions, filters.shape[1:])
            is_input = (row_origins[:, None, down] == INPUT) & (column_origins[:, across] == INPUT)
            stored = image[:, rows[:, None, down], columns[:, across], channel]
            return np.where(is_input, stored, x.dtype.type(offset_of(call["x"])))

        return inputs

    groups = call.get("groups") or 1
    for image, own_filters in zip(np.split(x, groups, 3), np.split(filters, groups), strict=True):
        yield inputs_of(image), own_filters.reshape(len(own_filters), -1)


def _reads_taps_in_place(call: Call) -> bool:
    """Whether the library reads each tap's channels from the image, and does not first gather a window into a row."""
    return (
        call["layout"] == "NHWC"
        and filters_of(call).shape[3] >= LANES
        and all(axis.dilation == 1 for axis in window_of(call))
        and call["x"].dtype == call["weights"].dtype
    )


@defect(
    "acl-defect-12-mixed-sign-matmul",
    "matmul",
    "on a processor without the i8mm extension, uint8 times int8 reads the int8 values as uint8 in the products.",
    "Add 128 to the int8 values and their zero point, and pass them as QASYMM8.",
)
def mixed_signs(call: Call) -> Variant | None:
    """For uint8 times int8, the variant whose products read each negative int8 value as 256 more."""

    def dot(a: Factor, b: Factor) -> Array:
        exact = implementation(products.dot)
        total: Array = exact(a, b) + 256 * exact(Factor(a.stored, 0, 255), Factor(b.stored < 0, 0, 128))
        return total

    applies = (call["a"].dtype.kind, call["b"].dtype.kind) == ("u", "i")
    return Variant({products.dot: dot}) if applies else None


def _positions_by_lane(taps: int, depth: int) -> list[Array]:
    """The positions that one 16-bit lane sums before it is widened, for each such sum.

    The library counts vectors to know when to widen, but counts neither a tap's last whole vector nor its partial one.
    """
    tap, channel = np.divmod(np.arange(taps * depth), depth)
    counted_in_a_tap = depth // LANES - 1
    counted = tap * counted_in_a_tap + np.minimum(channel // LANES + 1, counted_in_a_tap)
    widenings = np.maximum(counted - 1, 0) // _VECTORS_BEFORE_WIDENING
    lane = widenings * LANES + channel % LANES // 2
    return [np.flatnonzero(lane == n) for n in np.unique(lane)]


@defect(
    "acl-defect-18-row-sum-overflow",
    "conv2d deconv2d",
    "on Neon NHWC, a deep layer whose weights have a zero point sums its inputs in 16 bits, which overflow.",
    "Use NCHW for this layer, or weights with zero point 0.",
)
def row_sum_overflow(call: Call) -> Variant | None:
    """For a deep NHWC layer whose weights have a zero point, the variant that sums its inputs in 16-bit lanes.

    That sum of the inputs is multiplied by the weights' zero point. The model follows `row_sums_indirect` in
    rowsum_indirect_u8.cpp and rowsum_indirect_s8.cpp.
    """
    if not (is_quantized(call) and offset_of(call["weights"]) and _reads_taps_in_place(call)):
        return None
    _, height, width, depth = filters_of(call).shape
    lane_type = np.uint16 if call["x"].dtype == np.uint8 else np.int16

    def error() -> Array:
        by_group: list[Array] = []
        for inputs, filters in _groups(call):
            lanes = (inputs(lane).sum(-1, INT64, keepdims=True) for lane in _positions_by_lane(height * width, depth))
            lost = sum(lane - lane.astype(lane_type) for lane in lanes)
            by_group.append(np.repeat(lost, len(filters), -1))
        return np.asarray(np.concatenate(by_group, -1) * offset_of(call["weights"]))

    can_overflow = height * width > 1 and height * width * -(-depth // LANES) > _VECTORS_THAT_FIT
    return sums_off_by(call, error) if can_overflow else None


def _order_of_products(call: Call) -> Array:
    """The positions in a filter, in the order in which the library multiplies them."""
    shape = filters_of(call).shape[1:]
    positions = np.arange(np.prod(shape)).reshape(shape)
    if call["layout"] == "NCHW":
        return positions.transpose(2, 0, 1).ravel()
    return (_in_vectors(positions) if _reads_taps_in_place(call) else positions).ravel()


def _in_vectors(positions: Array) -> Array:
    """`positions` with its last axis padded to whole vectors."""
    filling = [(0, 0)] * (positions.ndim - 1) + [(0, -positions.shape[-1] % LANES)]
    return np.pad(positions, filling, constant_values=_NO_POSITION)


def _wrapped_pairs(inputs: InputChange, filters: Array, order: Array) -> Array:
    """The error that overflow adds to each sum. Products 8 apart share an int16, which two of -128 * -128 overflow."""
    first, second = _in_vectors(order).reshape(-1, 2, LANES // 2).swapaxes(0, 1).reshape(2, -1)
    in_filters = (filters[..., first] == -128) & (filters[..., second] == -128) & (second != _NO_POSITION)
    in_any_filter = in_filters.reshape(-1, len(first)).any(0)
    left, right = inputs(first[in_any_filter]), inputs(second[in_any_filter])
    lowest = np.iinfo(left.dtype).min  # a layer with int8 weights turns uint8 input into int8
    in_inputs = (left == lowest) & (right == lowest)
    pairs: Array = in_inputs.astype(np.float64) @ in_filters[..., in_any_filter].swapaxes(-1, -2)
    return -(2**16) * pairs.astype(INT64)


@defect(
    "acl-defect-19-int8-pair-overflow",
    "conv2d deconv2d fully_connected matmul",
    "on a processor without dot-product instructions, two products of -128 * -128 are added in int16, and overflow.",
    "Quantize the weights to the range from -127 to 127, as TFLite does.",
)
def pair_overflow(call: Call) -> Variant | None:
    """If several weights are -128, the variant in which two products of -128 * -128 overflow the int16 they share.

    The model follows `a64_gemm_s8_4x4` in a64_gemm_s8_4x4/generic.cpp.
    """
    if not is_quantized(call):
        return None
    x, weights = (np.asarray(tensor) for tensor in list(call.tensors.values())[:2])
    plan = call.plan()

    def error() -> Array:
        if plan.window:
            order = _order_of_products(call)
            return np.concatenate([_wrapped_pairs(inputs, filters, order) for inputs, filters in _groups(call)], -1)
        filters = weights if "weights" in call else weights.swapaxes(-1, -2)
        rows = x if x.shape[-1] == filters.shape[-1] else x.reshape(len(x), -1)
        return _wrapped_pairs(lambda positions: rows[..., positions], filters, np.arange(filters.shape[-1]))

    both_signed = x.dtype == np.int8 or "weights" in call
    return sums_off_by(call, error) if both_signed and (weights == -128).sum() > 1 else None
