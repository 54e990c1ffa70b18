"""One output element, followed through the kernel that really computes it."""

from dataclasses import dataclass
from typing import Literal, overload

import numpy as np

from ..call import Call, as_call
from ..diagnosis.mismatches import exact_value
from ..engine.blocks import shape_of
from ..engine.job import Operands
from ..errors import AclRefError, BadIndexError, bad_type, message
from ..geometry import Shape
from ..operators.common.exact import Number, number
from ..operators.common.terms import Terms
from ..plan import AnyPlan
from ..targets import TARGETS
from . import views
from .side_by_side import SideBySide
from .trace import Position, Step, TracedValue, operands_for, position_of, record

EVERY_TARGET = "all"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    call: Call
    plan: AnyPlan
    at: Shape
    kernel: str
    source: str  # the file and function of the runtime that the kernel mirrors
    position: Position
    window: Terms | None  # for pooling, convolution and matrix products
    loaded: Operands  # what the kernel started from: the input, or the window's sum or maximum, and so on
    steps: list[Step]
    result: TracedValue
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


def _checked_index(at: object, shape: Shape) -> Shape:
    index = tuple(at) if isinstance(at, tuple | list | np.ndarray) else (at,)
    if not all(isinstance(i, int | np.integer) for i in index):
        raise bad_type("at", at, f"integers that index the output, whose shape is {shape}")
    if len(index) != len(shape) or not all(-n <= i < n for i, n in zip(index, shape, strict=True)):
        raise BadIndexError(message("at", at, f"an index within the output, whose shape is {shape}"))
    return tuple(int(i) % n for i, n in zip(index, shape, strict=True))


@overload
def explain(  # type: ignore[overload-overlap]
    operator: object, /, *args: object, target: Literal["all"], at: object = None, **kwargs: object
) -> SideBySide: ...
@overload
def explain(operator: object, /, *args: object, at: object = None, **kwargs: object) -> Explanation: ...
def explain(operator: object, /, *args: object, at: object = None, **kwargs: object) -> Explanation | SideBySide:
    """Trace the output element `at` (by default the first) of `operator(*args, **kwargs)`.

    With `target="all"`, trace it on every target that takes the call.
    """
    call = as_call(operator, args, kwargs)
    return _on_every_target(call, at) if str(call["target"]).lower() == EVERY_TARGET else _traced(call, at)


def _on_every_target(call: Call, at: object) -> SideBySide:
    traces, refusals = {}, {}
    for target in TARGETS:
        try:
            traces[target] = _traced(call.replace(target=target), at)
        except AclRefError as refusal:
            refusals[target] = refusal
    if not traces:
        raise refusals[TARGETS[0]]
    return SideBySide(traces, {target: str(refusal) for target, refusal in refusals.items()})


def _traced(call: Call, at: object) -> Explanation:
    plan = call.plan()
    index = _checked_index((0,) * len(plan.output.shape) if at is None else at, plan.output.shape)
    job, index_in_job = plan.job_at(index)
    position = position_of(job, index_in_job)
    operands = operands_for(job, position.block)
    steps, result = record(job, position, operands)
    shape = shape_of(position.block)
    loaded = tuple(
        np.broadcast_to(v, shape).reshape(-1)[position.lane] if isinstance(v, np.ndarray) and v.size else v
        for v in operands
    )
    window = call.definition.terms and call.definition.terms(plan, index)
    exact = exact_value(call, index, plan)
    return Explanation(
        call, plan, index, job.kernel.name, job.kernel.source, position, window, loaded, steps, result, exact
    )
