"""A graph whose tensors know their shape and type, and the operators that only move or clamp values."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...call import Call
from ...checks import FLOAT32, Array, Dtype
from ...formats import QTensor, Quant
from ...geometry import Borders, Shape, as_nhwc
from ..tflite_writer import ACTIVATIONS, Graph

Element: TypeAlias = Quant | Dtype
TensorData: TypeAlias = QTensor | Array


class GraphTensor(NamedTuple):
    """A tensor of the graph."""

    number: int
    shape: Shape
    element: Element

    @property
    def dtype(self) -> Dtype:
        """The NumPy type of the stored values."""
        return self.element.data_type.dtype if isinstance(self.element, Quant) else self.element

    @property
    def zero_point(self) -> int:
        """The stored value that stands for real 0, which is 0 for a tensor that is not quantized."""
        return self.element.offset if isinstance(self.element, Quant) else 0


def real_valued(value: TensorData) -> TensorData:
    """The operand as a QTensor or as float32. As in the operators, any other numbers are converted to float32."""
    if isinstance(value, QTensor):
        return value
    if value.dtype.name == "float16":
        raise NotImplementedError("F16 is put to TFLite only as a CAST")
    with np.errstate(over="ignore"):
        return value.astype(FLOAT32, copy=False)


def require_elements(data: Array) -> None:
    """Refuse an empty tensor with NotImplementedError."""
    if data.size == 0:
        raise NotImplementedError("TFLite's kernels do not all take empty tensors")


def output_element(call: Call, source: GraphTensor) -> Element:
    """The type of the call's output: its `quant`, or else the type of the input `source`."""
    quant: Quant | None = call["quant"]
    return quant or source.element


def fused_activation(call: Call) -> dict[str, int]:
    """The layer option that states the call's `activation`."""
    return {"FusedActivationFunction": ACTIVATIONS[call["activation"]]}


class Builder:
    """A model being written for one call, and the data to feed to its inputs."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.inputs: list[Array] = []
        self.layout = "NHWC"  # of the call

    def input(self, value: TensorData, scale: ArrayLike | None = None) -> GraphTensor:
        """Add an input of the model, which will be fed `value`. `scale` is for int32, which has no Quant."""
        data = np.asarray(value, value.dtype.newbyteorder("="), order="C")
        require_elements(data)
        element = value.quant if isinstance(value, QTensor) else data.dtype
        self.inputs.append(data)
        return GraphTensor(self.graph.input(data.shape, element, scale), data.shape, element)

    def image(self, call: Call, x: TensorData | None = None) -> GraphTensor:
        """Add an image as an input of the model, in NHWC. It is `x` if that is given, and otherwise the call's x."""
        x, self.layout = real_valued(call["x"] if x is None else x), call["layout"]
        if self.layout == "NCHW":
            pixels = as_nhwc(np.asarray(x), self.layout)
            x = QTensor(pixels, x.quant) if isinstance(x, QTensor) else pixels
        return self.input(x)

    def integers(self, values: ArrayLike) -> int:
        """Add an int32 constant, such as a shape, and return its number."""
        return self.graph.constant(np.array(values, np.int32))

    def scalar_like(self, x: GraphTensor, value: float) -> int:
        """Add a constant of one stored value, with the type and quantization of x."""
        return self.graph.tensor((), x.element, data=np.array(value, x.dtype))

    def operator(
        self,
        name: str,
        inputs: Sequence[GraphTensor | int],
        shape: Shape,
        element: Element,
        scale: ArrayLike | None = None,
        **options: object,
    ) -> GraphTensor:
        """Add a layer, named as in TFLite's schema, and return its output. The keywords are the layer's options."""
        numbers = [tensor.number if isinstance(tensor, GraphTensor) else tensor for tensor in inputs]
        output = self.graph.operator(name, numbers, shape, element, scale, version=1, **options)
        return GraphTensor(output, shape, element)

    def padded(self, x: GraphTensor, borders: Borders, value: float | None = None) -> GraphTensor:
        """The image with borders around it, which hold the stored `value`, or real 0 if that is None."""
        if not np.any(borders):
            return x
        widths = np.array([(0, 0), *borders, (0, 0)])
        shape = tuple((x.shape + widths.sum(axis=1)).tolist())
        if value is None:
            return self.operator("PAD", [x, self.integers(widths)], shape, x.element)
        return self.operator("PADV2", [x, self.integers(widths), self.scalar_like(x, value)], shape, x.element)

    def cropped(self, x: GraphTensor, start: Shape, shape: Shape) -> GraphTensor:
        """The part of x that begins at `start` and has `shape`."""
        if shape == x.shape:
            return x
        return self.operator("SLICE", [x, self.integers(start), self.integers(shape)], shape, x.element)

    def every_nth(self, x: GraphTensor, start: Shape, strides: Shape, shape: Shape) -> GraphTensor:
        """The elements of x from `start` on, `strides` apart along each axis, up to `shape`."""
        end = [first + (count - 1) * stride + 1 for first, stride, count in zip(start, strides, shape, strict=True)]
        return self.operator("STRIDED_SLICE", [x, *map(self.integers, (start, end, strides))], shape, x.element)

    def clamped(self, x: GraphTensor, low: float | None, high: float | None) -> GraphTensor:
        """x clamped to stored values, by a MAXIMUM and a MINIMUM layer. None leaves that side open."""
        for name, bound in (("MAXIMUM", low), ("MINIMUM", high)):
            if bound is not None:
                x = self.operator(name, [x, self.scalar_like(x, bound)], x.shape, x.element)
        return x

    def within_bounds(self, x: GraphTensor, call: Call) -> GraphTensor:
        """x clamped to the call's `min_bound` and `max_bound`."""
        return self.clamped(x, call["min_bound"], call["max_bound"])
