"""Writing a call as an ONNX test case: a model, and its tensors as ONNX's own tests store them. Needs the extra."""

from ..backends.onnx_layers import OneLayerModel, model_of
from ..call import Call
from ..errors import AclRefError, BadValueError, needs_extra
from ..targets import target_named

with needs_extra("onnx"):
    from onnx import numpy_helper

MODEL_FILE = "model.onnx"
DEFAULT_TARGET = "onnxruntime"
_DATA_SET = "test_data_set_0"


def checked_model(call: Call) -> OneLayerModel:
    """The model whose inputs are the call's first tensors. Raises BadValueError if ONNX cannot express the call."""
    try:
        if not target_named(call["target"]).descends_from(DEFAULT_TARGET):
            call.replace(target=DEFAULT_TARGET).plan()  # the runtime must at least take the call's types
        return model_of(call)
    except (NotImplementedError, AclRefError) as reason:
        raise BadValueError(f"this {call.operator} cannot be an ONNX model: {reason}") from None


def data_set_files(call: Call) -> dict[str, bytes]:
    """The call's inputs and its expected output as TensorProto files, by their paths in the case's folder."""
    inputs = enumerate(checked_model(call).feeds.items())
    tensors = {f"input_{position}": numpy_helper.from_array(array, name) for position, (name, array) in inputs}
    tensors["output_0"] = numpy_helper.from_array(call.output(), "output")
    return {f"{_DATA_SET}/{stem}.pb": tensor.SerializeToString() for stem, tensor in tensors.items()}
