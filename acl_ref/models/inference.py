"""What is known of a layer before the model has an input: its outputs' shapes, and what each target makes of it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from ..errors import AclRefError, BadTypeError
from ..geometry import Shape
from ..targets import TARGETS, target_named
from ..targets.model_rules import Feature
from .graph import Arithmetic, Layer, Movement, Recurrence, Unknown, Unsupported, require_modest
from .planned_layer import ArithmeticLayer
from .recurrence import PlannedRecurrence


def with_true_shapes(layer: Layer, first_target: str = TARGETS[0]) -> Layer:
    """Return the layer with the output shapes that its inputs give, or raise Unsupported if it cannot take them.

    The shapes that a file stores may be out of date, and LiteRT too ignores them. `first_target` is asked first.
    """
    if isinstance(layer.work, Movement):
        shapes = _moved_shapes(layer, layer.work)
    elif isinstance(layer.work, Recurrence):
        shapes = [layer.work.output_shape]
    else:
        shapes = [_computed_shape(layer, first_target)]
    if len(shapes) != len(layer.outputs):
        raise Unsupported(f"{len(layer.outputs)} outputs, where it gives {len(shapes)}")
    for info, shape in zip(layer.outputs, shapes, strict=True):
        require_modest(shape)
        if info.quant and info.quant.per_channel and shape != info.shape:
            raise Unsupported(f"a per-channel output of shape {info.shape}, where its inputs give {shape}")
    outputs = tuple(info._replace(shape=shape) for info, shape in zip(layer.outputs, shapes, strict=True))
    return replace(layer, outputs=outputs)


def _moved_shapes(layer: Layer, work: Movement) -> list[Shape]:
    """Find a movement's output shapes, and check its output types, by running it on stacks of no inputs."""
    try:
        results = work.move(*[np.empty((0, *info.shape), info.dtype) for info in layer.inputs])
    except ValueError as error:
        shapes = " and ".join(str(info.shape) for info in layer.inputs[:4])
        raise Unsupported(f"inputs of shapes that it cannot take, {shapes}") from error
    outputs = results[: len(results) - len(layer.state_outputs)]
    for info, result in zip(layer.outputs, outputs, strict=False):
        if info.dtype != result.dtype:
            raise Unsupported(f"an output of type {info.dtype}, where its inputs give {result.dtype}")
    return [result.shape[1:] for result in outputs]


def _computed_shape(layer: Layer, first_target: str) -> Shape:
    """Find the output shape of a layer that calls an operator, by planning it on the first target that takes it."""
    assert isinstance(layer.work, Arithmetic)
    refusals = []
    for target in dict.fromkeys([first_target, *TARGETS]):
        try:
            return ArithmeticLayer(layer, layer.work, target).output_shape
        except AclRefError as error:
            refusals.append(error)
    # Prefer the reason of a target that has the layer's operator and types, and objects to something else.
    reason = min(refusals, key=lambda error: (str(error).startswith("target is"), isinstance(error, BadTypeError)))
    raise Unsupported(f"arguments that no target takes: {reason}")


def refusals_for(features: Iterable[Feature]) -> dict[str, str]:
    """For each target that cannot run a layer with these features, the reason."""
    reasons: dict[str, str] = {}
    for feature, target in product(features, TARGETS):
        rules = target_named(target).model_rules
        if feature in rules.misreads:
            reasons[target] = f"{feature}, which {target} misreads"
        elif feature in rules.unmodelled:
            reasons[target] = feature
    return reasons


def as_on_target(layer: Layer, target: str) -> Layer:
    """Return the layer as one target runs it. Its work is then never a Recurrence, and Unknown if it is refused."""
    if target in layer.refused_on:
        return replace(layer, work=Unknown(layer.refused_on[target]))
    try:
        if isinstance(layer.work, Recurrence):
            planned = PlannedRecurrence(layer.work, target)
            return replace(layer, work=Movement(planned.run, computes=True, over_frames=planned.run_frames))
        if isinstance(layer.work, Movement) and layer.work.under:
            return replace(layer, work=layer.work.under(target_named(target).model_rules))
    except Unsupported as reason:
        return replace(layer, work=Unknown(str(reason)))
    return layer
