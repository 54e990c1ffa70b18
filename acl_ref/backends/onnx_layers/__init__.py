"""A Call as an ONNX model of one layer, with its inputs. Needs the `onnx` extra.

What the layer's own attributes cannot say, such as the NHWC layout or a clamp, is said exactly by nodes around it that
only move or clamp values. Anything else raises NotImplementedError. Nothing here runs the call.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...call import Call
from ...checks import FLOAT16, Array
from ...plan import AnyPlan
from . import elementwise, images, weighted
from .builder import Builder

__all__ = ["OneLayerModel", "model_of"]

_TRANSLATIONS: dict[str, Callable[[Builder, Call, AnyPlan], str]] = {
    "activation": elementwise.activation,
    "add": elementwise.arithmetic,
    "batch_matmul": weighted.batch_matmul,
    "concatenate": elementwise.concatenate,
    "conv2d": weighted.conv2d,
    "deconv2d": weighted.deconv2d,
    "depthwise_conv2d": weighted.depthwise_conv2d,
    "dequantize": elementwise.convert,
    "fully_connected": weighted.fully_connected,
    "matmul": weighted.matmul,
    "mean": images.mean,
    "multiply": elementwise.arithmetic,
    "output_stage": weighted.output_stage,
    "pool2d": images.pool2d,
    "quantize": elementwise.convert,
    "resize2d": images.resize2d,
    "softmax": elementwise.softmax,
    "subtract": elementwise.arithmetic,
}


@dataclass(frozen=True)
class OneLayerModel:
    """A model whose inputs and output have the shapes and the layout of a call's."""

    content: bytes  # of the file
    feeds: dict[str, Array]  # the values of its inputs, by name
    node_count: int

    @property
    def inputs(self) -> list[Array]:
        """The arrays to feed the model, in the order of its inputs."""
        return list(self.feeds.values())


def model_of(call: Call) -> OneLayerModel:
    """The model that means what `call` means. Whether ONNX Runtime takes its types is for the runtime to say."""
    if call.operator not in _TRANSLATIONS:
        raise NotImplementedError(f"the ONNX back end has no {call.operator}")
    builder, plan = Builder(), call.plan()
    if FLOAT16 in (plan.entry.source.dtype, plan.output.dtype):
        raise NotImplementedError("the ONNX back end has no F16")
    result = _TRANSLATIONS[call.operator](builder, call, plan)
    if plan.bounds:
        builder.node("Clip", [result, *(builder.constant("bound", end, plan.output.dtype) for end in plan.bounds)])
    return OneLayerModel(builder.finish(plan.output), builder.inputs, len(builder.nodes))
