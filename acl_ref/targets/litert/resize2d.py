"""Resizing, which never requantizes. int8 and int16 interpolate in integers, and uint8 in floats."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, INT64, Array
from ...formats import BYTE_TYPES, DataType
from ...hooks import hookable, instruction
from ...parameters.resize import Resize
from ...sampling import ResizeKernel, Stretch, Taps
from ..common.exponentials import MultiplyAdd, unfused
from ..common.resizes import copy_nearest, position, resize_entries
from ..common.sequences import ONE, as_float
from ..target import Entry
from .common import LITERT

_FRACTION_BITS = 10  # of an integer position
_PIXEL = 1 << _FRACTION_BITS


@hookable
def float_taps(axis: Stretch, outputs: Array, multiply_add: MultiplyAdd = unfused) -> Taps:
    """The two input pixels that each output blends, and the second one's weight, from a float32 position.

    Before the first pixel's centre, both taps are that pixel and the weight is negative.
    """
    at = position(multiply_add, axis, outputs)
    before = np.maximum(np.floor(at), 0)
    return Taps((before.astype(INT32), np.ceil(at).astype(INT32)), at - before)


@hookable
def integer_taps(axis: Stretch, outputs: Array) -> Taps:
    """Like `float_taps`, in 1024ths of a pixel. The ratio is rounded first, so positions drift along the image."""
    inputs, span = axis.spans
    ratio = (_PIXEL * inputs + span // 2) // span
    at = outputs * ratio + (ratio // 2 - _PIXEL // 2 if axis.half_pixel else 0)
    before = np.maximum(at >> _FRACTION_BITS, 0)
    return Taps((before, (at + _PIXEL - 1) >> _FRACTION_BITS), at - before * _PIXEL)


def in_floats(p: Resize) -> ResizeKernel:
    """Bilinear resizing of uint8 and floats: the sum of four pixels, each times its two weights."""

    def element(
        top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array, dy: Array, dx: Array
    ) -> Array:
        top, left = ONE - dy, ONE - dx
        corners = (top_left, top, left), (bottom_left, dy, left), (top_right, top, dx), (bottom_right, dy, dx)
        terms = (scalar.multiply(scalar.multiply(as_float(s), down), across) for s, down, across in corners)
        total = reduce(scalar.add, terms)
        return total if p.dtype == FLOAT32 else scalar.wrap(scalar.round_by_half(total), p.dtype)

    citation = "reference/resize_bilinear.h: ResizeBilinear"
    return ResizeKernel("bilinear", citation, element, lanes=1, taps=float_taps, whole_weight=ONE)


@instruction(lambda s, shift: s / 2**shift)
def rounding_shift_64(s: Array, shift: int) -> Array:
    """int64 s / 2**shift, with ties away from zero."""
    return np.asarray((s + ((1 << (shift - 1)) - (s < 0))) >> shift)


def in_integers(p: Resize) -> ResizeKernel:
    """Bilinear resizing of int8 and int16: an exact blend with integer weights, rounded once."""

    def between(first: Array, second: Array, fraction: Array) -> Array:
        return scalar.multiply_add(scalar.multiply(first, _PIXEL - fraction), second, fraction)

    def element(
        top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array, dy: Array, dx: Array
    ) -> Array:
        top, bottom = between(top_left, top_right, dx), between(bottom_left, bottom_right, dx)
        total = between(top, bottom, dy.astype(INT64))
        return scalar.wrap(rounding_shift_64(total, 2 * _FRACTION_BITS), p.dtype)

    citation = "reference/resize_bilinear.h: ResizeBilinearInteger"
    return ResizeKernel(
        "integer bilinear", citation, element, lanes=1, taps=integer_taps, whole_weight=np.int32(_PIXEL)
    )


def bilinear(p: Resize) -> ResizeKernel:
    """The bilinear kernel for the input's type: in integers if that is signed, and otherwise in floats."""
    p.require_one_alignment()
    p.require_same_quant()
    return in_integers(p) if p.dtype.kind == "i" else in_floats(p)


def nearest(p: Resize) -> ResizeKernel:
    """The kernel that copies each output from the nearest input pixel."""
    p.require_same_quant()
    return copy_nearest("reference/resize_nearest_neighbor.h: ResizeNearestNeighbor")


def entries() -> Iterator[Entry]:
    """The types that LiteRT has each kind of resize for, each with what builds its kernel."""
    data_types = (*BYTE_TYPES, DataType.QSYMM16, DataType.F32)
    yield from resize_entries("nearest", nearest, data_types, LITERT)
    yield from resize_entries("bilinear", bilinear, data_types, LITERT)
