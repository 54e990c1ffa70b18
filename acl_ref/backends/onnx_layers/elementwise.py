"""Conversions, arithmetic, activations, softmax and concatenation, as ONNX nodes."""

from ...call import Call
from ...formats import Quant
from ...geometry import Shape
from ...parameters.activation import CLAMPS
from ...plan import AnyPlan
from .builder import MICROSOFT, Builder

_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul"}
_FUNCTIONS = {"logistic": "Sigmoid", "tanh": "Tanh", "leaky_relu": "LeakyRelu"}
_WITH_INTEGER_KERNEL = ("Sigmoid", "LeakyRelu")


def _converted(builder: Builder, kind: str, x: str, quant: Quant | None, shape: Shape) -> str:
    """`x` after a QuantizeLinear or DequantizeLinear. Without a quantization it stays as it is."""
    if quant is None:
        return x
    attributes = {"axis": quant.channel_axis(shape)} if quant.per_channel else {}
    return builder.node(kind, [x, *builder.quant(quant)], "", **attributes)


def _real_input(builder: Builder, plan: AnyPlan) -> str:
    """Add the call's only input, and dequantize it if it is quantized."""
    ((name, operand),) = plan.operands.items()
    return _converted(builder, "DequantizeLinear", builder.input(name, operand), operand.quant, operand.data.shape)


def _quantized_inputs(builder: Builder, plan: AnyPlan) -> list[str]:
    """Add each of the call's inputs, followed by its scale and zero point if it has them."""
    groups = [[builder.input(name, operand), *builder.quant(operand.quant)] for name, operand in plan.operands.items()]
    return [name for group in groups for name in group]


def convert(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Quantize, dequantize or requantize."""
    return _converted(builder, "QuantizeLinear", _real_input(builder, plan), plan.output.quant, plan.output.shape)


def arithmetic(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add the node for an addition, a subtraction or a multiplication."""
    kind, inputs = _ARITHMETIC[call.operator], _quantized_inputs(builder, plan)
    if plan.output.quant is None:
        return builder.node(kind, inputs)
    if kind == "Sub":
        raise NotImplementedError("ONNX has no quantized subtraction")
    return builder.node(f"QLinear{kind}", [*inputs, *builder.quant(plan.output.quant)], MICROSOFT)


def activation(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a QLinear node if the function has one, and otherwise its float node between conversions."""
    function, out = plan.parameters.function, plan.output.quant
    kind = _FUNCTIONS.get(function)
    attributes = {"alpha": float(plan.parameters.alpha)} if function == "leaky_relu" else {}
    if out and kind in _WITH_INTEGER_KERNEL:
        inputs = [*_quantized_inputs(builder, plan), *builder.quant(out)]
        return builder.node(f"QLinear{kind}", inputs, MICROSOFT, **attributes)
    if kind:
        y = builder.node(kind, [_real_input(builder, plan)], "", **attributes)
    elif function in CLAMPS:
        ends = [builder.constant("bound", end, "float32") for end in CLAMPS[function]]
        y = builder.node("Clip", [_real_input(builder, plan), *ends])
    else:
        raise NotImplementedError(f"the ONNX back end has no {function}")
    return _converted(builder, "QuantizeLinear", y, out, plan.output.shape)


def softmax(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a Softmax or a QLinearSoftmax."""
    if plan.parameters.beta != 1:
        raise NotImplementedError("ONNX's Softmax has no beta")
    inputs = [*_quantized_inputs(builder, plan), *builder.quant(plan.output.quant)]
    if plan.output.quant is None:
        return builder.node("Softmax", inputs, axis=-1)
    return builder.node("QLinearSoftmax", inputs, MICROSOFT, axis=-1, opset=13)


def concatenate(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a Concat or a QLinearConcat."""
    inputs, axis = [*builder.quant(plan.output.quant), *_quantized_inputs(builder, plan)], plan.parameters.axis
    if plan.output.quant is None:
        return builder.node("Concat", inputs, axis=axis)
    return builder.node("QLinearConcat", inputs, MICROSOFT, axis=axis)
