"""The layers that move data, on stacks: axis k of a tensor is axis k + 1 here."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Shape
from .graph import Movement, Stack

Index = int | slice | None


def reshape(shape: Shape) -> Movement:
    return Movement(lambda x: [x.reshape(len(x), *shape)])


def transpose(order: Sequence[int]) -> Movement:
    stack_order = (0, *(axis + 1 for axis in order))
    return Movement(lambda x: [x.transpose(stack_order)])


def select(indices: Sequence[Index]) -> Movement:
    """x[indices], as NumPy reads them."""
    key = (slice(None), *indices)
    return Movement(lambda x: [x[key]])


def pad(shape: Shape, amounts: Sequence[tuple[int, int]], default: int) -> Movement:
    """`amounts` holds (before, after) for each axis. A second input, of one element, replaces `default`."""
    padded_shape = [before + length + after for length, (before, after) in zip(shape, amounts, strict=True)]
    inside = (slice(None), *(slice(before, before + n) for n, (before, _) in zip(shape, amounts, strict=True)))

    def move(x: Stack, fill: Stack | None = None) -> list[Stack]:
        padded = np.empty((len(x), *padded_shape), x.dtype)
        padded[...] = default if fill is None else fill.reshape(len(x), *[1] * len(shape))
        padded[inside] = x
        return [padded]

    return Movement(move)


def split(axis: int, lengths: Sequence[int]) -> Movement:
    return _parts(axis, [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))])


def unpack(axis: int, count: int) -> Movement:
    return _parts(axis, range(count))


def _parts(axis: int, indices: Sequence[int | slice]) -> Movement:
    keys = [(*[slice(None)] * (axis + 1), index) for index in indices]
    return Movement(lambda x: [x[key] for key in keys])


def pack(axis: int) -> Movement:
    return Movement(lambda *parts: [np.stack(parts, axis + 1)])


def join(axis: int) -> Movement:
    return Movement(lambda *parts: [np.concatenate(parts, axis + 1)])


def shape_of(dtype: Dtype) -> Movement:
    return Movement(lambda x: [np.tile(np.array(x.shape[1:], dtype), (len(x), 1))], reads_values=False)


def cast(dtype: Dtype, nan_to_zero: bool = False) -> Movement:
    """Of the stored values. Integers wrap. A float loses its fraction and saturates; NaN gives 0 or the maximum."""

    @np.errstate(all="ignore")
    def move(x: Stack) -> list[Stack]:
        if x.dtype.kind != "f" or dtype.kind == "f":
            return [x.astype(dtype)]
        limits, wide = np.iinfo(dtype), x.astype(np.float64)
        if nan_to_zero:
            wide[np.isnan(wide)] = 0
        return [np.where(wide < limits.max, np.maximum(wide, limits.min).astype(dtype), limits.max)]

    return Movement(move, under=None if dtype.kind == "f" else lambda rules: cast(dtype, rules.casts_nan_to_zero))


def arg_max(axis: int, dtype: Dtype, leading_nan_is_largest: bool = False) -> Movement:
    """The index of the first largest value. NaN is passed over, unless it comes first and the flag is set."""

    def move(x: Stack) -> list[Stack]:
        if x.dtype.kind == "f":
            stays_first = np.isnan(x.take([0], axis + 1)) & leading_nan_is_largest
            x = stays_first | (x == np.fmax.reduce(x, axis + 1, keepdims=True))
        return [x.argmax(axis + 1).astype(dtype, copy=False)]

    return Movement(move, under=lambda rules: arg_max(axis, dtype, rules.leading_nan_is_largest))


def depth_to_space(shape: Shape, block: int) -> Movement:
    batch, height, width, channels = shape
    depth = channels // block**2
    return _regroup((batch, height, width, block, block, depth), (batch, height * block, width * block, depth))


def space_to_depth(shape: Shape, block: int) -> Movement:
    batch, height, width, channels = shape
    rows, columns = height // block, width // block
    return _regroup((batch, rows, block, columns, block, channels), (batch, rows, columns, block**2 * channels))


def _regroup(blocks: Shape, shape: Shape) -> Movement:
    """Both directions exchange the same two axes: the column, and the row within a block."""
    return Movement(lambda x: [x.reshape(len(x), *blocks).swapaxes(3, 4).reshape(len(x), *shape)])


def elementwise(function: Callable[[Array, Array], Array]) -> Movement:
    """`function` of two integer tensors that broadcast, such as parts of a shape."""

    def move(a: Stack, b: Stack) -> list[Stack]:
        rank = max(a.ndim, b.ndim)
        a, b = (x.reshape(len(x), *[1] * (rank - x.ndim), *x.shape[1:]) for x in (a, b))
        return [function(a, b)]

    return Movement(move)
