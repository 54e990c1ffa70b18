"""Padding, strides and output shapes of sliding windows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from . import checks
from .checks import Array
from .errors import bad_type, bad_value

Shape: TypeAlias = tuple[int, ...]
Pair: TypeAlias = tuple[int, int]
Borders: TypeAlias = tuple[Pair, Pair]  # (top, bottom), (left, right)
Lengths: TypeAlias = int | Sequence[int]  # a size, stride or dilation, as a caller gives it
Padding: TypeAlias = int | Sequence[int] | Literal["same", "valid"]

# Kernels index every image as NHWC, whatever its order in memory. These permutations get there.
TO_NHWC = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 2, 3, 1)}


def in_layout(nhwc: Shape, layout: str) -> Shape:
    """An NHWC shape or index, in the order of `layout`."""
    return nhwc if layout == "NHWC" else (nhwc[0], nhwc[3], nhwc[1], nhwc[2])


def from_layout(shape: Shape, layout: str) -> Shape:
    """A shape or index in the order of `layout`, as NHWC."""
    return shape if layout == "NHWC" else (shape[0], shape[2], shape[3], shape[1])


def as_nhwc(image: Array, layout: str) -> Array:
    """A view of an image in `layout` that is indexed as NHWC."""
    return image if layout == "NHWC" else image.transpose(TO_NHWC[layout])


class Axis(NamedTuple):
    """A window sliding along one axis: output i reads the inputs i * stride - before + tap * dilation."""

    length: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    outputs: int

    def span(self, outputs: int) -> int:
        """How many input positions lie under so many neighbouring outputs' windows, from the first to the last."""
        return (outputs - 1) * self.stride + (self.size - 1) * self.dilation + 1

    def cells(self, outputs: slice, exclude_padding: bool) -> int | Array:
        """How many positions an average counts in each of these outputs' windows; one number if all are alike."""
        low, high = (0, self.length) if exclude_padding else (-self.before, self.length + self.after)
        first, last = (i * self.stride - self.before for i in (outputs.start, outputs.stop - 1))
        if low <= first and last + self.size <= high:
            return self.size
        starts = np.arange(first, last + 1, self.stride)
        counts: Array = np.minimum(starts + self.size, high) - np.maximum(starts, low)
        return counts.astype(np.int32)


Window: TypeAlias = tuple[Axis, Axis]


def _integers(name: str, value: object, low: int, lengths: Shape, allowed: str) -> Shape:
    """An argument as a tuple of integers of at least `low`, with one of `lengths`. A single integer is doubled."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, tuple | list):
        if not isinstance(value, int | np.integer):
            raise bad_type(name, value, allowed)
        return (checks.integer(name, value, low),) * 2
    if len(value) not in lengths:
        raise bad_value(name, value, allowed)
    return tuple([checks.integer(name, item, low) for item in value])


def pair(name: str, value: object) -> Pair:
    """A size, stride or dilation as (height, width)."""
    height, width = value if type(value) is tuple and len(value) == 2 else (value, value)
    if not (type(height) is int is type(width) and 0 < height < 2**31 and 0 < width < 2**31):
        height, width = _integers(name, value, 1, (2,), "a positive integer or (height, width)")
    return height, width


def borders(name: str, value: object, *, end_only: bool = False) -> Borders:
    """Padding on all four sides. An int or a pair pads both ends of an axis, or with `end_only` just the far end."""
    if type(value) is int and value == 0:
        return (0, 0), (0, 0)
    given = _integers(name, value, 0, (2, 4), "an integer, (height, width) or (top, bottom, left, right)")
    if len(given) == 4:
        return (given[0], given[1]), (given[2], given[3])
    return ((0, given[0]), (0, given[1])) if end_only else ((given[0], given[0]), (given[1], given[1]))


def split_evenly(total: int) -> Pair:
    """Share the padding that "same" needs between the two ends of an axis. As in TensorFlow, the end gets more."""
    return max(total, 0) // 2, (max(total, 0) + 1) // 2


def sliding(
    image: Shape, size: Pair, stride: object, padding: object, dilation: object = 1, ceil_mode: bool = False
) -> Window:
    """The window of a pooling or convolution over an image of (height, width)."""
    pads: Borders | str
    if isinstance(padding, str):
        pads = checks.choice("padding", padding, ("same", "valid"))
    else:
        pads = borders("padding", padding)
    return _sliding(image, size, pair("stride", stride), pads, pair("dilation", dilation), ceil_mode)


@lru_cache(maxsize=256)
def _sliding(
    image: Shape, size: Pair, strides: Pair, padding: Borders | str, dilations: Pair, ceil_mode: bool
) -> Window:
    """`sliding`, for arguments that are already checked, so that its result can be cached."""
    axes = []
    pads = ((0, 0), (0, 0)) if isinstance(padding, str) else padding
    for name, length, taps, spacing, gap, (before, after) in zip(
        ("height", "width"), image, size, strides, dilations, pads, strict=True
    ):
        extent = (taps - 1) * gap + 1
        if padding == "same":
            before, after = split_evenly((length - 1) // spacing * spacing + extent - length)
        room = length + before + after - extent
        if length and room < 0:
            raise bad_value(f"the window's {name}", extent, f"at most the padded input's, {room + extent}")
        outputs = room // spacing + 1 if length else 0
        # ceil_mode adds a partial window, unless it would start beyond the input.
        if ceil_mode and length and room % spacing and outputs * spacing < length + before:
            outputs += 1
        axes.append(Axis(length, taps, spacing, gap, before, after, outputs))
    return axes[0], axes[1]


def transposed(image: Shape, size: Shape, stride: object, padding: object, output_padding: object) -> Window:
    """The window of a deconvolution, read the other way: *input* i feeds the outputs i * stride - before + tap."""
    strides, pads = pair("stride", stride), borders("padding", padding)
    extras = borders("output_padding", output_padding, end_only=True)
    axes = []
    for length, taps, spacing, pad, extra in zip(image, size, strides, pads, extras, strict=True):
        before, after = pad[0] - extra[0], pad[1] - extra[1]
        outputs = (length - 1) * spacing + taps - before - after
        if length and outputs < 1:
            raise bad_value("padding", padding, f"less than the {outputs + sum(pad)} positions that it is cut from")
        axes.append(Axis(length, taps, spacing, 1, before, after, outputs if length else 0))
    return axes[0], axes[1]


def upsampled(image: Shape, stride: object, padding: object) -> Window:
    """The window of an upsampling, which is that of a deconvolution with one tap, grown by the padding."""
    (top, bottom), (left, right) = borders("padding", padding)
    return transposed(image, (1, 1), stride, 0, (top, bottom, left, right))
