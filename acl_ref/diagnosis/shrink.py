"""Making a call easier to read while it still shows something."""

from collections.abc import Callable

import numpy as np

from ..call import Call
from ..formats import offset_of, with_data


def simplified(call: Call, still_shows: Callable[[Call], bool], budget: int = 400) -> Call:
    """Set ever smaller stretches of each tensor to real 0, keeping each change after which `still_shows` holds."""
    for name in call.tensors:
        zero, stretch = offset_of(call.tensors[name]), np.size(call.tensors[name])
        while stretch:
            for start in range(0, np.size(call.tensors[name]), stretch):
                data = np.array(call.tensors[name], order="C")
                if budget and (data.reshape(-1)[start : start + stretch] != zero).any():
                    data.reshape(-1)[start : start + stretch] = zero
                    candidate, budget = call.with_tensors({name: with_data(call.tensors[name], data)}), budget - 1
                    call = candidate if still_shows(candidate) else call
            stretch = (stretch + 1) // 2 if stretch > 1 and budget else 0
    return call
