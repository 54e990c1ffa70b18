"""What is known of a layer's outputs before the model has an input: their shapes, and sometimes their values."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..errors import AclRefError, BadTypeError
from ..geometry import Shape
from ..targets import TARGETS
from .graph import Arithmetic, Layer, Movement, Unsupported, read_only, require_modest
from .steps import ArithmeticStep

_SMALL_CONSTANT = 4096  # elements


def with_true_shapes(layer: Layer) -> Layer:
    """The layer with the output shapes that its inputs give. A file's own may be stale, and LiteRT too ignores them."""
    shapes = _moved_shapes(layer, layer.work) if isinstance(layer.work, Movement) else [_computed_shape(layer)]
    if len(shapes) != len(layer.outputs):
        raise Unsupported(f"{len(layer.outputs)} outputs, where it gives {len(shapes)}")
    for info, shape in zip(layer.outputs, shapes, strict=True):
        require_modest(shape)
        if info.quant and info.quant.per_channel and shape != info.shape:
            raise Unsupported(f"a per-channel output of shape {info.shape}, where its inputs give {shape}")
    outputs = tuple(info._replace(shape=shape) for info, shape in zip(layer.outputs, shapes, strict=True))
    return replace(layer, outputs=outputs)


def _moved_shapes(layer: Layer, work: Movement) -> list[Shape]:
    try:
        results = work.move(*[np.empty((0, *info.shape), info.dtype) for info in layer.inputs])  # stacks of no inputs
    except ValueError as error:
        shapes = " and ".join(str(info.shape) for info in layer.inputs[:4])
        raise Unsupported(f"inputs of shapes that it cannot take, {shapes}") from error
    for info, result in zip(layer.outputs, results, strict=False):
        if info.dtype != result.dtype:
            raise Unsupported(f"an output of type {info.dtype}, where its inputs give {result.dtype}")
    return [result.shape[1:] for result in results]


def _computed_shape(layer: Layer) -> Shape:
    """From the first target that takes the layer."""
    assert isinstance(layer.work, Arithmetic)
    refusals = []
    for target in TARGETS:
        try:
            return ArithmeticStep(layer, layer.work, target).output_shape
        except AclRefError as error:
            refusals.append(error)
    # A target that lacks the layer's types altogether has the least to say.
    reason = min(refusals, key=lambda error: isinstance(error, BadTypeError))
    raise Unsupported(f"arguments that no target takes: {reason}")


def constant_outputs(layer: Layer, constants: Mapping[int, Array]) -> dict[int, Array]:
    """The outputs, by tensor number, of a layer that only moves constants, such as the parts of a shape."""
    work = layer.work
    if not isinstance(work, Movement) or (work.reads_values and any(i.number not in constants for i in layer.inputs)):
        return {}
    if sum(info.size for info in layer.outputs) > _SMALL_CONSTANT + max(info.size for info in layer.inputs):
        return {}  # loading must not cost more memory than the file warrants
    values = [constants[info.number] if work.reads_values else info.placeholder() for info in layer.inputs]
    results = work.move(*[value[np.newaxis] for value in values])
    return {info.number: read_only(result[0, ...]) for info, result in zip(layer.outputs, results, strict=True)}
