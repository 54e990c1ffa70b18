"""convolution.c as a back end. Needs a C compiler."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from .geometry import extent_of, padding_of, pair
from .layers import ACTIVATIONS
from .rounding import narrowed, rounded

# Named after their cause.
KNOWN_BUGS = [
    "channel-tail-dropped",
    "layout-transposed",
    "logical-shift",
    "narrow-bias",
    "narrow-difference",
    "narrow-sum",
    "padding-not-zero-point",
    "padding-side",
    "short-multiplier",
    "single-rounding",
    "truncation",
    "wrong-bounds",
    "wrong-channel-parameters",
    "zero-point-ignored",
]
# Outside the catalogue, each with the part of the kernel that it is in. A bias acts as part of the stage.
UNKNOWN_BUGS = {
    "dilation ignored": "sum",
    "kernel read by columns": "sum",
    "kernel turned": "sum",
    "last kernel row skipped": "sum",
    "rows run on": "sum",
    "sum not cleared": "sum",
    "bias added twice": "stage",
    "bias subtracted": "stage",
    "next channel's bias": "stage",
    "output one too high": "stage",
    "shift one too large": "stage",
}


@cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("convolution.c"), Path(folder, "convolution.so")
        subprocess.run(["cc", "-O2", "-fwrapv", "-shared", "-fPIC", source, "-o", built], check=True)
        return ctypes.CDLL(str(built))


def convolve(call, bug=""):
    x, weights = call["x"], call["weights"]
    out, (channels, *size, _) = call["quant"] or x.quant, weights.shape
    stride, dilation = pair(call["stride"]), pair(call["dilation"])
    extent = extent_of(size, dilation)
    padding = padding_of(call, extent)
    shape = (np.add(x.shape[1:3], np.sum(padding, axis=1)) - extent) // stride + 1
    bounds = narrowed(rounded(np.float32(ACTIVATIONS[call["activation"]]) / out.scale, "away") + out.offset, np.int8)
    layer = [*x.shape, channels, *size, *shape, *stride, *dilation, *np.ravel(padding), x.quant.offset, out.offset]
    fraction, exponent = np.frexp(np.broadcast_to(x.quant.scale * weights.quant.scale / out.scale, channels))
    bias = np.zeros(channels) if call["bias"] is None else call["bias"]
    output = np.empty((x.shape[0], *shape, channels), np.int8)
    arrays = [np.int32([*layer, *bounds]), np.ascontiguousarray(x.data), np.ascontiguousarray(weights.data)]
    arrays += [np.array(values, np.int32) for values in (bias, fraction * 2**31, -exponent)]
    _library().convolve(bug.encode(), *(array.ctypes for array in arrays), output.ctypes)
    return output
