"""TFLite Micro's reference kernels as a back end. Needs the `tflite` and `peers` extras.

`tflite_micro.conv2d`, and so on for each operator, takes that operator's arguments, as `check_backend` wants.
"""

from __future__ import annotations

from collections.abc import Callable

from ..call import Call
from ..checks import Array
from ..operators import OPERATORS
from . import backend


def run(call: Call) -> Array:
    """Run a call on the installed TFLite Micro, in a child process.

    Args:
        call: A call of any operator.

    Returns:
        The stored values of the runtime's output.

    Raises:
        NotImplementedError: No model means what the call means, or the runtime refuses the model or crashes on it.
        ModuleNotFoundError: An extra is not installed.
    """
    return backend.run(call, "tflite-micro")


def __getattr__(name: str) -> Callable[..., Array]:
    """Give each operator's function on request."""
    if name not in OPERATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return backend.as_function(name, "tflite-micro")
