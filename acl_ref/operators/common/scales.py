"""A limit for operators whose kernels compute real values in float32."""

from collections.abc import Mapping

from ...errors import bad_value
from ...formats import Quant

_MOST_BITS = 48  # so that the product of two 16-bit inputs' real values is a finite and normal float32


def require_moderate_scales(quants: Mapping[str, Quant]) -> None:
    """`quants` are by the name of the argument."""
    for name, quant in quants.items():
        if not 2.0**-_MOST_BITS <= quant.scale <= 2.0**_MOST_BITS:
            raise bad_value(f"{name}.scale", quant.scale, f"from 2**-{_MOST_BITS} to 2**{_MOST_BITS}")
