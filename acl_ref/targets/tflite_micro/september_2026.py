"""TFLite Micro up to September 2026. It multiplies some scales in float32, where later versions have float64."""

from collections.abc import Iterator
from functools import partial

from ..litert import add
from ..litert.rescale import FLOAT32_SCALES
from ..target import Entry, Verified
from . import TARGET as MICRO
from . import activation, entries


def _elementwise_entries() -> Iterator[Entry]:
    """The entries of `elementwise` with float32 scales, except for prelu, which already had float64 ones."""
    yield from entries.for_elementwise(FLOAT32_SCALES)
    yield from (entry for entry in entries.for_elementwise() if entry.mode == "prelu")


TARGET = MICRO.derive(
    "tflite-micro-2026.09",
    "TFLite Micro's reference kernels up to September 2026",
    verified=Verified("TFLite Micro's reference kernels of 2026-09-19", "tflite-micro-2026.09"),
    inherits=entries.is_in_micro,
    replaced={
        "activation": partial(activation.entries, FLOAT32_SCALES),
        "batch_matmul": partial(entries.for_batch_matmul, FLOAT32_SCALES),
        "elementwise": _elementwise_entries,
        "fully_connected": partial(entries.for_fully_connected, FLOAT32_SCALES),
        "subtract": partial(add.subtract_entries, FLOAT32_SCALES),
    },
)
