"""Back ends with one fault each. They read a Call's arguments, and share none of acl_ref's arithmetic.

A fault in the catalogue has its cause's name, and after a slash the operand or variant. The others have spaces.
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

import acl_ref as acl

from . import c_convolution, elementwise, layers


class Kernel(NamedTuple):
    operator: str
    function: Callable
    pins: dict  # what it supports, beside the operator's own arguments
    faults: str  # separated by commas


_STAGE = """single-rounding, float32-rescale, ties-to-even, ties-up, ties-away, truncation, wrap-instead-of-saturate,
    int32-overflow, shift-sign, logical-shift, rescale-missing, short-multiplier, bias-dropped,
    wrong-channel-parameters/shift, wrong-channel-parameters/odd channels, wrong-bounds, offset-sign/output,
    zero-point-ignored/output, multiplier 1% low, adds a quarter, ceiling, ties-down, ties-toward-zero"""
_OPERANDS = """offset-sign/input, offset-sign/other, zero-point-ignored/input, zero-point-ignored/other,
    narrow-difference/input, narrow-difference/other"""
_SUM = f"{_OPERANDS}, narrow-sum, int16-pair-saturation"
_LAYER = f"{_STAGE}, {_SUM}, narrow-bias, multiplier-precision"
_IMAGE = "padding-not-zero-point, padding-side, layout-transposed"
_ELSEWHERE = """float32-rescale, zero-point-ignored/input, narrow-difference/input, narrow-sum, narrow-bias,
    short-multiplier, channel-tail-dropped, wrong-channel-parameters/shift, wrong-bounds, rescale-missing"""
_ROUNDING = "ties-up, ties-away, truncation, ties-down, ties-toward-zero, ceiling, adds a quarter"
_OUTPUT = f"{_ROUNDING}, wrap-instead-of-saturate, offset-sign/output, zero-point-ignored/output"
_NEON, _OPENCL = {"target": "neon", "source_type": "QASYMM8"}, {"target": "opencl", "source_type": "QASYMM8_SIGNED"}
_NO_BOUNDS = {"min_bound": None, "max_bound": None}
_FROM_SCALES = _NEON | _NO_BOUNDS | {"multiplier": None, "shift": None}
_POOL = _OPENCL | _NO_BOUNDS | {"layout": "NHWC", "quant": None, "ceil_mode": False, "activation": None}

KERNELS = {
    "fixed-point stage": Kernel(
        "output_stage",
        layers.output_stage,
        {"target": "neon", "stage": "quantize_down_fixedpoint", "data_type": "QASYMM8_SIGNED"},
        f"{_STAGE}, bounds-ignored, leftover-skipped",
    ),
    "integer stage": Kernel(
        "output_stage",
        layers.output_stage,
        {"target": "neon", "stage": "quantize_down"},
        "rounds-instead-of-truncating, logical-shift, wrap-instead-of-saturate, bias-dropped, bounds-ignored",
    ),
    "conv2d": Kernel(
        "conv2d",
        layers.conv2d,
        _FROM_SCALES | {"groups": 1},
        f"{_LAYER}, {_IMAGE}, channel-tail-dropped, bounds-ignored",
    ),
    "conv2d on LiteRT": Kernel(
        "conv2d",
        lambda call, faults: layers.conv2d(call, [*faults, "multiplier-precision"]),
        _FROM_SCALES | {"groups": 1, "target": "litert", "source_type": "QASYMM8_SIGNED"},
        f"{_IMAGE}, {_ELSEWHERE}, single-rounding, logical-shift, truncation",
    ),
    "fully_connected on ACL 53": Kernel(
        "fully_connected",
        lambda call, faults: layers.fully_connected(call, [*faults, "as ACL 53"]),
        _FROM_SCALES | {"target": "neon-53"},
        _ELSEWHERE,
    ),
    "depthwise_conv2d": Kernel(
        "depthwise_conv2d", layers.depthwise_conv2d, _FROM_SCALES, f"{_LAYER}, {_IMAGE}, bounds-ignored"
    ),
    "deconv2d": Kernel(
        "deconv2d",
        layers.deconv2d,
        _FROM_SCALES | {"output_padding": 0},
        f"{_LAYER}, {_IMAGE}, channel-tail-dropped, kernel-not-flipped",
    ),
    "fully_connected": Kernel(
        "fully_connected",
        layers.fully_connected,
        _FROM_SCALES | {"source_type": "QASYMM8_SIGNED"},
        f"{_LAYER}, channel-tail-dropped, bounds-ignored, leftover-skipped",
    ),
    "matmul": Kernel("matmul", layers.matmul, _NEON, f"{_SUM}, channel-tail-dropped, byte-order"),
    "upsample2d": Kernel("upsample2d", layers.upsample2d, _NEON, _IMAGE),
    "quantize": Kernel(
        "quantize",
        elementwise.quantize,
        {"target": "neon", "source_type": "F32", "data_type": "QASYMM8"},
        f"""{_OUTPUT}, division, reciprocal-multiply, leftover-placement, offset-before-rounding, fused-multiply-add,
        int32-overflow""",
    ),
    "requantize": Kernel(
        "quantize",
        elementwise.requantize,
        _OPENCL | {"data_type": "QASYMM8"},
        f"{_OUTPUT}, float32-rescale, truncated-offset, offset-sign/input, zero-point-ignored/input",
    ),
    "dequantize": Kernel(
        "dequantize",
        elementwise.dequantize,
        _NEON | {"data_type": "F32"},
        "offset-sign/input, zero-point-ignored/input, narrow-difference/input, fused-multiply-add",
    ),
    "float to integer": Kernel(
        "depth_convert",
        elementwise.depth_convert,
        {"target": "neon", "source_type": "F32", "data_type": "S32", "policy": "saturate"},
        "rounds-instead-of-truncating, truncation",
    ),
    "narrowing": Kernel(
        "depth_convert",
        elementwise.depth_convert,
        {"target": "neon", "source_type": "S16", "data_type": "U8", "policy": "saturate"},
        "rounds-instead-of-truncating, logical-shift, shift-sign, wrap-instead-of-saturate",
    ),
    "add": Kernel(
        "add",
        elementwise.add,
        _OPENCL | _NO_BOUNDS | {"activation": None},
        f"""{_OUTPUT}, {_OPERANDS}, per-input-rescale, rescale-missing, reciprocal-multiply, fused-multiply-add,
        second scale for both""",
    ),
    "multiply": Kernel(
        "multiply", elementwise.multiply, _OPENCL | _NO_BOUNDS | {"activation": None}, f"{_OUTPUT}, {_OPERANDS}"
    ),
    "average": Kernel(
        "pool2d",
        elementwise.pool2d,
        _POOL | {"kind": "avg"},
        f"{_ROUNDING}, {_IMAGE}, padding-counted, last column skipped",
    ),
    "large average": Kernel(
        "pool2d", elementwise.pool2d, _POOL | {"kind": "avg", "source_type": "QASYMM8", "size": 33}, "narrow-sum"
    ),
    "max": Kernel("pool2d", elementwise.pool2d, _POOL | {"kind": "max"}, f"{_IMAGE}, last column skipped"),
    "softmax": Kernel("softmax", elementwise.softmax, _OPENCL, "truncation, scale of 1/255"),
    "C convolution": Kernel(
        "conv2d",
        lambda call, faults: c_convolution.convolve(call, *faults),
        _FROM_SCALES | {"source_type": "QASYMM8_SIGNED", "layout": "NHWC", "per_channel": True, "groups": 1},
        ", ".join([*c_convolution.KNOWN_BUGS, *c_convolution.UNKNOWN_BUGS]),
    ),
}


class Faulty(NamedTuple):
    kernel: str
    fault: str | None = None

    def __str__(self):
        return f"{self.kernel}: {self.fault}"

    @property
    def operator(self):
        return KERNELS[self.kernel].operator

    @property
    def pins(self):
        return KERNELS[self.kernel].pins

    @property
    def cause(self):
        """None for a fault outside the catalogue."""
        name = self.fault.split("/")[0]
        return None if " " in name else name

    def run(self, call):
        with np.errstate(all="ignore"):
            output = KERNELS[self.kernel].function(call, [self.fault] if self.fault else [])
        return output.byteswap() if self.fault == "byte-order" else output

    def cases(self, seed, count):
        """(output, call) for the first `count` edge cases, but for those that the kernel does not support."""
        for call in islice(acl.edge_cases(self.operator, seed=seed, **self.pins), count):
            try:
                yield self.run(call), call
            except NotImplementedError:
                continue


FAULTY = [Faulty(name, fault.strip()) for name, kernel in KERNELS.items() for fault in kernel.faults.split(",")]
KNOWN = [backend for backend in FAULTY if backend.cause]
UNKNOWN = [backend for backend in FAULTY if not backend.cause]
