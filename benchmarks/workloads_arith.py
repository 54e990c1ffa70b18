"""Workloads of multiply, subtract, concatenate and mean. Layer sizes are MobileNet v3's, SSD's and DeepLab's."""

from functools import partial

from workloads import FOUR_MILLION, S8, U8, _quant, _reshaped, _tensor

from acl_ref import Call


def of_two(operator, shape, other_shape=None, kind=S8):
    other = _reshaped(_tensor(other_shape or shape, kind, 0.07, 9), other_shape or shape)
    return Call(operator, _tensor(shape, kind), other, quant=_quant(kind, 0.2))


def concatenate(shapes, axis, kind=S8, requantize=False):
    tensors = [_tensor(shape, kind, 0.05 + 0.01 * number * requantize) for number, shape in enumerate(shapes)]
    return Call("concatenate", tensors, axis)


def mean(shape, axis, kind=S8):
    return Call("mean", _tensor(shape, kind), axis, quant=_quant(kind, 0.03))


LARGE = {
    "multiply": partial(of_two, "multiply", FOUR_MILLION),
    "multiply by channel, 56x56x96": partial(of_two, "multiply", (1, 56, 56, 96), (1, 1, 1, 96)),
    "subtract": partial(of_two, "subtract", FOUR_MILLION),
    "concatenate channels, 2 of 65x65x256": partial(concatenate, [(1, 65, 65, 256)] * 2, 3),
    "concatenate requantized, 6 of up to 1083x91": partial(
        concatenate, [(1, boxes, 91) for boxes in (1083, 600, 150, 54, 24, 6)], 1, U8, requantize=True
    ),
    "mean, 7x7x1280": partial(mean, (1, 7, 7, 1280), (1, 2)),
    "mean, 56x56x96": partial(mean, (1, 56, 56, 96), (1, 2)),
    "mean of rows": partial(mean, FOUR_MILLION, -1),
}


def one_of_each(rows, nhwc):
    return {
        "multiply": partial(of_two, "multiply", rows),
        "subtract": partial(of_two, "subtract", rows),
        "concatenate": partial(concatenate, [nhwc, nhwc], 3),
        "mean": partial(mean, nhwc, (1, 2)),
    }
