"""How TFLite Micro reads a model's file, where that is not how LiteRT reads it."""

from ...errors import bad_value
from ...formats import DataType, QTensor, Quant
from ..litert import in_models as litert
from ..model_rules import Feature, ModelRules
from ..target import Keywords

# TFLite Micro never works out a shape, and its STRIDED_SLICE takes element i of each operand to be for axis i.
MODEL_RULES = ModelRules(
    misreads=frozenset(Feature) - {Feature.SHIFTING_KERNEL},
    unmodelled=frozenset(),  # it ignores pot_scale_int16
    casts_nan_to_zero=True,
    leading_nan_is_largest=True,
    ignores_run_time_shapes=True,
)

_POOL_SCALE_TOLERANCE = 1e-6


def _pool_with_nearly_equal_quants(arguments: Keywords) -> Keywords:
    """A pool does not requantize, as in LiteRT, but it insists that its input and output are quantized nearly alike."""
    x, quant = arguments["x"], arguments.get("quant")
    if isinstance(x, QTensor) and isinstance(quant, Quant):
        gap = abs(float(quant.scale) - float(x.quant.scale))
        if quant.offset != x.quant.offset or gap > _POOL_SCALE_TOLERANCE:
            raise bad_value("quant", quant, f"the input's, {x.quant}: TFLite Micro refuses a pool with another")
    return litert.input_read_as_output(arguments)


def _with_first_scale_only(arguments: Keywords) -> Keywords:
    """DEQUANTIZE uses the first channel's scale for every channel."""
    t = arguments["t"]
    if isinstance(t, QTensor) and t.quant.per_channel:
        return arguments | {"t": QTensor(t.data, Quant(DataType.QSYMM8, t.quant.scale[0]))}
    return arguments


def _activation_into_its_own_quant(arguments: Keywords) -> Keywords:
    """LOGISTIC, TANH and RELU6 never read the output's scale, so the operator chooses it."""
    return arguments | {"quant": None} if arguments["function"] in ("logistic", "tanh", "relu6") else arguments


def _softmax_with_exact_int8_scale(arguments: Keywords) -> Keywords:
    """SOFTMAX tolerates a slightly different output scale as LiteRT's does, but only for 16-bit output."""
    quant = arguments.get("quant")
    is_int16 = isinstance(quant, Quant) and quant.data_type.dtype.itemsize == 2
    return litert.softmax_into_its_own_quant(arguments) if is_int16 else arguments


CHANGES: dict[str, litert.Change] = {
    "pool2d": _pool_with_nearly_equal_quants,
    "activation": _activation_into_its_own_quant,
    "multiply": dict,  # as the file has it
    "conv2d": litert.without_int8_weight_zero_point,
    "softmax": _softmax_with_exact_int8_scale,
    "dequantize": _with_first_scale_only,
}


def as_in_model(operator: str, arguments: Keywords) -> Keywords:
    """Turn the arguments that a model's file gives an operator into those that TFLite Micro acts on."""
    return CHANGES[operator](arguments) if operator in CHANGES else litert.as_in_model(operator, arguments)
