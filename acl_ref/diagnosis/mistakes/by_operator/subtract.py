"""The mistake that subtract can have, beyond those that it shares with add."""

from ....call import Call
from ...variants import Catalogue, Variant, changing

MISTAKES = Catalogue()


@MISTAKES.add(
    "operands-swapped",
    "The result is b - a. A kernel that puts the broadcast input second, as an addition may, does that.",
    "Negate the difference wherever the kernel exchanges its inputs.",
)
def operands_swapped(call: Call) -> list[Variant]:
    """The variant that computes b - a, with the output's quantization unchanged."""
    return [changing(a=call["b"], b=call["a"], quant=call.plan().output.quant)]
