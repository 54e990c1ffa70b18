"""The calls that are timed. Each is a function of no arguments, so that only one is in memory at a time."""

from functools import partial
from operator import methodcaller

import calls
import numpy as np
from calls import S8, U8

from acl_ref import targets
from acl_ref.formats import with_data

FOUR_MILLION = (4096, 1007)


def elementwise(shape):
    return {
        "output_stage integer": partial(calls.stage, shape, "quantize_down", U8),
        "output_stage fixed-point": partial(calls.stage, shape),
        "output_stage per-channel": partial(calls.stage, shape, per_channel=True),
        "output_stage float": partial(calls.stage, shape, "quantize_down_float"),
        "quantize F32 to uint8": partial(calls.quantize, shape),
        "quantize uint8 to int8": partial(calls.quantize, shape, U8, S8),
        "dequantize uint8 to F32": partial(calls.dequantize, shape),
        "depth_convert S32 to U8": partial(calls.convert, shape),
        "depth_convert F32 to S16": partial(calls.convert, shape, "F32", "S16"),
        "depth_convert U8 to F32": partial(calls.convert, shape, "U8", "F32"),
        "add": partial(calls.of_two, "add", shape),
        "subtract": partial(calls.of_two, "subtract", shape),
        "multiply": partial(calls.of_two, "multiply", shape),
        "activation logistic": partial(calls.activation, shape, "logistic"),
        "mean of rows": partial(calls.mean, shape, -1),
        "softmax": partial(calls.softmax, shape),
    }


def _in_both_layouts(layers):
    return {
        f"{name} {layout}": partial(make, layout=layout) for name, make in layers.items() for layout in ("NHWC", "NCHW")
    }


# Layer sizes are those of MobileNet, U-Net, SSD, YOLO and DeepLab.
LAYERS = _in_both_layouts(
    {
        "pool2d max 3x3/2, 112x112x64": partial(calls.pool, (1, 112, 112, 64), "max", 3, 2, "same"),
        "pool2d max 2x2/2, 284x284x128": partial(calls.pool, (1, 284, 284, 128), "max", 2, 2),
        "pool2d avg 3x3/2, 112x112x64": partial(calls.pool, (1, 112, 112, 64), "avg", 3, 2, "same"),
        "pool2d avg 3x3 requantized, 56x56x128": partial(calls.pool, (1, 56, 56, 128), "avg", 3, 1, "same", True),
        "pool2d global avg, 7x7x1024": partial(calls.pool, (1, 7, 7, 1024), "avg", None, 1),
        "upsample2d by 2, 100x100x256": partial(calls.upsample, (1, 100, 100, 256)),
        "conv2d 3x3/2, 224x224x3 to 32": partial(calls.conv, (1, 224, 224, 3), 32, 3, 2),
        "conv2d 1x1, 56x56x128 to 128": partial(calls.conv, (1, 56, 56, 128), 128, 1),
        "conv2d 3x3 per-channel, 56x56x64 to 64": partial(calls.conv, (1, 56, 56, 64), 64, 3, data_type=S8),
        "depthwise_conv2d 3x3, 112x112x32": partial(calls.depthwise, (1, 112, 112, 32)),
        "depthwise_conv2d 3x3/2 per-channel, 56x56x128": partial(calls.depthwise, (1, 56, 56, 128), 2, S8),
        "deconv2d 2x2/2, 52x52x256 to 128": partial(calls.deconv, (1, 52, 52, 256), 128, 2),
        "deconv2d 4x4/2, 32x32x64 to 32": partial(calls.deconv, (1, 32, 32, 64), 32, 4),
    }
) | {
    "fully_connected 64x1024 to 1001": partial(calls.dense, 64, 1024, 1001),
    "fully_connected 1x1024 to 1001": partial(calls.dense, 1, 1024, 1001),
    "matmul 512x512x512": partial(calls.matmul, 512, 512, 512),
    "activation hard_swish, 112x112x16": partial(calls.activation, (1, 112, 112, 16), "hard_swish", U8),
    "activation leaky_relu, 208x208x32": partial(calls.activation, (1, 208, 208, 32), "leaky_relu"),
    "resize2d nearest, 26x26x256 to 52x52": partial(calls.resize, (1, 26, 26, 256), 52, "nearest", data_type=S8),
    "resize2d bilinear, 33x33x256 to 129x129": partial(calls.resize, (1, 33, 33, 256), 129, "bilinear", True),
    "resize2d bilinear, 33x33x21 to 513x513": partial(calls.resize, (1, 33, 33, 21), 513, "bilinear", True),
    "multiply by channel, 56x56x96": partial(calls.of_two, "multiply", (1, 56, 56, 96), (1, 1, 1, 96)),
    "concatenate channels, 2 of 65x65x256": partial(calls.concatenate, [(1, 65, 65, 256)] * 2, 3),
    "concatenate requantized, 6 of up to 1083x91": partial(
        calls.concatenate, [(1, boxes, 91) for boxes in (1083, 600, 150, 54, 24, 6)], 1, U8, requantize=True
    ),
    "mean, 7x7x1280": partial(calls.mean, (1, 7, 7, 1280), (1, 2)),
    "mean, 56x56x96": partial(calls.mean, (1, 56, 56, 96), (1, 2)),
    "elementwise prelu, 56x56x96": partial(calls.elementwise, "prelu", (1, 56, 56, 96), (96,)),
    "elementwise divide, 56x56x96": partial(calls.elementwise, "divide", (1, 56, 56, 96)),
    "elementwise squared_difference, 56x56x96": partial(
        calls.elementwise, "squared_difference", (1, 56, 56, 96), (1, 1, 1, 96)
    ),
    "activation rsqrt, 56x56x96": partial(calls.inverse_root, (1, 56, 56, 96)),
    "reduce_sum of channels, 56x56x96": partial(calls.reduce_sum, (1, 56, 56, 96), 3),
    "batch_matmul, 8 of 196x64x196": partial(calls.attention_scores, 8, 196, 64),
    "generate_proposals, 38x50x9": partial(calls.proposals, 38, 50),
}
LARGE = elementwise(FOUR_MILLION) | LAYERS


def one_of_each(rows, nhwc):
    """Every operator, on an array of shape `rows` or an image of shape `nhwc`."""
    channels, half = nhwc[3], (nhwc[0], -(-nhwc[1] // 2), -(-nhwc[2] // 2), nhwc[3])
    return elementwise(rows) | {
        "pool2d max": partial(calls.pool, nhwc, "max", 3, 2, "same"),
        "pool2d avg": partial(calls.pool, nhwc, "avg", 3, 2, "same"),
        "upsample2d": partial(calls.upsample, nhwc),
        "conv2d": partial(calls.conv, nhwc, channels, 3),
        "depthwise_conv2d": partial(calls.depthwise, nhwc),
        "deconv2d": partial(calls.deconv, nhwc, channels, 2),
        "fully_connected": partial(calls.dense, int(np.prod(nhwc[:3])), channels, channels),
        "matmul": partial(calls.matmul, int(np.prod(nhwc[1:3])), channels, channels, nhwc[:1]),
        "mean of images": partial(calls.mean, nhwc, (1, 2)),
        "concatenate": partial(calls.concatenate, [nhwc, nhwc], 3),
        "resize2d nearest": partial(calls.resize, half, nhwc[1:3], "nearest"),
        "resize2d bilinear": partial(calls.resize, half, nhwc[1:3], "bilinear"),
    }


def changed(workloads, change):
    return {name: lambda make=make: change(make()) for name, make in workloads.items()}


def strided(call):
    """The same call on a first input whose last axis skips every other element."""
    name, tensor = next(iter(call.tensors.items()))
    data = np.repeat(np.asarray(tensor), 2, -1)[..., ::2]
    return call.with_tensors({name: with_data(tensor, data)})


def _other_types(shape, nhwc):
    rows = {
        "output_stage QSYMM16": partial(calls.stage, shape, data_type="QSYMM16"),
        "quantize F32 to QASYMM16": partial(calls.quantize, shape, "F32", "QASYMM16"),
        "quantize F32 to QSYMM8": partial(calls.quantize, shape, "F32", "QSYMM8"),
        "quantize F16 to int8": partial(calls.quantize, shape, "F16", S8),
        "dequantize QSYMM16 to F32": partial(calls.dequantize, shape, "QSYMM16"),
        "dequantize int8 to F16": partial(calls.dequantize, shape, S8, "F16"),
        "depth_convert S16 to S8, wrap": partial(calls.convert, shape, "S16", "S8", "wrap"),
        "depth_convert U16 to U32": partial(calls.convert, shape, "U16", "U32"),
        "depth_convert F32 to F16": partial(calls.convert, shape, "F32", "F16"),
        "depth_convert F16 to F32": partial(calls.convert, shape, "F16", "F32"),
        "add uint8, broadcast": partial(calls.of_two, "add", shape, shape[-1:], U8),
        "activation tanh QSYMM16": partial(calls.activation, shape, "tanh", "QSYMM16"),
        "activation logistic F32": partial(calls.activation, shape, "logistic", "F32"),
        "activation hard_swish F32": partial(calls.activation, shape, "hard_swish", "F32"),
        "resize2d bilinear int8, 64x64x64 to 128x128": partial(
            calls.resize, (1, 64, 64, 64), 128, "bilinear", data_type=S8
        ),
        "resize2d bilinear F32, 480x640x3 to 224x224": partial(
            calls.resize, (1, 480, 640, 3), 224, "bilinear", data_type="F32"
        ),
        "resize2d bilinear, 60x60x64 to 150x150": partial(calls.resize, (1, 60, 60, 64), 150, "bilinear"),
        "resize2d bilinear, 61x61x64 to 150x150": partial(calls.resize, (1, 61, 61, 64), 150, "bilinear"),
        "resize2d bilinear NCHW, 64x64x64 to 128x128": partial(
            calls.resize, (1, 64, 64, 64), 128, "bilinear", layout="NCHW"
        ),
    }
    for data_type in (S8, "F32", "F16"):
        rows |= {
            f"add {data_type}": partial(calls.of_two, "add", shape, None, data_type),
            f"softmax {data_type}": partial(calls.softmax, shape, data_type),
            f"pool2d max {data_type}": partial(calls.pool, nhwc, "max", 3, 2, data_type=data_type),
            f"pool2d avg {data_type}": partial(calls.pool, nhwc, "avg", 3, 2, data_type=data_type),
            f"conv2d {data_type}": partial(calls.conv, nhwc, 24, 3, data_type=data_type),
            f"depthwise_conv2d {data_type}": partial(calls.depthwise, nhwc, data_type=data_type),
            f"deconv2d {data_type}": partial(calls.deconv, nhwc, 24, 2, data_type),
            f"fully_connected {data_type}": partial(calls.dense, 200, 777, 333, data_type),
        }
    return rows


ODD = one_of_each((1531, 2713), (1, 157, 149, 45))
SWEEP = {
    "odd sizes": ODD,
    "non-contiguous": changed(ODD, strided),
    "batches": one_of_each((7, 11, 210, 250), (12, 37, 41, 56)),
    "width 3": one_of_each((1_000_003, 3), (1, 601, 577, 3)),
    "width 19": one_of_each((200_003, 19), (1, 241, 233, 19)),
    "width 63": one_of_each((60_013, 63), (1, 131, 127, 63)),
    "NCHW": {name: partial(make, layout="NCHW") for name, make in ODD.items() if "2d" in name},
    "other types": _other_types((1531, 2713), (1, 157, 149, 45)),
}
THOUSAND = one_of_each((10, 100), (1, 10, 10, 10))
TARGETS = {target: changed(ODD, methodcaller("replace", target=target)) for target in targets.TARGETS}
USUAL_SIZE, TEN_TIMES = one_of_each(FOUR_MILLION, (1, 360, 360, 32)), one_of_each((40960, 1007), (1, 1138, 1139, 32))
