"""Signs off requantize.v with cocotb on Icarus Verilog. `python requantize_bench.py TIES_UP` switches its bug on."""

import sys
import tempfile
from itertools import islice
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge
from cocotb_tools.runner import get_results, get_runner

import acl_ref as acl

# What the hardware supports: one multiplier for all channels, a shift to the right, and no bias.
PINS = {
    "target": "tflite-micro",
    "stage": "quantize_down_fixedpoint",
    "data_type": "QASYMM8_SIGNED",
    "per_channel": False,
    "shift": range(32),
    "bias": False,
}


async def run_on_hardware(dut, call):
    """Set the ports to the call's parameters, feed in its accumulators, and collect the results."""
    parameters = acl.kernel_parameters(call)
    for port in ("multiplier", "shift", "offset", "min_bound", "max_bound"):
        dut[port].value = parameters[port]
    results = []
    for accumulator in call["acc"].flat:
        dut.accumulator.value = int(accumulator)
        await FallingEdge(dut.clock)
        results.append(dut.result.value.to_signed())  # raises if a bit is x or z
    return np.reshape(results, call["acc"].shape)


@cocotb.test()
async def equals_the_reference_on_edge_cases(dut):
    Clock(dut.clock, 10, "ns").start()
    await FallingEdge(dut.clock)
    calls = islice(acl.edge_cases("output_stage", **PINS), 40)
    verdict = acl.diagnose_all([(await run_on_hardware(dut, call), call) for call in calls])
    print(verdict)
    assert verdict.passes


def main(macros):
    """Build and run the simulation, and return an exit status."""
    here, runner = Path(__file__), get_runner("icarus")
    with tempfile.TemporaryDirectory() as build:
        sources, defines = [here.with_name("requantize.v")], dict.fromkeys(macros, 1)
        runner.build(sources=sources, hdl_toplevel="requantize", defines=defines, build_dir=build)
        tests, failures = get_results(runner.test(test_module=here.stem, hdl_toplevel="requantize"))
    return 0 if tests and not failures else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
