"""Recording the instructions that a job's kernel runs for one vector."""

import math
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..checks import Array, Dtype, Value
from ..engine import blocks
from ..engine.blocks import Block
from ..engine.job import Job, Operands
from ..engine.loop import run_block
from ..geometry import Shape
from ..hooks import CLAMPED, MEANINGS, ROUNDED, SATURATED, Function, HookArguments, Meaning, hooked
from ..operators.common.exact import Number

TracedValue: TypeAlias = Any  # a NumPy scalar, so it knows its width


class Step(NamedTuple):
    """One instruction, as it acted on the element."""

    name: str
    operands: tuple[TracedValue, ...]
    result: TracedValue
    ideal: Number  # the result in unlimited precision
    change: str | None  # "rounded", "wrapped", "saturated" or "clamped", if the two differ
    inputs: tuple[TracedValue, ...]  # the first operand in every lane of the vector
    lanes: tuple[TracedValue, ...]  # and the result
    lane_changes: tuple[str | None, ...]


class Position(NamedTuple):
    """Where in its row an element is computed."""

    loop: str  # "vector", "leftover", or "scalar" for a kernel without lanes
    vector: int | None
    lane: int
    lanes: int
    block: Block  # the vector, or the whole leftover


def position_of(job: Job, index: Shape) -> Position:
    grid_index, axis = job.grid_index(index), job.kernel.lane_axis
    column, block = grid_index[axis], [slice(i, i + 1) for i in grid_index]
    if job.kernel.lanes == 1:
        return Position("scalar", None, 0, 1, tuple(block))
    _, lanes, first, end = next(span for span in job.kernel.spans(job.grid[axis]) if span.first <= column < span.end)
    start = first if lanes == 1 else column - (column - first) % lanes
    block[axis] = slice(start, end if lanes == 1 else min(start + lanes, end))
    if lanes == 1:
        return Position("leftover", None, column - start, end - start, tuple(block))
    return Position("vector", start // job.kernel.lanes, column - start, lanes, tuple(block))


@np.errstate(all="ignore")
def operands_for(job: Job, block: Block) -> Operands:
    job = job.started()
    if job.dtype.kind != "f":
        return job.load(block, *job.inputs)
    # The order of a float sum depends on the block around it, so load the one that the bulk run does.
    extents = job.extents()
    around = blocks.containing(tuple(piece.start for piece in block), extents, job.grid)
    inside = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(block, around, strict=True))
    return tuple(blocks.part(operand, inside) for operand in job.load(around, *job.inputs))


def _exactly(value: TracedValue) -> Number:
    return Fraction(value.item()) if np.isfinite(value) else float(value)


def _change(meaning: Meaning, ideal: Number, result: TracedValue) -> str | None:
    if ideal == _exactly(result) or (math.isnan(ideal) and np.isnan(result)):
        return None
    if meaning.out_of_range == CLAMPED or result.dtype.kind == "f":
        return CLAMPED if meaning.out_of_range == CLAMPED else ROUNDED
    limits = np.iinfo(result.dtype)
    return ROUNDED if limits.min <= ideal <= limits.max else meaning.out_of_range if math.isfinite(ideal) else SATURATED


def record(job: Job, position: Position, operands: Operands) -> tuple[list[Step], TracedValue]:
    """Run the kernel on the element's vector. Returns its steps and the element's result."""
    shape, steps = blocks.shape_of(position.block), []

    def in_lanes(value: Value, like: Dtype) -> Array:
        return np.broadcast_to(value if hasattr(value, "dtype") else np.array(value).astype(like), shape).ravel()

    def watch(name: str, function: Function, arguments: HookArguments) -> object:
        result = function(*arguments)
        if meaning := MEANINGS.get(function):
            like = np.asarray(arguments[0]).dtype  # Python numbers are shown in the width of the first operand
            inputs, outputs = [in_lanes(v, like) for v in arguments[: meaning.operands]], in_lanes(result, like)
            ideals = [meaning.ideal(*map(_exactly, lane)) for lane in zip(*inputs, strict=True)]
            changes, lane = tuple(map(_change, [meaning] * len(ideals), ideals, outputs)), position.lane
            own = tuple(values[lane] for values in inputs)
            steps.append(
                Step(name, own, outputs[lane], ideals[lane], changes[lane], tuple(inputs[0]), tuple(outputs), changes)
            )
        return result

    with hooked(watch):
        output = run_block(job._replace(load=lambda *_: operands, first_pass=None, store=None), position.block)
    return steps, output.reshape(-1)[position.lane]
