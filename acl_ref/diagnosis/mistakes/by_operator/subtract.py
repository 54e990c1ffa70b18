"""The mistakes that are particular to subtract."""

from .... import dispatch
from ....call import Call
from ....targets.litert import add as litert
from ....targets.opencl import add as opencl
from ...variants import Catalogue, Variant, changing, is_quantized, swap
from .. import rounding
from . import add

MISTAKES = Catalogue()


add.extend_roundings(MISTAKES)


@MISTAKES.extend(rounding.float32_rescale)
def subtracted_as_floats(call: Call) -> list[Variant]:
    return swap(dispatch.build, lambda row, p: opencl.quantized(-1, p)) if is_quantized(call) else []


@MISTAKES.extend(add.per_input_rescale)
def per_input_rescale(call: Call) -> list[Variant]:
    as_tflite = Variant({dispatch.build: lambda row, p: litert.quantized(-1, p)})
    return [as_tflite.named("with TFLite's multipliers", "LiteRT", "TFLite Micro")] if is_quantized(call) else []


@MISTAKES.add(
    "operands-swapped",
    "The result is b - a. A kernel that puts the broadcast input second, as an addition may, does that.",
    "Negate the difference wherever the kernel exchanges its inputs.",
)
def operands_swapped(call: Call) -> list[Variant]:
    return [changing(a=call["b"], b=call["a"], quant=call.plan().output.quant)]
