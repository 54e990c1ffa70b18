"""Whole models: running them, on one input and on many."""

import tracemalloc

import numpy as np
import pytest
from replay_model import small_input, small_model

import acl_ref as acl
from acl_ref.backends.tflite_writer import SAME, Graph
from acl_ref.models import groups
from acl_ref.models.sample import random_inputs
from acl_ref.targets import TARGETS

from .model_helpers import Q, arrays, assert_same, load, one_at_a_time, real_outputs, require
from .one_operator_models import MAKERS, with_true_shapes

RECORDED = ["mobilenet_v1_0.25_128_quant", "pretrainedResnet_quant", "person_detect"]
INT8_MODELS = [
    "pretrainedResnet_quant",
    "models/atu_shufflenet_quant",
    "models/cfu_model_mobilenetv2_160_035",
    "models/coral_tf2_mobilenet_v2_1.0_224_ptq",
    "models/coralmicro_yamnet_spectra_in",
    "models/emza_yolo-fastest_192_face_v4",
    "models/mlperf_str_ww_ref_model",
    "models/tflm_dtln_noise_suppression",
    "models/tflm_micro_speech_quantized",
    "models/tflm_seanet_int16x8_conv0",
    "models/tinymaix_mbnet96_0.25_q",
    "models/atu_lightface_slim",
    "models/atu_squeezenet_v1_1_quant",
    "models/coral_keras_lstm_mnist",
    "models/esphome_vad",
    "models/tflm_seanet_int16x8_transpose_conv0",
]
ONLY_LITERT_RUNS = [
    "mobilenet_v1_0.25_128_quant",
    "models/atu_arcface_mobilefacenet_quant",
    "models/atu_v3-small_224_1.0_uint8",
    "models/coral_deeplabv3_mnv2_dm05_pascal_quant",
    "models/tflsupport_coco_ssd_mobilenet_v1_1.0_quant_2018_06_29",
]
ONLY_MICRO_RUNS = ["person_detect", "models/tflm_keyword_scrambled_8bit"]


def random_stacks(model, count):
    return [np.stack(column) for column in zip(*[random_inputs(model, seed) for seed in range(count)], strict=True)]


@pytest.mark.parametrize("name", RECORDED)
def test_every_layer_equals_the_library_s(data_folder, name):
    recorded = np.load(data_folder / f"{name}.neon.npz")
    model = acl.load_tflite(data_folder / f"{name}.tflite")
    for _ in range(2):  # the second run reuses the plans
        assert_same(model.run(recorded["input"]), [recorded[f"{index:02}"] for index in range(len(recorded) - 1)])


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "runtime"),
    [(name, "litert") for name in INT8_MODELS + ONLY_LITERT_RUNS]
    + [(name, "tflite-micro") for name in INT8_MODELS + ONLY_MICRO_RUNS],
)
def test_every_layer_equals_the_runtime_s(data_folder, name, runtime):
    """A model with state runs for 100 consecutive frames."""
    require(runtime)
    model = acl.load_tflite(data_folder / f"{name}.tflite")
    stacks, stream = random_stacks(model, 100 if model.state else 1), model.stream(target=runtime)
    for frame, dumps in enumerate(acl.runtime_dumps(model, *stacks, runtime=runtime, stream=True)):
        ours = stream.run(*[stack[frame] for stack in stacks])
        for index, theirs in dumps.items():
            assert_same(arrays(ours[index]), arrays(theirs), f"{model.layers[index]} in frame {frame}")


@pytest.mark.parametrize(
    ("runtime", "name"),
    [("litert", name) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR", "DEPTHWISE_CONV_2D")]
    + [("tflite-micro", name) for name in ("RESIZE_BILINEAR", "DEPTHWISE_CONV_2D", "CONV_2D", "LOGISTIC", "RELU6")],
)
def test_a_layer_gives_what_the_runtime_gives_where_that_ignores_the_file(runtime, name):
    """Each of these has another output scale, or an int8 weight zero point."""
    graph, shape, other = Graph(), (1, 4, 4, 1), acl.Quant("QASYMM8_SIGNED", 0.3, -128)
    inputs, options = [graph.input(shape, Q)], {}
    if name.endswith("2D"):
        options = {"StrideH": 1, "StrideW": 1, "Padding": SAME, "FusedActivationFunction": 3}
    if "POOL" in name:
        options |= {"FilterHeight": 2, "FilterWidth": 2}
    elif "CONV" in name:
        weights = acl.QTensor([[[[50]]]], acl.Quant("QASYMM8_SIGNED", 0.01, 9))
        inputs += [graph.constant(weights), graph.constant(np.int32([0]), 0.001)]
        options |= {"DepthMultiplier": 1} if "DEPTHWISE" in name else {}
    elif "RESIZE" in name:
        inputs.append(graph.constant(np.int32([4, 4])))
    model = load(content := graph.finish(graph.operator(name, inputs, shape, other, **options)))
    x = random_inputs(model)
    ours = model.run(*x, target=runtime)
    assert_same(ours, real_outputs(content, x, runtime))
    assert ours[0].quant == other


@pytest.mark.parametrize("seeds", [1, pytest.param(8, marks=pytest.mark.live)])
@pytest.mark.parametrize("name", MAKERS)
def test_predict_equals_one_at_a_time_for_each_operator(name, seeds):
    compared = 0
    for seed in range(seeds):
        model = load(with_true_shapes(name, seed))
        stacks = random_stacks(model, 7)
        for target in TARGETS:
            if not model.program(target).refusals:
                compared += 1
                expected = one_at_a_time(model, stacks, target)
                assert_same(model.predict(*stacks, target=target), expected, f"seed {seed} on {target}")
    assert compared >= seeds


def test_each_input_keeps_its_own_leftover():
    """Neon adds a whole tensor as one row, and rounds the ties of its leftover differently."""
    graph, shape = Graph(), (1, 3, 7)
    half, large, out = (acl.Quant("QASYMM8", scale) for scale in (0.5, 32.0, 1.0))
    model = load(graph.finish(graph.operator("ADD", [graph.input(shape, half), graph.input(shape, large)], shape, out)))
    a, b = np.ones((16, 3, 7), np.uint8), np.zeros((16, 3, 7), np.uint8)
    assert model.predict(a, b)[0].data.reshape(16, 21).tolist() == [[0] * 16 + [1] * 5] * 16
    assert not acl.add(acl.QTensor(a, half), acl.QTensor(b, large), quant=out).data.any()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 2, 131])
def test_predict_takes_any_number_of_mapped_inputs(tmp_path, monkeypatch, count, threads):
    monkeypatch.setattr(groups, "GROUP_ELEMENTS", 5000)
    model = load(small_model())
    np.save(tmp_path / "xs.npy", np.random.RandomState(0).uniform(-2, 2, (count, 12, 12, 3)))
    xs = np.load(tmp_path / "xs.npy", mmap_mode="r")
    with acl.tuning(threads=threads):
        ours = model.predict(xs)
    assert_same(ours, one_at_a_time(model, [xs], "neon") or [np.zeros((0, 5), np.float32)])


@pytest.mark.parametrize("target", ["neon", "litert"])
@pytest.mark.parametrize("name", ["pretrainedResnet_quant", "models/tinymaix_mbnet96_0.25_q", INT8_MODELS[5]])
def test_predict_on_real_models(data_folder, name, target):
    model = acl.load_tflite(data_folder / f"{name}.tflite")
    stacks = random_stacks(model, 7)
    assert_same(model.predict(*stacks, target=target), one_at_a_time(model, stacks, target))


def test_working_memory_does_not_grow_with_the_number_of_inputs(monkeypatch):
    monkeypatch.setattr(groups, "GROUP_ELEMENTS", 676 * 50)
    model, peaks = load(small_model()), []
    for count in (3000, 100, 100, 3000):
        xs = np.broadcast_to(small_input().astype(np.float64), (count, 12, 12, 3))
        tracemalloc.start()
        with acl.tuning(threads=1):
            outputs = model.predict(xs)
        peaks.append(tracemalloc.get_traced_memory()[1] - outputs[0].nbytes)
        tracemalloc.stop()
    assert peaks[3] < 1.2 * peaks[2]  # the first two made the plans and tables


def test_outputs_share_no_memory():
    model, x = load(small_model()), small_input()
    outputs = model.run(x)
    assert model.layers[8].kind == "RESHAPE" and not np.shares_memory(outputs[7].data, outputs[8].data)


def test_only_layers_that_compute_are_calls():
    model, x = load(small_model()), small_input()
    for layer, call, output in zip(model.layers, model.calls(x), model.run(x), strict=True):
        assert (call is None) == (layer.kind in ("PAD", "RESHAPE"))
        assert call is None or np.array_equal(call.run(), output)


def test_a_target_that_lacks_a_layer_names_those_that_have_it():
    graph, quant = Graph(), acl.Quant("QSYMM16", 0.01)
    inputs = [graph.input((1, 2), quant), graph.constant(acl.QTensor([[1, 2]], acl.Quant("QASYMM8_SIGNED", 1.0))), -1]
    model = load(graph.finish(graph.operator("FULLY_CONNECTED", inputs, (1, 1), quant)))
    assert model.unsupported == [] and model.run([[3, 4]], target="litert")[0].data.tolist() == [[11]]
    with pytest.raises(acl.BadFileError, match=r"FULLY_CONNECTED on neon, .*litert.*: layer 0"):
        model.run([[3, 4]])


def test_bad_inputs():
    model = load(small_model())
    with pytest.raises(ValueError, match=r"x.shape is \(12, 12, 3\), but must be the model's, \(1, 12, 12, 3\)"):
        model.run(small_input()[0])
    with pytest.raises(ValueError, match=r"xs.shape is \(12, 12, 3\), but must be \(n, 12, 12, 3\)"):
        model.predict(small_input()[0])
    for method in (model.run, model.predict):
        with pytest.raises(TypeError, match=r"dtype is 'uint8', but must be float32"):
            method(np.zeros((1, 12, 12, 3), np.uint8))
    assert np.array_equal(model.run(small_input().tolist())[-1], model.run(small_input())[-1])
    graph = Graph()
    model = load(graph.finish(graph.operator("ADD", [graph.input((1,), Q), graph.input((1,), Q)], (1,), Q)))
    with pytest.raises(acl.AclRefError, match=r"lengths \[1, 2\]"):
        model.predict([1], [1, 2])
    with pytest.raises(ValueError, match="an element of input 1 is 200"):
        model.predict([1, 2], [1, 200])


@pytest.mark.parametrize("count", [2, 3])
def test_a_batch_keeps_its_scales_on_their_channels(tmp_path, count):
    quant = acl.Quant("QSYMM8_PER_CHANNEL", [1, 2, 4], axis=0)
    acl.write_case(acl.Call("quantize", np.ones(3, np.float32), quant, target="litert"), tmp_path / "case", "tflite")
    model = acl.load_tflite(tmp_path / "case" / "model.tflite")
    (output,) = model.predict(np.full((count, 3), 8, np.float32), target="litert")
    assert output.data.tolist() == [[8, 4, 2]] * count
    assert (acl.dequantize(output) == 8).all()
