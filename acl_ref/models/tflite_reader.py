"""Loading a .tflite file through the `tflite` schema package."""

import math
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AclRefError, BadFileError, needs_extra
from ..files.dumps import file_size
from ..formats import DataType, QTensor, Quant
from ..oracle.variants import job_of
from .model import Layer, Model, TensorInfo
from .tflite_operators import MAPPINGS, Node, Unsupported

with needs_extra("tflite"):
    import tflite

MAX_FILE_BYTES = 2**31 - 1
MAX_TENSOR_ELEMENTS = 2**28

_TYPE_NAMES = {number: name for name, number in vars(tflite.TensorType).items() if name.isupper()}
_QUANTIZED = {"UINT8": DataType.QASYMM8, "INT8": DataType.QASYMM8_SIGNED}
_DTYPES = {name: np.dtype(name.lower()) for name in (*_QUANTIZED, "FLOAT32", "INT32", "INT64")}
# The schema's accessors follow offsets without checking them, so damage surfaces as any of these.
_DAMAGE = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def _printable(name: bytes | None) -> str:
    return repr((name or b"")[:200].decode(errors="replace"))[1:-1]


def _item(vector: Any, length: int, position: int) -> Any:
    if not 0 <= position < length:
        raise IndexError(f"it refers to entry {position} of {length}")
    return vector(position)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.model = content, tflite.Model.GetRootAs(content, 0)
        self.graph = _item(self.model.Subgraphs, self.model.SubgraphsLength(), 0)

    def _tensor(self, number: int) -> Any:
        return _item(self.graph.Tensors, self.graph.TensorsLength(), number)

    def info(self, number: int) -> TensorInfo:
        tensor = self._tensor(number)
        kind, quantization, quant = _TYPE_NAMES[tensor.Type()], tensor.Quantization(), None
        shape = tuple(tensor.ShapeAsNumpy().tolist()) if tensor.ShapeLength() else ()
        if kind not in _DTYPES or tensor.Sparsity():
            raise Unsupported(f"a sparse or {kind} tensor" if tensor.Sparsity() else f"a tensor of type {kind}")
        if len(shape) > 8 or min(shape, default=1) < 1 or math.prod(shape) > MAX_TENSOR_ELEMENTS:
            raise Unsupported(f"a tensor of shape {shape[:9]}; the limit is {MAX_TENSOR_ELEMENTS:,} elements")
        if kind in _QUANTIZED:
            if not (quantization and quantization.ScaleLength()):
                raise Unsupported(f"a tensor of type {kind} without a scale")
            scales = quantization.ScaleAsNumpy()
            offsets = quantization.ZeroPointAsNumpy() if quantization.ZeroPointLength() else np.zeros(1, int)
            if len(scales) == 1:
                quant = Quant(_QUANTIZED[kind], scales[0], offsets[0])
            elif kind == "INT8" and not offsets.any():
                quant = Quant(DataType.QSYMM8_PER_CHANNEL, scales, axis=quantization.QuantizedDimension())
            else:
                raise Unsupported("per-channel quantization with zero points")
        return TensorInfo(number, _printable(tensor.Name()), shape, _DTYPES[kind], quant)

    def constant(self, info: TensorInfo) -> Any:
        buffer = _item(self.model.Buffers, self.model.BuffersLength(), self._tensor(info.number).Buffer())
        if buffer.Offset() > 1:  # stored behind the flatbuffer
            data = np.frombuffer(self.content, np.uint8, buffer.Size(), buffer.Offset())
        elif buffer.DataLength():
            data = buffer.DataAsNumpy()
        else:
            return None
        return info.holding(data.view(info.dtype.newbyteorder("<")).astype(info.dtype))

    def kind(self, operator: Any) -> str:
        code = _item(self.model.OperatorCodes, self.model.OperatorCodesLength(), operator.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        name: str = tflite.BUILTIN_OPCODE2NAME.get(number, f"operator number {number}")
        return f"CUSTOM ({_printable(code.CustomCode())})" if name == "CUSTOM" else name

    def layer(self, index: int, operator: Any, kind: str, constants: dict[int, Any]) -> tuple[Layer, list[TensorInfo]]:
        mapping, table, options = MAPPINGS[kind], operator.BuiltinOptions(), None
        if mapping.options and table:
            options = getattr(tflite, mapping.options)()
            options.Init(table.Bytes, table.Pos)
        inputs = [None if number == -1 else self.info(number) for number in operator.InputsAsNumpy().tolist()[:8]]
        node = Node(options, inputs, [info and self.constant(info) for info in inputs], self.info(operator.Outputs(0)))
        used = [self.info(operator.Inputs(position)) for position in mapping.inputs]
        constants |= {
            info.number: node.constants[i]
            for i, info in zip(mapping.inputs, used, strict=True)
            if node.constants[i] is not None
        }
        return Layer(
            index, kind, mapping.operator, tuple(info.number for info in used), node.output, mapping.arguments(node)
        ), used

    def read(self) -> Model:
        layers, constants, refused = [], dict[int, Any](), defaultdict(list)
        for index in range(self.graph.OperatorsLength()):
            operator = self.graph.Operators(index)
            if (kind := self.kind(operator)) not in MAPPINGS:
                refused[kind].append(index)
                continue
            try:
                layer, inputs = self.layer(index, operator, kind, constants)
                _check_and_prepare(layer, inputs)
                layers.append(layer)
            except (Unsupported, AclRefError) as reason:
                refused[
                    f"{kind} with {reason}" if isinstance(reason, Unsupported) else f"{kind}, where {reason}"
                ].append(index)
        if refused:
            listed = "".join(f"\n  {what}: layer {', '.join(map(str, where))}" for what, where in refused.items())
            raise BadFileError(f"the model has unsupported operators:{listed}\nSupported: {', '.join(MAPPINGS)}")
        return self._connected(layers, constants)

    def _connected(self, layers: list[Layer], constants: dict[int, Any]) -> Model:
        inputs = [self.info(number) for number in self.graph.InputsAsNumpy().tolist()]
        known = {*constants, *(info.number for info in inputs)}
        for layer in layers:
            if not known.issuperset(layer.inputs) or layer.output.number in known:
                raise ValueError(f"layer {layer.index} reads a tensor before it is written, or writes one twice")
            known.add(layer.output.number)
        producers = {layer.output.number: layer.index for layer in layers}
        return Model(inputs, layers, [producers[number] for number in self.graph.OutputsAsNumpy().tolist()], constants)


def _check_and_prepare(layer: Layer, inputs: list[TensorInfo]) -> None:
    """Let the operator check its arguments, without computing anything."""
    call = layer.call({i.number: i.holding(np.broadcast_to(i.dtype.type(0), i.shape)) for i in inputs}, "neon")
    job, out = job_of(call, {}), layer.output
    if [n for n in job.shape if n != 1] != [n for n in out.shape if n != 1] and (
        layer.kind not in ("FULLY_CONNECTED", "RESHAPE", "PAD") or math.prod(job.shape) != math.prod(out.shape)
    ):
        raise Unsupported(f"an output of shape {out.shape}, where its inputs give {job.shape}")
    if (job.dtype, call.output_quant) != (out.dtype, out.quant):
        raise Unsupported(
            f"an output of {out.quant or out.dtype}, where its inputs give {call.output_quant or job.dtype}"
        )
    if isinstance(call["weights"], QTensor):  # an empty batch lays out the weights now
        call.replace(x=QTensor(call["x"].data[:0], call["x"].quant)).run()


def load_tflite(path: str | Path) -> Model:
    """Read a quantized model, and refuse it if any of its layers cannot run. Needs the `tflite` extra."""
    path = Path(path)
    if (size := file_size(path)) > MAX_FILE_BYTES:
        raise BadFileError(f"{path}: {size:,} bytes is more than the {MAX_FILE_BYTES:,} that a model may have")
    with path.open("rb") as file:
        if file.read(8)[4:] != b"TFL3":
            raise BadFileError(f"{path}: not a TFLite model; those have the mark TFL3 at byte 4")
    try:
        return _Reader(path.read_bytes()).read()
    except (BadFileError, Unsupported) as error:
        raise BadFileError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise BadFileError(f"{path}: the model is truncated or damaged ({error})") from None
