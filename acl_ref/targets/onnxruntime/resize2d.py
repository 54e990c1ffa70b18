"""Resize on stored 8-bit values. It never requantizes, and it drops a blend's fraction instead of rounding it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array
from ...errors import bad_value
from ...formats import BYTE_TYPES
from ...hooks import hookable, instruction
from ...kernel import Loop, unchanged
from ...parameters.resize import Resize
from ...sampling import ResizeKernel, Stretch, Taps
from ..common.resizes import resize_entries
from ..common.sequences import ONE
from ..target import Entry
from .common import ONNXRUNTIME

_HALF = np.float32(0.5)
_FRACTION_BITS = 10  # of a position in the integer kernel
_PIXEL = 1 << _FRACTION_BITS


def _positions(axis: Stretch, outputs: Array) -> Array:
    """Where the outputs lie, in input pixels. The runtime divides by the enlargement, where others multiply."""
    at = outputs.astype(FLOAT32)
    if axis.align_corners:
        return np.asarray(at * np.float32(axis.length - 1) / np.float32(max(axis.outputs - 1, 1)))
    enlargement = np.float32(axis.outputs) / np.float32(axis.length)
    return np.asarray((at + axis.centre) / enlargement - axis.centre)


@hookable
def nearest_taps(axis: Stretch, outputs: Array) -> Taps:
    """ONNX's nearest_mode "round_prefer_ceil", or "floor" where a pixel's value lies at its corner."""
    at = _positions(axis, outputs).astype(np.float64)
    return Taps((np.floor(at + 0.5 if axis.half_pixel or axis.align_corners else at).astype(INT32),))


@hookable
def float_taps(axis: Stretch, outputs: Array) -> Taps:
    """The two neighbours of each position. At the last pixel both are that pixel, with half the weight each."""
    at = _positions(axis, outputs).clip(0, axis.length - 1)
    before = at.astype(INT32)
    return Taps((before, before + 1), np.where(before == axis.length - 1, _HALF, at - before.astype(FLOAT32)))


@hookable
def integer_taps(axis: Stretch, outputs: Array) -> Taps:
    """The same neighbours, with the fraction rounded down to 1024ths."""
    indices, fraction = float_taps(axis, outputs)
    assert fraction is not None
    return Taps(indices, (fraction * _PIXEL).astype(INT32))


@instruction(lambda s, shift: s / 2**shift)
def shift_toward_zero(s: Array, shift: int) -> Array:
    """C's division by 2**shift, which drops the fraction."""
    return np.asarray(np.sign(s) * (np.abs(s) >> shift))


def blend_in_floats(multiply_add: Loop, p: Resize) -> ResizeKernel:
    """The bilinear kernel for NCHW: a float32 sum of four weighted pixels, truncated."""

    def element(
        top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array, dy: Array, dx: Array
    ) -> Array:
        top, left = ONE - dy, ONE - dx
        total = scalar.multiply(scalar.to_float(top_right), dx * top)
        for pixel, weight in ((top_left, left * top), (bottom_left, left * dy), (bottom_right, dx * dy)):
            total = multiply_add(total, scalar.to_float(pixel), weight)
        return scalar.truncate(total, p.dtype)

    return ResizeKernel("bilinear", "upsample.h: UpsampleBilinear", element, lanes=1, taps=float_taps)


def blend_in_integers(p: Resize) -> ResizeKernel:
    """The bilinear kernel for NHWC: four pixels weighted in 1024ths along each axis, truncated."""

    def element(
        top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array, dy: Array, dx: Array
    ) -> Array:
        top, left = _PIXEL - dy, _PIXEL - dx
        total = scalar.multiply(top_left, left * top)
        for pixel, weight in ((top_right, dx * top), (bottom_left, left * dy), (bottom_right, dx * dy)):
            total = scalar.multiply_add(total, pixel, weight)
        return scalar.wrap(shift_toward_zero(total, 2 * _FRACTION_BITS), p.dtype)

    citation = "upsample.h: NhwcUpsampleBilinearInteger"
    return ResizeKernel("integer bilinear", citation, element, lanes=1, taps=integer_taps)


def bilinear(multiply_add: Loop, p: Resize) -> ResizeKernel:
    """The layout chooses the kernel, so NCHW and NHWC give different results."""
    p.require_one_alignment()
    p.require_same_quant()
    if all(axis.length == axis.outputs for axis in (p.rows, p.columns)):
        return blend_in_integers(p)  # the runtime copies, and so in effect does this kernel
    if p.layout == "NCHW":
        return blend_in_floats(multiply_add, p)
    if p.rows.length == p.rows.outputs:
        size = (p.rows.outputs, p.columns.outputs)
        raise bad_value("size", size, "of another height for NHWC on ONNX Runtime, which otherwise takes it for NCHW")
    return blend_in_integers(p)


def nearest(p: Resize) -> ResizeKernel:
    """The kernel that copies the nearest pixel."""
    p.require_one_alignment()
    p.require_same_quant()
    return ResizeKernel("nearest", "upsample.cc: UpsampleNearest", unchanged, lanes=1, taps=nearest_taps)


def entries(multiply_add: Loop = scalar.multiply_add) -> Iterator[Entry]:
    """The entries of `resize2d`, for a processor whose multiply-add is `multiply_add`."""
    yield from resize_entries("nearest", nearest, BYTE_TYPES, ONNXRUNTIME)
    yield from resize_entries("bilinear", partial(bilinear, multiply_add), BYTE_TYPES, ONNXRUNTIME)
