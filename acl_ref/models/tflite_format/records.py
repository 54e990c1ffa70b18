"""The tables of a `.tflite` file as plain records. Only here can a file turn out to be damaged."""

import struct
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ...checks import FLOAT32_MIN_NORMAL, Array
from ...errors import AclRefError, BadFileError, needs_extra
from ...formats import DataType, Quant
from ...geometry import Shape
from ..graph import TensorInfo, Unsupported, read_only, require_modest

with needs_extra("tflite"):
    import tflite
    from flatbuffers.table import Table

# Every field of each table of options that the rules use or have reason to ignore, in the schema's order.
_OPTION_FIELDS = {
    "AddOptions": "FusedActivationFunction PotScaleInt16",
    "ArgMaxOptions": "OutputType",
    "CastOptions": "InDataType OutDataType",
    "ConcatenationOptions": "Axis FusedActivationFunction",
    "Conv2DOptions": "Padding StrideW StrideH FusedActivationFunction DilationWFactor DilationHFactor "
    "QuantizedBiasType",
    "DepthToSpaceOptions": "BlockSize",
    "DepthwiseConv2DOptions": "Padding StrideW StrideH DepthMultiplier FusedActivationFunction DilationWFactor "
    "DilationHFactor",
    "FullyConnectedOptions": "FusedActivationFunction WeightsFormat KeepNumDims AsymmetricQuantizeInputs "
    "QuantizedBiasType",
    "LeakyReluOptions": "Alpha",
    "MulOptions": "FusedActivationFunction",
    "PackOptions": "ValuesCount Axis",
    "Pool2DOptions": "Padding StrideW StrideH FilterWidth FilterHeight FusedActivationFunction",
    "ReducerOptions": "KeepDims",
    "ReshapeOptions": "NewShape",
    "ResizeBilinearOptions": "- - AlignCorners HalfPixelCenters",  # the first two are retired
    "ResizeNearestNeighborOptions": "AlignCorners HalfPixelCenters",
    "ShapeOptions": "OutType",
    "SoftmaxOptions": "Beta",
    "SpaceToDepthOptions": "BlockSize",
    "SplitOptions": "NumSplits",
    "SplitVOptions": "NumSplits",
    "SqueezeOptions": "SqueezeDims",
    "StridedSliceOptions": "BeginMask EndMask EllipsisMask NewAxisMask ShrinkAxisMask Offset",
    "SubOptions": "FusedActivationFunction PotScaleInt16",
    "TransposeConvOptions": "Padding StrideW StrideH FusedActivationFunction QuantizedBiasType",
    "UnpackOptions": "Num Axis",
}
_TENSOR_FIELDS, _QUANTIZATION_FIELDS = 10, 7  # how many of each this reader knows

TYPE_NAMES = {number: name for name, number in vars(tflite.TensorType).items() if name.isupper()}
TYPE_NAMES |= {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"}  # newer than the `tflite` package
_TABLE_NAMES = {number: name for name, number in vars(tflite.BuiltinOptions).items() if name.endswith("Options")}
_QUANTIZED = {"UINT8": DataType.QASYMM8, "INT8": DataType.QASYMM8_SIGNED, "INT16": DataType.QSYMM16}
_DTYPES = {name: np.dtype(name.lower()) for name in (*_QUANTIZED, "FLOAT16", "FLOAT32", "INT32", "INT64")}

# The schema's accessors follow offsets without checking them, so damage surfaces as any of these.
_DAMAGE = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

Entry = TypeVar("Entry")


class TensorRecord(NamedTuple):
    info: TensorInfo
    value: Array | None  # of a constant
    scales: Array  # as stored, also for the types that have no Quant
    zero_points: Array


class OperatorRecord(NamedTuple):
    kind: str
    inputs: list[int]  # tensor numbers, or -1 for one that is left out
    outputs: list[int]
    table: str  # the name of its table of options, if it has one
    options: dict[str, Array]
    has_newer_options: bool


class ModelRecord(NamedTuple):
    tensors: dict[int, TensorRecord]
    operators: list[OperatorRecord]
    inputs: list[int]
    outputs: list[int]


class _Generated(Protocol):
    """Any of the schema's classes."""

    _tab: Table


def read_records(content: bytes) -> ModelRecord:
    """The main graph. Others are only ever entered through an operator such as WHILE."""
    try:
        model = tflite.Model.GetRootAs(content, 0)
        graph = _entry(model.Subgraphs, model.SubgraphsLength(), 0)
        operators = [_operator(model, graph.Operators(index)) for index in range(graph.OperatorsLength())]
        inputs, outputs = (_vector(graph, name).tolist() for name in ("Inputs", "Outputs"))
        used = {*inputs, *outputs} | {n for op in operators for n in (*op.inputs, *op.outputs) if n != -1}
        tensors = {number: _tensor(content, model, graph, number) for number in used}
        version = model.Version()
    except _DAMAGE as error:
        raise BadFileError(f"the model is truncated or damaged ({error})") from None
    if version != 3:
        raise BadFileError(f"the model has schema version {version}, but must have version 3")
    return ModelRecord(tensors, operators, inputs, outputs)


def _entry(vector: Callable[[int], Entry], length: int, position: int) -> Entry:
    if not 0 <= position < length:
        raise IndexError(f"it refers to entry {position} of {length}")
    return vector(position)


def _vector(table: _Generated | None, name: str) -> Array:
    if table is None or not getattr(table, f"{name}Length")():
        return np.zeros(0, np.int32)
    return np.asarray(getattr(table, f"{name}AsNumpy")())


def _printable(name: bytes | None) -> str:
    return repr((name or b"")[:200].decode(errors="replace"))[1:-1]


def _field_offsets(table: Table) -> list[int]:
    """Where each field lies within the table, or 0 if it is left out."""
    (distance,) = struct.unpack_from("<i", table.Bytes, table.Pos)
    (length,) = struct.unpack_from("<H", table.Bytes, table.Pos - distance)
    return list(struct.unpack_from(f"<{length // 2}H", table.Bytes, table.Pos - distance)[2:])


def _operator(model: tflite.Model, operator: tflite.Operator) -> OperatorRecord:
    kind = _kind(_entry(model.OperatorCodes, model.OperatorCodesLength(), operator.OpcodeIndex()))
    inputs, outputs = (_vector(operator, name).tolist() for name in ("Inputs", "Outputs"))
    table, number = operator.BuiltinOptions(), operator.BuiltinOptionsType()
    if not (table and number):
        return OperatorRecord(kind, inputs, outputs, "", {}, False)

    name = _TABLE_NAMES.get(number, f"options number {number}")
    fields, options = _OPTION_FIELDS.get(name, "").split(), {}
    for field in filter(str.isalnum, fields):
        reader = getattr(tflite, name)()
        reader.Init(table.Bytes, table.Pos)
        is_vector = hasattr(reader, f"{field}Length")
        options[field] = _vector(reader, field) if is_vector else np.array(getattr(reader, field)())
    return OperatorRecord(kind, inputs, outputs, name, options, any(_field_offsets(table)[len(fields) :]))


def _kind(code: tflite.OperatorCode) -> str:
    # The package's BuiltinCode() gives the deprecated field for any code below 127, even where that is not set.
    table, builtin_code_slot = code._tab, 10
    offset = table.Offset(builtin_code_slot)
    (newer,) = struct.unpack_from("<i", table.Bytes, table.Pos + offset) if offset else (0,)
    number = max(newer, code.DeprecatedBuiltinCode())
    name: str = tflite.BUILTIN_OPCODE2NAME.get(number, f"operator number {number}")
    return f"CUSTOM ({_printable(code.CustomCode())})" if name == "CUSTOM" else name


def _tensor(content: bytes, model: tflite.Model, graph: tflite.SubGraph, number: int) -> TensorRecord:
    tensor = _entry(graph.Tensors, graph.TensorsLength(), number)
    type_name = TYPE_NAMES.get(tensor.Type(), f"number {tensor.Type()}")
    shape, dtype = tuple(_vector(tensor, "Shape").tolist()), _DTYPES.get(type_name, np.dtype("V"))
    info = TensorInfo(number, _printable(tensor.Name()), shape, dtype, None)
    quantization, data = tensor.Quantization(), _data(content, model, tensor.Buffer())
    scales, zero_points = _vector(quantization, "Scale"), _vector(quantization, "ZeroPoint")
    try:
        _require_ordinary(tensor, type_name)
        require_modest(shape)
        if type_name in _QUANTIZED and scales.any():
            info = info._replace(quant=_quant(type_name, scales, zero_points, quantization.QuantizedDimension(), shape))
        return TensorRecord(info, _value(info, data), scales, zero_points)
    except Unsupported as problem:
        return TensorRecord(info._replace(problem=str(problem)), None, scales, zero_points)


def _data(content: bytes, model: tflite.Model, index: int) -> Array:
    if index == 0:  # by convention the empty buffer, which a file need not even have
        return np.zeros(0, np.uint8)
    buffer = _entry(model.Buffers, model.BuffersLength(), index)
    if buffer.Offset() > 1:  # stored behind the flatbuffer
        return np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
    return _vector(buffer, "Data")


def _require_ordinary(tensor: tflite.Tensor, type_name: str) -> None:
    quantization = tensor.Quantization()
    if type_name not in _DTYPES:
        raise Unsupported(f"a tensor of type {type_name}")
    if tensor.Sparsity():
        raise Unsupported("a sparse tensor")
    if tensor.IsVariable():
        raise Unsupported("a variable tensor")
    if any(_field_offsets(tensor._tab)[_TENSOR_FIELDS:]):
        raise Unsupported("a tensor with an external buffer, or another field newer than this reader")
    if quantization and (quantization.DetailsType() or any(_field_offsets(quantization._tab)[_QUANTIZATION_FIELDS:])):
        raise Unsupported("blockwise or custom quantization")


def _quant(type_name: str, scales: Array, zero_points: Array, axis: int, shape: Shape) -> Quant:
    if len(zero_points) not in (0, 1, len(scales)):
        raise Unsupported(f"a tensor with {len(scales)} scales and {len(zero_points)} zero points")
    if len(scales) > 1 and (type_name != "INT8" or zero_points.any()):
        raise Unsupported("per-channel quantization that is not int8 with zero points of 0")
    try:
        if len(scales) == 1:
            return Quant(_QUANTIZED[type_name], scales[0], int(zero_points.sum()))
        # Converters give a channel of zeros a scale of 0. The least scale that a Quant takes has multiplier 0 too.
        scales = np.where((scales >= 0) & (scales < FLOAT32_MIN_NORMAL), FLOAT32_MIN_NORMAL, scales)
        quant = Quant(DataType.QSYMM8_PER_CHANNEL, scales, axis=axis)
        quant.channel_axis(shape)
    except AclRefError as error:
        raise Unsupported(f"a tensor whose {error}") from None
    return quant


def _value(info: TensorInfo, data: Array) -> Array | None:
    if info.size and not data.size:
        return None
    if data.size != info.size * info.dtype.itemsize:
        raise Unsupported(f"a constant of {data.size:,} bytes for {info.size:,} values of {info.dtype}")
    stored = np.frombuffer(data, info.dtype.newbyteorder("<")).reshape(info.shape)
    return read_only(np.require(stored, info.dtype, "A"))  # a copy only if it is not aligned
