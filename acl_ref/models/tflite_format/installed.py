"""The old place of `runtime_dumps`."""

from ..installed import runtime_dumps

__all__ = ["runtime_dumps"]
