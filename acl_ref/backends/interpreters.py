"""The installed runtimes, in this process. They can crash it on a bad model: `runtimes.run` is the safe way in."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from ..checks import Array
from ..errors import needs_extra

Interpreter = Callable[[Sequence[Array]], list[Array]]  # from a model's inputs to its outputs


def _litert(content: bytes, resolver: str) -> Interpreter:
    """Load a model into LiteRT, with the kernels that the named op resolver selects."""
    with needs_extra("peers"):
        from ai_edge_litert import interpreter as litert

    kernels = litert.OpResolverType[resolver]
    interpreter = litert.Interpreter(model_content=content, experimental_op_resolver_type=kernels, num_threads=1)
    interpreter.allocate_tensors()
    input_tensors = [details["index"] for details in interpreter.get_input_details()]
    output_tensors = [details["index"] for details in interpreter.get_output_details()]

    def invoke(inputs: Sequence[Array]) -> list[Array]:
        for tensor, value in zip(input_tensors, inputs, strict=True):
            interpreter.set_tensor(tensor, value)
        interpreter.invoke()
        return [interpreter.get_tensor(tensor) for tensor in output_tensors]

    return invoke


def _tflite_micro(content: bytes) -> Interpreter:
    """Load a model into TFLite Micro."""
    with needs_extra("peers"):
        from tflite_micro.python.tflite_micro import runtime

    graph = runtime.convert_bytearray_to_object(content).subgraphs[0]
    # The arena has room for every tensor at once, with 8 bytes an element, which covers the kernels' scratch space.
    elements = sum(int(np.prod(tensor.shape, dtype=np.int64)) for tensor in graph.tensors if tensor.shape is not None)
    arena_bytes = min(2**20 + 1024 * len(graph.tensors) + 8 * elements, 2**31 - 1)
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=arena_bytes)

    def invoke(inputs: Sequence[Array]) -> list[Array]:
        for position, value in enumerate(inputs):
            interpreter.set_input(value, position)
        interpreter.invoke()
        return [np.array(interpreter.get_output(position)) for position in range(len(graph.outputs))]

    return invoke


LOADERS: dict[str, Callable[[bytes], Interpreter]] = {
    "litert": lambda content: _litert(content, "BUILTIN_REF"),
    "xnnpack": lambda content: _litert(content, "AUTO"),
    "tflite-micro": _tflite_micro,
}


def load(content: bytes, runtime: str) -> Interpreter:
    """Load a `.tflite` file's bytes into a runtime, and return a function that runs it on one core."""
    invoke, lock = LOADERS[runtime](content), threading.Lock()

    def invoke_in_turn(inputs: Sequence[Array]) -> list[Array]:
        with lock:  # an interpreter has one set of buffers, which threads would overwrite for each other
            return invoke(inputs)

    return invoke_in_turn
