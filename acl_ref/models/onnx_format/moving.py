"""The rules for nodes that round nothing: they move, select or compare data, or work on shapes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from ...checks import FLOAT32, INT64, Array, Dtype
from ...geometry import Shape
from .. import movements
from ..graph import Movement, Stack, TensorInfo, Unsupported, require_modest
from .elementwise import REDUCE_ATTRIBUTES, reduced_axes
from .file import dtype_of, values_of
from .rule import Reading, Rule, Site, axes_in, axis_in, like_input

_BOOL = np.dtype(bool)


def _reshaped(x: TensorInfo, shape: Shape) -> Reading:
    """A reading that gives x another shape, after checking that the shape holds it."""
    require_modest(shape)
    if math.prod(shape) != x.size:
        raise Unsupported(f"a new shape, {shape}, that does not hold an input of shape {x.shape}")
    return like_input(movements.reshape(shape), x)


def identity(site: Site) -> Reading:
    """Read an Identity."""
    return _reshaped(site.input(), site.input().shape)


def dropout(site: Site) -> Reading:
    """Read a Dropout, which at inference passes its input on."""
    if site.number(2, False):
        raise Unsupported("training_mode")
    return identity(site)


def reshape(site: Site) -> Reading:
    """Read a Reshape. A length of 0 is the input's own, and one of -1 is what remains."""
    x, lengths = site.input(), site.integers(1)
    if not site.node.integer("allowzero", 0):
        lengths = [
            x.shape[axis] if length == 0 and axis < len(x.shape) else length for axis, length in enumerate(lengths)
        ]
    if lengths.count(-1) == 1:
        lengths[lengths.index(-1)] = x.size // max(-math.prod(lengths), 1)
    return _reshaped(x, tuple(lengths))


def flatten(site: Site) -> Reading:
    """Read a Flatten, which makes a matrix by joining the axes before `axis`, and those from it on."""
    x, axis = site.input(), site.node.integer("axis", 1)
    axis = axis if axis == len(x.shape) else axis_in(axis, len(x.shape))
    return _reshaped(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def squeeze(site: Site) -> Reading:
    """Read a Squeeze, which drops the named axes of length 1, or all of them."""
    x = site.input()
    axes = axes_in(site.integers(1, "axes"), len(x.shape)) or [i for i, length in enumerate(x.shape) if length == 1]
    return _reshaped(x, tuple(length for axis, length in enumerate(x.shape) if axis not in axes))


def unsqueeze(site: Site) -> Reading:
    """Read an Unsqueeze, which inserts axes of length 1."""
    x, given = site.input(), site.integers(1, "axes")
    rank, lengths = len(x.shape) + len(given), iter(x.shape)
    axes = set(axes_in(given, rank))
    return _reshaped(x, tuple(1 if axis in axes else next(lengths) for axis in range(rank)))


def transpose(site: Site) -> Reading:
    """Read a Transpose, which by default reverses the axes."""
    x = site.input()
    axes = list(range(len(x.shape)))
    order = site.node.integers("perm") or axes[::-1]
    if sorted(order) != axes:
        raise Unsupported(f"perm {order[:9]} for a tensor with {len(axes)} axes")
    return like_input(movements.transpose(order), x)


def slice_(site: Site) -> Reading:
    """Read a Slice, whose bounds are constant inputs or, in older opsets, attributes."""
    x, starts, ends = site.input(), site.integers(1, "starts"), site.integers(2, "ends")
    axes = axes_in(site.integers(3, "axes") or range(len(starts)), len(x.shape))
    strides = site.integers(4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(strides) or 0 in strides:
        raise Unsupported("starts, ends, axes and steps that do not go together")
    indices = [slice(None)] * len(x.shape)
    for axis, start, end, stride in zip(axes, starts, ends, strides, strict=True):
        indices[axis] = slice(max(start, -x.shape[axis]), end, stride)  # ONNX never starts before the first element
    return like_input(movements.select(indices), x)


def split(site: Site) -> Reading:
    """Read a Split. Without stated lengths the parts are equal, but for a shorter last one."""
    x, parts = site.input(), len(site.node.outputs)
    axis = axis_in(site.node.integer("axis", 0), len(x.shape))
    longest = -(-x.shape[axis] // parts)
    lengths = site.integers(1, "split") or [longest] * (parts - 1) + [x.shape[axis] - longest * (parts - 1)]
    if sum(lengths) != x.shape[axis] or min(lengths) < 0:
        raise Unsupported(f"parts of lengths {lengths[:9]}, along an axis of {x.shape[axis]}")
    return like_input(movements.split(axis, lengths), x)


def gather(site: Site) -> Reading:
    """Read a Gather. A negative index counts from the end."""
    x, indices = site.input(), site.input(1)
    axis = axis_in(site.node.integer("axis", 0), len(x.shape))
    length = x.shape[axis]
    if indices.dtype.kind != "i":
        raise Unsupported(f"indices of type {indices.dtype}")
    if site.is_constant(1):
        taken = site.constant(1)
        if ((taken < -length) | (taken >= length)).any():
            raise Unsupported(f"an index outside an axis of length {length}")
        return like_input(Movement(lambda stack: [stack.take(taken, axis + 1)]), x)
    take = movements.gather(axis).move
    return like_input(Movement(lambda stack, at: take(stack, np.where(at < 0, at + length, at))), x, indices)


def pad(site: Site) -> Reading:
    """Read a Pad. Negative padding cuts."""
    x, pads = site.input(), site.integers(1, "pads")
    axes = axes_in(site.integers(3) or range(len(x.shape)), len(x.shape))
    if len(pads) != 2 * len(axes):
        raise Unsupported(f"{len(pads)} pads for {len(axes)} axes")
    by_axis = dict(zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True))
    amounts = [by_axis.get(axis, (0, 0)) for axis in range(len(x.shape))]
    require_modest(tuple(length + sum(ends) for length, ends in zip(x.shape, amounts, strict=True)))
    kept = (..., *(slice(max(-before, 0), min(after, 0) or None) for before, after in amounts))
    added = [(0, 0), *((max(before, 0), max(after, 0)) for before, after in amounts)]
    mode = site.node.choice("mode", ("constant", "reflect", "edge", "wrap"))
    fill = {"constant_values": site.number(2, float(site.node.real("value", 0)))} if mode == "constant" else {}
    return like_input(Movement(lambda stack: [np.pad(stack[kept], added, mode, **fill)]), x)  # type: ignore[call-overload]


def _regrouped(x: TensorInfo, parts: Shape, order: Shape, shape: Shape) -> Reading:
    """Cut the input's axes into `parts`, put those into another order, and join them into `shape`."""
    stack_order = (0, *(axis + 1 for axis in order))
    if math.prod(parts) != x.size or not x.size:
        raise Unsupported(f"a blocksize that does not divide an input of shape {x.shape}")
    return like_input(Movement(lambda s: [s.reshape(len(s), *parts).transpose(stack_order).reshape(len(s), *shape)]), x)


def _image_and_block(site: Site) -> tuple[TensorInfo, int]:
    """The checked input and block size of a SpaceToDepth or a DepthToSpace."""
    x, block = site.input(), site.node.integer("blocksize")
    if len(x.shape) != 4 or block < 1:
        raise Unsupported(f"a blocksize of {block}, on an input of shape {x.shape}")
    return x, block


def space_to_depth(site: Site) -> Reading:
    """Read a SpaceToDepth, which moves each block of pixels into the channels."""
    x, block = _image_and_block(site)
    batch, channels, rows, columns = *x.shape[:2], x.shape[2] // block, x.shape[3] // block
    parts = (batch, channels, rows, block, columns, block)
    return _regrouped(x, parts, (0, 3, 5, 1, 2, 4), (batch, channels * block**2, rows, columns))


def depth_to_space(site: Site) -> Reading:
    """Read a DepthToSpace, which moves channels into blocks of pixels, in either of its two orders."""
    x, block = _image_and_block(site)
    batch, channels, height, width = x.shape[0], x.shape[1] // block**2, *x.shape[2:]
    shape = (batch, channels, height * block, width * block)
    if site.node.choice("mode", ("DCR", "CRD")) == "DCR":
        return _regrouped(x, (batch, block, block, channels, height, width), (0, 3, 4, 1, 5, 2), shape)
    return _regrouped(x, (batch, channels, block, block, height, width), (0, 1, 4, 2, 5, 3), shape)


def expand(site: Site) -> Reading:
    """Read an Expand, which broadcasts its input against a constant shape."""
    x, lengths = site.input(), tuple(site.integers(1))
    require_modest(lengths)
    shape = np.broadcast_shapes(x.shape, lengths)
    require_modest(shape)
    return like_input(movements.broadcast(shape), x)


def tile(site: Site) -> Reading:
    """Read a Tile."""
    x, repeats = site.input(), site.integers(1)
    if len(repeats) != len(x.shape):
        raise Unsupported(f"{len(repeats)} repeats for an input of shape {x.shape}")
    require_modest(tuple(length * count for length, count in zip(x.shape, repeats, strict=True)))
    return like_input(movements.tile(repeats), x)


def _giving(value: Array, x: TensorInfo) -> Reading:
    """The reading of a node whose output is always `value`. It lists `x` as its input, but does not read it."""
    work = Movement(lambda stack: [np.broadcast_to(value, (len(stack), *value.shape))], reads_values=False)
    return Reading(work, [x], value.dtype)


def shape(site: Site) -> Reading:
    """Read a Shape, whose output is known as soon as its input's shape is."""
    x = site.input()
    return _giving(np.array(x.shape[site.node.integer("start", 0) : site.node.integer("end", len(x.shape))], INT64), x)


def size(site: Site) -> Reading:
    """Read a Size, which counts its input's elements."""
    return _giving(np.array(site.input().size, INT64), site.input())


def constant_of_shape(site: Site) -> Reading:
    """Read a ConstantOfShape, which fills a constant shape with one value."""
    lengths, attribute = tuple(site.integers(0)), site.node.attributes.get("value")
    require_modest(lengths)
    value = np.zeros((), FLOAT32) if attribute is None else values_of(attribute.t).reshape(())
    return _giving(np.broadcast_to(value, lengths), site.input())


def range_(site: Site) -> Reading:
    """Read a Range of constant start, end and stride."""
    first = site.inputs()[0]
    start, end, stride = (site.constant(position).item() for position in range(3))
    if not stride or not math.isfinite((end - start) / stride):
        raise Unsupported(f"a range from {start} to {end} by {stride}")
    count = max(math.ceil((end - start) / stride), 0)
    require_modest((count,))

    def move(stack: Stack) -> list[Stack]:
        increments = np.full((len(stack), count), stride, first.dtype)
        increments[:, :1] = start
        return [increments.cumsum(1, first.dtype)]  # the runtime, too, adds floats one by one

    return Reading(Movement(move), [first], first.dtype)


def cast(site: Site) -> Reading:
    """Read a Cast."""
    dtype = dtype_of(site.node.integer("to"))
    work = movements.elementwise(lambda x: x != 0) if dtype == _BOOL else movements.cast(dtype)
    return Reading(replace(work, under=None), [site.input()], dtype)


def clip(site: Site) -> Reading:
    """Read a Clip, whose ends are constant inputs or, in older opsets, attributes."""
    x = site.input()
    low, high = (
        site.number(position, float(site.node.real(name, end)))
        for position, name, end in ((1, "min", -math.inf), (2, "max", math.inf))
    )
    if x.dtype.kind != "f":
        low, high = max(low, np.iinfo(x.dtype).min), min(high, np.iinfo(x.dtype).max)
    ends = np.array([low, high]).astype(x.dtype) if x.dtype.kind == "f" else np.array([int(low), int(high)], x.dtype)
    return like_input(movements.elementwise(lambda stack: stack.clip(*ends)), x)


def where(site: Site) -> Reading:
    """Read a Where."""
    return Reading(movements.elementwise(np.where), [site.input(i) for i in range(3)], site.input(1).dtype)


def arg_extreme(find: Callable[..., Array], site: Site) -> Reading:
    """Read an ArgMax or an ArgMin. `find` is NumPy's function for it."""
    x, keepdims = site.input(), bool(site.node.integer("keepdims", 1))
    axis = axis_in(site.node.integer("axis", 0), len(x.shape))
    takes_last = site.node.integer("select_last_index", 0)

    def move(stack: Stack) -> list[Stack]:
        found = find(np.flip(stack, axis + 1) if takes_last else stack, axis + 1, keepdims=keepdims).astype(INT64)
        return [x.shape[axis] - 1 - found if takes_last else found]

    return Reading(Movement(move), [x], INT64)


def reduce_extreme(find: Callable[..., Array], site: Site) -> Reading:
    """Read a ReduceMax or a ReduceMin. `find` is NumPy's function for it."""
    return like_input(movements.reduce(find, reduced_axes(site), bool(site.node.integer("keepdims", 1))), site.input())


def global_max_pool(site: Site) -> Reading:
    """Read a GlobalMaxPool."""
    return like_input(movements.reduce(np.max, range(2, len(site.input().shape)), True), site.input())


def _exact(function: np.ufunc, dtype: Dtype | None = None, takes_many: bool = False) -> Rule:
    """The rule of a NumPy function that rounds nothing. Its result has the inputs' type, unless `dtype` is given."""

    def read(site: Site) -> Reading:
        inputs = site.inputs()
        site.input(0 if takes_many else function.nin - 1)
        work = movements.elementwise((lambda *stacks: reduce(function, stacks)) if takes_many else function)
        return Reading(work, inputs, dtype or inputs[0].dtype)

    return Rule(read, None if takes_many else function.nin)


RULES = {
    "Abs": _exact(np.abs),
    "And": _exact(np.logical_and),
    "ArgMax": Rule(partial(arg_extreme, np.argmax), 1, "axis keepdims select_last_index"),
    "ArgMin": Rule(partial(arg_extreme, np.argmin), 1, "axis keepdims select_last_index"),
    "Cast": Rule(cast, 1, "to saturate"),
    "Ceil": _exact(np.ceil),
    "Clip": Rule(clip, 3, "min max"),
    "ConstantOfShape": Rule(constant_of_shape, 1, "value"),
    "DepthToSpace": Rule(depth_to_space, 1, "blocksize mode"),
    "Dropout": Rule(dropout, 3, "ratio seed"),
    "Equal": _exact(np.equal, _BOOL),
    "Expand": Rule(expand, 2),
    "Flatten": Rule(flatten, 1, "axis"),
    "Floor": _exact(np.floor),
    "Gather": Rule(gather, 2, "axis"),
    "GlobalMaxPool": Rule(global_max_pool),
    "Greater": _exact(np.greater, _BOOL),
    "GreaterOrEqual": _exact(np.greater_equal, _BOOL),
    "Identity": Rule(identity),
    "Less": _exact(np.less, _BOOL),
    "LessOrEqual": _exact(np.less_equal, _BOOL),
    "Max": _exact(np.maximum, takes_many=True),
    "Min": _exact(np.minimum, takes_many=True),
    "Neg": _exact(np.negative),
    "Not": _exact(np.logical_not),
    "Or": _exact(np.logical_or),
    "Pad": Rule(pad, 4, "mode pads value"),
    "Range": Rule(range_, 3),
    "ReduceMax": Rule(partial(reduce_extreme, np.max), 2, REDUCE_ATTRIBUTES),
    "ReduceMin": Rule(partial(reduce_extreme, np.min), 2, REDUCE_ATTRIBUTES),
    "Reshape": Rule(reshape, 2, "allowzero"),
    "Round": _exact(np.rint),
    "Shape": Rule(shape, 1, "start end"),
    "Sign": _exact(np.sign),
    "Size": Rule(size),
    "Slice": Rule(slice_, 5, "starts ends axes"),
    "SpaceToDepth": Rule(space_to_depth, 1, "blocksize"),
    "Split": Rule(split, 2, "axis split num_outputs"),
    "Squeeze": Rule(squeeze, 2, "axes"),
    "Tile": Rule(tile, 2),
    "Transpose": Rule(transpose, 1, "perm"),
    "Unsqueeze": Rule(unsqueeze, 2, "axes"),
    "Where": Rule(where, 3),
}
