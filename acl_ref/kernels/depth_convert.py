"""Conversion between plain integer, float and fixed-point types. Lanes and leftover always agree."""

import numpy as np

from ..checks import Array, Dtype
from ..lanes import Kernel, Loop
from ..neon import (
    FLOAT32,
    vcvt,
    vcvt_float,
    vmovl,
    vmovn,
    vmul,
    vqmovn,
    vshl,
    vshr,
)
from ..scalar import round_by_half
from .quantize import as_float, real_values


def _kernel(name: str, body: Loop) -> Kernel:
    return Kernel(name, body, body, stores=True)


def narrowing(narrow: Loop, dtype: Dtype, policy: str, shift: int) -> Kernel:
    """To an integer type that is no wider."""
    convert = narrow if policy == "saturate" else vmovn

    def body(v: Array, out: Array) -> Array:
        return convert(vshr(v, shift) if shift else v, dtype, out)

    return _kernel("narrow", body)


def widening(narrow: Loop | None, dtype: Dtype, policy: str, shift: int) -> Kernel:
    """To a wider integer type. `narrow` is there if it is unsigned and the source is not."""
    convert = narrow if narrow and policy == "saturate" else vmovl

    def body(v: Array, out: Array) -> Array:
        return vshl(convert(v, dtype), shift) if shift else convert(v, dtype, out)

    return _kernel("widen", body)


def to_float(dtype: Dtype, policy: str, shift: int) -> Kernel:
    def body(v: Array, out: Array) -> Array:
        return vcvt_float(v, dtype, out)

    return _kernel("convert to float", body)


def from_float(dtype: Dtype, policy: str, shift: int) -> Kernel:
    """Truncates, and saturates under either policy."""

    def body(v: Array, out: Array) -> Array:
        return vcvt(as_float(v), dtype, out)

    return _kernel("convert from float", body)


def to_fixed_point(dtype: Dtype, position: int) -> Kernel:
    def body(v: Array, out: Array) -> Array:
        return vqmovn(round_by_half(vmul(v, np.float32(2**position))), dtype, out)

    return _kernel("convert to fixed point", body)


def from_fixed_point(position: int) -> Kernel:
    def body(v: Array, out: Array) -> Array:
        return real_values(v, 0, FLOAT32.type(2.0**-position), out)

    return _kernel("convert from fixed point", body)
