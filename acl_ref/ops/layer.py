"""What the operators with weights share: their checks, and how their sums become outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .. import checks, dispatch
from ..checks import Array
from ..errors import bad_type, bad_value
from ..formats import DataType, Quant
from ..kernels.accumulate import MAX_HELD, Ending
from ..kernels.activation import bounds_of
from ..kernels.quantize import zero_point
from ..multiplier import layer_multiplier
from ..neon import FLOAT32, INT32
from ..steps import current_hook, remembered
from .arguments import Tensor, checked_activation, float_or_quantized, output_quant
from .output_stage import per_column

T = TypeVar("T")


class Layer(NamedTuple):
    operator: str
    target: str
    x: Tensor
    weights: Tensor
    quant: Quant | None
    derived: dict[object, Any] | None

    @staticmethod
    def checked(operator: str, x: Any, weights: Any, quant: Any, target: Any) -> "Layer":
        source, filters = float_or_quantized("x", x), float_or_quantized("weights", weights)
        kind = source.data_type
        dispatch.require_row(operator, kind, kind, ("x", "x"))
        allowed = [kind] if kind.is_float else [kind, DataType.QSYMM8_PER_CHANNEL]
        if filters.data_type not in allowed:
            raise bad_type("the data type of weights", filters.data_type, f"{' or '.join(allowed)} for {kind} input")
        derived = getattr(weights, "derived", None) if current_hook() is None else None
        return Layer(operator, dispatch.checked_target(target), source, filters, output_quant(quant, source), derived)

    def arranged(self, key: object, arrange: Callable[[bool], T], reused: bool = True) -> T:
        """The weights as the kernel wants them. `arrange` is told whether to keep a float32 copy of them."""
        if self.derived is None:
            return arrange(reused and self.weights.data.size <= MAX_HELD)
        if (self.operator, key) not in self.derived:
            self.derived[self.operator, key] = arrange(True)
        result: T = self.derived[self.operator, key]
        return result

    def ending(self, channel_axis: int, bias: Any, activation: Any) -> Ending:
        """`channel_axis` is where the weights, as given, have their output channels."""
        kind, (data, _, weight_quant) = self.x.data_type, self.weights
        channels = data.shape[channel_axis]
        activation = checked_activation(activation)
        if self.x.quant is None or self.quant is None or weight_quant is None:
            kernel = dispatch.kernel(self.target, self.operator, kind, kind, bounds_of(activation, None))
            return Ending(kernel, (None if bias is None else _float_bias(bias, kind, channels),), kind.dtype)
        if weight_quant.per_channel:
            if weight_quant.axis not in (None, channel_axis, channel_axis - data.ndim):
                raise bad_value("weights.quant.axis", weight_quant.axis, f"the output-channel axis, {channel_axis}")
            per_column("weights.quant.scale", weight_quant.scale, channels)
        if bias is not None:
            bias = per_column("bias", checks.integers("bias", bias, INT32), channels).astype(INT32, copy=False)
        kernel, multiplier, shift = _stage(
            self.target, self.operator, self.x.quant, weight_quant, self.quant, activation
        )
        return Ending(kernel, (bias, multiplier, shift), kind.dtype, self.derived)


def _float_bias(bias: Any, kind: DataType, channels: int) -> Array:
    given = float_or_quantized("bias", bias)
    if given.data.dtype.newbyteorder("=") != kind.dtype and given.data.itemsize != 8:
        raise bad_type("bias.dtype", given.data.dtype.name, f"{kind.dtype}, like the input's")
    return per_column("bias", given.data, channels).astype(kind.dtype).astype(FLOAT32)


@remembered
def _stage(target: str, operator: str, x: Quant, weights: Quant, out: Quant, activation: str | None) -> Any:
    kernel = dispatch.kernel(target, operator, x.data_type, out.data_type, zero_point(out), bounds_of(activation, out))
    return kernel, *layer_multiplier(x.scale, weights.scale, out.scale)
