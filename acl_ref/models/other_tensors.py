"""Making room in a model for the dumps of tensors that are no layer's output.

Users of ONNX often dump every tensor of the file: the inputs, the dequantized weights, and the floats between a
DequantizeLinear and a QuantizeLinear. A runtime that gives those floats cannot have folded the nodes around them into
one integer layer, so it has to be judged on the nodes that it did run.
"""

from collections.abc import Sequence
from dataclasses import replace

from .dump_names import tensors_named
from .graph import Layer, Movement, TensorInfo
from .model import Model

_COPY = Movement(lambda stack: [stack])


def model_for_dumps(model: Model, names: Sequence[str]) -> Model:
    """The model, changed so that each tensor that one of these dumps is named after is the output of some layer.

    A dumped input or constant gets a layer that copies it. For a tensor inside a group of ONNX nodes that became one
    integer layer, the model is read again with those nodes as layers of their own. That changes the layers' indices, so
    it is not done if any dump is named by an index.
    """
    known = [*model.file_tensors, *(info.name for info in model.inputs)]
    dumped, has_indices = tensors_named(model.layers, known, names)
    shown = {info.name for info in model.inputs} | {info.name for layer in model.layers for info in layer.outputs}
    if model.with_outputs and not has_indices and not shown.issuperset(dumped):
        model = model.with_outputs(dumped)
    constants = [info for info in model.outputs if info.number in model.constants]
    given = {info.name: ("input", info) for info in model.inputs}
    given |= {info.name: ("constant", info) for info in constants}
    return _with_copies(model, [given[name] for name in dumped if name in given])


def is_copy(layer: Layer) -> bool:
    """Whether the layer is not the model's own, but stands for the dump of an input or a constant."""
    return layer.work is _COPY


def _with_copies(model: Model, tensors: Sequence[tuple[str, TensorInfo]]) -> Model:
    """The model with a further layer at its end for each kind and tensor, whose output is a copy of that tensor."""
    if not tensors:
        return model
    layers = list(model.layers)
    in_use = [*model.inputs, *model.outputs, *(info for layer in layers for info in (*layer.inputs, *layer.results))]
    first_number = 1 + max(*model.constants, *(info.number for info in in_use), 0)
    for number, (kind, info) in enumerate(tensors, first_number):
        layers.append(Layer(len(layers), kind, (info,), (info._replace(number=number),), _COPY))
    return replace(model, layers=layers)
