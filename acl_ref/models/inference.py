"""What is known of a layer before the model has an input: its outputs' shapes, and what each target makes of it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..errors import AclRefError, BadTypeError
from ..geometry import Shape
from ..targets import TARGETS, target_named
from ..targets.model_rules import Feature
from .graph import Arithmetic, Layer, Movement, Unknown, Unsupported, require_modest
from .planned_layer import ArithmeticLayer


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
            return ArithmeticLayer(layer, layer.work, target).output_shape
        except AclRefError as error:
            refusals.append(error)
    # A target that lacks the layer's types altogether has the least to say.
    reason = min(refusals, key=lambda error: isinstance(error, BadTypeError))
    raise Unsupported(f"arguments that no target takes: {reason}")


def misreadings(features: Iterable[Feature]) -> dict[str, str]:
    """For each target that cannot be trusted with a layer that has these features, the reason."""
    return {
        target: f"{feature}, which {target} misreads"
        for feature in features
        for target in TARGETS
        if feature in target_named(target).model_rules.misreads
    }


def as_on_target(layer: Layer, target: str) -> Layer:
    if target in layer.refused_on:
        return replace(layer, work=Unknown(layer.refused_on[target]))
    if isinstance(layer.work, Movement) and layer.work.under:
        return replace(layer, work=layer.work.under(target_named(target).model_rules))
    return layer
