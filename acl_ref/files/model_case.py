"""Writing a call as a model of one layer, for compilers that take only models. Each format needs its own extra."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ..backends.targets import DEFAULT_TFLITE_TARGET
from ..call import Call
from ..errors import BadValueError

# Each format, with the target and the layout that are its own.
MODEL_FORMATS = {
    "tflite": {"target": DEFAULT_TFLITE_TARGET, "layout": "NHWC"},
    "onnx": {"target": "onnxruntime", "layout": "NCHW"},
}
_MOST_MISSES = 200  # consecutive calls that the format cannot express, before giving up


class ModelCase(NamedTuple):
    """A call as a model of one layer: the files to write, and how many inputs and operators the model has."""

    files: dict[str, bytes]  # by path in the case's folder; the model is the first
    input_count: int  # the model's inputs are so many of the call's first tensors
    operator_count: int


def as_model(call: Call, model_format: str) -> ModelCase:
    """The call as a "tflite" or an "onnx" model. Raises a BadValueError if that format cannot express it."""
    if model_format == "onnx":
        from . import onnx_case

        graph = onnx_case.checked_model(call)
        files = {onnx_case.MODEL_FILE: graph.content, **onnx_case.data_set_files(call)}
        return ModelCase(files, len(graph.inputs), graph.node_count)
    from . import tflite_case

    model = tflite_case.checked_model(call)
    return ModelCase({tflite_case.MODEL_FILE: model.content}, len(model.inputs), tflite_case.operators_in(model))


def expressible(calls: Iterator[Call], model_format: str) -> Iterator[Call]:
    """Keep the calls that are one operator in the format. Only if there are none, keep those that need helpers too."""
    single = _usable(calls, model_format, one_operator=True)
    try:
        return chain(list(islice(single, 1)), single)
    except BadValueError:
        return _usable(calls, model_format, one_operator=False)


def _usable(calls: Iterator[Call], model_format: str, one_operator: bool) -> Iterator[Call]:
    """Keep the calls that the format can express. After many that it cannot, raise the last one's BadValueError."""
    misses, reason = 0, BadValueError(f"these cases need more than one operator in a .{model_format} model")
    for call in calls:
        try:
            if as_model(call, model_format).operator_count == 1 or not one_operator:
                misses = 0
                yield call
        except BadValueError as error:
            reason = error
        if (misses := misses + 1) > _MOST_MISSES:
            raise reason
