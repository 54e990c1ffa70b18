"""How two outputs differ: how often, by how much and where."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine.job import Job
from ..engine.workers import MAX_BLOCK, current_tuning, for_each
from ..geometry import Shape, as_nhwc
from ..operators.common.exact import Number, element
from ..operators.common.terms import INPUT, PADDED, reads
from ..plan import AnyPlan

_FIRST_FEW = 5
_TIE_SAMPLE = 24
_LAST_BIN = 4  # the histogram has a bin for each difference up to this, and one for all beyond


class WrongElement(NamedTuple):
    """One mismatch: its index, both values, the value without any rounding, and what it is computed from."""

    at: Shape
    actual: float
    expected: float
    exact: Number
    inputs: Mapping[str, object]


class Place(NamedTuple):
    """A part of the output, such as the borders, and how many of the mismatches lie in it."""

    name: str
    mismatches: int
    out_of: int  # the mismatches that were looked at: all of them, or a sample
    share_of_output: float | None


@dataclass(frozen=True)
class Mismatches:
    """A summary of the elements in which two outputs differ."""

    count: int
    histogram: dict[int, int]  # actual - expected, in steps (ulps for floats); -5 and 5 hold all beyond 4
    largest: float
    first: list[WrongElement]
    places: list[Place]


def _ordinal(floats: Array) -> Array:
    """Number the floats in their order, so that 0 has the number 0 and neighbouring floats differ by 1."""
    bits = floats.view(f"i{floats.itemsize}")
    sign = bits >> (8 * floats.itemsize - 1)
    numbers: Array = ((bits & np.iinfo(bits.dtype).max) ^ sign) - sign
    return numbers


def steps_apart(actual: Array, expected: Array) -> Array:
    """actual - expected for each element, without overflow: in steps for integers, and in ulps for floats."""
    if expected.dtype.kind == "f":
        # A value that the output's type cannot hold counts as at least an ulp off.
        with np.errstate(over="ignore"):
            nearest = actual.astype(expected.dtype)
        between = (nearest == expected) * ((actual > expected).astype(np.int8) - (actual < expected))
        return np.asarray(steps_apart(_ordinal(nearest), _ordinal(expected)) + between)
    wide = f"i{min(2 * max(actual.itemsize, expected.itemsize), 8)}"
    return np.asarray(np.subtract(actual, expected, dtype=wide, casting="unsafe"))


class _Tally(NamedTuple):
    """The counts of mismatches in an output, or in a piece of one."""

    histogram: Counter[int]
    largest: float
    saturated: int  # mismatches whose right value is at a limit
    at_limits: int  # elements whose right value is at a limit, whether they match or not


def _tally_piece(actual: Array, expected: Array, mask: Array, limits: tuple[float, float]) -> _Tally:
    """Count the mismatches that `mask` marks in a flat piece of the output, by their size and by saturation."""
    floats, count = expected.dtype.kind == "f", np.count_nonzero(mask)
    at_limit = mask[:0] if floats else (expected == limits[0]) | (expected == limits[1])
    at_limits = int(np.count_nonzero(at_limit))
    if not count:
        return _Tally(Counter(), 0, 0, at_limits)
    saturated = int(np.count_nonzero(at_limit & mask)) if at_limits else 0
    if count < mask.size // 8:
        places = np.flatnonzero(mask)
        actual, expected, mask = actual[places], expected[places], mask[places]
    steps = steps_apart(actual, expected)
    gaps, edge = actual - expected if floats else steps, steps.dtype.type(_LAST_BIN + 1)
    binned = steps.clip(-edge, edge).astype(np.int8) * mask.view(np.int8)
    counts = {d: int(np.count_nonzero(binned == d)) for d in range(int(binned.min()), int(binned.max()) + 1) if d}
    # A NaN in the place of a number, or the reverse, is as far off as can be.
    largest = np.abs(np.where(np.isnan(gaps), np.inf, gaps)[mask] if floats else gaps[mask]).max().item()
    return _Tally(Counter(counts), largest, saturated, at_limits)


def _tally(actual: Array, expected: Array, mask: Array, limits: tuple[float, float]) -> _Tally:
    """Count the mismatches of a whole output. It is cut into pieces that fit the cache, which threads share."""
    flat, parts = [array.reshape(-1) for array in (actual, expected, mask)], list[_Tally]()

    def count(start: int) -> None:
        theirs, ours, differs = (array[start : start + MAX_BLOCK] for array in flat)
        parts.append(_tally_piece(theirs, ours, differs, limits))

    for_each(count, list(range(0, mask.size, MAX_BLOCK)), current_tuning().threads)
    histograms, largest, saturated, at_limits = zip(*parts, strict=True)
    return _Tally(sum(histograms, Counter()), max(largest), sum(saturated), sum(at_limits))


def _first_indices(flat: Array, most: int) -> list[int]:
    """The indices of the first few True values, found without a pass over the whole array."""
    found: list[int] = []
    start = 0
    while len(found) < most and start < flat.size:
        start += int(flat[start:].argmax())
        if not flat[start]:  # there is no more
            break
        found.append(start)
        start += 1
    return found


def index_of(flat_index: int, shape: Shape) -> Shape:
    """The index in an array of this shape, of the element that has `flat_index` in the flattened array."""
    return tuple(map(int, np.unravel_index(flat_index, shape)))


@np.errstate(all="ignore")
def exact_value(call: Call, index: Shape, plan: AnyPlan | None = None) -> Number:
    """One output element without any rounding, wrapping or saturation, in the output's stored units."""
    return call.definition.exact(plan or call.plan(), index)


def inputs_at(call: Call, plan: AnyPlan, index: Shape) -> Mapping[str, object]:
    """What one output element is computed from, by name: its operands, its window, or its sum and bias."""
    if call.definition.terms is None:
        return {name: element(operand.data, index).item() for name, operand in plan.operands.items()}
    terms = call.definition.terms(plan, index)
    if terms.weights is not None:
        return {"sum": terms.weighted_sum()} | ({} if terms.bias is None else {"bias": terms.bias.item()})
    inside = terms.values[terms.origins == INPUT].ravel()
    return {terms.title: inside.tolist()} if inside.size <= 16 else {f"{terms.title} sum": inside.sum().item()}


def _leftover(plan: AnyPlan, mask: Array) -> list[Array]:
    """The part of `mask` that the kernel's leftover loop computes; no part for a kernel that has no such loop."""
    job = plan.work
    if not isinstance(job, Job) or job.kernel.leftover is None:
        return []
    return [job.on_grid(mask)[..., job.kernel.spans(job.grid[-1])[0].end :]]


def _border(plan: AnyPlan, image: Array) -> list[Array]:
    """The values of an NHWC image, shaped like the output, whose windows reach into the padding.

    They come as two arrays that do not overlap: the border rows, and the border columns of the other rows.
    """
    origins = [reads(axis, plan.transposed, np.arange(axis.outputs)[:, None])[1] for axis in plan.window or ()]
    rows, columns = (np.flatnonzero(taps.max(1) >= PADDED) for taps in origins)
    return [image[:, rows], np.delete(image[:, :, columns], rows, 1)]


def _places(plan: AnyPlan, mask: Array, count: int, first: Shape) -> list[Place]:
    """Count the mismatches in the leftover columns, at the borders, and in the channel of the `first` one."""

    def place(name: str, *parts: Array) -> Place:
        return Place(name, int(sum(map(np.count_nonzero, parts))), count, sum(part.size for part in parts) / mask.size)

    places = [place("leftover columns", *_leftover(plan, mask))]
    if plan.window and plan.layout:
        places.append(place("borders", *_border(plan, as_nhwc(mask, plan.layout))))
    axis = 1 if plan.layout == "NCHW" else mask.ndim - 1
    if mask.ndim > 1 and mask.shape[axis] > 1 and 1 < count <= mask.size // mask.shape[axis]:
        channel = place(f"channel {first[axis]}", mask[(slice(None),) * axis + (first[axis],)])
        if channel.mismatches == count:
            places.append(channel)
    return places


def _ties(call: Call, plan: AnyPlan, mask: Array, count: int) -> Place:
    """Count how many of a sample of the mismatches have an exact value that is nearly a tie."""
    flat = mask.reshape(-1)
    if count <= _TIE_SAMPLE:
        sample = _first_indices(flat, count)
    else:
        stretch = -(-flat.size // _TIE_SAMPLE)
        sample = [at + i for at in range(0, flat.size, stretch) for i in _first_indices(flat[at : at + stretch], 1)]
    exacts = [exact_value(call, index_of(i, mask.shape), plan) for i in sample]
    near = sum(math.isfinite(exact) and abs(exact % 1 - 0.5) <= 0.01 for exact in exacts)
    return Place("ties (exact value within 0.01 of a half)", near, len(sample), None)


@np.errstate(all="ignore")
def describe(call: Call, actual: Array, expected: Array, mask: Array) -> Mismatches:
    """Summarize how two outputs differ. `mask` marks the mismatches, of which there must be at least one."""
    plan = call.plan()
    count, tally = int(np.count_nonzero(mask)), _tally(actual, expected, mask, plan.result_range)
    first = [
        WrongElement(at, actual[at].item(), expected[at].item(), exact_value(call, at, plan), inputs_at(call, plan, at))
        for at in (index_of(i, mask.shape) for i in _first_indices(mask.reshape(-1), _FIRST_FEW))
    ]
    places = _places(plan, mask, count, first[0].at)
    places.append(Place("saturated values", tally.saturated, count, tally.at_limits / mask.size))
    if expected.dtype.kind != "f":
        places.append(_ties(call, plan, mask, count))
    histogram = dict(sorted(tally.histogram.items()))
    return Mismatches(
        count,
        histogram,
        tally.largest,
        first,
        [place for place in places if place.mismatches and place.share_of_output != 1],
    )
