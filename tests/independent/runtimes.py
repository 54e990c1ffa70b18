"""Real runtimes as back ends: each takes a quantized NHWC Call, and runs it on the runtime's own integer operator."""

import platform
import warnings
from contextlib import suppress
from itertools import islice

import numpy as np

import acl_ref as acl

from .geometry import extent_of, padding_of, pair
from .ordinary import ordinary_calls

ON_X86 = platform.machine().lower() in ("x86_64", "amd64")


def xnnpack(call):
    from acl_ref.backends import litert

    return litert.prepare(call, xnnpack=True)()


def _nchw(tensor):
    return np.ascontiguousarray(np.asarray(tensor).transpose(0, 3, 1, 2))


def _oihw(call):
    weights = call["weights"].data
    return _nchw(weights.transpose(2, 0, 1)[..., None] if weights.ndim == 3 else weights)


def _parameters(quant):
    return np.asarray(quant.scale), np.full(np.shape(quant.scale), quant.offset, quant.data_type.dtype)


def _onnx_node(name, inputs, dtype, domain="", **attributes):
    """One operator. Every input but the first is a constant."""
    import onnxruntime
    from onnx import helper, numpy_helper

    def declared(label, of, shape):
        return helper.make_tensor_value_info(label, helper.np_dtype_to_tensor_dtype(np.dtype(of)), shape)

    names = [f"input{number}" for number in range(len(inputs))]
    constants = [numpy_helper.from_array(value, label) for value, label in zip(inputs[1:], names[1:], strict=True)]
    node = helper.make_node(name, names, ["y"], domain=domain, **attributes)
    ends = [declared(names[0], inputs[0].dtype, inputs[0].shape)], [declared("y", dtype, None)]
    versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph([node], name, *ends, constants), opset_imports=versions, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {names[0]: inputs[0]})[0]


def _onnx_window(call, size, dilation=(1, 1)):
    (top, bottom), (left, right) = padding_of(call, extent_of(size, dilation))
    return {"kernel_shape": size, "strides": pair(call["stride"]), "pads": [top, left, bottom, right]}


def onnx_runtime(call):
    if call.operator == "matmul":
        a, b = call["a"], call["b"]
        return _onnx_node("MatMulInteger", [a.data, b.data, _parameters(a.quant)[1], _parameters(b.quant)[1]], "i4")
    x = call.args[0]
    out = call["quant"] or x.quant
    dtype, output = out.data_type.dtype, _parameters(out)
    if call.operator == "quantize":
        return _onnx_node("QuantizeLinear", [x, *output], dtype)
    if call.operator == "add":
        inputs = [x.data, *_parameters(x.quant), call["b"].data, *_parameters(call["b"].quant), *output]
        return _onnx_node("QLinearAdd", inputs, dtype, "com.microsoft")
    if call.operator == "pool2d":
        options = _onnx_window(call, pair(call["size"])) | {"count_include_pad": int(not call["exclude_padding"])}
        y = _onnx_node(
            "QLinearAveragePool", [_nchw(x), *_parameters(x.quant), *output], dtype, "com.microsoft", **options
        )
        return y.transpose(0, 2, 3, 1)
    weights, dilation = _oihw(call), pair(call["dilation"])
    inputs = [_nchw(x), *_parameters(x.quant), weights, *_parameters(call["weights"].quant), *output]
    inputs += [] if call["bias"] is None else [call["bias"]]
    options = _onnx_window(call, weights.shape[2:], dilation) | {"group": x.shape[3] // weights.shape[1]}
    return _onnx_node("QLinearConv", inputs, dtype, dilations=dilation, **options).transpose(0, 2, 3, 1)


def _torch_tensor(data, quant):
    import torch

    values = torch.tensor(data)
    if not quant.per_channel:
        return torch._make_per_tensor_quantized_tensor(values, float(quant.scale), quant.offset)
    scales = torch.tensor(quant.scale, dtype=torch.float64)
    return torch._make_per_channel_quantized_tensor(values, scales, torch.zeros(len(scales), dtype=torch.int64), 0)


def _torch_layer(call, scale, offset):
    """PyTorch takes int8 weights, and a bias in real units."""
    import torch
    from torch.ao.nn.quantized import functional

    x, quant = call["x"], call["weights"].quant
    data = call["weights"].data if call.operator == "fully_connected" else _oihw(call)
    if data.dtype == np.uint8:
        data, quant = (data ^ 128).view(np.int8), acl.Quant("QASYMM8_SIGNED", quant.scale, quant.offset - 128)
    weights = _torch_tensor(data, quant)
    bias = None if call["bias"] is None else torch.tensor(call["bias"].astype("f4") * (x.quant.scale * quant.scale))
    if call.operator == "fully_connected":
        return functional.linear(_torch_tensor(x.data, x.quant), weights, bias, scale, offset)
    dilation = pair(call["dilation"])
    padding = padding_of(call, extent_of(data.shape[2:], dilation))
    image = _torch_tensor(np.pad(_nchw(x), ((0, 0), (0, 0), *padding), constant_values=x.quant.offset), x.quant)
    options = {"groups": x.shape[3] // data.shape[1], "dilation": dilation, "scale": scale, "zero_point": offset}
    return functional.conv2d(image, weights, bias, pair(call["stride"]), **options).permute(0, 2, 3, 1)


def pytorch(call):
    import torch

    x = call.args[0]
    out = call["quant"] or x.quant
    scale, offset = float(out.scale), out.offset
    with warnings.catch_warnings(action="ignore"):  # that quantized tensors are deprecated
        if call.operator == "quantize":
            dtype = torch.quint8 if out.data_type == "QASYMM8" else torch.qint8
            y = torch.quantize_per_tensor(torch.tensor(x), scale, offset, dtype)
        elif call.operator == "add":
            y = torch.ops.quantized.add(*(_torch_tensor(t.data, t.quant) for t in call.args), scale, offset)
        elif call.operator == "pool2d":
            padding = padding_of(call, pair(call["size"]))
            if out != x.quant or any(before != after for before, after in padding):
                raise NotImplementedError("PyTorch pads both sides alike, and keeps the quantization")
            image, window = _torch_tensor(_nchw(x), x.quant), (call["size"], call["stride"], [p[0] for p in padding])
            y = torch.nn.functional.avg_pool2d(image, *window, count_include_pad=not call["exclude_padding"])
            y = y.permute(0, 2, 3, 1)
        else:
            y = _torch_layer(call, scale, offset)
        return y.int_repr().numpy()


# What each does differently from ACL on Neon. Without VNNI, uint8 * int8 layers also saturate pairs of products.
TRUE_CAUSES = {
    (xnnpack, "conv2d"): {"float32-rescale"},
    (xnnpack, "depthwise_conv2d"): {"float32-rescale"},
    (xnnpack, "fully_connected"): {"float32-rescale"},
    (xnnpack, "add"): {"single-rounding"},
    (onnx_runtime, "conv2d"): {"float32-rescale", "int16-pair-saturation"},
    (onnx_runtime, "depthwise_conv2d"): {"float32-rescale", "int16-pair-saturation"},
    (onnx_runtime, "matmul"): {"int16-pair-saturation"},
    (onnx_runtime, "add"): {"fused-multiply-add"},
    (onnx_runtime, "pool2d"): {"float32-rescale"},
    (onnx_runtime, "quantize"): {"division"},
    (pytorch, "conv2d"): {"float32-rescale", "int16-pair-saturation"},
    (pytorch, "depthwise_conv2d"): {"float32-rescale", "int16-pair-saturation"},
    (pytorch, "fully_connected"): {"float32-rescale", "int16-pair-saturation"},
    (pytorch, "add"): {"float32-rescale"},
    (pytorch, "pool2d"): {"float32-rescale"},
    (pytorch, "quantize"): {"fused-multiply-add"},
}


_NO_CLAMP = {"activation": None, "min_bound": None, "max_bound": None}
_LAYER = _NO_CLAMP | {"multiplier": None, "shift": None}
_IMAGE = {"layout": "NHWC", "padding": {"same", "valid"}}
PINS = {  # for edge cases that the adapters above can express
    "conv2d": _LAYER | _IMAGE | {"groups": 1},
    "depthwise_conv2d": _LAYER | _IMAGE,
    "fully_connected": _LAYER,
    "matmul": {},
    "add": _NO_CLAMP,
    "pool2d": _NO_CLAMP | _IMAGE | {"kind": "avg", "size": {2, 3}, "ceil_mode": False},
    "quantize": {"source_type": "F32", "data_type": "QASYMM8"},
}


def runtime_cases(runtime, operator, seed, count, edge=False):
    """(output, call) for `count` calls that the runtime takes: ordinary ones, or else edge cases."""
    # PyTorch's layers take uint8 only. LiteRT keeps some layers from XNNPACK unless they have int8, symmetric weights.
    data_type = {pytorch: "QASYMM8", xnnpack: "QASYMM8_SIGNED"}.get(runtime)
    if edge:
        pins = {"source_type": data_type or "QASYMM8"} | PINS[operator]
        pins |= {"other_offset": 0} if runtime is xnnpack and "multiplier" in pins else {}
        calls = acl.edge_cases(operator, seed=seed, **pins)
    else:
        calls = ordinary_calls(operator, seed, data_type)
    cases = []
    for call in islice(calls, 20 * count):
        with suppress(NotImplementedError):
            cases.append((runtime(call), call))
        if len(cases) == count:
            break
    return cases
