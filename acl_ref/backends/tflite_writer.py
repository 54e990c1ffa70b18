"""Writing `.tflite` models. Needs the `tflite` extra."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import needs_extra
from ..formats import QTensor, Quant
from .tflite_schema import ACTIVATIONS, SAME, VALID, options_table

with needs_extra("tflite"):
    import flatbuffers
    import tflite

__all__ = ["ACTIVATIONS", "SAME", "VALID", "Graph"]

_LAST_ONE_BYTE_CODE = 127


class Graph:
    """Builds a model, tensor by tensor and operator by operator. Tensors are numbered in the order they are made.

    Keywords with a capital are fields of the schema, such as StrideH, and None leaves one out. A list is written as a
    vector of int32. Nothing is checked, so that a test can also write a model that is wrong.
    """

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()
        self.inputs: list[int] = []
        # Each list holds the places of finished tables in the builder.
        self._tensors: list[int] = []
        self._operators: list[int] = []
        self._codes: list[int] = []
        self._buffers = [self.table("Buffer")]
        self._other_graphs: list[int] = []

    def table(self, table: str, **fields: object) -> int:
        """Write any table of the schema. The result can be the value of another table's field."""
        values = {name: self._field(value) for name, value in fields.items() if value is not None}
        getattr(tflite, f"{table}Start")(self._builder)
        for name, value in values.items():
            getattr(tflite, f"{table}Add{name}")(self._builder, value)
        return int(getattr(tflite, f"{table}End")(self._builder))

    def _field(self, value: object) -> object:
        """Write a string or a vector, and return its place. A number is its own value."""
        if isinstance(value, str):
            return self._builder.CreateString(value)
        if isinstance(value, list | tuple):
            value = np.array(value, np.int32)
        return self._builder.CreateNumpyVector(value.ravel()) if isinstance(value, np.ndarray) else value

    def vector(self, tables: list[int]) -> int:
        """Write a vector of tables. The result can be the value of a field."""
        self._builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            self._builder.PrependUOffsetTRelative(table)
        return int(self._builder.EndVector())

    def quantization(self, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None) -> int:
        """Write the table for a tensor's Quantization field. It can also hold values that a Quant would refuse."""
        scales = np.array(scale, np.float32, ndmin=1)
        zero_points = np.broadcast_to(zero_point, scales.shape).astype(np.int64)
        return self.table("QuantizationParameters", Scale=scales, ZeroPoint=zero_points, QuantizedDimension=axis)

    def tensor(
        self,
        shape: Sequence[int],
        element: Quant | DTypeLike,
        scale: ArrayLike | None = None,
        data: ArrayLike | None = None,
        **fields: object,
    ) -> int:
        """Add a tensor, and return its number. `scale` is for int32 and int64, which have no Quant."""
        quantization: int | None
        if isinstance(element, Quant):
            dtype = element.data_type.dtype
            axis = element.channel_axis(tuple(shape)) if element.per_channel else None
            quantization = self.quantization(element.scale, element.offset, axis)
        else:
            dtype = np.dtype(element)
            quantization = None if scale is None else self.quantization(scale)
        usual = {
            "Shape": tuple(shape),
            "Name": f"tensor {len(self._tensors)}",
            "Type": getattr(tflite.TensorType, dtype.name.upper()),
            "Quantization": quantization,
            "Buffer": 0 if data is None else self._buffer(np.asarray(data).tobytes()),
        }
        self._tensors.append(self.table("Tensor", **usual | fields))
        return len(self._tensors) - 1

    def _buffer(self, content: bytes) -> int:
        """Store a constant's bytes, and return the buffer's number."""
        self._builder.Prep(16, len(content))  # the runtimes read constants in place, with aligned loads
        self._buffers.append(self.table("Buffer", Data=self._builder.CreateByteVector(content)))
        return len(self._buffers) - 1

    def input(
        self, shape: Sequence[int], element: Quant | DTypeLike, scale: ArrayLike | None = None, **fields: object
    ) -> int:
        """Add a tensor that is the model's next input, and return its number."""
        self.inputs.append(self.tensor(shape, element, scale, None, **fields))
        return self.inputs[-1]

    def constant(self, value: QTensor | ArrayLike, scale: ArrayLike | None = None, **fields: object) -> int:
        """Add a tensor that holds these values, and return its number."""
        data = np.asarray(value)
        element = value.quant if isinstance(value, QTensor) else data.dtype
        return self.tensor(data.shape, element, scale, data, **fields)

    def operator(
        self,
        name: str,
        inputs: Sequence[int],
        shape: Sequence[int],
        element: Quant | DTypeLike,
        scale: ArrayLike | None = None,
        *,
        version: int = 1,
        **options: object,
    ) -> int:
        """Add an operator with one new output tensor, and return that. An input of -1 is one that is left out."""
        output = self.tensor(shape, element, scale)
        self.connect(name, inputs, [output], version=version, table=None, code=None, fields=None, **options)
        return output

    def connect(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        *,
        version: int = 1,
        table: str | None = None,
        code: dict[str, object] | None = None,
        fields: dict[str, object] | None = None,
        **options: object,
    ) -> None:
        """Add an operator between tensors that exist.

        `table` replaces the operator's usual table of options, and "" leaves it out. `code` replaces fields of its
        OperatorCode, such as CustomCode, and `fields` those of the Operator itself, such as Intermediates.
        """
        number = getattr(tflite.BuiltinOperator, name)
        usual = {"BuiltinCode": number, "DeprecatedBuiltinCode": min(number, _LAST_ONE_BYTE_CODE), "Version": version}
        self._codes.append(self.table("OperatorCode", **usual | (code or {})))

        fields = {"OpcodeIndex": len(self._codes) - 1, "Inputs": [*inputs], "Outputs": [*outputs]} | (fields or {})
        table = options_table(name) if table is None else table
        if table:
            # The first union of options is full, and newer tables are in a second.
            union = "BuiltinOptions" if hasattr(tflite.BuiltinOptions, table) else "BuiltinOptions2"
            fields[union] = self.table(table, **options)
            fields[f"{union}Type"] = getattr(getattr(tflite, union), table)
        elif options:
            raise TypeError(f"{name} has no table for the options {', '.join(options)}; name one with table=")
        self._operators.append(self.table("Operator", **fields))

    def finish_other_graph(self) -> int:
        """Make what was added so far a graph without outputs, as CALL_ONCE runs, and start afresh. Return its index."""
        self._other_graphs.append(self._graph(()))
        self.inputs, self._tensors, self._operators = [], [], []
        return len(self._other_graphs)

    def _graph(self, outputs: Sequence[int]) -> int:
        """Write the table of the graph that is being built."""
        tensors, operators = self.vector(self._tensors), self.vector(self._operators)
        return self.table("SubGraph", Tensors=tensors, Operators=operators, Inputs=self.inputs, Outputs=outputs)

    def finish(self, *outputs: int) -> bytes:
        """End the main graph, with these tensors as its outputs, and return the file's bytes."""
        model = self.table(
            "Model",
            Version=3,
            OperatorCodes=self.vector(self._codes),
            Subgraphs=self.vector([self._graph(outputs), *self._other_graphs]),
            Buffers=self.vector(self._buffers),
        )
        self._builder.Finish(model, b"TFL3")
        return bytes(self._builder.Output())
