from typing import Any

from .. import checks, dispatch, lanes
from ..errors import bad_value
from ..formats import BYTE_TYPES, Quant
from ..kernels import softmax as kernels
from .arguments import float_or_quantized, quiet, wrapped

OUTPUT_QUANTS = {kind: Quant(kind, 1 / 256, kind.min) for kind in BYTE_TYPES}
MAX_EXPONENT_STEP = 2.0**16


@quiet
def softmax(x: Any, *, beta: float = 1.0, target: str = "neon") -> Any:
    """exp(beta * x) / its sum, along the last axis. Quantized output has scale 1/256 and the lowest zero point."""
    target = dispatch.checked_target(target)
    data, kind, quant = float_or_quantized("x", x)
    dispatch.require_row("softmax", kind, kind, ("x", "x"))
    if data.ndim == 0:
        raise bad_value("x.shape", (), "at least one-dimensional")
    factor = checks.real("beta", beta, 0)
    if quant and factor * quant.scale > MAX_EXPONENT_STEP:
        raise bad_value("beta * x.quant.scale", factor * quant.scale, "at most 65536")
    plan = dispatch.kernel(target, "softmax", kind, kind, quant, factor, data.shape[-1])
    return wrapped(lanes.run(kernels.softmax(plan, data, kind.dtype)), OUTPUT_QUANTS.get(kind))
