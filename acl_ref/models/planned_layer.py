"""One layer, planned for a target and ready to run on the stacks of any number of inputs.

Each input must get the result that it gets alone. That takes care: which elements fall to a kernel's leftover loop can
depend on the size of the whole tensor, and the order of a float sum on the size of a matrix.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine import loop, shortcuts
from ..engine.job import Job, by_rows
from ..engine.workspace import DIRECT, Recordable, Workspace
from ..errors import bad_value
from ..formats import Quant
from ..geometry import Shape
from ..operators import operator_named
from ..plan import AnyPlan
from ..targets import target_named
from .graph import Arithmetic, Layer, Movement, Stack

_KEPT_BATCHES = 4  # each is for one number of inputs


def _count(stacks: Sequence[Stack]) -> int:
    """How many inputs of the model the stacks are for."""
    return max(map(len, stacks), default=1)


def _filled(stacks: Sequence[Stack]) -> list[Stack]:
    """The stacks with each constant, which is a stack of one, repeated for every input."""
    count = _count(stacks)
    return [stack if len(stack) == count else np.broadcast_to(stack, (count, *stack.shape[1:])) for stack in stacks]


class MovementLayer:
    """A layer that is a plain NumPy function of its stacks."""

    def __init__(self, layer: Layer, work: Movement) -> None:
        self._results, self._move = layer.results, work.move

    def run(self, workspace: Workspace, stacks: Sequence[Stack]) -> Sequence[Stack]:
        """The stack of each of the layer's results. They may be views of its inputs."""
        stacks = _filled(stacks)
        if workspace is DIRECT:
            return self._move(*stacks)
        if len(stacks) == 1:  # a reshape, transposition or slice is often a view, which needs no call at all
            views = self._move(*stacks)
            if all(np.may_share_memory(view, stacks[0]) for view in views):
                return views
        results = [workspace.empty((_count(stacks), *info.shape), info.dtype) for info in self._results]
        workspace.do(self._move_into, results, stacks)
        return results

    def _move_into(self, results: list[Stack], stacks: list[Stack]) -> None:
        """Run the layer's movement on `stacks`, and copy its outputs into `results`."""
        for result, moved in zip(results, self._move(*stacks), strict=True):
            result[...] = moved


class _Batch:
    """A plan that computes a layer for a certain number of inputs at once."""

    def __init__(self, plan: AnyPlan, shapes: Sequence[Shape], repeats_constants: bool = True) -> None:
        """`shapes` are those that the plan wants of its inputs. A length of -1 stands for that of the stack."""
        self.plan, self._shapes, self._repeats_constants = plan, shapes, repeats_constants

    def run(self, workspace: Workspace, stacks: Sequence[Stack], zero_point: int | None = None) -> Array:
        """The results of all the inputs, in any shape. `loop.run_as_layer` explains `zero_point`."""
        stacks = _filled(stacks) if self._repeats_constants else stacks
        inputs = [workspace.reshaped(stack, shape) for stack, shape in zip(stacks, self._shapes, strict=True)]
        plan = self.plan
        if isinstance(plan.work, Job):
            return loop.run_as_layer(workspace, plan.work, inputs, zero_point)
        if plan.is_recordable:
            return plan.run_in(workspace, *inputs)[0]
        return workspace.computed(plan.output.shape, plan.output.dtype, lambda: plan.run(*inputs)[0])


class ArithmeticLayer:
    """A layer that is one call of an operator, planned for one target. Raises if the target cannot run it."""

    def __init__(self, layer: Layer, work: Arithmetic, target: str) -> None:
        self._inputs, self._work, self._target = layer.inputs, work, target
        self._operator = operator_named(work.operator)
        self._shapes = [work.operand_shape or layer.inputs[0].shape, *(info.shape for info in layer.inputs[1:])]
        self._plan = self._planned(self._shapes)
        self._check_output(layer)
        self.output_shape: Shape = work.output_shape or self._plan.output.shape
        self._batch_of = lru_cache(_KEPT_BATCHES)(self._batch)

    def call(self, arrays: Sequence[Array]) -> Call:
        """The layer as a call on one input of the model."""
        reshaped = [array.reshape(shape) for array, shape in zip(arrays, self._shapes, strict=True)]
        return Call(self._work.operator, **self._arguments(reshaped))

    def takes_centred_input(self, count: int) -> bool:
        """Whether its input may be float32 with the zero point subtracted, when it runs on so many inputs."""
        batch = self._batch_of(count) if len(self._inputs) == 1 else None
        return batch is not None and isinstance(batch.plan.work, Job) and shortcuts.takes_centred_input(batch.plan.work)

    def run(self, workspace: Workspace, stacks: Sequence[Stack], zero_point: int | None = None) -> Sequence[Stack]:
        """The stack of the layer's one output. NumPy's warnings must be off.

        Given the output's `zero_point`, the stack may be float32 with that subtracted.
        """
        count, output = _count(stacks), self._plan.output
        if batch := self._batch_of(count):
            results = batch.run(workspace, stacks, zero_point)
        else:
            results = workspace.computed((count, *output.shape), output.dtype, self._one_at_a_time, stacks)
        return (results.reshape(count, *self.output_shape),)

    def _one_at_a_time(self, stacks: Sequence[Stack]) -> Stack:
        """Run the layer on each of the model's inputs by itself, and stack the results."""
        batch_of_one = self._batch_of(1)
        each_input = zip(*_filled(stacks), strict=True)
        if batch_of_one is None:
            return np.stack([self.call(arrays).output() for arrays in each_input])
        return np.stack([batch_of_one.run(DIRECT, [array[np.newaxis] for array in arrays]) for arrays in each_input])

    def _runtime_arguments(self, arrays: Sequence[Array]) -> dict[str, object]:
        """The arguments that the file gives, less those that the target's runtime ignores."""
        values = [info.holding(array) for info, array in zip(self._inputs, arrays, strict=True)]
        return target_named(self._target).as_in_model(self._work.operator, self._work.arguments(values))

    def _arguments(self, arrays: Sequence[Array]) -> dict[str, object]:
        """The arguments of the operator's call on these inputs."""
        arguments = self._runtime_arguments(arrays) | {"target": self._target}
        if "quant" not in self._operator.signature.parameters:
            arguments.pop("quant", None)  # the operator chooses it, and `_check_output` compares the two
        return arguments

    def _placeholders(self, shapes: Sequence[Shape]) -> list[Array]:
        """Arrays of the layer's input types in these shapes, which take no memory and serve only for planning."""
        return [info._replace(shape=shape).placeholder() for info, shape in zip(self._inputs, shapes, strict=True)]

    def _planned(self, shapes: Sequence[Shape]) -> AnyPlan:
        """The operator's plan for inputs of these shapes."""
        return self._operator.plan(self._arguments(self._placeholders(shapes)))

    def _check_output(self, layer: Layer) -> None:
        """Raise unless the operator gives the type and the quantization that the file states for the output."""
        result, stated = self._plan.output, self._runtime_arguments(self._placeholders(self._shapes)).get("quant")
        if result.dtype != layer.output.dtype:
            raise bad_value("the output's type", layer.output.dtype.name, result.dtype.name)
        if isinstance(stated, Quant) and stated != result.quant:
            raise bad_value("the output's quantization", stated, repr(result.quant))

    def _batch(self, count: int) -> _Batch | None:
        """The plan for so many inputs at once, or None if they must run one at a time."""
        if self._work.has_run_time_weights:
            return None
        if count == 1:
            return _Batch(self._plan, self._shapes)
        job = self._plan.work
        if isinstance(job, Job) and job.elementwise and isinstance(job.load, Recordable) and 0 not in job.grid:
            return self._with_one_more_axis(job, count)
        return self._along_first_axis(count)

    def _with_one_more_axis(self, job: Job, count: int) -> _Batch:
        """The element-wise kernel of a single input, over a stack. Its rows and their leftovers stay as they are."""
        is_one_row = job.grid != job.shape
        shapes = [job.grid if is_one_row else (1,) * (len(job.grid) - len(shape)) + shape for shape in self._shapes]
        stacked = by_rows(job.kernel, job.dtype, job.loaded_types[0], (count, *job.grid), *job.inputs)
        plan = self._plan._replace(work=stacked._replace(bias=job.bias))
        return _Batch(plan, [(-1, *shape) for shape in shapes], repeats_constants=False)

    def _along_first_axis(self, count: int) -> _Batch | None:
        """The operator with all the inputs along its first axis, or None if that could change an input's result."""
        output = self._plan.output
        if self._work.mixes_first_axis or output.dtype.kind == "f" or len(output.shape) < 2 or 0 in output.shape:
            return None
        shapes = [(count * shape[0], *shape[1:]) for shape in self._shapes]
        plan = self._planned(shapes)
        return _Batch(plan, shapes) if _arithmetic_of(plan) == _arithmetic_of(self._plan) else None


def _arithmetic_of(plan: AnyPlan) -> tuple[str, str, int | None]:
    """What decides a plan's results: its kernel and, if that has a leftover loop, the length of a row."""
    job, _ = plan.job_at((0,) * len(plan.output.shape))
    return job.kernel.name, job.kernel.source, job.grid[-1] if job.kernel.leftover else None
