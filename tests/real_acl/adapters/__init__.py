"""A function for each operator, of the same name and arguments, that puts it to a runner.

Adapters translate what acl_ref and the library spell differently. They use none of acl_ref's arithmetic or geometry.
"""

import math

import numpy as np

_REAL_BOUNDS = {None: (None, None), "relu": (0, None), "relu6": (0, 6), "relu_n1_to_1": (-1, 1)}


def clamped(output, destination, activation=None, min_bound=None, max_bound=None):
    """For the clamps that the library cannot fuse into an operator, and leaves to its caller."""

    def stored(real):
        if real is None or output.dtype.kind == "f":
            return real
        steps = min(float(np.float32(abs(real)) / np.float32(destination.scale)), 2.0**16)
        return destination.offset + int(math.copysign(math.floor(steps + 0.5), real))

    wide = output if output.dtype.kind == "f" else output.astype(np.int64)
    for low, high in (map(stored, _REAL_BOUNDS[activation]), (min_bound, max_bound)):
        wide = wide if low is None else np.maximum(wide, low)
        wide = wide if high is None else np.minimum(wide, high)
    return np.asarray(wide).astype(output.dtype)
