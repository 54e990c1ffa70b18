"""A TFLite runtime in the place of acl_ref's operators."""

from collections.abc import Callable

from ..call import Call
from ..checks import Array
from . import interpreters, runtimes
from .one_layer import OneLayerModel, model_of


def _output(model: OneLayerModel, runtime: str) -> Array:
    try:
        (output,) = runtimes.run(model.content, model.inputs, runtime)
    except runtimes.RuntimeFailure as failure:
        raise NotImplementedError(str(failure)) from failure
    return model.in_call_layout(output)


def run(call: Call, runtime: str) -> Array:
    """The runtime's output, from a child process. A refusal or a crash is a NotImplementedError."""
    return _output(model_of(call), runtime)


def prepare(call: Call, runtime: str) -> Callable[[], Array]:
    """A function that feeds the loaded model and reads its output, in this process, for timing."""
    model = model_of(call)
    _output(model, runtime)  # a model that would crash this process does so in the child first
    interpreter = interpreters.load(model.content, runtime)
    return lambda: model.in_call_layout(interpreter(model.inputs)[0])


def as_function(operator: str, runtime: str) -> Callable[..., Array]:
    """A function with the operator's own arguments."""
    return lambda *args, **kwargs: run(Call(operator, *args, **kwargs), runtime)
