"""Edge cases of pooling."""

from ...formats import DataType, QTensor
from ...geometry import TO_NHWC
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_bounds, draw_input, draw_type, related_quant
from .scenes import Scene, draw_depth, draw_image_shape, draw_scene, draw_window_padding, draw_window_size, least_image

_GLOBAL_SIZES = ((7, 7), (14, 14), (25, 5), (33, 33))  # from 257 positions, a sum of bytes can leave 16 bits


def _image_and_window(draw: Draw, layout: str) -> Arguments:
    """A pool's `x`, `size` and `padding`, which fit each other."""
    scene = draw_scene(draw)
    is_global = draw.pins["size"] is None if "size" in draw.pins else "padding" not in draw.pins and draw.one_in(10)
    if is_global:
        size, padding = None, draw.pins.get("padding", 0)
        least = draw.choice(_GLOBAL_SIZES if scene is Scene.LARGE_WINDOW else [(1, 1), (2, 3), (7, 7)])
    else:
        size = draw_window_size(draw, scene, [(2, 2), (3, 3), (2, 2), (3, 3), (2, 9)])
        padding = draw_window_padding(draw, scene, size, may_reach_extent=False)
        least = least_image(scene, size, padding)
    if layout == "NHWC" or scene is Scene.DEEP:
        depth, spare = draw_depth(draw, scene, WIDTHS), (2, 2) if scene is Scene.DEEP else (5, 5)
    else:  # vectors run along rows
        depth, spare = draw_depth(draw, scene, (1, 2, 3)), (5, draw.choice((5, 24)))
    shape = draw_image_shape(draw, scene, layout, least, spare, depth)
    x = draw_input(draw, draw_type(draw, "pool2d"), shape, lifelike=scene in (Scene.DEEP, Scene.LARGE_WINDOW))
    return {"x": x, "size": size, "padding": padding}


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one pooling."""
    if draw.pins.get("kind") == "l2":
        draw = Draw(draw.integer, {"source_type": DataType.F32, **draw.pins})
    layout = draw.pick("layout", list(TO_NHWC))
    options = _image_and_window(draw, layout)
    quant = options["x"].quant if isinstance(options["x"], QTensor) else None
    return options | {
        "kind": draw.pick("kind", ("max", "avg", "avg") if quant else ("max", "avg", "l2")),
        "stride": draw.pinned("stride", lambda: (draw.integer(1, 3), draw.choice((1, 1, 2, 2, 3)))),
        "exclude_padding": draw.pick("exclude_padding", (True, True, False)),
        "ceil_mode": draw.pick("ceil_mode", (False, False, True)),
        "layout": layout,
        "quant": related_quant(draw, quant.data_type, quant) if quant and draw.integer(0, 2) else None,
        **draw_bounds(draw, quant.data_type if quant else DataType.F32),
    }


CASES = Cases(arguments, ranks=range(4, 5))
