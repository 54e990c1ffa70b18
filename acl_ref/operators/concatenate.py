"""Joining tensors along an axis."""

import math
from collections.abc import Callable, Sequence
from typing import Concatenate, NamedTuple, Protocol, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, dispatch
from ..checks import MAX_ELEMENTS, Array
from ..choices import TargetName
from ..engine.concatenate import Joined
from ..engine.job import Operands, by_rows
from ..errors import bad_type, bad_value
from ..formats import QTensor, Quant, TensorLike
from ..geometry import Shape
from ..kernel import Kernel
from ..parameters.conversions import Part
from ..plan import AnyPlan, Composite, Operand, Output, Plan
from ..targets import target_named
from ..targets.target import Entry
from .common.arguments import float_or_quantized, output_quant
from .common.definition import Operator, P, returns_tensor
from .common.exact import Number, in_steps, real_at
from .common.scales import require_moderate_scales
from .common.terms import Terms, row_terms


class Concatenation(NamedTuple):
    """A concatenation's axis, and the jobs that fill each input's part of the output."""

    axis: int  # counted from 0
    joined: Joined


class LikeTensors(Protocol[P]):
    """Tells a type checker that QTensors give a QTensor, and float arrays an array."""

    @overload
    def __call__(self, tensors: Sequence[QTensor], *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, tensors: Sequence[ArrayLike], *args: P.args, **kwargs: P.kwargs) -> Array: ...


def _returns_like_tensors(planner: Callable[Concatenate[Sequence[TensorLike], P], AnyPlan]) -> LikeTensors[P]:
    """Make the public function, with the return types of `LikeTensors`."""
    return cast(LikeTensors[P], returns_tensor(planner))


@_returns_like_tensors
def concatenate(
    tensors: Sequence[TensorLike], axis: int, *, quant: Quant | None = None, target: TargetName = "neon"
) -> Plan[Concatenation]:
    """Join tensors side by side. An input whose quantization is not the output's is requantized.

    Args:
        tensors: QTensors of one data type, or float arrays. Their shapes may differ only along `axis`.
        axis: The axis to join them along.
        quant: The output's quantization. By default it is that of the first tensor.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or the target cannot requantize this data type.
    """
    inputs = _checked_inputs(tensors)
    first = inputs[0]
    entry = dispatch.entry(target, "concatenate", first.data_type, first.data_type, ("tensors[0]", "tensors[0]"))
    rank, out = first.data.ndim, output_quant(quant, first)
    axis = checks.integer("axis", axis, -rank, rank - 1, f" for inputs of {rank} dimensions") % rank
    shape = _joined_shape([given.data.shape for given in inputs], axis)
    jobs = [  # each row of each input has its own leftover
        by_rows(_kernel(entry, i, given.quant, out, target), given.dtype, given.dtype, given.data.shape, given.data)
        for i, given in enumerate(inputs)
    ]
    joined = Joined(jobs, axis, shape)
    operands = {f"tensors_{i}": given for i, given in enumerate(inputs)}
    work = Composite(tuple(given.data for given in inputs), joined.run, joined.job_at)
    return Plan(entry, Concatenation(axis, joined), operands, (Output(shape, first.dtype, out),), work)


def _checked_inputs(tensors: object) -> list[Operand]:
    """The tensors as operands. They must all have one data type, and at least one axis."""
    if not isinstance(tensors, list | tuple):
        raise bad_type("tensors", tensors, "a list or tuple of tensors")
    if not tensors:
        raise bad_value("tensors", tensors, "at least one tensor")
    inputs = [float_or_quantized(f"tensors[{i}]", tensor) for i, tensor in enumerate(tensors)]
    for i, given in enumerate(inputs):
        if given.data_type is not inputs[0].data_type:
            raise bad_type(f"the data type of tensors[{i}]", given.data_type, f"{inputs[0].data_type}, like the first")
        if given.data.ndim == 0:
            raise bad_value(f"tensors[{i}].shape", (), "of at least one dimension")
    return inputs


def _joined_shape(shapes: list[Shape], axis: int) -> Shape:
    """The shape of the output. Raises if the inputs differ along another axis, or it would be too large."""
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    for i, shape in enumerate(shapes):
        if len(shape) != len(shapes[0]) or (shape[:axis], shape[axis + 1 :]) != (before, after):
            raise bad_value(f"tensors[{i}].shape", shape, f"like the first, {shapes[0]}, except along axis {axis}")
    joined = (*before, sum(shape[axis] for shape in shapes), *after)
    if math.prod(joined) > MAX_ELEMENTS:
        raise bad_value("the output's shape", joined, f"at most {MAX_ELEMENTS:,} elements")
    return joined


def _kernel(entry: Entry, position: int, source: Quant | None, out: Quant | None, target: str) -> Kernel:
    """The kernel for the input at `position`: a copy, or a requantization if its quantization is not the output's."""
    if source is None or out is None or source == out:
        return dispatch.kernel(entry, None)
    if not target_named(target).takes_any_scale:
        require_moderate_scales({f"tensors[{position}].quant": source, "quant": out})
    return dispatch.kernel(entry, Part(source, out))


def _exact(plan: Plan[Concatenation], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    position, index_there = plan.parameters.joined.origin_of(index)
    return in_steps(plan, real_at(plan.operands[f"tensors_{position}"], index_there), index)


def _terms(plan: Plan[Concatenation], index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    position, index_there = plan.parameters.joined.origin_of(index)
    name = f"tensors_{position}"
    return row_terms(np.asarray(plan.operands[name].data[index_there]))._replace(title=name)


def _describe(plan: Plan[Concatenation], index: Shape, loaded: Operands) -> list[str]:
    """Lines for a trace, which say what the kernel loaded for the output element at `index`."""
    position, index_there = plan.parameters.joined.origin_of(index)
    return [f"tensors[{position}] at {index_there} = {loaded[0]!s}"]


def _resolved(plan: Plan[Concatenation]) -> dict[str, object]:
    """Each input has a kernel of its own, whose numbers get that input's name in front."""
    resolved: dict[str, object] = {"axis": plan.parameters.axis}
    for operand, job in zip(plan.operands, plan.parameters.joined.jobs, strict=True):
        resolved |= {f"{operand}_{name}": value for name, value in job.kernel.parameters.items()}
    return resolved


OPERATOR = Operator(
    concatenate, ("tensors",), _exact, tensor_lists=("tensors",), terms=_terms, describe=_describe, resolved=_resolved
)
