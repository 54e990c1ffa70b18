"""Writes a small QDQ model, and a stack of inputs for it, into a folder. Needs the onnx extra."""

import sys
from pathlib import Path

import numpy as np
import onnx

GRAPH = """
<ir_version: 10, opset_import: ["": 21]>
residual (float[batch, 4, 8, 8] image) => (float[batch, 4, 8, 8] result)
<float x_scale = {0.1}, float w_scale = {0.004}, float conv_scale = {0.3}, float sum_scale = {0.2}, uint8 zero = {128}>
{
    x_q = QuantizeLinear(image, x_scale, zero)
    x = DequantizeLinear(x_q, x_scale, zero)
    w = DequantizeLinear(w_q, w_scale, zero)
    conv = Conv<pads = [1, 1, 1, 1]>(x, w)
    conv_q = QuantizeLinear(conv, conv_scale, zero)
    conv_real = DequantizeLinear(conv_q, conv_scale, zero)
    sum = Add(x, conv_real)
    sum_q = QuantizeLinear(sum, sum_scale, zero)
    sum_real = DequantizeLinear(sum_q, sum_scale, zero)
    result = HardSigmoid<alpha = 0.02>(sum_real)
}
"""

if __name__ == "__main__":
    folder, rng = Path(sys.argv[1] if sys.argv[1:] else "."), np.random.RandomState(0)
    folder.mkdir(parents=True, exist_ok=True)
    model = onnx.parser.parse_model(GRAPH)
    weights = rng.randint(0, 256, (4, 4, 3, 3)).astype(np.uint8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w_q"))
    onnx.save(model, folder / "residual.onnx")
    images = rng.normal(0, 4, (100, 4, 8, 8)).astype(np.float32)
    np.save(folder / "images.npy", images)
    np.save(folder / "image.npy", images[:1])
