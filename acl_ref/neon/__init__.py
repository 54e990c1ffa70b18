"""A little Neon: Arm's vector instructions as functions on NumPy arrays, to try out and to write kernels in.

    >>> vqadd(np.uint8([200, 1]), 100)
    array([255, 101], dtype=uint8)

The names are those of `arm_neon.h`, without the `q` for a 128-bit register and the suffixes: `vqadd` on uint8 lanes is
`vqaddq_u8`. The array's dtype is the lane type. Each instruction gives AArch64's result for every lane type that it has
there, and refuses other types and shift counts. Only the sign and payload of a NaN may differ.

An array may have any number of lanes. Sixteen int32 lanes stand for four registers that go through the same
instruction. `vclamp`, `vrshr_away` and `vqadd_narrow` are *composites*: our names for short sequences of instructions.
"""

from .across_lanes import vaddlv, vaddv, vdot, vmaxv, vminv, vpadal, vpadd, vpaddl, vpmax, vpmin
from .arithmetic import (
    vabd,
    vabs,
    vadd,
    vaddl,
    vaddw,
    vhadd,
    vmax,
    vmin,
    vneg,
    vqabs,
    vqadd,
    vqneg,
    vqsub,
    vrhadd,
    vsub,
    vsubl,
    vsubw,
)
from .composites import vclamp, vqadd_narrow, vrshr_away
from .conversions import vcvt, vcvt_float, vcvta, vcvtm, vcvtn, vcvtp, vmovl, vmovn, vqmovn, vqmovun
from .masks import vand, vbsl, vceq, vcge, vcgt, vcle, vclt, veor, vorr
from .moves import vcombine, vdup, vget_high, vget_low, vreinterpret
from .multiplication import vdiv, vfma, vmla, vmlal, vmls, vmul, vmull, vqdmulh, vqrdmulh
from .shifts import vqrshl, vqrshrn, vqrshrun, vqshl, vqshrn, vqshrun, vrshl, vrshr, vrshrn, vshl, vshll, vshr, vshrn

__all__ = [
    "vabd",
    "vabs",
    "vadd",
    "vaddl",
    "vaddlv",
    "vaddv",
    "vaddw",
    "vand",
    "vbsl",
    "vceq",
    "vcge",
    "vcgt",
    "vclamp",
    "vcle",
    "vclt",
    "vcombine",
    "vcvt",
    "vcvt_float",
    "vcvta",
    "vcvtm",
    "vcvtn",
    "vcvtp",
    "vdiv",
    "vdot",
    "vdup",
    "veor",
    "vfma",
    "vget_high",
    "vget_low",
    "vhadd",
    "vmax",
    "vmaxv",
    "vmin",
    "vminv",
    "vmla",
    "vmlal",
    "vmls",
    "vmovl",
    "vmovn",
    "vmul",
    "vmull",
    "vneg",
    "vorr",
    "vpadal",
    "vpadd",
    "vpaddl",
    "vpmax",
    "vpmin",
    "vqabs",
    "vqadd",
    "vqadd_narrow",
    "vqdmulh",
    "vqmovn",
    "vqmovun",
    "vqneg",
    "vqrdmulh",
    "vqrshl",
    "vqrshrn",
    "vqrshrun",
    "vqshl",
    "vqshrn",
    "vqshrun",
    "vqsub",
    "vreinterpret",
    "vrhadd",
    "vrshl",
    "vrshr",
    "vrshr_away",
    "vrshrn",
    "vshl",
    "vshll",
    "vshr",
    "vshrn",
    "vsub",
    "vsubl",
    "vsubw",
]
