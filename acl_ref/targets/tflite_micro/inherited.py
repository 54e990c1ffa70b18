"""The rows that TFLite Micro shares with LiteRT."""

from collections.abc import Iterable, Iterator

from ...formats import DataType
from .. import litert
from ..target import Row, Verified

MICRO = Verified("TFLite Micro's reference kernels", "tflite-micro")

# Operators that need no file here. It lacks two: its BATCH_MATMUL gives no int32, and it has no DILATE.
_AS_IN_LITERT = (
    "add",
    "concatenate",
    "conv2d",
    "depthwise_conv2d",
    "mean",
    "multiply",
    "output_stage",
    "pool2d",
    "subtract",
)


def on_micro(rows: Iterable[Row]) -> Iterator[Row]:
    """These rows as this target's, which does no arithmetic on uint8."""
    return (row._replace(verified=MICRO) for row in rows if row.source is not DataType.QASYMM8)


def inherited(operator: str) -> Iterator[Row]:
    return on_micro(litert.TARGET.rows(operator) if operator in _AS_IN_LITERT else ())
