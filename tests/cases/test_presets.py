"""The presets keep to what their libraries take, and leave out nothing that those libraries' own tests have."""

import json
from itertools import islice

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.cases.presets import PRESETS, preset_refusal


def cases(operator, count, **pins):
    return list(islice(acl.edge_cases(operator, **pins), count))


@pytest.mark.parametrize(("preset", "operator"), [(name, op) for name, preset in PRESETS.items() for op in preset.pins])
def test_int8_in_nhwc_for_tflite_micro(preset, operator):
    for call in cases(operator, 5, preset=preset):
        assert (call["target"], call.output().dtype) == ("tflite-micro", np.int8)
        assert call.get("layout") in (None, "NHWC")


@pytest.mark.parametrize("operator", ["conv2d", "depthwise_conv2d", "pool2d"])
def test_cmsis_nn_can_work_out_each_output_s_size_from_one_padding(operator):
    axes = [axis for call in cases(operator, 40, preset="cmsis-nn") for axis in call.plan().window]
    for axis in axes:
        extent = (axis.size - 1) * axis.dilation + 1
        symmetric = (axis.length + 2 * axis.before - extent) // axis.stride + 1
        assert axis.outputs in (symmetric, -(-axis.length // axis.stride))
    assert {axis.after - axis.before for axis in axes} == {0, 1}


def test_cmsis_nn_does_not_broadcast():
    for call in cases("add", 20, preset="cmsis-nn") + cases("multiply", 20, preset="cmsis-nn"):
        assert call["a"].shape == call["b"].shape


@pytest.mark.parametrize("layer", ["conv", "depthwise"])
def test_the_geometry_of_cmsis_nn_s_own_tests_is_within_the_preset(layer, data_folder):
    tests = json.loads(str(np.load(data_folder / "cmsis_nn" / f"{layer}.npz")["meta"]))
    quant = acl.Quant("int8", 1)
    for name, p in tests.items():
        x = acl.QTensor(np.zeros((1, p["input_h"], p["input_w"], 1), np.int8), quant)
        weights = acl.QTensor(np.zeros((1, p["filter_y"], p["filter_x"], 1), np.int8), quant)
        options = {"stride": (p["stride_y"], p["stride_x"]), "dilation": (p["dilation_y"], p["dilation_x"])}
        call = acl.Call("conv2d", x, weights, padding="same", **options)
        if call.plan().output.shape[1:3] != (p["output_h"], p["output_w"]):
            call = call.replace(padding=(p["pad_y"], p["pad_x"]))
        assert call.plan().output.shape[1:3] == (p["output_h"], p["output_w"]), name
        assert preset_refusal("cmsis-nn", call) is None, name


def test_a_user_s_pins_win_but_a_preset_s_limits_hold():
    for call in cases("conv2d", 3, preset="CMSIS-NN", source_type="int16", target="litert"):
        assert (call["target"], call.output().dtype) == ("litert", np.int16)
    with pytest.raises(ValueError, match="the preset cmsis-nn needs inputs of one shape"):
        cases("add", 1, preset="cmsis-nn", shape=(2, 3), other_shape=3)
    with pytest.raises(ValueError, match="operator is 'resize2d', but must be one that the preset cmsis-nn has"):
        cases("resize2d", 1, preset="cmsis-nn")
    with pytest.raises(ValueError, match="preset is 'cmsis', but must be one of cmsis-nn, ethos-u"):
        cases("add", 1, preset="cmsis")


@pytest.mark.live
def test_vela_puts_the_ethos_u_models_on_the_npu():
    pytest.importorskip("ethosu.vela")
    from tests.cases.vela_placement import exported_calls, runs_wholly_on_the_npu

    calls = [call for operator in PRESETS["ethos-u"].pins for call in exported_calls(operator, 20, seed=1)]
    assert np.mean([runs_wholly_on_the_npu(call) for call in calls]) >= 0.98
    assert not runs_wholly_on_the_npu(next(acl.edge_cases("softmax", target="litert", source_type="F32")))
