"""From the bytes of an ONNX file to a graph. Whatever is wrong with the file as a whole is refused here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from ... import checks
from ...checks import FLOAT32, INT64, Array, Dtype
from ...errors import BadFileError, bad_type, bad_value
from ...files.dumps import file_size
from ...geometry import Shape
from ..graph import TensorInfo, Unsupported, read_only, require_modest
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node

MAX_FILE_BYTES = 2**31 - 1  # of the file together with its external data
IR_WITH_OVERRIDABLE_CONSTANTS = 4  # before this version of the format, every constant had to be listed as an input
_OLDEST_OPSET = 7
_TYPE_NAMES = {number: name for name, number in TensorProto.DataType.items()}
_SUPPORTED_TYPES = "FLOAT DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64".split()  # noqa: SIM905
_BLOCKED_OPERATORS = ("MatMulNBits", "MatMulBnb4", "GatherBlockQuantized")
_CONSTANT_TYPES: dict[str, Dtype] = {
    "value_float": FLOAT32,
    "value_floats": FLOAT32,
    "value_int": INT64,
    "value_ints": INT64,
}


def dtype_of(element_type: int) -> Dtype:
    """The NumPy type of one of ONNX's element types. Raises Unsupported for one that acl_ref cannot hold."""
    if (name := _TYPE_NAMES.get(element_type, element_type)) not in _SUPPORTED_TYPES:
        raise Unsupported(f"a tensor of type {name}")
    return np.dtype(helper.tensor_dtype_to_np_dtype(element_type))


def described(name: str, element_type: int, shape: Shape) -> TensorInfo:
    """A tensor's description, whose `problem` says so if it is of an unsupported type or size."""
    try:
        require_modest(shape)
        return TensorInfo(0, name, shape, dtype_of(element_type), None)
    except Unsupported as problem:
        return TensorInfo(0, name, (), FLOAT32, None, str(problem))


def fixed_shape(value_type: onnx.TypeProto) -> Shape | None:
    """The shape that a type states, or None if it leaves any of it open."""
    dimensions = value_type.tensor_type.shape.dim
    is_fixed = value_type.tensor_type.HasField("shape") and all(each.dim_value > 0 for each in dimensions)
    return tuple(each.dim_value for each in dimensions) if is_fixed else None


def values_of(tensor: TensorProto) -> Array:
    """A stored tensor's values, read-only. Raises Unsupported for an unsupported type or size."""
    dtype = dtype_of(tensor.data_type)
    require_modest(tuple(tensor.dims))
    try:
        return read_only(np.array(numpy_helper.to_array(tensor), dtype))
    except (ValueError, TypeError):
        shape = tuple(tensor.dims)
        raise BadFileError(f"the data of the tensor {tensor.name} does not fill its shape, {shape}") from None


def read_model(path: Path, size: int) -> onnx.ModelProto:
    """Parse a file of `size` bytes, and move its external data into it."""
    if size > MAX_FILE_BYTES:
        raise BadFileError(f"{size:,} bytes is more than the {MAX_FILE_BYTES:,} that a model may have")
    content, model = path.read_bytes(), onnx.ModelProto()
    if content[4:8] == b"TFL3":
        raise BadFileError("this is a TFLite model; load_tflite reads it")
    try:
        model.ParseFromString(content)
    except (DecodeError, UnicodeDecodeError):
        raise BadFileError("not an ONNX model, or one that is damaged or cut short") from None
    if not (model.graph.output and model.ir_version):
        raise BadFileError("not an ONNX model, or a damaged one: it has no graph with an output")
    for part in list(_parts_of(model)):
        _refuse_other_quantization(part)
        if isinstance(part, TensorProto) and part.data_location == TensorProto.EXTERNAL:
            size += _load_external_data(part, path.parent, MAX_FILE_BYTES - size)
    return model


def _parts_of(message: Message) -> Iterator[Message]:
    """A message and all those inside it, at any depth. Text that is not UTF-8 is refused on the way."""
    yield message
    if isinstance(message, TensorProto):  # listing its fields would copy its data
        fields = [
            (message.DESCRIPTOR.fields_by_name[name], getattr(message, name)) for name in ("name", "external_data")
        ]
    else:
        fields = message.ListFields()
    for descriptor, value in fields:
        if descriptor.type not in (descriptor.TYPE_MESSAGE, descriptor.TYPE_STRING) or descriptor.name == "doc_string":
            continue
        for item in [value] if isinstance(value, Message | str | bytes) else value:
            if isinstance(item, bytes):
                raise BadFileError(f"the model is damaged: the text {item[:40]!r} is not UTF-8")
            if isinstance(item, Message):
                yield from _parts_of(item)


def _refuse_other_quantization(part: Message) -> None:
    """Refuse, by name, the kinds of quantization that are not static, in integers, and per tensor or per channel."""
    element_type = 0
    if isinstance(part, onnx.NodeProto):
        attributes = {attribute.name: attribute.i for attribute in part.attribute}
        is_conversion = part.op_type in (QUANTIZE, DEQUANTIZE)
        if part.op_type.startswith("DynamicQuantize"):
            raise BadFileError(f"dynamic quantization ({part.op_type}) is not supported; quantize the model statically")
        if part.op_type in _BLOCKED_OPERATORS or (is_conversion and attributes.get("block_size")):
            raise BadFileError(f"blocked scales ({part.op_type}) are not supported, only those per tensor or channel")
        element_type = attributes.get("output_dtype" if is_conversion else "to", 0)  # the latter is a Cast's
    elif isinstance(part, TensorProto):
        element_type = part.data_type
    elif isinstance(part, onnx.TypeProto.Tensor):
        element_type = part.elem_type
    if (name := _TYPE_NAMES.get(element_type, "")).startswith("FLOAT8"):
        raise BadFileError(f"float8 ({name}) is not supported, only quantization to integers")


def _load_external_data(tensor: TensorProto, folder: Path, most_bytes: int) -> int:
    """Move a tensor's data from a file inside `folder` into the tensor, and return how many bytes that is."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    where = f"the external data of {tensor.name}, {location!r},"
    try:
        path = (folder / location).resolve()  # which follows links
        if not path.is_relative_to(folder.resolve()):
            raise BadFileError(f"{where} is outside the model's own folder, and so is not read")
        available = file_size(path)
        offset = int(entries.get("offset", 0))
        length = int(entries.get("length", available - offset))
    except BadFileError:
        raise
    except (ValueError, OSError, RuntimeError):
        raise BadFileError(f"{where} has a location, an offset or a length that cannot be used") from None
    if min(offset, length) < 0 or offset + length > available:
        raise BadFileError(f"{where} has {available:,} bytes, but {length:,} are wanted from byte {offset:,}")
    if length > most_bytes:
        raise BadFileError(f"with its external data, the model has more than {MAX_FILE_BYTES:,} bytes")
    with path.open("rb") as file:
        file.seek(offset)
        tensor.raw_data = file.read(length)
    tensor.data_location = TensorProto.DEFAULT
    del tensor.external_data[:]
    return length


def _input_shape(value: onnx.ValueInfoProto, given: object) -> Shape:
    """The shape of one of the model's inputs: the user's, or else the file's, with 1 for an open batch size."""
    has_rank, dimensions = value.type.tensor_type.HasField("shape"), value.type.tensor_type.shape.dim
    stated = [each.dim_value if each.dim_value > 0 else each.dim_param or "?" for each in dimensions]
    shown = f"({', '.join(map(str, stated))})" if has_rank else "none"
    if given is None:
        if not has_rank or any(isinstance(length, str) for length in stated[1:]):
            advice = f'give it, as in shapes={{"{value.name}": (...)}} or --shape {value.name}=...'
            raise BadFileError(f"the shape of the input {value.name} is left open, as {shown}; {advice}")
        return tuple(length if isinstance(length, int) else 1 for length in stated)
    name = f"shapes[{value.name!r}]"
    if not isinstance(given, tuple | list | np.ndarray):
        raise bad_type(name, given, "a tuple of lengths")
    shape = tuple(checks.integer(f"a length in {name}", length, 1) for length in given)
    fits = all(isinstance(own, str) or own == length for own, length in zip(stated, shape, strict=False))
    if has_rank and not (fits and len(shape) == len(stated)):
        raise bad_value(name, shape, f"one that fits the file's, {shown}")
    return shape


def _inputs(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> list[TensorInfo]:
    """The inputs that a user feeds. Old files also list their constants as inputs."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = {value.name: value for value in model.graph.input if value.name not in constants}
    for name in shapes.keys() - inputs.keys():
        raise bad_value("a name in shapes", name, f"that of one of the model's inputs: {', '.join(inputs)}")
    if not inputs:
        raise BadFileError("the model has no input")
    return [
        described(name, value.type.tensor_type.elem_type, _input_shape(value, shapes.get(name)))
        for name, value in inputs.items()
    ]


def _add_constant(graph: Graph, name: str, tensor: TensorProto) -> None:
    """Describe a stored tensor in the graph, and add its values if they are of a supported type and size."""
    graph.tensors[name] = info = described(name, tensor.data_type, tuple(tensor.dims))
    if not info.problem:
        graph.constants[name] = values_of(tensor)


def _constant_of(node: onnx.NodeProto) -> TensorProto | None:
    """The value of a Constant node, unless it is text or sparse."""
    if node.op_type != "Constant" or len(node.attribute) != 1 or len(node.output) != 1:
        return None
    (attribute,) = node.attribute
    if attribute.type == AttributeProto.TENSOR:
        return cast(TensorProto, attribute.t)
    numbers = (AttributeProto.FLOAT, AttributeProto.FLOATS, AttributeProto.INT, AttributeProto.INTS)
    if attribute.name in _CONSTANT_TYPES and attribute.type in numbers and not attribute.ref_attr_name:
        value = np.array(helper.get_attribute_value(attribute))
        return numpy_helper.from_array(value.astype(_CONSTANT_TYPES[attribute.name]))
    return None


def graph_of(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> Graph:
    """The model's graph, in which every tensor that is read has exactly one source."""
    opset = next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)
    if opset < _OLDEST_OPSET:
        raise BadFileError(f"the model's opset is {opset or 'missing'}, but must be at least {_OLDEST_OPSET}")
    graph = Graph(_inputs(model, shapes), [value.name for value in model.graph.output], opset)
    for tensor in model.graph.initializer:
        _add_constant(graph, tensor.name, tensor)
    graph.open_shapes = {value.name for value in model.graph.input if fixed_shape(value.type) is None}
    if model.ir_version >= IR_WITH_OVERRIDABLE_CONSTANTS:
        graph.overridable = graph.constants.keys() & {value.name for value in model.graph.input}
    for place, node in enumerate(model.graph.node):
        if not any(node.output):
            raise BadFileError(f"node {place} ({node.op_type}) has no output")
        node.output[0] = node.output[0] or f"unused_output_of_node_{place}"  # an LSTM may leave its first one out
        for name in graph.tensors.keys() & set(node.output):
            raise BadFileError(f"node {place} ({node.op_type}) writes the tensor {name}, which already has a value")
        if (constant := _constant_of(node)) is not None and not graph.producer(node.output[0]):
            _add_constant(graph, node.output[0], constant)
            continue
        attributes = {attribute.name: attribute for attribute in node.attribute}
        domain = "" if node.domain == "ai.onnx" else node.domain
        graph.add(Node(node.op_type, tuple(node.input), tuple(node.output), attributes, domain), place)

    for name in [*(name for node in graph.in_order() for name in node.inputs if name), *graph.outputs]:
        if name not in graph.tensors and not graph.producer(name):
            raise BadFileError(f"nothing gives a value to the tensor {name}")
    # What the file says of the other tensors serves only after a layer that acl_ref cannot run.
    for value in (*model.graph.value_info, *model.graph.output):
        if graph.producer(value.name) and (shape := fixed_shape(value.type)) is not None and math.prod(shape):
            graph.tensors[value.name] = described(value.name, value.type.tensor_type.elem_type, shape)
    return graph
