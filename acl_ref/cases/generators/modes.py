"""Drawing the mode of an operator that has several, each for its own types."""

from collections.abc import Sequence

from ... import dispatch
from ...formats import DataType
from ..draw import Draw
from .common import mostly_quantized_pair


def mode_and_type(draw: Draw, operator: str, name: str, modes: Sequence[str]) -> tuple[str, DataType]:
    """Draw one of `modes` for the argument `name`, and a data type for which the target has that mode."""
    wanted = draw.pins.get("source_type") or draw.pins.get("data_type")
    offered = {entry.mode for entry in dispatch.entries(draw.target, operator) if wanted in (None, entry.source)}
    mode = draw.pick(name, [mode for mode in modes if mode in offered] or modes)
    return mode, mostly_quantized_pair(draw, operator, mode)[0]
