"""The strategies catch a back end with any known mistake within 100 examples, and the diagnosis names it."""

from random import Random

import pytest
from hypothesis import Phase, find, settings

import acl_ref as acl
from acl_ref import strategies
from acl_ref.oracle.calls import OPERATORS
from acl_ref.oracle.mistakes import MISTAKES
from acl_ref.oracle.search import CAUSES
from acl_ref.oracle.tolerance import differing, stated_tolerance

LAYERS = "conv2d depthwise_conv2d deconv2d fully_connected"
ROUNDING = f"output_stage quantize pool2d add {LAYERS}"
OCCURS_IN = {
    "single-rounding": f"output_stage pool2d add {LAYERS}",
    "ties-to-even": f"{ROUNDING} depth_convert softmax",
    "float32-rescale": f"output_stage quantize pool2d add {LAYERS}",
    "truncation": f"{ROUNDING} depth_convert softmax",
    "ties-away": f"{ROUNDING} depth_convert softmax",
    "ties-up": f"{ROUNDING} depth_convert softmax",
    "wrap-instead-of-saturate": f"{ROUNDING} depth_convert softmax",
    "offset-before-rounding": "quantize pool2d",
    "reciprocal-multiply": "quantize",
    "division": "quantize",
    "int32-overflow": f"quantize output_stage depth_convert {LAYERS}",
    "offset-sign": f"{ROUNDING} dequantize matmul",
    "int16-pair-saturation": "matmul fully_connected conv2d deconv2d",
    "multiplier-precision": LAYERS,
    "shift-sign": f"output_stage depth_convert {LAYERS}",
    "padding-not-zero-point": "pool2d upsample2d conv2d depthwise_conv2d deconv2d",
    "padding-counted": "pool2d",
    "kernel-not-flipped": "deconv2d",
    "bias-dropped": f"output_stage {LAYERS}",
    "bounds-ignored": "output_stage conv2d depthwise_conv2d fully_connected",
    "truncated-offset": "quantize",
    "per-input-rescale": "add",
    "other-target": "quantize pool2d add softmax",
    "leftover-placement": "quantize",
    "leftover-skipped": " ".join(OPERATORS),
}
# A defect lives in one corner of one back end, which is where a back end that copies it is tested.
DEFECT_CORNERS = {
    1: ("quantize", {}),
    2: ("quantize", {"data_type": "QSYMM8"}),
    3: ("pool2d", {}),
    4: ("pool2d", {"layout": "NCHW", "target": "neon"}),
    5: ("pool2d", {"ceil_mode": True}),
    6: ("output_stage", {"stage": "quantize_down_float"}),
    7: ("depth_convert", {"source_type": "S8"}),
    10: ("softmax", {}),
    11: ("add", {"target": "neon", "shape": (2, 1), "other_shape": (2, 17)}),
    12: ("matmul", {}),
    13: ("depthwise_conv2d", {"layout": "NCHW", "shape": (1, 1, 1, 9), "size": (1, 2)}),
    14: ("pool2d", {"source_type": "F32", "target": "opencl"}),
    15: ("pool2d", {"layout": "NCHW", "target": "opencl", "size": (2, 9)}),
    16: ("fully_connected", {"quant": acl.Quant("QASYMM8", 1e10)}),
    17: ("pool2d", {"source_type": "F32", "target": "opencl", "shape": (1, 3, 3, 3), "size": 3}),
}


def catch(cause, operator, pins, seed):
    """The first call, among 100, on which the cause changes the output; and that output."""

    def wrong_output(call):
        expected = call.output()
        for variant in cause.variants(call)[:1]:
            output = variant.output(call)
            if output.shape != expected.shape or differing(output, expected, stated_tolerance(call)).any():
                return output
        return None

    hundred = settings(max_examples=100, phases=[Phase.generate], database=None)
    call = find(
        strategies.calls(operator, **pins), lambda c: wrong_output(c) is not None, settings=hundred, random=Random(seed)
    )
    return call, wrong_output(call)


def test_every_mistake_is_listed():
    assert OCCURS_IN.keys() == {cause.name for cause in MISTAKES}


@pytest.mark.parametrize(("name", "operator"), [(name, op) for name, ops in OCCURS_IN.items() for op in ops.split()])
def test_a_mistake_is_caught_and_named(name, operator):
    call, output = catch(CAUSES[name], operator, {"target": "neon"}, 0)
    assert name in acl.diagnose(output, call).causes


@pytest.mark.parametrize("number", DEFECT_CORNERS)
def test_a_defect_is_caught_and_named(number):
    cause = next(cause for name, cause in CAUSES.items() if name.startswith(f"acl-defect-{number}-"))
    call, output = catch(cause, *DEFECT_CORNERS[number], 0)
    assert cause.name in acl.diagnose(output, call).causes
