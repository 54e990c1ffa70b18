"""What the entries of Arm Compute Library's targets were verified against."""

from ...formats import DataType
from ..target import Verified

NEON = Verified("ACL 24.11 Neon", "neon")
OPENCL = Verified("ACL 24.11 OpenCL", "opencl")
NEON_53 = Verified("ACL 53.2 Neon", "neon-53")
ARMV7 = Verified("ACL 24.11 on Armv7", "armv7")
SCALAR_FUNCTION = Verified("ACL's scalar function", "neon")
ARMV7_SCALAR_FUNCTION = SCALAR_FUNCTION._replace(judge="armv7")
DEFINITION = Verified("arithmetic; ACL has no such kernel", None)
# Later releases have no fixed-point types.
RECORDED_IN_17_12 = Verified("recordings of ACL 17.12", None)
SOURCE_OF_17_12 = Verified("ACL 17.12's Neon source, and one run", None)
# Debian builds 24.11 without its F16 kernels, and PoCL has no half precision.
HALF_ON_53 = Verified("ACL 53.2 Neon, for want of F16 in 24.11", "neon-53")
HALF_SOURCE = Verified("ACL's OpenCL source; not run", None)


def unless_half(verified: Verified, *types: DataType) -> Verified:
    """`verified`, which is NEON or OPENCL, or what takes its place if one of the types is F16."""
    if DataType.F16 not in types:
        return verified
    return HALF_ON_53 if verified == NEON else HALF_SOURCE


def on_opencl(verified: Verified) -> Verified:
    """What verified the OpenCL entry that corresponds to a Neon entry with `verified`."""
    return {NEON: OPENCL, HALF_ON_53: HALF_SOURCE}.get(verified, verified)
