"""A model's layers as an installed runtime computes them."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args, overload

import numpy as np

from .. import checks
from ..backends.targets import installed_target
from ..checks import Array
from ..errors import BadFileError, bad_value
from .given_dumps import RuntimeDumps
from .graph import Layer
from .model import Model

RuntimeName: TypeAlias = Literal["litert", "xnnpack", "tflite-micro", "onnxruntime"]
Dumps: TypeAlias = dict[int, Array | tuple[Array, ...]]


@overload
def runtime_dumps(model: Model, *inputs: object, runtime: RuntimeName, stream: Literal[False] = False) -> Dumps: ...
@overload
def runtime_dumps(model: Model, *inputs: object, runtime: RuntimeName, stream: Literal[True]) -> list[Dumps]: ...
def runtime_dumps(model: Model, *inputs: object, runtime: RuntimeName, stream: bool = False) -> Dumps | list[Dumps]:
    """Run a model's file on an installed runtime, and collect every layer's output, for `compare_layers`.

    Args:
        model: The model.
        *inputs: An array for each of the model's inputs, as for `Model.run`. With `stream`, a batch of consecutive
            frames for each, as for `Model.predict`.
        runtime: "litert", "xnnpack" or "tflite-micro" for a `.tflite` file, and "onnxruntime" for an ONNX file.
        stream: Whether the inputs are consecutive frames, between which the runtime keeps its state.

    Returns:
        The output by layer index, or a tuple for a layer with several. With `stream`, a list of these, one for each
        frame. A layer with no outputs is left out, and so is one on constants that XNNPACK folds away.
        An output of a type that acl_ref cannot hold is an empty array, so that a comparison still lists its layer as
        not judged. `compare_layers` judges this result by the runtime's own target, unless it is given another.

    Raises:
        BadFileError: The runtime refused the model, or crashed on it.
        BadValueError, BadTypeError: The inputs do not fit the model, or the runtime does not read its format.
        ModuleNotFoundError: The runtime is not installed.
    """
    if model.run_installed is None:
        raise bad_value("model", model, "one that was read from a file")
    is_stream = checks.flag("stream", stream)
    given = zip(*model.stacks(inputs), strict=True) if is_stream else [inputs]
    frames = [model.checked_inputs(frame) for frame in given]
    if not frames:
        raise bad_value("the number of frames", 0, "at least 1")
    layers = [layer for layer in model.layers if layer.outputs]
    if checks.choice("runtime", runtime, get_args(RuntimeName)) == "xnnpack":
        # It folds away a layer on constants, such as a DEQUANTIZE of weights, and never writes its output.
        layers = [layer for layer in layers if any(info.number not in model.constants for info in layer.inputs)]
    numbers = [info.number for layer in layers for info in layer.outputs if not info.problem]
    try:
        by_frame = model.run_installed(model.content, frames, runtime, numbers)
    except BadFileError as failure:
        raise BadFileError(f"{model.name}: {failure}") from None

    tensors = (dict(zip(numbers, values, strict=True)) for values in by_frame)
    target = installed_target(runtime)
    dumps: list[Dumps] = [RuntimeDumps(_by_layer(layers, own), target) for own in tensors]
    return dumps if is_stream else dumps[0]


def _by_layer(layers: list[Layer], tensors: dict[int, Array]) -> Dumps:
    """Sort the tensors of one frame, which are given by number, by the layer that wrote them."""
    dumps: Dumps = {}
    for layer in layers:
        outputs = tuple(tensors.get(info.number, np.zeros(0)) for info in layer.outputs)
        dumps[layer.index] = outputs[0] if len(outputs) == 1 else outputs
    return dumps
