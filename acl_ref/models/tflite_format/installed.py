"""A model's layers as an installed runtime computes them."""

from ...backends import runtimes
from ...checks import Array
from ...errors import BadFileError
from ..model import Model


def runtime_dumps(model: Model, *inputs: object, runtime: str) -> dict[int, Array | tuple[Array, ...]]:
    """Each layer's output on "litert", "xnnpack" or "tflite-micro", as `compare_layers` takes them."""
    layers = [layer for layer in model.layers if layer.outputs and not any(info.problem for info in layer.outputs)]
    numbers = [info.number for layer in layers for info in layer.outputs]
    try:
        values = runtimes.run(model.content, model.checked_inputs(inputs), runtime, numbers)
    except runtimes.RuntimeFailure as failure:
        raise BadFileError(f"{model.name}: {failure}") from None
    by_number = dict(zip(numbers, values, strict=True))
    dumps = {layer.index: tuple(by_number[info.number] for info in layer.outputs) for layer in layers}
    return {index: outputs[0] if len(outputs) == 1 else outputs for index, outputs in dumps.items()}
