"""Reading a `.pb` file, in which ONNX's test data sets hold one tensor. Needs the `onnx` extra."""

from pathlib import Path

import numpy as np

from ..checks import Array
from ..errors import needs_extra
from .names import file_error

with needs_extra("onnx"):
    import onnx


def read_tensor_proto(path: Path) -> Array:
    """The tensor in a TensorProto file. One whose values are in some other file is refused."""
    tensor = onnx.TensorProto.FromString(path.read_bytes())
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise file_error(path, "keeps its values in another file; save it with them inside")
    return np.asarray(onnx.numpy_helper.to_array(tensor))
