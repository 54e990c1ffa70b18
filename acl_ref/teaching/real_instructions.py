"""The Arm instructions behind each operation of a built-in kernel.

The kernels are written in `simd`, whose functions accept more than one instruction does. To show what one takes on
Neon, a trace repeats it in `acl_ref.neon`.
"""

from typing import Any

import numpy as np

from .. import neon
from ..checks import Array, Dtype
from ..errors import AclRefError
from ..neon.operands import resized


def run_on_neon(name: str, *arguments: Any) -> None:
    """Repeat the function `name` of `simd` with Arm's instructions, for a hook to watch.

    Nothing runs for a routine of the library such as `vexp`, and operands that no sequence here takes raise an error.
    """
    if name == "vselect_by_sign":
        test, above, otherwise = arguments
        neon.vbsl(neon.vcgt(test, 0), above, otherwise)
    elif name in neon.__all__:
        try:
            getattr(neon, name)(*arguments)
        except AclRefError:
            _run_equivalent(name, *arguments)


def _run_equivalent(name: str, v: Array, *others: Any) -> None:
    """What Neon code does where the instruction `name` does not take these operands."""
    if name in ("vshr", "vrshr"):  # by 0, or with a count for each lane: a left shift by the negated counts
        (neon.vshl if name == "vshr" else neon.vrshl)(v, -others[0])
    elif name == "vqrshrn":  # from signed to unsigned lanes
        neon.vqrshrun(v, others[0])
    elif name in ("vmovl", "vmovn"):
        _resize(v, *others)
    elif name in ("vqmovn", "vqmovun"):  # between signed and unsigned lanes: clamp, and then only the width changes
        dtype = others[0]
        highest = min(np.iinfo(dtype).max, np.iinfo(v.dtype).max)
        _resize(neon.vmax(v, 0) if v.dtype.kind == "i" else neon.vmin(v, highest), dtype)


def _resize(v: Array, dtype: Dtype) -> None:
    """Widen or narrow to the width of `dtype`. A change between signed and unsigned alone takes no instruction."""
    if dtype.itemsize > v.itemsize:
        neon.vmovl(v, resized(dtype, 1, v.dtype.kind))
    elif dtype.itemsize < v.itemsize:
        neon.vmovn(v, dtype)
