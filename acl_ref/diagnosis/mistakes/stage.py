"""Mistakes in an output stage's parameters: its bias, multiplier and shift."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import dispatch, scalar
from ...call import Call
from ...checks import FLOAT32, INT32_MAX, INT32_MIN, Array, Value
from ...engine.job import Job
from ...formats import QTensor, Quant, zero_point
from ...hooks import implementation
from ...kernel import Kernel
from ...multiplier import flush_to_zero, layer_scale
from ...parameters.conversions import Requantization
from ...parameters.layers import QuantizedLayer, real_multiplier
from ...parameters.stage import FIXED_POINT, Stage
from ...plan import AnyPlan
from ...targets.common.sequences import ONE
from ..variants import Catalogue, Variant, changing, with_kernel
from . import rounding
from .operands import changing_tensors, reading_with
from .sums import saturating_at, wrapping_at

MISTAKES = Catalogue()

FLOAT_RUNTIMES = ("XNNPACK", "ONNX Runtime", "PyTorch")


def _with_constants(names: tuple[str, ...], change: Callable[[Array], Array]) -> Variant:
    """The variant whose kernel has `change` applied to the named per-channel constants."""

    def changed(value: Value) -> Value:
        result = change(np.asarray(value)).astype(np.asarray(value).dtype)
        return result if isinstance(value, np.ndarray) else type(value)(result)

    def rebuilt(kernel: Kernel) -> Kernel:
        return replace(kernel, constants={n: changed(v) if n in names else v for n, v in kernel.constants.items()})

    return with_kernel(rebuilt)


def _constants(plan: AnyPlan) -> dict[str, Value]:
    """The parameters of the plan's kernel that may have a value for each channel, by name."""
    return dict(plan.work.kernel.constants) if isinstance(plan.work, Job) else {}


def _scalar_kernel(call: Call, name: str, loop: Callable[..., Array], constants: dict[str, Value]) -> Kernel:
    """A kernel that runs `loop` on every element, and then clamps to the call's bounds."""
    kernel, bounds = Kernel(name, "", loop, lanes=1, constants=constants), call.plan().bounds
    return kernel.clamped(*bounds) if bounds else kernel


@MISTAKES.add("bias-dropped", "The bias is not added.", "Add it to the int32 sum, before rescaling.")
def bias_dropped(call: Call) -> list[Variant]:
    """If the call has a bias, the variant without it."""
    return [] if call.get("bias") is None else [changing(bias=None)]


@MISTAKES.add("narrow-bias", "The bias is kept in too few bits.", "Keep it as wide as the sum.")
def narrow_bias(call: Call) -> list[Variant]:
    """For an integer bias, the variants that wrap or saturate it at 16 bits, or that wrap a 64-bit one at 32."""

    def narrowing(narrow: Callable[[Array], Array]) -> Variant:
        return Variant(rework=lambda job: job if job.bias is None else job._replace(bias=narrow(job.bias)))

    accumulator = call.plan().accumulator
    if call.get("bias") is None or accumulator is None or accumulator.kind == "f":
        return []
    narrowings = {"it wraps at 16 bits": wrapping_at(16), "it saturates at 16 bits": saturating_at(16)}
    narrowings |= {"it wraps at 32 bits": wrapping_at(32)} if accumulator.itemsize > 4 else {}
    return [narrowing(narrow).named(how) for how, narrow in narrowings.items()]


def with_8_fractional_bits(source: Quant, out: Quant, slope: float = 1) -> Variant:
    """The variant that requantizes as XNNPACK does, with a multiplier in 256ths. `slope` scales negative values."""
    ratio = source.scale / out.scale

    def with_fraction(bits: int) -> Variant:
        above, below = (
            int(np.rint(float(r) * 2**bits).clip(-(2**46), 2**46)) for r in (ratio, ratio * np.float32(slope))
        )

        def element(s: Array) -> Array:
            centred = s.astype(np.int64) - source.offset
            steps = (centred * np.where(centred < 0, below, above) + (1 << bits >> 1)) >> bits
            return scalar.saturate(steps + out.offset, out.data_type.dtype)

        return Variant({dispatch.build: lambda entry, p: Kernel("short multiplier", "", element, lanes=1)})

    return with_fraction(8).unless(with_fraction(30)).named("it has 8 fractional bits", "XNNPACK")


@MISTAKES.add(
    "short-multiplier",
    "The multiplier is kept in 16 bits or fewer.",
    "Keep all 31 bits of it, and compute the product in 64.",
    rare=True,
)
def short_multiplier(call: Call) -> list[Variant]:
    """The variants that cut or round each fixed-point multiplier to 16 bits, signed or unsigned.

    A requantization also gets XNNPACK's, with 8 fractional bits. Where a layer's kernel scales in floats, its float
    factor keeps as many bits.
    """
    plan = call.plan()
    is_stage = isinstance(plan.parameters, QuantizedLayer) or plan.entry.mode == FIXED_POINT

    def cut(bits: int, half: int) -> Variant:
        """The variant that adds `half` to each multiplier, and then clears its lowest `bits`."""

        def shortened(multiplier: Array) -> Array:
            return np.asarray(np.minimum(multiplier.astype(np.int64) + half, 2**31 - 1) >> bits << bits, np.int32)

        def shortened_float(scale: Array) -> Array:
            fraction, exponent = np.frexp(scale.astype(np.float64))
            return np.asarray(np.ldexp(shortened(fraction * 2**31).astype(np.float64), exponent - 31))

        if is_stage and "multiplier" not in _constants(plan):
            return _with_constants(("scale",), shortened_float)
        if is_stage:  # its multiplier may be given and not derived, so the kernel's constant is changed
            return _with_constants(("multiplier",), shortened)
        return Variant({flush_to_zero: lambda m, shift: implementation(flush_to_zero)(shortened(m), shift)})

    if is_stage and not {"multiplier", "scale"} & _constants(plan).keys():
        return []
    p = plan.parameters
    return [
        *([with_8_fractional_bits(p.source, p.out)] if isinstance(p, Requantization) else []),
        cut(16, 0).named("it is cut to int16"),
        cut(16, 2**15).named("it is rounded to int16"),
        cut(15, 0).named("it is cut to uint16"),
        cut(15, 2**14).named("it is rounded to uint16"),
    ]


@MISTAKES.add(
    "wrong-channel-parameters",
    "Other channels use channel 0's multiplier, shift or scale.",
    "Load each channel's own parameters, in every one of the kernel's loops.",
)
def wrong_channel_parameters(call: Call) -> list[Variant]:
    """For each of the multiplier, shift and scale that varies by channel, the variants that use channel 0's.

    One variant does so in every channel, and another only in those where the back end is wrong.
    """
    plan = call.plan()
    constants = _constants(plan)

    def in_some_channels(everywhere: Variant) -> Variant:
        """The variant that has this mistake in just those channels where the back end is wrong."""

        def edit(output: Array, actual: Array) -> Array:
            if output.shape != actual.shape:
                return output
            axis = plan.layout.index("C") if plan.layout else output.ndim - 1
            right = (output == actual).all(tuple(n for n in range(output.ndim) if n != axis), keepdims=True)
            return np.where(right, output, everywhere.output(call)) if right.flat[0] and not right.all() else output

        return Variant(edits=(edit,), combines=False, fitted=True, finding=channels_found)

    def channels_found(expected: Array, actual: Array) -> str:
        wrong = np.nonzero(expected != actual)[plan.layout.index("C") if plan.layout else -1]
        channels = np.unique(wrong).tolist()
        return f"Channels found: {', '.join(map(str, channels[:16]))}{', ...' * (len(channels) > 16)}."

    variants = []
    for names in (("shift",), ("multiplier",), ("multiplier", "shift"), ("scale",)):
        if any(np.size(constants.get(name, 0)) > 1 for name in names):
            first = _with_constants(names, lambda values: np.full_like(values, values.flat[0]))
            title = " and ".join(names)
            variants.append(replace(first, changes=len(names)).named(f"all use its {title}"))
            variants.append(replace(in_some_channels(first), changes=len(names)).named(f"some use its {title}"))
    return variants


@MISTAKES.add(
    "rescale-missing",
    "Values are not rescaled to the output's scale: the sum, or the input, is only narrowed.",
    "Apply the multiplier and the shift, or the ratio of the scales, before you narrow.",
)
def rescale_missing(call: Call) -> list[Variant]:
    """The variants that do not rescale: sums are only narrowed, or inputs are read with the output's scale."""
    plan = call.plan()
    p, quant = plan.parameters, plan.output.quant

    def narrowing(narrow: Callable[..., Array], offset: int) -> Variant:
        kernel = _scalar_kernel(call, "narrow", lambda sums: narrow(scalar.add(sums, offset), plan.output.dtype), {})
        return with_kernel(lambda _: kernel)

    if isinstance(p, Stage | QuantizedLayer):
        if isinstance(p, QuantizedLayer) and np.all(real_multiplier(p) == 1):  # then there is no rescale to miss
            return []
        offset = p.offset if isinstance(p, Stage) else p.out.offset
        return [
            replace(narrowing(narrow, added), changes=1 + (added != offset) + (how == "wraps")).named(
                f"the sum{plus} {how}"
            )
            for how, narrow in (("saturates", scalar.saturate), ("wraps", scalar.wrap))
            for plus, added in ((" plus the offset", offset), ("", 0))
        ]
    inputs = tuple(name for name, t in call.tensors.items() if isinstance(t, QTensor) and not t.quant.per_channel)
    if not (inputs and quant and "quant" in call) or quant.per_channel or call.operator == "softmax":
        return []
    return [changing_tensors(inputs, reading_with(scale=quant.scale))]


@MISTAKES.extend(rounding.float32_rescale)
def layer_in_float32(call: Call) -> list[Variant]:
    """For a quantized layer without a given multiplier, the variants that scale its sums in float32.

    They take the multiplier from the scales, whatever the target does, and differ in how they add the bias.
    """
    p = call.plan().parameters
    if not isinstance(p, QuantizedLayer) or p.rescale is not None:
        return []
    unit = np.asarray(p.x.scale * p.weights.scale, FLOAT32)

    def adding_bias(add: Callable[[Array, Array, Array], Array] | None) -> Variant:
        """With `add`, the bias is a real number, which `add(sum, bias, the real value of one unit of the sum)` adds."""

        def loop(sums: Array, multiplier: Array, *bias_and_unit: Array) -> Array:
            total = scalar.to_float(sums)
            total = add(total, *bias_and_unit) if add and bias_and_unit else total
            return scalar.add_saturate(scalar.round_even(total * multiplier), zero_point(p.out), p.out.data_type.dtype)

        def rework(job: Job) -> Job:
            constants: dict[str, Value] = {"scale": np.atleast_1d(layer_scale(p.x.scale, p.weights.scale, p.out.scale))}
            if add and job.bias is not None:
                constants |= {"bias": job.bias.astype(FLOAT32) * unit, "unit": np.atleast_1d(unit)}
                job = job._replace(bias=None)
            return job._replace(kernel=_scalar_kernel(call, "float32 rescale", loop, constants))

        return Variant(rework=rework)

    real_biases = {
        "divided by its unit": lambda total, bias, unit: total + bias / unit,
        "multiplied by 1 / its unit": lambda total, bias, unit: total + bias * (ONE / unit),
        "fused into the sum": lambda total, bias, unit: scalar.fma(total, bias, ONE / unit),
    }
    return [
        adding_bias(None).named("the multiplier is input scale * weight scale / output scale", *FLOAT_RUNTIMES),
        *(adding_bias(add).named(f"the bias is a real number, {how}", "PyTorch") for how, add in real_biases.items()),
    ]


@MISTAKES.extend(rounding.single_rounding)
def layer_in_float64(call: Call) -> list[Variant]:
    """For a quantized layer, the variants that scale its sums in float64 and round once: ties away, or to even."""
    p = call.plan().parameters
    if not isinstance(p, QuantizedLayer):
        return []

    def rounding_by(nearest: Callable[[Array], Array]) -> Variant:
        def loop(sums: Array, multiplier: Array) -> Array:
            steps = nearest(sums * multiplier).clip(INT32_MIN, INT32_MAX).astype(np.int64)
            return scalar.saturate(steps + zero_point(p.out), p.out.data_type.dtype)

        kernel = _scalar_kernel(call, "float64 rescale", loop, {"scale": np.atleast_1d(real_multiplier(p))})
        return replace(with_kernel(lambda _: kernel), changes=2)

    return [
        rounding_by(lambda v: np.trunc(v + np.copysign(0.5, v))).named(
            "in float64, with ties away from zero", "LiteRT"
        ),
        rounding_by(np.rint).named("in float64, with ties to even"),
    ]
