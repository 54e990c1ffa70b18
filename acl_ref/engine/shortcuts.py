"""Choosing a *shortcut*: something quicker that gives exactly the results of a kernel's loops.

Each shortcut is made from the loops' own results, or checked against them, so new kernels get theirs automatically.
`acl.tuning(shortcuts=False)` turns them all off, and so does a hook, which must see the instructions really run.
"""

import math
from functools import partial

import numpy as np

from .. import simd
from ..checks import FLOAT16, FLOAT32, INT32, INT32_MAX, Array, Dtype
from ..hooks import implementation
from ..kernel import Kernel, Loop
from . import blocks, lines, tables
from .blocks import Block
from .earning import once_earned
from .job import FloatSums, Job, Operands, Store
from .line_stage import LineStage
from .products import EXACT_IN_FLOAT32
from .workers import shortcuts_allowed
from .workspace import Recordable, Workspace

_CASTS = frozenset(map(implementation, (simd.vmovl, simd.vmovn, simd.vcvt_float)))
_SATURATING_CASTS = frozenset(map(implementation, (simd.vqmovn, simd.vqmovun, simd.vcvt)))


def quickest(work: Workspace, job: Job, zero_point: int | None = None) -> Job:
    """The job that is about to run, or a quicker one with the same results if its kernel has earned a shortcut.

    Given the output's `zero_point`, the quicker job may have a centred float32 output: see `loop.run_as_layer`.
    """
    if not shortcuts_allowed():
        return job
    if job.quicker:
        return job.quicker(job)
    size = math.prod(job.shape)
    if job.loaded_ranges:
        return job._replace(kernel=tables.within_ranges(work, job.kernel, job.loaded_ranges, size))
    if not job.loaded_types:
        return job
    if cast := _as_cast(work, job, size):
        return job._replace(store=cast)
    if line := _line_for(work, job, size):
        return _by_line(job, line, zero_point)
    if job.float_sums:
        return job._replace(load=Recordable(partial(_as_int32, job.float_sums)))
    return job._replace(kernel=tables.of_every_value(work, job.kernel, job.loaded_types, size))


def takes_centred_input(job: Job) -> bool:
    """Whether `quickest(job)` can read its input as float32 with the zero point already subtracted."""
    return job.float_sums is not None and job.loaded_types == (INT32,) and shortcuts_allowed()


def _as_int32(float_sums: FloatSums, work: Workspace, block: Block, *inputs: Array) -> Operands:
    """Load a block's sums by the quick float32 product, and convert them to the int32 that the kernel takes."""
    return (work.converted(float_sums(work, block, *inputs), INT32),)


def _first_operand(job: Job, work: Workspace, block: Block, *inputs: Array) -> Array:
    """Load a block of a job that has one operand."""
    if isinstance(job.load, Recordable):
        return np.asarray(job.load.run_in(work, block, *inputs)[0])
    return work.computed(blocks.shape_of(block), job.loaded_types[0], lambda: np.asarray(job.load(block, *inputs)[0]))


def _as_cast(work: Workspace, job: Job, size: int) -> Store | None:
    """If every loop of the kernel is one conversion: a store that converts straight into the output."""
    source, *other_operands = job.loaded_types
    if other_operands or job.kernel.constants or job.bias is not None or not job.elementwise:
        return None
    if source == FLOAT16:  # NumPy converts halves one by one, so a table is quicker
        return None
    instructions = once_earned(work, job.kernel, size, 0, _sole_instructions, source) or {None}
    if instructions <= _CASTS:
        return lambda own, block, out, x: own.copy(out, _first_operand(job, own, block, x))
    if instructions <= _SATURATING_CASTS and job.dtype.itemsize <= 2:
        clip = partial(_clip_into, job.kernel.body, *job.kernel.body(_extremes(source)).astype(source))
        return lambda own, block, out, x: own.do(clip, out, _first_operand(job, own, block, x))
    return None


def _sole_instructions(kernel: Kernel, dtype: Dtype) -> set[object]:
    """For each loop: the one instruction that it applies to its operand, or None if it does anything else."""

    def sole_instruction(loop: Loop) -> object:
        result, calls = tables.watched(loop, operand := np.zeros(1, dtype))
        is_sole = len(calls) == 1 and calls[0].first_argument is operand and calls[0].result is result
        return calls[0].function if is_sole else None

    return {sole_instruction(span.loop) for span in kernel.spans(0)}


def _extremes(dtype: Dtype) -> Array:
    """The lowest and the highest value of a type."""
    return np.array([-np.inf, np.inf] if dtype.kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)


@np.errstate(invalid="raise")
def _clip_into(loop: Loop, low: np.generic, high: np.generic, out: Array, values: Array) -> None:
    """Store the results of a loop that only saturates its values, to the range from `low` to `high`."""
    try:
        out[...] = values.clip(low, high)
    except FloatingPointError:  # there is a NaN, and only the instruction knows what becomes of it
        out[...] = loop(values)


def _line_for(work: Workspace, job: Job, size: int) -> lines.Line | None:
    """The line that stands in for the job's kernel, if that is an output stage and has earned one."""
    kernel = job.kernel
    if not (kernel.monotonic and kernel.constants and job.loaded_types == (INT32,) and job.dtype.itemsize <= 2):
        return None
    return once_earned(work, kernel, size, lines.price(kernel, job.dtype), lines.fitted, job.dtype)


def _by_line(job: Job, line: lines.Line, zero_point: int | None) -> Job:
    """The job with a line in the place of its kernel's loops."""
    largest_bias = 0 if job.bias is None else max(int(job.bias.max(initial=0)), -int(job.bias.min(initial=0)))
    load = job.float_sums or partial(_first_operand, job)
    # The sums can stay floats if the line's type holds the bias exactly, and adding it in int32 would not wrap.
    most_bias = EXACT_IN_FLOAT32 if line.slope.dtype == FLOAT32 else INT32_MAX - EXACT_IN_FLOAT32
    sum_type: Dtype = FLOAT32 if job.float_sums and largest_bias <= most_bias else INT32
    stage = LineStage(line, job.bias, sum_type, job.dtype, zero_point)

    def store(work: Workspace, block: Block, out: Array, *inputs: Array) -> None:
        stage.store(work, work.converted(load(work, block, *inputs), sum_type), block[-1], out)

    return job._replace(store=store, dtype=job.dtype if zero_point is None else FLOAT32)
