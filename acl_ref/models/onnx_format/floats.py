"""The rules for float nodes that no operator of acl_ref covers. They give the same result on every target.

One that IEEE arithmetic does not fix to the last bit has a bound: the error that a runtime's result may have.
"""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ...checks import FLOAT32, FLOAT64, Array
from .. import movements
from ..graph import Movement, Stack, Unsupported
from ..movements import LIBRARY_ROUNDINGS, bounded
from .elementwise import REDUCE_ATTRIBUTES, reduced_axes
from .rule import Reading, Rule, Site, axis_in

Function = Callable[..., Array]

_ERF_COEFFICIENTS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0)


def _of_floats(work: Movement, site: Site) -> Reading:
    """A reading in which `work` takes all the node's inputs, which must be floats."""
    site.floats()
    return Reading(work, site.inputs(), FLOAT32)


def _rule(work: Movement, inputs: int = 1) -> Rule:
    """The rule of a node that has no attributes, and a fixed number of float inputs."""

    def read(site: Site) -> Reading:
        return Reading(work, [site.floats(position) for position in range(inputs)], FLOAT32)

    return Rule(read, inputs)


def divide(site: Site) -> Reading:
    """Read a Div. Integers, such as the lengths of a shape, are divided as in C."""

    def toward_zero(a: Array, b: Array) -> Array:
        return np.asarray((a - np.fmod(a, b)) // b)

    a, b = site.inputs()[0], site.input(1)
    is_float = a.dtype.kind == "f"
    return Reading(movements.elementwise(np.divide if is_float else toward_zero, is_float), [a, b], a.dtype)


def power(site: Site) -> Reading:
    """Read a Pow."""

    def raised(base: Array, exponent: Array) -> Array:
        return np.asarray(np.power(base, exponent, dtype=FLOAT64))

    return Reading(bounded(raised, LIBRARY_ROUNDINGS), [site.floats(), site.input(1)], FLOAT32)


def sum_of_inputs(site: Site) -> Reading:
    """Read a Sum, which adds any number of tensors."""
    work = bounded(lambda *x: reduce(np.add, x), 2 * len(site.node.inputs), lambda *x: reduce(np.add, map(np.abs, x)))
    return _of_floats(work, site)


def _hard_sigmoid(alpha: np.float32, beta: np.float32, x: Array) -> Array:
    """alpha * x + beta, clamped to the range from 0 to 1."""
    y = x * alpha
    y += beta
    return np.asarray(y.clip(0, 1, out=y))


def hard_sigmoid(site: Site) -> Reading:
    """Read a HardSigmoid. It has a bound because a processor may fuse its multiply and its add."""
    alpha, beta = site.node.real("alpha", 0.2), site.node.real("beta", 0.5)
    return _of_floats(bounded(partial(_hard_sigmoid, alpha, beta), 4, lambda x: np.full_like(x, 1 + abs(beta))), site)


def _hard_swish(x: Array) -> Array:
    """x times a ramp that rises from 0 at x = -3 to 1 at x = 3."""
    return np.asarray(x * _hard_sigmoid(np.float32(1 / 6), np.float32(0.5), x))


def _erf(x: Array) -> Array:
    """Formula 7.1.26 of Abramowitz and Stegun, whose error is below 1.5e-7."""
    size = np.abs(x, dtype=FLOAT64)
    return np.asarray(
        np.sign(x) * (1 - np.polyval(_ERF_COEFFICIENTS, 1 / (1 + 0.3275911 * size)) * np.exp(-size * size))
    )


def gelu(site: Site) -> Reading:
    """Read a Gelu, exact or approximated by tanh."""

    def exact(x: Array) -> Array:
        return np.asarray(x * (1 + _erf(x / math.sqrt(2))) / 2)

    def by_tanh(x: Array) -> Array:
        return np.asarray(x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x.astype(FLOAT64) ** 3))) / 2)

    function = exact if site.node.choice("approximate", ("none", "tanh")) == "none" else by_tanh
    return _of_floats(bounded(function, LIBRARY_ROUNDINGS, np.asarray), site)


def elu(site: Site) -> Reading:
    """Read an Elu."""
    alpha = site.node.real("alpha", 1)

    def function(x: Array) -> Array:
        return np.where(x < 0, alpha * np.expm1(x), x)

    return _of_floats(bounded(function, LIBRARY_ROUNDINGS, lambda x: np.where(x < 0, alpha, 0)), site)


def _channel_constants(site: Site, *positions: int) -> list[Array]:
    """Constants that have a value for each channel of the first input, shaped to broadcast against it."""
    shape, vectors = site.floats().shape, [site.float_constant(position) for position in positions]
    if len(shape) < 2 or any(vector.shape != shape[1:2] for vector in vectors):
        raise Unsupported(f"constants that do not have one value for each channel of an input of shape {shape}")
    return [vector.reshape(-1, *[1] * (len(shape) - 2)) for vector in vectors]


def batch_normalization(site: Site) -> Reading:
    """Read a BatchNormalization, which at inference is a gain and a shift for each channel."""
    if site.node.integer("training_mode", 0) or not site.node.integer("spatial", 1):
        raise Unsupported("training_mode, or spatial=0")
    scale, bias, mean, variance = _channel_constants(site, 1, 2, 3, 4)
    gain = 1 / np.sqrt(variance + site.node.real("epsilon", 1e-5)) * scale
    shift = bias - mean * gain
    work = bounded(lambda x: x * gain + shift, 12, lambda x: (np.abs(x) + np.abs(mean)) * np.abs(gain) + np.abs(bias))
    return Reading(work, [site.input()], FLOAT32)


def _normalization(site: Site, first_axis: int, scale: Array, bias: Array) -> Reading:
    """Give the values along `first_axis` and all later axes a mean of 0 and a variance of 1; then scale and shift."""
    x, epsilon = site.floats(), site.node.real("epsilon", 1e-5)
    axes = tuple(range(first_axis + 1, len(x.shape) + 1))

    def mean(stack: Stack) -> Stack:
        return np.asarray(stack.mean(axes, FLOAT64, keepdims=True))

    def deviation(stack: Stack) -> Stack:
        return np.asarray(np.sqrt(mean(np.square(stack - mean(stack))) + epsilon))

    def function(stack: Stack) -> Stack:
        return np.asarray((stack - mean(stack)) / deviation(stack) * scale + bias)

    def magnitude(stack: Stack) -> Stack:
        """A runtime may take the variance as the mean square less the squared mean, which cancel."""
        cancellation = 1 + mean(np.square(stack, dtype=FLOAT64)) / deviation(stack) ** 2
        reach = (np.abs(stack) + mean(np.abs(stack))) / deviation(stack)
        return np.asarray(reach * cancellation * np.abs(scale) + np.abs(bias))

    return Reading(bounded(function, math.prod(x.shape[first_axis:]) + 8, magnitude), [x], FLOAT32)


def instance_normalization(site: Site) -> Reading:
    """Read an InstanceNormalization, which normalizes each channel of each image."""
    return _normalization(site, 2, *_channel_constants(site, 1, 2))


def layer_normalization(site: Site) -> Reading:
    """Read a LayerNormalization, which normalizes along `axis` and all later axes."""
    axis = axis_in(site.node.integer("axis", -1), len(site.input().shape))
    bias = site.float_constant(2) if site.has(2) else np.zeros((), FLOAT32)
    return _normalization(site, axis, site.float_constant(1), bias)


def local_response_normalization(site: Site) -> Reading:
    """Read an LRN, which divides each value by a power of the sum of squares over neighbouring channels."""
    node, x, size = site.node, site.floats(), site.node.integer("size")
    alpha, beta, bias = node.real("alpha", 1e-4), node.real("beta", 0.75), node.real("bias", 1)
    if len(x.shape) < 3 or not 0 < size < 2**10:
        raise Unsupported(f"a size of {size}, on an input of shape {x.shape}")
    amounts = [(0, 0), (0, 0), ((size - 1) // 2, size // 2), *[(0, 0)] * (len(x.shape) - 2)]

    def divisor_base(stack: Stack) -> Stack:
        squares = np.pad(np.square(stack, dtype=FLOAT64), amounts)
        return np.asarray(bias + alpha / size * sum(squares[:, :, i : i + x.shape[1]] for i in range(size)))

    def function(stack: Stack) -> Stack:
        return np.asarray(stack * divisor_base(stack) ** -beta)

    def magnitude(stack: Stack) -> Stack:
        """A runtime keeps one running sum over the channels, which carries the errors of the largest one along."""
        base = divisor_base(stack)
        return np.asarray(function(stack) * base.max(2, keepdims=True) / base)

    return Reading(bounded(function, 2 * x.shape[1] + LIBRARY_ROUNDINGS, magnitude), [x], FLOAT32)


def reduce_floats(is_norm: bool, site: Site) -> Reading:
    """ReduceSum, or ReduceL2 if `is_norm`."""
    x, axes, keepdims = site.floats(), reduced_axes(site), bool(site.node.integer("keepdims", 1))

    def total(stack: Stack) -> Stack:
        terms = np.square(stack, dtype=FLOAT64) if is_norm else stack
        sums = terms.sum(tuple(axis + 1 for axis in axes), FLOAT64, keepdims=keepdims)
        return np.asarray(np.sqrt(sums) if is_norm else sums)

    roundings = math.prod(x.shape[axis] for axis in axes) + 2
    return Reading(bounded(total, roundings, lambda stack: total(np.abs(stack))), [x], FLOAT32)


def log_softmax(site: Site) -> Reading:
    """Read a LogSoftmax. Before opset 13 it runs over `axis` and all later axes."""
    x = site.floats()
    axis = axis_in(site.node.integer("axis", -1 if site.opset >= 13 else 1), len(x.shape))
    axes = (axis + 1,) if site.opset >= 13 else tuple(range(axis + 1, len(x.shape) + 1))

    def function(stack: Stack) -> Stack:
        below = np.subtract(stack, stack.max(axes, keepdims=True), dtype=FLOAT64)
        return np.asarray(below - np.log(np.exp(below).sum(axes, keepdims=True)))

    roundings = math.prod(x.shape[axis - 1] for axis in axes) + LIBRARY_ROUNDINGS
    return Reading(bounded(function, roundings, lambda stack: 1 - function(stack)), [x], FLOAT32)


def _library_function(function: Function, absolute: float = 0) -> Rule:
    """The rule of a function whose error is relative to its result, plus `absolute` where the result is near 0."""

    def in_float64(x: Array) -> Array:
        return function(x.astype(FLOAT64))

    return _rule(bounded(in_float64, LIBRARY_ROUNDINGS, lambda x: np.abs(in_float64(x)) + absolute))


RULES = {
    "BatchNormalization": Rule(batch_normalization, 5, "epsilon momentum spatial training_mode"),
    "Cos": _library_function(np.cos, 1),
    "Div": Rule(divide, 2),
    "Elu": Rule(elu, 1, "alpha"),
    "Erf": _library_function(_erf, 1),
    "Exp": _library_function(np.exp),
    "Gelu": Rule(gelu, 1, "approximate"),
    "HardSigmoid": Rule(hard_sigmoid, 1, "alpha beta"),
    "HardSwish": _rule(bounded(_hard_swish, 8, np.asarray)),
    "InstanceNormalization": Rule(instance_normalization, 3, "epsilon"),
    "LRN": Rule(local_response_normalization, 1, "alpha beta bias size"),
    "LayerNormalization": Rule(layer_normalization, 3, "axis epsilon stash_type"),
    "Log": _library_function(np.log, 1),
    "LogSoftmax": Rule(log_softmax, 1, "axis"),
    "PRelu": _rule(
        movements.elementwise(lambda x, slope: np.maximum(x, 0) + np.minimum(x, 0) * slope, computes=True), 2
    ),
    "Pow": Rule(power, 2),
    "Reciprocal": _library_function(np.reciprocal),
    "ReduceL2": Rule(partial(reduce_floats, True), 2, REDUCE_ATTRIBUTES),
    "ReduceSum": Rule(partial(reduce_floats, False), 2, REDUCE_ATTRIBUTES),
    "Sin": _library_function(np.sin, 1),
    "Softplus": _library_function(lambda x: np.logaddexp(x, 0), 1),
    "Sqrt": _library_function(np.sqrt),
    "Sum": Rule(sum_of_inputs, None),
}
