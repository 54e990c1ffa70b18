"""A call that has been validated, and not yet run. Running, diagnosis, traces and models all start from it."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .checks import Array, Dtype
from .engine import loop
from .engine.job import Job
from .engine.workspace import DIRECT, Recordable, Workspace
from .formats import DataType, QTensor, Quant, Tensor
from .geometry import Shape, Window
from .kernel import Bounds
from .targets.target import Entry

P = TypeVar("P")


class Operand(NamedTuple):
    """A tensor argument, and the type that it is read as. It is not yet converted: float64 data is read as F32."""

    data: Array
    data_type: DataType
    quant: Quant | None = None

    @property
    def dtype(self) -> Dtype:
        return self.data_type.dtype

    @property
    def offset(self) -> int:
        """The zero point, or 0 for a tensor that is not quantized."""
        return self.quant.offset if self.quant else 0


class Output(NamedTuple):
    """What one result of a call will be like."""

    shape: Shape
    dtype: Dtype
    quant: Quant | None
    name: str = ""  # where there are several
    may_be_shorter: bool = False  # the data decide the first axis, and `shape` has its greatest length

    def holding(self, data: Array) -> Tensor:
        """`data` as the operator returns it: a QTensor if the output is quantized, and otherwise the array itself."""
        return data if self.quant is None else QTensor(data, self.quant)


class Composite(NamedTuple):
    """The work of an operator that runs several jobs, such as a concatenation."""

    inputs: tuple[Array, ...]
    run: Callable[..., tuple[Array, ...]]  # from the inputs to each output's data
    job_at: Callable[[Shape], tuple[Job, Shape]]  # the job behind an element of the first output, and its index there


class Plan(NamedTuple, Generic[P]):
    """A validated call. It may depend on the shapes and types of its inputs, but never on their values.

    That lets a model, or a later call with the same arguments, run it on other inputs.
    """

    entry: Entry
    parameters: P  # validated, in the type that the operator's file defines
    operands: Mapping[str, Operand]  # by argument; those in a list are NAME_0, NAME_1 and so on
    outputs: tuple[Output, ...]
    work: Job | Composite
    bounds: Bounds = None  # from an activation, `min_bound` and `max_bound`
    layout: str | None = None  # of an image
    window: Window | None = None
    transposed: bool = False  # the window spreads each input over outputs, instead of gathering inputs
    accumulator: Dtype | None = None  # the type of the sums that the kernel starts from, if it does

    @property
    def output(self) -> Output:
        """The first output. Most operators have no other."""
        return self.outputs[0]

    @property
    def result_range(self) -> tuple[float, float]:
        """The lowest and highest result: the bounds, or else the type's range."""
        if self.bounds or self.output.dtype.kind == "f":
            return self.bounds or (-math.inf, math.inf)
        return int(np.iinfo(self.output.dtype).min), int(np.iinfo(self.output.dtype).max)

    def job_at(self, index: Shape) -> tuple[Job, Shape]:
        """The job that computes an element of the first output, and the element's index in that job's output."""
        return (self.work, index) if isinstance(self.work, Job) else self.work.job_at(index)

    @np.errstate(all="ignore")  # overflow and NaN are part of the arithmetic, not accidents to warn about
    def run(self, *inputs: Array) -> tuple[Array, ...]:
        """Compute each output, as a plain array.

        Any `inputs` take the place of the call's own tensors, other than weights and a bias, and have the same shapes.
        """
        return self.run_in(DIRECT, *inputs)

    def run_in(self, workspace: Workspace, *inputs: Array) -> tuple[Array, ...]:
        """`run` in a workspace, for a caller that has turned NumPy's warnings off. See `is_recordable`."""
        if isinstance(self.work, Job):
            return (loop.run(self.work, None, inputs, workspace),)
        run, inputs = self.work.run, inputs or self.work.inputs
        return run.run_in(workspace, *inputs) if isinstance(run, Recordable) else run(*inputs)

    @property
    def is_recordable(self) -> bool:
        """Whether `run_in` takes any workspace. If not, it takes only the direct one."""
        return isinstance(self.work, Job) or isinstance(self.work.run, Recordable)


AnyPlan: TypeAlias = Plan[Any]


def one_output(job: Job, quant: Quant | None) -> tuple[Output]:
    """The `outputs` of a plan whose work is this one job. Raises a BadValueError if the output is too large."""
    job.checked_size()
    return (Output(job.shape, job.dtype, quant),)
