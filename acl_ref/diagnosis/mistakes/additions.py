"""How other runtimes add two quantized tensors. Each is a variant of a general cause."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ... import dispatch, scalar
from ...call import Call
from ...checks import FLOAT32, Array
from ...formats import Quant
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...targets.common.sequences import ONE, real_value
from ...targets.onnxruntime import arithmetic as onnxruntime
from ..variants import Catalogue, Variant, is_quantized
from . import devices, rounding

MISTAKES = Catalogue()

_MULTIPLIER_BITS = 20  # of XNNPACK's larger scale ratio
_PYTORCH_LANES = 64  # two AVX2 vectors


def _built_by(build: Callable[[PairQuants], Kernel], call: Call, label: str, runtime: str) -> list[Variant]:
    """A list of the variant that adds with another runtime's kernel; an empty one for a float call."""
    variant = Variant({dispatch.build: lambda entry, p: build(p)}, changes=2).named(label, runtime)
    return [variant] if is_quantized(call) else []


def _as_xnnpack(p: PairQuants) -> Kernel:
    """Both inputs get an integer multiplier with one shared shift, and their sum is rounded once."""
    ratios = np.array([p.a.scale / p.out.scale, p.b.scale / p.out.scale], np.float64)
    shift = int(np.clip(_MULTIPLIER_BITS + 1 - np.frexp(ratios.max())[1], 1, 40))
    a_multiplier, b_multiplier = np.rint(np.ldexp(ratios, shift)).clip(0, 2**40).astype(np.int64)

    def element(a: Array, b: Array) -> Array:
        total = (a.astype(np.int64) - p.a.offset) * a_multiplier + (b.astype(np.int64) - p.b.offset) * b_multiplier
        return scalar.saturate(scalar.rounding_shift_up(total, shift) + p.out.offset, a.dtype)

    return Kernel("XNNPACK's add", "", element, lanes=1)


def _as_pytorch(p: PairQuants) -> Kernel:
    """Both inputs are dequantized, with a fused multiply-add in whole vectors, and their sum is quantized."""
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
    """For quantized inputs, the variant that adds as XNNPACK does: with integer multipliers and one rounding."""
    return _built_by(_as_xnnpack, call, "both scale ratios have about 20 bits", "XNNPACK")


@MISTAKES.extend(devices.fused_multiply_add)
def fused_twice(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that adds as ONNX Runtime does: with a fused multiply-add for each input."""
    build = partial(onnxruntime.with_repeated_input_last, onnxruntime.add)
    return _built_by(build, call, "both inputs are fused into the folded offset", "ONNX Runtime")


@MISTAKES.extend(rounding.float32_rescale)
def dequantized_first(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that adds as PyTorch does: it dequantizes, adds in float32, and quantizes."""
    return _built_by(_as_pytorch, call, "both inputs are dequantized first", "PyTorch")
