"""Edge cases of deconvolution."""

from ... import geometry
from ...geometry import Padding, Pair
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_padding
from .convolutions import CONVOLUTION_PINS, draw_image_and_filters, draw_kernel_size, draw_layout_and_stride
from .layers import with_stage
from .scenes import Scene, draw_scene, draw_window_padding


def _least_image(scene: Scene, size: Pair, padding: Padding) -> Pair:
    """The smallest (height, width) that leaves some output when the padding is cut."""
    rows, columns = geometry.borders("padding", padding)
    if scene is Scene.PADDED:
        return max(rows) + 3, max(columns) + 3
    if scene is Scene.SMALL:
        return max(size[0], *rows), max(size[1], *columns)
    return max(sum(rows) - size[0] + 2, 1), max(sum(columns) - size[1] + 2, 1)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one deconvolution."""
    scene = draw_scene(draw)
    size, options = draw_kernel_size(draw, scene), draw_layout_and_stride(draw)
    if scene is Scene.PADDED:
        options["padding"] = draw_window_padding(draw, scene, size, may_reach_extent=True)
    else:
        options["padding"] = draw_padding(draw, size, names=False)
    options["output_padding"] = draw.pick("output_padding", (0, 0, 0, 0, 0, 1, (1, 0, 0, 1), (0, 2)))
    least = _least_image(scene, size, options["padding"])
    tensors = draw_image_and_filters(draw, "deconv2d", scene, options["layout"], size, least)
    return with_stage(draw, "deconv2d", tensors | options)


CASES = Cases(arguments, CONVOLUTION_PINS, ranks=range(4, 5))
