"""Which calls can be written as a `.tflite` model. Needs the `tflite` extra."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from ..backends.one_layer import OneLayerModel, model_of
from ..backends.targets import DEFAULT_TFLITE_TARGET, TFLITE_TARGETS
from ..call import Call
from ..errors import AclRefError, BadValueError, bad_value, needs_extra

with needs_extra("tflite"):
    import tflite

MODEL_FILE = "model.tflite"
_DRAWS = 200  # in a row without a usable case, before giving up


def checked_model(call: Call) -> OneLayerModel:
    """A model whose inputs are the call's first tensors, and whose output is laid out as the call's."""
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


def _operators_in(model: OneLayerModel) -> int:
    return int(tflite.Model.GetRootAs(model.content).Subgraphs(0).OperatorsLength())


def _usable(calls: Iterator[Call], one_operator: bool) -> Iterator[Call]:
    misses, reason = 0, BadValueError("these cases need more than one operator in a .tflite model")
    for call in calls:
        try:
            if _operators_in(checked_model(call)) == 1 or not one_operator:
                misses = 0
                yield call
        except BadValueError as error:
            reason = error
        if (misses := misses + 1) > _DRAWS:
            raise reason


def expressible(calls: Iterator[Call]) -> Iterator[Call]:
    """Those that are one operator in TFLite. Only if the pins allow none, those that also need a PAD or a clamp."""
    single = _usable(calls, one_operator=True)
    try:
        return chain(list(islice(single, 1)), single)
    except BadValueError:
        return _usable(calls, one_operator=False)
