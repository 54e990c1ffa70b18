"""How two outputs differ: how often, by how much and where."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array
from ..geometry import Shape, in_layout
from ..lanes import LANES, Job
from .calls import Call
from .exact import Number, exact_value, output_range
from .terms import PADDED, WEIGHTED, WINDOWED, element, reads, terms, weighted_sum, window_of

_FIRST_FEW = 5
_TIE_SAMPLE = 24
_REACH = 4  # the histogram has a bin for each difference up to this, and one for all beyond


class Mismatch(NamedTuple):
    at: Shape
    actual: Any
    expected: Any
    exact: Number
    inputs: dict[str, Any]


class Place(NamedTuple):
    name: str
    mismatches: int
    out_of: int  # the mismatches that were looked at: all of them, or a sample
    share_of_output: float | None


@dataclass(frozen=True)
class Mismatches:
    count: int
    histogram: dict[int, int]  # actual - expected, in steps (ulps for floats); -5 and 5 hold all beyond 4
    largest: float
    first: list[Mismatch]
    places: list[Place]


def steps_apart(actual: Array, expected: Array) -> Array:
    if expected.dtype.kind != "f":
        small = max(actual.itemsize, expected.itemsize) <= 2
        return np.subtract(actual, expected, dtype=np.int32 if small else np.int64, casting="unsafe")
    # A float's bits count its steps from 0.
    theirs, ours = (np.abs(v).view(f"i{v.itemsize}") * (1 - 2 * (v < 0).view(np.int8)) for v in (actual, expected))
    return np.subtract(theirs, ours, dtype=np.int64)  # type: ignore[no-any-return]


def _histogram(steps: Array, mask: Array) -> dict[int, int]:
    limit = steps.dtype.type(_REACH + 1)
    binned = steps.clip(-limit, limit).astype(np.int8) * mask
    counts = {d: int(np.count_nonzero(binned == d)) for d in range(int(binned.min()), int(binned.max()) + 1) if d}
    return {difference: count for difference, count in counts.items() if count}


def _first_indices(flat: Array, most: int) -> list[int]:
    found: list[int] = []
    start = 0
    while len(found) < most and start < flat.size and flat[start := start + int(flat[start:].argmax())]:
        found.append(start)
        start += 1
    return found


def index_of(flat_index: int, shape: Shape) -> Shape:
    return tuple(map(int, np.unravel_index(flat_index, shape)))


def inputs_at(call: Call, index: Shape) -> dict[str, Any]:
    if call.operator in WEIGHTED:
        found = terms(call, index)
        bias = {} if call["bias"] is None else {"bias": call["bias"][found.channel].item()}
        return {"sum": weighted_sum(call, found), **bias}
    if call.operator in WINDOWED:
        found = terms(call, index)
        inside = found.values[found.kinds == 0].ravel()
        return {"window": inside.tolist()} if inside.size <= 16 else {"window sum": inside.sum().item()}
    return {name: element(tensor, index or (0,)).item() for name, tensor in call.tensors.items()}


def _leftover(job: Job, mask: Array) -> Array:
    """The kernel's own leftover, or else the one that a 16-lane loop along the rows would have."""
    if job.kernel.leftover is None:
        rows = np.atleast_1d(mask)
        return rows[..., rows.shape[-1] // LANES * LANES :]
    return job.on_grid(mask)[..., job.kernel.loops(job.grid[-1])[0][3] :]


def _border(call: Call, mask: Array) -> Array:
    kinds = [reads(call, axis, np.arange(axis.outputs)[:, None])[1] for axis in window_of(call)]
    rows, columns = (np.asarray(taps.max(1) >= PADDED) for taps in kinds)
    edge = (rows[:, None] | columns).reshape(in_layout((1, len(rows), len(columns), 1), call["layout"]))
    return np.broadcast_to(edge, mask.shape)


def _places(call: Call, job: Job, mask: Array, expected: Array, count: int, first: Shape) -> list[Place]:
    def view(name: str, part: Array) -> Place:
        return Place(name, int(np.count_nonzero(part)), count, part.size / mask.size)

    def where(name: str, region: Array) -> Place:
        return Place(name, int(np.count_nonzero(mask & region)), count, int(np.count_nonzero(region)) / mask.size)

    places = [view("leftover columns", _leftover(job, mask))]
    if call.operator in WINDOWED:
        places.append(where("borders", _border(call, mask)))
    axis = 1 if call["layout"] == "NCHW" else mask.ndim - 1
    if mask.ndim > 1 and mask.shape[axis] > 1 and count > 1:
        channel = view(f"channel {first[axis]}", mask[(slice(None),) * axis + (first[axis],)])
        places += [channel] * (channel.mismatches == count)
    if expected.dtype.kind != "f":
        low, high = output_range(call, expected.dtype)
        places += [where("saturated values", (expected == low) | (expected == high)), _ties(call, mask, count)]
    return [place for place in places if place.mismatches]


def _ties(call: Call, mask: Array, count: int) -> Place:
    flat = mask.reshape(-1)
    if count <= _TIE_SAMPLE:
        sample = _first_indices(flat, count)
    else:
        stretch = -(-flat.size // _TIE_SAMPLE)
        sample = [at + i for at in range(0, flat.size, stretch) for i in _first_indices(flat[at : at + stretch], 1)]
    exacts = [exact_value(call, index_of(i, mask.shape)) for i in sample]
    near = sum(math.isfinite(exact) and abs(exact % 1 - 0.5) <= 0.01 for exact in exacts)
    return Place("ties (exact value within 0.01 of a half)", near, len(sample), None)


@np.errstate(all="ignore")
def describe(call: Call, job: Job, actual: Array, expected: Array, mask: Array) -> Mismatches:
    """`mask` marks at least one mismatch."""
    count, steps = int(np.count_nonzero(mask)), np.asarray(steps_apart(actual, expected))
    gaps = np.abs(actual - expected) if expected.dtype.kind == "f" else steps
    largest = max(np.fmax.reduce(gaps, None).item(), -np.fmin.reduce(gaps, None).item())
    first = [
        Mismatch(at, actual[at].item(), expected[at].item(), exact_value(call, at), inputs_at(call, at))
        for at in (index_of(i, mask.shape) for i in _first_indices(mask.reshape(-1), _FIRST_FEW))
    ]
    return Mismatches(
        count, _histogram(steps, mask), largest, first, _places(call, job, mask, expected, count, first[0].at)
    )
