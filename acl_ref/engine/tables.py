"""Running a loop once on every value that matters, and looking the results up."""

from dataclasses import replace

import numpy as np

from ..checks import FLOAT16, INT32, INT32_MAX, INT32_MIN, Array, Dtype, Value
from ..kernel import Kernel, Loop
from ..steps import MEANINGS, Arguments, Function, current_hook, hooked, remembered
from .job import Job

_USES = 8  # look-ups for each entry at which a staircase's table has paid for itself
_FEW_INSTRUCTIONS = 3  # take less time than one look-up
_WORTH_PAIRS = 1 << 17  # elements
_MAX_STAIRCASE = 1 << 19  # entries, which should stay in the cache
_DISTANCES = (2.0 ** np.arange(0, 31, 1 / 8)).astype(INT32)
_MARKS = np.concatenate([[INT32_MIN], -_DISTANCES[::-1], _DISTANCES, [INT32_MAX]]).astype(INT32)  # 9% apart


def tabulated(job: Job, outputs: int) -> Job:
    """The job with a table in the place of each loop, if that pays for so many outputs."""
    kernel = quickest(job.kernel, job.loaded_types, outputs)
    return job if kernel is job.kernel else job._replace(kernel=kernel, loaded_types=())


def quickest(kernel: Kernel, types: tuple[Dtype, ...], outputs: int) -> Kernel:
    """The kernel or its tables, for so many operands of these types. Under a hook, the steps must really run."""
    if not types or current_hook() or any(isinstance(v, np.ndarray) for v in kernel.constants.values()):
        return kernel
    bits = 8 * sum(dtype.itemsize for dtype in types)
    if bits <= 16 and outputs >= 2 << bits:
        return _over_every_value(kernel, types, outputs >= _WORTH_PAIRS)
    if kernel.monotonic and types == (INT32,) and outputs >= _WORTH_PAIRS:
        return _over_staircase(kernel, min(outputs // _USES, _MAX_STAIRCASE))
    return kernel


def every_value(dtype: Dtype) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def _bits(values: Array) -> Array:
    return values.view(np.uint8 if values.itemsize == 1 else np.uint16)


def _looking_up(table: Array, in_pairs: bool) -> Loop:
    """A loop that gives table[the bits of its operands]."""

    def of_one(v: Array) -> Array:
        return table.take(_bits(v), mode="wrap")

    def of_two(a: Array, b: Array) -> Array:
        return of_one(_bits(a).astype(np.uint16) << 8 | _bits(b).astype(np.uint16))

    if table.ndim == 2 or table.size > 256 or not in_pairs:
        return of_one if table.ndim == 1 else of_two
    pairs = of_one(every_value(np.dtype(np.uint16)).view(np.uint8)).view(f"u{2 * table.itemsize}")

    def two_at_a_time(v: Array) -> Array:
        flat, even = v.ravel(), v.size // 2 * 2
        result = np.empty(v.size, table.dtype)
        pairs.take(flat[:even].view(np.uint16), out=result[:even].view(pairs.dtype), mode="wrap")
        result[even:] = of_one(flat[even:])
        return result.reshape(v.shape)

    return two_at_a_time


def _is_cheap(kernel: Kernel, types: tuple[Dtype, ...]) -> bool:
    """NumPy converts halves one by one, so those never are."""
    steps: list[Function] = []

    def count(_name: str, function: Function, arguments: Arguments) -> object:
        steps.append(function)
        return function(*arguments)

    with hooked(count):
        result = kernel.body(*[np.zeros(1, dtype) for dtype in types], *kernel.constants.values())
    return len(steps) <= _FEW_INSTRUCTIONS and set(steps) <= MEANINGS.keys() and FLOAT16 not in (*types, result.dtype)


@remembered(16)
def _over_every_value(kernel: Kernel, types: tuple[Dtype, ...], in_pairs: bool) -> Kernel:
    """For one operand of 8 or 16 bits, or two of 8."""
    if _is_cheap(kernel, types):
        return kernel
    every = np.meshgrid(*map(every_value, types), indexing="ij")
    constants: list[Value] = [*kernel.constants.values()]
    looked_up = kernel.with_each_loop(lambda loop: _looking_up(loop(*every, *constants), in_pairs))
    return replace(looked_up, constants={})


@remembered(8)
def _over_staircase(kernel: Kernel, most_entries: int) -> Kernel:
    """For a monotonic kernel: tables of the range in which its result changes, unless that is too long."""
    constants: list[Value] = [*kernel.constants.values()]
    at_marks = np.array([span.loop(_MARKS, *constants) for span in kernel.spans(0)])
    rises = np.flatnonzero((at_marks[:, 1:] != at_marks[:, :-1]).any(0))
    low, high = _MARKS[[rises[0], rises[-1] + 1]] if rises.size else _MARKS[[0, 0]]
    if int(high) - int(low) >= most_entries:
        return kernel

    def looking_up(loop: Loop) -> Loop:
        table = loop(np.arange(int(low), int(high) + 1, dtype=INT32), *constants)
        return lambda v: table.take(v.clip(low, high) - low, mode="wrap")

    return replace(kernel.with_each_loop(looking_up), constants={})
