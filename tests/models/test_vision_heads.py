"""The chains of layers that follow the last convolution of pose, detection and embedding models, against LiteRT."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends.tflite_writer import SAME, Graph
from acl_ref.models.sample import random_inputs

from .model_helpers import arrays, assert_same, load, one_at_a_time, require

INT32, INT64 = 2, 4  # as the schema numbers them
SIDE, JOINTS = 12, 17
PROBABILITY = acl.Quant("int8", 1 / 256, -128)


def int8(scale, zero_point=0):
    return acl.Quant("int8", scale, zero_point)


class Chain:
    """Writes layers as a converter does for a model of open size: their stored shapes are only placeholders."""

    def __init__(self):
        self.graph, self.rng = Graph(), np.random.RandomState(0)

    def __call__(self, name, element, *inputs, **options):
        """Add a layer. An input is a tensor's number, or else the values of a constant, where a list is of int32."""
        constants = (np.int32(value) if isinstance(value, list) else value for value in inputs)
        numbers = [value if type(value) is int else self.graph.constant(value) for value in constants]
        return self.graph.operator(name, numbers, (1,), element, **options)

    def several(self, name, elements, *inputs, **options):
        outputs = [self.graph.tensor((1,), element) for element in elements]
        self.graph.connect(name, inputs, outputs, **options)
        return outputs

    def image(self, side, **fields):
        """A uint8 image, brought to int8 from -1 to 1."""
        pixels = self("CAST", "f4", self.graph.input((1, side, side, 3), "u1", Name="image", **fields))
        centred = self("SUB", int8(1, 0), self("QUANTIZE", int8(1, -128), pixels), acl.QTensor([127], int8(0.5, -128)))
        return self("MUL", int8(1 / 128), centred, acl.QTensor([127], int8(1 / 127.5 / 255, -128)))

    def head(self, x, channels, quant):
        weights = acl.QTensor(self.rng.randint(-127, 128, (channels, 3, 3, 3)), int8(0.004))
        bias = self.graph.constant(np.zeros(channels, np.int32), 0.004 / 128)
        return self("CONV_2D", quant, x, weights, bias, StrideH=1, StrideW=1, Padding=SAME)

    def row_and_column(self, flat_index, width):
        row = self("FLOOR_DIV", "i4", flat_index, width)
        return row, self("SUB", "i4", flat_index, self("MUL", "i4", row, width))


def single_pose():
    """MoveNet's decoding: find the person's centre, and weigh each joint's heat map by the distance from a guess."""
    layer, near, grid = Chain(), int8(0.03), int8(SIDE / 255, -128)
    x = layer("RESIZE_BILINEAR", int8(1 / 128), layer.image(SIDE // 2), [SIDE, SIDE], HalfPixelCenters=True)
    centres = layer("RESHAPE", PROBABILITY, layer("LOGISTIC", PROBABILITY, layer.head(x, 1, near)), [1, -1, 1])
    best = layer("CAST", "i4", layer("ARG_MAX", "i8", centres, np.int32(1), OutputType=INT64))
    row, column = layer.row_and_column(layer("RESHAPE", "i4", best, [1]), np.int32(SIDE))
    place = layer("PACK", "i4", [0], row, column, ValuesCount=3, Axis=1)
    guesses = layer("RESHAPE", near, layer("GATHER_ND", near, layer.head(x, 2 * JOINTS, near), place), [JOINTS, 2])

    squares, offsets = [], layer.several("UNPACK", [near] * 2, guesses, Num=2, Axis=1)
    for centre, offset, coordinates in zip((row, column), offsets, np.indices((SIDE, SIDE, 1)), strict=False):
        guess = layer("ADD", int8(0.1, -60), layer("QUANTIZE", grid, layer("CAST", "f4", centre)), offset)
        tiled = layer("TILE", grid, acl.quantize(np.float32(coordinates), grid), [1, 1, JOINTS])
        difference = layer("SUB", int8(0.12), tiled, guess)
        squares.append(layer("MUL", int8(0.8, -128), difference, difference))
    distance = layer("SQRT", int8(0.07, -128), layer("ADD", int8(1.2, -128), *squares))
    distance = layer("ADD", int8(0.08, -128), distance, acl.QTensor([127], int8(1.8 / 255, -128)))
    heat = layer("LOGISTIC", PROBABILITY, layer.head(x, JOINTS, near))
    weighed = layer("RESHAPE", int8(0.002, -128), layer("DIV", int8(0.002, -128), heat, distance), [-1, JOINTS])

    rows, columns = layer.row_and_column(layer("ARG_MAX", "i4", weighed, [0], OutputType=INT32), np.int32(SIDE))
    places = layer("PACK", "i4", [0] * JOINTS, rows, columns, [*range(JOINTS)], ValuesCount=4, Axis=1)
    scores = layer("GATHER_ND", PROBABILITY, heat, layer("CAST", "i8", places))
    return layer.graph.finish(places, layer("DEQUANTIZE", "f4", scores))


def multi_pose():
    """CenterNet's decoding, for an image of open size: the best local peaks, and each one's distance to each row."""
    layer = Chain()
    x = layer.image(1, ShapeSignature=[1, -1, -1, 3])
    shape = layer("SHAPE", "i4", x, OutType=INT32)
    height, width = (layer("STRIDED_SLICE", "i4", shape, [i], [i + 1], [1], ShrinkAxisMask=1) for i in (1, 2))
    heat = layer("DEQUANTIZE", "f4", layer("LOGISTIC", PROBABILITY, layer.head(x, 1, int8(0.03))))
    pooled = layer("MAX_POOL_2D", "f4", heat, FilterHeight=3, FilterWidth=3, StrideH=1, StrideW=1, Padding=SAME)
    is_peak = layer("LESS", "?", layer("ABS", "f4", layer("SUB", "f4", heat, pooled)), np.float32(1e-6))
    peaks = layer("RESHAPE", "f4", layer("MUL", "f4", heat, layer("CAST", "f4", is_peak)), [-1])
    count = layer("MINIMUM", "i4", np.int32(6), layer("MUL", "i4", height, width))
    scores, best = layer.several("TOPK_V2", ["f4", "i4"], peaks, count)
    rows, columns = layer.row_and_column(best, width)
    every_row = layer("RANGE", "f4", np.float32(0), layer("CAST", "f4", height), np.float32(1))
    distances = layer("SQUARED_DIFFERENCE", "f4", layer("EXPAND_DIMS", "f4", every_row, [1]), layer("CAST", "f4", rows))
    nearest = layer("ARG_MIN", "i4", distances, [1], OutputType=INT32)
    kept = layer("SELECT_V2", "f4", layer("GREATER", "?", scores, np.float32(0.7)), scores, np.float32(0))
    places = layer("PACK", "i4", rows, columns, ValuesCount=2, Axis=1)
    size = layer("PACK", "i4", height, width, ValuesCount=2, Axis=0)
    return layer.graph.finish(nearest, layer("SCATTER_ND", "f4", places, kept, size))


def embedding():
    layer = Chain()
    x = layer("GELU", int8(0.02, -110), layer.head(layer.image(SIDE), 64, int8(0.03)))
    return layer.graph.finish(layer("L2_NORMALIZATION", int8(1 / 128), layer("MEAN", int8(0.004, -90), x, [1, 2])))


@pytest.mark.parametrize(
    ("make", "shapes"), [(single_pose, {}), (multi_pose, {"image": (1, 9, 14, 3)}), (embedding, {})]
)
def test_every_layer_equals_litert_s(make, shapes):
    require("litert")
    model = load(make(), shapes)
    frames = np.stack([random_inputs(model, seed)[0] for seed in range(4)])
    for frame in frames:
        dumps = acl.runtime_dumps(model, frame, runtime="litert")
        for layer, output in zip(model.layers, model.run(frame, target="litert"), strict=True):
            assert_same(arrays(output), arrays(dumps[layer.index]), repr(layer))
    outputs = model.predict(frames, target="litert")
    assert_same(outputs, one_at_a_time(model, [frames], "litert"))
    assert len(np.unique(np.asarray(outputs[0]), axis=0)) == len(frames)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"image": (1, 9, 9, 4)}, r"fits the file's, \(1, \?, \?, 3\)"),
        ({"image": (9, 9, 3)}, "fits the file's"),
        ({"image": (1, 0, 9, 3)}, "a length in shapes"),
        ({"x": (1, 9, 9, 3)}, "one of the model's inputs: image"),
        ((1, 9, 9, 3), "a dict from an input's name"),
    ],
)
def test_only_the_open_lengths_of_an_input_can_change(shapes, message):
    with pytest.raises(acl.AclRefError, match=message):
        load(multi_pose(), shapes)
