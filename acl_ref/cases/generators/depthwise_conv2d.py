"""Edge cases of depthwise convolution."""

from ...geometry import TO_NHWC, in_layout
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .convolutions import CONVOLUTION_PINS, depth_of, draw_kernel_size, draw_layer_input, draw_sliding
from .layers import draw_weights, pinned_channels, with_stage
from .scenes import Scene, draw_depth, draw_scene


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one depthwise convolution."""
    scene = draw_scene(draw)
    size = draw_kernel_size(draw, scene)
    options, least = draw_sliding(draw, scene, size)
    layout, multiple = options["layout"], draw.choice((1, 1, 1, 2, 3))
    if channels := pinned_channels(draw):
        depth = channels if channels % multiple else channels // multiple
    else:
        depth = draw_depth(draw, scene, WIDTHS[:7], most=300 // multiple)
    x = draw_layer_input(draw, "depthwise_conv2d", scene, layout, least, depth)
    shape = in_layout((1, *size, channels or depth_of(x, layout) * multiple), layout)[1:]
    weights = draw_weights(draw, x, shape, TO_NHWC[layout][3] - 1, lifelike=scene is Scene.DEEP)
    return with_stage(draw, "depthwise_conv2d", {"x": x, "weights": weights, **options})


CASES = Cases(arguments, CONVOLUTION_PINS, ranks=range(4, 5))
