"""Edge cases of convolution."""

from ..draw import Draw
from . import Arguments, Cases
from .convolutions import CONVOLUTION_PINS, draw_image_and_filters, draw_kernel_size, draw_sliding
from .layers import with_stage
from .scenes import draw_scene


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one convolution."""
    scene = draw_scene(draw)
    size, groups = draw_kernel_size(draw, scene), draw.pick("groups", (*[1] * 14, 2, 3))
    options, least = draw_sliding(draw, scene, size)
    tensors = draw_image_and_filters(draw, "conv2d", scene, options["layout"], size, least, groups)
    return with_stage(draw, "conv2d", tensors | options | ({"groups": groups} if groups > 1 else {}))


CASES = Cases(arguments, CONVOLUTION_PINS, ranks=range(4, 5))
