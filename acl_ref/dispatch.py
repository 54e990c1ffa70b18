"""The one dispatcher: (operator, source type, destination type) -> kernel, for each target.

A row holds a function that builds the kernel from a call's parameters. uint8 and int8 share their kernels; the row
binds the saturating narrow that tells them apart.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, product
from typing import Any, TypeAlias

from . import checks, tables
from .errors import bad_type
from .formats import (
    ASYMMETRIC_TYPES,
    BYTE_TYPES,
    FIXED_POINT_TYPES,
    FLOAT_TYPES,
    PLAIN_TYPES,
    SYMMETRIC_TYPES,
    DataType,
)
from .kernels import accumulate, add, depth_convert, output_stage, pooling, quantize, softmax, upsample
from .neon import vqmovn, vqmovun
from .steps import remembered

Key: TypeAlias = tuple[str, DataType, DataType]
Builder: TypeAlias = Callable[..., Any]
Rows: TypeAlias = Iterator[tuple[Key, Builder, Builder]]  # the key, then Neon's builder and OpenCL's

TARGETS = ("neon", "opencl")
STAGES = ("quantize_down", "quantize_down_fixedpoint", "quantize_down_float")
LAYERS = ("conv2d", "depthwise_conv2d", "deconv2d", "fully_connected")
S32, F32 = DataType.S32, DataType.F32


def _narrow(out: DataType) -> Builder:
    return vqmovun if out.min == 0 else vqmovn


def _shared(operator: str, source: DataType, out: DataType, builder: Builder) -> tuple[Key, Builder, Builder]:
    return (operator, source, out), builder, builder


def _looked_up(builder: Builder) -> Builder:
    """For a kernel whose inputs are all bytes. They have so few values that a table of the results is quicker."""
    return lambda *parameters: builder(*parameters).with_each_loop(tables.over_bytes)._replace(stores=False)


def _output_stages() -> Rows:
    for out in BYTE_TYPES:
        integer = partial(output_stage.integer_scale, _narrow(out))
        fixed = partial(output_stage.fixed_point, _narrow(out))
        yield (
            ("quantize_down", S32, out),
            partial(output_stage.ignoring_equal_bounds, integer, out),
            partial(output_stage.on_opencl, integer, out),
        )
        yield ("quantize_down_fixedpoint", S32, out), partial(fixed, out), partial(output_stage.on_opencl, fixed, out)
        yield _shared("quantize_down_float", S32, out, partial(output_stage.float_scale, out))
    out = DataType.QSYMM16
    yield (
        ("quantize_down_fixedpoint", S32, out),
        partial(output_stage.fixed_point_16, vqmovn, out),
        partial(output_stage.on_opencl, partial(output_stage.fixed_point, vqmovn), out),
    )


def _quantizations() -> Rows:
    for out in ASYMMETRIC_TYPES:
        yield ("quantize", F32, out), quantize.from_float, quantize.from_float_opencl
        yield ("quantize", DataType.F16, out), quantize.from_float, quantize.from_half_opencl
        neon = partial(quantize.requantize, _narrow(out)) if out in BYTE_TYPES else quantize.requantize_to_16
        for source in BYTE_TYPES:
            yield ("quantize", source, out), _looked_up(neon), _looked_up(quantize.requantize_opencl)
    for source, out in product(FLOAT_TYPES, SYMMETRIC_TYPES):
        yield _shared("quantize", source, out, quantize.to_symmetric)
    for source, out in product(ASYMMETRIC_TYPES + SYMMETRIC_TYPES, FLOAT_TYPES):
        kernel = partial(quantize.dequantize, out.dtype)
        yield ("dequantize", source, out), partial(kernel, 16 // source.dtype.itemsize), partial(kernel, 1)


def _depth_conversion(source: DataType, out: DataType) -> Builder:
    if out.is_float:
        return partial(depth_convert.to_float, out.dtype)
    if source.is_float:
        return partial(depth_convert.from_float, out.dtype)
    narrow = _narrow(out) if source.min < 0 else vqmovn
    if out.dtype.itemsize <= source.dtype.itemsize:
        return partial(depth_convert.narrowing, narrow, out.dtype)
    return partial(depth_convert.widening, narrow if source.min < out.min else None, out.dtype)


def _depth_conversions() -> Rows:
    for source, out in product(PLAIN_TYPES.values(), repeat=2):
        if source is not out:
            yield _shared("depth_convert", source, out, _depth_conversion(source, out))
    for fixed in FIXED_POINT_TYPES:
        yield _shared("depth_convert", F32, fixed, partial(depth_convert.to_fixed_point, fixed.dtype))
        yield _shared("depth_convert", fixed, F32, depth_convert.from_fixed_point)


def _quantized_layers() -> Rows:
    for kind in BYTE_TYPES:
        narrow = _narrow(kind)
        yield ("pool2d", kind, kind), partial(pooling.choose_neon, narrow), pooling.choose_opencl
        yield ("add", kind, kind), _looked_up(partial(add.choose_neon, narrow)), _looked_up(add.on_opencl)
        yield ("softmax", kind, kind), partial(softmax.on_neon, narrow), softmax.on_opencl
        yield _shared("upsample2d", kind, kind, upsample.scatter)
        yield _shared("matmul", kind, S32, accumulate.unchanged)
        fixed = partial(output_stage.fixed_point, narrow)
        for layer in LAYERS:
            yield _shared(layer, kind, kind, partial(output_stage.ending_a_layer, fixed, kind))


def _float_layers() -> Rows:
    for kind in FLOAT_TYPES:
        yield _shared("pool2d", kind, kind, partial(pooling.of_floats, kind.dtype))
        yield _shared("add", kind, kind, add.of_floats)
        yield _shared("softmax", kind, kind, partial(softmax.of_floats, kind.dtype))
        yield _shared("upsample2d", kind, kind, upsample.scatter)
        for layer in LAYERS:
            yield _shared(layer, kind, kind, partial(accumulate.float_ending, kind.dtype))


def _layers() -> Rows:
    return chain(_quantized_layers(), _float_layers())


_FAMILIES = {
    **dict.fromkeys(STAGES, _output_stages),
    **dict.fromkeys(("quantize", "dequantize"), _quantizations),
    "depth_convert": _depth_conversions,
    **dict.fromkeys(("pool2d", "add", "softmax", "upsample2d", "matmul", *LAYERS), _layers),
}


@cache
def _rows_of(operator: str) -> dict[Key, list[Builder]]:
    """A builder for each target. Making every operator's rows would take longer than most first calls."""
    return {key: builders for key, *builders in _FAMILIES[operator]() if key[0] == operator}


@cache
def rows() -> list[Key]:
    return [key for family in dict.fromkeys(_FAMILIES.values()) for key, *_ in family()]


def sources(operator: str) -> list[DataType]:
    return list(dict.fromkeys(source for _, source, _ in _rows_of(operator)))


def destinations(operator: str, source: DataType) -> list[DataType]:
    return [out for _, given, out in _rows_of(operator) if given == source]


def checked_target(target: Any) -> str:
    return checks.choice("target", target, TARGETS)


def require_row(operator: str, source: DataType, out: DataType, names: tuple[str, str]) -> None:
    """Refuse a pair of types that has no kernel. `names` are the arguments that the two types came from."""
    if (operator, source, out) not in _rows_of(operator):
        if source not in sources(operator):
            raise bad_type(
                f"the data type of {names[0]}", source, f"one of {', '.join(sources(operator))} for {operator}"
            )
        raise bad_type(
            names[1], out, f"one of {', '.join(destinations(operator, source))} for {operator} from {source}"
        )


@remembered
def kernel(target: str, operator: str, source: DataType, out: DataType, *parameters: Any) -> Any:
    return _rows_of(operator)[operator, source, out][TARGETS.index(target)](*parameters)
