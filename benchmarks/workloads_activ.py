"""The activations and resizes that are timed, and their ONNX graphs. Sizes are MobileNet v3's, YOLO's and DeepLab's."""

from functools import partial

import numpy as np
from workloads import FOUR_MILLION, S8, U8, _quant, _tensor

from acl_ref import Call
from acl_ref.geometry import in_layout


def activation(shape, function, kind=S8):
    x = _tensor(shape, kind, 2**-12, 0) if kind == "QSYMM16" else _tensor(shape, kind)
    quant = None if function in ("logistic", "tanh") else _quant(kind, 0.03, -90)
    return Call("activation", x, function, quant=quant, alpha=0.1 if function == "leaky_relu" else None)


def resize(nhwc, size, interpolation, align_corners=False, kind=U8, layout="NHWC"):
    options = {"align_corners": align_corners, "half_pixel": not align_corners, "layout": layout}
    return Call("resize2d", _tensor(in_layout(nhwc, layout), kind), size, interpolation, **options)


LARGE = {
    "activation hard_swish, 112x112x16": partial(activation, (1, 112, 112, 16), "hard_swish", U8),
    "activation leaky_relu, 208x208x32": partial(activation, (1, 208, 208, 32), "leaky_relu"),
    "activation logistic": partial(activation, FOUR_MILLION, "logistic"),
    "resize2d nearest, 26x26x256 to 52x52": partial(resize, (1, 26, 26, 256), 52, "nearest", kind=S8),
    "resize2d bilinear, 33x33x256 to 129x129": partial(resize, (1, 33, 33, 256), 129, "bilinear", True),
    "resize2d bilinear, 33x33x21 to 513x513": partial(resize, (1, 33, 33, 21), 513, "bilinear", True),
}
OTHER_TYPES = {
    "activation tanh QSYMM16": partial(activation, FOUR_MILLION, "tanh", "QSYMM16"),
    "activation logistic F32": partial(activation, FOUR_MILLION, "logistic", "F32"),
    "activation hard_swish F32": partial(activation, FOUR_MILLION, "hard_swish", "F32"),
    "resize2d bilinear int8, 64x64x64 to 128x128": partial(resize, (1, 64, 64, 64), 128, "bilinear", kind=S8),
    "resize2d bilinear F32, 480x640x3 to 224x224": partial(resize, (1, 480, 640, 3), 224, "bilinear", kind="F32"),
    "resize2d bilinear, 60x60x64 to 150x150": partial(resize, (1, 60, 60, 64), 150, "bilinear"),
    "resize2d bilinear NCHW, 64x64x64 to 128x128": partial(resize, (1, 64, 64, 64), 128, "bilinear", layout="NCHW"),
}


def one_of_each(rows, nhwc):
    """As in workloads.py. `nhwc` is the shape of the resizes' output."""
    half = (nhwc[0], -(-nhwc[1] // 2), -(-nhwc[2] // 2), nhwc[3])
    return {
        "activation": partial(activation, rows, "hard_swish"),
        "resize2d nearest": partial(resize, half, nhwc[1:3], "nearest"),
        "resize2d bilinear": partial(resize, half, nhwc[1:3], "bilinear"),
    }


def _activation_graph(graph, call, x, out):
    real, function = graph.real(x, call["x"]), call["function"]
    if function == "leaky_relu":
        return graph.stored(graph.node("LeakyRelu", real, alpha=call["alpha"]), out)
    names = {"logistic": "Sigmoid", "tanh": "Tanh", "hard_swish": "HardSwish", "relu": "Relu"}
    if function not in names:
        return graph.stored(graph.clipped(real, (0, 6) if function == "relu6" else (-1, 1), "f4"), out)
    return graph.stored(graph.node(names[function], real), out)


def _resize_graph(graph, call, x, out):
    """The graph gets images as NCHW."""
    sizes = np.array([out.shape[call["layout"].index(axis)] for axis in "NCHW"], np.int64)
    positions = "align_corners" if call["align_corners"] else "half_pixel" if call["half_pixel"] else "asymmetric"
    options = {"coordinate_transformation_mode": positions}
    if call["kind"] == "nearest":
        rounding = "floor" if positions == "asymmetric" else "round_prefer_ceil"
        return graph.node("Resize", x, "", "", sizes, mode="nearest", nearest_mode=rounding, **options)
    return graph.stored(graph.node("Resize", graph.real(x, call["x"]), "", "", sizes, mode="linear", **options), out)


ONNX_BUILDERS = {"activation": _activation_graph, "resize2d": _resize_graph}
