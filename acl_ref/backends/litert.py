"""LiteRT's reference kernels as a back end. Needs the `tflite` and `peers` extras.

`litert.conv2d`, and so on for each operator, takes that operator's arguments, as `check_backend` wants.
"""

from __future__ import annotations

from collections.abc import Callable

from ..call import Call
from ..checks import Array
from ..operators import OPERATORS
from . import backend


def run(call: Call, *, xnnpack: bool = False) -> Array:
    """Run a call on the installed LiteRT, in a child process.

    Args:
        call: A call of any operator.
        xnnpack: Whether to use XNNPACK, which is LiteRT's default, in the place of its reference kernels.

    Returns:
        The stored values of the runtime's output.

    Raises:
        NotImplementedError: No model means what the call means, or the runtime refuses the model or crashes on it.
        ModuleNotFoundError: An extra is not installed.
    """
    return backend.run(call, "xnnpack" if xnnpack else "litert")


def prepare(call: Call, *, xnnpack: bool = False) -> Callable[[], Array]:
    """Load a call into LiteRT once, for timing.

    Args:
        call: A call of any operator.
        xnnpack: Whether to use XNNPACK, which is LiteRT's default, in the place of its reference kernels.

    Returns:
        A function of no arguments that runs it on one thread of this process, and gives its output.

    Raises:
        NotImplementedError: No model means what the call means, or the runtime refuses the model or crashes on it.
        ModuleNotFoundError: An extra is not installed.
    """
    return backend.prepare(call, "xnnpack" if xnnpack else "litert")


def __getattr__(name: str) -> Callable[..., Array]:
    """Give each operator's function on request."""
    if name not in OPERATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return backend.as_function(name, "litert")
