"""Runs a Call on LiteRT, as a model of one or two operators. Needs the `tflite` and `peers` extras.

What LiteRT cannot express raises NotImplementedError.
"""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_writer import ACTIVATIONS, SAME, VALID, Graph

import acl_ref as acl


def _kind(tensor):
    return getattr(tensor, "quant", tensor.dtype)


def _nhwc(call, tensor):
    if call["layout"] != "NCHW":
        return tensor
    data = np.asarray(tensor)
    data = np.ascontiguousarray(np.moveaxis(data, data.ndim - 3, -1))
    if not isinstance(tensor, acl.QTensor):
        return data
    return acl.QTensor(data, acl.Quant(tensor.quant.data_type, tensor.quant.scale, tensor.quant.offset))


def _pair(name, value):
    return dict(zip((name.format("H"), name.format("W")), np.broadcast_to(value, 2).tolist(), strict=True))


def _sliding(call):
    if call["padding"] not in (0, "same", "valid") or call["ceil_mode"] or call["exclude_padding"] is False:
        raise NotImplementedError("LiteRT has only same and valid padding")
    return {"Padding": SAME if call["padding"] == "same" else VALID, **_pair("Stride{}", call["stride"])}


def _pool2d(graph, call, x, out):
    source = _nhwc(call, call["x"])
    height, width = np.broadcast_to(call["size"] or source.shape[1:3], 2).tolist()
    name = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "l2": "L2_POOL_2D"}[call["kind"]]
    y = graph.operator(name, [x], out.shape, _kind(source), FilterHeight=height, FilterWidth=width, **_sliding(call))
    return y if _kind(out) == _kind(source) else graph.operator("QUANTIZE", [y], out.shape, out.quant)


def _weighted(graph, call, x, out):
    weights, bias, channels = _nhwc(call, call["weights"]), call["bias"], out.shape[-1]
    depthwise, scale = call.operator == "depthwise_conv2d", None
    data = np.asarray(weights)[None] if depthwise else np.asarray(weights)
    if isinstance(weights, acl.QTensor):
        quant, scale = weights.quant, call["x"].quant.scale * weights.quant.scale
        if weights.dtype != out.dtype or (weights.dtype == np.int8 and quant.offset):
            raise NotImplementedError("int8 weights need int8 input and zero point 0")
        data = acl.QTensor(
            data, acl.Quant(quant.data_type, quant.scale, axis=3 * depthwise) if quant.per_channel else quant
        )
    bias = np.zeros(channels, "f4" if scale is None else "i4") if bias is None else bias
    inputs = [x, graph.constant(data), graph.constant(bias, scale)]
    options = {"FusedActivationFunction": ACTIVATIONS[call["activation"]]}
    if call.operator == "fully_connected":
        return graph.operator("FULLY_CONNECTED", inputs, out.shape, _kind(out), **options)
    if call.operator == "deconv2d":
        inputs = [graph.constant(np.int32(out.shape)), inputs[1], x, inputs[2]]
        options |= {"Padding": SAME if call["padding"] else VALID, **_pair("Stride{}", call["stride"])}
        return graph.operator("TRANSPOSE_CONV", inputs, out.shape, _kind(out), **options)
    options |= _sliding(call) | _pair("Dilation{}Factor", call["dilation"])
    return graph.operator("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", inputs, out.shape, _kind(out), **options)


def _output_stage(graph, call, x, out):
    if call["stage"] != "quantize_down_fixedpoint" or np.ndim(call["multiplier"]) or np.ndim(call["shift"]):
        raise NotImplementedError("LiteRT's QUANTIZE is a fixed-point stage with one multiplier")
    if call["bias"] is not None:
        x = graph.operator("ADD", [x, graph.constant(call["bias"])], out.shape, "i4", scale=1.0)
    quant = acl.Quant(call["data_type"], 2.0 ** (31 + call["shift"]) / call["multiplier"], call["offset"])
    return graph.operator("QUANTIZE", [x], out.shape, quant)


def _depth_convert(graph, call, x, out):
    source = call["x"].dtype
    if call["shift"] or call["fixed_point_position"] is not None:
        raise NotImplementedError("CAST has no shift")
    if out.dtype.kind != "f" and call["policy"] == "saturate" and not np.can_cast(source, out.dtype):
        for name, limit in (("MAXIMUM", np.iinfo(out.dtype).min), ("MINIMUM", np.iinfo(out.dtype).max)):
            x = graph.operator(name, [x, graph.constant(np.array([limit]).astype(source))], out.shape, source)
    return graph.operator("CAST", [x], out.shape, out.dtype)


def _upsample2d(graph, call, x, out):
    if call["padding"]:
        raise NotImplementedError("DILATE does not pad")
    steps = graph.constant(np.int32([1, *np.broadcast_to(call["stride"], 2), 1]))
    fill = graph.constant(np.array(out.quant.offset if isinstance(out, acl.QTensor) else 0, out.dtype))
    return graph.operator("DILATE", [x, steps, fill], out.shape, _kind(out))


def _direct(name):
    def build(graph, call, x, out):
        inputs = [x, graph.input(call["b"].shape, _kind(call["b"]))] if call["b"] is not None else [x]
        options = {"Beta": call["beta"]} if name == "SOFTMAX" else {}
        return graph.operator(name, inputs, out.shape, _kind(out), 1.0 if name == "BATCH_MATMUL" else None, **options)

    return build


_BUILDERS = {
    "output_stage": _output_stage,
    "depth_convert": _depth_convert,
    "pool2d": _pool2d,
    "upsample2d": _upsample2d,
    "matmul": _direct("BATCH_MATMUL"),
    **{name: _direct(name.upper()) for name in ("quantize", "dequantize", "add", "softmax")},
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "deconv2d", "fully_connected"), _weighted),
}


def interpreter_for(model, optimised=False, **options):
    """A model's interpreter on one thread: the reference kernels, or else XNNPACK."""
    kernels = OpResolverType.AUTO if optimised else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels, num_threads=1, **options)
    interpreter.allocate_tensors()
    return interpreter


def prepare(call, optimised=False):
    """(compute, invoke): from the input arrays to an output array in the call's layout, and the kernel alone."""
    graph, source, out = Graph(), _nhwc(call, call.source), _nhwc(call, call.run())
    if np.float16 in (source.dtype, out.dtype) and call.operator != "depth_convert":
        raise NotImplementedError("LiteRT's reference kernels only cast F16")
    x = graph.input(source.shape, _kind(source), scale=1.0 if call.operator == "output_stage" else None)
    model = graph.finish(y := _BUILDERS[call.operator](graph, call, x, out))
    try:
        interpreter = interpreter_for(model, optimised)
    except (RuntimeError, ValueError) as refusal:
        raise NotImplementedError(str(refusal)) from None

    inputs = dict(zip(graph.inputs, map(np.asarray, (source, call["b"])), strict=False))

    def compute():
        for tensor, value in inputs.items():
            interpreter.set_tensor(tensor, value)
        interpreter.invoke()
        output = interpreter.get_tensor(y)
        return output.transpose(0, 3, 1, 2) if call["layout"] == "NCHW" else output

    return compute, interpreter.invoke


def run(call):
    return prepare(call)[0]()
