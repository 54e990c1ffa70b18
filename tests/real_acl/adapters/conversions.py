"""Output stages, quantization and casts."""

import math
from dataclasses import replace

import numpy as np

from acl_ref import DataType

from ..runner import NoAnswer, Operand


def output_stage(
    runner, acc, data_type, stage, multiplier, shift=0, offset=0, bias=None, min_bound=None, max_bound=None
):
    if acc.dtype != np.int32:
        raise NoAnswer("the library's accumulators are int32")
    out = DataType(data_type)
    options = {
        "stage": stage,
        "offset": offset,
        "min_bound": out.min if min_bound is None else min_bound,
        "max_bound": out.max if max_bound is None else max_bound,
    }

    def ask(multiplier, shift):
        inputs = Operand.of(acc), None, Operand.of(bias)
        return runner.run("output_stage", *inputs, dst=Operand(out), multiplier=multiplier, shift=shift, **options)

    # On its own the stage takes one multiplier and shift. Ask once for each pair, and keep that pair's columns.
    multipliers, shifts = (np.broadcast_to(value, acc.shape[-1]) for value in (multiplier, shift))
    result = np.empty(acc.shape, out.dtype)
    for pair in set(zip(multipliers.tolist(), shifts.tolist(), strict=True)):
        columns = (multipliers == pair[0]) & (shifts == pair[1])
        result[..., columns] = ask(*pair)[..., columns]
    return result


def _with_channels_last(runner, op, tensor, quant, destination):
    source = Operand.of(tensor)
    if not quant.per_channel:
        return runner.run(op, source, dst=destination, layout="NHWC")
    axis = quant.channel_axis(tensor.shape)
    source = replace(source, data=np.moveaxis(source.data, axis, -1))
    return np.moveaxis(runner.run(op, source, dst=destination, layout="NHWC"), -1, axis)


def _symmetric_on_53(runner, x, quant):
    """This build has no headers of its own, so its kernels are asked in the place of the scalar functions."""
    destination = Operand.result(x, quant)
    if quant.per_channel:  # whatever the layout, it takes the third axis from the end as the channels
        axis = quant.channel_axis(x.shape)
        width = 1 if axis == x.ndim - 1 else x.shape[-1]
        images = x.reshape(math.prod(x.shape[:axis]), x.shape[axis], -1, width)
        return runner.run("quantize", Operand.of(images), dst=destination).reshape(x.shape)
    # Its lanes are defective, so each piece is shorter than a vector.
    pieces = np.split(x.ravel(), range(15, x.size, 15))
    return np.hstack([runner.run("quantize", Operand.of(piece), dst=destination) for piece in pieces]).reshape(x.shape)


def quantize(runner, x, quant):
    symmetric = quant.data_type.startswith("QSYMM")
    if symmetric and x.dtype != np.float32:
        raise NoAnswer("the library's scalar functions quantize only F32")
    if symmetric and runner.build == "neon-53":
        return _symmetric_on_53(runner, x, quant)
    op = "scalar_quantize" if symmetric else "quantize"
    return _with_channels_last(runner, op, x, quant, Operand.result(x, quant))


def dequantize(runner, t, data_type="F32"):
    has_no_kernel = t.quant.data_type == "QASYMM16"
    if has_no_kernel and data_type != "F32":
        raise NoAnswer("the library's scalar function dequantizes only to F32")
    op = "scalar_dequantize" if has_no_kernel else "dequantize"
    return _with_channels_last(runner, op, t, t.quant, Operand(data_type))


def depth_convert(runner, x, data_type, policy="saturate", shift=0, fixed_point_position=None):
    if shift or fixed_point_position is not None:
        raise NoAnswer("the library has dropped the shift, QS8 and QS16")
    # Neon knows int8 only as QASYMM8_SIGNED, and converts its stored values.
    source, out = (
        Operand("QASYMM8_SIGNED", tensor.data, 1) if tensor.data_type == "S8" else tensor
        for tensor in (Operand.of(x), Operand(data_type))
    )
    return runner.run("depth_convert", source, dst=out, policy=policy)
