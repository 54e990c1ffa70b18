"""LiteRT's reference kernels, which its op resolver BUILTIN_REF selects. They are scalar C++, with no lanes."""

from ..case_rules import UNPINNED, CaseRules
from ..target import Target, defects_by_file, rows_by_file
from .in_models import as_in_model

# Generated cases obey TFLite's quantization rules, and nearly all can be written as a model.
_CASE_RULES = CaseRules(
    symmetric_weights=True,
    multipliers_from_scales=True,
    longest_softmax_row=511,  # the runtimes abort on a flat row of 512 bytes
    pins={
        "depth_convert": {"shift": 0},
        "output_stage": {"per_channel": False},
        "pool2d": {"quant": None, "padding": {"same", "valid", UNPINNED}},
    },
)

TARGET = Target(
    "litert",
    "LiteRT's reference kernels",
    rows_by_file(__name__),
    defects_by_file(__name__),
    as_in_model=as_in_model,
    case_rules=_CASE_RULES,
)
