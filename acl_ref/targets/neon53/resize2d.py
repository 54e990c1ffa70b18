"""Unchanged since 24.11."""

from functools import partial

from ..common.builds import as_on_neon
from ..common.verified import NEON_53

rows = partial(as_on_neon, "resize2d", NEON_53)
