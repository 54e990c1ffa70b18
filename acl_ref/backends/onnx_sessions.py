"""Running an ONNX model on the installed ONNX Runtime, in the process that calls it. Needs the `peers` extra."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array
from ..errors import BadFileError, needs_extra

with needs_extra("peers"):
    import onnxruntime

_ONLY_FATAL_ERRORS = 4  # as a level of logging; every other error also reaches us as an exception


class OnnxRuntimeRefusal(BadFileError):
    """ONNX Runtime would not load or run a model. The message is the runtime's own."""


@contextmanager
def _reporting_refusals() -> Iterator[None]:
    """Turn any error of the runtime into an OnnxRuntimeRefusal."""
    try:
        yield
    except Exception as error:  # the runtime's exceptions have no other base in common
        raise OnnxRuntimeRefusal(str(error)) from None


def _options(level: object) -> Any:
    """Options for a quiet session on one thread, at this level of optimization."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_ERRORS
    return options


def load_as_written(content: bytes) -> Callable[[Mapping[str, Array] | Sequence[Array]], list[Array]]:
    """Load a model with no optimization, so that each node runs as it stands.

    Returns a function that runs it on some inputs, which are given by name or in the model's order.
    """
    options = _options(onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL)
    with _reporting_refusals():
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def run(inputs: Mapping[str, Array] | Sequence[Array]) -> list[Array]:
        feeds = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        with _reporting_refusals():
            return list(session.run(None, feeds))

    return run


def optimized(content: bytes) -> bytes:
    """The model that the runtime makes of a file, with its integer layers fused, but still in the file's layout."""
    options = _options(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    options.add_session_config_entry("session.qdqisint8allowed", "1")  # else x86-64 leaves some int8 layers in float
    # By default, a float MatMul by quantized weights would quantize its other factor as it runs.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    with tempfile.TemporaryDirectory() as folder, _reporting_refusals():
        options.optimized_model_filepath = str(Path(folder) / "optimized.onnx")
        onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        return Path(options.optimized_model_filepath).read_bytes()


def load_for_frames(content: bytes, runtime: str) -> Callable[[Sequence[Array]], list[Array]]:
    """`load_as_written`, as a loader for `runtimes.run_in_child`."""
    return load_as_written(content)


def load_optimizer(content: bytes, runtime: str) -> Callable[[Sequence[Array]], list[Array]]:
    """`optimized`, as a loader for `runtimes.run_in_child`. It takes no input, and its one output is those bytes."""
    return lambda inputs: [np.frombuffer(optimized(content), np.uint8)]
