"""What the reader and the writer of `.tflite` files both need to know about the format. Needs the `tflite` extra."""

from ..errors import needs_extra

with needs_extra("tflite"):
    import tflite

SAME, VALID = 0, 1
ACTIVATIONS = {None: 0, "relu": 1, "relu_n1_to_1": 2, "relu6": 3}

_TABLE_NAMES: list[str] = [*vars(tflite.BuiltinOptions), *vars(tflite.BuiltinOptions2)]
_TABLES = {name.upper(): name for name in _TABLE_NAMES}


def options_table(operator: str) -> str:
    """The name of the schema's table for an operator's options, or "" if it has none.

    The schema names a table after its operator, as in DepthToSpaceOptions. Three families of operators share one.
    """
    if operator.endswith("POOL_2D"):
        return "Pool2DOptions"
    if operator in ("MEAN", "SUM") or operator.startswith("REDUCE_"):
        return "ReducerOptions"
    if operator in ("MAXIMUM", "MINIMUM"):
        return "MaximumMinimumOptions"
    return _TABLES.get(f"{operator.replace('_', '')}OPTIONS", "")
