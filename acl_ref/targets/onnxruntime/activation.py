"""Activation functions. The quantized ones are tables, which the runtime fills from its own float functions."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType
from ...hooks import hookable
from ...kernel import Kernel, Loop
from ...parameters.activation import CLAMPS, Activation
from ..common.activations import Builders, entries_of, leaky_relu
from ..target import Entry
from .common import ONNXRUNTIME, maximum, through_floats

# Both functions are an odd polynomial divided by an even one. These are the coefficients, highest power first.
_LOGISTIC_NUMERATOR = (
    4.37031012579801e-11,
    1.15627324459942e-07,
    6.08574864600143e-05,
    8.51377133304701e-03,
    2.48287947061529e-01,
)
_LOGISTIC_DENOMINATOR = (
    6.10247389755681e-13,
    5.76102136993427e-09,
    6.29106785017040e-06,
    1.70198817374094e-03,
    1.16817656904453e-01,
    9.93151921023180e-01,
)
_TANH_NUMERATOR = (
    -2.76076847742355e-16,
    2.00018790482477e-13,
    -8.60467152213735e-11,
    5.12229709037114e-08,
    1.48572235717979e-05,
    6.37261928875436e-04,
    4.89352455891786e-03,
)
_TANH_DENOMINATOR = (1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03)


def _polynomial(coefficients: Sequence[float], square: Array) -> Array:
    """Horner's rule, with fused multiply-adds."""
    highest, *others = map(np.float32, coefficients)
    total: Array = np.full_like(square, highest)
    for coefficient in others:
        total = scalar.fma(coefficient, total, square)
    return total


def _rational(numerator: Sequence[float], denominator: Sequence[float], s: Array) -> Array:
    """s * numerator(s**2) / denominator(s**2)."""
    square = scalar.multiply(s, s)
    return scalar.divide(scalar.multiply(_polynomial(numerator, square), s), _polynomial(denominator, square))


@hookable
def mlas_logistic(s: Array) -> Array:
    """The runtime's approximation of 1 / (1 + exp(-s)). Its error is absolute, so tiny results are coarse."""
    centred = _rational(_LOGISTIC_NUMERATOR, _LOGISTIC_DENOMINATOR, scalar.clamp(s, -18, 18))
    return scalar.clamp(scalar.add(centred, np.float32(0.5)), 0, 1)


@hookable
def mlas_tanh(s: Array) -> Array:
    """The runtime's approximation of tanh(s)."""
    return _rational(_TANH_NUMERATOR, _TANH_DENOMINATOR, scalar.clamp(s, -9, 9))


def _leaky_relu(alpha: np.float32, s: Array) -> Array:
    """Multiply negative values by alpha. For a slope up to 1, that is just the larger of s and alpha * s."""
    return maximum(s, scalar.multiply(s, alpha)) if 0 < alpha <= 1 else leaky_relu(alpha, s)


def _float_function(p: Activation) -> tuple[str, Loop]:
    """The citation and the loop of an activation's function on floats."""
    if p.function in CLAMPS:
        return "clip.cc: Clip", lambda s: scalar.clamp(s, *CLAMPS[p.function])
    functions: dict[str, tuple[str, Loop]] = {
        "logistic": ("mlas/lib/logistic.cpp: MlasComputeLogistic", mlas_logistic),
        "tanh": ("mlas/lib/tanh.cpp: MlasComputeTanh", mlas_tanh),
        "leaky_relu": ("activations.h: LeakyRelu", partial(_leaky_relu, p.alpha)),
    }
    return functions[p.function]


def of_floats(p: Activation) -> Kernel:
    """The kernel of an activation function on float32."""
    return Kernel(f"float {p.function}", *_float_function(p), lanes=1)


def by_table(p: Activation) -> Kernel:
    """The kernel of a quantized activation, as QLinearSigmoid or as a float node between two conversions gives it."""
    element = through_floats(_float_function(p)[1], p.source, p.out)
    return Kernel(f"{p.function} table", "qlinear_lookup_table.cc: QlinearBuildLookupTable", element, lanes=1)


def entries() -> Iterator[Entry]:
    """The entries of `activation`."""
    functions = ("logistic", "tanh", "leaky_relu", *CLAMPS)
    builders: dict[DataType, Builders] = {data_type: dict.fromkeys(functions, by_table) for data_type in BYTE_TYPES}
    return entries_of(builders | {DataType.F32: dict.fromkeys(functions, of_floats)}, ONNXRUNTIME)
