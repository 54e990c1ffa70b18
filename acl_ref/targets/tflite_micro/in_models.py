"""What TFLite Micro ignores in a model's file, where that is not what LiteRT ignores."""

from ...errors import bad_value
from ...formats import DataType, QTensor, Quant
from ..litert import in_models as litert
from ..target import Keywords

_POOL_SCALE_TOLERANCE = 1e-6


def _pool_with_nearly_equal_quants(arguments: Keywords) -> Keywords:
    x, quant = arguments["x"], arguments.get("quant")
    if isinstance(x, QTensor) and isinstance(quant, Quant):
        gap = abs(float(quant.scale) - float(x.quant.scale))
        if quant.offset != x.quant.offset or gap > _POOL_SCALE_TOLERANCE:
            raise bad_value("quant", quant, f"the input's, {x.quant}: TFLite Micro refuses a pool with another")
    return litert.input_read_as_output(arguments)


def _with_first_scale_only(arguments: Keywords) -> Keywords:
    t = arguments["t"]
    if isinstance(t, QTensor) and t.quant.per_channel:
        return arguments | {"t": QTensor(t.data, Quant(DataType.QSYMM8, t.quant.scale[0]))}
    return arguments


def _activation_into_its_own_quant(arguments: Keywords) -> Keywords:
    """These kernels never read the output's scale."""
    return arguments | {"quant": None} if arguments["function"] in ("logistic", "tanh", "relu6") else arguments


def _softmax_with_exact_int8_scale(arguments: Keywords) -> Keywords:
    quant = arguments.get("quant")
    is_int16 = isinstance(quant, Quant) and quant.data_type is DataType.QSYMM16
    return litert.softmax_into_its_own_quant(arguments) if is_int16 else arguments


CHANGES: dict[str, litert.Change] = {
    "pool2d": _pool_with_nearly_equal_quants,
    "activation": _activation_into_its_own_quant,
    "conv2d": litert.without_int8_weight_zero_point,
    "softmax": _softmax_with_exact_int8_scale,
    "dequantize": _with_first_scale_only,
}


def as_in_model(operator: str, arguments: Keywords) -> Keywords:
    return CHANGES[operator](arguments) if operator in CHANGES else litert.as_in_model(operator, arguments)
