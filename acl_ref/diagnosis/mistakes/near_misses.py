"""Near misses: small slips in the numbers that a kernel takes, which on some data look like a listed cause.

If the output's scale is twice the input's, for example, a shift that is off by one gives what `rescale-missing` gives.
An output that a near miss reproduces is no evidence for any cause. The near misses of rounding are in `rounding`.
"""

from itertools import islice, permutations

import numpy as np

from ...call import Call
from ...formats import QTensor, Quant
from ...parameters.pooling import Pooling
from ..roundings import rescale_with
from ..variants import NEAR_MISS, Catalogue, Variant, changing
from .operands import changing_tensors, reading_with, zeroed_from

MISTAKES = Catalogue()

# No factor is slightly too high. That looks like ties that go away from zero, which are far more common.
_WRONG_FACTORS = {"0.8% low": 1 - 2**-7, "0.2% low": 1 - 2**-9, "halved": 0.5, "doubled": 2}


def _input_quants(call: Call) -> dict[str, Quant]:
    """The quantization of the call's first two quantized inputs, which stand for any others. Weights are left out."""
    quants = ((name, t.quant) for name, t in call.tensors.items() if isinstance(t, QTensor) and name != "weights")
    return dict(islice(quants, 2))


@MISTAKES.extend(NEAR_MISS)
def multiplier_slips(call: Call) -> list[Variant]:
    """The variants of the fixed-point rescale whose factor is slightly low, or whose shift is off by one."""

    def times(factor: float) -> Variant:
        exponent = round(np.log2(factor))
        fraction = factor / 2**exponent
        return rescale_with(lambda m, shift: (np.multiply(m, fraction).astype(np.int32), np.subtract(shift, exponent)))

    return [times(factor).named(f"the rescale's factor is {how}") for how, factor in _WRONG_FACTORS.items()]


@MISTAKES.extend(NEAR_MISS)
def quantization_slips(call: Call) -> list[Variant]:
    """The variants that misread an input's scale slightly or by a factor of 2, or its zero point by one.

    Two more read one input with the other's scale.
    """
    quants, variants = _input_quants(call), []
    for name, quant in quants.items():
        misreadings = {
            f"scale is {how}": reading_with(scale=quant.scale * factor) for how, factor in _WRONG_FACTORS.items()
        }
        misreadings["zero point is 1 too high"] = reading_with(offset=quant.offset + 1)
        misreadings["zero point is 1 too low"] = reading_with(offset=quant.offset - 1)
        variants += [changing_tensors((name,), read).named(f"{name}'s {how}") for how, read in misreadings.items()]
    for name, other in permutations(quants, 2):
        with_the_others_scale = changing_tensors((name,), reading_with(scale=quants[other].scale))
        variants.append(with_the_others_scale.named(f"{name} has {other}'s scale"))
    return variants


@MISTAKES.extend(NEAR_MISS)
def window_slips(call: Call) -> list[Variant]:
    """The variants in which the loop over a window stops one row or one column early."""
    plan = call.plan()
    if plan.window and isinstance(plan.parameters, Pooling):
        rows, columns = plan.window
        top, bottom, left, right = rows.before, rows.after, columns.before, columns.after
        without_row = changing(size=(rows.size - 1, columns.size), padding=(top, bottom - 1, left, right))
        without_column = changing(size=(rows.size, columns.size - 1), padding=(top, bottom, left, right - 1))
    elif plan.layout and "weights" in call:
        axes_from_the_end = [plan.layout.index(letter) - len(plan.layout) for letter in "HW"]
        without_row, without_column = (changing_tensors(("weights",), zeroed_from(-1, n)) for n in axes_from_the_end)
    else:
        return []
    return [
        without_row.named("the window's last row is skipped"),
        without_column.named("the window's last column is skipped"),
    ]
