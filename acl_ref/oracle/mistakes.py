"""The mistakes that back ends really make, each as a change to one step of the real kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import neon, scalar
from ..checks import INT32_MIN, Array, Dtype
from ..formats import ASYMMETRIC_TYPES, QTensor, Quant
from ..kernels import accumulate, add, convolution, output_stage, pooling, quantize, reduce, windows
from ..kernels.accumulate import Factor
from ..lanes import LANES, Kernel
from ..multiplier import layer_scale, split
from ..ops.quantize import dequantize
from ..ops.upsample2d import upsample2d
from ..steps import Function, implementation
from . import roundings
from .calls import Call
from .roundings import AWAY, EVEN, FLOOR, LAYERS, UP, ZERO, has_fixed_point_stage, under_rule
from .terms import WEIGHTED, WINDOWED, filters_of, window_of
from .variants import Cause, Variant, changing, is_quantized

MISTAKES: list[Cause] = []  # in the order in which a diagnosis lists them

Finder = Callable[[Call], list[Variant]]


def _mistake(name: str, what: str, fix: str) -> Callable[[Finder], Finder]:
    def register(variants: Finder) -> Finder:
        MISTAKES.append(Cause(name, what, fix, variants))
        return variants

    return register


def _swap(step: Function, replacement: Function) -> list[Variant]:
    return [Variant({step: replacement})]


def _requantizing_pool(call: Call) -> bool:
    return call.operator == "pool2d" and is_quantized(call) and call.output_quant != call["x"].quant


@_mistake(
    "single-rounding",
    "The exact product is rounded once, where ACL rounds twice.",
    "Round twice. In the fixed-point stage: the high multiply with ties up, then the shift with ties away from zero.",
)
def _single_rounding(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        return [roundings.rescale_once(UP), roundings.rescale_once(AWAY)]
    if _requantizing_pool(call) and call["kind"] == "avg":
        return _swap(pooling.average, lambda total, cells, *_: (total / cells).astype(np.float32))
    return [roundings.add_rounding_once(UP)] if call.operator == "add" and is_quantized(call) else []


@_mistake(
    "ties-to-even",
    "Halves round to the even neighbour (rint, nearbyint, np.round), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def _ties_to_even(call: Call) -> list[Variant]:
    return under_rule(call, EVEN)


@_mistake(
    "float32-rescale",
    "The result is rescaled in float32 and rounded once.",
    "Use the kernel's integer multiplier and shift, or its folded scale and offset.",
)
def _float32_rescale(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        # A back end derives its float from the scales, so it need not be the one nearest to a given integer multiplier.
        beside = [(EVEN, FLOOR), (EVEN, UP)] if call.operator == "output_stage" else []
        return [roundings.rescale_in_float32(*rules) for rules in [(EVEN, EVEN), (AWAY, EVEN), *beside]]
    if call.operator == "add" and is_quantized(call):
        return _swap(add.choose_neon, lambda narrow, addition: add.on_opencl(addition))
    if not is_quantized(call) or call.operator not in ("pool2d", "quantize"):
        return []

    @cache
    def through_floats(given: Call) -> Call:
        real: Any = dequantize(given["x"])
        if given.operator == "pool2d":
            real = given.replace(x=real, quant=None).run()
        return Call("quantize", real, given.output_quant, target="opencl")

    return [Variant(rewrite=through_floats, combines=False)]


@_mistake(
    "truncation",
    "A fraction is dropped, by a plain shift, a cast or an integer division, where the kernel rounds another way.",
    "Round as the kernel does. A shift floors; a cast and C's division go toward zero.",
)
def _truncation(call: Call) -> list[Variant]:
    return under_rule(call, FLOOR) + under_rule(call, ZERO)


@_mistake(
    "ties-away",
    "Halves round away from zero (C's round, TFLite), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def _ties_away(call: Call) -> list[Variant]:
    return under_rule(call, AWAY)


@_mistake(
    "ties-up",
    "Halves round up (add a half, then shift or floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule. In the fixed-point stage, take 1 from negative values before the shift.",
)
def _ties_up(call: Call) -> list[Variant]:
    return under_rule(call, UP)


@_mistake(
    "wrap-instead-of-saturate",
    "Results outside the output type keep their low bits.",
    "Clamp to the type's range before narrowing.",
)
def _wrap(call: Call) -> list[Variant]:
    def narrow(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
        return v.astype(dtype)

    swaps: dict[Function, Function] = {
        neon.vqmovn: narrow,
        neon.vqmovun: narrow,
        neon.vqadd_narrow: lambda v, offset, dtype: narrow(v + offset, dtype),
        neon.vqrshrn: lambda v, shift, dtype: narrow(implementation(neon.vrshr)(v, shift), dtype),
    }
    narrows = call.operator in ("output_stage", "quantize", "depth_convert") or is_quantized(call)
    return [Variant(swaps)] if narrows and call.operator not in ("dequantize", "upsample2d", "matmul") else []


def _divides(call: Call) -> bool:
    return call.operator == "quantize" or (call.operator in ("pool2d", "add") and is_quantized(call))


@_mistake(
    "offset-before-rounding",
    "The zero point is added before rounding, so an odd one moves ties to the other side.",
    "Round x / scale to an integer first, and then add the zero point.",
)
def _offset_before_rounding(call: Call) -> list[Variant]:
    def offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Function, add: Function) -> Any:
        return add(rounding(steps + np.float32(offset)), 0, dtype)

    applies = call.operator == "quantize" or _requantizing_pool(call)
    if call.operator == "quantize" and not is_quantized(call):  # such code often does not tell lanes from the leftover
        swap = _swap(quantize.round_then_offset, offset_then_round)[0]
        return [swap, swap & _division(call)[0], swap & _reciprocal(call)[0]]
    return _swap(quantize.round_then_offset, offset_then_round) if applies else []


@_mistake(
    "reciprocal-multiply",
    "Values are multiplied by 1 / scale, where the kernel divides. That can change the last bit, and so a tie.",
    "Divide in Neon's leftover loop and everywhere on OpenCL.",
)
def _reciprocal(call: Call) -> list[Variant]:
    return _swap(quantize.divided, implementation(quantize.times_reciprocal)) if _divides(call) else []


@_mistake(
    "division",
    "Values are divided by the scale, where the kernel multiplies by its float32 reciprocal.",
    "Multiply by 1.0f / scale in Neon's whole vectors.",
)
def _division(call: Call) -> list[Variant]:
    applies = _divides(call) and call.operator != "add"
    return _swap(quantize.times_reciprocal, implementation(quantize.divided)) if applies else []


def overflowing_quantize(lanes: Callable[[Array], Array], leftover: Callable[[Array], Array]) -> Variant:
    """Quantization whose conversion to int32 and addition of the offset do not saturate."""

    def round_then_offset(steps: Array, offset: int, dtype: Dtype, rounding: Function, add: Function) -> Array:
        convert = lanes if add is neon.vqadd_narrow else leftover
        whole = np.where(np.abs(steps) < 2.0**30, rounding(steps), convert(steps))
        return neon.vqmovn(whole + np.int32(offset), dtype)

    return Variant({quantize.round_then_offset: round_then_offset})


def as_on_arm(v: Array) -> Array:
    return implementation(neon.vcvt)(v)


def as_on_x86(v: Array) -> Array:
    return np.where(np.abs(v) < 2.0**31, as_on_arm(v), np.int32(INT32_MIN))


def by_way_of_int64(v: Array) -> Array:
    """Saturated to 64 bits, of which the low 32 are kept."""
    low_bits = np.fmod(np.where(np.abs(v) < 2.0**63, v, 0).astype(np.float64), 2.0**32).astype(np.int64)
    return np.where(v >= 2.0**63, -1, low_bits).astype(np.int32)


@_mistake(
    "int32-overflow",
    "An intermediate value leaves int32 before it is saturated.",
    "Clamp floats before converting them to integers, and keep the fixed-point product in 64 bits.",
)
def _overflow(call: Call) -> list[Variant]:
    if call.operator == "quantize":
        return [overflowing_quantize(convert, convert) for convert in (as_on_x86, as_on_arm, by_way_of_int64)]
    if has_fixed_point_stage(call):
        return _swap(neon.vqrdmulh, lambda a, b: (a * np.asarray(b, np.int32) + (1 << 30)) >> 31)
    if call.operator == "depth_convert" and np.asarray(call["x"]).dtype.kind == "f":
        return _swap(neon.vcvt, lambda v, dtype=neon.INT32, out=None: as_on_x86(v).astype(dtype))
    return []


@_mistake(
    "offset-sign",
    "A zero point is added where it should be subtracted, or the reverse.",
    "Subtract input zero points and add the output's. ACL's GEMMLowp adds all offsets, so negate zero points for it.",
)
def _offset_sign(call: Call) -> list[Variant]:
    def negating(quants: list[Any]) -> Variant:
        return Variant(
            {quantize.zero_point: lambda quant: -quant.offset if any(quant is q for q in quants) else quant.offset}
        )

    if call.operator == "output_stage":
        return [changing(offset=-call["offset"])] if call["offset"] not in (0, INT32_MIN) else []
    if call.operator in ("upsample2d", "softmax", "depth_convert"):
        return []
    inputs = [t.quant for t in call.tensors.values() if isinstance(t, QTensor) and t.quant.offset]
    output = [call["quant"]] if call["quant"] and call["quant"].offset else []
    groups = [
        inputs,
        *([[quant] for quant in inputs] if len(inputs) > 1 else []),
        output,
        inputs and output and inputs + output,
    ]
    return [negating(group) for group in groups if group]


def _saturating_pairs(a: Factor, b: Factor, a_shift: int, b_shift: int) -> Array:
    """What saturating each pair of uint8 * int8 products to int16 takes from the exact sums."""
    left, right = a.raw.astype(np.int32) + a_shift, b.raw.astype(np.int32) + b_shift
    first, second = (slice(start, left.shape[-1] // 2 * 2, 2) for start in (0, 1))
    lost = np.zeros(np.matmul(left[..., :0], right[..., :0, :]).shape, np.int32)
    # Only a pair whose weights are large together can leave int16.
    risky = 255 * np.abs(right[..., first, :] + right[..., second, :]) > 32767
    for pair in np.flatnonzero(risky.any(axis=tuple(n for n in range(risky.ndim) if n != risky.ndim - 2))):
        both = slice(2 * pair, 2 * pair + 2)
        total = np.matmul(left[..., both].astype(np.float32), right[..., both, :].astype(np.float32))
        total -= total.clip(np.float32(-32768), np.float32(32767))
        lost += total.astype(np.int32)
    return lost


@_mistake(
    "int16-pair-saturation",
    "Neighbouring uint8 * int8 products are added in saturating int16, as x86's pmaddubsw does.",
    "Widen to 16 bits before multiplying (pmaddwd), use VNNI, or keep weights within 7 bits.",
)
def _pair_saturation(call: Call) -> list[Variant]:
    def dot(a: Factor, b: Factor) -> Array:
        shifts = 128 * (a.raw.dtype.kind == "i"), -128 * (b.raw.dtype.kind == "u")
        return implementation(accumulate.dot)(a, b) - _saturating_pairs(a, b, *shifts)

    applies = call.operator in WEIGHTED and call.operator != "depthwise_conv2d" and is_quantized(call)
    return _swap(accumulate.dot, dot) if applies else []


@_mistake(
    "multiplier-precision",
    "The layer's multiplier is computed in float64, as TFLite does, where ACL computes it in float32.",
    "Compute input scale * weight scale / output scale in float32.",
)
def _multiplier_precision(call: Call) -> list[Variant]:
    if call.operator not in LAYERS or not is_quantized(call):
        return []
    return [
        *_swap(layer_scale, lambda x, weights, out: np.float64(x) * weights / out),
        *_swap(layer_scale, lambda x, weights, out: (x * weights).astype(np.float64) / out),
    ]


@_mistake(
    "shift-sign",
    "The shift goes the wrong way: a positive one is to the right in ACL and to the left in TFLite.",
    "Negate the shift when you move it between the two.",
)
def _shift_sign(call: Call) -> list[Variant]:
    if has_fixed_point_stage(call):
        return [roundings.rescale_shifting_the_other_way()]
    opposite = {neon.vshr: implementation(neon.vshl), neon.vshl: implementation(neon.vshr)}
    return [Variant(dict(opposite.items()))] if call["shift"] else []


RAW_ZERO_PADDING = Variant({windows.padding_value: lambda quant: 0})


@_mistake(
    "padding-not-zero-point",
    "Padded or inserted positions hold raw 0, which is not real 0.",
    "Fill them with the input's zero point; for max pooling, leave them out.",
)
def _raw_padding(call: Call) -> list[Variant]:
    if call["kind"] == "max":
        return _swap(reduce.never_largest, lambda quant: 0)
    if call.operator not in WINDOWED or not is_quantized(call):
        return []
    if call.operator != "deconv2d":
        return [RAW_ZERO_PADDING]

    @cache
    def as_convolution(given: Call) -> Call:
        """The deconvolution spelt out, since the real kernel never touches the inserted positions."""
        window, x, nchw = window_of(given), given["x"], given["layout"] == "NCHW"
        margins = [axis.size - 1 - cut for axis in window for cut in (axis.before, axis.after)]
        raw = QTensor(x.data, Quant(x.quant.data_type, x.quant.scale))
        spread = upsample2d(raw, given["stride"], padding=[max(n, 0) for n in margins], layout=given["layout"]).data
        rows, columns = (slice(max(-low, 0), min(high, 0) or None) for low, high in (margins[:2], margins[2:]))
        flipped = filters_of(given)[:, ::-1, ::-1].transpose((0, 3, 1, 2) if nchw else (0, 1, 2, 3))
        image = QTensor(spread[:, :, rows, columns] if nchw else spread[:, rows, columns], x.quant)
        options = {name: given[name] for name in ("bias", "quant", "layout", "target")}
        return Call("conv2d", image, QTensor(flipped, given["weights"].quant), **options)

    return [Variant(rewrite=as_convolution, combines=False), RAW_ZERO_PADDING]


@_mistake(
    "padding-counted",
    "Averages at the border divide by the wrong count: padding is counted where it should be left out, or the reverse.",
    "Divide by the inputs in the window if exclude_padding is set, and count the padding too if it is not.",
)
def _padding_counted(call: Call) -> list[Variant]:
    return [changing(exclude_padding=not call["exclude_padding"])] if call["kind"] in ("avg", "l2") else []


@_mistake(
    "kernel-not-flipped",
    "The upsampled input is convolved with the kernel as it is stored.",
    "Turn the kernel by 180 degrees, or scatter each input instead: input i adds to the outputs i * stride + tap.",
)
def _not_flipped(call: Call) -> list[Variant]:
    return _swap(convolution.flipped, lambda weights: weights) if call.operator == "deconv2d" else []


@_mistake("bias-dropped", "The bias is not added.", "Add it to the int32 sum, before rescaling.")
def _bias_dropped(call: Call) -> list[Variant]:
    return [] if call["bias"] is None else [changing(bias=None)]


@_mistake(
    "bounds-ignored",
    "The bounds, or the fused activation, are not applied.",
    "Clamp to them after adding the output's zero point.",
)
def _bounds_ignored(call: Call) -> list[Variant]:
    bounded = any(call[name] is not None for name in ("min_bound", "max_bound", "activation"))
    return _swap(neon.vclamp, lambda v, low, high: v) if bounded else []


@_mistake(
    "truncated-offset",
    "Both zero points are folded into one truncated integer, out_offset - int(in_offset * in_scale / out_scale), as "
    "in ACL releases up to 2021.",
    "Keep the folded offset in float32 (for QASYMM16 on Neon, round it to even), or update the library.",
)
def _truncated_offset(call: Call) -> list[Variant]:
    def folded(source: Quant, out: Quant) -> tuple[np.float32, int]:
        source_scale, out_scale = quantize.scale_pair(source, out)
        return out_scale / source_scale, out.offset - int(np.float32(source.offset) * source_scale / out_scale)

    def after_rounding(*arguments: Any) -> Kernel:
        source, out = arguments[-2:]
        kernel = quantize.with_integer_offset("requantize", *folded(source, out), out.data_type.dtype)
        return kernel if call["target"] == "neon" else kernel.all_scalar()

    def old_neon(narrow: Function, source: Quant, out: Quant) -> Kernel:
        """Its lanes added the offset before rounding, and its leftover loop after."""
        return after_rounding(source, out)._replace(body=quantize.with_float_offset(narrow, source, out).body)

    if call.operator != "quantize" or not is_quantized(call) or call["quant"].data_type not in ASYMMETRIC_TYPES:
        return []
    fold = Variant({quantize.folded: folded, quantize.folded_to_integer: folded})
    after = Variant({quantize.requantize: after_rounding, quantize.requantize_opencl: after_rounding})
    return [fold, after, fold & Variant({quantize.requantize: old_neon}), after & _division(call)[0]]


@_mistake(
    "per-input-rescale",
    "Each input is rescaled on its own, with 20 fractional bits, before the sum is rescaled again, as in TFLite.",
    "To match Neon, round both scale ratios to 11 fractional bits; to match OpenCL, add in float32.",
)
def _per_input_rescale(call: Call) -> list[Variant]:
    def kernel(*arguments: Any) -> Kernel:
        p: add.Addition = arguments[-1]
        common = 2 * float(max(p.a.scale, p.b.scale))
        multipliers, shifts = split(
            np.array([float(p.a.scale) / common, float(p.b.scale) / common, common / 2**20 / float(p.out.scale)])
        )

        def rescaled(v: Array, which: int) -> Array:
            return output_stage.rescale(v, int(multipliers[which]), max(int(shifts[which]), -31))

        def element(a: Array, b: Array) -> Array:
            left, right = ((v.astype(np.int32) - quant.offset) << 20 for v, quant in ((a, p.a), (b, p.b)))
            return scalar.add_saturate(rescaled(rescaled(left, 0) + rescaled(right, 1), 2), p.out.offset, a.dtype)

        return Kernel("TFLite's add", element, lanes=1)

    applies = call.operator == "add" and is_quantized(call)
    return [Variant({add.choose_neon: kernel, add.on_opencl: kernel})] if applies else []


@_mistake(
    "other-target",
    "The output is what ACL's other back end gives.",
    "Pass the other target, if that is the one you mean to match.",
)
def _other_target(call: Call) -> list[Variant]:
    differs = call.operator in ("output_stage", "quantize") or (
        call.operator in ("pool2d", "add", "softmax") and is_quantized(call)
    )
    return [changing(target="opencl" if call["target"] == "neon" else "neon")] if differs else []


@_mistake(
    "leftover-placement",
    "Lanes multiply and the leftover divides, but the leftover ends each row, or each thread's share, not the tensor.",
    "Treat a contiguous tensor as one row, and run ACL on one thread.",
)
def _leftover_placement(call: Call) -> list[Variant]:
    def placed(in_lanes: Callable[[tuple[int, ...]], Array]) -> Variant:
        def edit(lanes: Array, actual: Array) -> Array:
            return np.where(in_lanes(lanes.shape), lanes, _division(call)[0].output(call))

        return Variant(_reciprocal(call)[0].swaps, edits=(edit,))

    def by_row(shape: tuple[int, ...]) -> Array:
        return np.arange(shape[-1]) < shape[-1] // LANES * LANES

    def by_thread(shape: tuple[int, ...]) -> Array:
        halves = np.array_split(np.empty(int(np.prod(shape)), bool), 2)
        return np.concatenate([by_row(half.shape) for half in halves]).reshape(shape)

    applies = call.operator == "quantize" and call["target"] == "neon" and np.size(call["x"]) > LANES
    return [placed(by_row), placed(by_thread)] if applies else []


@_mistake(
    "leftover-skipped",
    "The last width % 16 outputs are never written.",
    "Add a scalar loop, or a partial vector, for what is left after the whole vectors.",
)
def _leftover_skipped(call: Call) -> list[Variant]:
    def unwritten(rows: Callable[[Array], Array]) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            if output.shape != actual.shape:
                return output
            right, theirs = rows(output), rows(actual)
            tail = (..., slice(right.shape[-1] // LANES * LANES, None))
            far_off = np.abs(theirs[tail].astype(np.float64) - right[tail]) > (right.dtype.kind != "f")
            telling = far_off.any() and right.size > 1  # a lone value is always "all the same"
            filled = (theirs[tail] == theirs[tail].flat[:1]).all() and (telling or not theirs[tail].any())
            # Memory that was never filled holds anything, but hardly ever the right value.
            if not (filled or (right.shape[-1] > LANES and far_off.size >= 8 and far_off.mean() > 0.85)):
                return output
            return np.concatenate([right[..., : tail[1].start], theirs[tail]], -1).reshape(output.shape)

        return Variant(edits=(edit,))

    return [unwritten(np.atleast_1d), unwritten(np.ravel)]
