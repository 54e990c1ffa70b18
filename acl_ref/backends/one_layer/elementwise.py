"""The operators that work element by element, or along whole axes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...call import Call
from ...formats import DataType, Quant
from .builder import Builder, Element, GraphTensor, fused_activation, output_element, real_valued

_MOST_BROADCAST_AXES = 8


def _binary(name: str, builder: Builder, call: Call) -> GraphTensor:
    a, b = builder.input(real_valued(call["a"])), builder.input(real_valued(call["b"]))
    # As the converter does, switch off an older kernel for int16 scales that are powers of two.
    options = fused_activation(call) | ({} if name == "MUL" else {"PotScaleInt16": False})
    shape = np.broadcast_shapes(a.shape, b.shape)
    if a.shape != b.shape and len(shape) > _MOST_BROADCAST_AXES:
        raise NotImplementedError(f"TFLite broadcasts over at most {_MOST_BROADCAST_AXES} axes")
    return builder.within_bounds(builder.operator(name, [a, b], shape, output_element(call, a), **options), call)


def _from_0_to_1(x: GraphTensor) -> Element:
    """The quantization that TFLite prescribes for a probability. Stated anew, so that it checks the operators'."""
    if not isinstance(x.element, Quant):
        return x.element
    data_type = x.element.data_type
    return Quant(data_type, 2**-15) if data_type is DataType.QSYMM16 else Quant(data_type, 2**-8, data_type.min)


def _from_minus_1_to_1(x: GraphTensor) -> Element:
    if not isinstance(x.element, Quant):
        return x.element
    data_type = x.element.data_type
    half_range = (data_type.max - data_type.min + 1) // 2
    return Quant(data_type, 1 / half_range, data_type.min + half_range)


def softmax(builder: Builder, call: Call) -> GraphTensor:
    x = builder.input(real_valued(call["x"]))
    return builder.operator("SOFTMAX", [x], x.shape, call["quant"] or _from_0_to_1(x), Beta=call["beta"])


def activation(builder: Builder, call: Call) -> GraphTensor:
    x, function = builder.input(real_valued(call["x"])), call["function"].lower()
    element = output_element(call, x)
    if function in ("logistic", "tanh") and call["quant"] is None:
        element = _from_0_to_1(x) if function == "logistic" else _from_minus_1_to_1(x)
    options = {"Alpha": call["alpha"]} if function == "leaky_relu" else {}
    return builder.operator(function.upper(), [x], x.shape, element, **options)


def concatenate(builder: Builder, call: Call) -> GraphTensor:
    parts = [builder.input(real_valued(tensor)) for tensor in call["tensors"]]
    shape, axis = list(parts[0].shape), call["axis"]
    shape[axis] = sum(part.shape[axis] for part in parts)
    return builder.operator("CONCATENATION", parts, tuple(shape), output_element(call, parts[0]), Axis=axis)


def mean(builder: Builder, call: Call) -> GraphTensor:
    x, keep = builder.input(real_valued(call["x"])), bool(call["keepdims"])
    axes = np.arange(len(x.shape)) if call["axis"] is None else np.atleast_1d(call["axis"])
    reduced = set((axes % len(x.shape)).tolist())
    shape = tuple(1 if axis in reduced else n for axis, n in enumerate(x.shape) if keep or axis not in reduced)
    return builder.operator("MEAN", [x, builder.integers(axes)], shape, output_element(call, x), KeepDims=keep)


TRANSLATIONS: dict[str, Callable[[Builder, Call], GraphTensor]] = {
    "add": partial(_binary, "ADD"),
    "subtract": partial(_binary, "SUB"),
    "multiply": partial(_binary, "MUL"),
    **{function.__name__: function for function in (softmax, activation, concatenate, mean)},
}
