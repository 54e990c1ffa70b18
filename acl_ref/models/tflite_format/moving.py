"""How the TFLite operators that move data are read. Like the runtimes, they copy bytes and never rescale."""

import math
from collections.abc import Callable

import numpy as np

from ...checks import Dtype
from ...geometry import Shape
from ...targets.model_rules import Feature
from .. import movements
from ..graph import Movement, TensorInfo, Unsupported
from .node import Node, Reading, axis_of
from .records import TYPE_NAMES


def read_reshape(node: Node) -> Reading:
    """Read a RESHAPE. The new shape is its second input, or else an option, or else the stored output shape."""
    x = node.input()
    if node.has(1) and len(node.input(1).shape) == 1 and node.input(1).dtype == np.int32:
        is_constant = node.record(1).value is not None
        lengths = node.integers(1, "a shape") if is_constant else node.output_lengths(1, "a shape", node.output.shape)
    elif "NewShape" in node.options:
        lengths = node.list_option("NewShape")
        lengths = [] if lengths == [0] else lengths  # how early converters wrote a scalar's shape
    else:
        lengths = list(node.output.shape)
    shape = _stretched(lengths, x.size // (math.prod(n for n in lengths if n != -1) or 1))
    if min(shape, default=0) < 0 or math.prod(shape) != x.size:
        raise Unsupported(f"a new shape of {tuple(lengths[:9])} for an input of shape {x.shape}")
    return Reading(movements.reshape(shape), [x])


def _stretched(lengths: list[int], rest: int) -> Shape:
    """Return the lengths with `rest` in place of -1, if exactly one of them is -1."""
    return tuple(rest if n == -1 and lengths.count(-1) == 1 else n for n in lengths)


def read_squeeze(node: Node) -> Reading:
    """Read a SQUEEZE, which drops the listed axes of length 1, or all of them if it lists none."""
    x = node.input()
    axes = {axis_of(axis, len(x.shape)) for axis in node.list_option("SqueezeDims")}
    if any(x.shape[axis] != 1 for axis in axes):
        raise Unsupported(f"axes {sorted(axes)} of shape {x.shape}, which are not all of length 1")
    shape = tuple(n for axis, n in enumerate(x.shape) if (axis not in axes if axes else n != 1))
    return Reading(movements.reshape(shape), [x])


def read_expand_dims(node: Node) -> Reading:
    """Read an EXPAND_DIMS, which inserts an axis of length 1."""
    x = node.input()
    axis = node.axis(1, len(x.shape) + 1)
    return Reading(movements.reshape((*x.shape[:axis], 1, *x.shape[axis:])), [x])


def read_transpose(node: Node) -> Reading:
    """Read a TRANSPOSE, whose second input is the new order of the axes."""
    x = node.input()
    rank = len(x.shape)
    order = [axis_of(axis, rank) for axis in node.integers(1, "a permutation", rank)]
    if len(set(order)) != rank:
        raise Unsupported(f"a permutation of {order}")
    return Reading(movements.transpose(order), [x])


def padding_pairs(node: Node, position: int, axes: int) -> list[tuple[int, int]]:
    """Read a constant input that says how much to add or cut before and after each of so many axes."""
    amounts = node.integers(position, "padding", 2 * axes)
    if min(amounts, default=0) < 0:
        raise Unsupported("negative padding")
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def read_pad(node: Node) -> Reading:
    """Read a PAD or PADV2. Without a third input it pads with the output's zero point."""
    x, quant = node.input(), node.output.quant
    pairs = padding_pairs(node, 1, len(x.shape))
    fill = [node.input(2)] if node.has(2) else []
    if any((info.size, info.dtype, info.quant) != (1, x.dtype, quant) for info in fill):
        raise Unsupported("a padding value that is not one element of the output's type and quantization")
    if quant and quant.offset and not (x.quant or fill):  # LiteRT then pads with 0, and TFLite Micro does not
        raise Unsupported("a zero point on its output but no scale on its input")
    return Reading(movements.pad(x.shape, pairs, quant.offset if quant else 0), [x, *fill])


def read_split(node: Node) -> Reading:
    """Read a SPLIT, which cuts its second input into equal parts along the axis that its first input names."""
    x, count = node.input(1), _output_count(node, "NumSplits")
    axis = node.axis(0, len(x.shape))
    return _split_into(x, axis, (x.shape[axis] // count,) * count)


def read_split_v(node: Node) -> Reading:
    """Read a SPLIT_V, which cuts its input into parts of given lengths. A length of -1 takes what is left."""
    x, lengths = node.input(), node.integers(1, "a list of lengths", _output_count(node, "NumSplits"))
    axis = node.axis(2, len(x.shape))
    return _split_into(x, axis, _stretched(lengths, x.shape[axis] - sum(n for n in lengths if n != -1)))


def _split_into(x: TensorInfo, axis: int, lengths: Shape) -> Reading:
    """Check that the lengths add up to the axis, and make the reading that cuts `x` into them."""
    if min(lengths) < 0 or sum(lengths) != x.shape[axis]:
        raise Unsupported(f"parts of lengths {lengths[:9]} for an axis of length {x.shape[axis]}")
    return Reading(movements.split(axis, lengths), [x])


def _output_count(node: Node, field: str) -> int:
    """The number of outputs, after checking that the named option agrees with it."""
    if node.option(field) != len(node.outputs):
        raise Unsupported(f"{len(node.outputs)} outputs, where its options say {node.option(field)}")
    return len(node.outputs)


def read_unpack(node: Node) -> Reading:
    """Read an UNPACK, which gives each slice along an axis as an output of its own."""
    x, count = node.input(), _output_count(node, "Num")
    axis = axis_of(node.option("Axis"), len(x.shape))
    if x.shape[axis] != count:
        raise Unsupported(f"{count} outputs for an axis of length {x.shape[axis]}")
    return Reading(movements.unpack(axis, count), [x])


def read_pack(node: Node) -> Reading:
    """Read a PACK, which stacks its inputs along a new axis."""
    first, parts = node.input(), node.all_inputs()
    if node.option("ValuesCount") != len(parts):
        raise Unsupported(f"{len(parts)} inputs, where its options say {node.option('ValuesCount')}")
    if any((part.shape, part.dtype, part.quant) != (first.shape, first.dtype, first.quant) for part in parts):
        raise Unsupported("inputs that differ in shape, type or quantization")
    return Reading(movements.pack(axis_of(node.option("Axis"), len(first.shape) + 1)), parts)


def read_slice(node: Node) -> Reading:
    """Read a SLICE, which cuts out a box that is given by its start and its size."""
    x = node.input()
    return _box(x, node.integers(1, "a start", len(x.shape)), node.integers(2, "a size", len(x.shape)))


def _box(x: TensorInfo, starts: list[int], sizes: list[int]) -> Reading:
    """Make the reading that cuts a box out of `x`. A size of -1 reaches to the end of its axis."""
    ranges = []
    for start, size, length in zip(starts, sizes, x.shape, strict=True):
        stop = length if size == -1 else start + size
        if not 0 <= start <= stop <= length:
            raise Unsupported(f"a start of {starts} and a size of {sizes} for an input of shape {x.shape}")
        ranges.append(slice(start, stop))
    return Reading(movements.select(ranges), [x])


def read_strided_slice(node: Node) -> Reading:
    """Read a STRIDED_SLICE, which is Python's x[a:b:c, 3, None, ...].

    Entry i of its three operands, together with bit i of each mask, describes item i between the brackets.
    """
    x, count = node.input(), node.input(1).size
    operands = [node.integers(i, what, count) for i, what in enumerate(("a start", "an end", "a stride"), 1)]
    if node.option("Offset"):
        return _offset_slice(node, *operands)

    def flagged(mask: str) -> set[int]:
        return {entry for entry in range(min(count, 32)) if node.option(mask) >> entry & 1}

    ellipses = flagged("EllipsisMask")
    new_axes = flagged("NewAxisMask") - ellipses
    unnamed_axes = len(x.shape) - (count - len(new_axes) - len(ellipses))
    if len(ellipses) > 1 or unnamed_axes < len(ellipses):  # LiteRT misreads an ellipsis that stands for no axis
        raise Unsupported(f"{count} entries, {len(ellipses)} of them ellipses, for an input of shape {x.shape}")
    if (node.option("EllipsisMask") | node.option("NewAxisMask") | node.option("ShrinkAxisMask")) >> count:
        raise Unsupported(f"a mask with a bit past its {count} entries")

    indices: list[movements.Index] = []
    for entry, (begin, end, stride) in enumerate(zip(*operands, strict=True)):
        start = None if entry in flagged("BeginMask") else begin
        stop = None if entry in flagged("EndMask") else end
        if entry in ellipses:
            indices += [slice(None)] * unnamed_axes
        elif entry in new_axes:
            indices.append(None)
        elif stride == 0:
            raise Unsupported("a stride of 0")
        elif entry in flagged("ShrinkAxisMask"):
            length = x.shape[len(indices) - indices.count(None)]
            if stride < 0 or not -length <= (start or 0) < length:
                raise Unsupported(f"an index of {begin}, with stride {stride}, into an axis of length {length}")
            indices.append(start or 0)
        else:
            indices.append(slice(start, stop, stride))
    is_regular = count == len(x.shape) and not ellipses and not new_axes
    return Reading(movements.select(indices), [x], [] if is_regular else [Feature.IRREGULAR_SLICE])


def _offset_slice(node: Node, starts: list[int], sizes: list[int], strides: list[int]) -> Reading:
    """Read a STRIDED_SLICE with the offset option, which makes its ends sizes.

    Only what a SLICE could say is supported, because for anything else LiteRT gives the output a wrong shape.
    """
    has_mask = any(node.option(name) for name in node.options if name.endswith("Mask"))
    if has_mask or strides != [1] * len(node.input().shape) or min(sizes, default=0) < 0:
        raise Unsupported("the offset option together with a mask, a stride, a negative size or an axis left out")
    return _box(node.input(), starts, sizes)._replace(features=[Feature.IRREGULAR_SLICE])


def _index_type(node: Node, field: str) -> Dtype:
    """The integer type that the named option asks for."""
    name = TYPE_NAMES.get(node.option(field))
    if name not in ("INT32", "INT64"):
        raise Unsupported(f"an output type of {name}")
    return np.dtype(np.int32 if name == "INT32" else np.int64)


def read_rank(node: Node) -> Reading:
    """Read a RANK, which gives its input's number of axes."""
    work = Movement(lambda x: [np.full(len(x), x.ndim - 1, np.int32)], reads_values=False)
    return Reading(work, [node.input()])


def read_broadcast_args(node: Node) -> Reading:
    """Read a BROADCAST_ARGS, which gives the shape that two constant shapes broadcast to."""
    first, second = node.integers(0, "a shape"), node.integers(1, "a shape")
    try:
        shape = np.array(np.broadcast_shapes(tuple(first), tuple(second)), node.input().dtype)
    except ValueError:
        raise Unsupported(f"shapes {first[:9]} and {second[:9]}, which do not broadcast") from None
    return Reading(Movement(lambda x: [np.tile(shape, (len(x), 1))]), [node.input()])


def read_shape(node: Node) -> Reading:
    """Read a SHAPE, which gives its input's shape as a vector."""
    return Reading(movements.shape_of(_index_type(node, "OutType")), [node.input()])


def read_arg_extreme(movement: Callable[[int, Dtype], Movement], node: Node) -> Reading:
    """Read an ARG_MAX or ARG_MIN, given the movement that does its work."""
    x = node.input()
    axis = node.axis(1, len(x.shape))
    if not x.shape[axis]:
        raise Unsupported("an empty axis")
    return Reading(movement(axis, _index_type(node, "OutputType")), [x])


def read_cast(node: Node) -> Reading:
    """Read a CAST. The runtimes go by the tensors' types, and not by the two in the options."""
    return Reading(movements.cast(node.output.dtype), [node.input()])


def read_depth_to_space(node: Node) -> Reading:
    """Read a DEPTH_TO_SPACE, which spreads each pixel's channels over a square block of pixels."""
    x, block = node.input(rank=4), node.option("BlockSize")
    _require_whole_blocks(x, block, x.shape[3:], block**2)
    return Reading(movements.depth_to_space(x.shape, block), [x])


def read_space_to_depth(node: Node) -> Reading:
    """Read a SPACE_TO_DEPTH, which gathers each square block of pixels into one pixel's channels."""
    x, block = node.input(rank=4), node.option("BlockSize")
    _require_whole_blocks(x, block, x.shape[1:3], block)
    return Reading(movements.space_to_depth(x.shape, block), [x])


def _require_whole_blocks(x: TensorInfo, block: int, lengths: Shape, divisor: int) -> None:
    """Raise Unsupported unless the block size is positive, and `divisor` divides each of the lengths."""
    if block < 1 or any(length % divisor for length in lengths):
        raise Unsupported(f"a block size of {block} for an input of shape {x.shape}")
