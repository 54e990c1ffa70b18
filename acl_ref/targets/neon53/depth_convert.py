"""As in 24.11."""

from collections.abc import Iterator

from ..common.builds import as_on_neon
from ..common.verified import NEON_53
from ..target import Row

_WITHOUT_F16 = {"U16", "S16", "U32"}  # only OpenCL converts between these and F16


def rows() -> Iterator[Row]:
    for row in as_on_neon("depth_convert", NEON_53):
        types = {row.source, row.out}
        if not ("F16" in types and types & _WITHOUT_F16):
            yield row
