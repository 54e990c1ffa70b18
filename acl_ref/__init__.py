"""A pure-NumPy, bit-exact reference for the quantized kernels of Arm Compute Library."""

from importlib import import_module
from typing import TYPE_CHECKING

from .engine.workers import tuning
from .errors import AclRefError, BadFileError, BadTypeError, BadValueError
from .formats import DataType, QTensor, Quant
from .operators import OPERATORS
from .version import __version__ as __version__

if TYPE_CHECKING:
    from . import backends as backends
    from . import neon as neon
    from . import scalar as scalar
    from . import strategies as strategies
    from . import testing as testing
    from .calibration import calibrate, quantize_bias, sqnr
    from .call import Call
    from .cases.edge_cases import edge_cases
    from .diagnosis.diagnose import diagnose
    from .diagnosis.joint import diagnose_all
    from .files.read_case import read_case
    from .files.write_case import write_case
    from .hardware.accumulators import accumulators
    from .hardware.kernel_parameters import kernel_parameters, quantize_multiplier
    from .models.compare_targets import compare_targets
    from .models.divergence import compare_layers
    from .models.installed import runtime_dumps
    from .models.onnx_format.reader import load_onnx
    from .models.tflite_format.reader import load_tflite
    from .operators.activation import activation
    from .operators.add import add
    from .operators.batch_matmul import batch_matmul
    from .operators.concatenate import concatenate
    from .operators.conv2d import conv2d
    from .operators.deconv2d import deconv2d
    from .operators.depth_convert import depth_convert
    from .operators.depthwise_conv2d import depthwise_conv2d
    from .operators.dequantize import dequantize
    from .operators.elementwise import elementwise
    from .operators.fully_connected import fully_connected
    from .operators.generate_proposals import generate_proposals
    from .operators.matmul import matmul
    from .operators.mean import mean
    from .operators.multiply import multiply
    from .operators.output_stage import output_stage
    from .operators.pool2d import pool2d
    from .operators.quantize import quantize
    from .operators.reduce_sum import reduce_sum
    from .operators.resize2d import resize2d
    from .operators.softmax import softmax
    from .operators.subtract import subtract
    from .operators.upsample2d import upsample2d
    from .teaching.explain import explain
    from .teaching.own_kernel import trace_kernel

__all__ = [
    "AclRefError",
    "BadFileError",
    "BadTypeError",
    "BadValueError",
    "Call",
    "DataType",
    "QTensor",
    "Quant",
    "accumulators",
    "activation",
    "add",
    "batch_matmul",
    "calibrate",
    "compare_layers",
    "compare_targets",
    "concatenate",
    "conv2d",
    "deconv2d",
    "depth_convert",
    "depthwise_conv2d",
    "dequantize",
    "diagnose",
    "diagnose_all",
    "edge_cases",
    "elementwise",
    "explain",
    "fully_connected",
    "generate_proposals",
    "kernel_parameters",
    "load_onnx",
    "load_tflite",
    "matmul",
    "mean",
    "multiply",
    "output_stage",
    "pool2d",
    "quantize",
    "quantize_bias",
    "quantize_multiplier",
    "read_case",
    "reduce_sum",
    "resize2d",
    "runtime_dumps",
    "softmax",
    "sqnr",
    "subtract",
    "trace_kernel",
    "tuning",
    "upsample2d",
    "write_case",
]

# Loaded on first use, which keeps `import acl_ref` quick and the extras optional.
_MODULES = ("backends", "neon", "scalar", "strategies", "testing")
_DEFINED_IN = {name: f".operators.{name}" for name in OPERATORS} | {
    "Call": ".call",
    "accumulators": ".hardware.accumulators",
    "calibrate": ".calibration",
    "kernel_parameters": ".hardware.kernel_parameters",
    "quantize_bias": ".calibration",
    "quantize_multiplier": ".hardware.kernel_parameters",
    "sqnr": ".calibration",
    "compare_layers": ".models.divergence",
    "compare_targets": ".models.compare_targets",
    "diagnose": ".diagnosis.diagnose",
    "diagnose_all": ".diagnosis.joint",
    "edge_cases": ".cases.edge_cases",
    "explain": ".teaching.explain",
    "load_onnx": ".models.onnx_format.reader",
    "load_tflite": ".models.tflite_format.reader",
    "read_case": ".files.read_case",
    "runtime_dumps": ".models.installed",
    "trace_kernel": ".teaching.own_kernel",
    "write_case": ".files.write_case",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        if name not in _DEFINED_IN:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return globals().setdefault(name, getattr(import_module(_DEFINED_IN[name], __name__), name))
        except ModuleNotFoundError as missing_extra:
            return _unavailable(name, missing_extra)

    def _unavailable(name: str, missing_extra: ModuleNotFoundError) -> object:
        """A function that raises the error only when it is called, so that `import *` and help() work without it."""

        def function(*args: object, **kwargs: object) -> None:
            raise missing_extra

        function.__name__, function.__doc__ = name, f"Not available: {missing_extra}."
        return function

    def __dir__() -> list[str]:
        # help() looks up every name that is listed here, and `strategies` cannot be imported without Hypothesis.
        return sorted({*globals(), *_MODULES, *_DEFINED_IN} - {"strategies"})
