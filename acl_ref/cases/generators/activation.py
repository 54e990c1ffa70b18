"""Edge cases of the activation functions."""

import math

import numpy as np

from ...call import Call
from ...checks import FLOAT32, Array
from ...formats import DataType, QTensor, Quant
from ...geometry import Shape
from ...parameters.activation import ALL_FUNCTIONS, FIXED_QUANTS, FUNCTIONS, LSTM_FUNCTIONS, TANH_SERIES_END
from ..draw import Draw
from . import Arguments, Cases
from .common import related_quant
from .modes import mode_and_type

_SLOPES = (0.1, 0.2, 0.5, 0.25, 0.01, 0.3, 1.5, -0.5, 0.0)
_UNBOUNDED = ("exp", "sqrt", "rsqrt")  # the functions whose results have another range than their input
_LAYER_FUNCTIONS = [name for name in ALL_FUNCTIONS if name not in LSTM_FUNCTIONS]  # the others are drawn if pinned
_CORNERS = (0, -1, 1, -3, 3, 6)  # where the functions bend
# Where approximations change their formula, and where float32's range ends for exp.
_SEAMS = (TANH_SERIES_END, 0.17328, 0.52, 7.8, 9, 10, 16.619047, 86.64, 88.37, 88.8, 104)


def _floats(draw: Draw, shape: Shape) -> Array:
    """Ordinary floats, floats of every size, and those at or beside the corners and seams."""
    far = [1e-40, 2e-38, 3e38, np.inf, np.nan] if draw.one_in(3) else []
    marks = np.array([*_CORNERS, *_SEAMS, *far], FLOAT32)

    def beside_marks(noise: np.random.RandomState, size: int) -> Array:
        mark = noise.choice(marks, size) * noise.choice(np.array([1, -1], FLOAT32), size)
        return np.asarray(np.nextafter(mark, mark * noise.choice([1, 1, 0, 2], size).astype(FLOAT32)))

    def of_any_size(noise: np.random.RandomState, size: int) -> Array:
        return np.asarray(np.ldexp(noise.uniform(-1, 1, size), noise.randint(-12, 7, size, np.int32)))

    return draw.mix(shape, 0, lambda noise, size: noise.uniform(-8, 8, size), of_any_size, beside_marks).astype(FLOAT32)


def _source_quant(draw: Draw, data_type: DataType, function: str) -> Quant:
    """An input quantization whose range mostly spans the function's curve. Now and then it is a dead layer's scale."""
    if function in LSTM_FUNCTIONS:
        return draw.source_quant(data_type, scale=2.0 ** draw.integer(-15, -9))
    finer = 256 if data_type is DataType.QSYMM16 else 1
    is_extreme = draw.one_in(12) and function not in _UNBOUNDED
    scale = draw.scale(-32, 4) if is_extreme else draw.scale(-7, -2) / finer
    if function in ("logistic", "tanh") and finer > 1 and draw.one_in(4):
        scale = 2.0 ** draw.integer(-13, -10) * draw.choice((1, 1.0005, 0.9995, 1.001))  # TFLite's special scales
    return draw.source_quant(data_type, scale=scale / 4 if function == "exp" else scale)


def _in_floats(real: Array, function: str, alpha: float | None) -> Array:
    """The function of real values, as the float kernel of some target that has it computes it."""
    function = LSTM_FUNCTIONS.get(function, function)
    target = "neon" if function in FUNCTIONS else "litert"
    return Call("activation", real, function, alpha=alpha, target=target).output()


def _output_quant(draw: Draw, x: QTensor, function: str) -> Quant | None:
    """Draw an output quantization that suits the function and x, or None for the default."""
    source, data_type = x.quant, x.quant.data_type
    if function in _UNBOUNDED:  # a range that holds most results, as calibration would choose
        results = _in_floats((x.data.astype(FLOAT32) - source.offset) * source.scale, function, None)
        typical = float(np.quantile(np.where(np.isfinite(results), results, 1), 0.8)) or 1.0
        return draw.output_quant(data_type, scale=2.0 ** round(math.log2(typical / data_type.max)) * draw.scale(-1, 1))
    if (function, data_type) in FIXED_QUANTS and draw.rules.any_output_quant and not draw.one_in(3):
        return draw.output_quant(data_type, scale=draw.scale(-10, -6))
    if (function, data_type) in FIXED_QUANTS or draw.one_in(5):
        return None
    if draw.one_in(25):
        return draw.output_quant(data_type, scale=float(source.scale) * draw.scale(-28, 12))
    return related_quant(draw, data_type, source)


def _near_ties(draw: Draw, x: QTensor, options: Arguments) -> QTensor:
    """`x` with some values replaced by those whose result is nearest to a tie, or lies where the function bends."""
    data_type, (function, quant, alpha) = x.quant.data_type, options.values()
    candidates = np.linspace(data_type.min, data_type.max, 256 * data_type.dtype.itemsize**4).astype(data_type.dtype)
    real = (candidates.astype(FLOAT32) - x.quant.offset) * x.quant.scale
    out = quant or FIXED_QUANTS.get((function, data_type), x.quant)
    steps = _in_floats(real, function, alpha) / out.scale + out.offset
    distance = np.abs(steps % 1 - 0.5) + ((steps < data_type.min) | (steps > data_type.max))
    corners = np.rint(np.array(_CORNERS) / x.quant.scale + x.quant.offset).clip(data_type.min, data_type.max)
    aimed = [*candidates[np.argsort(distance, kind="stable")[:24]], *corners]
    mixed = draw.mix(x.shape, x.quant.offset, lambda *_: x.data.ravel(), lambda noise, size: noise.choice(aimed, size))
    return QTensor(mixed.astype(data_type.dtype), x.quant)


def _within_domain(x: QTensor, function: str) -> QTensor:
    """For a root, mirror the negative inputs about real 0, because the runtimes refuse them."""
    if function not in ("sqrt", "rsqrt"):
        return x
    mirrored = x.quant.offset + np.abs(x.data.astype(int) - x.quant.offset)
    return QTensor(np.minimum(mirrored, x.quant.data_type.max), x.quant)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one activation."""
    functions = ("leaky_relu",) if draw.pins.get("alpha") is not None else _LAYER_FUNCTIONS
    (function, data_type), shape = mode_and_type(draw, "activation", "function", functions), draw.rows()
    alpha = draw.pick("alpha", _SLOPES) if function == "leaky_relu" else None
    if data_type.is_float:
        return {"x": _floats(draw, shape), "function": function, "alpha": alpha}
    x = _within_domain(draw.tensor(_source_quant(draw, data_type, function), shape), function)
    quant = draw.pinned("quant", lambda: _output_quant(draw, x, function))
    options = {"function": function, "quant": quant, "alpha": alpha}
    return {"x": _within_domain(_near_ties(draw, x, options), function), **options}


CASES = Cases(arguments)
