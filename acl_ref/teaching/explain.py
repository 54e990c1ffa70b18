"""One output element, followed through the kernel that really computes it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, overload

import numpy as np

from ..call import Call, as_call
from ..diagnosis.mismatches import exact_value
from ..engine.blocks import shape_of
from ..engine.job import Job, Operands
from ..errors import AclRefError, BadIndexError, bad_type, message
from ..geometry import Shape
from ..operators.common.exact import Number, number
from ..operators.common.terms import Terms
from ..plan import AnyPlan
from ..targets import TARGETS
from . import views, wording
from .picture import Stretch, picture
from .registers import Registers, footnotes, lane_table, registers
from .side_by_side import SideBySide
from .steps import LoopRun, Step, TracedValue
from .trace import Position, operands_for, position_of, run_traced, spans_of

EVERY_TARGET = "all"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The trace of one output element. Printed, it is a table of instructions; a notebook adds a picture.

    Attributes:
        call: The call that was traced.
        plan: That call, validated for its target.
        at: The element's index in the output.
        kernel: The name of the kernel that computes it.
        source: The file and function of the runtime that the kernel follows.
        position: The loop, the vector and the lane that compute it.
        window: The values that go into it, for pooling, convolution and matrix products.
        loaded: What the kernel started from: the input, or the window's sum or maximum, and so on.
        run: What the kernel did to the element's whole vector.
        exact: The element's value with no rounding at all, in the units that the output is stored in.
        is_expanded: Whether composites are replaced by the instructions inside them.
    """

    call: Call
    plan: AnyPlan
    at: Shape
    kernel: str
    source: str
    position: Position
    window: Terms | None
    loaded: Operands
    run: LoopRun
    exact: Number
    is_expanded: bool = False

    @property
    def steps(self) -> list[Step]:
        """The instructions that the kernel ran, in order."""
        return self.run.steps

    @property
    def result(self) -> TracedValue:
        """The output element, as a NumPy number."""
        return self.run.results[self.position.lane]

    @property
    def error(self) -> Number:
        """result - exact. For an integer output, the unit is one quantization step."""
        return number(self.result) - self.exact

    def expanded(self) -> Explanation:
        """The same trace, with each composite replaced by the Arm instructions inside it."""
        return replace(self, run=self.run.expanded(), is_expanded=True)

    def registers(self) -> Registers:
        """Every lane of the element's vector after each instruction, as text that a notebook shows as a picture."""
        table = lane_table(self.run) if self.steps else ["no instruction changes this value"]
        return registers([views.title(self), *table, *footnotes([self.run])], self.svg)

    def svg(self) -> str:
        """A picture of the lanes, as an SVG document. Beside the element's loop, it shows the row's other loops."""
        job, index = self.plan.job_at(self.at)
        row = [Stretch(span.lanes, span.first, span.end) for span in spans_of(job)] if job.kernel.lanes > 1 else []
        runs = []
        for stretch in row:
            if not stretch.first <= self.run.first < stretch.end:
                grid_index = list(job.grid_index(index))
                grid_index[job.kernel.lane_axis] = stretch.end - 1
                run = _run(self.plan, job, position_of(job, tuple(grid_index)))[0]._replace(lane=None)
                runs.append(run.expanded() if self.is_expanded else run)
        return picture(views.title(self), row, sorted([self.run, *runs], key=lambda run: run.first))

    def html(self) -> str:
        """The table of instructions and the picture of the lanes, as a fragment of HTML."""
        return views.html(self)

    def __str__(self) -> str:
        return views.text(self)

    __repr__ = __str__
    _repr_html_ = html


@overload
def explain(  # type: ignore[overload-overlap]
    operator: object, /, *args: object, target: Literal["all"], at: object = None, **kwargs: object
) -> SideBySide: ...
@overload
def explain(operator: object, /, *args: object, at: object = None, **kwargs: object) -> Explanation: ...
def explain(operator: object, /, *args: object, at: object = None, **kwargs: object) -> Explanation | SideBySide:
    """Follow one output element of `operator(*args, **kwargs)` through the kernel that computes it.

    Args:
        operator: One of acl_ref's operators, its name, or a `Call`. For a kernel of your own, use `trace_kernel`.
        *args: The operator's arguments.
        at: The element's index in the output, by default the first. Negative indices count from the end.
        **kwargs: The operator's keyword arguments. With `target="all"`, every target that takes the call is traced.

    Returns:
        The trace, to print or to show in a notebook. With `target="all"`, the targets' traces side by side.

    Raises:
        BadTypeError: The operator refuses the type of an argument, or `at` is not made of integers.
        BadValueError: The operator refuses the value of an argument, or `at` is outside the output. The latter is also
            an IndexError.
    """
    call = as_call(operator, args, kwargs)
    return _on_every_target(call, at) if str(call["target"]).lower() == EVERY_TARGET else _traced(call, at)


def _on_every_target(call: Call, at: object) -> SideBySide:
    """Trace one element on each target that takes the call. If none does, raise the first target's error."""
    traces, refusals = {}, {}
    for target in TARGETS:
        try:
            traces[target] = _traced(call.replace(target=target), at)
        except AclRefError as refusal:
            refusals[target] = refusal
    if not traces:
        raise refusals[TARGETS[0]]
    return SideBySide(traces, {target: str(refusal) for target, refusal in refusals.items()})


def _checked_index(at: object, shape: Shape) -> Shape:
    """The argument `at` as an index into an output of `shape`, with negative numbers counted from the end."""
    index = tuple(at) if isinstance(at, tuple | list | np.ndarray) else (at,)
    if not all(isinstance(i, int | np.integer) for i in index):
        raise bad_type("at", at, f"integers that index the output, whose shape is {shape}")
    if len(index) != len(shape) or not all(-n <= i < n for i, n in zip(index, shape, strict=True)):
        raise BadIndexError(message("at", at, f"an index within the output, whose shape is {shape}"))
    return tuple(int(i) % n for i, n in zip(index, shape, strict=True))


def _traced(call: Call, at: object) -> Explanation:
    """Trace the output element `at`, by default the first, on the call's own target."""
    plan = call.plan()
    index = _checked_index((0,) * len(plan.output.shape) if at is None else at, plan.output.shape)
    job, index_in_job = plan.job_at(index)
    position = position_of(job, job.grid_index(index_in_job))
    run, operands = _run(plan, job, position)
    loaded = tuple(v[position.lane] if isinstance(v, np.ndarray) and v.size else v for v in operands)
    window = call.definition.terms and call.definition.terms(plan, index)
    exact = exact_value(call, index, plan)
    return Explanation(call, plan, index, job.kernel.name, job.kernel.source, position, window, loaded, run, exact)


def _run(plan: AnyPlan, job: Job, position: Position) -> tuple[LoopRun, Operands]:
    """Trace the vector at `position`. Also returns what the kernel loaded, with arrays as one value for each lane."""
    operands = operands_for(job, position.block)
    results, steps = run_traced(job, position, operands)
    shape = shape_of(position.block)
    operands = tuple(np.broadcast_to(v, shape).ravel() if isinstance(v, np.ndarray) and v.size else v for v in operands)
    if job.elementwise and 1 < len(operands) == len(plan.operands):
        inputs = {name: np.asarray(lanes) for name, lanes in zip(plan.operands, operands, strict=True)}
    else:
        inputs = {"input": np.array(steps[0].inputs)} if steps else {}
    columns = position.block[job.kernel.lane_axis]
    loop = {"vector": f"vector {position.vector}", "leftover": "leftover loop", "scalar": "scalar code"}[position.loop]
    title = f"{loop}: {wording.elements(columns.start, columns.stop)} of the row"
    return LoopRun(title, position.loop == "vector", columns.start, inputs, steps, results, position.lane), operands
