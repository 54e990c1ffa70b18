"""Building a small ONNX model, node by node."""

from collections.abc import Sequence

import numpy as np

from ...checks import Array
from ...errors import needs_extra
from ...formats import Quant
from ...plan import Operand, Output

with needs_extra("onnx"):
    import onnx
    from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators
_OPSET, _IR_VERSION = 21, 10  # the first with 16-bit quantization


class Builder:
    """Tensors are known by their names, which the methods return."""

    def __init__(self) -> None:
        self.inputs: dict[str, Array] = {}  # the values to run the model on
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str, operand: Operand) -> str:
        """Add an input of the model that holds one of a call's tensors."""
        self.inputs[name] = np.asarray(operand.data, operand.dtype, order="C")
        return name

    def constant(self, name: str, value: object, dtype: object = None) -> str:
        """Add a constant. A number is put after its name, to keep it apart from others."""
        name = f"{name}_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))  # type: ignore[call-overload]
        return name

    def quant(self, quant: Quant | None) -> list[str]:
        """Add a scale and a zero point, as the quantized operators take them. Floats have neither."""
        if quant is None:
            return []
        zero_point = np.broadcast_to(quant.offset, quant.scale.shape)
        return [self.constant("scale", quant.scale), self.constant("zero_point", zero_point, quant.data_type.dtype)]

    def node(self, kind: str, inputs: Sequence[str], domain: str = "", **attributes: object) -> str:
        """Add an operator, and return the name of its output."""
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], output, None, domain, **attributes))  # type: ignore[arg-type]
        return output

    def reshaped(self, x: str, given: Sequence[int], wanted: Sequence[int]) -> str:
        """Reshape `x` from the shape that it has to the one that is wanted, if they differ."""
        if tuple(given) == tuple(wanted):
            return x
        return self.node("Reshape", [x, self.constant("shape", wanted, np.int64)], allowzero=1)

    def transposed(self, x: str, order: Sequence[int]) -> str:
        """Put the axes of `x` into another order, if it is another."""
        return x if list(order) == sorted(order) else self.node("Transpose", [x], perm=list(order))

    def finish(self, output: Output) -> bytes:
        """The file of the model whose output is that of the last node."""

        def described(name: str, tensor: Array | Output) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), tensor.shape)

        self.nodes[-1].output[0] = "output"
        inputs = [described(name, array) for name, array in self.inputs.items()]
        graph = helper.make_graph(self.nodes, "case", inputs, [described("output", output)], self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in self.nodes):
            opsets.append(helper.make_opsetid(MICROSOFT, 1))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="acl_ref")
        return bytes(model.SerializeToString())
