"""A Call as an ONNX graph: the integer operator where ONNX has one, else dequantize, float operator, quantize."""

from functools import partial

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import acl_ref as acl
from acl_ref.geometry import as_nhwc
from acl_ref.operators.depthwise_conv2d import as_hwc


def _type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class _Graph:
    def __init__(self):
        self.nodes, self.constants, self.feeds = [], [], {}

    def input(self, value):
        self.feeds[name := f"input{len(self.feeds)}"] = np.asarray(value)
        return name

    def node(self, kind, *inputs, **attributes):
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name := f"value{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value, order="C"), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def real(self, name, tensor):
        return self.node("DequantizeLinear", name, *_parameters(tensor.quant)) if hasattr(tensor, "quant") else name

    def stored(self, name, like):
        return self.node("QuantizeLinear", name, *_parameters(like.quant)) if hasattr(like, "quant") else name

    def clipped(self, name, bounds, dtype):
        return self.node("Clip", name, *(np.array(bound).astype(dtype) for bound in bounds))

    def model(self, output, dtype):
        inputs = [helper.make_tensor_value_info(name, _type(v.dtype), v.shape) for name, v in self.feeds.items()]
        outputs = [helper.make_tensor_value_info(output, _type(dtype), None)]
        graph = helper.make_graph(self.nodes, "call", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def _parameters(quant):
    return quant.scale, np.full(np.shape(quant.scale), quant.offset, quant.data_type.dtype)


def _output_stage(graph, call, x, out):
    x = x if call["bias"] is None else graph.node("Add", x, call["bias"])
    if call["stage"] == "quantize_down":
        scaled = graph.node("Mul", graph.node("Add", x, np.int32(call["offset"])), np.int32(call["multiplier"]))
        shifted = graph.node("Div", scaled, np.int32(2 ** call["shift"]))
        return graph.node("Cast", graph.clipped(shifted, call.plan().result_range, "i4"), to=_type(out.dtype))
    real = call["multiplier"] * 0.5 ** (call["shift"] + 31.0 * (call["stage"] == "quantize_down_fixedpoint"))
    offset = np.full(np.shape(real), call["offset"], out.dtype)
    return graph.node("QuantizeLinear", graph.node("Cast", x, to=_type("f4")), np.float32(1 / real), offset, axis=-1)


def _depth_convert(graph, call, x, out):
    source = call["x"].dtype
    if call["shift"] or call["fixed_point_position"] is not None:
        raise NotImplementedError("Cast has no shift")
    if out.dtype.kind != "f" and call["policy"] == "saturate" and not np.can_cast(source, out.dtype):
        x = graph.clipped(x, call.plan().result_range, source)
    return graph.node("Cast", x, to=_type(out.dtype))


def _window(call):
    rows, columns = call.plan().window
    pads = [rows.before, columns.before, rows.after, columns.after]
    return {"kernel_shape": [rows.size, columns.size], "strides": [rows.stride, columns.stride], "pads": pads}


def _pool2d(graph, call, x, out):
    if call["kind"] == "max" and call.plan().output.quant == getattr(call["x"], "quant", None):
        return graph.node("MaxPool", x, **_window(call))
    kind = {"max": "MaxPool", "avg": "AveragePool", "l2": "LpPool"}[call["kind"]]
    options = {"count_include_pad": int(not call["exclude_padding"])} if call["kind"] == "avg" else {}
    return graph.stored(graph.node(kind, graph.real(x, call["x"]), **_window(call), **options), out)


def _ohwi(call):
    weights, layout = np.asarray(call["weights"]), call["layout"]
    if call.operator != "depthwise_conv2d":
        return as_nhwc(weights, layout)
    return as_hwc(weights, layout, call["x"].shape[layout.index("C")]).transpose(2, 0, 1)[..., None]


def _convolution(graph, call, x, out):
    weights, bias = _ohwi(call).transpose(0, 3, 1, 2), [] if call["bias"] is None else [call["bias"]]
    channels = call["x"].shape[call["layout"].index("C")]
    options = _window(call) | {
        "group": channels // weights.shape[1],
        "dilations": [a.dilation for a in call.plan().window],
    }
    if not isinstance(out, acl.QTensor):
        return graph.node("Conv", x, weights, *bias, **options)
    quants = [_parameters(tensor.quant) for tensor in (call["x"], call["weights"], out)]
    return graph.node("QLinearConv", x, *quants[0], weights, *quants[1], *quants[2], *bias, **options)


def _deconv2d(graph, call, x, out):
    real = call.replace(weights=acl.dequantize(call["weights"])) if isinstance(out, acl.QTensor) else call
    unit = call["x"].quant.scale * call["weights"].quant.scale if isinstance(out, acl.QTensor) else 1
    bias = [] if call["bias"] is None else [(call["bias"] * unit).astype(real["weights"].dtype)]
    weights = _ohwi(real).transpose(3, 0, 1, 2)
    return graph.stored(graph.node("ConvTranspose", graph.real(x, call["x"]), weights, *bias, **_window(call)), out)


def _fully_connected(graph, call, x, out):
    weights = call["weights"]
    if not isinstance(out, acl.QTensor):
        return graph.node("Gemm", x, weights, call["bias"], transB=1)
    offsets = [tensor.dtype.type(tensor.quant.offset) for tensor in (call["x"], weights)]
    total = graph.node("Add", graph.node("MatMulInteger", x, weights.data.T, *offsets), call["bias"])
    step, offset = out.quant.scale / (call["x"].quant.scale * weights.quant.scale), out.dtype.type(out.quant.offset)
    return graph.node(
        "QuantizeLinear", graph.node("Cast", total, to=_type("f4")), step, np.full(np.shape(step), offset)
    )


def _matmul(graph, call, x, out):
    return graph.node("MatMulInteger", x, graph.input(call["b"]), *(_parameters(call[name].quant)[1] for name in "ab"))


def _quantize(graph, call, x, out):
    scale, offset = _parameters(out.quant)
    scale = scale.astype("f2") if call["x"].dtype == np.float16 else scale
    return graph.node("QuantizeLinear", graph.real(x, call["x"]), scale, offset, axis=out.quant.axis or 0)


def _dequantize(graph, call, x, out):
    scale, offset = _parameters(call["t"].quant)
    return graph.node("DequantizeLinear", x, scale.astype(out.dtype), offset, axis=call["t"].quant.axis or 0)


def _pairwise(name, graph, call, x, out):
    return graph.stored(graph.node(name, graph.real(x, call["a"]), graph.real(graph.input(call["b"]), call["b"])), out)


def _concatenate(graph, call, x, out):
    tensors, names = call["tensors"], [x, *map(graph.input, call["tensors"][1:])]
    if len({getattr(tensor, "quant", None) for tensor in (*tensors, out)}) == 1:
        return graph.node("Concat", *names, axis=call["axis"])
    return graph.stored(graph.node("Concat", *map(graph.real, names, tensors), axis=call["axis"]), out)


def _mean(graph, call, x, out):
    axes = np.atleast_1d(call["axis"]).astype(np.int64)
    return graph.stored(graph.node("ReduceMean", graph.real(x, call["x"]), axes, keepdims=int(call["keepdims"])), out)


def _activation(graph, call, x, out):
    real, function = graph.real(x, call["x"]), call["function"]
    if function == "leaky_relu":
        return graph.stored(graph.node("LeakyRelu", real, alpha=call["alpha"]), out)
    if function == "rsqrt":
        return graph.stored(graph.node("Reciprocal", graph.node("Sqrt", real)), out)
    names = {"logistic": "Sigmoid", "tanh": "Tanh", "hard_swish": "HardSwish", "relu": "Relu"}
    if function in ("relu6", "relu_n1_to_1"):
        return graph.stored(graph.clipped(real, (0, 6) if function == "relu6" else (-1, 1), "f4"), out)
    if function not in names:
        raise NotImplementedError(f"no graph for {function}")
    return graph.stored(graph.node(names[function], real), out)


def _resize2d(graph, call, x, out):
    """The graph gets images as NCHW."""
    sizes = np.array([out.shape[call["layout"].index(axis)] for axis in "NCHW"], np.int64)
    positions = "align_corners" if call["align_corners"] else "half_pixel" if call["half_pixel"] else "asymmetric"
    options = {"coordinate_transformation_mode": positions}
    if call["kind"] == "nearest":
        rounding = "floor" if positions == "asymmetric" else "round_prefer_ceil"
        return graph.node("Resize", x, "", "", sizes, mode="nearest", nearest_mode=rounding, **options)
    return graph.stored(graph.node("Resize", graph.real(x, call["x"]), "", "", sizes, mode="linear", **options), out)


def _upsample2d(graph, call, x, out):
    """ONNX has no such operator; a transposed convolution of each channel with one tap is the nearest."""
    channels = call["x"].shape[call["layout"].index("C")]
    ones, strides = np.ones((channels, 1, 1, 1), "f4"), _window(call)["strides"]
    return graph.stored(
        graph.node("ConvTranspose", graph.real(x, call["x"]), ones, group=channels, strides=strides), out
    )


_BUILDERS = {
    "output_stage": _output_stage,
    "quantize": _quantize,
    "dequantize": _dequantize,
    "depth_convert": _depth_convert,
    "pool2d": _pool2d,
    "upsample2d": _upsample2d,
    "conv2d": _convolution,
    "depthwise_conv2d": _convolution,
    "deconv2d": _deconv2d,
    "fully_connected": _fully_connected,
    "matmul": _matmul,
    "add": partial(_pairwise, "Add"),
    "subtract": partial(_pairwise, "Sub"),
    "multiply": partial(_pairwise, "Mul"),
    "concatenate": _concatenate,
    "mean": _mean,
    "activation": _activation,
    "resize2d": _resize2d,
    "softmax": lambda graph, call, x, out: graph.stored(graph.node("Softmax", graph.real(x, call["x"])), out),
}


def prepare(call, optimised=False):
    """The call as a function on onnx.reference, or else on ONNX Runtime with one thread. It gets images as NCHW."""
    if call.operator not in _BUILDERS:
        raise NotImplementedError(f"no graph for {call.operator}")
    graph, out, source, nhwc = _Graph(), call.run(), np.asarray(call.source), call.get("layout") == "NHWC"
    x = graph.input(np.ascontiguousarray(source.transpose(0, 3, 1, 2)) if nhwc else source)
    model = graph.model(_BUILDERS[call.operator](graph, call, x, out), out.dtype)
    if optimised:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        except Exception as refusal:  # its errors share no narrower base
            raise NotImplementedError(str(refusal)) from None
    else:
        session = ReferenceEvaluator(model)

    def compute():
        output = session.run(None, graph.feeds)[0]
        return output.transpose(0, 2, 3, 1) if nhwc else output

    return compute
