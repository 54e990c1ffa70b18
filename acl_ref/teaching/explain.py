"""One output element, followed through the kernel that really computes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import BadIndexError, bad_type, message
from ..geometry import Shape
from ..oracle.calls import Call, as_call
from ..oracle.exact import Number, exact_value, number
from ..oracle.terms import WEIGHTED, WINDOWED, Terms, terms
from ..oracle.variants import job_of
from . import views
from .trace import Position, Step, operands_for, position_of, record


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    call: Call
    at: Shape
    kernel: str
    position: Position
    window: Terms | None  # for pooling, convolution and matrix products
    loaded: tuple[Any, ...]  # what the kernel started from: the input, or the window's sum or maximum, and so on
    steps: list[Step]
    result: Any  # a NumPy scalar
    exact: Number  # in the output's stored units

    @property
    def error(self) -> Number:
        """result - exact: steps for an integer output."""
        return number(self.result) - self.exact

    def registers(self) -> str:
        """Every lane of the element's vector, after each step."""
        return views.registers(self)

    def html(self) -> str:
        return views.html(self)

    def __str__(self) -> str:
        return views.text(self)

    __repr__ = __str__
    _repr_html_ = html


def _checked_index(at: Any, shape: Shape) -> Shape:
    index = tuple(at) if isinstance(at, tuple | list | np.ndarray) else (at,)
    if not all(isinstance(i, int | np.integer) for i in index):
        raise bad_type("at", at, f"integers that index the output, whose shape is {shape}")
    if len(index) != len(shape) or not all(-n <= i < n for i, n in zip(index, shape, strict=True)):
        raise BadIndexError(message("at", at, f"an index within the output, whose shape is {shape}"))
    return tuple(int(i) % n for i, n in zip(index, shape, strict=True))


def explain(operator: Any, /, *args: Any, at: Any = None, **kwargs: Any) -> Explanation:
    """Trace the output element `at` (by default the first) of `operator(*args, **kwargs)`."""
    call = as_call(operator, args, kwargs)
    job = job_of(call, {})
    if call["target"] == "opencl":  # also where it shares its kernel with Neon
        job = job._replace(kernel=job.kernel.all_scalar())
    index = _checked_index((0,) * len(job.shape) if at is None else at, job.shape)
    position = position_of(job, index)
    operands = operands_for(job, position.block)
    steps, result = record(job, position, operands)
    shape = [piece.stop - piece.start for piece in position.block]
    loaded = tuple(
        np.broadcast_to(v, shape).reshape(-1)[position.lane] if isinstance(v, np.ndarray) and v.size else v
        for v in operands
    )
    window = terms(call, index) if call.operator in (*WINDOWED, *WEIGHTED) else None
    return Explanation(call, index, job.kernel.name, position, window, loaded, steps, result, exact_value(call, index))
