"""Writes a small model with one int8 LSTM layer, and some frames of input for it.

python examples/streaming_model.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import acl_ref as acl
from acl_ref.backends.tflite_writer import Graph

FEATURES, CELLS, FRAMES = 8, 4, 50
LEFT_OUT, TANH = -1, 4  # as the file format numbers them


def lstm_model(rng):
    graph, hidden = Graph(), acl.Quant("int8", 1 / 128)

    def weights_of_four_gates(columns):
        values = rng.randint(-127, 128, (4, CELLS, columns))
        return [graph.constant(acl.QTensor(matrix, acl.Quant("int8", 0.004))) for matrix in values]

    inputs = [
        graph.input((1, 1, FEATURES), acl.Quant("int8", 0.02)),
        *weights_of_four_gates(FEATURES),
        *weights_of_four_gates(CELLS),
        *[LEFT_OUT] * 3,  # no peephole
        *[graph.constant(bias, 0.02 * 0.004) for bias in rng.randint(-5000, 5000, (4, CELLS), np.int32)],
        *[LEFT_OUT] * 2,  # no projection
        graph.tensor((1, CELLS), hidden, IsVariable=True),
        graph.tensor((1, CELLS), acl.Quant("int16", 2**-12), IsVariable=True),
        *[LEFT_OUT] * 4,  # no layer normalization
    ]
    output = graph.tensor((1, 1, CELLS), hidden)
    fields = {"Intermediates": [graph.tensor((0,), element) for element in ("f4", "f4", "f4", "f4", hidden)]}
    graph.connect("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [output], fields=fields, FusedActivationFunction=TANH)
    return graph.finish(output)


if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.RandomState(0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lstm.tflite").write_bytes(lstm_model(rng))
    np.save(folder / "frames.npy", rng.randint(-128, 128, (FRAMES, 1, FEATURES), np.int8))
    print(f"Wrote {folder / 'lstm.tflite'}, and {FRAMES} frames to {folder / 'frames.npy'}.")
