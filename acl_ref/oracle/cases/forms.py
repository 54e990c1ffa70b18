"""Drawing the form of an operator that has several, each for its own types."""

from collections.abc import Sequence

from ... import dispatch
from ...formats import DataType
from ..draw import Draw
from .common import type_pair


def form_and_type(draw: Draw, operator: str, name: str, forms: Sequence[str]) -> tuple[str, DataType]:
    """The argument `name`, which is one of `forms`, and a data type that the target has it for."""
    wanted = draw.pins.get("source_type") or draw.pins.get("data_type")
    offered = {row.form for row in dispatch.rows(draw.target, operator) if wanted in (None, row.source)}
    form = draw.pick(name, [form for form in forms if form in offered] or forms)
    data_type = type_pair(draw, operator, form)[0]
    if data_type.is_float and draw.one_in(2):  # quantized rows are what this library is about
        data_type = type_pair(draw, operator, form)[0]
    return form, data_type
