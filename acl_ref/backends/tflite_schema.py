"""What the reader and the writer of `.tflite` files both need to know about the format. Needs the `tflite` extra."""

import struct
from collections.abc import Sequence

from ..errors import needs_extra

with needs_extra("tflite"):
    import tflite
    from flatbuffers.table import Table

SAME, VALID = 0, 1
ACTIVATIONS = {None: 0, "relu": 1, "relu_n1_to_1": 2, "relu6": 3}

_TABLE_NAMES: list[str] = [*vars(tflite.BuiltinOptions), *vars(tflite.BuiltinOptions2)]
_TABLES = {name.upper(): name for name in _TABLE_NAMES}


def options_table(operator: str) -> str:
    """The name of the schema's table for an operator's options, or "" if it has none.

    The schema names a table after its operator, as in DepthToSpaceOptions. These are the exceptions.
    """
    if operator.endswith("POOL_2D"):
        return "Pool2DOptions"
    if operator in ("MEAN", "SUM") or operator.startswith("REDUCE_"):
        return "ReducerOptions"
    if operator in ("MAXIMUM", "MINIMUM"):
        return "MaximumMinimumOptions"
    if operator == "L2_NORMALIZATION":
        return "L2NormOptions"
    return _TABLES.get(f"{operator.replace('_', '')}OPTIONS", "")


def with_vector(content: bytes, table: Table, field: int, values: Sequence[int]) -> bytes:
    """Return a file's bytes with other values in a vector of int32, which is field number `field` of one of its tables.

    The new vector goes at the end of the file, and the table is pointed there, so that nothing else moves.
    """
    pointer = table.Pos + table.Offset(4 + 2 * field)
    edited = bytearray(content + bytes(-len(content) % 4))
    struct.pack_into("<I", edited, pointer, len(edited) - pointer)
    return bytes(edited) + struct.pack(f"<I{len(values)}i", len(values), *values)
