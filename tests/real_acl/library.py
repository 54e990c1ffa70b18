"""Puts a Call to the real library, translating what the two spell differently."""

import numpy as np

from acl_ref import DataType, QTensor
from acl_ref.dispatch import TARGETS
from acl_ref.formats import PLAIN_TYPES, SYMMETRIC_TYPES
from acl_ref.oracle.terms import window_of

from .runner import NoAnswer, Operand, Runner


class Library:
    def __init__(self):
        self.runners = {target: Runner(target) for target in TARGETS}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for runner in self.runners.values():
            runner.close()

    def restart(self, backend):
        self.runners[backend].close()

    def answer(self, call, backend=None):
        """The library's output, from the call's target or from `backend`. Raises NoAnswer."""
        types = [getattr(tensor, "dtype", None) for tensor in call.tensors.values()]
        if np.float16 in types or call["data_type"] == "F16" or call["fixed_point_position"] is not None:
            raise NoAnswer("Debian's build has no F16, and the library no QS8 or QS16")
        return _ASK[call.operator](self.runners[backend or call["target"]].run, call)

    def quantize_multiplier(self, reals):
        pairs = np.repeat(np.float32(reals)[:, None], 2, 1)
        return self.runners["neon"].run("quantize_multiplier", Operand("F32", pairs), dst=Operand("S32"))


def _operand(tensor):
    if isinstance(tensor, QTensor):
        return Operand(tensor.quant.data_type, tensor.data, tensor.quant.scale, tensor.quant.offset)
    return None if tensor is None else Operand(PLAIN_TYPES[tensor.dtype], tensor)


def _destination(call):
    quant = call.output_quant
    return Operand(quant.data_type, None, quant.scale, quant.offset) if quant else Operand(call["data_type"] or "F32")


def _output_stage(run, call):
    out, acc = call["data_type"], call["acc"]
    low = out.min if call["min_bound"] is None else call["min_bound"]
    high = out.max if call["max_bound"] is None else call["max_bound"]

    def ask(multiplier, shift):
        options = {"stage": call["stage"], "offset": call["offset"], "min_bound": low, "max_bound": high}
        inputs = _operand(acc), None, _operand(call["bias"])
        return run("output_stage", *inputs, dst=Operand(out), multiplier=multiplier, shift=shift, **options)

    # On its own the stage takes one multiplier and shift. Ask once for each pair, and keep that pair's columns.
    multipliers, shifts = (np.broadcast_to(call[name], acc.shape[-1]) for name in ("multiplier", "shift"))
    result = np.empty(acc.shape, out.dtype)
    for multiplier, shift in set(zip(multipliers.tolist(), shifts.tolist(), strict=True)):
        columns = (multipliers == multiplier) & (shifts == shift)
        result[..., columns] = ask(multiplier, shift)[..., columns]
    return result


def _with_channels_last(run, op, tensor, quant, destination):
    axis = quant.channel_axis(tensor.shape) if quant.per_channel else -1
    source = _operand(tensor)
    source = Operand(source.data_type, np.moveaxis(source.data, axis, -1), source.scale, source.offset)
    return np.moveaxis(run(op, source, dst=destination, layout="NHWC"), -1, axis)


def _quantize(run, call):
    quant = call["quant"]
    op = f"quantize_{quant.data_type.lower()}" if quant.data_type in SYMMETRIC_TYPES else "quantize"
    return _with_channels_last(run, op, call["x"], quant, _destination(call))


def _dequantize(run, call):
    quant = call["t"].quant
    op = "dequantize_qasymm16" if quant.data_type is DataType.QASYMM16 else "dequantize"
    return _with_channels_last(run, op, call["t"], quant, _destination(call))


def _depth_convert(run, call):
    if call["shift"]:
        raise NoAnswer("the library has dropped the shift")
    # Neon knows int8 only as QASYMM8_SIGNED, and converts its stored values.
    source, out = (
        Operand("QASYMM8_SIGNED", t.data, 1) if t.data_type == "S8" else t
        for t in (_operand(call["x"]), _destination(call))
    )
    return run("depth_convert", source, dst=out, policy=call["policy"], shift=0)


def _geometry(call):
    rows, columns = window_of(call)
    padding = (rows.before, rows.after, columns.before, columns.after)
    padding = tuple(-n for n in padding) if call.operator == "upsample2d" else padding
    if min(padding) < 0:
        raise NoAnswer("the library has dropped the inner border; one within the padding is just less padding")
    return {
        "size": (rows.size, columns.size),
        "stride": (rows.stride, columns.stride),
        "dilation": (rows.dilation, columns.dilation),
        "padding": padding,
        "layout": call["layout"],
    }


def _windowed(run, call):
    options = {name: call[name] for name in ("kind", "exclude_padding", "ceil_mode", "activation")}
    inputs = (_operand(call[name]) for name in ("x", "weights", "bias"))
    return run(call.operator, *inputs, dst=_destination(call), **_geometry(call), **options)


def _fully_connected(run, call):
    x, weights, bias = (call[name] for name in ("x", "weights", "bias"))
    if isinstance(weights, QTensor) and weights.quant.per_channel:  # which only the same sum as a convolution takes
        image, filters = QTensor(x.data[None, None], x.quant), QTensor(weights.data[:, None, None], weights.quant)
        arguments = call.arguments | {"x": image, "weights": filters}
        return _windowed(run, type(call)("conv2d", **arguments))[0, 0]
    inputs = map(_operand, (x, weights, bias))
    return run("fully_connected", *inputs, dst=_destination(call), activation=call["activation"])


def _matmul(run, call):
    # The library adds the offsets; its layers negate the zero points first.
    def product(left, right):
        pairs = (left, call["a"].quant), (right, call["b"].quant)
        return run("matmul", *(Operand(q.data_type, data, q.scale, -q.offset) for data, q in pairs), dst=Operand("S32"))

    # It reads a third dimension as a reshaped image, not as a batch, so each matrix goes alone.
    a, b = call["a"].data, call["b"].data
    if a.ndim == 2:
        return product(a, b)
    return np.array([product(left, b if b.ndim == 2 else b[i]) for i, left in enumerate(a)])


def _add(run, call):
    rank = max(len(call["a"].shape), len(call["b"].shape))
    return run("add", _operand(call["a"]), _operand(call["b"]), dst=_destination(call), rank=rank)


_ASK = {
    "output_stage": _output_stage,
    "quantize": _quantize,
    "dequantize": _dequantize,
    "depth_convert": _depth_convert,
    "fully_connected": _fully_connected,
    "matmul": _matmul,
    "add": _add,
    "softmax": lambda run, call: run("softmax", _operand(call["x"]), dst=_destination(call), beta=call["beta"]),
} | dict.fromkeys(("pool2d", "upsample2d", "conv2d", "depthwise_conv2d", "deconv2d"), _windowed)
