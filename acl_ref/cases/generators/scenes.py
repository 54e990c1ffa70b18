"""The geometry of an edge case that has a window.

Most cases are small, so that they run and shrink quickly. The rest are large in one way at a time, since runtimes
choose other kernels, and go wrong, at the depths and window sizes of real models and at the edges of their geometry.
"""

from collections.abc import Sequence
from enum import Enum, auto

from ... import geometry
from ...geometry import Padding, Pair, Shape, in_layout
from ..draw import Draw
from .common import draw_padding


class Scene(Enum):
    """The one way in which a case's geometry is unusual, or SMALL if there is none."""

    SMALL = auto()
    THIN = auto()  # one row, one column or one pixel
    PADDED = auto()  # padding as large as the window, or as large as the operator allows
    LARGE_WINDOW = auto()
    DEEP = auto()  # up to hundreds of channels


_SCENES = (*[Scene.SMALL] * 10, Scene.THIN, Scene.THIN, Scene.PADDED, Scene.LARGE_WINDOW, Scene.DEEP, Scene.DEEP)
_LARGE_WINDOWS = ((7, 7), (7, 7), (1, 7), (7, 1), (5, 5), (8, 8), (9, 9), (11, 11), (13, 13))
_DEEP_WINDOWS = ((1, 1), (3, 3), (3, 3), (3, 3), (5, 5), (5, 5), (7, 7), (1, 3), (5, 1), (1, 7))
DEPTHS = (16, 24, 48, 64, 96, 100, 128, 200, 256, 300, 512)


def draw_scene(draw: Draw) -> Scene:
    """Draw the one way in which a case's geometry is unusual. Most cases are just small."""
    return draw.choice(_SCENES)


def draw_window_size(draw: Draw, scene: Scene, usual: Sequence[Pair]) -> Pair:
    """The (height, width) of a window or a kernel that suits the scene."""

    def size() -> Pair:
        if scene is Scene.LARGE_WINDOW:
            return draw.choice(_LARGE_WINDOWS)
        if scene is Scene.DEEP:
            return draw.choice(_DEEP_WINDOWS)
        return (draw.integer(1, 5), draw.integer(1, 5)) if draw.integer(0, 4) > 2 else draw.choice(usual)

    return geometry.pair("size", draw.pinned("size", size))


def draw_window_padding(draw: Draw, scene: Scene, extent: Pair, *, may_reach_extent: bool) -> Padding:
    """Padding that suits the scene. `extent` is the height and width that the window covers, with its dilation."""

    def sides(length: int) -> Pair:
        half = length // 2
        if scene is Scene.LARGE_WINDOW:
            return half, half
        if scene is Scene.PADDED or draw.one_in(2):
            large, other = length - 1 + may_reach_extent * draw.integer(0, 2), draw.integer(0, length - 1)
            return (other, large) if draw.one_in(2) else (large, other)
        return draw.integer(half, length - 1), draw.integer(half, length - 1)

    if scene in (Scene.SMALL, Scene.DEEP) or (scene is Scene.LARGE_WINDOW and draw.one_in(2)):
        return draw_padding(draw, extent)
    return draw.pinned("padding", lambda: (*sides(extent[0]), *sides(extent[1])))


def least_image(scene: Scene, extent: Pair, padding: Padding) -> Pair:
    """The smallest (height, width) for a sliding window. In a small case it holds a window without its padding."""
    if scene is Scene.SMALL:
        return extent
    if isinstance(padding, str):
        return (1, 1) if padding == "same" else extent
    rows, columns = geometry.borders("padding", padding)
    return max(extent[0] - sum(rows), 1), max(extent[1] - sum(columns), 1)


def draw_image_shape(draw: Draw, scene: Scene, layout: str, least: Pair, spare: Pair, depth: int) -> Shape:
    """The shape of an image with `depth` channels, and up to `spare` rows and columns more than `least`."""
    height, width = (length + draw.integer(0, more) for length, more in zip(least, spare, strict=True))
    if scene is Scene.THIN:
        height, width = draw.choice([(least[0], width), (least[0], width), least, (height, least[1])])
    return draw.pinned("shape", lambda: in_layout((draw.choice((1, 1, 2)), height, width, depth), layout))


def draw_depth(draw: Draw, scene: Scene, usual: Sequence[int], most: int = DEPTHS[-1]) -> int:
    """The number of channels of an image: one of `usual`, or in a deep scene a large one up to `most`."""
    if scene is Scene.DEEP and (affordable := [depth for depth in DEPTHS if depth <= most]):
        return max(draw.choice(affordable), draw.choice(affordable))
    return 1 if scene is Scene.THIN and draw.one_in(3) else draw.choice(usual)
