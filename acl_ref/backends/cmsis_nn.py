"""C functions with the signatures of CMSIS-NN's int8 kernels, as back ends: its own, a fork's, or a port's."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..call import Call
from ..cases.presets import preset_refusal
from ..checks import Array
from ..diagnosis.shrink import size_of
from ..errors import bad_type
from ..formats import QTensor
from ..hardware.kernel_parameters import kernel_parameters
from ..targets import target_named

__all__ = ["Kernel"]

Parameters = dict[str, Any]  # as `kernel_parameters` gives them
Arguments = list[object]  # for ctypes: integers, pointers, and None for a null pointer

_NO_IMPLEMENTATION = -2  # the status with which a function declines a call; 0 is success
_FILL = 0x5A  # what the output holds before the call, so that it is never right by being left over from another
_GUARD = 64  # bytes on either side of the output, which must stay as they are


class _Context(ctypes.Structure):
    """Scratch memory for a kernel."""

    _fields_ = [("buffer", ctypes.POINTER(ctypes.c_char)), ("size", ctypes.c_int32)]


class _PerChannelScales(ctypes.Structure):
    """Two arrays with an entry for each output channel."""

    _fields_ = [("multipliers", ctypes.POINTER(ctypes.c_int32)), ("shifts", ctypes.POINTER(ctypes.c_int32))]


def _struct(*fields: int) -> "ctypes.Array[ctypes.c_int32]":
    """A pointer to a struct, or to an array, that holds only int32s."""
    return (ctypes.c_int32 * len(fields))(*fields)


def _pointer(tensor: object, dtype: type = np.int8) -> object:
    """A pointer to a copy of a tensor's stored values, in C order. None stays None."""
    return None if tensor is None else np.array(tensor, dtype, order="C").ctypes


def _context(call: Call) -> object:
    """A pointer to a context, with more scratch memory than CMSIS-NN's plain C kernels ask for."""
    size = 2**16 + 16 * size_of(call)
    return ctypes.pointer(_Context(ctypes.create_string_buffer(size), size))


def _stride_and_padding(p: Parameters) -> tuple[int, ...]:
    """Two tiles, each with its width first. The padding is what comes before each axis."""
    top, _, left, _ = p["padding"]
    return *p["stride"][::-1], left, top


def _bounds(p: Parameters) -> tuple[int, int]:
    """The lowest and the highest output."""
    return p["min_bound"], p["max_bound"]


def _bias_and_output(call: Call, output_dims: tuple[int, ...], output: object) -> Arguments:
    """The last four arguments of a layer with weights."""
    return [_struct(1, 1, 1, output_dims[-1]), _pointer(call["bias"], np.int32), _struct(*output_dims), output]


def _convolution(call: Call, p: Parameters, output: object) -> Arguments:
    """The arguments of arm_convolve_wrapper_s8 or arm_depthwise_conv_wrapper_s8."""
    x, weights, channels = call["x"], call["weights"], p["output_shape"][-1]
    depth_multiplier = [channels // x.shape[-1]] if call.operator == "depthwise_conv2d" else []
    offsets = -p["x_offset"], p["output_offset"]
    options = _struct(*offsets, *depth_multiplier, *_stride_and_padding(p), *p["dilation"][::-1], *_bounds(p))
    multipliers, shifts = (_struct(*np.broadcast_to(values, channels)) for values in (p["multiplier"], -p["shift"]))
    scales = ctypes.pointer(_PerChannelScales(multipliers, shifts))
    weights_dims = (1, *weights.shape)[-4:]  # depthwise weights may come without their leading 1
    tensors = _struct(*x.shape), _pointer(x), _struct(*weights_dims), _pointer(weights)
    return [_context(call), options, scales, *tensors, *_bias_and_output(call, p["output_shape"], output)]


def _fully_connected(call: Call, p: Parameters, output: object) -> Arguments:
    """The arguments of arm_fully_connected_s8."""
    channels, depth = call["weights"].shape
    rows = math.prod(p["output_shape"]) // channels
    options = _struct(-p["x_offset"], -p["weights_offset"], p["output_offset"], *_bounds(p))
    scale = _struct(p["multiplier"], -p["shift"])
    tensors = _struct(rows, 1, 1, depth), _pointer(call["x"]), _struct(depth, 1, 1, channels), _pointer(call["weights"])
    return [_context(call), options, scale, *tensors, *_bias_and_output(call, (rows, 1, 1, channels), output)]


def _pool(call: Call, p: Parameters, output: object) -> Arguments:
    """The arguments of arm_avgpool_s8 or arm_max_pool_s8."""
    options, x = _struct(*_stride_and_padding(p), *_bounds(p)), call["x"]
    window_dims = _struct(1, *p["size"], 1)
    return [_context(call), options, _struct(*x.shape), _pointer(x), window_dims, _struct(*p["output_shape"]), output]


def _pairwise(call: Call, p: Parameters, output: object) -> Arguments:
    """The arguments of arm_elementwise_add_s8 or arm_elementwise_mul_s8."""
    if call.operator == "add":
        a, b = ((-p[f"{name}_offset"], p[f"{name}_multiplier"], -p[f"{name}_shift"]) for name in "ab")
        of_inputs = [*a, *b, p["left_shift"]]
    else:
        of_inputs = [-p["a_offset"], -p["b_offset"]]
    of_output = p["output_offset"], p["multiplier"], -p["shift"], *_bounds(p)
    return [_pointer(call["a"]), _pointer(call["b"]), *of_inputs, output, *of_output, math.prod(p["output_shape"])]


def _softmax(call: Call, p: Parameters, output: object) -> Arguments:
    """The arguments of arm_softmax_s8."""
    *leading, width = p["output_shape"]
    scale = p["input_multiplier"], p["input_left_shift"]
    return [_pointer(call["x"]), math.prod(leading), width, *scale, p["diff_min"], output]


_ARGUMENTS: dict[str, Callable[[Call, Parameters, object], Arguments]] = {
    "conv2d": _convolution,
    "depthwise_conv2d": _convolution,
    "fully_connected": _fully_connected,
    "pool2d": _pool,
    "add": _pairwise,
    "multiply": _pairwise,
    "softmax": _softmax,
}


def _refusal(call: Call) -> str | None:
    """Why the arguments of CMSIS-NN's function cannot state the call, or None if they can."""
    if call.operator not in _ARGUMENTS:
        return f"the operator must be one of {', '.join(_ARGUMENTS)}"
    if not target_named(call["target"]).descends_from("tflite-micro"):
        return 'the target must be "tflite-micro", or a build of it'
    plan = call.plan()
    tensors = [tensor for name, tensor in call.tensors.items() if name != "bias"]
    if plan.output.dtype != np.int8 or not all(isinstance(t, QTensor) and t.dtype == np.int8 for t in tensors):
        return "the tensors must be int8"
    if plan.layout == "NCHW":
        return "the layout must be NHWC"
    if call.operator == "fully_connected" and np.ndim(kernel_parameters(call)["multiplier"]):
        return "the weights must have one scale"
    if call.operator == "pool2d" and not call["exclude_padding"]:
        return "padding must be left out of an average"
    return preset_refusal("cmsis-nn", call)


class Kernel:
    """A C function with the signature of one of CMSIS-NN's int8 kernels, as a back end for `check_backend`.

    Args:
        function: A function of a `ctypes.CDLL`. For a library with other signatures, it may be a Python function that
            takes CMSIS-NN's arguments, which are integers and ctypes pointers, and passes them on.

    Raises:
        BadTypeError: `function` cannot be called.
    """

    def __init__(self, function: Callable[..., int | None]) -> None:
        if not callable(function):
            raise bad_type("function", function, "a function of a ctypes.CDLL, or a Python function")
        self._function = function

    def run(self, call: Call) -> Array:
        """Give the function the arguments that CMSIS-NN's kernel for this operator takes.

        Args:
            call: A call of conv2d, depthwise_conv2d, fully_connected, pool2d, add, multiply or softmax.

        Returns:
            The stored values that the function wrote.

        Raises:
            NotImplementedError: Those arguments cannot state the call, or the function returns -2 to decline it.
            RuntimeError: The function returns another error, or writes just before or after its output.
        """
        if refusal := _refusal(call):
            raise NotImplementedError(f"CMSIS-NN's API cannot state this call: {refusal}")
        parameters = kernel_parameters(call)
        memory = np.full(math.prod(parameters["output_shape"]) + 2 * _GUARD, _FILL, np.int8)
        output = memory[_GUARD:-_GUARD]
        status = self._function(*_ARGUMENTS[call.operator](call, parameters, output.ctypes))
        if status and call.operator != "softmax":  # which is void, so ctypes returns whatever a register held
            error = NotImplementedError if status == _NO_IMPLEMENTATION else RuntimeError
            raise error(f"the function returned the status {status}")
        for side, guard in (("before", memory[:_GUARD]), ("after", memory[-_GUARD:])):
            if (guard != _FILL).any():
                raise RuntimeError(f"the function wrote {side} its output")
        return output.reshape(parameters["output_shape"])
