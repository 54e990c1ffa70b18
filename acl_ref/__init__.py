"""A pure-NumPy, bit-exact reference for the quantized kernels of Arm Compute Library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import AclRefError, BadFileError, BadTypeError, BadValueError
from .formats import DataType, QTensor, Quant
from .multiplier import quantize_multiplier
from .ops.add import add
from .ops.convolution import conv2d, deconv2d, depthwise_conv2d
from .ops.depth_convert import depth_convert
from .ops.matrix import fully_connected, matmul
from .ops.output_stage import output_stage
from .ops.pool2d import pool2d
from .ops.quantize import dequantize, quantize
from .ops.softmax import softmax
from .ops.upsample2d import upsample2d
from .workers import tuning

if TYPE_CHECKING:
    from . import strategies as strategies
    from . import testing as testing
    from .files.read_case import read_case
    from .files.write_case import write_case
    from .models.divergence import compare_layers
    from .models.tflite_reader import load_tflite
    from .oracle.calls import Call
    from .oracle.diagnosis import diagnose
    from .oracle.edge_cases import edge_cases
    from .teaching.explain import explain

__all__ = [
    "AclRefError",
    "BadFileError",
    "BadTypeError",
    "BadValueError",
    "Call",
    "DataType",
    "QTensor",
    "Quant",
    "add",
    "compare_layers",
    "conv2d",
    "deconv2d",
    "depth_convert",
    "depthwise_conv2d",
    "dequantize",
    "diagnose",
    "edge_cases",
    "explain",
    "fully_connected",
    "load_tflite",
    "matmul",
    "output_stage",
    "pool2d",
    "quantize",
    "quantize_multiplier",
    "read_case",
    "softmax",
    "tuning",
    "upsample2d",
    "write_case",
]

# Loaded on first use, which keeps `import acl_ref` quick and the extras optional.
_ON_DEMAND = {
    "Call": ".oracle.calls",
    "compare_layers": ".models.divergence",
    "edge_cases": ".oracle.edge_cases",
    "read_case": ".files.read_case",
    "write_case": ".files.write_case",
    "diagnose": ".oracle.diagnosis",
    "explain": ".teaching.explain",
    "load_tflite": ".models.tflite_reader",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("strategies", "testing"):
            return import_module(f".{name}", __name__)
        if name in _ON_DEMAND:
            return getattr(import_module(_ON_DEMAND[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
