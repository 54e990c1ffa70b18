"""Signs off the int8 kernel library of nn.h. Usage: python sign_off.py LIBRARY.so"""

import ctypes
import sys

import numpy as np

import acl_ref as acl

library = ctypes.CDLL(sys.argv[1])


def c_arguments(call, p):
    """The C function for a call, and its arguments up to the output. A tuple stands for a struct of int32."""
    bounds = p["min_bound"], p["max_bound"]
    if call.operator == "softmax":
        return "softmax", (p["input_multiplier"], p["input_left_shift"], p["diff_min"]), call["x"]
    if call.operator in ("conv2d", "depthwise_conv2d", "pool2d"):
        window = -p["x_offset"], p["output_offset"], *p["stride"], *p["padding"][::2], *p["dilation"], *bounds
        image = call["x"].shape, call["x"], p["size"]
        if call.operator == "pool2d":
            return f"{call['kind']}pool", window, *image
        return call.operator, window, p["multiplier"], -p["shift"], *image, call["weights"], call["bias"]
    output = p["output_offset"], p["multiplier"], -p["shift"], *bounds
    if call.operator == "fully_connected":
        weights = call["weights"].shape, call["weights"], call["bias"]
        return call.operator, (-p["x_offset"], -p["weights_offset"], *output), call["x"], *weights
    if call.operator == "multiply":
        return "mul", (-p["a_offset"], -p["b_offset"], *output), call["a"], call["b"]
    a, b = ((-p[f"{name}_offset"], p[f"{name}_multiplier"], -p[f"{name}_shift"]) for name in "ab")
    return "add", (*a, *b, p["left_shift"], *output), call["a"], call["b"]


class Backend:
    def run(self, call):
        parameters = acl.kernel_parameters(call)
        name, *arguments = c_arguments(call, parameters)
        output = np.empty(parameters["output_shape"], np.int8)
        arguments += [output.reshape(-1, *(1, 1, *output.shape)[-3:]).shape, output]  # its shape as n, h, w, c
        arrays = [np.int32(a) if isinstance(a, tuple) else a for a in arguments]
        library[f"nn_{name}_s8"](*[None if a is None else np.asarray(a, order="C").ctypes for a in arrays])
        return output


for operator in ("conv2d", "depthwise_conv2d", "fully_connected", "pool2d", "add", "multiply", "softmax"):
    print(f"{operator}: {acl.testing.check_backend(Backend(), operator, preset='cmsis-nn').summary}")
