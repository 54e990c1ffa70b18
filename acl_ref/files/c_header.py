"""A case as a self-contained C99 header."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from ..checks import Array, Dtype

HEADER_FILE = "case.h"
FIRST_WORDS = "/* A test vector from acl_ref."
_INTRODUCTION = """\
{first_words} Arrays are flat, in C order; F16 values are given as their bits.
 * ACL_CASE(name) stands for {prefix}_name, if this is the first such header included. */
#ifndef {guard}
#define {guard}

#include <math.h>
#include <stdint.h>

#ifndef ACL_CASE
#define ACL_CASE(name) {prefix}_##name
#endif
"""


def _float_literal(suffix: str, value: float) -> str:
    """A float as a hexadecimal C literal, which the compiler reads back exactly."""
    named = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    return named.get(str(value)) or re.sub(r"\.?0*p", "p", value.hex()) + suffix


def _integer_literal(value: int) -> str:
    """An integer as a C literal. The lowest int64 needs its name, since no signed type holds its magnitude."""
    return "INT64_MIN" if value == -(2**63) else str(value)


def _type_and_literal(dtype: Dtype) -> tuple[str, Callable[..., str]]:
    """The C type for `dtype`, and the function that writes one of its values."""
    if dtype.kind != "f":
        return f"{dtype.name}_t", _integer_literal
    return ("double", partial(_float_literal, "")) if dtype.itemsize == 8 else ("float", partial(_float_literal, "f"))


def _declaration(name: str, array: Array) -> Iterator[str]:
    """The lines of C that declare a number, or an array with its size, rank and shape."""
    array = array.view(np.uint16) if array.dtype == np.float16 else array
    c_type, literal = _type_and_literal(array.dtype)
    values = list(map(literal, array.reshape(-1).tolist()))
    if array.ndim == 0:
        yield f"static const {c_type} {name} = {values[0]};"
        return
    yield f"enum {{ {name}_size = {array.size}, {name}_rank = {array.ndim} }};"
    yield f"static const int32_t {name}_shape[] = {{{', '.join(map(str, array.shape))}}};"
    yield f"static const {c_type} {name}[] = {{"
    rows = (", ".join(values[start : start + 16] or ["0"]) + "," for start in range(0, max(len(values), 1), 16))
    yield textwrap.indent("\n".join(rows), "    ")
    yield "};"


def c_header(case_name: str, values: Mapping[str, str | Array]) -> str:
    """The text of a header that declares each of `values`, with the case's name, made an identifier, as a prefix.

    A value is an array, a 0-d array for a number, or the name of one of an operator's modes.
    """
    prefix = re.sub(r"[^A-Za-z0-9]", "_", case_name)
    prefix = prefix if prefix[:1].isalpha() else f"case_{prefix}"
    lines = [_INTRODUCTION.format(first_words=FIRST_WORDS, prefix=prefix, guard=f"ACL_REF_{prefix.upper()}_H")]
    for name, value in values.items():
        if isinstance(value, str):
            lines.append(f'static const char {prefix}_{name}[] = "{value}";')
        else:
            lines += _declaration(f"{prefix}_{name}", value)
    return "\n".join([*lines, "", "#endif", ""])
