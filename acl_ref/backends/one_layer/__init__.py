"""A Call as a `.tflite` model of one layer, with its inputs. Needs the `tflite` extra.

Some calls need more than the layer's own options, such as explicit padding. Layers that only move or clamp values are
then added around it. A call that no model can express raises NotImplementedError. Nothing here runs the call.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...call import Call
from ...checks import Array
from . import conversions, elementwise, images, layers
from .builder import Builder, GraphTensor

__all__ = ["OneLayerModel", "model_of"]

_TRANSLATIONS: dict[str, Callable[[Builder, Call], GraphTensor]] = {
    **conversions.TRANSLATIONS,
    **elementwise.TRANSLATIONS,
    **images.TRANSLATIONS,
    **layers.TRANSLATIONS,
}


@dataclass(frozen=True)
class OneLayerModel:
    """`content` is the file's bytes. Its images are NHWC, whatever the call's `layout`, and `inputs` are so already."""

    content: bytes
    inputs: list[Array]
    layout: str

    def in_call_layout(self, output: Array) -> Array:
        """The model's output, as the call gives it."""
        return output.transpose(0, 3, 1, 2) if self.layout == "NCHW" else output

    def in_model_layout(self, output: Array) -> Array:
        """The call's output, as the model gives it."""
        return np.ascontiguousarray(output.transpose(0, 2, 3, 1)) if self.layout == "NCHW" else output


def model_of(call: Call) -> OneLayerModel:
    """The model that means what `call` means. Whether a given runtime takes its types is for that runtime to say."""
    if call.operator not in _TRANSLATIONS:
        raise NotImplementedError(f"TFLite has no operator for {call.operator}")
    builder = Builder()
    output = _TRANSLATIONS[call.operator](builder, call)
    return OneLayerModel(builder.graph.finish(output.number), builder.inputs, builder.layout)
