"""What the rows of Arm Compute Library's targets were verified against."""

from ...formats import DataType
from ..target import Verified

NEON = Verified("ACL 24.11 Neon", "neon")
OPENCL = Verified("ACL 24.11 OpenCL", "opencl")
NEON_53 = Verified("ACL 53.2 Neon", "neon-53")
ARMV7 = Verified("ACL 24.11 on Armv7", "armv7")
SCALAR_FUNCTION = Verified("ACL's scalar function", "neon")
ARMV7_SCALAR_FUNCTION = SCALAR_FUNCTION._replace(judge="armv7")
DEFINITION = Verified("arithmetic; ACL has no such kernel", None)
HALF_SOURCE = Verified("ACL's source; 24.11 is built without F16", None)


def unless_half(verified: Verified, *types: DataType) -> Verified:
    """Debian builds 24.11 without its F16 kernels."""
    return HALF_SOURCE if DataType.F16 in types else verified
