"""QLinearAdd and QLinearMul, and the same on floats. Every loop takes (a, b)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import BYTE_TYPES, DataType, zero_point
from ...hooks import implementation
from ...kernel import Kernel, Loop
from ...parameters.pairwise import PairQuants
from ..common.sequences import centred
from ..target import Entry
from .common import ONNXRUNTIME, round_and_saturate


def with_repeated_input_last(build: Callable[[PairQuants], Kernel], p: PairQuants) -> Kernel:
    """Build a kernel in which an input that has one value for a whole row takes b's place, as the runtime arranges."""
    if not p.a_is_constant_in_runs:
        return build(p)
    swapped = build(p._replace(a=p.b, b=p.a))
    other_input = {"a_": "b_", "b_": "a_"}  # the parameters keep the caller's names for the inputs
    parameters = {other_input.get(name[:2], name[:2]) + name[2:]: value for name, value in swapped.parameters.items()}
    return replace(swapped.with_each_loop(lambda loop: lambda a, b: loop(b, a)), parameters=parameters)


def add(p: PairQuants) -> Kernel:
    """The kernel of QLinearAdd: two fused multiply-adds, starting from a constant that holds the three zero points."""
    a_ratio, b_ratio = p.a.scale / p.out.scale, p.b.scale / p.out.scale
    a_offset = np.array([zero_point(p.a)], FLOAT32)
    input_offsets = implementation(scalar.fma)(b_ratio * np.float32(zero_point(p.b)), a_offset, a_ratio)[0]
    constant_term = np.float32(zero_point(p.out)) - input_offsets

    def element(a: Array, b: Array) -> Array:
        with_b = scalar.fma(constant_term, scalar.to_float(b), b_ratio)
        return round_and_saturate(scalar.fma(with_b, scalar.to_float(a), a_ratio), p.out.data_type.dtype)

    citation = "mlas/lib/intrinsics/avx2/qladd_avx2.cpp: MlasQLinearAddKernelAvx2Helper"
    parameters = {"a_factor": a_ratio, "b_factor": b_ratio, "float_addend": constant_term}
    return Kernel("float32 add", citation, element, lanes=1, parameters=parameters)


def multiply(multiply_add: Loop, p: PairQuants) -> Kernel:
    """The exact product of the centred inputs is scaled in float32. `multiply_add` also adds the zero point."""
    scale = p.a.scale * p.b.scale / p.out.scale

    def element(a: Array, b: Array) -> Array:
        a, b = centred(a, p.a), centred(b, p.b)
        steps = multiply_add(np.float32(zero_point(p.out)), scalar.to_float(scalar.multiply(a, b)), scale)
        return round_and_saturate(steps, p.out.data_type.dtype)

    citation = "mlas/lib/qlmul.cpp: MlasQLinearMulKernel"
    return Kernel("float32 multiply", citation, element, lanes=1, parameters={"scale": scale})


def _float_entry(name: str, operation: Loop) -> Entry:
    """The float32 entry of the ONNX operator `name`, which is one `operation`."""

    def build(_: None) -> Kernel:
        return Kernel(f"float {name.lower()}", f"element_wise_ops.cc: {name}", lambda a, b: operation(a, b), lanes=1)

    return Entry(DataType.F32, DataType.F32, build, ONNXRUNTIME)


def add_entries(build: Callable[[PairQuants], Kernel] = add) -> Iterator[Entry]:
    """The entries of `add`, whose quantized kernel comes from `build`."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(with_repeated_input_last, build), ONNXRUNTIME)
    yield _float_entry("Add", scalar.add)


def subtract_entries() -> Iterator[Entry]:
    """The entries of `subtract`, which ONNX Runtime only has in float."""
    yield _float_entry("Sub", scalar.subtract)


def multiply_entries(multiply_add: Loop = scalar.multiply_add) -> Iterator[Entry]:
    """The entries of `multiply`, for a processor whose multiply-add is `multiply_add`."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(multiply, multiply_add), ONNXRUNTIME)
    yield _float_entry("Mul", scalar.multiply)
