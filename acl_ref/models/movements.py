"""The work of the layers that move or compare data. Each function here returns a Movement.

Arguments describe one tensor, but a movement runs on stacks of them, so axis k of a tensor is axis k + 1 of a stack.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from ..checks import FLOAT32, FLOAT32_MIN_NORMAL, FLOAT64, Array, Dtype
from ..errors import bad_value
from ..geometry import Shape
from .graph import Movement, Stack

Index = int | slice | None

_ROUNDING = 2.0**-24  # the largest relative error of one float32 operation
LIBRARY_ROUNDINGS = 16  # how many such errors a maths library's exponential, logarithm or power may be off by


def reshape(shape: Shape) -> Movement:
    """Give the input's elements, in their order, another shape."""
    return Movement(lambda x: [x.reshape(len(x), *shape)])


def transpose(order: Sequence[int]) -> Movement:
    """Reorder the axes, so that axis i of the output is axis `order[i]` of the input."""
    stack_order = (0, *(axis + 1 for axis in order))
    return Movement(lambda x: [x.transpose(stack_order)])


def select(indices: Sequence[Index]) -> Movement:
    """Index the input as NumPy does in `x[indices]`."""
    key = (slice(None), *indices)
    return Movement(lambda x: [x[key]])


def pad(shape: Shape, amounts: Sequence[tuple[int, int]], default: int) -> Movement:
    """Pad an input of this shape by `amounts`, which holds (before, after) for each axis.

    The padding is `default`, unless the layer has a second input, of one element, to take its place.
    """
    padded_shape = [before + length + after for length, (before, after) in zip(shape, amounts, strict=True)]
    inside = (slice(None), *(slice(before, before + n) for n, (before, _) in zip(shape, amounts, strict=True)))

    def move(x: Stack, fill: Stack | None = None) -> list[Stack]:
        padded = np.empty((len(x), *padded_shape), x.dtype)
        padded[...] = default if fill is None else fill.reshape(len(x), *[1] * len(shape))
        padded[inside] = x
        return [padded]

    return Movement(move)


def split(axis: int, lengths: Sequence[int]) -> Movement:
    """Cut the input along an axis into parts of these lengths."""
    return _parts(axis, [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))])


def unpack(axis: int, count: int) -> Movement:
    """Give each of the `count` slices along an axis as an output of its own, without that axis."""
    return _parts(axis, range(count))


def _parts(axis: int, indices: Sequence[int | slice]) -> Movement:
    """Give an output for each index or slice, which is applied along the axis."""
    keys = [(*[slice(None)] * (axis + 1), index) for index in indices]
    return Movement(lambda x: [x[key] for key in keys])


def pack(axis: int) -> Movement:
    """Stack the inputs along a new axis."""
    return Movement(lambda *parts: [np.stack(parts, axis + 1)])


def join(axis: int) -> Movement:
    """Concatenate the inputs' stored values along an axis."""
    return Movement(lambda *parts: [np.concatenate(parts, axis + 1)])


def shape_of(dtype: Dtype) -> Movement:
    """Give the input's shape as a vector of this type."""
    return Movement(lambda x: [np.tile(np.array(x.shape[1:], dtype), (len(x), 1))], reads_values=False)


def cast(dtype: Dtype, nan_to_zero: bool = False) -> Movement:
    """Convert the stored values to another type.

    An integer that does not fit wraps around. A float that becomes an integer loses its fraction and saturates, and
    NaN becomes the largest integer, or 0 with `nan_to_zero`.
    """

    @np.errstate(all="ignore")
    def move(x: Stack) -> list[Stack]:
        if x.dtype.kind != "f" or dtype.kind in "fb":
            return [x.astype(dtype)]
        limits, wide = np.iinfo(dtype), x.astype(np.float64)
        if nan_to_zero:
            wide[np.isnan(wide)] = 0
        return [np.where(wide < limits.max, np.maximum(wide, limits.min).astype(dtype), limits.max)]

    return Movement(move, under=None if dtype.kind == "f" else lambda rules: cast(dtype, rules.casts_nan_to_zero))


def arg_max(axis: int, dtype: Dtype, leading_nan_is_largest: bool = False) -> Movement:
    """Give the index of the first largest value along an axis.

    NaN is passed over, unless it comes first and `leading_nan_is_largest` is set.
    """

    def move(x: Stack) -> list[Stack]:
        if x.dtype.kind == "f":
            stays_first = np.isnan(x.take([0], axis + 1)) & leading_nan_is_largest
            x = stays_first | (x == np.fmax.reduce(x, axis + 1, keepdims=True))
        return [x.argmax(axis + 1).astype(dtype, copy=False)]

    return Movement(move, under=lambda rules: arg_max(axis, dtype, rules.leading_nan_is_largest))


def arg_min(axis: int, dtype: Dtype, leading_nan_is_smallest: bool = False) -> Movement:
    """Give the index of the first smallest value along an axis. NaN is treated as in `arg_max`."""
    reverse_order = elementwise(lambda x: -x if x.dtype.kind == "f" else ~x)
    move = chain(reverse_order, arg_max(axis, dtype, leading_nan_is_smallest)).move
    return Movement(move, under=lambda rules: arg_min(axis, dtype, rules.leading_nan_is_largest))


def depth_to_space(shape: Shape, block: int) -> Movement:
    """Spread the channels of each pixel of an NHWC image of this shape over a square block of pixels."""
    batch, height, width, channels = shape
    depth = channels // block**2
    return _regroup((batch, height, width, block, block, depth), (batch, height * block, width * block, depth))


def space_to_depth(shape: Shape, block: int) -> Movement:
    """Gather each square block of pixels of an NHWC image of this shape into the channels of one pixel."""
    batch, height, width, channels = shape
    rows, columns = height // block, width // block
    return _regroup((batch, rows, block, columns, block, channels), (batch, rows, columns, block**2 * channels))


def _regroup(blocks: Shape, shape: Shape) -> Movement:
    """View the input in the shape `blocks`, exchange its third and fourth axes, and reshape the result to `shape`."""
    return Movement(lambda x: [x.reshape(len(x), *blocks).swapaxes(3, 4).reshape(len(x), *shape)])


def elementwise(function: Callable[..., Array], computes: bool = False) -> Movement:
    """Apply a NumPy function to the inputs, which broadcast against each other. `computes` is as for a Movement."""

    @np.errstate(all="ignore")
    def move(*stacks: Stack) -> list[Stack]:
        rank = max(x.ndim for x in stacks)
        return [function(*[_with_rank(x, rank) for x in stacks])]

    return Movement(move, computes=computes)


def bounded(function: Callable[..., Array], roundings: int, magnitude: Callable[..., Array] | None = None) -> Movement:
    """Like `elementwise`, for a float32 result that a runtime may round differently.

    A comparison allows each element so many rounding errors of `magnitude`, which is also a function of the inputs.
    By default that is the result itself.
    """
    size = elementwise(magnitude or function).move

    def bound(*stacks: Stack) -> Stack:
        return roundings * _ROUNDING * np.abs(size(*stacks)[0], dtype=FLOAT64) + FLOAT32_MIN_NORMAL

    return replace(elementwise(lambda *x: function(*x).astype(FLOAT32, copy=False), True), bound=bound)


def _with_rank(x: Stack, rank: int) -> Stack:
    """Give a stack's tensors leading axes of length 1, until the stack has `rank` axes."""
    return x.reshape(len(x), *[1] * (rank - x.ndim), *x.shape[1:])


def reduce(function: Callable[..., Array], axes: Sequence[int], keepdims: bool) -> Movement:
    """Apply a NumPy reduction, such as `np.max`, along the axes. The result has the input's type."""
    stack_axes = tuple(axis + 1 for axis in axes)
    return Movement(lambda x: [function(x, axis=stack_axes, keepdims=keepdims).astype(x.dtype, copy=False)])


def broadcast(shape: Shape) -> Movement:
    """Repeat the input along its axes of length 1, and along new leading axes, until it has this shape."""
    return Movement(lambda x: [np.broadcast_to(_with_rank(x, len(shape) + 1), (len(x), *shape))])


def tile(repeats: Sequence[int]) -> Movement:
    """Lay so many copies of the input end to end along each axis."""
    return Movement(lambda x: [np.tile(x, (1, *repeats))])


def mirror_pad(amounts: Sequence[tuple[int, int]], repeats_edge: bool) -> Movement:
    """Pad with the input's mirror image, which starts with the edge element itself if `repeats_edge` is set."""
    mode: Literal["symmetric", "reflect"] = "symmetric" if repeats_edge else "reflect"
    return Movement(lambda x: [np.pad(x, [(0, 0), *amounts], mode)])


def gather(axis: int, batch_dims: int = 0) -> Movement:
    """Take the first input's slices along `axis` at the indices in the second.

    The first `batch_dims` axes of both are batches: each batch is indexed by its own indices.
    """

    def move(x: Stack, indices: Stack) -> list[Stack]:
        batches, picked = x.shape[: batch_dims + 1], indices.shape[batch_dims + 1 :]
        before, length, after = x.shape[batch_dims + 1 : axis + 1], x.shape[axis + 1], x.shape[axis + 2 :]
        _require_within(indices, length)
        slices = x.reshape(math.prod(batches), math.prod(before), length, math.prod(after))
        positions = indices.reshape(math.prod(batches), 1, math.prod(picked), 1)
        return [np.take_along_axis(slices, positions, 2).reshape(*batches, *before, *picked, *after)]

    return Movement(move)


def gather_nd() -> Movement:
    """Take slices of the first input. The last axis of the second holds each slice's index into the leading axes."""
    return Movement(lambda x, indices: [x[_index_into(x, indices)]])


def scatter_nd(shape: Shape) -> Movement:
    """Undo `gather_nd`: add the second input's slices into zeros of this shape, at the indices in the first input."""

    def move(indices: Stack, slices: Stack) -> list[Stack]:
        result = np.zeros((len(indices), *shape), slices.dtype)
        np.add.at(result, _index_into(result, indices), slices)
        return [result]

    return Movement(move)


def _index_into(x: Stack, indices: Stack) -> tuple[Array, ...]:
    """Turn a stack of indices, each along its last axis, into a NumPy index for the stack `x`."""
    by_axis = np.moveaxis(indices, -1, 0)
    for axis, positions in enumerate(by_axis):
        _require_within(positions, x.shape[axis + 1])
    own_input = np.arange(len(x)).reshape(len(x), *[1] * (indices.ndim - 2))
    return (own_input, *by_axis)


def one_hot(axis: int, depth: int) -> Movement:
    """Spread indices along a new axis: the second input's value at each index, and the third's everywhere else."""

    def move(indices: Stack, on: Stack, off: Stack) -> list[Stack]:
        is_hot = np.moveaxis(indices[..., np.newaxis] == np.arange(depth), -1, axis + 1)
        on, off = (value.reshape(len(value), *[1] * indices.ndim) for value in (on, off))
        return [np.where(is_hot, on, off)]

    return Movement(move)


def _require_within(indices: Array, length: int) -> None:
    """Raise an error for an index outside an axis of this length. A runtime stops there, or reads stray memory."""
    for index in indices[(indices < 0) | (indices >= length)]:
        raise bad_value("an index that the model gathers at", index, f"from 0 to {length - 1}")


def top_k(k: int) -> Movement:
    """The k largest values of each row, largest first, and their indices. Of equal values the earlier comes first."""

    def move(x: Stack) -> list[Stack]:
        indices = np.argsort(-x if x.dtype.kind == "f" else ~x, kind="stable")[..., :k]
        return [np.take_along_axis(x, indices, -1), indices.astype(np.int32)]

    return Movement(move)


def chain(*parts: Movement) -> Movement:
    """Apply movements one after another, each to the outputs of the one before."""

    def move(*stacks: Stack) -> Sequence[Stack]:
        for part in parts:
            stacks = tuple(part.move(*stacks))
        return stacks

    return Movement(move)
