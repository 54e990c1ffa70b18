"""The defect of resizing."""

import numpy as np

from ....call import Call
from ....checks import INT32, Array
from ....geometry import in_layout
from ....sampling import Stretch
from ....targets.litert.resize2d import integer_taps
from ...variants import Variant
from ..declaring import defect


def _past_the_edge(axis: Stretch) -> Array:
    """The outputs whose first tap, which the runtimes do not limit, lies outside the image."""
    return np.asarray(integer_taps(axis, np.arange(axis.outputs, dtype=INT32)).indices[0] >= axis.length)


@defect(
    "tflite-defect-resize-overrun",
    "resize2d",
    "an int8 or int16 bilinear resize reads past the image's last row or column, if its rounded ratio drifts that far.",
    "Enlarge by a power of two, or resize in float32.",
)
def resize_overrun(call: Call) -> Variant | None:
    """The right result, except that any value is accepted where the runtime reads past the image."""
    p = call.plan().parameters
    if call["kind"] != "bilinear" or p.dtype.kind != "i":
        return None
    undefined = _past_the_edge(p.rows)[:, None] | _past_the_edge(p.columns)
    undefined = undefined.reshape(in_layout((1, *undefined.shape, 1), p.layout))
    return Variant(edits=(lambda output, actual: np.where(undefined, actual, output),)) if undefined.any() else None
