"""One layer, ready to run on the stacks of any number of inputs.

Each input must get the result that it gets alone. That is not a given: which elements fall to a kernel's leftover loop
can depend on the size of the whole tensor, and the order of a float sum on the size of a matrix.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine.job import Job, by_rows
from ..errors import bad_value
from ..formats import Quant
from ..geometry import Shape
from ..operators import operator_named
from ..plan import AnyPlan
from ..targets import target_named
from .graph import Arithmetic, Layer, Movement, Stack

Runner = Callable[[Sequence[Stack]], Array]  # gives the results for all the inputs, in any shape

_KEPT_RUNNERS = 4  # each is for one number of inputs


def _filled(stacks: Sequence[Stack], count: int) -> list[Stack]:
    """With each constant, which is a stack of one, repeated."""
    return [stack if len(stack) == count else np.broadcast_to(stack, (count, *stack.shape[1:])) for stack in stacks]


class MovementLayer:
    def __init__(self, work: Movement) -> None:
        self._move = work.move

    def run(self, stacks: Sequence[Stack]) -> Sequence[Stack]:
        return self._move(*_filled(stacks, max(map(len, stacks), default=1)))


class ArithmeticLayer:
    """Making one validates the layer for the target."""

    def __init__(self, layer: Layer, work: Arithmetic, target: str) -> None:
        self._inputs, self._work, self._target = layer.inputs, work, target
        self._operator = operator_named(work.operator)
        self._shapes = [work.operand_shape or layer.inputs[0].shape, *(info.shape for info in layer.inputs[1:])]
        self._plan = self._planned(self._shapes)
        self._check_output(layer)
        self.output_shape: Shape = work.output_shape or self._plan.output.shape
        self._runner_for = lru_cache(_KEPT_RUNNERS)(self._runner)

    def call(self, arrays: Sequence[Array]) -> Call:
        """The layer on one input."""
        reshaped = [array.reshape(shape) for array, shape in zip(arrays, self._shapes, strict=True)]
        return Call(self._work.operator, **self._arguments(reshaped))

    @np.errstate(all="ignore")
    def run(self, stacks: Sequence[Stack]) -> Sequence[Stack]:
        count = max(map(len, stacks))
        return (self._runner_for(count)(stacks).reshape(count, *self.output_shape),)

    def _acted_on(self, arrays: Sequence[Array]) -> dict[str, object]:
        """The file's arguments, less what the target's runtime ignores."""
        values = [info.holding(array) for info, array in zip(self._inputs, arrays, strict=True)]
        return target_named(self._target).as_in_model(self._work.operator, self._work.arguments(values))

    def _arguments(self, arrays: Sequence[Array]) -> dict[str, object]:
        arguments = self._acted_on(arrays) | {"target": self._target}
        if "quant" not in self._operator.signature.parameters:
            arguments.pop("quant", None)  # the operator chooses it, and `_check_output` compares the two
        return arguments

    def _placeholders(self, shapes: Sequence[Shape]) -> list[Array]:
        return [info._replace(shape=shape).placeholder() for info, shape in zip(self._inputs, shapes, strict=True)]

    def _planned(self, shapes: Sequence[Shape]) -> AnyPlan:
        return self._operator.plan(self._arguments(self._placeholders(shapes)))

    def _check_output(self, layer: Layer) -> None:
        result, stated = self._plan.output, self._acted_on(self._placeholders(self._shapes)).get("quant")
        if result.dtype != layer.output.dtype:
            raise bad_value("the output's type", layer.output.dtype.name, result.dtype.name)
        if isinstance(stated, Quant) and stated != result.quant:
            raise bad_value("the output's quantization", stated, repr(result.quant))

    def _runner(self, count: int) -> Runner:
        if self._work.has_run_time_weights:
            return lambda stacks: np.stack([self.call(own).output() for own in zip(*_filled(stacks, count), strict=True)])
        if count == 1:
            return _running(self._plan, self._shapes)
        work = self._plan.work
        if isinstance(work, Job) and work.elementwise:
            return self._row_for_each_input(work, count)
        return self._on_one_batch(count) or self._one_at_a_time(count)

    def _row_for_each_input(self, job: Job, count: int) -> Runner:
        """The kernel of a single input, over a grid with one more axis: its rows and leftovers stay as they are."""
        is_one_row = job.grid != job.shape
        shapes = [job.grid if is_one_row else (1,) * (len(job.grid) - len(shape)) + shape for shape in self._shapes]
        stacked = by_rows(job.kernel, job.dtype, job.loaded_types[0], (count, *job.grid), *job.inputs)
        run_stacked = self._plan._replace(work=stacked).repeated()

        def run(stacks: Sequence[Stack]) -> Array:
            return run_stacked(*[s.reshape(len(s), *shape) for s, shape in zip(stacks, shapes, strict=True)])

        return run

    def _on_one_batch(self, count: int) -> Runner | None:
        """The operator with all the inputs along its first axis, if that changes no input's result."""
        output = self._plan.output
        if self._work.mixes_first_axis or output.dtype.kind == "f" or len(output.shape) < 2 or 0 in output.shape:
            return None
        shapes = [(count * shape[0], *shape[1:]) for shape in self._shapes]
        plan = self._planned(shapes)
        if _loops(plan) != _loops(self._plan):
            return None
        run = _running(plan, shapes)
        return lambda stacks: run(_filled(stacks, count))

    def _one_at_a_time(self, count: int) -> Runner:
        run = self._runner_for(1)
        return lambda stacks: np.stack([run(own) for own in zip(*_filled(stacks, count), strict=True)])


def _running(plan: AnyPlan, shapes: Sequence[Shape]) -> Runner:
    run = plan.repeated()
    return lambda stacks: run(*[stack.reshape(shape) for stack, shape in zip(stacks, shapes, strict=True)])


def _loops(plan: AnyPlan) -> tuple[str, str, int | None]:
    """Which kernel computes the output and, if that has a leftover loop, on rows of what length."""
    job, _ = plan.job_at((0,) * len(plan.output.shape))
    return job.kernel.name, job.kernel.source, job.grid[-1] if job.kernel.leftover else None
