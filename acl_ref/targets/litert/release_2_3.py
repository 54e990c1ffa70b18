"""LiteRT 2.1 to 2.3. They multiply some scales in float32, where later releases have float64."""

from functools import partial

from ...formats import BYTE_TYPES
from ..target import Verified
from . import TARGET as LITERT
from . import activation, batch_matmul, elementwise, layers, mean, multiply, softmax
from .rescale import FLOAT32_SCALES

TARGET = LITERT.derive(
    "litert-2.3",
    "LiteRT 2.1 to 2.3's reference kernels",
    verified=Verified("LiteRT 2.3's reference kernels", "litert-2.3"),
    replaced={
        "activation": partial(activation.entries, FLOAT32_SCALES),
        "batch_matmul": partial(batch_matmul.entries, FLOAT32_SCALES),
        "conv2d": partial(layers.conv2d_entries, FLOAT32_SCALES),
        "deconv2d": partial(layers.deconv2d_entries, FLOAT32_SCALES),
        "depthwise_conv2d": partial(layers.depthwise_entries, FLOAT32_SCALES),
        "elementwise": partial(elementwise.entries, FLOAT32_SCALES),
        "multiply": partial(multiply.entries, FLOAT32_SCALES),
        "reduce_sum": partial(mean.sum_entries, types=BYTE_TYPES),  # its SUM of int16 gives nonsense
        "softmax": partial(softmax.entries, FLOAT32_SCALES),
    },
)
