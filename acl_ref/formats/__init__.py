"""Data types, quantizations and quantized tensors."""

from .data_types import (
    ASYMMETRIC_PER_CHANNEL_TYPES,
    ASYMMETRIC_TYPES,
    BYTE_TYPES,
    FIXED_POINT_TYPES,
    FLOAT_TYPES,
    PLAIN_TYPES,
    SYMMETRIC_TYPES,
    TYPES_WITH_ZERO_POINTS,
    DataType,
    DataTypeLike,
    NumPyTypeName,
    PlainTypeName,
    QuantizedTypeName,
    data_type_named,
    quantized_type_named,
)
from .quant import Quant, quant_with, scales_and_offsets, zero_point
from .tensors import PreparedTensor, QTensor, Tensor, TensorLike, offset_of, with_data

__all__ = [
    "ASYMMETRIC_PER_CHANNEL_TYPES",
    "ASYMMETRIC_TYPES",
    "BYTE_TYPES",
    "FIXED_POINT_TYPES",
    "FLOAT_TYPES",
    "PLAIN_TYPES",
    "SYMMETRIC_TYPES",
    "TYPES_WITH_ZERO_POINTS",
    "DataType",
    "DataTypeLike",
    "NumPyTypeName",
    "PlainTypeName",
    "PreparedTensor",
    "QTensor",
    "Quant",
    "QuantizedTypeName",
    "Tensor",
    "TensorLike",
    "data_type_named",
    "offset_of",
    "quant_with",
    "quantized_type_named",
    "scales_and_offsets",
    "with_data",
    "zero_point",
]
