"""Presets: what a kernel library supports, as pins for each operator and as limits that no pin can state."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .. import checks
from ..call import Call
from ..errors import bad_value
from ..geometry import Axis, split_evenly
from ..targets.case_rules import UNPINNED

PresetName: TypeAlias = Literal["cmsis-nn", "ethos-u"]


class Limit(NamedTuple):
    """A condition on whole calls. A drawn call that does not meet it is drawn again."""

    operators: tuple[str, ...]
    needs: str  # completes the sentence "The preset needs ..."
    holds: Callable[[Call], bool]


class Preset(NamedTuple):
    """The calls that one library can run."""

    target: str  # whose results the library is meant to give
    pins: Mapping[str, Mapping[str, object]]  # for each operator that the library has
    limits: tuple[Limit, ...]


def _axes(call: Call) -> tuple[Axis, ...]:
    """The vertical and the horizontal axis of the call's window, or none if it has no window."""
    return call.plan().window or ()


def _has_same_padding(axis: Axis) -> bool:
    """Whether the axis is padded as "same" would pad it."""
    outputs = -(-axis.length // axis.stride)
    return (axis.before, axis.after) == split_evenly(axis.span(outputs) - axis.length)


def _one_number_states_the_padding(call: Call) -> bool:
    """Whether CMSIS-NN, which is told only the padding before each axis, can run this call.

    The padding after the axis must be as much, or else both must be what "same" gives.
    """
    return all(axis.before == axis.after < axis.span(1) or _has_same_padding(axis) for axis in _axes(call))


_INT8 = {"source_type": "QASYMM8_SIGNED", "data_type": "QASYMM8_SIGNED"}
_INT8_IMAGE = _INT8 | {"layout": "NHWC"}
_POOL = _INT8_IMAGE | {"kind": {"avg", "max"}, "quant": None, "exclude_padding": True, "ceil_mode": False}
_SLIDING = ("conv2d", "depthwise_conv2d", "pool2d")
_PAIRWISE = ("add", "subtract", "multiply", "elementwise")

_CMSIS_PADDING = {"padding": {"same", "valid", UNPINNED}}
_CMSIS_NN = Preset(
    "tflite-micro",
    {
        "add": _INT8,
        "concatenate": _INT8,
        "conv2d": _INT8_IMAGE | _CMSIS_PADDING | {"per_channel": True, "groups": 1},
        "deconv2d": _INT8_IMAGE | {"per_channel": True, "output_padding": 0},
        "depthwise_conv2d": _INT8_IMAGE | _CMSIS_PADDING | {"per_channel": True},
        "fully_connected": _INT8 | {"per_channel": False},
        "multiply": _INT8,
        "output_stage": {"stage": "quantize_down_fixedpoint", "data_type": "QASYMM8_SIGNED"},
        "pool2d": _POOL | _CMSIS_PADDING,
        "quantize": _INT8 | {"source_type": {"F32", "QASYMM8_SIGNED"}},
        "softmax": _INT8,
    },
    (
        Limit(
            _SLIDING,
            'padding that is "same", or equal on both sides and less than the window',
            _one_number_states_the_padding,
        ),
        Limit(
            ("deconv2d",),
            "padding that is less than the kernel, and at the end of an axis equal to that at its start or one more",
            lambda call: all(0 <= axis.after - axis.before <= 1 and axis.after < axis.size for axis in _axes(call)),
        ),
        Limit(("add", "multiply"), "inputs of one shape", lambda call: bool(call["a"].shape == call["b"].shape)),
        Limit(("concatenate",), "at most four dimensions", lambda call: len(call.source.shape) <= 4),
    ),
)


def _average_fits_the_npu(call: Call) -> bool:
    """Whether Ethos-U can run this pool: an average with padding may have a window of at most 8x8."""
    axes = _axes(call)
    return bool(call["kind"] == "max" or call["padding"] == "valid" or max(axis.size for axis in axes) <= 8)


def _resize_fits_the_npu(call: Call) -> bool:
    """Whether Ethos-U can run this resize. It enlarges both axes by the same factor, which is 2, 4 or 8."""
    if call["align_corners"] and call["half_pixel"]:
        return False
    corner = int(call["align_corners"])  # with it, the factor is between the distances of the outermost pixels
    before, after = np.array(call["x"].shape[1:3]) - corner, np.array(call["size"]) - corner
    factors = (2,) if call["half_pixel"] and call["kind"] == "bilinear" else (2, 4, 8)
    return bool(before.all()) and any((after == before * factor).all() for factor in factors)


def _mean_fits_the_npu(call: Call) -> bool:
    """Whether Ethos-U can run this mean.

    It sees the input as one NHWC image, and can average the channels only if the height, width or depth is 1.
    """
    shape, axes = call["x"].shape, call.plan().parameters.axes
    if len(shape) > 4 or (len(shape) == 4 and shape[0] > 1):
        return False
    return len(shape) - 1 not in axes or 1 in (1, 1, *shape)[-3:]


def _deconvolution_fits_the_npu(call: Call) -> bool:
    """Whether Ethos-U can run this deconvolution: its padding must be TFLite's "same" or "valid"."""
    axes = _axes(call)
    is_same = all(axis.outputs == axis.length * axis.stride for axis in axes)
    return is_same or all(axis.before == axis.after == 0 and axis.size >= axis.stride for axis in axes)


# Vela compiles a .tflite model, so each call must be one operator there, with nothing that the file cannot state.
_NO_BOUNDS = {"min_bound": None, "max_bound": None}
_FROM_SCALES = _NO_BOUNDS | {"multiplier": None, "shift": None}
_NAMED_PADDING = {"padding": {"same", "valid"}}
_ETHOS_U = Preset(
    "tflite-micro",
    {
        "activation": _INT8,
        "add": _INT8 | _NO_BOUNDS,
        "concatenate": _INT8,
        "conv2d": _INT8_IMAGE | _FROM_SCALES | _NAMED_PADDING,
        "deconv2d": _INT8_IMAGE | _FROM_SCALES | {"stride": {1, 2}, "output_padding": 0},
        "depthwise_conv2d": _INT8_IMAGE | _FROM_SCALES | _NAMED_PADDING,
        "elementwise": _INT8 | _NO_BOUNDS | {"function": {"prelu", "squared_difference"}},
        "fully_connected": _INT8 | _FROM_SCALES,
        "mean": _INT8,
        "multiply": _INT8 | _NO_BOUNDS,
        "pool2d": _POOL | _NO_BOUNDS | _NAMED_PADDING,
        "quantize": _INT8,
        "resize2d": _INT8_IMAGE,
        "softmax": _INT8,
        "subtract": _INT8 | _NO_BOUNDS,
    },
    (
        Limit(_PAIRWISE, "inputs of at least one dimension", lambda call: all(t.shape for t in call.tensors.values())),
        Limit(_SLIDING, "strides of at most 3", lambda call: all(axis.stride <= 3 for axis in _axes(call))),
        Limit(("pool2d",), 'an average with "same" padding to have a window of at most 8x8', _average_fits_the_npu),
        Limit(("resize2d",), "a factor of 2, 4 or 8 along both axes; 2 for half-pixel bilinear", _resize_fits_the_npu),
        Limit(("resize2d",), "one image at a time", lambda call: bool(call["x"].shape[0] == 1)),
        Limit(("mean",), "one image, with an axis of length 1 if its channels are averaged", _mean_fits_the_npu),
        Limit(("deconv2d",), 'the padding that TFLite calls "same" or "valid"', _deconvolution_fits_the_npu),
    ),
)

PRESETS: Mapping[PresetName, Preset] = {"cmsis-nn": _CMSIS_NN, "ethos-u": _ETHOS_U}


def preset_named(name: object) -> Preset:
    """The preset of this name. Raises a BadValueError if there is none."""
    return PRESETS[checks.choice("preset", name, PRESETS)]


def preset_pins(name: object, operator: str) -> dict[str, object]:
    """The pins that a preset stands for, its target among them. An operator that its library lacks is an error."""
    preset = preset_named(name)
    if operator not in preset.pins:
        raise bad_value("operator", operator, f"one that the preset {name} has: {', '.join(preset.pins)}")
    return {"target": preset.target, **preset.pins[operator]}


def preset_refusal(name: object, call: Call) -> str | None:
    """Why a call is beyond the limits of the named preset. None if it is within them, or if `name` is None."""
    for limit in () if name is None else preset_named(name).limits:
        if call.operator in limit.operators and not limit.holds(call):
            return f"the preset {name} needs {limit.needs}"
    return None
