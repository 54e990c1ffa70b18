"""The float32 averages of other runtimes. Their order of operations decides on which side a tie falls."""

import math
from collections.abc import Callable

import numpy as np

from ... import dispatch, scalar
from ...call import Call
from ...checks import FLOAT32, Array
from ...formats import Quant
from ...geometry import as_nhwc
from ...kernel import Kernel
from ...parameters.pooling import Pooling
from ..variants import Catalogue, Variant
from . import rounding

MISTAKES = Catalogue()

_MOST_ADDITIONS = 2**26  # beyond this, adding a window's values one by one is too slow to try


def _from_the_integer_sum(p: Pooling, steps_of: Callable[[Array, Array, Quant, Quant], Array]) -> Variant:
    """The variant that sums in integers, and rounds `steps_of(centred sum, count, input's Quant, output's Quant)`."""
    assert p.quants
    source, out = p.quants

    def element(total: Array, cells: Array) -> Array:
        centred = (total.astype(np.int64) - np.int64(source.offset) * cells).astype(FLOAT32)
        return scalar.saturate(scalar.round_even(steps_of(centred, np.asarray(cells, FLOAT32), source, out)), p.dtype)

    return Variant({dispatch.build: lambda entry, parameters: Kernel("float32 average", "", element, lanes=1)})


def _offset_first(total: Array, cells: Array, source: Quant, out: Quant) -> Array:
    """An average in the output's steps, as PyTorch has it: the zero point is added before any rounding."""
    return np.asarray(total * (source.scale / out.scale / cells) + np.float32(out.offset))


def _offset_last(total: Array, cells: Array, source: Quant, out: Quant) -> Array:
    """An average in the output's steps, as ONNX Runtime has it: the zero point is added after rounding."""
    return np.asarray(np.rint(total * (source.scale / (out.scale * cells))) + np.float32(out.offset))


def _tap_by_tap(call: Call, p: Pooling) -> Array:
    """The whole output of an average that adds each window's dequantized values one by one, row by row."""
    assert p.quants
    (source, out), (rows, columns) = p.quants, p.window
    real = (as_nhwc(call["x"].data, p.layout).astype(FLOAT32) - np.float32(source.offset)) * source.scale
    margins = [(axis.before, max(axis.span(axis.outputs) - axis.before - axis.length, 0)) for axis in p.window]
    padded = np.pad(real, [(0, 0), *margins, (0, 0)])
    total = np.zeros((len(real), rows.outputs, columns.outputs, real.shape[3]), FLOAT32)
    for row, column in np.ndindex(p.size):
        total += padded[:, row :: rows.stride, column :: columns.stride][:, : rows.outputs, : columns.outputs]
    down, across = (axis.cells(slice(0, axis.outputs), p.exclude_padding) for axis in p.window)
    cells = (np.reshape(down, (-1, 1, 1)) * np.reshape(across, (-1, 1))).astype(FLOAT32)
    steps = np.rint(total / cells / out.scale + np.float32(out.offset))
    image = steps.clip(*call.plan().result_range).astype(p.dtype)
    return np.asarray(np.moveaxis(image, 3, p.layout.index("C")))


@MISTAKES.extend(rounding.float32_rescale)
def average_in_float32(call: Call) -> list[Variant]:
    """For a quantized average pool, the variants that average in float32 as PyTorch and ONNX Runtime do."""
    plan = call.plan()
    p = plan.parameters
    if not (isinstance(p, Pooling) and p.quants and p.kind == "avg"):
        return []
    variants = [
        _from_the_integer_sum(p, _offset_first).named("sum * (scale ratio / count) + zero point", "PyTorch"),
        _from_the_integer_sum(p, _offset_last).named(
            "sum * (scale ratio / count), then the zero point", "ONNX Runtime"
        ),
    ]
    if math.prod(p.size) * max(math.prod(plan.output.shape), 2**12) <= _MOST_ADDITIONS:
        in_order = Variant(edits=(lambda output, actual: _tap_by_tap(call, p),), combines=False)
        variants.append(in_order.named("the dequantized values are added one by one", "ONNX Runtime"))
    return variants
