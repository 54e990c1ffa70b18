"""Building the small graph that a recurrent layer runs at each time step."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..checks import INT32, INT32_MAX, Array, Dtype
from ..formats import DataType, QTensor, Quant
from ..geometry import Shape
from ..parameters.stage import FIXED_POINT
from ..targets.litert.rescale import Multiplier, quantize_multiplier
from ..targets.target import Target
from . import movements
from .graph import Arithmetic, Cell, Layer, Movement, TensorInfo, Variable
from .inference import with_true_shapes


class CellBuilder:
    """Collects the layers of a cell for one target. Each method adds named layers, and returns their output."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._layers: list[Layer] = []
        self._tensor_count = 0

    def tensor(self, name: str, shape: Shape, element: Quant | Dtype) -> TensorInfo:
        """Make a tensor of the cell. `element` is its quantization, or its type if it has none."""
        self._tensor_count += 1
        if isinstance(element, Quant):
            return TensorInfo(self._tensor_count, name, shape, element.data_type.dtype, element)
        return TensorInfo(self._tensor_count, name, shape, element, None)

    def call(
        self, name: str, operator: str, quant: Quant, options: dict[str, object], **inputs: TensorInfo
    ) -> TensorInfo:
        """Add a call of a public operator, whose output has this quantization."""
        return self._add(name, Arithmetic(operator, tuple(inputs), options | {"quant": quant}), quant, *inputs.values())

    def compute(
        self, name: str, function: Callable[..., Array], element: Quant | Dtype, *inputs: TensorInfo
    ) -> TensorInfo:
        """Add arithmetic that no operator has. `function` takes arrays that have one more leading axis."""
        return self._add(name, Movement(lambda *stacks: [function(*stacks)], computes=True), element, *inputs)

    def sums(self, name: str, x: TensorInfo, weights: QTensor) -> TensorInfo:
        """Add the int32 product of `x`, less its zero point, with the transposed weights."""
        assert x.quant
        zero_point, transposed = float(x.quant.offset), weights.data.T.astype(np.float64)  # in which the sums are exact

        def product(stored: Array) -> Array:
            rows = stored.reshape(-1, len(transposed)) - zero_point
            return np.asarray(rows @ transposed, np.int64).astype(INT32).reshape(*stored.shape[:-1], len(weights.data))

        return self._add(name, Movement(lambda stack: [product(stack)]), INT32, x)

    def product(self, name: str, a: TensorInfo, b: TensorInfo) -> TensorInfo:
        """Add the exact int32 product of two int16 tensors, element by element."""
        return self.compute(name, partial(np.multiply, dtype=INT32), INT32, a, b)

    def rescale(self, name: str, sums: TensorInfo, scale: float, quant: Quant, **options: object) -> TensorInfo:
        """Add an output stage that multiplies int32 sums by `scale`. `options` may be a bias and bounds."""
        return self._output_stage(name, sums, quantize_multiplier(scale), quant, options)

    def shift_right(self, name: str, products: TensorInfo, shift: int, quant: Quant) -> TensorInfo:
        """Add an output stage that only shifts int32 values to the right, with ties rounded away from zero.

        Their magnitudes must be below 2**30, where multiplying by the largest multiplier changes nothing.
        """
        return self._output_stage(name, products, Multiplier(INT32_MAX, shift), quant, {})

    def fully_connected(
        self, name: str, x: TensorInfo, weights: QTensor, bias: Array | None, quant: Quant
    ) -> TensorInfo:
        """Add a call of `fully_connected`, which may go from int8 to int16."""
        assert x.quant
        if x.dtype != quant.data_type.dtype:
            # The operator gives the type that it takes. Centred int16 input, with int32 sums, has the same arithmetic.
            x = self._widened(x, x.quant)
            bias = np.zeros(len(weights.data), np.int32) if bias is None else bias
        return self.call(name, "fully_connected", quant, {"weights": weights.prepared(), "bias": bias}, x=x)

    def finish(self, x: TensorInfo, output: TensorInfo, *state: tuple[TensorInfo, TensorInfo]) -> Cell:
        """Return the cell. `state` has, for each variable, the tensors that hold it before and after a time step."""
        variables = [Variable(start, end, start.placeholder()) for start, end in state]
        return Cell(x, self._layers, output, variables)

    def _output_stage(
        self, name: str, sums: TensorInfo, factor: Multiplier, quant: Quant, options: dict[str, object]
    ) -> TensorInfo:
        """Add a call of `output_stage`, which applies the factor to int32 sums."""
        stage = {"data_type": quant.data_type, "stage": FIXED_POINT, "offset": quant.offset}
        work = Arithmetic("output_stage", ("acc",), stage | factor.as_parameters() | options)
        return self._add(name, work, quant, sums)

    def _widened(self, x: TensorInfo, quant: Quant) -> TensorInfo:
        """The same real values as int16 without a zero point. The layer for that is added only once."""
        name = f"{x.name} as int16"
        for layer in self._layers:
            if layer.kind == name:
                return layer.output
        work = movements.elementwise(lambda stored: stored.astype(np.int16) - np.int16(quant.offset))
        return self._add(name, work, Quant(DataType.QSYMM16, quant.scale), x)

    def _add(self, name: str, work: Arithmetic | Movement, element: Quant | Dtype, *inputs: TensorInfo) -> TensorInfo:
        """Add a layer with one output, whose shape follows from its inputs."""
        layer = Layer(len(self._layers), name, inputs, (self.tensor(name, (), element),), work)
        self._layers.append(with_true_shapes(layer, self.target.name))
        return self._layers[-1].output
