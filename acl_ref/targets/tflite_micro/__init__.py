"""TFLite Micro's reference kernels, which CMSIS-NN is tested against. Most are LiteRT's, without uint8."""

from .. import litert
from ..target import no_entries
from . import activation, entries
from .in_models import MODEL_RULES, as_in_model

TARGET = litert.TARGET.derive(
    "tflite-micro",
    "TFLite Micro's reference kernels",
    verified=entries.MICRO,
    inherits=entries.is_in_micro,
    replaced={
        "activation": activation.entries,
        "batch_matmul": entries.for_batch_matmul,
        "deconv2d": entries.for_deconv2d,
        "depth_convert": entries.for_depth_convert,
        "dequantize": entries.for_dequantize,
        "elementwise": entries.for_elementwise,
        "fully_connected": entries.for_fully_connected,
        "matmul": no_entries,  # its BATCH_MATMUL gives no int32
        "multiply": entries.for_multiply,
        "quantize": entries.for_quantize,
        "resize2d": entries.for_resize2d,
        "softmax": entries.for_softmax,
        "upsample2d": no_entries,  # it has no DILATE
    },
    as_in_model=as_in_model,
    model_rules=MODEL_RULES,
)
