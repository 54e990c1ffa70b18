"""How the TFLite operators are read that pick, repeat or generate elements. They copy bytes, and never rescale."""

import math

import numpy as np

from ...targets.model_rules import Feature
from .. import movements
from ..graph import Movement, Stack, TensorInfo, Unsupported, require_modest
from .moving import padding_pairs
from .node import Node, Reading, axis_of, is_plain_integer
from .stored_values import operands_of_one_type

_REFLECT, _SYMMETRIC = 0, 1  # MIRROR_PAD's modes, as the schema numbers them


def _indices(node: Node) -> TensorInfo:
    """The second input, after checking that it holds integers."""
    indices = node.input(1)
    if indices.dtype not in (np.int16, np.int32, np.int64):
        raise Unsupported(f"indices of type {indices.dtype}")
    return indices


def read_gather(node: Node) -> Reading:
    """Read a GATHER. A negative `batch_dims` counts from the last axis of the indices."""
    x, indices = node.input(), _indices(node)
    axis, batch_dims = axis_of(node.option("Axis"), len(x.shape)), node.option("BatchDims")
    batch_dims += len(indices.shape) if batch_dims < 0 else 0
    if not 0 <= batch_dims <= min(axis, len(indices.shape)) or x.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise Unsupported(f"batch_dims {batch_dims} and axis {axis} for shapes {x.shape} and {indices.shape}")
    return Reading(movements.gather(axis, batch_dims), [x, indices])


def read_gather_nd(node: Node) -> Reading:
    """Read a GATHER_ND, whose indices each pick a slice by its place along the leading axes."""
    x, indices = node.input(), _indices(node)
    if not (indices.shape and 1 <= indices.shape[-1] <= len(x.shape)):
        raise Unsupported(f"indices of shape {indices.shape} into a tensor of shape {x.shape}")
    return Reading(movements.gather_nd(), [x, indices])


def read_scatter_nd(node: Node) -> Reading:
    """Read a SCATTER_ND, which adds slices into a tensor of zeros. Its inputs are indices, slices and a shape."""
    indices, slices, shape = node.input(0), node.input(1), tuple(node.integers(2, "a shape"))
    require_modest(shape)
    if indices.dtype != np.int32 or slices.quant:
        raise Unsupported("indices that are not int32, or quantized slices")
    depth = indices.shape[-1] if indices.shape else 0
    if not 1 <= depth <= len(shape) or slices.shape != indices.shape[:-1] + shape[depth:]:
        raise Unsupported(f"indices of shape {indices.shape} and slices of shape {slices.shape} for a shape of {shape}")
    return Reading(movements.scatter_nd(shape), [indices, slices])


def read_one_hot(node: Node) -> Reading:
    """Read a ONE_HOT. Its inputs are the indices, the length of the new axis, and the values for on and off."""
    indices, (depth,), on, off = node.input(0), node.integers(1, "a depth", 1), node.input(2), node.input(3)
    require_modest((*indices.shape, depth))
    if not is_plain_integer(indices) or (on.size, off.size, on.dtype) != (1, 1, off.dtype):
        raise Unsupported("indices that are not integers, or values that are not two scalars of one type")
    return Reading(movements.one_hot(axis_of(node.option("Axis"), len(indices.shape) + 1), depth), [indices, on, off])


def read_tile(node: Node) -> Reading:
    """Read a TILE, which repeats its input along each axis."""
    x = node.input()
    repeats = node.integers(1, "a list of repeats", len(x.shape))
    require_modest(tuple(length * times for length, times in zip(x.shape, repeats, strict=True)))
    return Reading(movements.tile(repeats), [x])


def read_mirror_pad(node: Node) -> Reading:
    """Read a MIRROR_PAD, whose padding cannot be longer than what there is to mirror."""
    x, mode = node.input(), node.option("Mode")
    pairs = padding_pairs(node, 1, len(x.shape))
    if mode not in (_REFLECT, _SYMMETRIC):
        raise Unsupported(f"mode number {mode}")
    if any(max(pair) > length - (mode == _REFLECT) for pair, length in zip(pairs, x.shape, strict=True)):
        raise Unsupported(f"padding of {pairs}, which is more than an input of shape {x.shape} can mirror")
    return Reading(movements.mirror_pad(pairs, repeats_edge=mode == _SYMMETRIC), [x])


def read_reverse(node: Node) -> Reading:
    """Read a REVERSE_V2, which reverses the order of the elements along some axes."""
    x = node.input()
    axes = node.axes(1, len(x.shape))
    return Reading(
        movements.select([slice(None, None, -1 if axis in axes else 1) for axis in range(len(x.shape))]), [x]
    )


def read_broadcast(value_at: int, shape_at: int, node: Node) -> Reading:
    """Read a BROADCAST_TO or a FILL, given the positions of its two inputs."""
    shape = tuple(node.integers(shape_at, "a shape"))
    require_modest(shape)
    return Reading(movements.broadcast(shape), [node.input(value_at)])


def read_range(node: Node) -> Reading:
    """Read a RANGE of constant integers or floats. Like LiteRT, it adds `delta` to each value to get the next."""
    operands = operands_of_one_type(node, 3, "if")
    if any(info.size != 1 or info.quant for info in operands):
        raise Unsupported("a start, a limit and a delta that are not plain scalars")
    start, limit, delta = (node.constant(position, "a range").ravel()[0] for position in range(3))
    if not np.isfinite(span := (limit - start) / delta) or span < 0:
        raise Unsupported(f"a range from {start} to {limit} by {delta}")
    length = math.ceil(span)
    require_modest((length,))

    def move(first: Stack) -> list[Stack]:
        terms = np.full((len(first), length), delta)
        terms[:, :1] = first.reshape(len(first), 1)
        return [np.cumsum(terms, axis=1, dtype=first.dtype)]

    return Reading(Movement(move), operands[:1])


def read_top_k(node: Node) -> Reading:
    """Read a TOPK_V2, which gives the k largest values of each row and their indices."""
    x, (k,) = node.input(), node.integers(1, "a count", 1)
    if not (x.shape and 0 <= k <= x.shape[-1]) or x.dtype == bool:
        raise Unsupported(f"the {k} largest of {x.dtype} input of shape {x.shape}")
    return Reading(movements.top_k(k), [x])


def read_densify(node: Node) -> Reading:
    """Read a DENSIFY. Its sparse input was already made dense when it was read from the file."""
    return Reading(movements.reshape(node.input().shape), [node.input()])


def _blocks(node: Node) -> tuple[list[int], list[tuple[int, int]]]:
    """The block size, and the padding or cropping, for each spatial axis of a layer that moves blocks to the batch."""
    spatial_axes = len(node.input().shape) - 2
    if spatial_axes not in (1, 2):
        raise Unsupported(f"an input of shape {node.input().shape}, where it takes 3 or 4 axes")
    block = node.integers(1, "a block shape", spatial_axes)
    if min(block) < 1:
        raise Unsupported(f"a block shape of {block}")
    return block, padding_pairs(node, 2, spatial_axes)


def read_space_to_batch(node: Node) -> Reading:
    """Read a SPACE_TO_BATCH_ND, which pads an image and makes a batch of it for each position within a block."""
    x, quant, (block, pairs) = node.input(), node.output.quant, _blocks(node)
    batch, *lengths, channels = x.shape
    padded = [before + length + after for length, (before, after) in zip(lengths, pairs, strict=True)]
    if any(length % size for length, size in zip(padded, block, strict=True)):
        raise Unsupported(f"a block shape of {block} for padded lengths of {padded}")
    counts = [length // size for length, size in zip(padded, block, strict=True)]
    last = 2 * len(block) + 1
    work = movements.chain(
        movements.pad(x.shape, [(0, 0), *pairs, (0, 0)], quant.offset if quant else 0),
        movements.reshape((batch, *[n for pair in zip(counts, block, strict=True) for n in pair], channels)),
        movements.transpose([*range(2, last, 2), 0, *range(1, last, 2), last]),
        movements.reshape((batch * math.prod(block), *counts, channels)),
    )
    return Reading(work, [x], [Feature.PADDED_BLOCKS] if quant and quant.offset and padded != lengths else [])


def read_batch_to_space(node: Node) -> Reading:
    """Read a BATCH_TO_SPACE_ND, which undoes a SPACE_TO_BATCH_ND."""
    x, (block, crops) = node.input(), _blocks(node)
    batches, *counts, channels = x.shape
    lengths = [count * size for count, size in zip(counts, block, strict=True)]
    if batches % math.prod(block) or any(sum(crop) > length for crop, length in zip(crops, lengths, strict=True)):
        raise Unsupported(f"a block shape of {block} and crops of {crops} for an input of shape {x.shape}")
    batch, rank = batches // math.prod(block), len(block)
    kept = [slice(before, length - after) for (before, after), length in zip(crops, lengths, strict=True)]
    work = movements.chain(
        movements.reshape((*block, batch, *counts, channels)),
        movements.transpose([rank, *[axis for i in range(rank) for axis in (rank + 1 + i, i)], 2 * rank + 1]),
        movements.reshape((batch, *lengths, channels)),
        movements.select([slice(None), *kept]),
    )
    return Reading(work, [x])
