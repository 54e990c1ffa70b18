"""Measuring wrong region proposals. Which boxes are kept is no smooth function, so values are tried and not fitted."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...call import Call
from ...checks import Array
from ...errors import AclRefError
from ...formats import QTensor, with_data
from ..mistakes.operands import reading_with
from ..several import as_one
from ..wording import possessive
from .result import Measured, Measurement, wrong_parameters

_FACTORS = (0.5, 2, 0.25, 4, 0.125, 8, 0.1, 10, 0.2, 5)  # wrong shifts, and the usual weights of a box coder
_LEAST_ROWS = 3  # with fewer, many faults give the same proposals
_BOX_COLUMNS = slice(0, 4)


def _other_calls(call: Call, rows: int) -> Iterator[tuple[Measured, Call]]:
    """List the call with one parameter changed to a value that a back end may well use. `rows` is its box count."""
    spatial_scale, min_size = float(call["spatial_scale"]), float(call["min_size"])
    values_by_option: dict[str, list[float]] = {
        "post_nms": [rows],
        "nms_threshold": [twentieths / 20 for twentieths in range(21)],
        "min_size": [0, min_size + 1, min_size * spatial_scale, min_size / spatial_scale],
        "spatial_scale": [1 / spatial_scale, spatial_scale / 2, spatial_scale * 2],
    }
    for name, values in values_by_option.items():
        for value in values:
            yield Measured(name, value, call[name]), call.replace(**{name: value})
    height, width = call["image_size"]
    yield Measured("the image's height", width, height, "that is its width"), call.replace(image_size=(width, height))
    for name in ("deltas", "anchors"):
        tensor = call[name]
        for factor in _FACTORS:
            if isinstance(tensor, QTensor):
                right = float(tensor.quant.scale)
                found = Measured(f"{possessive(name)} scale", right * factor, right, f"{factor} times")
                yield found, call.replace(**{name: reading_with(scale=right * factor)(tensor)})
            else:
                scaled = with_data(tensor, np.multiply(tensor, factor, dtype=np.float32))
                yield Measured(f"a factor on {name}", factor, 1), call.replace(**{name: scaled})


def _is_close(actual: Array, output: Array) -> bool:
    """Whether two tables of proposals are equal to within rounding: one step, or a float's last few bits."""
    is_float = actual.dtype.kind == "f"
    return actual.shape == output.shape and np.allclose(actual, output, 1e-5 * is_float, 1e-3 if is_float else 1)


def _line_through_the_boxes(actual: Array, expected: Array) -> tuple[Measured, ...] | None:
    """The factor and the offset that turn the right coordinates into the back end's, if any do."""
    theirs, ours = (table[:, _BOX_COLUMNS].ravel().astype(float) for table in (actual, expected))
    if np.unique(ours).size < 2 * _LEAST_ROWS or not np.isfinite([theirs, ours]).all():
        return None
    factor, offset = np.polyfit(ours, theirs, 1)
    fitted = expected.astype(float)
    fitted[:, _BOX_COLUMNS] = fitted[:, _BOX_COLUMNS] * factor + offset
    found = Measured("a factor on the boxes", factor, 1), Measured("an offset on them", round(offset, 2) + 0.0, 0)
    return found if _is_close(actual, fitted) else None


def _sorted_rows(table: Array) -> Array:
    """A table's rows in an order that depends only on their values."""
    return np.asarray(table[np.lexsort(table.T)])


@np.errstate(all="ignore")
def measure_proposals(call: Call, actual: Array, expected: Array) -> Measurement:
    """Work out what wrong proposals imply. Both tables have a row for each box, with its corners and its score."""
    if _is_close(actual, expected):
        return Measurement("rounding", ["The same boxes are kept, and they differ only as by another rounding."])
    has_the_right_count = actual.shape == expected.shape
    if has_the_right_count and _is_close(_sorted_rows(actual), _sorted_rows(expected)):
        return Measurement("order", ["The right boxes are kept, but in another order. The best score goes first."])

    readings = {}  # the first value that fits, for each parameter
    if has_the_right_count and (line := _line_through_the_boxes(actual, expected)):
        readings["the boxes"] = line
    for found, other_call in _other_calls(call, len(actual)):
        with suppress(AclRefError):
            if found.name not in readings and _is_close(actual, as_one(other_call.plan().run())):
                readings[found.name] = (found,)
    if not readings:
        return Measurement(None, ["No other limit, threshold or scale that was tried gives these proposals."])
    title = "To within rounding, the output is the result for"
    return wrong_parameters(list(readings.values()), title, is_sure=len(actual) >= _LEAST_ROWS)
