"""QUANTIZE, from floats and from another quantization."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ... import scalar
from ...checks import Array, Value
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Quantization, Requantization
from ..common.sequences import centred
from ..target import Entry
from .broken_scales import float_conversion
from .common import LITERT, QUANTIZED_TYPES, SIGNED_TYPES, stored
from .rescale import LATEST, Scaling, quantize_multiplier


def from_float(p: Quantization) -> Kernel:
    """The kernel that divides a float by the scale, rounds with ties away from zero, and adds the zero point."""
    to_stored = float_conversion(p.out)

    def element(s: Array, scale: Value) -> Array:
        steps = scalar.divide(s, scale)
        return to_stored(steps, zero_point(p.out), p.out.data_type.dtype, scalar.round_away)

    citation = f"reference/quantize.h: {'PerChannelQuantize' if p.out.per_channel else 'AffineQuantize'}"
    return Kernel("quantize", citation, element, lanes=1, constants={"scale": p.out.scale_for(p.shape)})


def requantize(p: Requantization, scaling: Scaling = LATEST) -> Kernel:
    """The kernel that rescales from one quantization to another, in integers alone."""
    to_output = quantize_multiplier(float(p.source.scale) / float(p.out.scale))

    def element(s: Array) -> Array:
        return stored(scaling.rescale(centred(s, p.source), *to_output), p.out)

    citation = "reference/requantize.h: Requantize"
    return Kernel("requantize", citation, element, lanes=1, parameters=to_output.as_parameters())


# For each input type, the output types that LiteRT takes.
_OUTPUTS = {
    DataType.F32: (*QUANTIZED_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL, DataType.QASYMM16_SIGNED),
    DataType.QASYMM8: (*QUANTIZED_TYPES, DataType.QASYMM16_SIGNED),
    DataType.QASYMM8_SIGNED: (*QUANTIZED_TYPES, DataType.QASYMM16_SIGNED),
    DataType.QSYMM16: (*SIGNED_TYPES, DataType.QASYMM32_SIGNED),
    DataType.QASYMM16_SIGNED: (DataType.QASYMM8_SIGNED, DataType.QASYMM32_SIGNED),
}


def entries(scaling: Scaling = LATEST, outputs: Mapping[DataType, Sequence[DataType]] = _OUTPUTS) -> Iterator[Entry]:
    """The entries of QUANTIZE. `outputs` has the output types that the runtime takes for each input type."""
    for source in outputs:
        build = from_float if source.is_float else partial(requantize, scaling=scaling)
        for out in outputs[source]:
            yield Entry(source, out, build, LITERT)
