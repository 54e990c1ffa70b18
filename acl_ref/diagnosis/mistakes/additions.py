"""How other runtimes add two quantized tensors. These forms belong to addition alone, whose file lists them."""

from collections.abc import Callable

import numpy as np

from ... import dispatch, scalar
from ...call import Call
from ...checks import FLOAT32, Array
from ...formats import Quant
from ...kernel import Kernel, Loop
from ...parameters.pairwise import PairQuants
from ...targets.common.sequences import ONE, real_value
from ..variants import Catalogue, Variant, is_quantized
from . import devices, rounding

MISTAKES = Catalogue()

_MULTIPLIER_BITS = 20  # of XNNPACK's larger scale ratio
_PYTORCH_LANES = 64  # two AVX2 vectors


def _built_by(build: Callable[[PairQuants], Kernel], call: Call, form: str, runtime: str) -> list[Variant]:
    return (
        [Variant({dispatch.build: lambda row, p: build(p)}, changes=2).named(form, runtime)]
        if is_quantized(call)
        else []
    )


def _kernel(element: Loop) -> Kernel:
    return Kernel("another runtime's add", "", element, lanes=1)


def _as_xnnpack(p: PairQuants) -> Kernel:
    ratios = np.array([p.a.scale / p.out.scale, p.b.scale / p.out.scale], np.float64)
    shift = int(np.clip(_MULTIPLIER_BITS + 1 - np.frexp(ratios.max())[1], 1, 40))
    a_multiplier, b_multiplier = np.rint(np.ldexp(ratios, shift)).clip(0, 2**40).astype(np.int64)

    def element(a: Array, b: Array) -> Array:
        total = (a.astype(np.int64) - p.a.offset) * a_multiplier + (b.astype(np.int64) - p.b.offset) * b_multiplier
        return scalar.saturate(scalar.rounding_shift_up(total, shift) + p.out.offset, a.dtype)

    return _kernel(element)


def _as_onnx_runtime(p: PairQuants) -> Kernel:
    exchanged = p.repeated == "a"  # it takes the repeated input second
    first, second = (p.b, p.a) if exchanged else (p.a, p.b)
    ratios = first.scale / p.out.scale, second.scale / p.out.scale
    offsets = scalar.fma(ratios[1] * np.float32(second.offset), np.array([first.offset], FLOAT32), ratios[0])
    start = np.float32(p.out.offset) - offsets[0]

    def element(a: Array, b: Array) -> Array:
        left, right = (b, a) if exchanged else (a, b)
        total = scalar.fma(scalar.fma(start, right.astype(FLOAT32), ratios[1]), left.astype(FLOAT32), ratios[0])
        return scalar.saturate(scalar.round_even(total), a.dtype)

    return _kernel(element)


def _as_pytorch(p: PairQuants) -> Kernel:
    reciprocal = ONE / p.out.scale

    def fused_real_value(v: Array, quant: Quant) -> Array:
        return scalar.fma(-np.float32(quant.offset) * quant.scale, v.astype(FLOAT32), quant.scale)

    def body(a: Array, b: Array) -> Array:
        total = fused_real_value(a, p.a) + fused_real_value(b, p.b)
        return scalar.add_saturate(scalar.round_even(total * reciprocal), p.out.offset, a.dtype)

    def leftover(a: Array, b: Array) -> Array:
        total = real_value(a, p.a.offset, p.a.scale) + real_value(b, p.b.offset, p.b.scale)
        return scalar.saturate(scalar.round_even(total * reciprocal + np.float32(p.out.offset)), a.dtype)

    return Kernel("PyTorch's add", "", body, leftover, _PYTORCH_LANES)


@MISTAKES.extend(rounding.single_rounding)
def rounded_once(call: Call) -> list[Variant]:
    return _built_by(_as_xnnpack, call, "both scale ratios have about 20 bits", "XNNPACK")


@MISTAKES.extend(devices.fused_multiply_add)
def fused_twice(call: Call) -> list[Variant]:
    return _built_by(_as_onnx_runtime, call, "both inputs are fused into the folded offset", "ONNX Runtime")


@MISTAKES.extend(rounding.float32_rescale)
def dequantized_first(call: Call) -> list[Variant]:
    return _built_by(_as_pytorch, call, "both inputs are dequantized first", "PyTorch")
