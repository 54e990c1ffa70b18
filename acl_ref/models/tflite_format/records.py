"""The tables of a `.tflite` file as plain records. Only here can a file turn out to be damaged."""

import struct
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ...backends.tflite_schema import options_table
from ...checks import FLOAT32_MIN_NORMAL, Array
from ...errors import AclRefError, BadFileError, needs_extra
from ...formats import DataType, Quant
from ...geometry import Shape
from ..graph import TensorInfo, Unsupported, read_only, require_modest
from .compressed import densified, unpacked_int4

with needs_extra("tflite"):
    import tflite
    from flatbuffers.table import Table

RETIRED = "-"  # in a list of fields, stands for one that the schema no longer has
_TENSOR_FIELDS, _QUANTIZATION_FIELDS = 10, 7  # how many of each this reader knows

TYPE_NAMES = {number: name for name, number in vars(tflite.TensorType).items() if name.isupper()}
TYPE_NAMES |= {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"}  # newer than the `tflite` package
_TABLE_NAMES = {number: name for name, number in vars(tflite.BuiltinOptions).items() if name.endswith("Options")}
_QUANTIZED = {"uint8": DataType.QASYMM8, "int8": DataType.QASYMM8_SIGNED, "int16": DataType.QSYMM16}
_DTYPES = {name.upper(): np.dtype(name) for name in (*_QUANTIZED, "float16", "float32", "int32", "int64", "bool")}
_DTYPES |= {"INT4": np.dtype(np.int8), "RESOURCE": np.dtype(np.int32)}

# The schema's accessors follow offsets without checking them, so damage surfaces as any of these.
DAMAGE = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

Entry = TypeVar("Entry")


class Storage(StrEnum):
    """How a tensor is stored, as a refusal says it. Only certain inputs of certain operators need not be plain."""

    PLAIN = "a plain tensor"
    INT4 = "a tensor of type INT4"  # two values to a byte, which are unpacked into int8
    SPARSE = "a sparse tensor"
    VARIABLE = "a variable tensor"  # an operator keeps its state in it
    RESOURCE = "a tensor of type RESOURCE"  # not a value, but a handle that names a variable


class TensorRecord(NamedTuple):
    """All that the file says of one tensor."""

    info: TensorInfo
    value: Array | None  # of a constant
    scales: Array  # as stored, also for the types that have no Quant
    zero_points: Array
    storage: Storage = Storage.PLAIN
    signature: Shape = ()  # the shape with -1 for each length that is left open; most files state none


class OperatorRecord(NamedTuple):
    """All that the file says of one operator."""

    kind: str
    inputs: list[int]  # tensor numbers, or -1 for one that is left out
    outputs: list[int]
    intermediates: list[int]  # tensors that only state the quantization of a value inside the operator
    table: str  # the name of its table of options, if it has one
    options: dict[str, Array]
    has_newer_options: bool  # it sets a field that the reader does not know
    custom_options: bytes


class GraphRecord(NamedTuple):
    """One graph of the file. Its tensors are referred to by number."""

    tensors: dict[int, TensorRecord]
    operators: list[OperatorRecord]
    inputs: list[int]
    outputs: list[int]


class _Generated(Protocol):
    """Any of the classes that the `tflite` package generates from the schema."""

    _tab: Table


def read_graph(content: bytes, index: int, option_fields: Mapping[str, Sequence[str]]) -> GraphRecord:
    """Read one graph of a file. Graph 0 is the model, and the others are entered through operators like CALL_ONCE.

    `option_fields` names, for each kind of operator, the fields of its table of options that are to be read.
    """
    try:
        model = tflite.Model.GetRootAs(content, 0)
        graph = _entry(model.Subgraphs, model.SubgraphsLength(), index)
        operators = [_operator(model, graph.Operators(i), option_fields) for i in range(graph.OperatorsLength())]
        inputs, outputs = (_vector(graph, name).tolist() for name in ("Inputs", "Outputs"))
        operands = {number for op in operators for number in (*op.inputs, *op.outputs, *op.intermediates)} - {-1}
        tensors = {number: _tensor(content, model, graph, number) for number in {*inputs, *outputs, *operands}}
        version = model.Version()
    except DAMAGE as error:
        raise BadFileError(f"the model is truncated or damaged ({error})") from None
    if version != 3:
        raise BadFileError(f"the model has schema version {version}, but must have version 3")
    return GraphRecord(tensors, operators, inputs, outputs)


def _entry(vector: Callable[[int], Entry], length: int, position: int) -> Entry:
    """Read one entry of a vector of tables. The schema's own accessors do not check the position."""
    if not 0 <= position < length:
        raise IndexError(f"it refers to entry {position} of {length}")
    return vector(position)


def _vector(table: _Generated | None, name: str) -> Array:
    """Read a table's field that is a vector of numbers. It is empty if the field or the table is left out."""
    if table is None or not getattr(table, f"{name}Length")():
        return np.zeros(0, np.int32)
    return np.asarray(getattr(table, f"{name}AsNumpy")())


def _printable(name: bytes | None) -> str:
    """Decode a name from the file, with control characters escaped so that it is safe to print."""
    return repr((name or b"")[:200].decode(errors="replace"))[1:-1]


def _field_offsets(table: Table) -> list[int]:
    """Where each field lies within the table, or 0 if it is left out."""
    (distance,) = struct.unpack_from("<i", table.Bytes, table.Pos)
    (length,) = struct.unpack_from("<H", table.Bytes, table.Pos - distance)
    return list(struct.unpack_from(f"<{length // 2}H", table.Bytes, table.Pos - distance)[2:])


def _operator(
    model: tflite.Model, operator: tflite.Operator, option_fields: Mapping[str, Sequence[str]]
) -> OperatorRecord:
    """Read one operator, with those of its options that `option_fields` names."""
    kind = _kind(_entry(model.OperatorCodes, model.OperatorCodesLength(), operator.OpcodeIndex()))
    inputs, outputs, intermediates = (
        _vector(operator, name).tolist() for name in ("Inputs", "Outputs", "Intermediates")
    )
    custom_options = _vector(operator, "CustomOptions").tobytes()
    record = OperatorRecord(kind, inputs, outputs, intermediates, "", {}, False, custom_options)
    table, number = operator.BuiltinOptions(), operator.BuiltinOptionsType()
    if not (table and number):
        return record
    name = _TABLE_NAMES.get(number, f"options number {number}")
    if name != options_table(kind):
        return record._replace(table=name)

    fields, reader = option_fields.get(kind, ()), getattr(tflite, name)()
    reader.Init(table.Bytes, table.Pos)
    options = {
        field: _vector(reader, field) if hasattr(reader, f"{field}Length") else np.array(getattr(reader, field)() or 0)
        for field in fields
        if field != RETIRED
    }
    return record._replace(table=name, options=options, has_newer_options=any(_field_offsets(table)[len(fields) :]))


def _kind(code: tflite.OperatorCode) -> str:
    """The operator's name, such as "CONV_2D" or "CUSTOM (its own name)"."""
    # The package's BuiltinCode() gives the deprecated field for any code below 127, even where that is not set.
    table, builtin_code_slot = code._tab, 10
    offset = table.Offset(builtin_code_slot)
    (newer,) = struct.unpack_from("<i", table.Bytes, table.Pos + offset) if offset else (0,)
    number = max(newer, code.DeprecatedBuiltinCode())
    name: str = tflite.BUILTIN_OPCODE2NAME.get(number, f"operator number {number}")
    return f"CUSTOM ({_printable(code.CustomCode())})" if name == "CUSTOM" else name


def _tensor(content: bytes, model: tflite.Model, graph: tflite.SubGraph, number: int) -> TensorRecord:
    """Read one tensor. One that is not supported gets the reason as its `info.problem`."""
    tensor = _entry(graph.Tensors, graph.TensorsLength(), number)
    type_name = TYPE_NAMES.get(tensor.Type(), f"number {tensor.Type()}")
    shape, dtype = tuple(_vector(tensor, "Shape").tolist()), _DTYPES.get(type_name, np.dtype("V"))
    info = TensorInfo(number, _printable(tensor.Name()), shape, dtype, None)
    quantization, data = tensor.Quantization(), _data(content, model, tensor.Buffer())
    scales, zero_points = _vector(quantization, "Scale"), _vector(quantization, "ZeroPoint")
    try:
        _require_known_fields(tensor, type_name)
        require_modest(shape)
        if dtype.name in _QUANTIZED and scales.any():
            info = info._replace(quant=_quant(info, scales, zero_points, quantization.QuantizedDimension()))
        storage = _storage(tensor, type_name)
        signature = tuple(_vector(tensor, "ShapeSignature").tolist())
        return TensorRecord(info, _value(info, data, storage, tensor), scales, zero_points, storage, signature)
    except Unsupported as problem:
        return TensorRecord(info._replace(problem=str(problem)), None, scales, zero_points)


def _data(content: bytes, model: tflite.Model, index: int) -> Array:
    """The bytes of the buffer with this index."""
    if index == 0:  # by convention the empty buffer, which a file need not even have
        return np.zeros(0, np.uint8)
    buffer = _entry(model.Buffers, model.BuffersLength(), index)
    if buffer.Offset() > 1:  # stored behind the flatbuffer
        return np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
    return _vector(buffer, "Data")


def _require_known_fields(tensor: tflite.Tensor, type_name: str) -> None:
    """Raise Unsupported for a tensor whose type, or any other field, this reader does not understand."""
    quantization = tensor.Quantization()
    if type_name not in _DTYPES:
        raise Unsupported(f"a tensor of type {type_name}")
    if any(_field_offsets(tensor._tab)[_TENSOR_FIELDS:]):
        raise Unsupported("a tensor with an external buffer, or another field newer than this reader")
    if quantization and (quantization.DetailsType() or any(_field_offsets(quantization._tab)[_QUANTIZATION_FIELDS:])):
        raise Unsupported("blockwise or custom quantization")


def _quant(info: TensorInfo, scales: Array, zero_points: Array, axis: int) -> Quant:
    """Make a tensor's Quant from its stored scales and zero points."""
    if len(zero_points) not in (0, 1, len(scales)):
        raise Unsupported(f"a tensor with {len(scales)} scales and {len(zero_points)} zero points")
    if len(scales) > 1 and (info.dtype != np.int8 or zero_points.any()):
        raise Unsupported("per-channel quantization that is not int8 with zero points of 0")
    try:
        if len(scales) == 1:
            is_asymmetric_int16 = info.dtype == np.int16 and zero_points.any()
            data_type = DataType.QASYMM16_SIGNED if is_asymmetric_int16 else _QUANTIZED[info.dtype.name]
            return Quant(data_type, scales[0], int(zero_points.sum()))
        # Converters give a channel of zeros a scale of 0. The least scale that a Quant takes has multiplier 0 too.
        scales = np.where((scales >= 0) & (scales < FLOAT32_MIN_NORMAL), FLOAT32_MIN_NORMAL, scales)
        quant = Quant(DataType.QSYMM8_PER_CHANNEL, scales, axis=axis)
        quant.channel_axis(info.shape)
    except AclRefError as error:
        raise Unsupported(f"a tensor whose {error}") from None
    return quant


def _storage(tensor: tflite.Tensor, type_name: str) -> Storage:
    """Tell how a tensor is stored."""
    applies = {
        Storage.INT4: type_name == "INT4",
        Storage.RESOURCE: type_name == "RESOURCE",
        Storage.SPARSE: tensor.Sparsity() is not None,
        Storage.VARIABLE: tensor.IsVariable(),
    }
    storages = [storage for storage in applies if applies[storage]]
    if len(storages) > 1:
        raise Unsupported(" that is also ".join(storages))
    return storages[0] if storages else Storage.PLAIN


def _value(info: TensorInfo, data: Array, storage: Storage, tensor: tflite.Tensor) -> Array | None:
    """Decode a constant's bytes. Return None for a tensor that is not a constant."""
    if storage is Storage.SPARSE:
        return read_only(densified(info, data, tensor.Sparsity()))
    if storage is Storage.VARIABLE and data.size:
        raise Unsupported("a variable tensor with stored values")
    if (info.size and not data.size) or storage in (Storage.VARIABLE, Storage.RESOURCE):
        return None
    if data.size != ((info.size + 1) // 2 if storage is Storage.INT4 else info.size * info.dtype.itemsize):
        type_name = "int4" if storage is Storage.INT4 else info.dtype
        raise Unsupported(f"a constant of {data.size:,} bytes for {info.size:,} values of {type_name}")
    if storage is Storage.INT4:
        return read_only(unpacked_int4(data, info.size).reshape(info.shape))
    stored = np.frombuffer(data, info.dtype.newbyteorder("<")).reshape(info.shape)
    return read_only(np.require(stored, info.dtype, "A"))  # a copy only if it is not aligned
