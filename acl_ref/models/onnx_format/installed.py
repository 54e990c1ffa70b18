"""The values of a model's tensors on the installed ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import replace

import onnx
from onnx import helper, numpy_helper

from ... import checks
from ...backends.onnx_layers.builder import MICROSOFT
from ...backends.runtimes import run_in_child
from ...checks import Array
from .file import IR_WITH_OVERRIDABLE_CONSTANTS
from .nodes import DEQUANTIZE, Graph, Node

_SESSIONS = "acl_ref.backends.onnx_sessions"  # imported only by the child process, where a crash does no harm
_OURS, _UNUSED = "acl_ref/", "unused/"  # prefixes that keep names apart


def _is_a_float_layer(graph: Graph, node: Node) -> bool:
    """Whether a node takes floats and gives floats. The runtime may merge several of those into one."""
    tensors = [graph.tensors.get(name) for name in (node.input(0), node.output)]
    return node.kind != DEQUANTIZE and all(info and not info.problem and info.dtype.kind == "f" for info in tensors)


def _apart_from_new_names(graph: Graph, name: str) -> str:
    """Rename a tensor that the runtime made when it expanded an operator, such as HardSwish, into several nodes.

    It would give the same name to a new tensor when it expands one of the nodes that acl_ref adds.
    """
    return f"expanded/{name}" if name.startswith("_inlfunc") and name not in graph.tensors else name


def _with_outputs(model: onnx.ModelProto, graph: Graph, names: Sequence[str]) -> bytes:
    """The runtime's own optimized `model`, changed so that its outputs are the tensors of `graph` with these names.

    Its integer layers stay as they are, so a layer that acl_ref folds differently shows as a difference. A node of
    `graph` is added only for a float layer, for one that runs in another layout, and for a tensor that it has dropped.
    """
    theirs = {name for node in model.graph.node for name in node.output}
    layers = (node for node in graph.in_order() if node.output not in graph.constants)
    added = [
        node
        for node in layers
        if node.output in graph.rearranged
        or not theirs.issuperset(filter(None, node.outputs))
        or (_is_a_float_layer(graph, node) and node.output not in graph.unsupported)
    ]
    written = {name for node in added for name in node.outputs if name}
    for proto in model.graph.node:
        proto.ClearField("name")
        proto.input[:] = [_apart_from_new_names(graph, name) for name in proto.input]
        proto.output[:] = [
            _UNUSED + name if name in written else _apart_from_new_names(graph, name) for name in proto.output
        ]
    for tensor in model.graph.initializer:
        tensor.name = _UNUSED + tensor.name if tensor.name in written else tensor.name
    for node in added:
        inputs = tuple(_OURS + name if name in graph.constants else name for name in node.inputs)
        model.graph.node.append(replace(node, inputs=inputs).as_proto())
    constants = {name for node in added for name in node.inputs if name in graph.constants}
    model.graph.initializer.extend(numpy_helper.from_array(graph.constants[name], _OURS + name) for name in constants)
    if all(opset.domain != MICROSOFT for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    model.ir_version = max(model.ir_version, IR_WITH_OVERRIDABLE_CONSTANTS)
    fed = [value for value in model.graph.input if value.name in {info.name for info in graph.inputs}]
    del model.graph.input[:], model.graph.output[:], model.graph.value_info[:]
    model.graph.input.extend(fed)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    return bytes(model.SerializeToString())


def run_installed(
    graph: Graph,
    names: Sequence[str],
    content: bytes,
    frames: Sequence[Sequence[Array]],
    runtime: str,
    numbers: Sequence[int],
) -> list[list[Array]]:
    """For each frame of inputs, the values of the tensors with these numbers. `names` has each number's name."""
    checks.choice("runtime for an ONNX model", runtime, ("onnxruntime",))
    if not numbers:  # which the runtime would refuse
        return [[] for _ in frames]
    ((optimized,),) = run_in_child(f"{_SESSIONS}:load_optimizer", content, [[]], runtime)
    exposed = _with_outputs(onnx.load_from_string(optimized.tobytes()), graph, [names[number] for number in numbers])
    return run_in_child(f"{_SESSIONS}:load_for_frames", exposed, frames, runtime)
