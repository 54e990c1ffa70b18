"""What the models of several defects share."""

import numpy as np

from ....call import Call
from ....checks import Array
from ....geometry import TO_NHWC, Window, as_nhwc
from ....kernel import LANES
from ...tolerance import differing, float_bound
from ...variants import Variant, changing, is_quantized

WITH_A_SECOND_IMAGE = "Add a copy of the image to the batch, and drop its output."


def by_loop(lanes: Array, leftover: Array) -> Array:
    width = lanes.shape[-1]
    return np.where(np.arange(width) < width - width % LANES, lanes, leftover)


def within(actual: Array, shape: tuple[int, ...]) -> Array:
    """The library's output without the extra windows of defect 5."""
    return actual[tuple(map(slice, shape))]


def window_of(call: Call) -> Window:
    window = call.plan().window
    assert window
    return window


def filters_of(call: Call) -> Array:
    """The weights of a convolution or deconvolution, as OHWI."""
    return as_nhwc(np.asarray(call["weights"]), call["layout"])


def from_nhwc(image: Array, layout: str) -> Array:
    return image.transpose(np.argsort(TO_NHWC[layout]))


def undefined_lines(call: Call, rows: Array, columns: Array) -> Variant | None:
    """The outputs in the marked rows and columns come from memory that the library does not own, or has not written.

    None if that leaves no output to recognise the defect by.
    """
    undefined = from_nhwc((rows[:, None] | columns)[None, :, :, None], call["layout"])

    def edit(output: Array, actual: Array) -> Array:
        return np.where(undefined, within(actual, output.shape), output)

    return Variant(edits=(edit,)) if undefined.any() and not undefined.all() else None


def as_another_call(call: Call, **changes: object) -> Variant:
    """The call with other arguments. A float sum may then be off by as much as that call's terms allow."""

    def in_any_order(output: Array, actual: Array) -> Array:
        if actual.shape != output.shape:
            return output
        return np.where(differing(actual, output, float_bound(call.replace(**changes))), output, actual)

    return changing(**changes) if is_quantized(call) else changing(**changes) & Variant(edits=(in_any_order,))
