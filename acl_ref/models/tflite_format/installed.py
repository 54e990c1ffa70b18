"""A model's layers as an installed runtime computes them."""

import numpy as np

from ...backends import runtimes
from ...checks import Array
from ...errors import BadFileError
from ..model import Model


def runtime_dumps(model: Model, *inputs: object, runtime: str) -> dict[int, Array | tuple[Array, ...]]:
    """Each layer's output on "litert", "xnnpack" or "tflite-micro", as `compare_layers` takes them.

    One of an unsupported type is empty rather than left out, so that a comparison still lists its layer as not judged.
    """
    numbers = [info.number for layer in model.layers for info in layer.outputs if not info.problem]
    try:
        values = runtimes.run(model.content, model.checked_inputs(inputs), runtime, numbers)
    except runtimes.RuntimeFailure as failure:
        raise BadFileError(f"{model.name}: {failure}") from None
    by_number = dict(zip(numbers, values, strict=True))
    dumps = {
        layer.index: tuple(by_number.get(info.number, np.zeros(0)) for info in layer.outputs) for layer in model.layers
    }
    return {index: outputs[0] if len(outputs) == 1 else outputs for index, outputs in dumps.items()}
