"""A call in real numbers, as a function of its parameters: scales, zero points, a slope or a divisor."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...call import Call
from ...checks import FLOAT64, Array
from ...engine.pooling import window_cells
from ...errors import AclRefError
from ...formats import QTensor
from ...parameters.mean import Mean
from ...parameters.pooling import Pooling
from ..real_numbers import real_inputs, real_result, real_values
from ..wording import possessive

OUTPUT = "the output"
_MOST_OPERANDS = 4  # of a concatenation, whose parameters are measured


class Parameter(NamedTuple):
    """A number that a back end may have wrong."""

    kind: str  # "scale", "zero point", "divisor", "stored divisor", or the name of a real argument
    owner: str  # the operand that has it, OUTPUT, or "" for a parameter of the operator
    right: float
    is_relative: bool = False  # the call has many such numbers, or none, so this is a factor or an addend on them

    @property
    def name(self) -> str:
        """What a report calls it."""
        if self.kind == "stored divisor":
            return "the divisor of the stored values' sum" + ", as a factor" * self.is_relative
        if not self.owner:
            return ("the divisor" if self.kind == "divisor" else self.kind) + ", as a factor" * self.is_relative
        if self.is_relative:
            return f"a factor on {self.owner}" if self.kind == "scale" else f"an offset on {self.owner}"
        return f"{possessive(self.owner)} {self.kind}"

    @property
    def divides(self) -> bool:
        """Whether the output is divided by this parameter, as by a divisor or by the output's own scale."""
        return self.kind.endswith("divisor") or (self.kind, self.owner, self.is_relative) == ("scale", OUTPUT, False)


class RealModel:
    """The call's unrounded, unclamped output in stored units, for any values of its parameters."""

    def __init__(self, call: Call, expected: Array, wrong: Array) -> None:
        """`wrong` marks the mismatches, whose windows say what the right divisor of an average is."""
        self.call, self.plan = call, call.plan()
        # The int32 sums of a quantized matmul count in units of its operands' scales.
        scales = [operand.quant.scale for operand in self.plan.operands.values() if operand.quant]
        self._unit = reduce(np.multiply, scales, np.float64(1)) if expected.dtype.kind != "f" else np.float64(1)
        try:
            self.inputs = real_inputs(call)
            self._real = real_result(call, self.inputs)
        except AclRefError:
            # With no meaning in floats, the right output stands in, where it is not clamped. It still shows a factor
            # or an offset on the output.
            is_clamped = np.isin(expected, self.plan.result_range)
            self.inputs, self._real = {}, np.where(is_clamped, np.nan, real_values(self.plan.output.holding(expected)))
        self.parameters = [*self._of_the_operator(wrong), *self._of_the_tensors()]

    def _of_the_operator(self, wrong: Array) -> list[Parameter]:
        """The operator's own parameters: `alpha`, `beta`, and an average's divisor at the `wrong` elements."""
        slopes = [name for name in ("alpha", "beta") if self.call.get(name) is not None]
        found = [Parameter(name, "", float(self.call[name])) for name in slopes]
        if (counts := self._divisors(wrong)).size:
            kinds = ["divisor", "stored divisor"] if np.any(self.plan.operands["x"].offset) else ["divisor"]
            found += [
                Parameter(kind, "", float(counts[0]) if counts.size == 1 else 1, counts.size > 1) for kind in kinds
            ]
        return found

    def _divisors(self, wrong: Array) -> Array:
        """The distinct numbers of inputs that the wrong elements of an average have. Empty for another operator."""
        p = self.plan.parameters
        if isinstance(p, Mean) and self.call.operator == "mean":
            return np.array([p.inputs_for_each])
        if not (isinstance(p, Pooling) and p.kind == "avg"):
            return np.zeros(0)
        everywhere = (slice(None), *(slice(0, axis.outputs) for axis in p.window))
        at_pixel = np.asarray(wrong.any(axis=(0, p.layout.index("C"))))[..., None]
        return np.unique(
            np.broadcast_to(window_cells(p.window, everywhere, p.exclude_padding), at_pixel.shape)[at_pixel]
        )

    def _of_the_tensors(self) -> list[Parameter]:
        """A scale and a zero point for the output, and for each of the first few operands but the bias."""
        operands = [
            (name, operand.quant) for name, operand in self.plan.operands.items() if name != "bias" and self.inputs
        ]
        found = []
        for owner, quant in (*operands[:_MOST_OPERANDS], (OUTPUT, self.plan.output.quant)):
            single = quant if quant is not None and not quant.per_channel else None
            found.append(Parameter("scale", owner, float(single.scale) if single else 1, single is None))
            found.append(Parameter("zero point", owner, single.offset if single else 0, single is None))
        return found

    def output(self, values: Mapping[Parameter, float]) -> Array:
        """The output if the given parameters have these values, and the others the call's."""
        inputs, arguments = dict(self.inputs), {}
        for p, value in sorted(values.items(), key=lambda item: item[0].kind != "zero point"):
            if p.kind == "scale" and p.owner in inputs:
                inputs[p.owner] = inputs[p.owner] * np.float32(value / p.right)
            elif p.kind == "zero point" and p.owner in inputs:
                inputs[p.owner] = inputs[p.owner] + np.float32(self._real_shift(p, value))
            elif p.kind in self.call:
                arguments[p.kind] = value
        is_unchanged = not arguments and not any(p.owner in inputs for p in values)
        real = (self._real if is_unchanged else real_result(self.call.replace(**arguments), inputs)).astype(FLOAT64)

        lift = 0.0
        for p, value in values.items():
            if p.kind == "stored divisor":  # such a back end divides the zero points along with the values
                real_zero = float(self.call["x"].quant.scale) * self.call["x"].quant.offset
                real = (real + real_zero) * p.right / value - real_zero
            elif p.divides:
                real = real * p.right / value
            elif p.owner == OUTPUT:
                if p.kind == "scale":
                    real = real * value
                else:
                    lift = value - p.right
        return self.stored(real) + lift

    def _real_shift(self, zero_point: Parameter, value: float) -> float:
        """What another zero point adds to an operand's real values."""
        tensor = self.call.tensors[zero_point.owner]
        if zero_point.is_relative or not isinstance(tensor, QTensor):
            return value
        return (zero_point.right - value) * float(tensor.quant.scale)

    def stored(self, real: Array) -> Array:
        """Real results in the output's stored units, unrounded."""
        shape, _, quant, *_ = self.plan.output
        if quant is None:
            return np.asarray(real / self._unit, FLOAT64)
        return np.asarray(real.astype(FLOAT64) / quant.scale_for(shape) + quant.offset_for(shape))
