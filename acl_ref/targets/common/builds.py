"""What the library's other Neon builds keep of 24.11 on AArch64."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import neon
from ..target import Row, Verified
from .verified import HALF_ON_53, NEON, NEON_53

if TYPE_CHECKING:
    from ...oracle.variants import Cause


def as_on_neon(operator: str, verified: Verified) -> Iterator[Row]:
    """The rows that Neon has kernels for, as verified on another build. Only that of 53.2 has the F16 ones."""
    kept = (NEON, HALF_ON_53) if verified == NEON_53 else (NEON,)
    return (row._replace(verified=verified) for row in neon.TARGET.rows(operator) if row.verified in kept)


def defects_as_on_neon(runtime: str, *titles: str) -> list["Cause"]:
    """Those of Neon's that `runtime` has too. A title is a name without its number: "average-padding"."""
    by_title = {defect.name.split("-", 3)[3]: defect for defect in neon.TARGET.defects()}
    return [replace(by_title[title], what=by_title[title].what.replace("ACL 24.11", runtime)) for title in titles]
