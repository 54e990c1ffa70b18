"""Asks the real `arm_neon.h`, compiled for AArch64 and run by QEMU, what each instruction gives.

    python -m tests.neon.arm        # rewrites the recording that test_instructions.py replays

Which lane types an instruction has is read from the header, and never from acl_ref. The recording holds each
intrinsic's types and a digest of its results for the operands that `operands_of` makes.
"""

import hashlib
import itertools
import json
import lzma
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acl_ref import neon

RECORDING = Path(__file__).with_name("arm_neon.json.xz")
COMPILER = ["aarch64-linux-gnu-g++", "-march=armv8.2-a+fp16+dotprod", "-ffp-contract=off"]

COMPOSITES = {"vclamp", "vrshr_away", "vqadd_narrow"}
MOVES = {"vdup", "vget_low", "vget_high", "vcombine", "vreinterpret"}
INSTRUCTIONS = sorted(set(neon.__all__) - COMPOSITES - MOVES)

_SUFFIX = r"[suf](?:8|16|32|64)"
_DEFINITION = re.compile(r"(\w+_t)\s+(?:__attribute__ ?\(\(.*?\)\)\s+)?(v\w+) ?\(([^)]*)\)\s*\{")
_NAME = re.compile(rf"(v[a-z]+?)q?(_n)?(_{_SUFFIX})?_{_SUFFIX}")
_TYPE = re.compile(r"(u?int|float)(\d+)(?:x(\d+))?_t")


class Register(NamedTuple):
    dtype: str
    lanes: int  # 0 for a plain number

    @property
    def c_type(self):
        return f"{self.dtype}x{self.lanes}_t" if self.lanes else f"{self.dtype}_t"


class Intrinsic(NamedTuple):
    """A function of the header, and the one of acl_ref that stands for it."""

    c_name: str
    name: str
    result: Register
    operands: list[Register]
    shifts: list[int]  # every value of its constant shift count, if it has one

    def run_in_acl_ref(self, operands):
        """The results for each shift count, as the program of `run_on_arm` lays them out."""
        function = getattr(neon, self.name)
        result_type = [self.result.dtype] if self.name.startswith("vcvt") else []
        results = [function(*operands, *shift, *result_type) for shift in [[n] for n in self.shifts] or [[]]]
        assert {result.dtype.name for result in results} == {self.result.dtype}
        return np.concatenate([result.ravel() for result in results])


def _register(c_type):
    kind, width, lanes = _TYPE.search(c_type).groups()
    return Register(kind + width, int(lanes or 0))


def _shift_counts(name, lanes):
    """The range that Arm's documentation gives for an instruction's constant."""
    width = np.dtype(lanes.dtype).itemsize * 8
    if name == "vshll":
        return list(range(width + 1))
    return list(range(1, (width // 2 if name.endswith("n") else width) + 1))


def intrinsics_in_the_header():
    """For each of our instructions and each combination of types, the header's function on the widest registers."""
    source = subprocess.run(
        [*COMPILER, "-E", "-P", "-xc++", "-"],
        input="#include <arm_neon.h>",
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout
    found = {}
    for result, c_name, parameters in _DEFINITION.findall(source):
        if not (match := _NAME.fullmatch(c_name)) or re.search("bfloat|poly", result + parameters):
            continue
        name, has_constant = match[1], bool(match[2])
        name = "vcvt_float" if name == "vcvt" and result.startswith("float") else name
        if name not in INSTRUCTIONS or has_constant != bool(re.search("shr|shll", name)):
            continue
        operands = [_register(parameter) for parameter in parameters.split(",") if _TYPE.search(parameter)]
        shifts = _shift_counts(name, operands[0]) if has_constant else []
        intrinsic = Intrinsic(c_name, name, _register(result), operands, shifts)
        key = name, intrinsic.result.dtype, operands[-1].dtype, operands[0].dtype
        if key not in found or found[key].operands[0].lanes < operands[0].lanes:
            found[key] = intrinsic
    return sorted(found.values())


@cache
def edge_values(dtype_name):
    """Every value of an 8-bit type. Of a wider one, the ends of each narrower range, ties, and their neighbours."""
    dtype = np.dtype(dtype_name)
    if dtype.itemsize == 1:
        return np.arange(256, dtype=np.uint8).view(dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        ties = [0.5, 1.5, 2.5, 2049, 65520, 2.0**limits.nmant + 1, 2.0 ** (limits.nmant - 1) + 0.5, 1 + 2.0**-11]
        ends = [0, 1, 0.1, 2.0**15, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 2.0**-25, limits.max, limits.tiny]
        with np.errstate(all="ignore"):
            centres = np.array(ties + ends).astype(dtype)
            values = np.concatenate([centres, *(np.nextafter(centres, dtype.type(to)) for to in (0, np.inf))])
        values = np.unique(values)
        return np.concatenate([values, -values, np.array([np.nan], dtype)])
    powers = [2**bit for bit in (0, 2, 3, 4, 5, 6, 7, 8, 14, 15, 16, 24, 30, 31, 32, 53, 62, 63)]
    centres = [*powers, 0x5555555555555555, 0x1234_5678_9ABC_DEF3]
    values = [(sign * centre + step) % 2**64 for centre in centres for sign in (1, -1) for step in (-1, 0, 1)]
    return np.unique(np.array(values, np.uint64).astype(dtype))


def operands_of(intrinsic):
    """One array for each operand, with a row for each call. The last two operands meet in every pair of edge values.

    Beyond those come random bits. Instructions that combine neighbouring lanes get every pair as neighbours too.
    """
    random = np.random.RandomState(0)
    *accumulators, first, second = [None, *intrinsic.operands][-max(2, len(intrinsic.operands)) :]
    left, right = edge_values((first or second).dtype), edge_values(second.dtype)
    left, right = np.repeat(left, len(right)), np.tile(right, len(left))
    if re.fullmatch(r"vp.*|v.*v", intrinsic.name) and intrinsic.name != "vdiv":
        edges = edge_values(second.dtype)
        right = np.stack([np.repeat(edges, len(edges)), np.tile(edges, len(edges))], axis=1).ravel()
        left = random.permutation(left)
    elif first is None:
        is_short = np.dtype(second.dtype).itemsize == 2 and not intrinsic.shifts
        right = np.arange(2**16, dtype=np.uint16).view(second.dtype) if is_short else edge_values(second.dtype)
    calls = -(-len(right) // second.lanes)

    def rows(values, register):
        noise = np.frombuffer(random.bytes(16 * 32), register.dtype)[: 32 * register.lanes]
        return np.concatenate([np.resize(values, calls * register.lanes), noise]).reshape(-1, register.lanes)

    totals = [rows(random.choice(edge_values(total.dtype), 10007), total) for total in accumulators]
    return [*totals, *([rows(left, first)] if first else []), rows(right, second)]


def _c_function(intrinsic):
    """C++ that reads the operands' rows from standard input, and writes the results to standard output."""
    lines = ["{", "size_t n = read<uint64_t>(1)[0];"]
    lines += [f"auto x{i} = read<{register.c_type}>(n);" for i, register in enumerate(intrinsic.operands)]
    arguments = ", ".join(f"x{i}[i]" for i in range(len(intrinsic.operands)))
    for shift in [f", {n}" for n in intrinsic.shifts] or [""]:
        lines.append(f"for (size_t i = 0; i < n; i++) write({intrinsic.c_name}({arguments}{shift}));")
    return "\n".join([*lines, "}"])


_PROGRAM_START = """
#include <arm_neon.h>
#include <cstdio>
#include <cstdlib>
template <class T> T *read(size_t n) { T *p = (T *)malloc(n * sizeof(T)); fread(p, sizeof(T), n, stdin); return p; }
template <class T> void write(T value) { fwrite(&value, sizeof(T), 1, stdout); }
int main() {
"""


def run_on_arm(intrinsics):
    """Each intrinsic's results for `operands_of` it, in one flat array."""
    operands = [operands_of(intrinsic) for intrinsic in intrinsics]
    chunks = itertools.chain.from_iterable([np.uint64(len(arrays[0])), *arrays] for arrays in operands)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "intrinsics")
        source = _PROGRAM_START + "\n".join(map(_c_function, intrinsics)) + "}"
        subprocess.run([*COMPILER, "-w", "-static", "-xc++", "-", "-o", program], input=source.encode(), check=True)
        given = b"".join(chunk.tobytes() for chunk in chunks)
        output = subprocess.run(["qemu-aarch64", program], input=given, capture_output=True, check=True).stdout
    results, start = [], 0
    for intrinsic, arrays in zip(intrinsics, operands, strict=True):
        count = len(arrays[0]) * max(intrinsic.result.lanes, 1) * max(len(intrinsic.shifts), 1)
        results.append(np.frombuffer(output, intrinsic.result.dtype, count, start))
        start += results[-1].nbytes
    assert start == len(output)
    return results


def with_one_nan(results):
    """The results' bits, with all NaNs made alike."""
    alike = np.where(np.isnan(results), np.nan, results).astype(results.dtype) if results.dtype.kind == "f" else results
    return alike.view(f"u{results.itemsize}")


def digest(results):
    return hashlib.sha256(with_one_nan(results).tobytes()).hexdigest()[:16]


def recorded():
    """Each intrinsic of the recording, with the digest of Arm's results."""
    return [
        (Intrinsic(c_name, name, Register(*result), [Register(*r) for r in operands], shifts), results)
        for (c_name, name, result, operands, shifts), results in json.loads(lzma.decompress(RECORDING.read_bytes()))
    ]


if __name__ == "__main__":
    found = intrinsics_in_the_header()
    records = list(zip(found, map(digest, run_on_arm(found)), strict=True))
    RECORDING.write_bytes(lzma.compress(json.dumps(records).encode()))
