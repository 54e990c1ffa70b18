"""Random inputs, for a user who has no real ones at hand."""

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import bad_value
from .graph import TensorInfo
from .model import Model


def random_inputs(model: Model, seed: int = 0) -> list[Array]:
    """Draw an array for each of the model's inputs, uniformly over its range.

    An input that is a shape gets the shape that the file stores.
    """
    rng = np.random.RandomState(checks.integer("seed", seed, 0, 2**32 - 1))  # whose stream NumPy keeps stable
    inputs = []
    for info in model.inputs:
        if info.problem:
            raise bad_value(f"the model's input {info.name}", info.problem, "a tensor of a supported type and size")
        if info.number in model.shape_inputs:
            inputs.append(model.shape_inputs[info.number].copy())
        elif info.dtype == bool:
            inputs.append(np.asarray(rng.uniform(size=info.shape) < 0.5))
        elif info.dtype.kind == "f":
            inputs.append(rng.uniform(*_real_range(model, info), info.shape).astype(info.dtype))
        else:
            limits = np.iinfo(info.dtype if info.dtype.itemsize <= 2 else np.int16)
            inputs.append(rng.randint(limits.min, limits.max + 1, info.shape, np.int32).astype(info.dtype))
    return inputs


def _real_range(model: Model, info: TensorInfo) -> tuple[float, float]:
    """The range that a float input is quantized to, or else -1 to 1."""
    for layer in model.layers:
        if info in layer.inputs and layer.operator and (quant := layer.output.quant) and not quant.per_channel:
            low, high = quant.data_type.min - quant.offset, quant.data_type.max - quant.offset
            return float(quant.scale) * low, float(quant.scale) * high
    return -1, 1
