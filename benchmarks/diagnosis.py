"""How often a diagnosis is right. Needs a C compiler, the `peers` extra and PyTorch.

python -m benchmarks.diagnosis [--seed N] [--misses] [PART ...]
"""

import argparse
import time
from collections import defaultdict
from itertools import islice

import numpy as np

import acl_ref as acl
from tests.independent import c_convolution, library, runtimes, unlisted
from tests.independent.corruptions import CORRUPTIONS, corrupted
from tests.independent.faulty import KERNELS, KNOWN, UNKNOWN, Faulty
from tests.independent.h100 import more_recorded_cases, recorded_cases
from tests.independent.ordinary import ordinary_calls
from tests.independent.other_data import holds_on_other_data

CASES = 20  # on which a back end is judged
SUBTLE = ("adds a quarter", "multiplier 1% low")  # on some data, the same as a listed rounding


def failing(cases):
    return [(output, call) for output, call in cases if not np.array_equal(output, call.output())]


def known_faults(seed):
    """Each part yields (a row of the table, what was tried, whether it was right, what was found)."""
    for backend in KNOWN:
        joint = acl.diagnose_all(backend.cases(seed, CASES))
        if not joint.matches:
            first = mistakes_in(joint.causes)[:1] == [backend.cause]
            yield "Faulty kernels, 20 cases: true cause first", backend, first, joint.causes


def real_runtimes(seed):
    for (runtime, operator), true_causes in runtimes.TRUE_CAUSES.items():
        name = f"{runtime.__name__} {operator}"
        for edge, title in ((False, "ordinary"), (True, "edge")):
            joint = acl.diagnose_all(runtimes.runtime_cases(runtime, operator, seed, CASES, edge))
            if not joint.matches:
                first = bool(true_causes & set(joint.causes[:1]))
                yield f"Real runtimes, 20 {title} cases: true cause first", name, first, joint.causes


def mistakes_in(causes):
    """`device-division` only says that OpenCL allows an output, which holds for a wrong tie rule too."""
    return [cause for cause in causes if cause != "device-division"]


def unknown_faults(seed):
    """On one case, an unlisted bug may be a listed one: with one column, a kernel flipped one way is not flipped."""
    for backend in [*UNKNOWN, *unlisted.BUGS]:
        cases = list(backend.cases(seed, CASES))
        if wrong := failing(cases):
            causes = mistakes_in(acl.diagnose_all(cases).causes)
            yield "Unlisted bugs, 20 cases: no mistake is named", backend, not causes, causes
        is_subtle = backend in UNKNOWN and backend.fault in SUBTLE
        group = "A rounding that adds a quarter, or a multiplier 1% low" if is_subtle else "Other unlisted bugs"
        for output, call in wrong:
            causes = mistakes_in(acl.diagnose(output, call).causes)
            is_right = not causes or holds_on_other_data(causes, backend.run, call)
            yield f"{group}, one case: no mistake is named", backend, not causes, causes
            yield f"{group}, one case: no false cause", backend, is_right, causes


def corruptions(seed):
    rng = np.random.default_rng(seed)
    for kernel in KERNELS:
        backend = Faulty(kernel)
        for call in islice(acl.edge_cases(backend.operator, seed=seed, **backend.pins | {"target": "neon"}), 12):
            right = call.output()
            for corruption in CORRUPTIONS if right.dtype.kind != "f" else ():
                if not np.array_equal(output := corrupted(right, corruption, rng), right):
                    causes = acl.diagnose(output, call).causes
                    yield (
                        "Random corruptions, one case: no false cause",
                        f"{kernel} {right.shape}: {corruption.__name__}",
                        not causes,
                        causes,
                    )


def measurements(seed):
    for bug, part in c_convolution.UNKNOWN_BUGS.items():
        calls = islice(ordinary_calls("conv2d", seed, "QASYMM8_SIGNED"), 10)
        for case in failing((c_convolution.convolve(call, bug), call) for call in calls):
            diagnosis = acl.diagnose(*case)
            found = diagnosis.measurement and diagnosis.measurement.fault_in
            yield "C convolution, unknown bugs: no false cause", bug, not diagnosis.causes, diagnosis.causes
            yield "C convolution, unknown bugs: sum or stage told right", bug, found == part, found


def library_bugs(seed):
    for name, bug in library.BUGS.items():
        joint = acl.diagnose_all(bug.cases(seed, 3 * CASES))
        if not joint:
            yield "An int8 library's bugs, 60 cases: the report names the bug", name, bug.is_named_in(joint), str(joint)


def gpu(seed):
    for number, case in enumerate([*recorded_cases(), *more_recorded_cases()]):
        diagnosis = acl.diagnose(*case)
        explained = any(cause == "device-division" or cause.startswith("acl-defect") for cause in diagnosis.causes[:1])
        yield (
            "H100: matched, or first put down to the device or a defect",
            number,
            diagnosis.matches or explained,
            diagnosis.causes,
        )


def million_element_cases(rng):
    def tensor(*shape, scale=0.05):
        return acl.QTensor(rng.integers(0, 256, shape, np.uint8), acl.Quant("QASYMM8", scale, 120))

    out, image, bias = acl.Quant("QASYMM8", 0.11, 100), tensor(1, 125, 125, 64), rng.integers(-9000, 9000, 64, np.int32)
    stage = {"stage": "quantize_down_fixedpoint", "multiplier": 1583594044, "shift": 6, "offset": 100, "bias": bias}
    yield acl.Call("output_stage", rng.integers(-9000, 9000, (15625, 64), np.int32), "QASYMM8", **stage)
    yield acl.Call("quantize", rng.normal(0, 5, 10**6).astype(np.float32), out)
    yield acl.Call("add", image, tensor(*image.shape, scale=0.07), quant=out)
    yield acl.Call("pool2d", image, "avg", 3, padding="same")
    yield acl.Call(
        "conv2d", tensor(1, 125, 125, 19), tensor(64, 3, 3, 19, scale=0.001), bias, quant=out, padding="same"
    )
    yield acl.Call("depthwise_conv2d", image, tensor(3, 3, 64, scale=0.005), bias, quant=out, padding="same")


def print_times(seed):
    """An output that no cause explains is the slowest, since every pair of causes is tried too."""
    rng = np.random.default_rng(seed)
    for call in million_element_cases(rng):
        output = call.output()
        output[rng.random(output.shape) < 0.01] ^= 1
        start = time.process_time()
        str(acl.diagnose(output, call))
        print(f"| {call.operator}, a million elements, no cause | {time.process_time() - start:.2f} s of CPU time | |")


_PARTS = known_faults, real_runtimes, unknown_faults, corruptions, measurements, library_bugs, gpu
PARTS = {part.__name__: part for part in _PARTS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} and times; by default all")
    parser.add_argument("--seed", type=int, nargs="+", default=[1000])
    parser.add_argument("--misses", action="store_true", help="also list what was diagnosed wrongly")
    options = parser.parse_args()
    for name in options.parts or [*PARTS, "times"]:
        if name == "times":
            print_times(options.seed[0])
            continue
        rows = defaultdict(list)
        for seed in options.seed[: 1 if name == "gpu" else None]:
            for row, tried, right, found in PARTS[name](seed):
                rows[row].append(right)
                if options.misses and not right:
                    print(f"  {row}: seed {seed}, {tried}: {found}", flush=True)
        for row, results in rows.items():
            print(f"| {row} | {np.mean(results):.1%} | {sum(results):,} of {len(results):,} |", flush=True)


if __name__ == "__main__":
    main()
