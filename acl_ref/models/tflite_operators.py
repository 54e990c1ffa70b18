"""How each TFLite operator maps onto a public operator."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..formats import QTensor
from ..geometry import split_evenly
from ..oracle.terms import offset_of, with_data
from .model import TensorInfo

Arguments = Callable[..., dict[str, Any]]


class Unsupported(Exception):
    """A form of a supported operator that has no mapping."""


class Node(NamedTuple):
    """One operator of the file."""

    options: Any
    inputs: list[TensorInfo | None]
    constants: list[Any]  # the value of each input that has one in the file, else None
    output: TensorInfo

    def constant(self, position: int, what: str, optional: bool = False) -> Any:
        if optional and (position >= len(self.inputs) or self.inputs[position] is None):
            return None
        if self.constants[position] is None:
            raise Unsupported(f"{what} computed at run time")
        value = self.constants[position]
        return value.prepared() if isinstance(value, QTensor) else value


class Mapping(NamedTuple):
    options: str | None  # the schema's table of options
    operator: str
    inputs: tuple[int, ...]  # which of the node's inputs `arguments` takes
    arguments: Callable[[Node], Arguments]


_ACTIVATIONS = {0: None, 1: "relu", 2: "relu_n1_to_1", 3: "relu6"}
_PADDINGS = {0: "same", 1: "valid"}


def _ending(node: Node) -> dict[str, Any]:
    activation = node.options.FusedActivationFunction() if node.options else 0
    if activation not in _ACTIVATIONS:
        raise Unsupported("a fused activation that is not a clamp")
    return {"quant": node.output.quant, "activation": _ACTIVATIONS[activation]}


def _sliding(node: Node) -> dict[str, Any]:
    options = node.options
    return {"stride": (options.StrideH(), options.StrideW()), "padding": _PADDINGS[options.Padding()], **_ending(node)}


def _weights(node: Node, bias_position: int = 2) -> dict[str, Any]:
    return {"weights": node.constant(1, "weights"), "bias": node.constant(bias_position, "a bias", optional=True)}


def _with(arguments: dict[str, Any]) -> Arguments:
    return lambda x: {"x": x, **arguments}


def _convolution(node: Node) -> Arguments:
    dilation = (node.options.DilationHFactor(), node.options.DilationWFactor())
    return _with(_weights(node) | _sliding(node) | {"dilation": dilation})


def _transposed(node: Node) -> Arguments:
    arguments, cut, added = _weights(node, 3) | _sliding(node), [], []
    lengths = (info.shape[1:3] for info in (node.inputs[2], node.inputs[1], node.output) if info)
    for length, size, out, stride in zip(*lengths, arguments["stride"], strict=True):
        # TFLite pads as the convolution from the output back to the input would.
        steps = (out - 1 if arguments["padding"] == "same" else out - size) // stride
        before = split_evenly(steps * stride + size - out)[0]
        after = (length - 1) * stride + size - before - out
        cut += [before, max(after, 0)]
        added.append(max(-after, 0))
    return _with(arguments | {"padding": tuple(cut), "output_padding": tuple(added)})


def _reshaped(x: Any, shape: tuple[int, ...]) -> Any:
    return with_data(x, np.asarray(x).reshape(shape))


def _fully_connected(node: Node) -> Arguments:
    if node.options and node.options.WeightsFormat():
        raise Unsupported("shuffled weights")
    arguments = _weights(node) | _ending(node)
    return lambda x: {"x": _reshaped(x, (-1, arguments["weights"].shape[-1])), **arguments}


def _pool(kind: str) -> Callable[[Node], Arguments]:
    return lambda node: _with(
        {"kind": kind, "size": (node.options.FilterHeight(), node.options.FilterWidth())} | _sliding(node)
    )


def _add(node: Node) -> Arguments:
    ending = _ending(node)
    return lambda a, b: {"a": a, "b": b, **ending}


def _as_image(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (math.prod(shape[:-3]), *(1, 1, 1, *shape)[-3:])


def _reshape(node: Node) -> Arguments:
    """An upsampling by 1 is a copy, which lets the layer be exported and checked like any other."""
    shape = _as_image(node.output.shape)
    return lambda x: {"x": _reshaped(x, shape), "stride": 1}


def _pad(node: Node) -> Arguments:
    pads = node.constant(1, "padding").tolist()
    source = node.inputs[0].shape if node.inputs[0] else ()
    if min(map(min, pads)) < 0 or tuple(n + sum(pad) for n, pad in zip(source, pads, strict=True)) != node.output.shape:
        raise ValueError(f"padding {pads} does not turn shape {source} into {node.output.shape}")
    spatial = (*pads[1], *pads[2]) if len(pads) == 4 else 0
    others = [pads[0], [0, 0], [0, 0], pads[3]] if len(pads) == 4 else pads

    def arguments(x: Any) -> dict[str, Any]:
        if np.any(others):  # upsample2d pads only height and width
            x = with_data(x, np.pad(np.asarray(x), others, constant_values=offset_of(x)))
        return {"x": _reshaped(x, _as_image(x.shape)), "stride": 1, "padding": spatial}

    return arguments


MAPPINGS = {
    "CONV_2D": Mapping("Conv2DOptions", "conv2d", (0,), _convolution),
    "DEPTHWISE_CONV_2D": Mapping("DepthwiseConv2DOptions", "depthwise_conv2d", (0,), _convolution),
    "TRANSPOSE_CONV": Mapping("TransposeConvOptions", "deconv2d", (2,), _transposed),
    "FULLY_CONNECTED": Mapping("FullyConnectedOptions", "fully_connected", (0,), _fully_connected),
    "AVERAGE_POOL_2D": Mapping("Pool2DOptions", "pool2d", (0,), _pool("avg")),
    "MAX_POOL_2D": Mapping("Pool2DOptions", "pool2d", (0,), _pool("max")),
    "ADD": Mapping("AddOptions", "add", (0, 1), _add),
    "SOFTMAX": Mapping("SoftmaxOptions", "softmax", (0,), lambda node: _with({"beta": node.options.Beta()})),
    "RESHAPE": Mapping(None, "upsample2d", (0,), _reshape),
    "PAD": Mapping(None, "upsample2d", (0,), _pad),
    "QUANTIZE": Mapping(None, "quantize", (0,), lambda node: _with({"quant": node.output.quant})),
    "DEQUANTIZE": Mapping(None, "dequantize", (0,), lambda node: lambda t: {"t": t}),
}
