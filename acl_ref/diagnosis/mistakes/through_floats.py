"""The plainest way to write a quantized operator: dequantize, compute in float32, and quantize by some rule."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from ... import dispatch
from ...call import Call
from ...formats import DataType
from ...hooks import implementation
from ..real_numbers import real_inputs, real_result
from ..roundings import AWAY, EVEN, float_to_integer
from ..variants import NEAR_MISS, ONLY_HALVES, Catalogue, Variant, is_quantized, with_kernel
from . import rounding

MISTAKES = Catalogue()

_LABEL = "the inputs are dequantized, and the float32 result is quantized"
_quantize_calls = WeakKeyDictionary[Call, Call]()  # every rounding rule starts from the same float result


def _quantize_call(call: Call) -> Call:
    """The call that quantizes the operator's float32 result for the dequantized inputs."""
    if call not in _quantize_calls:
        quant = call.plan().output.quant
        target = "opencl" if quant and quant.data_type is DataType.QASYMM16 else "litert"  # both divide by the scale
        _quantize_calls[call] = Call("quantize", real_result(call, real_inputs(call)), quant, target=target)
    return _quantize_calls[call]


def _applies(call: Call) -> bool:
    """Whether the call can be done in floats: it has quantized input, one quantized output, and no sum of products.

    A layer's float32 sums would not be exact, and its output stage has variants of its own.
    """
    plan = call.plan()
    return is_quantized(call) and plan.accumulator is None and len(plan.outputs) == 1 and plan.output.quant is not None


def _through_floats(call: Call, rule: str) -> Variant:
    """The variant that dequantizes, runs the operator in float32, and quantizes with this rounding rule."""
    # `dispatch.build` is swapped for itself. Two variants that swap the same function are never combined, so this one
    # is kept apart from those that build a kernel for the original operator.
    variant = Variant({dispatch.build: implementation(dispatch.build)}, _quantize_call, combines=False)
    variant &= float_to_integer(rule)
    if bounds := call.plan().bounds:
        variant &= with_kernel(lambda kernel: kernel.clamped(*bounds))
    return replace(variant, changes=3).named(f"{_LABEL} ({rule})")


@MISTAKES.extend(rounding.float32_rescale)
def rounded_to_nearest(call: Call) -> list[Variant]:
    """The variants that compute in float32, and then quantize with ties to even (`rint`) or away (`round`)."""
    return [_through_floats(call, rule) for rule in (EVEN, AWAY)] if _applies(call) else []


def _rounded_otherwise(rules: tuple[str, ...], call: Call) -> list[Variant]:
    """The variants that compute in float32, and then quantize by one of these rounding rules."""
    return rounding.variants_at(rules, partial(_through_floats, call)) if _applies(call) else []


for _cause in (rounding.ties_up, rounding.truncation, rounding.ceiling, NEAR_MISS, ONLY_HALVES):
    MISTAKES.extend(_cause)(partial(_rounded_otherwise, rounding.RULES[_cause]))
