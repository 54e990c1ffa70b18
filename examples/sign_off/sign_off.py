"""Signs off the int8 kernel library of nn.h. Usage: python sign_off.py LIBRARY.so"""

import ctypes
import sys

import acl_ref as acl
from acl_ref.backends import cmsis_nn

library = ctypes.CDLL(sys.argv[1])

# Each C function, the operator that it computes, and the options that it is for.
kernels = [
    (library.nn_convolve_s8, "conv2d", {}),
    (library.nn_depthwise_conv_s8, "depthwise_conv2d", {}),
    (library.nn_fully_connected_s8, "fully_connected", {}),
    (library.nn_avgpool_s8, "pool2d", {"kind": "avg"}),
    (library.nn_max_pool_s8, "pool2d", {"kind": "max"}),
    (library.nn_elementwise_add_s8, "add", {}),
    (library.nn_elementwise_mul_s8, "multiply", {}),
    (library.nn_softmax_s8, "softmax", {}),
]

for function, operator, options in kernels:
    result = acl.testing.check_backend(cmsis_nn.Kernel(function), operator, preset="cmsis-nn", **options)
    print(f"{function.__name__}: {result.summary}")
