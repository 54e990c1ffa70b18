"""Which nodes ONNX Runtime runs in NHWC, though the file has them in NCHW.

It runs each integer convolution in NHWC, between two transpositions. Then it moves the second one past later nodes
wherever it expects that to save work, in the hope that it meets the next convolution's first one and both cancel.
"""

from .conversions import dequantizing, quantizing
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node

_TO_NCHW = [0, 3, 1, 2]
# A transposition can be moved past these. It applies to all inputs of the first group, and to one of the second.
_OF_SEVERAL_TENSORS = {
    *("Add", "And", "Concat", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mul"),
    *("Or", "PRelu", "Pow", "Sub", "Sum", "Where"),
}
_OF_ONE_TENSOR = {
    *("Abs", "Cast", "Ceil", "Clip", "Cos", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish"),
    *("Identity", "LeakyRelu", "Log", "Neg", "Not", "Reciprocal", "Relu", "Round", "Sigmoid", "Sign", "Sin"),
    *("Softplus", "Sqrt", "Tanh", "Softmax", "LogSoftmax", "MaxPool", "Pad", "Resize", "Slice", "Split", "Tile"),
    *("ArgMax", "ArgMin", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", QUANTIZE, DEQUANTIZE),
    *("QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearLeakyRelu", "QLinearSigmoid", "QLinearSoftmax"),
}
# These start with a transposition, or can take one up.
_ABSORBING = ("QLinearConv", "Transpose", "Reshape", "Squeeze", "Unsqueeze")


def _transposable_inputs(node: Node) -> tuple[str, ...]:
    """The inputs to transpose if a node is to run in another layout. There are none if it cannot."""
    if node.kind in ("QLinearAdd", "QLinearMul"):
        return node.inputs[0], node.inputs[3]
    if node.kind == "QLinearConcat":
        return node.inputs[2::3]
    if node.kind in _OF_SEVERAL_TENSORS:
        return node.inputs
    return node.inputs[:1] if node.kind in _OF_ONE_TENSOR else ()


def _is_image_of_bytes(graph: Graph, name: str) -> bool:
    """Whether the named tensor has four dimensions and an 8-bit type."""
    return len(graph.tensors[name].shape) == 4 and graph.tensors[name].dtype.itemsize == 1


def blends_integers(graph: Graph, node: Node) -> bool:
    """Whether a node is a linear Resize of an 8-bit image."""
    is_linear = node.kind == "Resize" and node.choice("mode", ("nearest", "linear")) == "linear"
    return is_linear and _is_image_of_bytes(graph, node.inputs[0])


def _is_dropped(graph: Graph, node: Node) -> bool:
    """Whether a node is part of a DequantizeLinear and a QuantizeLinear that undoes it. The runtime drops both."""
    real = node.inputs[0] if node.kind == QUANTIZE else node.output
    before, after = dequantizing(graph, real), quantizing(graph, real)
    return bool(before and after and before.equals(after))


def _leading_to_transpositions(nodes: list[Node]) -> set[str]:
    """The tensors from which a transposition could be moved on until it meets another."""
    leading: set[str] = set()
    for node in reversed(nodes):
        if node.kind in ("QLinearConv", "Transpose"):
            leading.add(node.inputs[0])
        elif leading.intersection(node.outputs):
            leading.update(_transposable_inputs(node))
    return leading


def _saves_work(graph: Graph, node: Node, in_nhwc: set[str], leading: set[str]) -> bool:
    """Whether the runtime expects to gain by running a node in NHWC, given the tensors that it holds so already."""

    def work(name: str) -> int:
        """Its estimate for transposing a tensor: the number of axes that are longer than 1."""
        return sum(length != 1 for length in graph.tensors[name].shape)

    def extra_work(name: str) -> int:
        if name not in in_nhwc:
            return 0 if name in graph.constants else work(name)
        readers_follow = all(_transposable_inputs(each) or each.kind in _ABSORBING for each in graph.readers(name))
        return -work(name) if readers_follow and name not in graph.outputs else 0

    of_output = 0 if leading.intersection(node.outputs) else work(node.output)
    return sum(map(extra_work, _transposable_inputs(node))) + of_output < 0


def nodes_in_nhwc(graph: Graph) -> list[Node]:
    """The nodes that the runtime moves to NHWC after its convolutions, or after a file's own Transpose to NCHW."""
    nodes = [node for node in graph.in_order() if node.output not in graph.unsupported]
    leading, moved = _leading_to_transpositions(nodes), []
    in_nhwc: set[str] = set()
    for node in nodes:
        if len(graph.tensors[node.output].shape) != 4:
            continue
        if node.kind == "QLinearConv" or (node.kind == "Transpose" and node.integers("perm") == _TO_NCHW):
            in_nhwc.add(node.output)
        elif in_nhwc.intersection(_transposable_inputs(node)):
            if node.kind == "MaxPool":  # only its integer kernel has a version for NHWC
                is_moved = _is_image_of_bytes(graph, node.output)
            else:
                is_always_moved = blends_integers(graph, node) or _is_dropped(graph, node)
                is_moved = is_always_moved or _saves_work(graph, node, in_nhwc, leading)
            if is_moved:
                moved.append(node)
                in_nhwc.update(filter(None, node.outputs))
    return moved
