"""The installed ONNX Runtime as a back end. Needs the `onnx` and `peers` extras.

`onnxruntime.conv2d`, and so on for each operator, takes that operator's arguments, as `check_backend` wants. Compare it
with the target "onnxruntime" on x86-64, and with "onnxruntime-arm" on AArch64.
"""

from __future__ import annotations

from collections.abc import Callable

from ..call import Call
from ..checks import Array
from ..operators import OPERATORS
from .onnx_layers import model_of
from .onnx_sessions import OnnxRuntimeRefusal, load_as_written


def prepare(call: Call) -> Callable[[], Array]:
    """Load a call into ONNX Runtime once, for timing.

    Args:
        call: The call to run.

    Returns:
        A function that runs the call on one thread, and returns its output.

    Raises:
        NotImplementedError: ONNX cannot express the call.
        BadFileError: The runtime refuses it.
    """
    model = model_of(call)
    run_model = load_as_written(model.content)
    return lambda: run_model(model.feeds)[0]


def run(call: Call) -> Array:
    """Run a call on ONNX Runtime.

    Args:
        call: The call to run.

    Returns:
        The runtime's output.

    Raises:
        NotImplementedError: ONNX cannot express the call, or the runtime refuses it.
    """
    try:
        return prepare(call)()
    except OnnxRuntimeRefusal as refusal:
        raise NotImplementedError(str(refusal)) from refusal


def __getattr__(name: str) -> Callable[..., Array]:
    if name not in OPERATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return lambda *args, **kwargs: run(Call(name, *args, **kwargs))
