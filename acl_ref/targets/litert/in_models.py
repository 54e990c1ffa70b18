"""What LiteRT ignores in a model's file. The operators refuse such arguments; a model's layer drops them instead."""

from collections.abc import Callable

from ...formats import BYTE_TYPES, DataType, QTensor, Quant
from ...parameters.clamps import activation_bounds
from ...parameters.softmax import OUTPUT_QUANTS
from ..target import Keywords
from .multiply import UNIT_SCALE_OF_BYTES, UNIT_SCALE_OF_INT16

Change = Callable[[Keywords], Keywords]

_SOFTMAX_SCALE_TOLERANCE = 0.001  # relative


def input_read_as_output(arguments: Keywords) -> Keywords:
    """Give the input the output's quantization, for a kernel that never rescales.

    Only its fused activation looks at a quantization, and that is the output's.
    """
    x, quant = arguments["x"], arguments.get("quant")
    if isinstance(x, QTensor) and isinstance(quant, Quant) and quant.data_type is x.quant.data_type:
        return arguments | {"x": QTensor(x.data, quant)}
    return arguments


def without_int8_weight_zero_point(arguments: Keywords) -> Keywords:
    """Drop the zero point of int8 weights, for a kernel that never subtracts it."""
    weights = arguments["weights"]
    if isinstance(weights, QTensor) and weights.quant.data_type is DataType.QASYMM8_SIGNED and weights.quant.offset:
        return arguments | {"weights": QTensor(weights.data, Quant(DataType.QASYMM8_SIGNED, weights.quant.scale))}
    return arguments


def int16_inputs_read_as_output(arguments: Keywords) -> Keywords:
    """Give int16 inputs the output's quantization, because CONCATENATION copies them without rescaling."""
    tensors, quant = arguments["tensors"], arguments.get("quant")
    if isinstance(quant, Quant) and quant.data_type is DataType.QSYMM16 and isinstance(tensors, list | tuple):
        return arguments | {"tensors": [QTensor(tensor.data, quant) for tensor in tensors]}
    return arguments


def softmax_into_its_own_quant(arguments: Keywords) -> Keywords:
    """Give a softmax its usual output quantization, because the kernel never reads the file's.

    Except for uint8, LiteRT first checks that the file's is nearly the usual one.
    """
    quant = arguments.get("quant")
    if not (isinstance(quant, Quant) and (usual := OUTPUT_QUANTS.get(quant.data_type))):
        return arguments
    is_near = quant.offset == usual.offset and abs(quant.scale / usual.scale - 1) <= _SOFTMAX_SCALE_TOLERANCE
    return arguments | {"quant": usual} if is_near or quant.data_type is DataType.QASYMM8 else arguments


def narrowing_multiply_at_its_own_scales(arguments: Keywords) -> Keywords:
    """MUL from int16 to 8 bits reads no scale, except to work out the bounds of a fused activation."""
    a, b, quant = arguments["a"], arguments["b"], arguments.get("quant")
    if not (isinstance(a, QTensor) and isinstance(b, QTensor) and isinstance(quant, Quant)):
        return arguments
    if a.quant.data_type is not DataType.QSYMM16 or quant.data_type not in BYTE_TYPES:
        return arguments
    unit, activation = Quant(DataType.QSYMM16, UNIT_SCALE_OF_INT16), arguments.get("activation")
    low, high = activation_bounds(str(activation), quant) if activation else (None, None)
    operands = {"a": QTensor(a.data, unit), "b": QTensor(b.data, unit)}
    stage = {"quant": Quant(quant.data_type, UNIT_SCALE_OF_BYTES, quant.offset), "min_bound": low, "max_bound": high}
    return arguments | operands | stage | {"activation": None}


CHANGES: dict[str, Change] = {
    "multiply": narrowing_multiply_at_its_own_scales,
    "concatenate": int16_inputs_read_as_output,
    "pool2d": input_read_as_output,
    "resize2d": input_read_as_output,
    "softmax": softmax_into_its_own_quant,
    "depthwise_conv2d": without_int8_weight_zero_point,  # CONV_2D refuses one, and FULLY_CONNECTED subtracts it
    "deconv2d": without_int8_weight_zero_point,
}


def as_in_model(operator: str, arguments: Keywords) -> Keywords:
    """Turn the arguments that a model's file gives an operator into those that LiteRT acts on."""
    return CHANGES[operator](arguments) if operator in CHANGES else arguments
