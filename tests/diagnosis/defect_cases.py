"""A minimal case of each defect of ACL 24.11's original operators, with the advice that goes round it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from acl_ref import Call, QTensor, Quant
from tests.tensors import u8

UNDEFINED = None  # an output that comes from memory outside the tensors


class Defect(NamedTuple):
    number: int
    call: Call
    right: list  # flat; for a call that is refused, what its advice gives
    library: list  # flat
    advice: Callable  # (run, call) -> the right output, where `run` asks the library
    shape: tuple | None = None  # of the library's output, if the call does not give that
    processor: str | None = None


def s8(values, scale=1.0, offset=0):
    return QTensor(values, Quant("QASYMM8_SIGNED", scale, offset))


def ones(*shape):
    return np.ones(shape, int)


def stage(acc, data_type, name, **parameters):
    return Call("output_stage", np.int32(acc), data_type, stage=name, **parameters)


def nchw(operator, *arguments, **options):
    return Call(operator, *arguments, layout="NCHW", **options)


def like(tensor, data):
    return QTensor(data, tensor.quant) if isinstance(tensor, QTensor) else data


def changed(**arguments):
    return lambda run, call: run(call.replace(**arguments))


def in_other_layout(run, call):
    other, axes = ("NHWC", (0, 2, 3, 1)) if call["layout"] == "NCHW" else ("NCHW", (0, 3, 1, 2))
    tensors = {name: like(t, np.asarray(t).transpose(axes)) for name, t in call.tensors.items() if name != "bias"}
    return run(call.replace(**tensors, layout=other)).transpose(np.argsort(axes))


def padded_beforehand(run, call):
    top, bottom, left, right = call["padding"]
    pads = {"N": (0, 0), "C": (0, 0), "H": (top, bottom), "W": (left, right)}
    x = call["x"]
    zero = x.quant.offset if isinstance(x, QTensor) else 0
    data = np.pad(np.asarray(x), [pads[axis] for axis in call["layout"]], constant_values=zero)
    options = {"exclude_padding": True} if "exclude_padding" in call else {}
    return run(call.replace(x=like(x, data), padding=0, **options))


def with_a_second_image(run, call):
    return run(call.replace(x=like(call["x"], np.asarray(call["x"]).repeat(2, 0))))[:1]


def cut_afterwards(run, call):
    top, bottom, left, right = call["padding"]
    cuts = {"H": slice(top, -bottom or None), "W": slice(left, -right or None)}
    return run(call.replace(padding=0))[tuple(cuts.get(axis, slice(None)) for axis in call["layout"])]


def clamped_beforehand(run, call):
    return run(call.replace(x=np.nan_to_num(call["x"]).clip(-1000, 1000)))


def as_uint8(tensor):
    return u8(tensor.data.astype(int) + 128, tensor.quant.scale, tensor.quant.offset + 128)


def with_nan_pooled_apart(run, call):
    return np.where(run(call.replace(x=np.float32(np.isnan(call["x"])))) == 1, np.nan, run(call))


def by_gemm(run, call):
    return run(call, method="gemm")


def in_16_channels(row):
    """A (1, 1, width, 16) image or filter that is 0 in all channels but the first."""
    return np.pad(np.float32(row).reshape(1, 1, -1, 1), [(0, 0), (0, 0), (0, 0), (0, 15)])


def large_filters(*taps):
    """(filters, 3, 7, 7), each 0 but for the middle column of its first channel."""
    filters = np.zeros((len(taps), 3, 7, 7), np.float32)
    filters[:, 0, :, 3] = taps
    return filters


def in_3_channels(*columns):
    """(images, 3, height, 1), each with its column in every channel."""
    return np.float32(columns)[:, None, :, None].repeat(3, 1)


CL = {"target": "opencl"}
HUGE = np.full(17, 2.0**32, np.float32)
ROW = np.arange(1, 11).reshape(1, 1, 1, 10)
NINE = np.arange(1, 10).reshape(1, 3, 3, 1)
GREY = u8(np.full((1, 1, 2, 2), 128), offset=128)
INTEGER, FIXED, FLOAT = "quantize_down", "quantize_down_fixedpoint", "quantize_down_float"
SPIKE = in_16_channels([0, 0, 0, 1e6, 0, 0, 0, 0]), in_16_channels([0.1, 0, 0])
WITH_NAN = np.float32([[[[1, np.nan, 2]]]])
MIDDLE_TAP = [0, 0, 0, 1, 0, 0, 0]
COARSE = nchw("pool2d", u8([[[[99, 100, 101, 255]]]], 2**24, 100), "max", 1, quant=Quant("QASYMM8", 1, 7))
COARSER_OUTPUT = changed(quant=Quant("QASYMM8", 2**8, 7))

ELEMENTWISE = [
    Defect(1, Call("quantize", HUGE, Quant("QASYMM8", 0.5, 1)), [255] * 17, [0] * 16 + [1], clamped_beforehand),
    Defect(1, Call("quantize", HUGE, Quant("QASYMM8", 0.5, 1), **CL), [255] * 17, [0] * 17, clamped_beforehand),
    Defect(1, Call("quantize", np.float32([np.nan]), Quant("QASYMM8", 0.5, 9), **CL), [9], [0], clamped_beforehand),
    Defect(
        2,
        Call("quantize", np.full(17, 2.75, np.float32), Quant("QSYMM8", 1)),
        right=[3] * 17,
        library=[0] * 16 + [3],
        advice=changed(quant=Quant("QASYMM8_SIGNED", 1)),
    ),
    Defect(
        6,
        stage([-100], "QASYMM8_SIGNED", FLOAT, multiplier=1.0, min_bound=-5, **CL),
        right=[-5],
        library=[-100],
        advice=lambda run, call: run(call).clip(-5, None),
    ),
    Defect(7, Call("depth_convert", np.int8([-87]), "U32", **CL), [0], [4294967209], changed(x=np.int8([0]))),
    Defect(
        8,
        stage([200], "QASYMM8", FIXED, multiplier=2**30, min_bound=1, max_bound=300),
        right=[100],
        library=[44],
        advice=changed(max_bound=255),
        shape=(1,),
    ),
    Defect(
        9,
        stage([3] * 17, "QASYMM8", INTEGER, multiplier=1, shift=-2),
        right=[12] * 17,
        library=[12] * 16 + [0],
        advice=changed(multiplier=4, shift=0),
        shape=(17,),
    ),
    Defect(
        9,
        stage([12], "QASYMM8", INTEGER, multiplier=1, shift=-2, **CL),
        right=[48],
        library=[3],
        advice=changed(multiplier=4, shift=0),
        shape=(1,),
    ),
    Defect(
        10,
        Call("softmax", s8([127] + [-128] * 15, 0.01)),
        right=[-10] + [-119] * 15,  # 256 * exp(-2.55) / (1 + 15 * exp(-2.55)) is 9.2
        library=[-79] + [-114] * 15,
        advice=lambda run, call: run(call.replace(x=as_uint8(call["x"]))).astype(int) - 128,
    ),
    Defect(
        11,
        Call("add", u8([3], 16), u8([1] * 17, 2), quant=Quant("QASYMM8", 1)),
        right=[50] * 17,
        library=[8] * 16 + [50],
        advice=lambda run, call: run(call.replace(a=call["b"], b=call["a"])),
    ),
]

POOLING = [
    Defect(
        3,
        nchw("pool2d", GREY, "avg", 3, padding=(1, 1, 1, 1), exclude_padding=False),
        right=[128] * 4,
        library=[56] * 4,
        advice=padded_beforehand,
    ),
    Defect(4, nchw("pool2d", u8(ROW.repeat(2, 2)), "max", 2, stride=3), [2, 5, 8], [2, 0, 0], in_other_layout),
    Defect(
        5,
        nchw("pool2d", u8(ROW[..., :3]), "max", (1, 2), stride=2, padding=(0, 1), ceil_mode=True),
        right=[1, 3],
        library=[1, 3, UNDEFINED],
        advice=lambda run, call: run(call)[..., :-1],
        shape=(1, 1, 1, 3),
    ),
    Defect(
        14,
        nchw("pool2d", np.float32([[[[2, 4]]]]), "avg", (1, 2), padding=(0, 0, 0, 1), exclude_padding=False, **CL),
        right=[3, 2],
        library=[3, 4],
        advice=padded_beforehand,
    ),
    Defect(
        15, nchw("pool2d", u8(ROW[..., :8]), "max", (1, 8), padding=(0, 0, 1, 0), **CL), [7, 8], [8, 8], in_other_layout
    ),
    Defect(
        17,
        Call("pool2d", np.float32([[[[2], [4]]], [[[10], [20]]]]), "avg", (1, 2), padding=(0, 0, 0, 1), **CL),
        right=[3, 4, 15, 20],
        library=[3, UNDEFINED, 15, UNDEFINED],
        advice=in_other_layout,
    ),
    Defect(
        24,
        nchw("pool2d", u8(ROW[..., :4]), "max", (5, 1), padding=(4, 1, 0, 0)),
        right=[1, 2, 3, 4] * 2,
        library=[1, 2, 3, 4] + [UNDEFINED] * 4,
        advice=with_a_second_image,
    ),
    Defect(
        24,
        Call("pool2d", np.float32([[[[3, 4]]]]), "l2", (1, 2), padding=(0, 0, 1, 1)),
        right=[3, 4, 3, 4],
        library=[3, 4, UNDEFINED, UNDEFINED],
        advice=with_a_second_image,
    ),
    Defect(25, nchw("pool2d", WITH_NAN, "max", (1, 2)), [np.nan] * 2, [1, 2], with_nan_pooled_apart),
    Defect(25, nchw("pool2d", WITH_NAN, "max", (1, 2), **CL), [np.nan] * 2, [1, 2], with_nan_pooled_apart),
    Defect(43, COARSE, [0, 7, 255, 255], [0, 7, 255, 0], COARSER_OUTPUT),
    Defect(43, COARSE.replace(**CL), [0, 7, 255, 255], [0, 7, 255, 0], COARSER_OUTPUT),
]

BRIGHT = Call("conv2d", u8(255 * ones(1, 3, 3, 256), offset=255), u8(2 * ones(1, 3, 3, 256), offset=1))
BRIGHT = BRIGHT.replace(quant=Quant("QASYMM8", 4096, 100))
DARK = BRIGHT.replace(x=s8(-128 * ones(1, 3, 3, 256), offset=-128), weights=s8(2 * ones(1, 3, 3, 256), offset=1))
LOWEST = s8(-128 * ones(1, 16)), s8(-128 * ones(16, 1))
TINY = Quant("QASYMM8", 1e-9, 10)

INTEGER_LAYERS = [
    Defect(
        12,
        Call("matmul", u8([[1]]), s8([[-1, 2]])),
        right=[-1, 2],
        library=[255, 2],
        advice=lambda run, call: run(call.replace(b=as_uint8(call["b"]))),
    ),
    Defect(13, nchw("depthwise_conv2d", u8(ROW[..., :3]), u8([[[1]]])), [1, 2, 3], [1, 1, 1], with_a_second_image),
    Defect(
        13,
        Call("depthwise_conv2d", u8(ROW[..., :4].reshape(1, 1, 4, 1)), u8([[[1]]]), padding=(0, 1, 0, 0)),
        right=[1, 2, 3, 4, 0, 0, 0, 0],
        library=[1, 1, 1, 1, 0, 0, 0, 0],
        advice=with_a_second_image,
    ),
    Defect(
        16,
        Call("fully_connected", u8([[10]]), u8([[10]]), quant=Quant("QASYMM8", 2.0**33, 7), **CL),
        right=[7],
        library=[57],
        advice=changed(quant=Quant("QASYMM8", 2.0**30, 7)),
    ),
    Defect(18, BRIGHT, [100], [228], in_other_layout),
    Defect(18, BRIGHT, [100], [228], changed(weights=u8(ones(1, 3, 3, 256)))),
    Defect(18, DARK.replace(quant=Quant("QASYMM8_SIGNED", 8192, 0)), [0], [-64], in_other_layout),
    Defect(
        19,
        Call("matmul", *LOWEST),
        right=[262144],
        library=[-262144],
        advice=lambda run, call: run(call.replace(b=s8(-127 * ones(16, 1)))) * 128 // 127,
        processor="cortex-a53",
    ),
    Defect(
        20,
        Call("deconv2d", u8(NINE), u8(ones(1, 2, 2, 1)), padding=(2, 0, 0, 0)),
        right=[11, 24, 28, 15, 7, 15, 17, 9],
        library=[0] * 8,
        advice=cut_afterwards,
    ),
    Defect(
        21,
        Call("fully_connected", QTensor([[20], [30]], TINY), u8([[1]]), activation="relu6"),
        right=[20, 30],
        library=[0, 0],
        advice=changed(activation="relu"),
    ),
    Defect(
        29,
        Call("depthwise_conv2d", u8(NINE[:, :, :2]), u8([[[1]]]), stride=2, padding=(0, 0, 0, 1), **CL),
        right=[1, 0, 7, 0],
        library=[1, UNDEFINED, 7, UNDEFINED],
        advice=padded_beforehand,
    ),
]

FLOAT_LAYERS = [
    Defect(22, Call("conv2d", *SPIKE), [0, 0, 0, 1e5, 0, 0], [0, 2**-9, 0, 1e5, 2**-9, 2**-9], by_gemm),
    Defect(
        23,
        Call("conv2d", in_16_channels([1, 2]).repeat(3, 1), in_16_channels([1] + [0] * 6), padding=(0, 0, 0, 10)),
        right=[1, 2, 0, 0, 0, 0] * 3,
        library=[1, 2, 0, 0, UNDEFINED, UNDEFINED] * 3,
        advice=padded_beforehand,
    ),
    Defect(
        26,
        nchw("conv2d", in_3_channels([1e6, 0.01]), large_filters(MIDDLE_TAP, MIDDLE_TAP), padding=3, **CL),
        right=[1e6, np.float32(0.01)] * 2,
        library=[1e6, 0.0019] * 2,
        advice=in_other_layout,
    ),
    Defect(
        27,
        nchw("conv2d", in_3_channels([1, 2, 3]), large_filters([0, 0, 0, 10, 0, 0, 5]), padding=3, **CL),
        right=[10, 20, 30],
        library=[5, 5, 5],
        advice=in_other_layout,
    ),
    Defect(
        28,
        nchw("conv2d", in_3_channels([1, 2], [3, 4]), large_filters(MIDDLE_TAP, MIDDLE_TAP), padding=3, **CL),
        right=[1, 2, 1, 2, 3, 4, 3, 4],
        library=[1, 2, 3, 4] + [UNDEFINED] * 4,
        advice=in_other_layout,
    ),
    Defect(
        28,
        nchw("conv2d", in_3_channels([1, 2], [3, 4]), large_filters(MIDDLE_TAP), padding=3, **CL),
        right=[1, 2, 3, 4],
        library=[1, 2, 1, 2],
        advice=in_other_layout,
    ),
    Defect(
        30,
        nchw(
            "deconv2d",
            np.float32(ROW[..., :6].reshape(1, 1, 2, 3)),
            np.float32([[[[1, 1]]]]),
            padding=(0, 0, 0, 2),
            **CL,
        ),
        right=[1, 3, 4, 9],
        library=[UNDEFINED, 3, UNDEFINED, 9],
        advice=cut_afterwards,
    ),
]

CASES = sorted(ELEMENTWISE + POOLING + INTEGER_LAYERS + FLOAT_LAYERS, key=lambda defect: defect.number)
