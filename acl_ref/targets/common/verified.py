"""What the rows of Arm Compute Library's targets were verified against."""

from ...formats import DataType
from ..target import Verified

NEON = Verified("ACL 24.11 Neon", "neon")
OPENCL = Verified("ACL 24.11 OpenCL", "opencl")
SCALAR_FUNCTION = Verified("ACL's scalar function", "neon")
DEFINITION = Verified("arithmetic; ACL has no such kernel", None)
HALF_SOURCE = Verified("ACL's source; no F16 binary", None)


def unless_half(verified: Verified, *types: DataType) -> Verified:
    """Debian builds 24.11 without its F16 kernels."""
    return HALF_SOURCE if DataType.F16 in types else verified
