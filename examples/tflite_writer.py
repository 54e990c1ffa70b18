"""Writes small .tflite models, for the examples, tests and benchmarks. Needs the `tflite` extra."""

import flatbuffers
import numpy as np
import tflite

import acl_ref as acl

SAME, VALID = 0, 1
ACTIVATIONS = {None: 0, "relu": 1, "relu_n1_to_1": 2, "relu6": 3}
_OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "L2_POOL_2D": "Pool2DOptions",
    "ADD": "AddOptions",
    "SOFTMAX": "SoftmaxOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
}


class Graph:
    """Tensors are numbered in the order they are made. Options have the schema's names, such as StrideH."""

    def __init__(self):
        self.builder = flatbuffers.Builder()
        self.tensors, self.operators, self.kinds, self.inputs = [], [], [], []
        self.buffers = [self._table("Buffer")]

    def _table(self, table, **fields):
        getattr(tflite, f"{table}Start")(self.builder)
        for name, value in fields.items():
            if value is not None:
                getattr(tflite, f"{table}Add{name}")(self.builder, value)
        return getattr(tflite, f"{table}End")(self.builder)

    def _numbers(self, values, dtype):
        return self.builder.CreateNumpyVector(np.array(values, dtype).ravel())

    def _tables(self, tables):
        self.builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            self.builder.PrependUOffsetTRelative(table)
        return self.builder.EndVector()

    def tensor(self, shape, kind, *, scale=None, data=None):
        """`kind` is a Quant or a dtype. `scale` is for int32, which has no Quant."""
        is_quant = isinstance(kind, acl.Quant)
        dtype, scale = (kind.data_type.dtype, kind.scale) if is_quant else (np.dtype(kind), scale)
        quantization = (
            None
            if scale is None
            else self._table(
                "QuantizationParameters",
                Scale=self._numbers(scale, "f4"),
                ZeroPoint=self._numbers([kind.offset if is_quant else 0] * np.size(scale), "i8"),
                QuantizedDimension=kind.axis if is_quant else 0,
            )
        )
        if data is not None:
            self.builder.Prep(16, data.nbytes)
            self.buffers.append(self._table("Buffer", Data=self.builder.CreateByteVector(data.tobytes())))
        fields = {"Shape": self._numbers(shape, "i4"), "Name": self.builder.CreateString(f"tensor {len(self.tensors)}")}
        fields |= {"Type": getattr(tflite.TensorType, dtype.name.upper()), "Quantization": quantization}
        self.tensors.append(self._table("Tensor", Buffer=0 if data is None else len(self.buffers) - 1, **fields))
        return len(self.tensors) - 1

    def input(self, shape, kind, scale=None):
        self.inputs.append(self.tensor(shape, kind, scale=scale))
        return self.inputs[-1]

    def constant(self, value, scale=None):
        data = np.asarray(value)
        return self.tensor(data.shape, getattr(value, "quant", data.dtype), scale=scale, data=data)

    def operator(self, name, inputs, shape, kind, scale=None, **options):
        """Adds an operator, and returns its output tensor."""
        output = self.tensor(shape, kind, scale=scale)
        fields = {"Inputs": self._numbers(inputs, "i4"), "Outputs": self._numbers([output], "i4")}
        if name in _OPTIONS:
            fields["BuiltinOptions"] = self._table(_OPTIONS[name], **options)
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, _OPTIONS[name])
        self.operators.append(self._table("Operator", OpcodeIndex=len(self.kinds), **fields))
        self.kinds.append(getattr(tflite.BuiltinOperator, name))
        return output

    def finish(self, output):
        """The file's bytes."""
        codes = [self._table("OperatorCode", BuiltinCode=n, DeprecatedBuiltinCode=min(n, 127)) for n in self.kinds]
        ends = {"Inputs": self._numbers(self.inputs, "i4"), "Outputs": self._numbers([output], "i4")}
        graph = self._table(
            "SubGraph", Tensors=self._tables(self.tensors), Operators=self._tables(self.operators), **ends
        )
        lists = {"OperatorCodes": codes, "Subgraphs": [graph], "Buffers": self.buffers}
        model = self._table("Model", Version=3, **{name: self._tables(tables) for name, tables in lists.items()})
        self.builder.Finish(model, b"TFL3")
        return bytes(self.builder.Output())
