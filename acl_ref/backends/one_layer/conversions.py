"""The operators that change a tensor's type."""

import numpy as np

from ...call import Call
from ...checks import FLOAT32, Array, Dtype
from ...formats import PLAIN_TYPES, DataType, QTensor, Quant
from ...parameters.stage import FIXED_POINT
from .builder import Builder, GraphTensor, real_valued
from .scales import ratio_of_scales

_UINT8_MINUS_INT8 = 128


def quantize(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a QUANTIZE layer."""
    x = builder.input(real_valued(call["x"]))
    return builder.operator("QUANTIZE", [x], x.shape, call["quant"])


def dequantize(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a DEQUANTIZE layer."""
    if call["data_type"] != "F32":
        raise NotImplementedError("DEQUANTIZE gives only F32")
    x = builder.input(call["t"])
    return builder.operator("DEQUANTIZE", [x], x.shape, FLOAT32)


def output_stage(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a QUANTIZE from int32, which is the fixed-point stage."""
    out, offset = DataType(call["data_type"]), call["offset"]
    multipliers, shifts = np.unique(call["multiplier"]), np.unique(call["shift"])
    if call["stage"] != FIXED_POINT or multipliers.size != 1 or shifts.size != 1:
        raise NotImplementedError("TFLite's QUANTIZE is a fixed-point stage with one multiplier")
    if not out.min <= offset <= out.max:
        raise NotImplementedError("a zero point is a value of the output's type")
    input_scale, output_scale = ratio_of_scales(multipliers[0], shifts[0])
    quant = Quant(out, output_scale, offset)

    x = builder.input(call["acc"].astype(np.int32, copy=False), input_scale if call["bias"] is None else None)
    if call["bias"] is not None:  # ADD takes int32 only without a scale, which RESHAPE then attaches
        x = builder.operator("ADD", [x, builder.integers(call["bias"])], x.shape, x.element)
        x = builder.operator("RESHAPE", [x, builder.integers(x.shape)], x.shape, x.element, input_scale)
    if out is DataType.QASYMM8:  # from int32, QUANTIZE gives uint8 only by way of int8
        signed = Quant(DataType.QASYMM8_SIGNED, output_scale, offset - _UINT8_MINUS_INT8)
        low, high = (
            None if call[name] is None else call[name] - _UINT8_MINUS_INT8 for name in ("min_bound", "max_bound")
        )
        x = builder.clamped(builder.operator("QUANTIZE", [x], x.shape, signed), low, high)
        return builder.operator("QUANTIZE", [x], x.shape, quant)
    return builder.within_bounds(builder.operator("QUANTIZE", [x], x.shape, quant), call)


def _in_32_bits(given: Array) -> Dtype:
    """The 32-bit type that the operators read a 64-bit array as."""
    if given.dtype.kind == "f":
        return FLOAT32
    is_unsigned = given.dtype.kind == "u" or given.max(initial=0) > DataType.S32.max
    return np.dtype(np.uint32 if is_unsigned else np.int32)


def depth_convert(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a CAST. That wraps, so the policy "saturate" puts a clamp before it."""
    given, out = call["x"], DataType(call["data_type"])
    if call["shift"] or call["fixed_point_position"] is not None or isinstance(given, QTensor) or out.is_quantized:
        raise NotImplementedError("CAST has no shift and no fixed-point types")
    if given.dtype.newbyteorder("=") not in PLAIN_TYPES:  # NumPy's default 64 bits
        given = given.astype(_in_32_bits(given))
    x = builder.input(given)
    source = PLAIN_TYPES[x.dtype]
    if call["policy"] == "saturate" and not source.is_float and not out.is_float:
        if source in (DataType.U16, DataType.U32):  # MINIMUM does not take these types
            x = builder.operator("CAST", [x], x.shape, np.dtype(np.int64))
        x = builder.clamped(x, out.min if out.min > source.min else None, out.max if out.max < source.max else None)
    return builder.operator("CAST", [x], x.shape, out.dtype)


TRANSLATIONS = {function.__name__: function for function in (quantize, dequantize, output_stage, depth_convert)}
