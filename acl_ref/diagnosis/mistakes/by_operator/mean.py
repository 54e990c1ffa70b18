"""The mistakes that are particular to mean."""

from dataclasses import replace

from .... import dispatch, scalar
from ....call import Call
from ....checks import FLOAT32, INT64, Array
from ....engine.mean import MeanKernel
from ....kernel import Kernel
from ....parameters.mean import Mean
from ....targets.common.mean_passes import innermost_first
from ...roundings import AWAY, EVEN, FLOOR, UP, ZERO, float_to_integer, quotient
from ...variants import Catalogue, Variant, changing, is_quantized, swap
from .. import rounding, stage

MISTAKES = Catalogue()


def _all_at_once(call: Call, rule: str) -> list[Variant]:
    """For a quantized call, the variant that takes one sum over all the axes and rounds its mean once by `rule`."""

    def kernel(entry: object, p: Mean) -> Kernel:
        assert p.quants
        (source, out), count = p.quants, p.inputs_for_each

        def element(total: Array) -> Array:
            if source == out:
                return scalar.saturate(quotient(rule, total, count), out.data_type.dtype)
            real = (total - source.offset * count) / count * source.scale
            steps = scalar.round_even((real / out.scale).astype(FLOAT32))
            return scalar.add_saturate(steps, out.offset, out.data_type.dtype)

        return MeanKernel("mean rounded once", "", element, lanes=1, axes=p.axes, sum_type=INT64)

    once = (Variant({dispatch.build: kernel}) & float_to_integer(rule)).named(f"one sum over all the axes, {rule}")
    return [replace(once, changes=1)] if is_quantized(call) else []


@MISTAKES.extend(rounding.single_rounding)
def rounded_once(call: Call) -> list[Variant]:
    """For a quantized mean over several axes, the variants that take one sum and round once, by each tie rule."""
    if len(call.plan().parameters.axes) < 2:
        return []
    return [variant for rule in (EVEN, AWAY, UP) for variant in _all_at_once(call, rule)]


@MISTAKES.extend(rounding.truncation)
def truncated_once(call: Call) -> list[Variant]:
    """For a quantized mean, the variants that take one sum and round its mean down, or toward zero."""
    return _all_at_once(call, FLOOR) + _all_at_once(call, ZERO)


@MISTAKES.add(
    "axis-order",
    "The axes are averaged one at a time, the outermost first. Each pass rounds, so their order matters.",
    "Take the innermost axis first: for an image, the width and then the height.",
)
def axis_order(call: Call) -> list[Variant]:
    """For a mean over several axes, the variant that averages the outermost axis first."""
    return swap(innermost_first, lambda axes: axes) if len(call.plan().parameters.axes) > 1 else []


@MISTAKES.extend(stage.rescale_missing)
def not_requantized(call: Call) -> list[Variant]:
    """If the call has an output quantization, the variant that ignores it and keeps the input's."""
    return [changing(quant=None).named("the output keeps the input's quantization")] if call["quant"] else []
