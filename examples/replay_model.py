"""Builds a small int8 model, replays it, and finds the layer at which a faulty runtime goes wrong.

Needs the `tflite` extra. Given a folder, it leaves the model, inputs and faulty dumps there for `acl-ref model`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import acl_ref as acl
from acl_ref.backends.tflite_writer import ACTIVATIONS, SAME, VALID, Graph


def small_model(kind="QASYMM8_SIGNED", seed=0):
    """A float-in, float-out model of a dozen layers. int8 weights have a scale for each channel."""
    rng, graph, lowest = np.random.RandomState(seed), Graph(), acl.DataType(kind).min

    def quant(scale, zero):
        return acl.Quant(kind, scale, lowest + zero)

    def weights(input_scale, shape, axis=0):
        scales = rng.uniform(0.002, 0.004, shape[axis])
        own = acl.Quant("QSYMM8_PER_CHANNEL", scales, axis=axis) if lowest else quant(0.003, 130)
        bias = rng.randint(-2000, 2000, shape[axis], np.int32)
        values = acl.QTensor(rng.randint(lowest + 1, lowest + 256, shape), own)
        return graph.constant(values), graph.constant(bias, np.float32(input_scale) * own.scale)

    def sliding(stride, padding=SAME, activation=None):
        return {
            "StrideH": stride,
            "StrideW": stride,
            "Padding": padding,
            "FusedActivationFunction": ACTIVATIONS[activation],
        }

    x = graph.operator("QUANTIZE", [graph.input((1, 12, 12, 3), "f4")], (1, 12, 12, 3), quant(0.02, 120))
    x = graph.operator(
        "PAD", [x, graph.constant(np.int32([[0, 0], [1, 0], [0, 1], [0, 1]]))], (1, 13, 13, 4), quant(0.02, 120)
    )
    x = graph.operator(
        "CONV_2D", [x, *weights(0.02, (8, 3, 3, 4))], (1, 6, 6, 8), quant(0.03, 0), **sliding(2, VALID, "relu6")
    )
    y = graph.operator(
        "DEPTHWISE_CONV_2D",
        [x, *weights(0.03, (1, 3, 3, 8), 3)],
        (1, 6, 6, 8),
        quant(0.023, 110),
        DepthMultiplier=1,
        **sliding(1),
    )
    x = graph.operator("ADD", [x, y], (1, 6, 6, 8), quant(0.031, 20), FusedActivationFunction=ACTIVATIONS["relu"])
    filters, bias = weights(0.031, (4, 3, 3, 8))
    shape = (1, 12, 12, 4)
    x = graph.operator(
        "TRANSPOSE_CONV", [graph.constant(np.int32(shape)), filters, x, bias], shape, quant(0.04, 128), **sliding(2)
    )
    x = graph.operator("MAX_POOL_2D", [x], (1, 6, 6, 4), quant(0.04, 128), FilterHeight=3, FilterWidth=3, **sliding(2))
    x = graph.operator(
        "AVERAGE_POOL_2D", [x], (1, 2, 2, 4), quant(0.04, 128), FilterHeight=3, FilterWidth=3, **sliding(3, VALID)
    )
    x = graph.operator("RESHAPE", [x, graph.constant(np.int32([1, 16]))], (1, 16), quant(0.04, 128))
    x = graph.operator("FULLY_CONNECTED", [x, *weights(0.04, (5, 16))], (1, 5), quant(0.05, 128))
    x = graph.operator("SOFTMAX", [x], (1, 5), quant(1 / 256, 0), Beta=1.0)
    return graph.finish(graph.operator("DEQUANTIZE", [x], (1, 5), "f4"))


def small_input(seed=0):
    return np.random.RandomState(seed).uniform(-2, 2, (1, 12, 12, 3)).astype(np.float32)


def faulty_run(model, x):
    """Every layer's output from a runtime whose depthwise convolution forgets its bias."""
    depthwise = next(layer.index for layer in model.layers if layer.kind == "DEPTHWISE_CONV_2D")
    wrong = model.calls(x)[depthwise].replace(bias=None).run()
    return [np.asarray(output) for output in model.run_partly(x, given={depthwise: wrong})]


def main(folder):
    (folder / "dumps").mkdir(parents=True)
    (folder / "small.tflite").write_bytes(small_model())
    model, x = acl.load_tflite(folder / "small.tflite"), small_input()
    dumps = faulty_run(model, x)
    np.save(folder / "input.npy", x)
    np.save(folder / "stack.npy", np.concatenate([small_input(seed) for seed in range(200)]))
    for index, dump in enumerate(dumps):
        np.save(folder / "dumps" / f"{index:02}.npy", dump)
    print(acl.compare_layers(model, dumps, x))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
