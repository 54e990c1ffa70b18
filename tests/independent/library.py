"""Typical bugs in an int8 kernel library in the style of CMSIS-NN.

Most such bugs hand a right kernel the wrong parameter, so each is modelled as the reference on other arguments.
"""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

import acl_ref as acl
from acl_ref import Call, QTensor, Quant


class Bug(NamedTuple):
    operator: str
    run: Callable  # from a call to the buggy library's output
    report: str  # a pattern that a helpful report has
    pins: dict = {}  # noqa: RUF012

    def cases(self, seed, count):
        calls = acl.edge_cases(self.operator, seed=seed, preset="cmsis-nn", **self.pins)
        return [(self.run(call), call) for call in islice(calls, count)]

    def is_named_in(self, verdict):
        return bool(re.search(self.report, str(verdict)))


def relabelled(tensor, scale=None, zero_point=None):
    """The same stored values, read with another scale or zero point."""
    quant = tensor.quant
    offset = quant.offset if zero_point is None else int(np.clip(zero_point, -128, 127))
    return QTensor(tensor.data, Quant(quant.data_type, quant.scale if scale is None else scale, offset))


def with_inputs(call, **inputs):
    return call.replace(quant=call.plan().output.quant, **inputs).output()


def input_offset_not_negated(call):
    sums = call["weights"].data.astype(np.int64).reshape(len(call["weights"].data), -1).sum(1)
    bias = (0 if call["bias"] is None else call["bias"]) + 2 * call["x"].quant.offset * sums
    return call.replace(bias=bias.astype(np.int32)).output()


def add_multipliers_swapped(call):
    a, b = call["a"], call["b"]
    return with_inputs(call, a=relabelled(a, b.quant.scale), b=relabelled(b, a.quant.scale))


def multiply_offsets_swapped(call):
    a, b = call["a"], call["b"]
    return with_inputs(call, a=relabelled(a, zero_point=b.quant.offset), b=relabelled(b, zero_point=a.quant.offset))


def with_channel_scales(change):
    def run(call):
        weights = call["weights"]
        quant = Quant(weights.quant.data_type, change(weights.quant.scale), axis=weights.quant.axis)
        return call.replace(weights=QTensor(weights.data, quant)).output()

    return run


def top_and_left_padding_exchanged(call):
    down, across = call.plan().window
    vertical = across.before, down.before + down.after - across.before
    horizontal = down.before, across.before + across.after - down.before
    _, height, width, _ = call.plan().output.shape
    return call.replace(padding=[max(n, 0) for n in (*vertical, *horizontal)]).output()[:, :height, :width]


def wrong_for_unequal_dilations(call):
    down, across = call.plan().window
    turned = QTensor(call["weights"].data[::-1, ::-1], call["weights"].quant)
    return (call if down.dilation == across.dilation else call.replace(weights=turned)).output()


def last_of_odd_channels_wrong(call):
    output = call.output()
    if output.shape[-1] % 2:
        output[..., -1] = call.replace(x=QTensor(call["x"].data[:, ::-1] // 2, call["x"].quant)).output()[..., -1]
    return output


def diff_min_too_tight(call):
    """Exponents below -2 count as 0."""
    stored = call["x"].data.astype(float)
    exponents = (stored - stored.max(-1, keepdims=True)) * float(call["x"].quant.scale) * call["beta"]
    powers = np.exp(exponents) * (exponents >= -2)
    return np.rint(powers / powers.sum(-1, keepdims=True) * 256 - 128).clip(-128, 127).astype(np.int8)


_FROM_SCALES = {"multiplier": None, "shift": None}
_PER_CHANNEL = _FROM_SCALES | {"per_channel": True}
BUGS = {
    "input offset not negated": Bug("fully_connected", input_offset_not_negated, "offset-sign", _FROM_SCALES),
    "input offset off by one": Bug(
        "conv2d",
        lambda call: with_inputs(call, x=relabelled(call["x"], zero_point=call["x"].quant.offset - 1)),
        r"x's zero point -?\d+, not|bias about",
        _FROM_SCALES,
    ),
    "channel 0's multiplier for all": Bug(
        "conv2d", with_channel_scales(lambda s: np.full_like(s, s[0])), "wrong-channel-parameters", _PER_CHANNEL
    ),
    "the previous channel's multiplier": Bug(
        "depthwise_conv2d", with_channel_scales(lambda s: np.roll(s, 1)), r"channel \d+: multiplier", _PER_CHANNEL
    ),
    "add's multipliers swapped": Bug("add", add_multipliers_swapped, r"a's scale .*\(that is b's scale\)"),
    "add subtracts": Bug("add", lambda call: Call("subtract", **call.arguments).output(), "that of subtract"),
    "multiply's offsets swapped": Bug("multiply", multiply_offsets_swapped, r"\(that is b's zero point\)"),
    "top and left padding exchanged": Bug("conv2d", top_and_left_padding_exchanged, "padding-side"),
    "unequal dilations": Bug(
        "depthwise_conv2d", wrong_for_unequal_dilations, "the vertical dilation differs from the horizontal"
    ),
    "the last of an odd number of channels": Bug(
        "conv2d", last_of_odd_channels_wrong, r"(?s)number of channels is odd.*the channel is the last one"
    ),
    "max for average": Bug("pool2d", lambda call: call.replace(kind="max").output(), "kind='max'", {"kind": "avg"}),
    "softmax shifted once too often": Bug(
        "softmax", lambda call: ((call.output().astype(int) + 129) // 2 - 128).astype(np.int8), r"2\*\*1 times"
    ),
    "diff_min too tight": Bug("softmax", diff_min_too_tight, "diff_min is about"),
}
