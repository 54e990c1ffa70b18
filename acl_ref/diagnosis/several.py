"""Operators with several outputs of one length. Those are judged side by side, as the columns of one table."""

import math
from collections.abc import Sequence

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import bad_type, bad_value
from ..formats import QTensor
from ..plan import Output


def as_one(outputs: Sequence[Array]) -> Array:
    """Join an operator's outputs into one array: the only output itself, or else a table with a row for each item."""
    if len(outputs) == 1:
        return outputs[0]
    return np.hstack([output.reshape(len(output), math.prod(output.shape[1:])) for output in outputs])


def checked_arrays(actual: object, outputs: Sequence[Output]) -> list[Array]:
    """Convert a back end's result to an array for each output. Raises if it has the wrong number or kind of them."""

    def array(name: str, value: object) -> Array:
        return checks.numbers(name, value.data if isinstance(value, QTensor) else value)

    if len(outputs) == 1:
        return [array("actual", actual)]
    if not isinstance(actual, tuple | list) or len(actual) != len(outputs):
        raise bad_type("actual", actual, f"({', '.join(output.name for output in outputs)})")
    arrays = [array(f"actual {output.name}", value) for output, value in zip(outputs, actual, strict=True)]
    for output, given in zip(outputs, arrays, strict=True):
        if not given.ndim or given.shape != (wanted := (len(arrays[0]), *output.shape[1:])):
            raise bad_value(f"the shape of actual {output.name}", given.shape, str(wanted) if given.ndim else "rows")
    return arrays


def difference_in_rows(wrong: Array, outputs: Sequence[Output]) -> str:
    """Say which outputs differ, and from which row on. `wrong` marks the mismatches in the table of all outputs."""
    ends = np.cumsum([math.prod(output.shape[1:]) for output in outputs])
    rows = [np.flatnonzero(columns.any(1)) for columns in np.split(wrong, ends[:-1], axis=1)]
    return "; ".join(
        f"{output.name} differ in {found.size:,} of {len(wrong):,} rows, first in row {found[0]}"
        for output, found in zip(outputs, rows, strict=True)
        if found.size
    )
