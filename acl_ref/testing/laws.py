"""The laws: what every correct quantized operator does, however it rounds.

Each law is a function that looks at an Observation, and may run related calls. It returns None if the law holds, or a
sentence that says how it is broken. It raises NotApplicable where it has nothing to say. The laws take right values
from each operator's `exact`, and never from a target's kernels, so a new operator or target has them without more code.
"""

import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..call import Call
from ..checks import FLOAT32, FLOAT64, Array
from ..diagnosis.mismatches import index_of
from ..geometry import Shape
from . import related_calls
from .observation import NotApplicable, Observation

LawName: TypeAlias = Literal[
    "exact-zero", "round-trip", "error-bound", "saturation", "monotonicity", "signedness", "position", "layout"
]


class Law(NamedTuple):
    """One law, with the calls that it is about."""

    statement: str
    check: Callable[[Observation], str | None]
    applies_to: Callable[[Call], bool] = lambda call: True


def _exact_zero(seen: Observation) -> str | None:
    """Run the call on real zeros, and describe an output that should be exactly the zero point but is not."""
    zeros = seen.related(related_calls.with_real_zeros(seen.call))
    quant, shape = zeros.plan.output.quant, zeros.output.shape
    zero = np.broadcast_to(quant.offset_for(shape) if quant else zeros.call.get("offset") or 0, shape)
    expected = zero.clip(*zeros.plan.result_range)
    for index in zeros.indices_where(zeros.output != expected):
        if zeros.exact(index) == zero[index]:  # some functions, such as the logistic, are not 0 at 0
            return f"With every input at real 0, {zeros.describe(index)}, but should be {expected[index]:g}."
    return None


def _beyond_the_bound(seen: Observation, *, saturating: bool) -> Iterator[Shape]:
    """The elements that are too far from their exact values, among those that should saturate, or the rest."""
    low, high = seen.plan.result_range
    for index in seen.sample:
        exact = seen.exact(index)
        should_saturate = not low <= exact <= high
        if not math.isnan(exact) and should_saturate == saturating:
            ends = [min(max(exact + sign * seen.allowed_error(index), low), high) for sign in (-1, 1)]
            # A float16 result may overflow to infinity.
            lowest, highest = np.array(ends, seen.output.dtype if seen.output.dtype.kind == "f" else FLOAT64)
            if not lowest <= seen.output[index] <= highest:
                yield index


def _saturation(seen: Observation) -> str | None:
    """Describe an output whose exact value is out of range, and which does not stop at the limit; or None."""
    low, high = seen.plan.result_range
    for index in _beyond_the_bound(seen, saturating=True):
        return f"Output {seen.describe(index)}, but should stop at {low if seen.exact(index) < low else high:g}."
    if all(low <= seen.exact(index) <= high for index in seen.sample):
        raise NotApplicable
    return None


def _error_bound(seen: Observation) -> str | None:
    """Describe an output whose exact value is in range, and which is further from that than is allowed; or None."""
    for index in _beyond_the_bound(seen, saturating=False):
        error = abs(float(seen.output[index]) - seen.exact(index))
        return (
            f"Output {seen.describe(index)}: an error of {error:.4g}, where {seen.allowed_error(index):.4g} is allowed."
        )
    return None


def _converts_floats(call: Call) -> bool:
    """Whether the call quantizes float32 values, or dequantizes to them."""
    plan = call.plan()
    source = next(iter(plan.operands.values()))
    quantizes = source.dtype == FLOAT32 and plan.output.quant is not None
    dequantizes = source.quant is not None and source.dtype.itemsize <= 2 and plan.output.dtype == FLOAT32
    return call.definition.terms is None and len(plan.operands) == 1 and (quantizes or dequantizes)


def _round_trip(seen: Observation) -> str | None:
    """Describe a value that moves too far when it is quantized and dequantized, in either order; or None."""
    source, shape = next(iter(seen.plan.operands.values())), seen.output.shape
    if source.quant:
        again = np.rint(seen.output.astype(FLOAT64) / source.quant.scale_for(shape)) + source.quant.offset_for(shape)
        for index in seen.indices_where(again != source.data):
            return f"Output {seen.describe(index)}, which quantizes back to {again[index]:g}."
        return None

    quant = seen.plan.output.quant
    assert quant is not None
    reals = (seen.output.astype(FLOAT64) - quant.offset_for(shape)) * quant.scale_for(shape)
    steps_moved = np.abs(reals - source.data) / quant.scale_for(shape)
    low, high = seen.plan.result_range
    for index in seen.indices_where(steps_moved > 0.5):
        if low <= seen.exact(index) <= high and steps_moved[index] > seen.allowed_error(index):
            moved = f"{reals[index]:.9g}, which is {steps_moved[index]:.4g} steps away"
            return f"Output {seen.describe(index)}. That dequantizes to {moved}."
    if seen.max_error < 1:  # a kernel that truncates may fall a step short of a value that float32 holds inexactly
        second = seen.related(related_calls.with_source_data(seen.call, reals.astype(FLOAT32)))
        for index in seen.indices_where(second.output != seen.output):
            return f"{seen.output[index]} dequantizes to {reals[index]:.9g}, which quantizes to {second.output[index]}."
    return None


def _monotonicity(seen: Observation) -> str | None:
    """Raise the first input, and describe an output that then moves against its exact value; or None."""
    for call in related_calls.with_higher_inputs(seen.call):
        higher = seen.related(call)
        for falls, mask in ((True, higher.output < seen.output), (False, higher.output > seen.output)):
            for index in seen.indices_where(mask):
                rise = higher.exact(index) - seen.exact(index)
                moves_the_other_way = rise > 0 if falls else rise < 0
                if moves_the_other_way:
                    return f"Output {seen.describe(index)}, but with a higher input {higher.describe(index)}."
    return None


def _signedness(seen: Observation) -> str | None:
    """Run the call with int8 for uint8 or the reverse, and describe an output that changes but is no tie; or None."""
    changed = related_calls.with_other_sign(seen.call)
    if changed is None:
        raise NotApplicable
    other, move = seen.related(changed[0]), changed[1]
    for index in seen.indices_where(other.output.astype(FLOAT64) - move != seen.output):
        # A rule such as "away from zero" may look at the stored value's sign, and so break a tie the other way.
        if not seen.is_near_a_tie(index) and not math.isnan(seen.exact(index)):
            return f"Output {seen.describe(index)}, but with the other sign {other.describe(index)}."
    return None


def _first_moved_difference(seen: Observation, other: Observation, move: Callable[[Array], Array]) -> str | None:
    """How an element differs from its counterpart, where `move` puts each element in its counterpart's place."""
    origins = move(np.arange(seen.output.size).reshape(seen.output.shape))
    if origins.shape != other.output.shape:
        raise NotApplicable
    for there in other.indices_where(move(seen.output) != other.output):
        here = index_of(origins[there], seen.output.shape)
        if not math.isclose(seen.exact(here), other.exact(there), rel_tol=1e-12):
            continue  # the operator itself tells these places apart
        return f"Output {seen.describe(here)}, but from the same inputs elsewhere {other.describe(there)}."
    return None


def _position(seen: Observation) -> str | None:
    """Run the call with its axes reversed, and describe an output that changes with its place; or None."""
    changed = related_calls.mirrored(seen.call)
    if changed is None:
        raise NotApplicable
    return _first_moved_difference(seen, seen.related(changed[0]), lambda output: np.flip(output, changed[1]))


def _layout(seen: Observation) -> str | None:
    """Run the call in the other of NHWC and NCHW, and describe an output that changes; or None."""
    changed, order = related_calls.in_other_layout(seen.call)
    return _first_moved_difference(seen, seen.related(changed), lambda output: output.transpose(order))


def _shares_a_sum_along_each_row(call: Call) -> bool:
    """Whether all outputs of a row depend on one sum of irrational terms, whose rounding depends on their order."""
    return call.operator == "softmax"


# A fault often breaks several laws, and is reported under the first. So saturation comes after the error bound: it is
# named only for a kernel that is right within the range.
LAWS: dict[LawName, Law] = {
    "exact-zero": Law("Where real zeros give real 0, the output is exactly its zero point.", _exact_zero),
    "round-trip": Law(
        "Quantizing and dequantizing moves a value by at most half a step, and a stored value not at all.",
        _round_trip,
        _converts_floats,
    ),
    "error-bound": Law("Each output is within `max_error` steps of its exact value.", _error_bound),
    "saturation": Law(
        "A result beyond the output's range or bounds stops at that limit, and never wraps.",
        _saturation,
        lambda call: call.plan().output.dtype.kind != "f",
    ),
    "monotonicity": Law(
        "When an input rises, no output moves against its exact value.",
        _monotonicity,
        lambda call: not _shares_a_sum_along_each_row(call),
    ),
    "signedness": Law("uint8, and int8 moved by 128, give the same result, except at ties.", _signedness),
    "position": Law(
        "An output does not depend on the lane, the channel or the batch that it lies in.",
        _position,
        lambda call: not _shares_a_sum_along_each_row(call),
    ),
    "layout": Law("NHWC and NCHW give the same result.", _layout, lambda call: "layout" in call),
}
