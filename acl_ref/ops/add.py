from typing import Any

import numpy as np

from .. import blocks, dispatch, lanes
from ..errors import bad_type, bad_value
from ..formats import Quant
from ..kernels.activation import followed_by
from ..kernels.add import Addition
from .arguments import checked_activation, float_or_quantized, output_quant, quiet, wrapped
from .matrix import broadcast_shape

MAX_SCALE_RATIO = 2.0**100  # beyond it the kernels' float32 products overflow


@quiet
def add(a: Any, b: Any, *, quant: Quant | None = None, activation: str | None = None, target: str = "neon") -> Any:
    """a + b with NumPy's broadcasting, saturated. The output has a's quantization unless `quant` is given."""
    target, left, right = dispatch.checked_target(target), float_or_quantized("a", a), float_or_quantized("b", b)
    kind = left.data_type
    dispatch.require_row("add", kind, kind, ("a", "a"))
    if right.data_type is not kind:
        raise bad_type("the data type of b", right.data_type, f"{kind}, like a's")
    quant = output_quant(quant, left)
    shape = broadcast_shape(left.data.shape, right.data.shape, "b.shape", "a.shape")
    if left.quant and right.quant and quant:
        if max(float(left.quant.scale), float(right.quant.scale)) > MAX_SCALE_RATIO * float(quant.scale):
            raise bad_value("quant.scale", quant.scale, "at least 2**-100 times the inputs' scales")
        widths = [(1, *given.data.shape)[-1] for given in (left, right)]
        repeated = None if widths[0] == widths[1] else "a" if widths[0] == 1 else "b"
        kernel = dispatch.kernel(target, "add", kind, kind, Addition(left.quant, right.quant, quant, repeated))
    else:
        kernel = dispatch.kernel(target, "add", kind, kind)
    kernel = followed_by(kernel, checked_activation(activation), quant)
    inputs = [
        np.reshape(given.data, (1,) * (len(shape) - given.data.ndim) + given.data.shape) for given in (left, right)
    ]
    if inputs[0].shape == inputs[1].shape:
        return wrapped(lanes.run(lanes.as_one_row(kernel, kind.dtype, kind.dtype, *inputs)), quant)

    def load(block: blocks.Block) -> tuple[Any, ...]:
        return tuple([blocks.part(given, block).astype(kind.dtype, copy=False) for given in inputs])

    return wrapped(lanes.run(lanes.Job(kernel, load, shape, kind.dtype, shape)), quant)
