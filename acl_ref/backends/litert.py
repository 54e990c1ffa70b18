"""LiteRT's reference kernels as a back end. Needs the `tflite` and `peers` extras.

`litert.conv2d`, and so on for each operator, takes that operator's arguments, as `check_backend` wants.
"""

from collections.abc import Callable

from ..call import Call
from ..checks import Array
from ..operators import OPERATORS
from . import backend


def run(call: Call, *, xnnpack: bool = False) -> Array:
    """LiteRT's output. Raises NotImplementedError for a call that it cannot express, or refuses."""
    return backend.run(call, "xnnpack" if xnnpack else "litert")


def prepare(call: Call, *, xnnpack: bool = False) -> Callable[[], Array]:
    """Like `run`, but with the model loaded once, on one thread of this process."""
    return backend.prepare(call, "xnnpack" if xnnpack else "litert")


def __getattr__(name: str) -> Callable[..., Array]:
    if name not in OPERATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return backend.as_function(name, "litert")
