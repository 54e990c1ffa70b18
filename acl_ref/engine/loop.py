"""The one loop. Every operator's output comes from here: block by block, whole vectors first, then the leftover."""

from collections.abc import Sequence

import numpy as np

from .. import scalar, simd
from ..checks import Array, Value
from ..kernel import Loop, Span
from . import blocks, shortcuts, workers
from .blocks import Block
from .job import Job
from .tables import Lookup
from .workspace import DIRECT, Recordable, Workspace

_SMALL = 4096  # elements below which a single run is over before a shortcut could be looked up


def run(job: Job, into: Array | None = None, inputs: Sequence[Array] = (), work: Workspace = DIRECT) -> Array:
    """Compute a job's output, from `inputs` if they are given and otherwise from the job's own.

    The output is a new array, or else `into`, of which `job.on_grid` must give a view.
    """
    output = work.empty(job.shape, job.dtype) if into is None else into
    if output.size > _SMALL or work is not DIRECT:
        job = shortcuts.quickest(work, job)
    _fill_output(work, job, output, inputs or job.inputs)
    return output


def run_as_layer(work: Workspace, job: Job, inputs: Sequence[Array], zero_point: int | None) -> Array:
    """Compute the output of a job that will be run again and again, so that even a small one earns its shortcuts.

    Given the output's `zero_point`, the output may come back *centred*: as float32 with that zero point subtracted.
    The input may be centred if `shortcuts.takes_centred_input(job)`. That spares two conversions between layers.
    """
    if work is not DIRECT:  # a model that is recorded holds BLAS to one thread
        job = job.without_blas_threads()
    job = shortcuts.quickest(work, job, zero_point)
    _fill_output(work, job, output := work.empty(job.shape, job.dtype), inputs)
    return output


@np.errstate(all="ignore")
def run_block(job: Job, block: Block, work: Workspace = DIRECT) -> Array:
    """Compute just one block of a job's output, without shortcuts."""
    out = work.empty(blocks.shape_of(block), job.dtype)
    _fill_block(work, job, block, out, job.started().inputs)
    return out


def _fill_output(work: Workspace, job: Job, output: Array, inputs: Sequence[Array]) -> None:
    """Cut the output into blocks, and compute each into its place, on several threads if that pays."""
    if output.size == 0:
        return
    if work is not DIRECT and (job.first_pass or not (job.store or isinstance(job.load, Recordable))):
        work.do(_fill_output, DIRECT, job, output, inputs)  # its loads cannot be recorded, so it is one call
        return
    if output.size > _SMALL:
        workers.keep_freed_blocks()
    if job.first_pass:
        inputs = job.first_pass(*inputs)
    out, every_block = job.on_grid(output), blocks.cut(job.grid, job.extents())
    threads = workers.current_tuning().threads if len(every_block) > 1 and job.is_shared else 1
    work.for_each(lambda own, block: _fill_block(own, job, block, out[block], inputs), every_block, threads)


def _fill_block(work: Workspace, job: Job, block: Block, out: Array, inputs: Sequence[Array]) -> None:
    """Compute one block of the output into `out`."""
    if job.store:
        job.store(work, block, out, *inputs)
        return
    loaded = job.load.run_in(work, block, *inputs) if isinstance(job.load, Recordable) else job.load(block, *inputs)
    operands = [*loaded, *[blocks.part(constant, block) for constant in job.kernel.constants.values()]]
    if job.bias is not None:
        operands.append(job.bias[block[-1]])
    start, stop = block[-1].start, block[-1].stop
    for span in job.kernel.spans(job.grid[-1]):
        # Each loop runs on to the block's edge, and the next loop overwrites its own columns. That computes a few
        # values twice, but NumPy is much faster on whole rows than on parts of them.
        if span.first <= start < span.end:
            _run_loop(work, job, span, operands, out)
        elif start < span.first < min(span.end, stop):
            skipped = span.first - start
            _run_loop(work, job, span, [_columns_from(skipped, each) for each in operands], out[..., skipped:])


def _columns_from(first: int, operand: Value) -> Value:
    """An operand without its columns before `first`. One that is the same for all columns stays as it is."""
    return operand[..., first:] if isinstance(operand, np.ndarray) and operand.shape[-1:] > (1,) else operand


def _run_loop(work: Workspace, job: Job, span: Span, operands: Sequence[Value], out: Array) -> None:
    """Store the results of one of the kernel's loops in `out`. If the job has a bias, it is the last operand."""
    if out.size > _SMALL:
        out, operands = blocks.with_long_rows(work, out, operands)
    if job.bias is not None:
        work.do(_store_with_bias, out, span.loop, simd.vadd if span.lanes > 1 else scalar.add, *operands)
    elif isinstance(span.loop, Lookup):
        span.loop.store(work, out, *operands)
    else:
        work.do(_store, out, span.loop, *operands)


def _store(out: Array, loop: Loop, *operands: Value) -> None:
    """Run one of a kernel's loops, and store its results in `out`."""
    out[...] = loop(*operands)


def _store_with_bias(out: Array, loop: Loop, add: Loop, sums: Value, *constants_and_bias: Value) -> None:
    """Add the bias, which is the last operand, to the sums, run the loop on those, and store the results in `out`."""
    out[...] = loop(add(sums, constants_and_bias[-1]), *constants_and_bias[:-1])
