"""Operators on two tensors, concatenation and the mean."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..runner import NoAnswer, Operand
from . import clamped


def _of_two(runner, op, a, b, quant=None, activation=None, min_bound=None, max_bound=None):
    destination, rank = Operand.result(a, quant), max(len(a.shape), len(b.shape))
    is_fused = runner.build == "opencl" and a.dtype.kind == "f"  # elsewhere the library refuses an activation
    fused, afterwards = (activation, None) if is_fused else (None, activation)
    output = runner.run(op, Operand.of(a), Operand.of(b), dst=destination, rank=rank, activation=fused)
    return clamped(output, destination, afterwards, min_bound, max_bound)


def add(runner, a, b, **options):
    return _of_two(runner, "add", a, b, **options)


def subtract(runner, a, b, **options):
    return _of_two(runner, "subtract", a, b, **options)


def multiply(runner, a, b, **options):
    return _of_two(runner, "multiply", a, b, **options)


def _innermost_first(axes, rank):
    """NumPy's axes, as the library numbers them."""
    return sorted(rank - 1 - axis for axis in normalize_axis_tuple(axes, rank))


def concatenate(runner, tensors, axis, quant=None):
    (axis,) = _innermost_first(axis, len(tensors[0].shape))
    if len(tensors) < 2 or axis > 3:
        raise NoAnswer("the library joins two or more tensors, along one of their last four axes")
    return runner.run("concatenate", *map(Operand.of, tensors), dst=Operand.result(tensors[0], quant), axis=axis)


def mean(runner, x, axis, keepdims=False, quant=None):
    rank = len(x.shape)
    axis = normalize_axis_tuple(tuple(range(rank)) if axis is None else axis, rank)
    if not axis:
        raise NoAnswer("the library needs an axis")
    axes = _innermost_first(axis, rank)
    output = runner.run("mean", Operand.of(x), dst=Operand.result(x, quant), axes=axes, keep_rank=True)
    return output if keepdims else np.squeeze(output, axis)
