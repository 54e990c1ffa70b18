"""The rule for Resize, and for the Upsample that older opsets have. Positions are float32, as in ONNX Runtime."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import product
from operator import iadd
from typing import NamedTuple

import numpy as np

from ...checks import FLOAT32, Array
from ...operators.resize2d import MAX_SIDE
from ..graph import Arithmetic, Movement, Stack, Unsupported, require_modest
from ..movements import bounded
from .rule import Reading, Rule, Site, axes_in, like_input

_WITH_COORDINATE_MODES = 11  # the opset that also put `roi` before `scales`
_COORDINATE_MODES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn")
_HALF = np.float32(0.5)
_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


class ResizedAxis(NamedTuple):
    """One axis that a Resize changes, from `length` pixels to `outputs`."""

    axis: int
    length: int
    outputs: int
    scale: np.float32  # which need not be outputs / length

    def positions(self, mode: str) -> Array:
        """Where the outputs lie, in input pixels."""
        at = np.arange(self.outputs, dtype=FLOAT32)
        if mode == "asymmetric":
            return at / self.scale
        if mode == "align_corners" or (mode == "pytorch_half_pixel" and self.outputs == 1):
            return at * np.float32(self.length - 1) / np.float32(max(self.outputs - 1, 1))
        return np.asarray((at + _HALF) / self.scale - (0 if mode == "tf_half_pixel_for_nn" else _HALF))


def _resized_axes(site: Site) -> list[ResizedAxis]:
    """The axes whose scale is not 1."""
    shape, node = site.input().shape, site.node
    axes = axes_in(node.integers("axes", range(len(shape))), len(shape))
    lengths = np.array([shape[axis] for axis in axes], FLOAT32)
    node.choice("keep_aspect_ratio_policy", ("stretch",))
    if sizes := site.integers(3):
        scales = np.array(sizes, FLOAT32)
    elif "scales" in node.attributes:
        scales = np.array(node.attributes["scales"].floats, FLOAT32)
    else:
        scales = site.float_constant(2 if site.opset >= _WITH_COORDINATE_MODES else 1)
    if scales.shape != lengths.shape:
        raise Unsupported(f"{scales.size} scales or sizes for {len(axes)} axes")
    outputs, scales = (scales, scales / lengths) if sizes else (np.floor(scales * lengths), scales)
    resized = [each for each in zip(axes, outputs, scales, strict=True) if each[2] != 1]
    if not all(1 <= count <= MAX_SIDE and shape[axis] for axis, count, _ in resized):
        raise Unsupported(f"output lengths of {outputs.tolist()}; each must be from 1 to {MAX_SIDE:,}")
    new_lengths = {axis: int(count) for axis, count, _ in resized}
    require_modest(tuple(new_lengths.get(axis, length) for axis, length in enumerate(shape)))
    return [ResizedAxis(axis, shape[axis], int(count), scale) for axis, count, scale in resized]


def _nearest(site: Site, axes: list[ResizedAxis], coordinates: str) -> Movement:
    """The movement that copies the nearest input pixel to each output."""

    def pixels(each: ResizedAxis) -> Array:
        if site.opset >= _WITH_COORDINATE_MODES:
            rounding = site.node.choice("nearest_mode", list(_NEAREST))
        else:
            rounding = "ceil" if each.scale < 1 else "floor"
        return _NEAREST[rounding](each.positions(coordinates).astype(float)).clip(0, each.length - 1).astype(np.intp)

    # The last axis goes first, while the tensor is small: it is copied element by element.
    takes = [(pixels(each), each.axis + 1) for each in sorted(axes, reverse=True)]
    return Movement(lambda x: [reduce(lambda stack, take: stack.take(*take), takes, x)])


def _neighbours(each: ResizedAxis, coordinates: str, rank: int) -> list[tuple[Array, Array]]:
    """The pixels before and after each output, each with its weights. Those broadcast against a tensor of `rank`."""
    at = each.positions(coordinates).clip(0, each.length - 1)
    before, is_last = at.astype(np.intp), at == each.length - 1
    fraction = np.where(is_last, _HALF, at - np.floor(at)).reshape(-1, *[1] * (rank - 1 - each.axis))
    return [(before, 1 - fraction), (before + ~is_last, fraction)]


def _linear(axes: list[ResizedAxis], coordinates: str, rank: int) -> Movement:
    """The movement that blends the pixels around each output of a float Resize.

    It adds them in the runtime's order, so that a tie in a later QuantizeLinear falls the same way.
    """
    axes = sorted(axes)
    corners = list(product(*(_neighbours(each, coordinates, rank) for each in axes)))

    def term(stack: Stack, corner: tuple[tuple[Array, Array], ...]) -> Stack:
        for each, (pixels, _) in reversed(list(zip(axes, corner, strict=True))):
            stack = stack.take(pixels, each.axis + 1)
        return np.asarray(stack * math.prod(weights for _, weights in corner))

    def blend(stack: Stack) -> Stack:
        return reduce(iadd, (term(stack, corner) for corner in corners))

    return bounded(blend, 2 * (len(corners) + 2 * len(axes)), lambda stack: blend(np.abs(stack)))


def _linear_on_integers(site: Site, axes: list[ResizedAxis], coordinates: str) -> Reading:
    """A linear Resize of 8-bit values, as the operator `resize2d`."""
    x, changed = site.stored(), {each.axis: each for each in axes}
    layout, sides = ("NHWC", (1, 2)) if 1 in changed else ("NCHW", (2, 3))
    has_whole_scales = all(each.scale == np.float32(each.outputs) / np.float32(each.length) > 0 for each in axes)
    if len(x.shape) != 4 or changed.keys() - set(sides) or not (has_whole_scales or coordinates == "align_corners"):
        raise Unsupported("linear blending of integers that is not of an image's height and width to a whole size")
    size = tuple(changed[axis].outputs if axis in changed else x.shape[axis] for axis in sides)
    if coordinates == "tf_half_pixel_for_nn" or (coordinates == "pytorch_half_pixel" and 1 in size):
        raise Unsupported(f"{coordinates} in linear blending of integers to size {size}")
    alignment = {"align_corners": coordinates == "align_corners", "half_pixel": coordinates.endswith("half_pixel")}
    options = {"size": size, "kind": "bilinear", "layout": layout, **alignment}
    return like_input(Arithmetic("resize2d", ("x",), options), x)


def resize(site: Site) -> Reading:
    """Read a Resize or an Upsample."""
    x, axes = site.input(), _resized_axes(site)
    is_modern = site.opset >= _WITH_COORDINATE_MODES
    coordinates = site.node.choice("coordinate_transformation_mode", _COORDINATE_MODES) if is_modern else "asymmetric"
    if site.node.choice("mode", ("nearest", "linear")) == "nearest":
        return like_input(_nearest(site, axes, coordinates), x)
    if site.node.integer("antialias", 0):
        raise Unsupported("antialias")
    if x.dtype == FLOAT32:
        return Reading(_linear(axes, coordinates, len(x.shape)), [x], FLOAT32)
    return _linear_on_integers(site, axes, coordinates)


_ATTRIBUTES = (
    "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
    "keep_aspect_ratio_policy mode nearest_mode"
)
RULES = {"Resize": Rule(resize, 4, _ATTRIBUTES), "Upsample": Rule(resize, 2, "mode scales")}
