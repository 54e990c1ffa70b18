"""What may stand in for a kernel's loops on a large job. Each is made from the loops' own results."""

import math
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from .. import neon
from ..caching import remembered
from ..checks import FLOAT16, INT32, Array, Dtype
from ..hooks import Function, implementation
from ..kernel import Kernel, Loop
from . import lines, tables
from .blocks import Block
from .job import Job
from .products import EXACT_IN_FLOAT32
from .workers import shortcuts_allowed

_CASTS = frozenset(map(implementation, (neon.vmovl, neon.vmovn, neon.vcvt_float)))
_SATURATING_CASTS = frozenset(map(implementation, (neon.vqmovn, neon.vqmovun, neon.vcvt)))
_OUTPUTS_PER_SAMPLE = 4  # at which fitting lines is worth its time
_LEAST_FOR_LINES = 1 << 15  # outputs
_CALL_OVERHEAD = 1 << 13  # a stage's calls into NumPy take as long as so many outputs
_outputs_so_far: WeakKeyDictionary[Kernel, int] = WeakKeyDictionary()


def quickest(job: Job) -> Job:
    """The job about to be run, with a shortcut if its kernel has by now had enough work to pay for one.

    Under a hook there is none, since the steps must really run.
    """
    if not (job.loaded_types or job.loaded_ranges) or not shortcuts_allowed():
        return job
    if job.elementwise and job.bias is None:
        if _only_casts(job.kernel, job.loaded_types, _CASTS):
            return job._replace(store=partial(_cast_into_place, job), loaded_types=())
        if job.dtype.itemsize <= 2 and _only_casts(job.kernel, job.loaded_types, _SATURATING_CASTS):
            ends = job.kernel.body(_extremes(job.loaded_types[0])).astype(job.loaded_types[0])
            return job._replace(store=partial(_clip_into_place, job, ends), loaded_types=())
    size = math.prod(job.shape)
    outputs = _outputs_so_far[job.kernel] = _outputs_so_far.get(job.kernel, 0) + size + _CALL_OVERHEAD
    if job.loaded_ranges:
        kernel = tables.within_ranges(job.kernel, job.loaded_ranges, outputs)
        return job if kernel is job.kernel else job._replace(kernel=kernel, loaded_ranges=())
    found = _lines_for(job, outputs)
    # A table is quicker than a line in float64, and slower than one in float32.
    kernel = job.kernel if found and found.single else tables.quickest(job.kernel, job.loaded_types, outputs, size)
    if kernel is not job.kernel:
        return job._replace(kernel=kernel, loaded_types=())
    return _by_lines(job, found) if found else job


@remembered(64)
def _only_casts(kernel: Kernel, types: tuple[Dtype, ...], casts: frozenset[Function]) -> bool:
    if kernel.constants or len(types) > 1 or types[0] == FLOAT16:  # halves are quicker by table
        return False
    return all(_is_a_cast(span.loop, types[0], casts) for span in kernel.spans(0))


def _is_a_cast(loop: Loop, dtype: Dtype, casts: frozenset[Function]) -> bool:
    """Whether the loop gives its operand to one cast, and returns what that gives."""
    operand = np.zeros(1, dtype)
    result, steps = tables.recorded(loop, operand)
    return len(steps) == 1 and steps[0].function in casts and steps[0].first is operand and steps[0].result is result


def _cast_into_place(job: Job, block: Block, out: Array, *inputs: Array) -> None:
    out[...] = job.load(block, *inputs)[0]


def _extremes(dtype: Dtype) -> Array:
    return np.array([-np.inf, np.inf] if dtype.kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)


@np.errstate(invalid="raise")
def _clip_into_place(job: Job, ends: Array, block: Block, out: Array, *inputs: Array) -> None:
    values = np.asarray(job.load(block, *inputs)[0])
    try:
        out[...] = values.clip(ends[0], ends[1])
    except FloatingPointError:  # a NaN
        out[...] = job.kernel.body(values)


def _lines_for(job: Job, outputs: int) -> lines.Lines | None:
    is_stage = (
        job.kernel.monotonic and job.kernel.constants and job.loaded_types == (INT32,) and job.dtype.itemsize <= 2
    )
    if not is_stage or outputs < max(_OUTPUTS_PER_SAMPLE * lines.sample_count(job.kernel, job.dtype), _LEAST_FOR_LINES):
        return None
    return lines.fitted(job.kernel, job.dtype)


def _by_lines(job: Job, found: lines.Lines) -> Job:
    load, store = job.load, lines.storing(found, job.bias, job.grid[-1])
    if job.float_sums and job.float_sums.largest + _largest(job.bias) <= EXACT_IN_FLOAT32:
        load = job.float_sums.load

    def copy(block: Block, out: Array, *inputs: Array) -> None:
        store(np.asarray(load(block, *inputs)[0]), block, out)

    return job._replace(store=copy, loaded_types=())


def _largest(bias: Array | None) -> int:
    return 0 if bias is None else max(int(bias.max()), -int(bias.min()))
