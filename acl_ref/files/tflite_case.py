"""Writing a call as a `.tflite` model. Needs the `tflite` extra."""

import numpy as np

from ..backends.one_layer import OneLayerModel, model_of
from ..backends.targets import DEFAULT_TFLITE_TARGET, TFLITE_TARGETS
from ..call import Call
from ..errors import AclRefError, BadValueError, bad_value, needs_extra

with needs_extra("tflite"):
    import tflite

MODEL_FILE = "model.tflite"


def checked_model(call: Call) -> OneLayerModel:
    """The model whose inputs are the call's first tensors. Raises a BadValueError if TFLite cannot express the call."""
    if call.get("layout") not in (None, "NHWC"):
        raise bad_value("layout", call["layout"], "NHWC in a .tflite model")
    try:
        model = model_of(call)
        if call["target"] not in TFLITE_TARGETS:  # a runtime must at least read the model as the call means it
            call.replace(target=DEFAULT_TFLITE_TARGET).plan()
    except (NotImplementedError, AclRefError) as reason:
        raise BadValueError(f"this {call.operator} cannot be a .tflite model: {reason}") from None
    for given, (name, tensor) in zip(model.inputs, call.tensors.items(), strict=False):
        if not np.array_equal(given, np.asarray(tensor, given.dtype), equal_nan=True):
            raise bad_value(f"{name}.shape", tensor.shape, f"{given.shape} in a .tflite model")
    return model


def operators_in(model: OneLayerModel) -> int:
    """How many operators the model has: the call's own, and any helpers such as a PAD."""
    return int(tflite.Model.GetRootAs(model.content).Subgraphs(0).OperatorsLength())
