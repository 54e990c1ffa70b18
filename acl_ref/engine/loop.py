"""The one loop. Every operator's output comes from here: block by block, whole vectors first, then the leftover."""

from collections.abc import Sequence

import numpy as np

from .. import neon, scalar
from ..checks import Array, Value
from ..kernel import Span
from . import blocks, tables, workers
from .blocks import Block
from .job import Job

_SMALL = 4096  # elements below which arranging a block costs more than it saves


def run(job: Job, into: Array | None = None) -> Array:
    """The job's output: a new array, or `into`, which `job.on_grid` must be able to view."""
    size = job.checked_size()
    output = np.empty(job.shape, job.dtype) if into is None else into
    if size == 0:
        return output
    job = job.started()
    if size > _SMALL:
        workers.keep_freed_blocks()
        job = tables.tabulated(job, size)
    out, extents = job.on_grid(output), job.extents()
    if extents == job.grid:
        fill(job, blocks.whole(job.grid), out)
    else:
        threads = workers.current_tuning().threads if job.threaded else 1
        workers.for_each(lambda block: fill(job, block, out[block]), blocks.cut(job.grid, extents), threads)
    return output


@np.errstate(all="ignore")
def run_block(job: Job, block: Block) -> Array:
    """Just one block of a job's output."""
    out = np.empty(blocks.shape_of(block), job.dtype)
    fill(job.started(), block, out)
    return out


def fill(job: Job, block: Block, out: Array) -> None:
    """Compute one block of the output into `out`."""
    if job.copy:
        job.copy(block, out, *job.inputs)
        return
    operands = [*job.load(block, *job.inputs)]
    operands += [blocks.part(constant, block) for constant in job.kernel.constants.values()]
    if job.bias is not None:
        operands.append(blocks.part(job.bias, block))
    start, stop = block[-1].start, block[-1].stop
    for span in job.kernel.spans(job.grid[-1]):
        # Each loop runs to the block's edge and the next overwrites its share: whole rows are faster than views.
        if span.first <= start < span.end:
            _compute(job, span, operands, out)
        elif start < span.first < min(span.end, stop):
            skip = span.first - start
            tails = [v[..., skip:] if type(v) is np.ndarray and v.shape[-1] > 1 else v for v in operands]
            _compute(job, span, tails, out[..., skip:])


def _compute(job: Job, span: Span, operands: Sequence[Value], out: Array) -> None:
    arranged = blocks.with_long_rows(operands) if out.size > _SMALL else operands
    rows_joined = arranged is not operands
    if job.bias is not None:
        sums, *others, bias = arranged
        add = neon.vadd if span.lanes > 1 else scalar.add
        arranged = add(np.asarray(sums), bias), *others
    result = span.loop(*arranged)
    out[...] = result.reshape(out.shape) if rows_joined else result
