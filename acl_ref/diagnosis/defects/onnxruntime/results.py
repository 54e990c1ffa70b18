"""Defects in what happens after a sum."""

import numpy as np

from .... import scalar
from ....call import Call
from ....engine import pooling
from ....targets.onnxruntime.common import round_and_saturate
from ...mistakes.integers import as_on_x86
from ...variants import Variant, is_quantized
from ..declaring import defect


@defect(
    "onnxruntime-defect-61-ceil-mode-divisor",
    "pool2d",
    "a quantized average that counts its padding also counts the positions that ceil_mode adds beyond the padding.",
    "Pad the input with its zero point beforehand, and pool with exclude_padding=True (count_include_pad=0).",
)
def ceil_mode_divisor(call: Call) -> Variant | None:
    """The average with every window divided by its full size."""
    applies = is_quantized(call) and call["kind"] == "avg" and call["ceil_mode"] and not call["exclude_padding"]
    return Variant({pooling.window_cells: lambda window, *_: window[0].size * window[1].size}) if applies else None


@defect(
    "onnxruntime-defect-62-conversion-overflow",
    "add multiply pool2d",
    "a result of 2**31 steps or more goes to the lowest value, where it should saturate to the highest.",
    "Use a coarser output scale.",
)
def conversion_overflow(call: Call) -> Variant:
    """The call with x86's conversion to int32, which gives the lowest value for any overflow."""
    return Variant({round_and_saturate: lambda steps, dtype: scalar.saturate(as_on_x86(np.rint(steps)), dtype)})
