"""What the layers with weights share: their checks, how their sums become outputs, and their exact value."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ... import checks, dispatch
from ...checks import FLOAT32, INT32, INT64, Array, Dtype
from ...engine.blocks import Block
from ...engine.convolution import Image
from ...engine.job import Job, Operands
from ...engine.products import Factor
from ...engine.weights import Weights
from ...engine.windows import padding_value
from ...errors import bad_type, bad_value
from ...formats import DataType, PreparedTensor, Quant, zero_point
from ...geometry import Shape, Window
from ...kernel import Kernel
from ...multiplier import PerChannel
from ...parameters.layers import FloatLayer, QuantizedLayer
from ...plan import AnyPlan, Operand, Plan, one_output
from ...targets import TARGETS, target_named
from ...targets.target import Entry
from .arguments import float_or_quantized, four_dimensional, multiplier_and_shift, output_quant, per_channel
from .bounds import NO_CLAMP, checked_bounds
from .definition import Arguments, Operator
from .exact import Number, element, in_steps, number
from .float_sum import FloatSum, largest_total
from .terms import Terms, channel_of

TENSORS = ("x", "weights", "bias")
_INT8_WEIGHTS = (DataType.QASYMM8_SIGNED, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL)
_WEIGHT_AXES = {"NHWC": "OHWI", "NCHW": "OIHW"}


class LayerInputs(NamedTuple):
    """A layer's input and weights, of types that go together."""

    entry: Entry
    x: Operand
    weights: Operand
    quant: Quant | None  # of the output
    prepared: PreparedTensor | None

    def image(self, layout: str) -> Image:
        """The input as the engine takes it, with the value that its padding holds."""
        four_dimensional("x", self.x.data, layout)
        return Image(Factor.of(self.x.data, self.x.quant), layout, padding_value(self.x.quant))

    def filters(self, image: Image, groups: int = 1) -> Weights:
        """The weights of a convolution or deconvolution, indexed as OHWI. Raises unless they fit `image`."""
        axes, channels = _WEIGHT_AXES[image.layout], image.nhwc[3]
        filters = four_dimensional("weights", self.weights.data, image.layout, axes)
        if channels % groups or len(filters) % groups:
            raise bad_value("groups", groups, f"a divisor of the {channels} input and {len(filters)} output channels")
        if filters.shape[3] != channels // groups or 0 in filters.shape[1:3]:
            share = "the channels" if groups == 1 else "one group's channels"
            allowed = f"{axes} with I = {channels // groups}, {share} of x in layout {image.layout}"
            raise bad_value("weights.shape", self.weights.data.shape, f"{allowed}, and H and W at least 1")
        return self.viewing(filters)

    def viewing(self, stored: Array, channel_axis: int = 0) -> Weights:
        """The weights for the engine. `stored` is a view of them that has the output channels along `channel_axis`."""
        quant = self.weights.quant
        if quant and quant.has_channel_offsets:  # the engine subtracts only a zero point that all channels share
            per_channel("weights.quant.scale", quant.scale, stored.shape[channel_axis])
            offsets = np.reshape(zero_point(quant), (-1, *[1] * (stored.ndim - 1 - channel_axis)))
            stored = np.subtract(stored, offsets, dtype=np.int16)
        return Weights(stored, quant, self.prepared)


class StageArguments(NamedTuple):
    """The arguments that act after the sum, as the caller gave them."""

    bias: object
    activation: object
    multiplier: object
    shift: object
    min_bound: object
    max_bound: object


def checked_inputs(operator: str, x: object, weights: object, quant: object, target: object) -> LayerInputs:
    """Find the target's entry for a layer, and check that the types of its input, weights and output go together."""
    source, filters = float_or_quantized("x", x), float_or_quantized("weights", weights)
    entry = dispatch.entry(target, operator, source.data_type, source.data_type, ("x", "x"))
    if entry.source.is_float:
        allowed: tuple[DataType, ...] = (entry.source,)
    else:
        allowed = (DataType.QASYMM8, *_INT8_WEIGHTS) if entry.source is DataType.QASYMM8 else _INT8_WEIGHTS
    weight_type = filters.data_type
    if filters.quant and filters.quant.has_channel_offsets:
        _require_channel_offsets(str(target), weight_type)
        weight_type = DataType.QASYMM8 if filters.dtype == np.uint8 else DataType.QASYMM8_SIGNED
    if weight_type not in allowed:
        raise bad_type(
            "the data type of weights", filters.data_type, f"{' or '.join(allowed)} for {entry.source} input"
        )
    prepared = weights if isinstance(weights, PreparedTensor) else None
    return LayerInputs(entry, source, filters, output_quant(quant, source), prepared)


def _require_channel_offsets(target: str, weight_type: DataType) -> None:
    """Refuse a target whose layers take no weights with a zero point for each channel."""
    if not target_named(target).has_channel_offsets:
        able = ", ".join(name for name in TARGETS if target_named(name).has_channel_offsets)
        reason = f"{weight_type} weights, which have a zero point for each channel (QSYMM8_PER_CHANNEL has none)"
        raise bad_type("target", target, f"one of {able} for {reason}")


def plan_layer(
    inputs: LayerInputs,
    channel_axis: int,
    given: StageArguments,
    job_for: Callable[[Kernel, Dtype], Job],
    layout: str | None = None,
    window: Window | None = None,
    groups: int = 1,
) -> AnyPlan:
    """Check what acts after a layer's sum, build its kernel, and make its plan.

    `channel_axis` is where the weights, as given, have their output channels. `job_for` makes the job that computes the
    sums and hands them to that kernel.
    """
    entry, x, weights, quant, _ = inputs
    channels = weights.data.shape[channel_axis]
    bounds = checked_bounds(entry.out, quant, given.activation, given.min_bound, given.max_bound)
    rescale = _checked_rescale(given, channels, entry.source)
    bias = _checked_bias(given.bias, entry.source, channels)
    parameters: QuantizedLayer | FloatLayer
    if x.quant and weights.quant and quant:
        _check_channel_scales(weights.quant, channel_axis, weights.data.shape)
        usual_accumulator = INT64 if entry.source is DataType.QSYMM16 else INT32
        accumulator = bias.dtype if bias and not entry.always_sums_in_int64 else usual_accumulator
        parameters = QuantizedLayer(x.quant, weights.quant, quant, bounds, rescale, accumulator, groups)
    else:
        accumulator, parameters = FLOAT32, FloatLayer(entry.out.dtype, bounds, groups)
    job = job_for(dispatch.kernel(entry, parameters), entry.out.dtype)
    if accumulator == INT32 and x.dtype.itemsize > 1:
        job = _summing_in_int32(job)
    operands = {"x": x, "weights": weights} | ({"bias": bias} if bias else {})
    addend = bias and bias.data.astype(bias.dtype, copy=False).astype(accumulator, copy=False)
    job = job._replace(bias=addend, loaded_types=(accumulator,))
    outputs = one_output(job, quant)
    return Plan(entry, parameters, operands, outputs, job, bounds, layout, window, accumulator=accumulator)


def _summing_in_int32(job: Job) -> Job:
    """The same job with its sums cut to 32 bits, as a 16-bit layer with an int32 bias has them."""

    def load(block: Block, x: Array) -> Operands:
        return (np.asarray(job.load(block, x)[0]).astype(INT32),)

    return job._replace(load=load, float_sums=None)


def _check_channel_scales(quant: Quant, channel_axis: int, shape: Shape) -> None:
    """Raise unless per-channel weights have one scale for each output channel, along the right axis."""
    if quant.per_channel:
        if quant.axis not in (None, channel_axis, channel_axis - len(shape)):
            raise bad_value("weights.quant.axis", quant.axis, f"the output-channel axis, {channel_axis}")
        per_channel("weights.quant.scale", quant.scale, shape[channel_axis])


def _checked_rescale(given: StageArguments, channels: int, source: DataType) -> tuple[PerChannel, PerChannel] | None:
    """The multiplier and shift that the caller gave in place of those from the scales, or None."""
    if given.multiplier is None and given.shift is None:
        return None
    for name, other, value in (("multiplier", "shift", given.multiplier), ("shift", "multiplier", given.shift)):
        if source.is_float and value is not None:
            raise bad_type(name, value, f"None for {source} input")
        if not source.is_float and value is None:
            raise bad_type(name, value, f"given together with {other}")
    return multiplier_and_shift(given.multiplier, given.shift, channels)


def _checked_bias(bias: object, source: DataType, channels: int) -> Operand | None:
    """The bias as an operand of the accumulators' type, with one value for each output channel, or None."""
    if bias is None:
        return None
    if source.is_float:
        data = float_or_quantized("bias", bias).data
        if data.dtype.newbyteorder("=") != source.dtype and data.itemsize != 8:
            raise bad_type("bias.dtype", data.dtype.name, f"{source.dtype}, like the input's")
        return Operand(per_channel("bias", data, channels), source)
    data = checks.numbers("bias", bias)
    if data.dtype.kind == "f" and data.size:
        raise bad_type("bias", data, f"integers for {source} input; acl.quantize_bias makes them of a real bias")
    data_type = DataType.S64 if source is DataType.QSYMM16 and data.dtype.newbyteorder("=") != INT32 else DataType.S32
    return Operand(per_channel("bias", checks.integers("bias", data, data_type.dtype), channels), data_type)


def weighted(plan: AnyPlan, index: Shape, terms: Terms, weights: Array, title: str = "weights") -> Terms:
    """`terms` with an output's own weights, zero points and bias."""
    x, filters, bias = plan.operands["x"], plan.operands["weights"], plan.operands.get("bias")
    has_channel_offsets = filters.quant and filters.quant.has_channel_offsets
    weight_offset = int(element(filters.offset, (channel_of(plan, index),))) if has_channel_offsets else filters.offset
    return terms._replace(
        title=f"{terms.title} * {title}",
        weights=weights.reshape(terms.values.shape),
        offsets=(x.offset, weight_offset),
        bias=bias and bias.data[channel_of(plan, index)],
    )


def layer_operator(
    function: Callable[..., object],
    terms_of: Callable[[AnyPlan, Shape], Terms],
    channel_axis: Callable[[AnyPlan], int] = lambda plan: 0,
) -> Operator:
    """Define a layer with weights. `channel_axis` says which axis of a call's weights has the output channels."""

    def exact(plan: AnyPlan, index: Shape) -> Number:
        terms, p, channel = terms_of(plan, index), plan.parameters, (channel_of(plan, index),)
        summed = terms.weighted_sum()
        total = (Fraction(summed) if math.isfinite(summed) else summed) + number(terms.bias or 0)
        if isinstance(p, FloatLayer):
            return total
        if p.rescale is None:
            return in_steps(plan, total * number(p.x.scale) * number(element(p.weights.scale, channel)), index)
        multiplier, shift = (int(element(value, channel)) for value in p.rescale)
        return total * multiplier / Fraction(2) ** (31 + shift) + int(p.out.offset)

    def float_sum(plan: AnyPlan, arguments: Arguments) -> FloatSum | None:
        if not isinstance(plan.parameters, FloatLayer):
            return None
        unclamped = {**arguments, **NO_CLAMP}

        tensors = {
            name: given.data.astype(given.dtype, copy=False).astype(FLOAT32, copy=False)
            for name, given in plan.operands.items()
        }

        def summed(change: Callable[[Array], Array]) -> Array:
            changed = {name: change(tensor).astype(FLOAT32, copy=False) for name, tensor in tensors.items()}
            return np.asarray(function(**unclamped | changed))

        def part_of_sum(mask: Array) -> Array:
            return np.asarray(function(**unclamped | tensors | {"weights": np.where(mask, tensors["weights"], 0)}))

        # A term is rounded once as a product, and once more for each other term that is not 0.
        found = FloatSum(summed(np.asarray), summed(np.abs), summed(lambda values: values != 0))
        shape = tensors["weights"].shape
        axes = tuple(axis for axis in range(len(shape)) if axis != channel_axis(plan))
        return found._replace(largest_total=largest_total(found, shape, axes, part_of_sum))

    return Operator(function, TENSORS, exact, terms=terms_of, float_sum=float_sum)
