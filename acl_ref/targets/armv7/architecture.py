"""For the kernels whose source is AArch64's, and which differ only in their instructions."""

from collections.abc import Iterable, Iterator

from ... import scalar
from ...neon import vcvt
from ..common.verified import ARMV7, NEON
from ..neon.real_values import Architecture
from ..target import Row

AARCH32 = Architecture(vround=vcvt, round=scalar.truncate, multiply_add=scalar.multiply_add)


def on_armv7(rows: Iterable[Row]) -> Iterator[Row]:
    """These rows as this target's, which has no F16."""
    return (row._replace(verified=ARMV7) for row in rows if row.verified == NEON)
