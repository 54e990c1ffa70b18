"""Making a call smaller and easier to read, while it still shows a fault."""

from collections.abc import Callable, Iterator

import numpy as np

from ..call import Call
from ..cases.axes import axis_lengths, sliced, with_stated_axes
from ..formats import offset_of, with_data

_MOST_ZEROING_ATTEMPTS = 400


def size_of(call: Call) -> int:
    """The number of elements in all of a call's tensors."""
    return sum(np.asarray(tensor).size for tensor in call.tensors.values())


def _halvings(length: int) -> Iterator[int]:
    """Half of `length` rounded up, half of that, and so on down to 1."""
    while length > 1:
        length = (length + 1) // 2
        yield length


def _shorter_calls(call: Call) -> Iterator[Call]:
    """The valid calls that lack the start or the end of one axis. Along each axis, the deepest cuts come first."""
    for axis, length in axis_lengths(call).items():
        for removed in _halvings(length):
            for kept in (slice(None, length - removed), slice(removed, None)):
                if shorter := sliced(call, {axis: kept}):
                    yield shorter


def _cut_down(call: Call, still_shows: Callable[[Call], bool]) -> Call:
    """Shorten the call's axes for as long as `still_shows` holds."""
    while shorter := next(filter(still_shows, _shorter_calls(call)), None):
        call = shorter
    return call


def _zeroed(call: Call, still_shows: Callable[[Call], bool]) -> Call:
    """Set ever smaller stretches of each tensor to real 0, and keep each change after which `still_shows` holds."""
    attempts = 0
    for name, tensor in call.tensors.items():
        zeros = np.broadcast_to(offset_of(tensor), tensor.shape).ravel()
        for length in (zeros.size, *_halvings(zeros.size)):
            for start in range(0, zeros.size, max(length, 1)):
                values, stretch = np.asarray(call.tensors[name]).flatten(), slice(start, start + length)
                if (values[stretch] == zeros[stretch]).all():
                    continue
                values[stretch] = zeros[stretch]
                candidate = call.with_tensors({name: with_data(tensor, values.reshape(tensor.shape))})
                call = candidate if still_shows(candidate) else call
                if (attempts := attempts + 1) == _MOST_ZEROING_ATTEMPTS:
                    return call
    return call


def simplified(call: Call, still_shows: Callable[[Call], bool]) -> Call:
    """A call with as few elements, and as many of them real 0, as can be found while `still_shows` holds of it."""
    return _zeroed(_cut_down(with_stated_axes(call), still_shows), still_shows)
