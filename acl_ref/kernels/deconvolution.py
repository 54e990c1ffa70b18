"""Deconvolution, up to its sums, without ever multiplying an inserted zero. Indexing is as in convolution."""

import math
from itertools import product
from typing import NamedTuple

from ..blocks import Block, copy_runs
from ..checks import Array
from ..formats import Quant
from ..geometry import Axis, Shape, Window
from ..lanes import Job
from ..neon import FLOAT32, INT32
from ..steps import step
from .accumulate import Ending, weight_columns
from .convolution import MAX_CHANNELS, Columns, Image, convolve, gemm_job
from .windows import empty_image, windows


@step
def flipped(weights: Array) -> Array:
    """Deconvolution is a convolution of the upsampled input with the kernel turned by 180 degrees."""
    return weights[:, ::-1, ::-1]


class Phases(NamedTuple):
    """Positions within the stride at which equally many taps meet real inputs. The other taps meet inserted zeros."""

    rows: range
    columns: range
    size: Shape
    weights: Columns  # one set for each (row, column)


def _alike(axis: Axis) -> list[tuple[range, int]]:
    """The phases with one tap more than the others, then the others; each with its number of taps."""
    size, longer = divmod(axis.size, axis.stride)
    return [
        (phases, n) for phases, n in ((range(longer), size + 1), (range(longer, axis.stride), size)) if phases and n
    ]


def phases_of(weights: Array, quant: Quant | None, window: Window, layout: str, hold: bool) -> list[Phases]:
    turned, groups = flipped(weights), []
    for (rows, height), (columns, width) in product(*map(_alike, window)):
        # Phase p reads the turned kernel from tap (size - 1 - p) % stride on, a stride apart.
        down, across = (
            Axis(axis.size, size, 1, axis.stride, 0, 0, len(phases))
            for axis, phases, size in zip(window, (rows, columns), (height, width), strict=True)
        )
        top, left = (
            (axis.size - 1 - phases[-1]) % axis.stride for axis, phases in zip(window, (rows, columns), strict=True)
        )
        sets = windows(turned[:, top:, left:], (down, across))[:, ::-1, ::-1]
        sets = sets.transpose((1, 2, 0, 3, 4, 5) if layout == "NHWC" else (1, 2, 0, 5, 3, 4))
        groups.append(Phases(rows, columns, (height, width), weight_columns(sets, quant, hold, 2)))
    return groups


def _strides_at(axis: Axis, phase: int, outputs: slice) -> range:
    """The strides, counted from the first input's, whose position `phase` lies within `outputs`."""
    first, end = (-((phase - axis.before - edge) // axis.stride) for edge in (outputs.start, outputs.stop))
    return range(first, end)


class _Cover(NamedTuple):
    """Along one axis, the stride-1 convolution that gives a group's share of some outputs."""

    axis: Axis
    outputs: slice
    places: list[tuple[int, slice, slice]]  # a phase's number, its part of those outputs, and where that goes


def _cover(axis: Axis, phases: range, size: int, outputs: slice) -> _Cover:
    start, stop = _strides_at(axis, phases[-1], outputs).start, _strides_at(axis, phases[0], outputs).stop
    places = []
    for number, phase in enumerate(phases):
        if strides := _strides_at(axis, phase, outputs):
            place = strides.start * axis.stride + phase - axis.before - outputs.start
            places.append((number, slice(strides.start - start, strides.stop - start), slice(place, None, axis.stride)))
    return _Cover(Axis(axis.length, size, 1, 1, size - 1, 0, 0), slice(start, stop), places)


def _scatter_phases(image: Image, window: Window, group: Phases, block: Block, total: Array) -> None:
    """Each phase is a stride-1 convolution of the input itself, and those of one group share their windows."""
    down, across = map(_cover, window, (group.rows, group.columns), group.size, block[1:3])
    if not (down.places and across.places):
        return
    sums = convolve(image, (down.axis, across.axis), (block[0], down.outputs, across.outputs, block[3]), group.weights)
    sums = sums.reshape(*sums.shape[:3], len(group.rows), len(group.columns), -1)
    for (y, rows, row_places), (x, columns, column_places) in product(down.places, across.places):
        copy_runs(total[:, row_places, column_places], sums[:, rows, columns, y, x])


def deconvolution(image: Image, window: Window, groups: list[Phases], channels: int, ending: Ending) -> Job:
    phases = math.prod(min(axis.size, axis.stride) for axis in window)

    def sums(block: Block) -> Array:
        shape = tuple([piece.stop - piece.start for piece in block])
        total = empty_image(shape, FLOAT32 if image.quant is None else INT32, image.layout == "NCHW")
        if any(axis.stride > axis.size for axis in window):
            total.fill(0)  # some positions meet no input at all
        for group in groups:
            _scatter_phases(image, window, group, block, total)
        return total

    def gathered(block: Shape) -> int:
        strides = block[0] * math.prod(-(-n // axis.stride) + 1 for n, axis in zip(block[1:3], window, strict=True))
        patch = math.prod(-(-axis.size // axis.stride) for axis in window) * int(image.pixels.shape[3])
        return strides * max(patch, phases * block[3])

    most = max(min(MAX_CHANNELS, 4 * MAX_CHANNELS // phases), 1)  # each phase has its own weights for a channel
    return gemm_job(image, window, channels, sums, ending, gathered, most)
