"""The fixed-point stage on gemmlowp's scalar code, compiled at -O2. Needs g++ and Debian's libgemmlowp-dev."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np


@cache
def _compiled():
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("gemmlowp_stage.cpp"), Path(folder, "stage.so")
        flags = ["-std=c++17", "-O2", "-DNDEBUG", "-DGEMMLOWP_ALLOW_SLOW_SCALAR_FALLBACK", "-shared", "-fPIC"]
        subprocess.run(["g++", *flags, source, "-o", library], check=True)
        function = ctypes.CDLL(library).output_stage
    function.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_long] * 2 + [ctypes.c_int] * 3 + [ctypes.c_void_p]
    return function


def prepare(call):
    if call.get("stage") != "quantize_down_fixedpoint" or call["data_type"] == "QSYMM16" or np.min(call["shift"]) < 0:
        raise NotImplementedError("gemmlowp is a peer for the 8-bit fixed-point stage")
    acc, stage = np.ascontiguousarray(call["acc"]), _compiled()
    out, width = np.empty(acc.shape, call["data_type"].dtype), acc.shape[-1]
    vectors = [
        np.full(width, 0 if call[name] is None else call[name], "i4") for name in ("bias", "multiplier", "shift")
    ]
    numbers = acc.size // width, width, call["offset"], *call.plan().result_range

    def compute():
        result = np.empty_like(out)
        stage(*(array.ctypes.data for array in (acc, *vectors)), *numbers, result.ctypes.data)
        return result

    return compute
