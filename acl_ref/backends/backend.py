"""Running a call on a TFLite runtime, as a model of one layer. The modules `litert` and `tflite_micro` share this."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..call import Call
from ..checks import Array
from . import interpreters, runtimes

if TYPE_CHECKING:
    from .one_layer import OneLayerModel


def _model_of(call: Call) -> OneLayerModel:
    """The call as a model of one layer."""
    from .one_layer import model_of  # only now, so that the back ends can be imported without the `tflite` extra

    return model_of(call)


def _output(model: OneLayerModel, runtime: str) -> Array:
    """Run the model in a child process, and give its output in the call's layout."""
    try:
        (output,) = runtimes.run(model.content, model.inputs, runtime)
    except runtimes.RuntimeFailure as failure:
        raise NotImplementedError(str(failure)) from failure
    return model.in_call_layout(output)


def run(call: Call, runtime: str) -> Array:
    """The runtime's output, from a child process. A refusal or a crash is a NotImplementedError."""
    return _output(_model_of(call), runtime)


def prepare(call: Call, runtime: str) -> Callable[[], Array]:
    """A function that feeds the loaded model and reads its output, in this process, for timing."""
    model = _model_of(call)
    _output(model, runtime)  # a model that would crash this process does so in the child first
    interpreter = interpreters.load(model.content, runtime)
    return lambda: model.in_call_layout(interpreter(model.inputs)[0])


def as_function(operator: str, runtime: str) -> Callable[..., Array]:
    """A function that takes the operator's own arguments, and gives the runtime's output."""
    return lambda *args, **kwargs: run(Call(operator, *args, **kwargs), runtime)
