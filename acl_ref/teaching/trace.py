"""Running an operator's kernel on just the vector that holds one element."""

from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..engine import blocks
from ..engine.blocks import Block
from ..engine.job import Job, Operands
from ..engine.loop import run_block
from ..geometry import Shape
from ..kernel import Span
from .steps import Step, record


class Position(NamedTuple):
    """Where in its row an element is computed."""

    loop: str  # "vector", "leftover", or "scalar" for a kernel without lanes
    vector: int | None  # which of the row's vectors, counted from 0
    lane: int  # the element's place in that vector, or among the leftover elements
    lanes: int  # how many lanes the vector has, or how many elements are left over
    block: Block  # the vector, or the whole leftover


def spans_of(job: Job) -> list[Span]:
    """The loops that share a row of the job's output, from left to right, without those that get no element."""
    return [span for span in job.kernel.spans(job.grid[job.kernel.lane_axis]) if span.first < span.end]


def position_of(job: Job, grid_index: Shape) -> Position:
    """The loop and the lane that compute the element at `grid_index`, an index into `job.grid`."""
    axis = job.kernel.lane_axis
    column, block = grid_index[axis], [slice(i, i + 1) for i in grid_index]
    if job.kernel.lanes == 1:
        return Position("scalar", None, 0, 1, tuple(block))
    span = next(span for span in spans_of(job) if span.first <= column < span.end)
    if span.lanes == 1:
        block[axis] = slice(span.first, span.end)
        return Position("leftover", None, column - span.first, span.end - span.first, tuple(block))
    start = column - (column - span.first) % span.lanes
    block[axis] = slice(start, min(start + span.lanes, span.end))
    return Position("vector", start // job.kernel.lanes, column - start, span.lanes, tuple(block))


@np.errstate(all="ignore")
def operands_for(job: Job, block: Block) -> Operands:
    """What the kernel loads for `block` of the output: the inputs, or each window's sum, and so on."""
    job = job.started()
    if job.dtype.kind != "f":
        return job.load(block, *job.inputs)
    # The order of a float sum depends on the block around it, so load the block that a run of the whole job does.
    around = blocks.containing(tuple(piece.start for piece in block), job.extents(), job.grid)
    inside = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(block, around, strict=True))
    return tuple(blocks.part(operand, inside) for operand in job.load(around, *job.inputs))


def run_traced(job: Job, position: Position, operands: Operands) -> tuple[Array, list[Step]]:
    """Run the kernel on `operands` for the position's vector. Returns the vector's results and its instructions."""
    loaded = job._replace(load=lambda *_: operands, first_pass=None, store=None)
    results, steps = record(lambda: run_block(loaded, position.block), position.lane, blocks.shape_of(position.block))
    return results.ravel(), steps
