"""What the models of several defects share."""

import numpy as np

from ....call import Call
from ....checks import Array
from ....geometry import TO_NHWC, Window, as_nhwc
from ....hooks import Function
from ....kernel import LANES
from ....targets.neon.add import repeated_term
from ...tolerance import differing, float_bound
from ...variants import Variant, changing, is_quantized

WITH_A_SECOND_IMAGE = "Add a copy of the image to the batch, and drop its output."


def by_loop(lanes: Array, leftover: Array) -> Array:
    """Combine two outputs: `lanes` for the whole vectors of each row, and `leftover` for the rest."""
    width = lanes.shape[-1]
    return np.where(np.arange(width) < width - width % LANES, lanes, leftover)


def within(actual: Array, shape: tuple[int, ...]) -> Array:
    """The back end's output cut to `shape`. That drops any last windows that ACL wrongly adds with `ceil_mode`."""
    return actual[tuple(map(slice, shape))]


def window_of(call: Call) -> Window:
    """The sliding window of a call that has one."""
    window = call.plan().window
    assert window
    return window


def filters_of(call: Call) -> Array:
    """The weights of a convolution or deconvolution, as OHWI."""
    return as_nhwc(np.asarray(call["weights"]), call["layout"])


def from_nhwc(image: Array, layout: str) -> Array:
    """A view of an NHWC image in `layout`."""
    return image.transpose(np.argsort(TO_NHWC[layout]))


def undefined_lines(call: Call, rows: Array, columns: Array) -> Variant | None:
    """A variant that allows any value in the marked rows and columns of the output.

    The library takes those from memory that it does not own, or has not written. The result is None if no line is
    marked, or if no output is left to recognise the defect by.
    """
    undefined = from_nhwc((rows[:, None] | columns)[None, :, :, None], call["layout"])

    def edit(output: Array, actual: Array) -> Array:
        return np.where(undefined, within(actual, output.shape), output)

    return Variant(edits=(edit,)) if undefined.any() and not undefined.all() else None


def with_the_second_inputs_scale(call: Call, multiply_add: Function) -> Variant | None:
    """The variant of add or subtract whose lanes read a broadcast first input with the second input's scale.

    `multiply_add` is the instruction that the processor has for that term. The result is None unless the first input
    is quantized and is broadcast along the rows.
    """
    p = call.plan().parameters
    if p is None or p.repeated != "a":
        return None
    wrong_scale = (-1 if call.operator == "subtract" else 1) * p.b.scale / p.out.scale
    return Variant({repeated_term: lambda offset, a, scale: multiply_add(offset, a, wrong_scale)})


def as_another_call(call: Call, **changes: object) -> Variant:
    """A variant that gives the output of the call with other arguments, within that call's float bound."""

    def in_any_order(output: Array, actual: Array) -> Array:
        if actual.shape != output.shape:
            return output
        return np.where(differing(actual, output, float_bound(call.replace(**changes))), output, actual)

    return changing(**changes) if is_quantized(call) else changing(**changes) & Variant(edits=(in_any_order,))
