"""The bare NumPy calls that a call cannot do without: no checks, no planning, and no exact rounding.

Calls on large arrays get the same blocks and threads as acl_ref's own.
"""

import numpy as np

from acl_ref.engine.workers import MAX_BLOCK, current_tuning, for_each


def _in_blocks(compute, call):
    """`compute` takes a stretch of the output, and the same of each input."""
    inputs, like = [np.asarray(tensor).ravel() for tensor in call.tensors.values()], call.output()

    def run():
        out = np.empty(like.size, like.dtype)
        stretches = [slice(start, start + MAX_BLOCK) for start in range(0, like.size, MAX_BLOCK)]
        for_each(lambda part: compute(out[part], *(x[part] for x in inputs)), stretches, current_tuning().threads)

    return run


def _quantize(call):
    def compute(out, x):
        """Scale, round, clamp, narrow, and add the zero point."""
        scaled = x * np.float32(20)
        out[...] = np.rint(scaled, scaled).clip(np.float32(0), np.float32(200), scaled)
        out += 7

    return _in_blocks(compute, call) if call["x"].dtype.kind == "f" else None


def _dequantize(call):
    def compute(out, x):
        """Widen, subtract and scale."""
        out[...] = x
        out -= np.float32(7)
        out *= np.float32(0.05)

    return _in_blocks(compute, call)


def _depth_convert(call):
    source, out = call["x"].dtype, call["data_type"]

    def compute(into, x):
        """Clamp if the types need it, and cast."""
        into[...] = x if np.can_cast(source, out.dtype) else x.clip(source.type(out.min), source.type(out.max))

    return _in_blocks(compute, call)


def _activation(call):
    """One look-up for every two bytes."""
    table = np.arange(2**16, dtype=np.uint16)
    return _in_blocks(lambda out, x: table.take(x.view(np.uint16), out=out.view(np.uint16), mode="wrap"), call)


def _concatenate(call):
    tensors = call["tensors"]
    if len({tensor.quant for tensor in tensors}) > 1:
        return None
    return lambda: np.concatenate([tensor.data for tensor in tensors], call["axis"])


def _global_sum(call):
    if call.operator == "pool2d" and call["size"] is not None:
        return None
    x = call["x"].data
    axes = call.get("axis") or [call["layout"].index(axis) for axis in "HW"]
    return lambda: np.add.reduce(x, tuple(np.atleast_1d(axes)), np.int32)


def _product(call):
    """Widen the input, multiply it by weights that are floats already, and narrow the result."""
    x = call["x"].data if call.get("layout") != "NCHW" else call["x"].data.transpose(0, 2, 3, 1)
    rows, weights = x.reshape(-1, x.shape[-1]), call["weights"].data.astype(np.float32).reshape(-1, x.shape[-1])
    return lambda: (rows.astype(np.float32) @ weights.T).astype(np.int32)


_FLOORS = {
    "quantize": _quantize,
    "dequantize": _dequantize,
    "depth_convert": _depth_convert,
    "activation": _activation,
    "concatenate": _concatenate,
    "pool2d": _global_sum,
    "mean": _global_sum,
    "fully_connected": _product,
    "deconv2d": _product,
}


def floor_of(call):
    """A function that makes those calls, or None if there is none for this call."""
    return _FLOORS[call.operator](call) if call.operator in _FLOORS else None
