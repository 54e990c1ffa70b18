"""Calls that are made from another call, and whose right output follows from that call's."""

from collections.abc import Callable

import numpy as np

from ..call import Call
from ..cases.axes import SPATIAL_AXES, axis_lengths, axis_names, sliced
from ..checks import Array
from ..formats import DataType, QTensor, Quant, Tensor, offset_of, quant_with, with_data
from ..parameters.stage import INTEGER

_SIGN_PAIRS = (
    (DataType.QASYMM8, DataType.QASYMM8_SIGNED),
    (DataType.QASYMM8_PER_CHANNEL, DataType.QASYMM8_SIGNED_PER_CHANNEL),
)
_OTHER_SIGN = dict(_SIGN_PAIRS) | {signed: unsigned for unsigned, signed in _SIGN_PAIRS}
_TO_OTHER_LAYOUT = {"NHWC": ("NCHW", (0, 3, 1, 2)), "NCHW": ("NHWC", (0, 2, 3, 1))}


def _with_first_input(call: Call, change: Callable[[Array], Array]) -> Call:
    """The call with `change` applied to the stored values of its first input."""
    name, tensor = next(iter(call.tensors.items()))
    return call.with_tensors({name: with_data(tensor, np.asarray(change(np.asarray(tensor))))})


def with_real_zeros(call: Call) -> Call:
    """The call with every input and bias at real 0. Weights stay as they are."""
    zeros = {
        name: with_data(tensor, np.full(tensor.shape, offset_of(tensor), tensor.dtype))
        for name, tensor in call.tensors.items()
        if name != "weights"
    }
    return call.with_tensors(zeros)


def with_source_data(call: Call, data: Array) -> Call:
    """The call with other stored values in its first input."""
    return _with_first_input(call, lambda _: data)


def with_higher_inputs(call: Call) -> list[Call]:
    """Two calls in which no element of the first input is lower: one with the next values up, one with larger jumps."""

    def next_values(x: Array) -> Array:
        if x.dtype.kind == "f":
            return np.asarray(np.nextafter(x, x.dtype.type(np.inf)))
        return np.where(x < np.iinfo(x.dtype).max, x + 1, x)

    def larger_of_neighbours(x: Array) -> Array:
        return np.asarray(np.maximum(x, np.roll(x, 1)))

    return [_with_first_input(call, change) for change in (next_values, larger_of_neighbours)]


def _move_to_other_sign(data_type: DataType) -> int:
    """What is added to a stored value of this type to store the same real in the type of the other sign."""
    return _OTHER_SIGN[data_type].min - data_type.min


def _quant_of_other_sign(quant: Quant) -> Quant:
    """The int8 quantization for a uint8 one, or the reverse, that covers the same real values."""
    offset = quant.offset + _move_to_other_sign(quant.data_type)
    return Quant(_OTHER_SIGN[quant.data_type], quant.scale, offset, axis=quant.axis)


def with_other_sign(call: Call) -> tuple[Call, int] | None:
    """The call with uint8 for int8 or the reverse, and how far that moves its output. None if it has neither type."""
    plan, changes = call.plan(), dict[str, object]()
    tensors: dict[str, Tensor] = {}
    for name, tensor in call.tensors.items():
        stays = name == "weights" and tensor.dtype == np.int8  # int8 weights go with input of either sign
        if isinstance(tensor, QTensor) and tensor.quant.data_type in _OTHER_SIGN and not stays:
            data = tensor.data.astype(np.int16) + _move_to_other_sign(tensor.quant.data_type)
            tensors[name] = QTensor(data, _quant_of_other_sign(tensor.quant))
    out = plan.entry.out
    move = _move_to_other_sign(out) if out in _OTHER_SIGN else 0
    if move and call.get("quant"):
        changes["quant"] = _quant_of_other_sign(call["quant"])
    if move and "stage" in call:
        if plan.entry.mode == INTEGER:  # it adds its offset before it scales
            return None
        changes |= {"data_type": _OTHER_SIGN[out], "offset": call["offset"] + move}
    changes |= {name: call[name] + move for name in ("min_bound", "max_bound") if call.get(name) is not None}
    return (call.with_tensors(tensors).replace(**changes), move) if tensors or move else None


def mirrored(call: Call) -> tuple[Call, tuple[int, ...]] | None:
    """The call reversed along every axis but an image's height and width, and the axes that reverse its output."""
    reversed_axes = {axis: slice(None, None, -1) for axis in axis_lengths(call) if axis not in SPATIAL_AXES}
    changed = sliced(call, reversed_axes)
    if changed is None:
        return None
    for name in call.definition.tensor_lists:
        changed = changed.replace(**{name: changed[name][::-1]})
    if call.get("layout"):
        return changed, tuple(i for i, axis in enumerate(axis_names(call)["x"]) if axis not in SPATIAL_AXES)
    return changed, tuple(range(len(call.plan().output.shape)))


def in_other_layout(call: Call) -> tuple[Call, tuple[int, ...]]:
    """A call on images, in NCHW for NHWC or the reverse, and the order of axes that takes its output there."""
    layout, order = _TO_OTHER_LAYOUT[call["layout"]]
    tensors: dict[str, Tensor] = {}
    for name, tensor in call.tensors.items():
        if name == "bias":
            continue
        # Depthwise weights are like an image without a batch axis.
        own_order = order if len(tensor.shape) == 4 else tuple(axis - 1 for axis in order[1:])
        data = np.ascontiguousarray(np.asarray(tensor).transpose(own_order))
        if isinstance(tensor, QTensor) and tensor.quant.axis is not None:
            quant, axis = tensor.quant, own_order.index(tensor.quant.axis % data.ndim)
            tensors[name] = QTensor(data, quant_with(quant, axis=axis))
        else:
            tensors[name] = with_data(tensor, data)
    return call.with_tensors(tensors).replace(layout=layout), order
