"""The support table: the dispatcher's rows, and what each was verified against."""

from collections import defaultdict

from . import dispatch
from .formats import FIXED_POINT_TYPES, SYMMETRIC_TYPES, DataType

BOTH = "Neon and OpenCL"
WITH_TOLERANCE = "both, within the tolerance"
OPENCL_ONLY = "OpenCL; Neon shares it"
SCALAR_FUNCTION = "ACL's scalar function"
SOURCE = "ACL's source; no F16 binary"
DEFINITION = "arithmetic; dropped by ACL"

_NEON_CONVERSIONS = {
    "U8": "U16 S16 S32 F32",
    "S8": "S16 S32 F32",
    "U16": "U8 U32",
    "S16": "U8 S8 S32",
    "S32": "U8 S8 F32",
    "F32": "U8 S8 S32",
}


def verified_against(operator: str, source: DataType, out: DataType) -> str:
    if DataType.F16 in (source, out):
        return SOURCE
    if source in FIXED_POINT_TYPES or out in FIXED_POINT_TYPES:
        return DEFINITION
    if (operator == "quantize" and out in SYMMETRIC_TYPES) or source is DataType.QASYMM16:
        return SCALAR_FUNCTION
    if operator == "quantize_down_float" or (
        operator == "depth_convert" and out not in _NEON_CONVERSIONS.get(source, "").split()
    ):
        return OPENCL_ONLY
    return WITH_TOLERANCE if source.is_float and operator in (*dispatch.LAYERS, "pool2d", "softmax") else BOTH


def support_rows() -> list[dict[str, str]]:
    return [
        {
            "operator": f"output_stage {operator}" if operator in dispatch.STAGES else operator,
            "from": source.value,
            "to": out.value,
            "verified against": verified_against(operator, source, out),
        }
        for operator, source, out in dispatch.rows()
    ]


def support_table() -> list[list[str]]:
    """A heading and the rows, merged where they differ only in a type."""
    outputs, sources = defaultdict(list), defaultdict(list)
    rows = support_rows()
    for row in rows:
        outputs[row["operator"], row["from"], row["verified against"]].append(row["to"])
    for (operator, source, verified), outs in outputs.items():
        sources[operator, "the same" if outs == [source] else ", ".join(outs), verified].append(source)
    order = list(dict.fromkeys(row["operator"] for row in rows))
    merged = [[operator, ", ".join(given), outs, verified] for (operator, outs, verified), given in sources.items()]
    return [list(rows[0]), *sorted(merged, key=lambda row: order.index(row[0]))]
