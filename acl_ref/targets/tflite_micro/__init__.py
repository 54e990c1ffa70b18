"""TFLite Micro's reference kernels, which CMSIS-NN is tested against. Most are LiteRT's, without uint8."""

from .. import litert
from ..target import Target, rows_by_file
from .in_models import as_in_model
from .inherited import inherited
from .model_rules import MODEL_RULES

TARGET = Target(
    "tflite-micro",
    "TFLite Micro's reference kernels",
    rows_by_file(__name__, inherited),
    litert.TARGET.defects,
    as_in_model=as_in_model,
    case_rules=litert.TARGET.case_rules,
    model_rules=MODEL_RULES,
)
