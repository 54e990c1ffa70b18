"""The operators that work element by element, or along whole axes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...call import Call
from ...formats import DataType, Quant
from ...parameters.activation import LSTM_FUNCTIONS
from ...targets import target_named
from .builder import Builder, Element, GraphTensor, fused_activation, output_element, real_valued

_MOST_BROADCAST_AXES = 8


def _binary(name: str, builder: Builder, call: Call, element: Element | None = None) -> GraphTensor:
    """A layer of two inputs that broadcast, without the call's bounds. `element` replaces the call's output type."""
    a, b = builder.input(real_valued(call["a"])), builder.input(real_valued(call["b"]))
    shape = np.broadcast_shapes(a.shape, b.shape)
    if a.shape != b.shape and len(shape) > _MOST_BROADCAST_AXES:
        raise NotImplementedError(f"TFLite broadcasts over at most {_MOST_BROADCAST_AXES} axes")
    options = fused_activation(call) if name in ("ADD", "SUB", "MUL", "DIV") else {}
    if name in ("ADD", "SUB"):
        # As the converter does, switch off an older kernel for int16 scales that are powers of two.
        options["PotScaleInt16"] = False
    return builder.operator(name, [a, b], shape, element or output_element(call, a), **options)


def add(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as an ADD layer."""
    return builder.within_bounds(_binary("ADD", builder, call), call)


def subtract(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a SUB layer."""
    return builder.within_bounds(_binary("SUB", builder, call), call)


def multiply(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a MUL layer.

    TFLite Micro's MUL cannot go from int16 to int8. There it gives int16 at the output's scale, and a QUANTIZE that
    keeps this scale adds the zero point and saturates.
    """
    entry, quant = call.plan().entry, call["quant"]
    if entry.source is entry.out or not target_named(call["target"]).descends_from("tflite-micro"):
        return builder.within_bounds(_binary("MUL", builder, call), call)
    wide = _binary("MUL", builder, call, Quant(entry.source, quant.scale))
    return builder.within_bounds(builder.operator("QUANTIZE", [wide], wide.shape, quant), call)


def elementwise(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a PRELU, DIV or SQUARED_DIFFERENCE layer."""
    name = {"prelu": "PRELU", "divide": "DIV", "squared_difference": "SQUARED_DIFFERENCE"}[call["function"]]
    if name == "PRELU" and np.broadcast_shapes(call["a"].shape, call["b"].shape) != call["a"].shape:
        raise NotImplementedError("PRELU broadcasts only its slopes")
    return builder.within_bounds(_binary(name, builder, call), call)


def _from_0_to_1(x: GraphTensor) -> Element:
    """The quantization that TFLite prescribes for a probability.

    It is worked out here, and not taken from the operators, so that a comparison with the runtime also checks theirs.
    """
    if not isinstance(x.element, Quant):
        return x.element
    data_type = x.element.data_type
    return Quant(data_type, 2**-15) if data_type is DataType.QSYMM16 else Quant(data_type, 2**-8, data_type.min)


def _from_minus_1_to_1(x: GraphTensor) -> Element:
    """The quantization that TFLite prescribes for the output of tanh."""
    if not isinstance(x.element, Quant):
        return x.element
    data_type = x.element.data_type
    half_range = (data_type.max - data_type.min + 1) // 2
    return Quant(data_type, 1 / half_range, data_type.min + half_range)


def softmax(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a SOFTMAX layer."""
    x = builder.input(real_valued(call["x"]))
    return builder.operator("SOFTMAX", [x], x.shape, call["quant"] or _from_0_to_1(x), Beta=call["beta"])


def activation(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as the layer that has its function's name."""
    x, function = builder.input(real_valued(call["x"])), call["function"].lower()
    if function in LSTM_FUNCTIONS:
        raise NotImplementedError(f"TFLite has {function} only inside an LSTM")
    element = output_element(call, x)
    if function in ("logistic", "tanh") and call["quant"] is None:
        element = _from_0_to_1(x) if function == "logistic" else _from_minus_1_to_1(x)
    options = {"Alpha": call["alpha"]} if function == "leaky_relu" else {}
    return builder.operator(function.upper(), [x], x.shape, element, **options)


def concatenate(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a CONCATENATION layer."""
    parts = [builder.input(real_valued(tensor)) for tensor in call["tensors"]]
    shape, axis = list(parts[0].shape), call["axis"]
    shape[axis] = sum(part.shape[axis] for part in parts)
    return builder.operator("CONCATENATION", parts, tuple(shape), output_element(call, parts[0]), Axis=axis)


def _reduction(name: str, builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as the layer `name`, which is MEAN or SUM."""
    x, keep = builder.input(real_valued(call["x"])), bool(call["keepdims"])
    axes = np.arange(len(x.shape)) if call["axis"] is None else np.atleast_1d(call["axis"])
    reduced = set((axes % len(x.shape)).tolist())
    shape = tuple(1 if axis in reduced else n for axis, n in enumerate(x.shape) if keep or axis not in reduced)
    return builder.operator(name, [x, builder.integers(axes)], shape, output_element(call, x), KeepDims=keep)


TRANSLATIONS: dict[str, Callable[[Builder, Call], GraphTensor]] = {
    "activation": activation,
    "add": add,
    "concatenate": concatenate,
    "elementwise": elementwise,
    "mean": partial(_reduction, "MEAN"),
    "multiply": multiply,
    "reduce_sum": partial(_reduction, "SUM"),
    "softmax": softmax,
    "subtract": subtract,
}
