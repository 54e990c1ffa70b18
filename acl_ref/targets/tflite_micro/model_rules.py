"""TFLite Micro never works out a shape, and its STRIDED_SLICE takes entry i of each operand to be for axis i."""

from ..model_rules import Feature, ModelRules

MODEL_RULES = ModelRules(
    misreads=frozenset({Feature.STALE_SHAPE, Feature.STALE_DEPTH_MULTIPLIER, Feature.IRREGULAR_SLICE}),
    casts_nan_to_zero=True,
    leading_nan_is_largest=True,
)
