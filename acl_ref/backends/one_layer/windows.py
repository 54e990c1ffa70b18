"""A sliding window in TFLite's terms, where padding is only SAME or VALID."""

from ...geometry import Axis, Borders, Shape, Window
from ..tflite_writer import SAME, VALID


def _is_same(axis: Axis) -> bool:
    """Whether TFLite's SAME padding gives this axis's outputs and its padding in front."""
    missing = max(axis.span(axis.outputs) - axis.length, 0)
    return axis.outputs == -(-axis.length // axis.stride) and axis.before == missing // 2


def _border(axis: Axis) -> tuple[int, int]:
    """How many positions the windows read before the image's start, and after its end."""
    return axis.before, max(axis.span(axis.outputs) - axis.before - axis.length, 0)


def borders_read(window: Window) -> Borders:
    """How far the windows reach past each edge of the image."""
    return _border(window[0]), _border(window[1])


def named_padding(window: Window, given: object = None) -> int | None:
    """SAME or VALID, if either gives this window. Padding that was `given` as "same" is left to the runtime."""
    if isinstance(given, str) and given == "same":
        return SAME
    if borders_read(window) == ((0, 0), (0, 0)):
        return VALID
    return SAME if all(map(_is_same, window)) else None


def strides(window: Window) -> dict[str, int]:
    """The layer options that state the window's strides."""
    return {"StrideH": window[0].stride, "StrideW": window[1].stride}


def output_shape(batch: int, window: Window, channels: int) -> Shape:
    """The NHWC shape of the output of a layer with this window."""
    return batch, window[0].outputs, window[1].outputs, channels
