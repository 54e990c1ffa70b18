"""Which axes of a call's tensors belong together, so that a call can be cut down or mirrored and stay valid.

Axes that belong together get one name. In a convolution, for example, "out" names the output channels of the weights,
the bias, and the multipliers.
"""

from collections.abc import Mapping

import numpy as np

from ..call import Call
from ..errors import AclRefError
from ..formats import QTensor, Quant, Tensor, quant_with

AxisNames = tuple[str, ...]

SPATIAL_AXES = ("height", "width", "kernel height", "kernel width")
_IMAGE_AXES = {"N": "batch", "H": "height", "W": "width", "C": "in"}
_FILTER_AXES = {"N": "out", "H": "kernel height", "W": "kernel width", "C": "in"}
_VECTOR_ARGUMENTS = ("multiplier", "shift")  # not tensors, but they may have a value for each channel


def _aligned_at_the_end(rank: int) -> AxisNames:
    """Names that pair axes as broadcasting does: "-1" is the last axis of every tensor."""
    return tuple(str(axis) for axis in range(-rank, 0))


def axis_names(call: Call) -> dict[str, AxisNames]:
    """For each tensor of a call, a name for each of its axes."""
    names = {name: _aligned_at_the_end(len(tensor.shape)) for name, tensor in call.tensors.items()}
    if layout := call.get("layout"):
        names |= {name: tuple(_IMAGE_AXES[letter] for letter in layout) for name in names if len(names[name]) == 4}
        if "weights" in names:
            names["weights"] = tuple(_FILTER_AXES[letter] for letter in layout)[-len(names["weights"]) :]
    elif len(names.get("weights", ())) == 2:
        names["weights"] = ("out", "-1")
    elif call.definition.terms and names.keys() == {"a", "b"}:  # a matrix product
        names["b"] = (*names["b"][:-2], "-1", "out")
        for name, axes in names.items():
            if call.get(f"transpose_{name}"):
                names[name] = (*axes[:-2], axes[-1], axes[-2])
    if "bias" in names:
        names["bias"] = (_channel_axis_name(names),) * len(names["bias"])
    return names


def _channel_axis_name(names: Mapping[str, AxisNames]) -> str:
    """The axis that a bias runs along. Depthwise weights have no axis "out": their outputs follow their inputs."""
    every = {name for axes in names.values() for name in axes}
    return next((name for name in ("out", "in") if name in every), "-1")


def with_stated_axes(call: Call) -> Call:
    """The call with the axis filled in where per-channel weights leave it out, which is that of the output channels.

    A layer knows that axis, but the tensor alone does not if another of its axes is as long.
    """
    names = axis_names(call)
    channels, stated = _channel_axis_name(names), {}
    for name, tensor in call.tensors.items():
        if not isinstance(tensor, QTensor):
            continue
        has_output_channels = (name == "weights" or "out" in names[name]) and channels in names[name]
        if has_output_channels and tensor.quant.per_channel and tensor.quant.axis is None:
            stated[name] = QTensor(tensor.data, quant_with(tensor.quant, axis=names[name].index(channels)))
    return call.with_tensors(stated) if stated else call


def _sliced_quant(quant: Quant, shape: tuple[int, ...], index: tuple[slice, ...]) -> Quant:
    """The quantization that goes with `data[index]`."""
    if not quant.per_channel:
        return quant
    axis = quant.channel_axis(shape)
    return quant.of_channels(np.arange(shape[axis])[index[axis]], axis)


def sliced(call: Call, slices: Mapping[str, slice]) -> Call | None:
    """The call with a slice taken from each named axis, in all the tensors and per-channel parameters that have it.

    An axis of length 1 is left as it is, since it may be broadcast. The result is None if it would be no valid call.
    """
    names = axis_names(call)
    channels = _channel_axis_name(names)

    def index_for(shape: tuple[int, ...], axes: AxisNames) -> tuple[slice, ...]:
        lengths = zip(axes, shape, strict=True)
        return tuple(slices[axis] if axis in slices and length > 1 else slice(None) for axis, length in lengths)

    def sliced_tensor(name: str, tensor: Tensor) -> Tensor:
        index = index_for(tensor.shape, names[name])
        data = np.array(np.asarray(tensor)[index], order="C")
        if not isinstance(tensor, QTensor):
            return data
        return QTensor(data, _sliced_quant(tensor.quant, tensor.shape, index))

    try:
        options: dict[str, object] = {}
        for name in _VECTOR_ARGUMENTS:
            if np.ndim(call.get(name)) == 1:
                options[name] = call[name][index_for(call[name].shape, (channels,))].copy()
        if isinstance(quant := call.get("quant"), Quant) and quant.per_channel:
            shape = call.source.shape
            options["quant"] = _sliced_quant(quant, shape, index_for(shape, next(iter(names.values()))))
        tensors = {name: sliced_tensor(name, tensor) for name, tensor in with_stated_axes(call).tensors.items()}
        changed = call.with_tensors(tensors).replace(**options)
        is_empty = 0 in changed.plan().output.shape or not all(map(np.size, tensors.values()))
    except AclRefError:
        return None
    return None if is_empty else changed


def axis_lengths(call: Call) -> dict[str, int]:
    """Each named axis of a call, with its greatest length in any tensor."""
    lengths: dict[str, int] = {}
    for tensor, axes in axis_names(call).items():
        for axis, length in zip(axes, call.tensors[tensor].shape, strict=True):
            lengths[axis] = max(lengths.get(axis, 0), length)
    return lengths
