"""Calling C functions that have CMSIS-NN's signatures. tests/docs/test_examples.py does so for a whole library."""

import ctypes

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.cmsis_nn import Kernel

from .cmsis_cases import layer_call, pool_call, stored_cases

# The fields of CMSIS-NN's structs, in the order of its arm_nn_types.h, by the names that its unit tests give them.
WINDOW = "stride_x stride_y pad_x pad_y dilation_x dilation_y out_activation_min out_activation_max"
IMAGE, OUTPUT_IMAGE = "input_batches input_h input_w in_ch", "input_batches output_h output_w out_ch"
STRUCTS = {  # by the argument's position
    "conv": {1: f"input_offset output_offset {WINDOW}", 3: IMAGE, 5: "out_ch filter_y filter_x in_ch", 9: OUTPUT_IMAGE},
    "depthwise": {
        1: f"input_offset output_offset ch_mult {WINDOW}",
        3: IMAGE,
        5: "one filter_y filter_x out_ch",
        9: OUTPUT_IMAGE,
    },
    "fc": {
        1: "input_offset filter_offset output_offset out_activation_min out_activation_max",
        2: "output_multiplier output_shift",
        3: "input_batches one one accumulation_depth",
        5: "accumulation_depth one one out_ch",
        9: "input_batches one one out_ch",
    },
    "pool": {
        1: "stride_w stride_h padding_w padding_h activation_min activation_max",
        2: "batch_size input_h input_w input_c",
        4: "one filter_h filter_w one",
        5: "batch_size output_h output_w output_c",
    },
}
ONES = acl.QTensor(np.ones((1, 2, 2, 4), np.int8), acl.Quant("int8", 0.5))
ADD = acl.Call("add", ONES, ONES, target="tflite-micro")


def arguments_given(call):
    seen = []
    Kernel(lambda *arguments: seen.extend(arguments)).run(call)
    return seen


@pytest.mark.parametrize(("layer", "count"), [("conv", 26), ("depthwise", 14), ("fc", 6), ("pool", 14)])
def test_the_structs_are_those_of_cmsis_nn_s_own_tests(data_folder, layer, count):
    compared = 0
    for name, (meta, arrays) in stored_cases(data_folder, layer).items():
        if "_s8" not in meta["suite"] or "group" in name or "per_channel_quant" in meta:
            continue
        arguments = arguments_given(pool_call(meta, arrays) if layer == "pool" else layer_call(layer, meta, arrays))
        values = {"one": 1, "filter_offset": 0, "ch_mult": 1} | meta  # a case may leave out a default
        for position, fields in STRUCTS[layer].items():
            assert list(arguments[position]) == [values[field] for field in fields.split()], (name, fields)
        if layer in ("conv", "depthwise"):
            scales, channels = arguments[2].contents, meta["out_ch"]
            assert scales.multipliers[:channels] == arrays["output_mult"].tolist(), name
            assert scales.shifts[:channels] == arrays["output_shift"].tolist(), name
        compared += 1
    assert compared == count


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (acl.Call("subtract", ONES, ONES, target="tflite-micro"), "the operator must be one of conv2d"),
        (ADD.replace(target="neon"), 'the target must be "tflite-micro"'),
        (ADD.replace(b=ONES[0, 0]), "inputs of one shape"),
        (acl.Call("add", np.float32([1]), np.float32([1]), target="tflite-micro"), "must be int8"),
        (acl.Call("pool2d", ONES, "max", 2, layout="NCHW", target="tflite-micro"), "must be NHWC"),
    ],
)
def test_a_call_that_the_arguments_cannot_state_never_reaches_the_function(call, reason):
    with pytest.raises(NotImplementedError, match=reason):
        Kernel(pytest.fail).run(call)


def test_an_error_status_is_no_pass():
    with pytest.raises(RuntimeError, match="returned the status -1"):
        acl.testing.check_backend(Kernel(lambda *arguments: -1), "add", preset="cmsis-nn")
    with pytest.raises(NotImplementedError, match="returned the status -2"):
        Kernel(lambda *arguments: -2).run(ADD)


def test_a_function_that_writes_nothing_fails():
    with pytest.raises(AssertionError):
        acl.testing.check_backend(Kernel(lambda *arguments: 0), "add", preset="cmsis-nn", examples=5)


@pytest.mark.parametrize(("start", "side"), [(-1, "before"), (1, "after")])
def test_a_write_beside_the_output_is_an_error(start, side):
    def add(*arguments):
        output, count = arguments[9], arguments[15]
        ctypes.memset(output.data + start, 2, count)

    with pytest.raises(RuntimeError, match=f"wrote {side} its output"):
        Kernel(add).run(ADD)
