import json
from pathlib import Path

import numpy as np
import pytest
from replay_model import faulty_run, small_input, small_model

import acl_ref as acl
from acl_ref.backends.tflite_writer import SAME, VALID, Graph
from acl_ref.models.tflite_operators import MAPPINGS

Q = acl.Quant("QASYMM8_SIGNED", 0.1, -3)
REAL_MODELS = ["mobilenet_v1_0.25_128_quant", "pretrainedResnet_quant", "person_detect"]


def load(tmp_path, content):
    (tmp_path / "model.tflite").write_bytes(content)
    return acl.load_tflite(tmp_path / "model.tflite")


def litert_layers(content, model, x):
    litert_calls = pytest.importorskip("litert_calls", reason="needs the peers extra")
    interpreter = litert_calls.interpreter_for(content, experimental_preserve_all_tensors=True)
    interpreter.set_tensor(model.inputs[0].number, x)
    interpreter.invoke()
    return [interpreter.get_tensor(layer.output.number) for layer in model.layers]


@pytest.mark.parametrize("name", REAL_MODELS)
def test_every_layer_equals_the_library_s(data_folder, name):
    recorded = np.load(data_folder / f"{name}.neon.npz")
    model = acl.load_tflite(data_folder / f"{name}.tflite")
    for _ in range(2):  # the second run uses tables
        outputs = model.run(recorded["input"])
        assert len(outputs) == len(recorded) - 1
        for index, output in enumerate(outputs):
            np.testing.assert_array_equal(output.data, recorded[f"{index:02}"], f"layer {index}", strict=True)


def test_litert_first_leaves_the_resnet_at_layer_3(data_folder, cli):
    path, x = (
        data_folder / "pretrainedResnet_quant.tflite",
        np.load(data_folder / "pretrainedResnet_quant.neon.npz")["input"],
    )
    Path("dumps").mkdir()
    np.save("x.npy", x)
    for index, output in enumerate(litert_layers(path.read_bytes(), acl.load_tflite(path), x)):
        np.save(f"dumps/{index:02}.npy", output)
    status, printed = cli("model", path, "x.npy", "--dumps", "dumps", "--json")
    report = json.loads(printed)
    assert (status, report["first_wrong"]) == (1, 3)
    assert report["layers"][3]["count"] == 263 and "per-input-rescale" in report["layers"][3]["causes"]
    assert report["layers"][4]["matches"] and report["layers"][4]["drift"] > 0


@pytest.mark.parametrize("kind", ["QASYMM8", "QASYMM8_SIGNED"])
def test_each_operator_is_mapped_as_litert_reads_it(tmp_path, kind):
    model, x = load(tmp_path, content := small_model(kind)), small_input()
    assert {layer.kind for layer in model.layers} == MAPPINGS.keys()
    for verdict in acl.compare_layers(model, litert_layers(content, model, x), x).verdicts:
        assert np.abs(verdict.diagnosis.differences()).max() <= 1, verdict.layer.kind
        assert len(np.unique(verdict.diagnosis.expected)) > 2


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize(
    ("size", "stride", "spare"), [(3, 2, 0), (2, 2, 0), (4, 2, 0), (3, 3, 1), (1, 2, 0), (5, 1, 0), (3, 2, 1)]
)
def test_transposed_convolution_geometry(tmp_path, padding, size, stride, spare):
    rng, graph = np.random.RandomState(0), Graph()
    side = 4 * stride - spare if padding == SAME else 3 * stride + size + spare
    shape, weights = (
        (1, side, side, 2),
        acl.QTensor(rng.randint(-9, 9, (2, size, size, 3)), acl.Quant("QASYMM8_SIGNED", 0.0625)),
    )
    inputs = [graph.constant(np.int32(shape)), graph.constant(weights), graph.input((1, 4, 4, 3), Q)]
    content = graph.finish(
        graph.operator("TRANSPOSE_CONV", inputs, shape, Q, StrideH=stride, StrideW=stride, Padding=padding)
    )
    model, x = load(tmp_path, content), rng.randint(-50, 50, (1, 4, 4, 3)).astype(np.int8)
    assert np.abs(model.run(x)[0].data.astype(int) - litert_layers(content, model, x)[0]).max() <= 1


def test_inherited_error_is_not_blamed_on_later_layers(tmp_path):
    model, x = load(tmp_path, small_model()), small_input()
    dumps = faulty_run(model, x)
    dumps[7] = dumps[7] + 1
    verdicts = acl.compare_layers(model, dumps, x).verdicts
    # The reshape after layer 7 no longer follows from layer 7's dump.
    assert [v.layer.index for v in verdicts if not v.diagnosis.matches] == [3, 7, 8]
    assert verdicts[3].diagnosis.causes == ["bias-dropped"] and verdicts[4].drift > 0
    first = acl.compare_layers(model, {1: dumps[1], 4: dumps[4]}, x).first_wrong
    assert (first.layer.index, first.undumped) == (4, [2, 3])


def test_all_unsupported_operators_are_listed(tmp_path):
    graph = Graph()
    x = graph.input((1, 4), Q)
    for name in ("TANH", "SOFTMAX", "MUL", "TANH"):
        x = graph.operator(name, [x], (1, 4), Q, **({"Beta": 1.0} if name == "SOFTMAX" else {}))
    x = graph.operator("ADD", [x, x], (1, 4), Q, FusedActivationFunction=4)
    with pytest.raises(acl.BadFileError) as error:
        load(tmp_path, graph.finish(x))
    for text in ("TANH: layer 0, 3", "MUL: layer 2", "SOFTMAX with an output of", "not a clamp: layer 4"):
        assert text in str(error.value)


def test_bad_files_and_inputs(tmp_path):
    content = small_model()
    with pytest.raises(acl.BadFileError, match="truncated or damaged"):
        load(tmp_path, content[: len(content) // 2])
    with pytest.raises(acl.BadFileError, match="not a TFLite model"):
        load(tmp_path, b"PK\3\4" + content)
    model = load(tmp_path, content)
    with pytest.raises(ValueError, match=r"x.shape is \(12, 12, 3\), but must be the model's, \(1, 12, 12, 3\)"):
        model.run(small_input()[0])
    with pytest.raises(TypeError, match=r"x.dtype is 'uint8', but must be float32"):
        model.run(np.zeros((1, 12, 12, 3), np.uint8))
    assert np.array_equal(model.run(small_input().tolist())[-1], model.run(small_input())[-1])


@pytest.mark.parametrize("form", ["npy", "hex", "c"])
def test_every_layer_exports_as_a_case(cli, form):
    Path("m.tflite").write_bytes(small_model())
    small_input().tofile("x.bin")
    assert "Largest values of the result, layer 11" in cli("model", "m.tflite", "x.bin")[1]
    assert cli("model", "m.tflite", "x.bin", "--export", "all", "--out", "cases", "--format", form)[0] == 0
    for index, output in enumerate(acl.load_tflite("m.tflite").run(small_input())):
        np.asarray(output).tofile(f"cases/layer_{index:02}.bin")
        assert cli("explain", f"cases/layer_{index:02}")[0] == 0
    assert cli("check", "cases", "cases") == (0, "All 12 cases match.\n")
    assert "All 12 dumped layers match" in cli("model", "m.tflite", "x.bin", "--dumps", "cases")[1]
    assert cli("model", "m.tflite", "x.bin", "--export", 12, "--out", "cases")[0] == 2
