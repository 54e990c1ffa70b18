"""ONNX files that are damaged, incomplete, or of a kind that is not supported."""

import platform
import random
from contextlib import suppress

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.errors import BadFileError
from acl_ref.models.sample import random_inputs

onnx = pytest.importorskip("onnx")

from .onnx_graphs import Graph, int64  # noqa: E402


def small_model(shape=(1, 4, 8, 8)):
    g = Graph(shape)
    y = g.node("MaxPool", g.rounded(g.node("Relu", g.conv(g.rounded("x"), axis=0)), 0.02, 0), kernel_shape=[2, 2])
    y = g.node("Resize", g.node("Pad", y, int64(0, 0, 1, 0, 0, 0, 0, 1)), "", np.float32([1, 1, 2, 2]), mode="linear")
    y = g.node("Reshape", g.rounded(g.node("GlobalAveragePool", g.rounded(y))), int64(0, -1))
    return g.model(
        g.rounded(g.node("Softmax", g.rounded(g.node("Add", g.node("MatMul", y, g.weights(4, 5)), g.floats(5)))))
    )


@pytest.fixture
def load(tmp_path):
    def loaded(model, **options):
        path = tmp_path / "model.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return acl.load_onnx(path, **options)

    return loaded


@pytest.mark.parametrize("content", [b"", b"not a model", b"\x08\x07", b"\0\0\0\0TFL3"])
def test_another_file_is_refused(content, load):
    with pytest.raises(BadFileError, match=r"model\.onnx: (not an ONNX model|this is a TFLite model)"):
        load(content)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(BadFileError, match=r"^[^ ]*absent\.onnx: no such file"):
        acl.load_onnx(tmp_path / "absent.onnx")
    with pytest.raises(TypeError, match=r"must be the path of a file"):
        acl.load_onnx(small_model().SerializeToString())


def test_a_file_that_is_cut_short_is_refused(load):
    content = small_model().SerializeToString()
    for length in range(1, len(content) - 30, 97):
        with pytest.raises(BadFileError, match="not an ONNX model"):
            load(content[:length])


def test_a_pool_whose_padding_would_be_negative_is_not_run(load):
    g = Graph()
    model = load(g.model(g.node("MaxPool", "x", kernel_shape=[2, 2], strides=[4, 4], auto_pad="SAME_UPPER")))
    assert "negative padding" in model.unsupported[0].work.reason


def test_damage_gives_an_error_or_a_model_that_can_be_asked(load):
    content, rng, loaded = small_model().SerializeToString(), random.Random(0), 0
    for _ in range(250):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] = rng.choice([0, 1, 2, 3, 127, 255, rng.randrange(256)])
        with suppress(acl.AclRefError):
            model = load(bytes(damaged))
            loaded += len(model.run_partly(*random_inputs(model))) == len(model.layers)
    assert 10 < loaded < 200


def test_a_graph_that_is_not_one_is_refused(load):
    model = small_model()
    model.graph.node[0].input[0] = "nowhere"
    with pytest.raises(BadFileError, match="nothing gives a value to the tensor nowhere"):
        load(model)
    model.graph.node[0].input[0] = model.graph.output[0].name
    with pytest.raises(BadFileError, match="cycle"):
        load(model)


def test_nodes_may_come_in_any_order(load):
    model = small_model()
    usual = load(model)
    nodes = list(model.graph.node)[::-1]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    (x,) = random_inputs(usual)
    np.testing.assert_array_equal(load(model).run(x)[-1], usual.run(x)[-1])


def test_open_dimensions(load):
    assert load(small_model(("batch", 4, 8, 8))).inputs[0].shape == (1, 4, 8, 8)
    model = small_model(("batch", 4, "height", None))
    with pytest.raises(BadFileError, match=r"input x is left open, as \(batch, 4, height, \?\).*shapes="):
        load(model)
    assert load(model, shapes={"x": (2, 4, 5, 6)}).outputs[0].shape == (2, 5)
    with pytest.raises(ValueError, match=r"shapes\['x'\] is \(1, 3, 8, 8\), but must be one that fits"):
        load(model, shapes={"x": (1, 3, 8, 8)})
    with pytest.raises(ValueError, match="'y', but must be that of one of the model's inputs: x"):
        load(model, shapes={"y": (1, 4, 8, 8)})


@pytest.mark.parametrize(
    ("kind", "attributes", "reason"),
    [("Mish", {}, "Mish: layer 2"), ("Tanh", {"gain": 2}, "Tanh with an unknown attribute, gain: layer 2")],
)
def test_an_unknown_operator_or_attribute_gives_a_partial_model(kind, attributes, reason, load):
    g = Graph(opset=18)
    model = load(g.model(g.rounded(g.conv(g.rounded(g.node(kind, g.rounded("x"), **attributes))))))
    x = g.floats(*g.shape)
    with pytest.raises(BadFileError, match=reason):
        model.run(x)
    assert [output is None for output in model.run_partly(x)] == [False, False, True, True, True, True]
    assert model.run_partly(x, given={2: x})[-1].shape == g.shape


def test_other_kinds_of_quantization_are_refused_by_name(load):
    float8 = onnx.helper.make_tensor("zero", onnx.TensorProto.FLOAT8E4M3FN, (), [0])
    builders = {
        "dynamic quantization": lambda g: g.node("DynamicQuantizeLinear", "x", outputs=3)[0],
        "float8": lambda g: g.node("QuantizeLinear", "x", np.float32(1), g.node("Constant", value=float8)),
        "FLOAT8E5M2": lambda g: g.node("Cast", "x", to=onnx.TensorProto.FLOAT8E5M2),
        "blocked scales": lambda g: g.node("QuantizeLinear", "x", g.floats(1, 2, 8, 8), block_size=2),
    }
    for name, build in builders.items():
        g = Graph(opset=21)
        with pytest.raises(BadFileError, match=name):
            load(g.model(build(g)))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps on a division that overflows")
def test_a_crash_of_the_runtime_is_only_an_error(load):
    pytest.importorskip("onnxruntime")
    g = Graph((1,))
    model = load(g.model(g.node("Div", int64(-(2**63)), g.node("Cast", "x", to=onnx.TensorProto.INT64))))
    with pytest.raises(BadFileError, match="onnxruntime crashed on the model"):
        acl.runtime_dumps(model, np.float32([-1]), runtime="onnxruntime")
    assert acl.runtime_dumps(model, np.float32([2]), runtime="onnxruntime")[1].tolist() == [-(2**62)]


def test_a_huge_constant_is_not_made(load):
    g = Graph()
    model = load(g.model(g.node("ReduceSum", g.node("ConstantOfShape", int64(2**20, 2**20)))))
    assert "the limits are" in model.unsupported[0].work.reason


def test_external_data_is_read_only_from_the_models_folder(tmp_path, load):
    folder = tmp_path / "folder"
    folder.mkdir()
    usual, path = load(small_model()), folder / "model.onnx"
    onnx.save(small_model(), path, save_as_external_data=True, location="weights", size_threshold=0)
    (x,) = random_inputs(usual)
    np.testing.assert_array_equal(acl.load_onnx(path).run(x)[-1], usual.run(x)[-1])

    (folder / "short").write_bytes(b"abc")
    (folder / "weights").rename(tmp_path / "weights")
    (folder / "link").symlink_to(tmp_path / "weights")
    outside = dict.fromkeys(("../weights", str(tmp_path / "weights"), "link"), "outside the model's own folder")
    model = onnx.load(path, load_external_data=False)
    for location, message in (outside | {"weights": "no such file", "short": "has 3 bytes"}).items():
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(BadFileError, match=message):
            acl.load_onnx(path)
