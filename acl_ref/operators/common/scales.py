"""Checks of the quantizations that an operator is given."""

from collections.abc import Mapping

from ...errors import bad_type, bad_value
from ...formats import Quant
from ...plan import Operand

_MOST_BITS = 48  # so that the product of two 16-bit inputs' real values is a finite and normal float32


def require_moderate_scales(quants: Mapping[str, Quant]) -> None:
    """Refuse scales at which a kernel's float32 arithmetic would overflow. `quants` has each by its argument's name."""
    for name, quant in quants.items():
        if not 2.0**-_MOST_BITS <= quant.scale <= 2.0**_MOST_BITS:
            raise bad_value(f"{name}.scale", quant.scale, f"from 2**-{_MOST_BITS} to 2**{_MOST_BITS}")


def output_quant_of_any_type(quant: object, source: Operand) -> Quant | None:
    """The output's quantization, which is the input's unless one is given. The dispatcher then checks its type."""
    if quant is None:
        return source.quant
    if source.quant is None:
        raise bad_type("quant", quant, f"None for {source.data_type} input")
    if not isinstance(quant, Quant):
        raise bad_type("quant", quant, "a Quant")
    return quant
