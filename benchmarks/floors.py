"""For workloads that miss their goal: one bare NumPy step that computing them needs, with no checks or other steps."""

import numpy as np

from acl_ref.engine.workers import current_tuning, for_each


def _cast_on_every_thread(call):
    threads = current_tuning().threads
    parts = list(zip(*(np.array_split(array, threads) for array in (call["x"], call.output())), strict=True))
    return lambda: for_each(lambda part: np.copyto(part[1], part[0]), parts, threads)


def _sum(call):
    return lambda: np.einsum("nhwc->nc", call["x"].data.astype(np.int16))


def _product(call):
    x, weights = (call[name].data.astype(np.float32).reshape(-1, call["x"].shape[-1]) for name in ("x", "weights"))
    return lambda: x @ weights.T


def _weights_as_floats(call):
    return lambda: call["weights"].data.astype(np.float32)


# workload: (its goal as a ratio, the step, what prepares it)
FLOORS = {
    "depth_convert U8 to F32": (2, "The cast, on every thread", _cast_on_every_thread),
    "pool2d global avg, 7x7x1024 NHWC": (10, "Widening and summing the input", _sum),
    "deconv2d 2x2/2, 52x52x256 to 128 NHWC": (4, "The float32 matrix product", _product),
    "fully_connected 1x1024 to 1001": (4, "Converting the weights", _weights_as_floats),
}
