"""Deciding when a shortcut is worth making. Making one takes time, so a kernel must first have had enough work."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ..kernel import Kernel
from .workspace import Workspace

Shortcut = TypeVar("Shortcut")

_CALL_OVERHEAD = 1 << 13  # one run of a kernel's calls into NumPy takes as long as so many outputs


class _Account:
    """How much work one kernel has done, and the shortcuts that were made of it."""

    def __init__(self) -> None:
        self.outputs = 0
        self.shortcuts: dict[Hashable, Any] = {}

    def reaches(self, price: int, outputs: int) -> bool:
        """Count one more run of so many outputs, and say whether the total has reached `price`."""
        self.outputs += outputs + _CALL_OVERHEAD
        return self.outputs >= price


_accounts: WeakKeyDictionary[Kernel, _Account] = WeakKeyDictionary()


def once_earned(
    work: Workspace, kernel: Kernel, outputs: int, price: int, make: Callable[..., Shortcut], *arguments: Hashable
) -> Shortcut | None:
    """`make(kernel, *arguments)` once the kernel has computed `price` outputs in all, and until then None.

    `outputs` is the size of the run at hand, which counts towards the price. The shortcut is made once, and is kept for
    as long as the kernel lives, so it must not refer to the kernel.
    """
    account = _accounts.get(kernel) or _accounts.setdefault(kernel, _Account())
    key = (make, *arguments)
    if key not in account.shortcuts:
        if not account.reaches(price, outputs):
            work.outdated_when(partial(account.reaches, price, outputs))
            return None
        account.shortcuts[key] = make(kernel, *arguments)
    shortcut: Shortcut = account.shortcuts[key]
    return shortcut
