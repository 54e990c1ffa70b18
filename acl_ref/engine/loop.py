"""The one loop. Every operator's output comes from here: block by block, whole vectors first, then the leftover."""

from collections.abc import Sequence

import numpy as np

from .. import neon, scalar
from ..checks import Array, Value
from ..kernel import Span
from . import blocks, shortcuts, workers
from .blocks import Block
from .job import Job
from .tables import Lookup

_SMALL = 4096  # elements below which arranging a block costs more than it saves


def run(job: Job, into: Array | None = None, inputs: Sequence[Array] = ()) -> Array:
    """The job's output: a new array, or `into`, which `job.on_grid` must be able to view.

    `inputs` take the place of the job's own.
    """
    output = np.empty(job.shape, job.dtype) if into is None else into
    return _run(shortcuts.quickest(job) if output.size > _SMALL else job, output, inputs or job.inputs)


class Repeated:
    """A job that is run on many inputs. It keeps its shortcut, once it has earned one."""

    def __init__(self, job: Job) -> None:
        self._job = self._quickest = job

    def run(self, *inputs: Array) -> Array:
        job = self._job
        if workers.shortcuts_allowed():
            job = self._quickest = shortcuts.quickest(self._quickest)
        return _run(job, np.empty(job.shape, job.dtype), inputs)


def _run(job: Job, output: Array, inputs: Sequence[Array]) -> Array:
    if output.size == 0:
        return output
    if output.size > _SMALL:
        workers.keep_freed_blocks()
    if job.first_pass:
        inputs = job.first_pass(*inputs)
    out, extents = job.on_grid(output), job.extents()
    if extents == job.grid:
        fill(job, blocks.whole(extents), out, inputs)
    else:
        threads = workers.current_tuning().threads if job.is_shared else 1
        workers.for_each(lambda block: fill(job, block, out[block], inputs), blocks.cut(job.grid, extents), threads)
    return output


@np.errstate(all="ignore")
def run_block(job: Job, block: Block) -> Array:
    """Just one block of a job's output."""
    out = np.empty(blocks.shape_of(block), job.dtype)
    fill(job, block, out, job.started().inputs)
    return out


def fill(job: Job, block: Block, out: Array, inputs: Sequence[Array] = ()) -> None:
    """Compute one block of the output into `out`, by default from the job's own inputs."""
    inputs = inputs or job.inputs
    if job.store:
        job.store(block, out, *inputs)
        return
    operands = [*job.load(block, *inputs)]
    for constant in job.kernel.constants.values():
        operands.append(blocks.part(constant, block))
    if job.bias is not None:
        operands.append(job.bias[block[-1]])
    start, stop = block[-1].start, block[-1].stop
    for span in job.kernel.spans(job.grid[-1]):
        # Each loop runs to the block's edge and the next overwrites its share: whole rows are faster than views.
        if span.first <= start < span.end:
            _compute(job, span, operands, out)
        elif start < span.first < min(span.end, stop):
            skip = span.first - start
            tails = [v[..., skip:] if type(v) is np.ndarray and v.ndim and v.shape[-1] > 1 else v for v in operands]
            _compute(job, span, tails, out[..., skip:])


def _compute(job: Job, span: Span, operands: Sequence[Value], out: Array) -> None:
    if out.size > _SMALL:
        *operands, joined = blocks.with_long_rows((*operands, out))
        out = np.asarray(joined)
    if job.bias is not None:
        sums, *others, bias = operands
        add = neon.vadd if span.lanes > 1 else scalar.add
        operands = add(np.asarray(sums), bias), *others
    if isinstance(span.loop, Lookup):
        span.loop.store(out, *operands)
    else:
        out[...] = span.loop(*operands)
