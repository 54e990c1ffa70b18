"""Instructions that combine several lanes into one: pairs of neighbours, groups of four, or the whole vector.

The lanes of a vector lie along an array's last axis.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from .. import simd
from ..checks import FLOAT32, FLOAT64, Array
from ..errors import bad_value
from ..hooks import WRAPPED, implementation
from .arithmetic import vmax, vmin
from .definition import intrinsic
from .moves import vcombine
from .operands import FLOATS, INTEGERS, UP_TO_32_BITS, Lanes, Lanes32, WideLanes, check_shapes, lane_types, resized


def _groups_of(size: int, name: str, v: Array) -> list[Array]:
    """Cut the lanes into groups of `size` neighbours. Returns the first lane of every group, the second, and so on."""
    if v.ndim == 0 or v.shape[-1] % size:
        raise bad_value(f"{name}.shape", v.shape, f"that of a vector whose number of lanes is a multiple of {size}")
    return [v[..., first::size] for first in range(size)]


def _pairs(a: Array, b: Array) -> list[Array]:
    """The left and the right lane of each pair of neighbours: first the pairs of `a`, and then those of `b`."""
    _groups_of(2, "a", a)
    return _groups_of(2, "b", vcombine(a, b))


def _pairs_in(v: Array) -> list[Array]:
    """The left and the right lane of each pair of neighbours in `v`."""
    return _groups_of(2, "v", v)


def _total_and_pairs(total: Array, v: Array) -> list[Array]:
    """The operands of `vpadal`: the total, and the left and the right lane of each pair of neighbours in `v`."""
    left, right = _pairs_in(v)
    check_shapes({"v[::2]": left, "total": total})
    return [total, left, right]


def _total_and_fours(total: Array, a: Array, b: Array) -> list[Array]:
    """The operands of a dot product: the total, four lanes of `a`, and four lanes of `b`."""
    check_shapes({"a": a, "b": b})
    a, b = np.broadcast_arrays(a, b)
    fours = _groups_of(4, "a", a) + _groups_of(4, "b", b)
    check_shapes({"a[::4]": fours[0], "total": total})
    return [total, *fours]


def _every_lane(v: Array) -> list[Array]:
    """The lanes of `v`, each as an operand of its own. Raises if it has none."""
    if v.ndim == 0 or v.shape[-1] == 0:
        raise bad_value("v.shape", v.shape, "that of a vector with at least one lane")
    return [v[..., lane] for lane in range(v.shape[-1])]


@intrinsic(INTEGERS + FLOATS, lambda left, right: left + right, WRAPPED, _pairs)
def vpadd(a: Lanes, b: Lanes) -> Array:
    """The sums of neighbouring lanes: a[0] + a[1], a[2] + a[3] and so on, followed by those of `b`. Integers wrap."""
    return simd.vadd(*_pairs(a, b))


@intrinsic(UP_TO_32_BITS + FLOATS, lambda left, right: max(left, right), gather=_pairs)
def vpmax(a: Lanes, b: Lanes) -> Array:
    """The larger of each two neighbouring lanes of `a`, followed by those of `b`."""
    return implementation(vmax)(*_pairs(a, b))


@intrinsic(UP_TO_32_BITS + FLOATS, lambda left, right: min(left, right), gather=_pairs)
def vpmin(a: Lanes, b: Lanes) -> Array:
    """The smaller of each two neighbouring lanes of `a`, followed by those of `b`."""
    return implementation(vmin)(*_pairs(a, b))


@intrinsic(UP_TO_32_BITS, lambda left, right: left + right, gather=_pairs_in)
def vpaddl(v: Lanes) -> Array:
    """The sums of neighbouring lanes, in half as many lanes of twice the width, where they always fit."""
    left, right = _pairs_in(v)
    return simd.vadd(left.astype(resized(v.dtype, 2)), right)


@intrinsic(UP_TO_32_BITS, lambda total, left, right: total + left + right, WRAPPED, _total_and_pairs)
def vpadal(total: WideLanes, v: Lanes) -> Array:
    """Add two neighbouring lanes of `v` to each lane of `total`, whose type the result has. It wraps."""
    return np.asarray(sum(_total_and_pairs(total, v)))


def _plus_four_products(total: Any, *factors: Any) -> Any:
    """total + a0 * b0 + ... + a3 * b3, where `factors` are the four a's and then the four b's."""
    return total + sum(a * b for a, b in zip(factors[:4], factors[4:], strict=True))


@intrinsic(lane_types("iu", 8), _plus_four_products, WRAPPED, _total_and_fours)
def vdot(total: Lanes32, a: Lanes, b: Lanes) -> Array:
    """Add four products of neighbouring bytes to each lane of `total`, whose type the result has. It wraps.

    Lane 0 gets a[0] * b[0] + ... + a[3] * b[3], lane 1 the next four products, and so on.
    """
    return np.asarray(_plus_four_products(*(lanes.astype(total.dtype) for lanes in _total_and_fours(total, a, b))))


@intrinsic((*INTEGERS, FLOAT32, FLOAT64), lambda *lanes: sum(lanes), WRAPPED, _every_lane)
def vaddv(v: Lanes) -> Array:
    """The sum of all lanes, as one number. Integers wrap. Floats are added in pairs, then those sums in pairs."""
    lanes = _every_lane(v)
    while len(lanes) > 1:
        lanes = [reduce(np.add, lanes[first : first + 2]) for first in range(0, len(lanes), 2)]
    return np.array(lanes[0])


@intrinsic(UP_TO_32_BITS, lambda *lanes: sum(lanes), WRAPPED, _every_lane)
def vaddlv(v: Lanes) -> Array:
    """The sum of all lanes, as one number of twice the width. The sum of one register always fits."""
    return implementation(vaddv)(v.astype(resized(v.dtype, 2)))


@intrinsic(UP_TO_32_BITS + FLOATS, lambda *lanes: max(lanes), gather=_every_lane)
def vmaxv(v: Lanes) -> Array:
    """The largest lane, as one number. It is NaN if any lane is."""
    return np.array(reduce(implementation(vmax), _every_lane(v)))


@intrinsic(UP_TO_32_BITS + FLOATS, lambda *lanes: min(lanes), gather=_every_lane)
def vminv(v: Lanes) -> Array:
    """The smallest lane, as one number. It is NaN if any lane is."""
    return np.array(reduce(implementation(vmin), _every_lane(v)))
