"""What LiteRT ignores in a model's file. The operators refuse such arguments; a model's layer drops them instead."""

from collections.abc import Callable

from ...formats import DataType, QTensor, Quant
from ...parameters.softmax import OUTPUT_QUANTS
from ..target import Keywords

Change = Callable[[Keywords], Keywords]

_SOFTMAX_SCALE_TOLERANCE = 0.001  # relative


def input_read_as_output(arguments: Keywords) -> Keywords:
    """Stored values pass through as they are. Only an activation looks at a quantization, and takes the output's."""
    x, quant = arguments["x"], arguments.get("quant")
    if isinstance(x, QTensor) and isinstance(quant, Quant) and quant.data_type is x.quant.data_type:
        return arguments | {"x": QTensor(x.data, quant)}
    return arguments


def without_int8_weight_zero_point(arguments: Keywords) -> Keywords:
    weights = arguments["weights"]
    if isinstance(weights, QTensor) and weights.quant.data_type is DataType.QASYMM8_SIGNED and weights.quant.offset:
        return arguments | {"weights": QTensor(weights.data, Quant(DataType.QASYMM8_SIGNED, weights.quant.scale))}
    return arguments


def int16_inputs_read_as_output(arguments: Keywords) -> Keywords:
    tensors, quant = arguments["tensors"], arguments.get("quant")
    if isinstance(quant, Quant) and quant.data_type is DataType.QSYMM16 and isinstance(tensors, list | tuple):
        return arguments | {"tensors": [QTensor(tensor.data, quant) for tensor in tensors]}
    return arguments


def softmax_into_its_own_quant(arguments: Keywords) -> Keywords:
    """The kernel never reads the output's quantization. It must be nearly the usual one, but for uint8."""
    quant = arguments.get("quant")
    if not (isinstance(quant, Quant) and (usual := OUTPUT_QUANTS.get(quant.data_type))):
        return arguments
    is_near = quant.offset == usual.offset and abs(quant.scale / usual.scale - 1) <= _SOFTMAX_SCALE_TOLERANCE
    return arguments | {"quant": None} if is_near or quant.data_type is DataType.QASYMM8 else arguments


CHANGES: dict[str, Change] = {
    "concatenate": int16_inputs_read_as_output,
    "pool2d": input_read_as_output,
    "resize2d": input_read_as_output,
    "softmax": softmax_into_its_own_quant,
    "depthwise_conv2d": without_int8_weight_zero_point,  # CONV_2D refuses one, and FULLY_CONNECTED subtracts it
    "deconv2d": without_int8_weight_zero_point,
}


def as_in_model(operator: str, arguments: Keywords) -> Keywords:
    return CHANGES[operator](arguments) if operator in CHANGES else arguments
