"""What the edge cases of the three convolutions share."""

from collections.abc import Sequence

from ... import geometry
from ...formats import Tensor
from ...geometry import TO_NHWC, Pair, Shape, from_layout, in_layout
from ..draw import WIDTHS, Draw
from . import Arguments
from .common import draw_input, draw_type
from .layers import MOST_WEIGHTS, WEIGHTED_PINS, draw_channels, draw_weights
from .scenes import Scene, draw_depth, draw_image_shape, draw_window_padding, draw_window_size, least_image

CONVOLUTION_PINS = (*WEIGHTED_PINS, "size")
_USUAL_DEPTHS = (1, 2, 3, 4, 8, 16, 17)


def draw_kernel_size(draw: Draw, scene: Scene) -> Pair:
    """Draw a filter's (height, width), mostly 1x1 or 3x3."""
    return draw_window_size(draw, scene, [(1, 1), (3, 3), (3, 3)])


def draw_layout_and_stride(draw: Draw) -> Arguments:
    """Draw the arguments `layout` and `stride`."""
    stride = draw.pair("stride", 1, 3) if draw.one_in(3) else draw.pick("stride", (1, 1, 2))
    return {"layout": draw.pick("layout", list(TO_NHWC)), "stride": stride}


def draw_sliding(draw: Draw, scene: Scene, size: Pair) -> tuple[Arguments, Pair]:
    """Draw the options of a sliding window. Also returns the smallest image that they allow."""
    is_large = scene in (Scene.LARGE_WINDOW, Scene.DEEP)
    dilation = draw.pick("dilation", (1, 1, 1, 1, 1, 2) if is_large else (1, 1, 1, 2, (1, 2), (3, 2)))
    down, across = geometry.pair("dilation", dilation)
    extent = (size[0] - 1) * down + 1, (size[1] - 1) * across + 1
    padding = draw_window_padding(draw, scene, extent, may_reach_extent=True)
    options = draw_layout_and_stride(draw) | {"dilation": dilation, "padding": padding}
    return options, least_image(scene, extent, padding)


def draw_layer_input(draw: Draw, operator: str, scene: Scene, layout: str, least: Pair, depth: int) -> Tensor:
    """Draw an image of `depth` channels that is at least `least` high and wide."""
    spare = 2 if scene is Scene.DEEP else 3
    shape = draw_image_shape(draw, scene, layout, least, (spare, spare), depth)
    return draw_input(draw, draw_type(draw, operator), shape, lifelike=scene is Scene.DEEP)


def depth_of(x: Tensor, layout: str) -> int:
    """The number of channels of an image."""
    return from_layout(x.shape, layout)[3]


def draw_image_and_filters(
    draw: Draw, operator: str, scene: Scene, layout: str, size: Pair, least: Pair, groups: int = 1
) -> Arguments:
    """Draw `x` and `weights` for a layer in which each filter reads every channel of its group."""
    usual: Sequence[int] = WIDTHS if scene not in (Scene.DEEP, Scene.LARGE_WINDOW) else (1, 3, 8, 8, 17)
    channels = draw_channels(draw, [groups * -(-width // groups) for width in usual])
    depth = draw_depth(draw, scene, _USUAL_DEPTHS, MOST_WEIGHTS // (channels * size[0] * size[1]))
    x = draw_layer_input(draw, operator, scene, layout, least, groups * depth)
    shape: Shape = (channels, *size, max(depth_of(x, layout) // groups, 1))
    return {"x": x, "weights": draw_weights(draw, x, in_layout(shape, layout), 0, lifelike=scene is Scene.DEEP)}
