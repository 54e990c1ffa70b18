"""Turning an ONNX file into a model whose layers are those that ONNX Runtime would run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ... import checks
from ...errors import BadFileError, bad_type, needs_extra
from ...files.dumps import file_size

with needs_extra("onnx"):
    import onnx

    from . import conversions, file, fusing, layouts, simplifying, spreading

from ..graph import Unknown, Unsupported
from ..model import Model
from .installed import run_installed
from .layers import OWN_TARGET, LayerReader
from .nodes import DEQUANTIZE, Graph, Node

# An integer layer may want the stored values behind a DequantizeLinear, and a softmax may need transpositions first.
_NEVER_FOLDED_EARLY = (DEQUANTIZE, "Softmax", "QLinearSoftmax")
# The runtime's rewrites of a graph, in its own order, which decides the outcome. It repeats the first group for as long
# as that changes anything.
_MOST_ROUNDS = 10
_REPEATED_REWRITES = (
    simplifying.remove_idle_nodes,
    simplifying.merge_padding,
    simplifying.merge_into_float_weights,
    simplifying.merge_double_conversions,
    simplifying.merge_repeated_quantizations,
    simplifying.forget_known_shapes,
    simplifying.merge_matmul_and_bias,
    spreading.spread_backward,
    spreading.spread_forward,
    spreading.quantize_float_constants,
    simplifying.transpose_stored_weights,
    simplifying.merge_transpositions,
)
_FINAL_REWRITES = (
    simplifying.postpone_transpositions,
    spreading.spread_backward,  # across the transpositions that were just moved
    fusing.remove_needless_clamps,
    fusing.fuse_arithmetic,
    fusing.move_stored_values,
    fusing.remove_unused_conversions,
    layouts.follow_channels_last,
    layouts.move_softmax_axes_last,
)


def load_onnx(path: str | Path, shapes: Mapping[str, Sequence[int]] | None = None) -> Model:
    """Read a statically quantized ONNX model, in QDQ or QOperator format. Needs the `onnx` extra.

    Each dequantize, operator, quantize that ONNX Runtime would run as one integer layer becomes that layer. Other
    layers run in float. Nodes that only compute constants or shapes are no layers.

    Args:
        path: The `.onnx` file. Its external data must lie inside its own folder.
        shapes: By name, the shape of each input that the file leaves open. An open first axis alone is taken as 1.

    Returns:
        The model, whose default target is "onnxruntime". Layers that cannot run are in its `unsupported`.

    Raises:
        BadFileError: The file is missing or damaged, leaves a shape open, or uses dynamic quantization, float8 or
            blocked scales.
        BadValueError, BadTypeError: `shapes` does not fit the model's inputs.
    """
    if not isinstance(shapes, Mapping | None):
        raise bad_type("shapes", shapes, 'a dict from an input\'s name to its shape, such as {"x": (1, 3, 224, 224)}')
    path = checks.path("path", path)
    size = file_size(path)
    with _errors_naming(str(path)):
        content = file.read_model(path, size).SerializeToString()
    return _read(str(path), content, dict(shapes or {}), ())


def _read(name: str, content: bytes, shapes: Mapping[str, Sequence[int]], more_outputs: Sequence[str]) -> Model:
    """The model that the runtime would run if the tensors in `more_outputs` were outputs of the file too."""
    with _errors_naming(name):
        graph = file.graph_of(onnx.load_from_string(content), shapes)
        file_tensors = [*graph.constants, *(output for node in graph.in_order() for output in node.outputs if output)]
        graph.outputs = [*graph.outputs, *(output for output in more_outputs if output not in graph.outputs)]
        _settle_shapes_and_constants(graph)
        with np.errstate(all="ignore"):
            _rewrite_as_the_runtime_does(graph)
        model = _model_of(graph, name, content)
    return replace(model, file_tensors=file_tensors, with_outputs=partial(_read, name, content, shapes))


def _rewrite_as_the_runtime_does(graph: Graph) -> None:
    """Simplify a graph, and fold its nodes into the integer ones that ONNX Runtime would run."""
    conversions.state_zero_points(graph)
    for _ in range(_MOST_ROUNDS):
        edits_before = graph.edits
        for rewrite in _REPEATED_REWRITES:
            rewrite(graph)
        if graph.edits == edits_before:
            break
    for rewrite in _FINAL_REWRITES:
        rewrite(graph)


@contextmanager
def _errors_naming(path: str) -> Iterator[None]:
    """Make each error about the model's content a BadFileError that names its file."""
    try:
        yield
    except BadFileError as error:
        raise BadFileError(f"{path}: {error}") from None
    except Unsupported as reason:  # from a rewrite, about an attribute that its node's own rule had no need to read
        raise BadFileError(f"{path}: the model is damaged: it has a node with {reason}") from None


def _settle_shapes_and_constants(graph: Graph) -> None:
    """Work out every tensor's shape and type, and replace the nodes that compute constants by those constants."""
    reader = LayerReader(graph)
    for node, layer in reader.layers():
        if isinstance(layer.work, Unknown):
            graph.unsupported.add(node.output)
        _note_what_the_runtime_cannot_know(graph, node)
        has_plain_inputs = node.kind in ("Shape", "Size") or all(
            name in graph.constants for name in node.inputs if name
        )
        if layer.output.name in reader.values and has_plain_inputs and node.kind not in _NEVER_FOLDED_EARLY:
            graph.constants |= {info.name: reader.values[info.name] for info in layer.outputs}
            graph.replace([node])
    graph.tensors = reader.tensors


def _note_what_the_runtime_cannot_know(graph: Graph, node: Node) -> None:
    """Follow open shapes and overridable constants through a node. The runtime computes neither in advance."""
    if graph.overridable.intersection(node.inputs):
        graph.overridable.update(filter(None, node.outputs))
    new_shape = graph.constants.get(node.input(1)) if node.kind == "Reshape" else None
    settles_shape = new_shape is not None and node.inputs[1] not in graph.open_shapes and (new_shape > 0).all()
    if graph.open_shapes.intersection(node.inputs) and not settles_shape:
        graph.open_shapes.update(filter(None, node.outputs))
    if node.kind in ("Shape", "Size"):
        graph.measured.add(node.input(0))


def _model_of(graph: Graph, name: str, content: bytes) -> Model:
    """Make the model of a folded graph. Nodes whose outputs are constant become no layers."""
    reader = LayerReader(graph)
    computed = [layer for _, layer in reader.layers() if layer.output.name not in reader.values]
    layers = [replace(layer, index=index) for index, layer in enumerate(computed)]
    inputs = [reader.tensors[info.name] for info in graph.inputs]
    outputs = [reader.tensors[output] for output in graph.outputs]
    read = [*(info for layer in layers for info in layer.inputs), *outputs]
    constants = {info.number: reader.values[info.name] for info in read if info.name in reader.values}
    graph.constants = reader.values  # now with the dequantized ones
    installed = partial(run_installed, graph, list(reader.tensors))
    return Model(name, content, inputs, layers, outputs, constants, default_target=OWN_TARGET, run_installed=installed)
